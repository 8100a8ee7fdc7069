/* One HTTP request on a connection of its own. Only the loop's thread may call. */
#ifndef SKINK_REST_HTTP_CLIENT_H
#define SKINK_REST_HTTP_CLIENT_H

#include <openssl/types.h>

#include "base/loop.h"
#include "base/str.h"
#include "rest/http.h"

#define HTTP_ANSWER_BYTES_MAX (512 * MIB) /* the longest printed line, in base64 */

struct http_call;

/* What these point to must last as long as the call. */
struct http_request {
    const char *address; /* HOST:PORT */
    SSL_CTX *tls;        /* NULL for plain text */
    const char *token;
    enum evhttp_cmd_type method;
    const char *target;
    skink_bytes body;
    const char *content_type, *forwarded; /* for those headers, unless NULL */
    int64_t silence_ms; /* the longest time in which the server may take or send nothing */
};

/*
 * Without an answer, the status is 0 and the error says why: ERROR_REFUSED if no connection was
 * made, ERROR_DENIED if TLS failed, ERROR_INVALID for a bad address or a peer that speaks no HTTP,
 * and otherwise ERROR_UNAVAILABLE.
 */
struct http_answer {
    int status;
    skink_bytes body;   /* lasts as long as the call */
    char *content_type; /* so does this; NULL if the answer names none */
    struct error error;
    bool timed_out;
};

typedef void http_done_fn(void *arg, const struct http_answer *answer);

/* `loop` is an event loop. `done` is called once, and never from in here. */
struct http_call *http_call_new(struct loop *loop, const struct http_request *request,
                                http_done_fn *done, void *arg);

/* Calls it off, if it is not done. Takes NULL, and may be called in `done`. */
void http_call_free(struct http_call *call);

#endif
