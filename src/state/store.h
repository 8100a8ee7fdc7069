/*
 * An ordered map of bytes on the local disk, for one thread. The module "rocksdb" offers one as
 * "store". It is only a place to spill to: nothing in it is durable, or outlives its task.
 */
#ifndef SKINK_STATE_STORE_H
#define SKINK_STATE_STORE_H

#include "base/error.h"
#include "base/str.h"

struct store;
struct store_cursor;

/* From `first` up to, and without, `end`. */
struct store_range {
    skink_bytes first, end;
};

/* The value lasts for the call. */
typedef int store_found_fn(void *arg, size_t index, skink_bytes value, struct error *error);

struct store_ops {
    /* In an empty folder, which the caller removes afterwards. It keeps to about that memory. */
    struct store *(*open)(const char *folder, size_t memory, struct error *error);
    void (*close)(struct store *store);

    /* Changes are gathered, so a later call may report their failure. Reads see them all. */
    int (*put)(struct store *store, skink_bytes key, skink_bytes value, struct error *error);
    int (*remove)(struct store *store, skink_bytes key, struct error *error);
    int (*remove_range)(struct store *store, struct store_range range, struct error *error);

    /* Calls for each of the keys that it has. */
    int (*get)(struct store *store, const skink_bytes *keys, size_t count, store_found_fn *found,
               void *arg, struct error *error);

    /* A cursor sees the store as it is now, whatever changes later. End it before closing. */
    struct store_cursor *(*scan)(struct store *store, struct store_range range,
                                 struct error *error);

    /* 1 for a row, which lasts until the next call, 0 at the end, or -1. */
    int (*next)(struct store_cursor *cursor, skink_bytes *key, skink_bytes *value,
                struct error *error);
    void (*end_scan)(struct store_cursor *cursor);
};

#endif
