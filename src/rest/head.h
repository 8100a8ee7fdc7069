/* A look at the head of a request, before evhttp parses it in earnest. */
#ifndef SKINK_REST_HEAD_H
#define SKINK_REST_HEAD_H

#include "base/str.h"

struct head {
    skink_str method, target, authorization, origin; /* point into the text */
    uint64_t body_bytes;
    bool is_chunked;
    bool is_length_malformed;
};

/* Returns whether the text has a whole head. As in evhttp, the first header of a name counts. */
bool head_scan(skink_str text, struct head *head);

/* The token in the value of an Authorization header; empty for another scheme. */
skink_str head_bearer_token(skink_str authorization);

#endif
