#include "rest/http_client.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/limits.h"
#include "net/address.h"

#define UNANNOUNCED_BODY_BYTES_MAX (4 * KIB)

struct http_call {
    struct loop *loop;
    struct http_request request;
    http_done_fn *done; /* NULL once it is freed, which waits for a helper that is resolving */
    void *arg;

    char *host;
    uint16_t port;
    bool resolving;
    struct addrinfo *addresses, *next_address;
    struct evhttp_connection *connection;
    int64_t began_ms;

    /* evhttp calls back from places where its connection must not be freed, so this goes on. */
    struct timer *sequel;
    struct evbuffer *body;
    struct http_answer answer;
};

/* Returns whether TLS has failed, and then fills the error. */
static bool explain_tls(struct http_call *call)
{
    struct bufferevent *socket = evhttp_connection_get_bufferevent(call->connection);
    long verdict = SSL_get_verify_result(bufferevent_openssl_get_ssl(socket));
    unsigned long code;

    if (verdict != X509_V_OK) {
        error_set(&call->answer.error, ERROR_DENIED, "cannot trust the certificate of %s: %s",
                  call->request.address, X509_verify_cert_error_string(verdict));
        error_hint(&call->answer.error, "It must be made out to that host, and signed by one of "
                                        "those in security.ssl.rest.ca-file.");
        return true;
    }
    while ((code = bufferevent_get_openssl_error(socket)) != 0)
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_reason_error_string(code) != NULL) {
            error_set(&call->answer.error, ERROR_DENIED, "cannot set up TLS with %s: %s",
                      call->request.address, ERR_reason_error_string(code));
            return true;
        }
    return false;
}

static void on_error(enum evhttp_request_error what, void *arg)
{
    struct http_call *call = arg;
    struct error *error = &call->answer.error;
    const char *address = call->request.address;

    if (what == EVREQ_HTTP_INVALID_HEADER)
        error_set(error, ERROR_INVALID, "%s does not answer in HTTP", address);
    else if (what == EVREQ_HTTP_DATA_TOO_LONG)
        error_set(error, ERROR_INVALID, "the answer of %s is too long", address);
    else
        error_set(error, ERROR_UNAVAILABLE, "%s closed the connection without an answer", address);
    call->answer.timed_out = what == EVREQ_HTTP_TIMEOUT;
}

static void explain_failure(struct http_call *call, bool was_connected)
{
    struct http_answer *answer = &call->answer;
    const struct http_request *request = &call->request;

    /* evhttp reports a connection that was refused just as one that took too long. */
    if (!was_connected) {
        error_set(
            &answer->error, ERROR_REFUSED,
            "cannot connect to %s: nothing listens there, or the host cannot be found or reached",
            request->address);
        answer->timed_out = loop_now_ms(call->loop) - call->began_ms >= request->silence_ms;
    }
    if (answer->timed_out)
        error_set(&answer->error, ERROR_UNAVAILABLE, "%s has not answered for %g s",
                  request->address, (double)request->silence_ms / 1000);
    else if (request->tls != NULL)
        explain_tls(call);
}

/* The request is NULL if on_error came before, and has no status if no connection was made. */
static void on_answer(struct evhttp_request *request, void *arg)
{
    struct http_call *call = arg;

    call->answer.status = request != NULL ? evhttp_request_get_response_code(request) : 0;
    if (call->answer.status == 0) {
        explain_failure(call, request == NULL);
    } else {
        const char *type =
            evhttp_find_header(evhttp_request_get_input_headers(request), "Content-Type");

        call->answer.content_type = type != NULL ? xstrdup(type) : NULL;
        evbuffer_add_buffer(call->body, evhttp_request_get_input_buffer(request));
        call->answer.body =
            bytes_of(evbuffer_pullup(call->body, -1), evbuffer_get_length(call->body));
    }
    timer_start(call->sequel, 0);
}

static struct bufferevent *tls_socket_new(struct http_call *call)
{
    SSL *session = SSL_new(call->request.tls);
    struct bufferevent *socket;

    CHECK(session != NULL);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), call->host) != 1) {
        CHECK(X509_VERIFY_PARAM_set1_host(SSL_get0_param(session), call->host, 0) == 1);
        SSL_set_tlsext_host_name(session, call->host);
    }
    socket = bufferevent_openssl_socket_new(event_loop_base(call->loop), -1, session,
                                            BUFFEREVENT_SSL_CONNECTING,
                                            BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    /* Given NULL, evhttp would send the token in plain text. */
    CHECK(socket != NULL);
    return socket;
}

