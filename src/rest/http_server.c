#include "rest/http_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdarg.h>
#include <utlist.h>

#include "base/event_loop.h"
#include "net/address.h"

enum { BACKLOG = 1024 };

/* Less than the gate gives a stranger, so that the caller is the one to close. */
#define KEEP_ALIVE "timeout=8"

struct open_exchange {
    struct exchange exchange;
    struct http_server *server;
    struct evhttp_request *request; /* NULL once the server has gone */
    struct evbuffer *body;
    struct evkeyvalq query;
    char *forwarded, *content_type;
    char *target, *path, *origin;
    struct open_exchange *prev, *next;
};

struct http_server {
    struct evhttp *http;
    struct gate *gate;
    struct sockaddr_storage address;
    http_handle_fn *handle;
    void *handle_arg;
    struct open_exchange *exchanges;
};

/* ---- Exchanges ---- */

static void send_answer(struct open_exchange *open, int status, const char *type, skink_bytes body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(open->request);

    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Keep-Alive", KEEP_ALIVE);
    if (gate_trusts_origin(open->server->gate, str_of(open->origin), str_of(open->target)))
        evhttp_add_header(headers, "Access-Control-Allow-Origin", open->origin);
    if (body.len > 0 && open->exchange.method != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(open->request), body.ptr, body.len);
    evhttp_send_reply(open->request, status, NULL, NULL);
    open->request = NULL;
    DL_DELETE(open->server->exchanges, open);
}

void exchange_answer_typed(struct exchange *exchange, int status, const char *type,
                           skink_bytes body)
{
    struct open_exchange *open = CONTAINER_OF(exchange, struct open_exchange, exchange);

    if (open->request != NULL)
        send_answer(open, status, type, body);
    evbuffer_free(open->body);
    evhttp_clear_headers(&open->query);
    free(open->target);
    free(open->path);
    free(open->forwarded);
    free(open->content_type);
    free(open->origin);
    free(open);
}

void exchange_answer_bytes(struct exchange *exchange, int status, skink_bytes json)
{
    exchange_answer_typed(exchange, status, HTTP_JSON_TYPE, json);
}

void exchange_answer_take(struct exchange *exchange, int status, json_t *body)
{
    struct buffer text = {0};

    json_take_dump(body, &text);
    exchange_answer_bytes(exchange, status, buffer_bytes(&text));
    buffer_free(&text);
}

void exchange_refuse(struct exchange *exchange, int status, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    exchange_answer_take(exchange, status, json_errors(error.message, ""));
}

static int status_of(enum error_code code)
{
    switch (code) {
    case ERROR_INVALID:
    case ERROR_CORRUPT:
    case ERROR_LIMIT:
        return HTTP_BADREQUEST;
    case ERROR_NOT_FOUND:
        return HTTP_NOTFOUND;
    case ERROR_EXISTS:
        return STATUS_CONFLICT;
    case ERROR_UNAVAILABLE:
    case ERROR_REFUSED:
    case ERROR_FENCED:
        return HTTP_SERVUNAVAIL;
    default:
        return HTTP_INTERNAL;
    }
}

void exchange_fail(struct exchange *exchange, const struct error *error)
{
    exchange_answer_take(exchange, status_of(error->code),
                         json_errors(error->message, error->hint));
}

const char *exchange_query(const struct exchange *exchange, const char *name)
{
    return evhttp_find_header(&CONTAINER_OF(exchange, struct open_exchange, exchange)->query, name);
}

static char *copy_header(const struct evkeyvalq *headers, const char *name)
{
    const char *value = evhttp_find_header(headers, name);

    return value != NULL ? xstrdup(value) : NULL;
}

