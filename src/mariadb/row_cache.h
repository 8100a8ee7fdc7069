/* The rows of the keys that were last used, each for a limited time. */
#ifndef SKINK_MARIADB_ROW_CACHE_H
#define SKINK_MARIADB_ROW_CACHE_H

#include "record/record.h"

/* Zeroed but for the first three members, it is empty. */
struct row_cache {
    const skink_type *type; /* of a list of rows */
    size_t rows_most;       /* a key without rows counts as one */
    int64_t ttl_ns;

    struct cached *entries; /* the least recently used first */
    size_t rows, bytes;
};

/* NULL unless it has the key. The rows last until the next call. */
const skink_group *row_cache_find(struct row_cache *self, skink_bytes key, int64_t now_ns);

/* Copies both, for a key that it lacks. The rows were asked for at that time. */
void row_cache_add(struct row_cache *self, skink_bytes key, skink_group rows, int64_t asked_ns);

void row_cache_free(struct row_cache *self);

#endif
