#include "rest/gate.h"

#include <ctype.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <utlist.h>

#include "base/event_loop.h"
#include "base/limits.h"
#include "base/log.h"
#include "rest/json.h"

enum { SWEEP_MS = 1000 };

/* Bodies up to this size are paid for by the limit on connections, so uploads never block them. */
#define SMALL_BODY_BYTES (16 * KIB)

struct caller {
    struct gate *gate;
    struct bufferevent *socket;
    struct evhttp_connection *connection;
    int64_t arrived_ms;

    /* evhttp's, which are put back on admission. */
    bufferevent_data_cb on_read, on_written;
    bufferevent_event_cb on_event;

    bool admitted;
    size_t reserved;  /* of the budget for bodies */
    size_t allowance; /* bytes that it may still send */
    struct evbuffer_cb_entry *meter;

    /* From the end of an answer until the next turn of the loop. */
    struct timer *comeback;
    struct evbuffer *sent_ahead;
    struct caller *prev, *next;
};

struct gate {
    struct loop *loop;
    struct evconnlistener *listener;
    SSL_CTX *tls;
    struct pass_key key;
    bool is_open;
    gate_public_fn *serve_public;
    void *public_arg;
    struct gate_limits limits;
    size_t reserved;

    struct bufferevent *newcomer; /* accepted in this turn of the loop */
    struct event *greeting;
    struct timer *sweep;
    struct caller *strangers, *admitted; /* oldest first */
    size_t stranger_count, admitted_count;
};

enum access gate_access(const struct gate *gate, skink_str authorization)
{
    if (gate->is_open)
        return ACCESS_WATCH;
    return pass_access(&gate->key, head_bearer_token(authorization), loop_wall_ms(gate->loop));
}

bool gate_trusts_origin(const struct gate *gate, skink_str origin, skink_str target)
{
    return !gate->is_open && pass_proves_origin(&gate->key, origin, target);
}

static void unlist(struct caller *caller)
{
    struct gate *gate = caller->gate;

    CHECK(caller->prev == caller || caller->next != NULL ||
          caller != (caller->admitted ? gate->admitted : gate->strangers));
    if (caller->admitted) {
        evbuffer_remove_cb_entry(bufferevent_get_input(caller->socket), caller->meter);
        DL_DELETE(gate->admitted, caller);
        gate->admitted_count--;
        gate->reserved -= caller->reserved;
    } else {
        DL_DELETE(gate->strangers, caller);
        gate->stranger_count--;
    }
    caller->admitted = false;
}

static void on_closed(struct evhttp_connection *connection, void *arg)
{
    struct caller *caller = arg;

    (void)connection;
    unlist(caller);
    timer_free(caller->comeback);
    if (caller->sent_ahead != NULL)
        evbuffer_free(caller->sent_ahead);
    free(caller);
}

/* Frees the caller too, through on_closed. */
static void drop(struct caller *caller)
{
    evhttp_connection_free(caller->connection);
}

static void on_stranger_event(struct bufferevent *socket, short what, void *arg)
{
    (void)socket;
    if (what != BEV_EVENT_CONNECTED)
        drop(arg);
}

static void discard_input(struct bufferevent *socket, void *arg)
{
    struct evbuffer *input = bufferevent_get_input(socket);

    (void)arg;
    evbuffer_drain(input, evbuffer_get_length(input));
}

static void on_answer_written(struct bufferevent *socket, void *arg)
{
    (void)arg;
    shutdown(bufferevent_getfd(socket), SHUT_WR);
}

/* Goes on reading, since closing over unread bytes would reset the connection and the answer. */
static void see_off(struct caller *caller)
{
    discard_input(caller->socket, NULL);
    bufferevent_setcb(caller->socket, discard_input, on_answer_written, on_stranger_event, caller);
    bufferevent_enable(caller->socket, EV_WRITE);
}