static struct evhttp_request *request_new(struct http_call *call)
{
    const struct http_request *wanted = &call->request;
    struct evhttp_request *request = evhttp_request_new(on_answer, call);
    char *authorization = xprintf("Bearer %s", wanted->token), length[24];
    struct evkeyvalq *headers;

    CHECK(request != NULL);
    evhttp_request_set_error_cb(request, on_error);
    headers = evhttp_request_get_output_headers(request);
    snprintf(length, sizeof length, "%zu", wanted->body.len);
    evhttp_add_header(headers, "Host", wanted->address);
    evhttp_add_header(headers, "Authorization", authorization);
    evhttp_add_header(headers, "Content-Length", length);
    evhttp_add_header(headers, "Connection", "close");
    /* evhttp would miss a refusal that comes while it is still sending. */
    if (wanted->body.len > UNANNOUNCED_BODY_BYTES_MAX)
        evhttp_add_header(headers, "Expect", "100-continue");
    if (wanted->forwarded != NULL)
        evhttp_add_header(headers, HTTP_FORWARDED_HEADER, wanted->forwarded);
    if (wanted->content_type != NULL)
        evhttp_add_header(headers, "Content-Type", wanted->content_type);
    if (wanted->body.len > 0)
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), wanted->body.ptr,
                               wanted->body.len, NULL, NULL);
    free(authorization);
    return request;
}

static void try_next_address(struct http_call *call)
{
    const struct addrinfo *address = call->next_address;
    struct evhttp_connection *connection;
    char numeric[NI_MAXHOST];

    call->next_address = address->ai_next;
    call->began_ms = loop_now_ms(call->loop);
    CHECK(getnameinfo(address->ai_addr, address->ai_addrlen, numeric, sizeof numeric, NULL, 0,
                      NI_NUMERICHOST) == 0);
    if (call->connection != NULL)
        evhttp_connection_free(call->connection);
    connection = evhttp_connection_base_bufferevent_new(
        event_loop_base(call->loop), NULL, call->request.tls != NULL ? tls_socket_new(call) : NULL,
        numeric, call->port);
    CHECK(connection != NULL);
    call->connection = connection;
    evhttp_connection_set_max_headers_size(connection, LIMIT_HTTP_HEAD_BYTES);
    evhttp_connection_set_max_body_size(connection, HTTP_ANSWER_BYTES_MAX);
    evhttp_connection_set_timeout_tv(connection, &HTTP_TIMEVAL(call->request.silence_ms));
    CHECK(evhttp_make_request(connection, request_new(call), call->request.method,
                              call->request.target) == 0);
    /* Otherwise the body would wait for the head to be acknowledged. */
    setsockopt(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), IPPROTO_TCP,
               TCP_NODELAY, &(int){1}, sizeof(int));
}

static void go_on(void *arg)
{
    struct http_call *call = arg;
    bool is_unconnected = call->connection == NULL ||
                          (call->answer.status == 0 && call->answer.error.code == ERROR_REFUSED);

    if (is_unconnected && call->next_address != NULL)
        try_next_address(call);
    else
        call->done(call->arg, &call->answer);
}

static void resolve(void *arg)
{
    struct http_call *call = arg;

    call->addresses = address_resolve(call->host, call->port, &call->answer.error);
    if (call->addresses == NULL)
        call->answer.error.code = ERROR_REFUSED;
}

static void begin(struct http_call *call)
{
    call->next_address = call->addresses;
    timer_start(call->sequel, 0);
}

static void on_resolved(void *arg)
{
    struct http_call *call = arg;

    call->resolving = false;
    if (call->done != NULL)
        begin(call);
    else
        http_call_free(call);
}

struct http_call *http_call_new(struct loop *loop, const struct http_request *request,
                                http_done_fn *done, void *arg)
{
    struct http_call *call = NEW(struct http_call);

    *call = (struct http_call){
        loop, *request, done, arg, .sequel = timer_new(loop, go_on, call), .body = evbuffer_new()};
    CHECK(call->body != NULL);
    call->host = address_split(request->address, &call->port, &call->answer.error);
    if (call->host != NULL) {
        call->addresses = address_resolve_at_once(call->host, call->port);
        call->resolving = call->addresses == NULL;
    }
    if (call->resolving)
        loop_offload(loop, resolve, on_resolved, call);
    else
        begin(call);
    return call;
}

void http_call_free(struct http_call *call)
{
    if (call == NULL)
        return;
    call->done = NULL;
    if (call->resolving)
        return;
    if (call->connection != NULL)
        evhttp_connection_free(call->connection);
    if (call->addresses != NULL)
        freeaddrinfo(call->addresses);
    evbuffer_free(call->body);
    timer_free(call->sequel);
    free(call->answer.content_type);
    free(call->host);
    free(call);
}
