/*
 * An HTTP server that answers in JSON, on evhttp and behind the gate (gate.h). Only the loop's
 * thread may call.
 */
#ifndef SKINK_REST_HTTP_SERVER_H
#define SKINK_REST_HTTP_SERVER_H

#include "rest/gate.h"
#include "rest/json.h"

struct http_server;

/*
 * A request with the token, which waits for its answer. It is valid until it is answered, even if
 * the caller or the server goes first, and must be answered exactly once.
 */
struct exchange {
    enum evhttp_cmd_type method;
    const char *target; /* path and query, as they were sent */
    const char *path;   /* not decoded */
    skink_bytes body;
    const char *forwarded;    /* the value of HTTP_FORWARDED_HEADER, or NULL */
    const char *content_type; /* or NULL */
    enum access access;
    const char *origin; /* of the page that sent it, or NULL */
};

typedef void http_handle_fn(void *arg, struct exchange *exchange);

struct http_server_settings {
    const char *host;
    uint16_t port;     /* 0 takes any free one */
    bool behind_proxy; /* allows plain text beyond loopback */
    struct gate_settings gate;
    http_handle_fn *handle;
    void *handle_arg;
};

struct http_server *http_server_new(struct loop *loop, const struct http_server_settings *settings,
                                    struct error *error);
uint16_t http_server_port(const struct http_server *server);

/* Whether it listens on every address of the machine. */
bool http_server_is_wildcard(const struct http_server *server);

/* Takes NULL. */
void http_server_free(struct http_server *server);

/* The decoded value of a query parameter, or NULL. */
const char *exchange_query(const struct exchange *exchange, const char *name);

/* Each of these answers and frees the exchange. */
void exchange_answer_take(struct exchange *exchange, int status, json_t *body);
void exchange_answer_bytes(struct exchange *exchange, int status, skink_bytes json);
void exchange_answer_typed(struct exchange *exchange, int status, const char *type,
                           skink_bytes body);
void exchange_refuse(struct exchange *exchange, int status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The status follows from the error's code; 503 means that trying again can help. */
void exchange_fail(struct exchange *exchange, const struct error *error);

#endif
