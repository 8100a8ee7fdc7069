/*
 * Decides who gets to evhttp. That library reads a whole body before its first callback, and has
 * no limit on connections. So the gate holds each new connection back until the request's head is
 * there, and lets it through only with the token and if the body fits the budget.
 *
 * Until then the caller is a stranger. Strangers have places of their own, a head's worth of
 * memory each and little time, and the oldest makes way for a new one. They can therefore take
 * nothing from those who have the token.
 *
 * A browser sends no credential by itself, since there are no cookies. It lets a page of another
 * origin send one only if the gate agrees, which takes the proof of a login from that origin.
 *
 * A connection that is kept alive is a stranger again after each answer, so every head is judged.
 */
#ifndef SKINK_REST_GATE_H
#define SKINK_REST_GATE_H

#include <openssl/types.h>

#include "base/loop.h"
#include "base/str.h"
#include "rest/head.h"
#include "rest/http.h"
#include "rest/pass.h"

struct gate;

struct gate_limits {
    size_t connections; /* of callers with the token */
    size_t body_bytes;
    size_t all_bodies_bytes;
    int64_t silence_ms; /* while a body or an answer is under way */
};

/* Writes the whole answer if the request is for something that strangers may have. */
typedef bool gate_public_fn(void *arg, const struct head *head, struct evbuffer *out);

struct gate_settings {
    const char *token; /* need not outlast gate_new; NULL lets anyone watch */
    SSL_CTX *tls;      /* NULL for plain text; must outlast the gate */
    struct gate_limits limits;
    gate_public_fn *serve_public; /* may be NULL */
    void *public_arg;
};

/* Takes the listener, which has no callback yet, and binds it to `http`. */
struct gate *gate_new(struct loop *loop, struct evhttp *http, struct evconnlistener *listener,
                      const struct gate_settings *settings);

/* What the value of an Authorization header allows. */
enum access gate_access(const struct gate *gate, skink_str authorization);

/* Whether a page of that origin may make the request and read the answer. */
bool gate_trusts_origin(const struct gate *gate, skink_str origin, skink_str target);

/* Has the connection come back to the gate once this request is answered. */
void gate_await_answer(struct gate *gate, struct evhttp_request *request);

/* Closes all connections. Call it before evhttp_free. */
void gate_free(struct gate *gate);

#endif