static void refuse(struct caller *caller, int status, const char *phrase, const char *message)
{
    struct buffer body = {0};

    json_take_dump(json_errors(message, ""), &body);
    evbuffer_add_printf(bufferevent_get_output(caller->socket),
                        "HTTP/1.1 %d %s\r\n%sContent-Type: " HTTP_JSON_TYPE "\r\n"
                        "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                        status, phrase,
                        status == STATUS_UNAUTHORIZED ? "WWW-Authenticate: Bearer\r\n" : "",
                        body.size, buffer_text(&body));
    buffer_free(&body);
    see_off(caller);
}

/* Answers what needs no credential: a public file, or a browser that asks before a request. */
static bool serve_stranger(struct caller *caller, const struct head *head)
{
    struct gate *gate = caller->gate;
    struct evbuffer *out = bufferevent_get_output(caller->socket);

    if (!str_is(head->method, "OPTIONS") || !gate_trusts_origin(gate, head->origin, head->target))
        return gate->serve_public != NULL && gate->serve_public(gate->public_arg, head, out);
    evbuffer_add_printf(out,
                        "HTTP/1.1 204 No Content\r\nAccess-Control-Allow-Origin: " STR_FORMAT "\r\n"
                        "Access-Control-Allow-Methods: GET, POST, PUT, PATCH, DELETE\r\n"
                        "Access-Control-Allow-Headers: Authorization, Content-Type\r\n"
                        "Access-Control-Max-Age: 600\r\nConnection: close\r\n\r\n",
                        STR_ARG(head->origin));
    return true;
}

/* evhttp's own limits miss the size line of a chunk, and whatever follows a request. */
static void meter_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *arg)
{
    struct caller *caller = arg;

    (void)input;
    if (change->n_added <= caller->allowance) {
        caller->allowance -= change->n_added;
        return;
    }
    bufferevent_trigger_event(caller->socket, BEV_EVENT_READING | BEV_EVENT_ERROR,
                              BEV_TRIG_DEFER_CALLBACKS);
}

static void admit(struct caller *caller, size_t body_bytes, size_t reserved)
{
    struct gate *gate = caller->gate;

    unlist(caller);
    DL_APPEND(gate->admitted, caller);
    gate->admitted_count++;
    gate->reserved += reserved;
    caller->admitted = true;
    caller->reserved = reserved;
    caller->allowance = body_bytes + LIMIT_HTTP_HEAD_BYTES;
    caller->meter = evbuffer_add_cb(bufferevent_get_input(caller->socket), meter_input, caller);
    bufferevent_setcb(caller->socket, caller->on_read, caller->on_written, caller->on_event,
                      caller->connection);
    caller->on_read(caller->socket, caller->connection);
}

static void judge(struct caller *caller, const struct head *head)
{
    struct gate *gate = caller->gate;
    uint64_t body_bytes = head->is_chunked ? gate->limits.body_bytes : head->body_bytes;
    size_t reserved = body_bytes > SMALL_BODY_BYTES ? body_bytes : 0;
    enum access access = gate_access(gate, head->authorization);
    char text[160];

    if (serve_stranger(caller, head)) {
        see_off(caller);
    } else if (access == ACCESS_NONE) {
        refuse(caller, STATUS_UNAUTHORIZED, "Unauthorized",
               head->authorization.len > 0
                   ? "the token is wrong"
                   : "the request needs the header \"Authorization: Bearer TOKEN\"");
    } else if (access == ACCESS_WATCH && (!str_is(head->method, "GET") || body_bytes > 0)) {
        refuse(caller, STATUS_FORBIDDEN, "Forbidden", "without the token, one can only watch");
    } else if (head->is_length_malformed) {
        refuse(caller, HTTP_BADREQUEST, "Bad Request", "Content-Length is not a number");
    } else if (body_bytes > gate->limits.body_bytes) {
        snprintf(text, sizeof text,
                 "the request has %ju bytes, and the limit is %zu (rest.server.max-content-length)",
                 (uintmax_t)body_bytes, gate->limits.body_bytes);
        refuse(caller, HTTP_ENTITYTOOLARGE, "Request Entity Too Large", text);
    } else if (gate->admitted_count == gate->limits.connections ||
               gate->reserved + reserved > gate->limits.all_bodies_bytes) {
        refuse(caller, HTTP_SERVUNAVAIL, "Service Unavailable", "too many requests are under way");
    } else {
        admit(caller, body_bytes, reserved);
    }
}

