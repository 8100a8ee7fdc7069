/* What the routes and their client agree on. docs/rest.md describes the requests. */
#ifndef SKINK_REST_PROTOCOL_H
#define SKINK_REST_PROTOCOL_H

#include "base/limits.h"
#include "base/loop.h"
#include "base/str.h"

enum {
    REST_JOB_ID_LENGTH = 32,
    REST_SHA256_LENGTH = 64,
    REST_POLL_MS = 5000,        /* the longest that a route waits for news */
    REST_LEADERLESS_MS = 10000, /* the longest that a standby waits for a leader */
};

/* About the most printed output in one answer. */
#define REST_OUTPUT_BYTES (512 * KIB)

/* Copies exactly `length` hex digits, in lower case and with a NUL. False for any other text. */
bool rest_parse_hex(skink_str text, size_t length, char *digits);

/* Decimal digits and nothing else, up to INT64_MAX. */
bool rest_parse_number(skink_str text, uint64_t *number);

/* Writes two digits for each byte, and a NUL. */
void rest_format_hex(skink_bytes bytes, char *digits);

/* A random id for a job or a savepoint's trigger, with its NUL. */
void rest_choose_id(struct loop *loop, char *digits);

/* The id of a job's vertex follows from its index. */
void rest_vertex_id(size_t index, char *digits);

#endif
