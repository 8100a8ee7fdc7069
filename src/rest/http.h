/* What the HTTP server and client share. */
#ifndef SKINK_REST_HTTP_H
#define SKINK_REST_HTTP_H

#include <event2/http.h>

#include "base/limits.h"

/* The codes that event2/http.h lacks. */
enum {
    STATUS_ACCEPTED = 202,
    STATUS_PERMANENT_REDIRECT = 308,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_CONFLICT = 409,
    STATUS_HEAD_TOO_LARGE = 431,
};

#define HTTP_TIMEVAL(ms) ((struct timeval){(ms) / 1000, (ms) % 1000 * 1000})

#define HTTP_JSON_TYPE "application/json; charset=UTF-8"

#define HTTP_TEXT_TYPE "text/plain; charset=UTF-8"

/*
 * Marks a request that a standby has passed on, so that no other passes it on again. The value is
 * the request's id, and then " again" if it has been passed on before.
 */
#define HTTP_FORWARDED_HEADER "Skink-Forwarded"

#endif