static void on_stranger_read(struct bufferevent *socket, void *arg)
{
    struct evbuffer *input = bufferevent_get_input(socket);
    size_t size = evbuffer_get_length(input);
    const char *text;
    struct head head;

    if (size > LIMIT_HTTP_HEAD_BYTES)
        size = LIMIT_HTTP_HEAD_BYTES;
    text = (const char *)evbuffer_pullup(input, (ssize_t)size);
    /* A TLS handshake, say, which would otherwise wait for its answer until the time is up. */
    if (size > 0 && !isalpha((unsigned char)text[0]))
        refuse(arg, HTTP_BADREQUEST, "Bad Request", "the request is not HTTP");
    else if (head_scan((skink_str){text, size}, &head))
        judge(arg, &head);
    else if (size == LIMIT_HTTP_HEAD_BYTES)
        refuse(arg, STATUS_HEAD_TOO_LARGE, "Request Header Fields Too Large",
               "the request's headers are too long");
}

static void hold_as_stranger(struct caller *caller)
{
    struct gate *gate = caller->gate;

    caller->arrived_ms = loop_now_ms(gate->loop);
    bufferevent_setcb(caller->socket, on_stranger_read, NULL, on_stranger_event, caller);
    DL_APPEND(gate->strangers, caller);
    if (++gate->stranger_count > LIMIT_HTTP_STRANGERS)
        drop(gate->strangers);
}

static void come_back(void *arg)
{
    struct caller *caller = arg;

    unlist(caller);
    hold_as_stranger(caller);
    evbuffer_prepend_buffer(bufferevent_get_input(caller->socket), caller->sent_ahead);
    bufferevent_setwatermark(caller->socket, EV_READ, 0, 0);
    on_stranger_read(caller->socket, caller);
}

/*
 * evhttp now either closes the connection or takes its callbacks back, to read the next request. It
 * must see nothing of that before the gate has: what is there is set aside, and what comes stays
 * below the watermark.
 */
static void on_answered(struct evhttp_request *request, void *arg)
{
    struct gate *gate = arg;
    struct caller *caller;

    DL_SEARCH_SCALAR(gate->admitted, caller, connection, evhttp_request_get_connection(request));
    CHECK(caller != NULL);
    if (caller->comeback == NULL) {
        caller->comeback = timer_new(gate->loop, come_back, caller);
        caller->sent_ahead = evbuffer_new();
    }
    CHECK(caller->sent_ahead != NULL);
    evbuffer_add_buffer(caller->sent_ahead, bufferevent_get_input(caller->socket));
    bufferevent_setwatermark(caller->socket, EV_READ, SIZE_MAX, 0);
    caller->allowance = SIZE_MAX; /* for one turn */
    timer_start(caller->comeback, 0);
}

void gate_await_answer(struct gate *gate, struct evhttp_request *request)
{
    evhttp_request_set_on_complete_cb(request, on_answered, gate);
}

/*
 * Runs before the newcomer's first read. evhttp has wrapped the socket by now, and shows its
 * connection nowhere but as the argument of the socket's callbacks.
 */