static void on_request(struct evhttp_request *request, void *arg)
{
    struct http_server *server = arg;
    struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
    struct open_exchange *open = NEW(struct open_exchange);

    open->server = server;
    open->request = request;
    open->path = str_dup(str_of(path));
    open->target = query != NULL ? xprintf("%s?%s", open->path, query) : xstrdup(open->path);
    open->origin = copy_header(headers, "Origin");
    open->forwarded = copy_header(headers, HTTP_FORWARDED_HEADER);
    open->content_type = copy_header(headers, "Content-Type");
    open->body = evbuffer_new();
    CHECK(open->body != NULL);
    evbuffer_add_buffer(open->body, evhttp_request_get_input_buffer(request));
    open->exchange = (struct exchange){
        .method = evhttp_request_get_command(request),
        .target = open->target,
        .path = open->path,
        .body = bytes_of(evbuffer_pullup(open->body, -1), evbuffer_get_length(open->body)),
        .forwarded = open->forwarded,
        .content_type = open->content_type,
        .access = gate_access(server->gate, str_of(evhttp_find_header(headers, "Authorization"))),
        .origin = open->origin,
    };
    DL_APPEND(server->exchanges, open);
    gate_await_answer(server->gate, request);

    /* The token is checked again in case evhttp reads the head otherwise than the gate did. */
    if (evhttp_parse_query_str(query != NULL ? query : "", &open->query) != 0)
        exchange_refuse(&open->exchange, HTTP_BADREQUEST, "the query is malformed");
    else if (open->exchange.access <
             (open->exchange.method == EVHTTP_REQ_GET ? ACCESS_WATCH : ACCESS_ACT))
        exchange_refuse(&open->exchange, STATUS_UNAUTHORIZED, "the token is wrong");
    else
        server->handle(server->handle_arg, &open->exchange);
}

/* ---- The port ---- */

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static struct evconnlistener *listen_at(struct loop *loop, const struct addrinfo *address,
                                        const struct http_server_settings *settings,
                                        struct error *error)
{
    struct evconnlistener *listener;

    if (!is_loopback(address->ai_addr) && settings->gate.tls == NULL && !settings->behind_proxy) {
        error_set(error, ERROR_INVALID,
                  "will not serve REST in plain text on \"%s\", which is not a loopback address",
                  settings->host);
        error_hint(error, "Set security.ssl.rest.enabled with a certificate and a key, or "
                          "rest.behind-tls-proxy if a proxy in front does the encrypting.");
        return NULL;
    }
    listener =
        evconnlistener_new_bind(event_loop_base(loop), NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                BACKLOG, address->ai_addr, (int)address->ai_addrlen);
    if (listener == NULL)
        error_system(error, errno, "cannot listen on REST port %u of \"%s\"", settings->port,
                     settings->host);
    return listener;
}

static struct evconnlistener *
open_port(struct loop *loop, const struct http_server_settings *settings, struct error *error)
{
    struct addrinfo *found = address_resolve(settings->host, settings->port, error), *chosen;
    struct evconnlistener *listener;

    if (found == NULL) {
        error_prefix(error, "rest.bind-address");
        return NULL;
    }
    /* "localhost" often lists ::1 first, where a client that tries 127.0.0.1 finds nobody. */
    LL_SEARCH_SCALAR2(found, chosen, ai_family, AF_INET, ai_next);
    listener = listen_at(loop, chosen != NULL ? chosen : found, settings, error);
    freeaddrinfo(found);
    return listener;
}

struct http_server *http_server_new(struct loop *loop, const struct http_server_settings *settings,
                                    struct error *error)
{
    struct evconnlistener *listener = open_port(loop, settings, error);
    struct http_server *server;

    if (listener == NULL)
        return NULL;
    server = NEW(struct http_server);
    server->handle = settings->handle;
    server->handle_arg = settings->handle_arg;
    CHECK(getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&server->address,
                      &(socklen_t){sizeof server->address}) == 0);
    server->http = evhttp_new(event_loop_base(loop));
    CHECK(server->http != NULL);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_PUT |
                                                 EVHTTP_REQ_PATCH | EVHTTP_REQ_DELETE |
                                                 EVHTTP_REQ_HEAD | EVHTTP_REQ_OPTIONS);
    evhttp_set_gencb(server->http, on_request, server);
    server->gate = gate_new(loop, server->http, listener, &settings->gate);
    return server;
}

uint16_t http_server_port(const struct http_server *server)
{
    if (server->address.ss_family == AF_INET6)
        return ntohs(((const struct sockaddr_in6 *)&server->address)->sin6_port);
    return ntohs(((const struct sockaddr_in *)&server->address)->sin_port);
}

bool http_server_is_wildcard(const struct http_server *server)
{
    if (server->address.ss_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)&server->address)->sin6_addr);
    return ((const struct sockaddr_in *)&server->address)->sin_addr.s_addr == INADDR_ANY;
}

void http_server_free(struct http_server *server)
{
    struct open_exchange *open, *next;

    if (server == NULL)
        return;
    /* These answers are never written, but answering is the one way to hand a request back. */
    DL_FOREACH_SAFE (server->exchanges, open, next)
        send_answer(open, HTTP_SERVUNAVAIL, HTTP_JSON_TYPE, (skink_bytes){0});
    gate_free(server->gate);
    evhttp_free(server->http);
    free(server);
}
