/*
 * Credentials that derive from the REST token, so that a browser never keeps the token itself. A
 * pass is "KIND.EXPIRY.SIGNATURE" and is sent in the token's place. No JobManager stores anything,
 * so each honours what another has issued, and a new token voids them all.
 */
#ifndef SKINK_REST_PASS_H
#define SKINK_REST_PASS_H

#include "base/str.h"

/* The query parameter with which a page shows that it has logged in from its origin. */
#define PASS_ORIGIN_PARAMETER "origin-proof"

/* Each allows what those before it do. */
enum access {
    ACCESS_NONE,
    ACCESS_WATCH, /* GET */
    ACCESS_ACT,   /* every request, except the one for another pass */
    ACCESS_TOKEN,
};

struct pass_key {
    uint8_t bytes[32];
};

struct pass_key pass_key_of(skink_str token);

/* For the caller to free. `access` is ACCESS_WATCH or ACCESS_ACT; the time is in ms since 1970. */
char *pass_issue(const struct pass_key *key, enum access access, int64_t expiry);

/* What a token or a pass allows. The time that it takes tells nothing of the right one. */
enum access pass_access(const struct pass_key *key, skink_str credential, int64_t now);

/* For the caller to free. A proof allows nothing by itself, so it may stand in a URL. */
char *pass_origin_proof(const struct pass_key *key, skink_str origin);

/* Whether the query of a request's target ends with the proof for this origin. */
bool pass_proves_origin(const struct pass_key *key, skink_str origin, skink_str target);

#endif