static void greet(evutil_socket_t fd, short what, void *arg)
{
    struct gate *gate = arg;
    struct caller *caller = NEW(struct caller);
    void *connection;

    (void)fd, (void)what;
    *caller = (struct caller){.gate = gate, .socket = gate->newcomer};
    gate->newcomer = NULL;
    evconnlistener_enable(gate->listener);
    bufferevent_getcb(caller->socket, &caller->on_read, &caller->on_written, &caller->on_event,
                      &connection);
    bufferevent_decref(caller->socket);
    if (connection == NULL) { /* evhttp has given it up already */
        free(caller);
        return;
    }
    caller->connection = connection;
    evhttp_connection_set_closecb(connection, on_closed, caller);
    setsockopt(bufferevent_getfd(caller->socket), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    hold_as_stranger(caller);
}

static struct bufferevent *on_accept(struct event_base *base, void *arg)
{
    struct gate *gate = arg;

    CHECK(gate->newcomer == NULL);
    if (gate->tls != NULL)
        gate->newcomer = bufferevent_openssl_socket_new(
            base, -1, SSL_new(gate->tls), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    else
        gate->newcomer = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    /* Given NULL, evhttp would serve the caller unguarded and in plain text. */
    CHECK(gate->newcomer != NULL);
    bufferevent_incref(gate->newcomer);

    /* One a turn, so that a burst cannot push out a caller whose head is waiting to be read. */
    evconnlistener_disable(gate->listener);
    event_active(gate->greeting, 0, 0);
    return gate->newcomer;
}

/* As when descriptors run out. Trying again before the next sweep would only spin. */
static void on_accept_failed(struct evconnlistener *listener, void *arg)
{
    struct error error;

    (void)arg;
    error_system(&error, errno, "cannot accept a connection to the REST port");
    log_warn("%s", error.message);
    evconnlistener_disable(listener);
}

static void sweep(void *arg)
{
    struct gate *gate = arg;
    struct caller *caller, *next;

    DL_FOREACH_SAFE (gate->strangers, caller, next)
        if (loop_now_ms(gate->loop) - caller->arrived_ms >= LIMIT_STRANGER_MS)
            drop(caller);
    evconnlistener_enable(gate->listener);
    timer_start(gate->sweep, SWEEP_MS);
}

struct gate *gate_new(struct loop *loop, struct evhttp *http, struct evconnlistener *listener,
                      const struct gate_settings *settings)
{
    struct gate *gate = NEW(struct gate);

    *gate = (struct gate){
        .loop = loop,
        .listener = listener,
        .tls = settings->tls,
        .key = pass_key_of(str_of(settings->token)),
        .is_open = settings->token == NULL,
        .serve_public = settings->serve_public,
        .public_arg = settings->public_arg,
        .limits = settings->limits,
        .greeting = event_new(event_loop_base(loop), -1, 0, greet, gate),
        .sweep = timer_new(loop, sweep, gate),
    };
    if (gate->limits.body_bytes > gate->limits.all_bodies_bytes)
        gate->limits.body_bytes = gate->limits.all_bodies_bytes;
    evhttp_set_max_headers_size(http, LIMIT_HTTP_HEAD_BYTES);
    evhttp_set_max_body_size(http, (ssize_t)gate->limits.body_bytes);
    evhttp_set_timeout_tv(http, &HTTP_TIMEVAL(gate->limits.silence_ms));
    evhttp_set_bevcb(http, on_accept, gate);
    evconnlistener_set_error_cb(listener, on_accept_failed);
    CHECK(gate->greeting != NULL && evhttp_bind_listener(http, listener) != NULL);
    timer_start(gate->sweep, SWEEP_MS);
    return gate;
}

void gate_free(struct gate *gate)
{
    struct caller *caller, *next;

    if (gate->newcomer != NULL)
        bufferevent_decref(gate->newcomer);
    DL_FOREACH_SAFE (gate->strangers, caller, next)
        drop(caller);
    DL_FOREACH_SAFE (gate->admitted, caller, next)
        drop(caller);
    event_free(gate->greeting);
    timer_free(gate->sweep);
    free(gate);
}
