/*
 * The RocksDB backend: the key table as a write-back cache in front of a disk (disk.h).
 *
 * Selecting a batch fetches the entries that the table lacked. Releasing it evicts those that have
 * not been used of late, once there are too many, and writes the changed ones back. So no pointer
 * to an entry outlasts a release. Timers refer to keys instead (timers.h), walks go through the
 * store (walk.h), and snapshots add what is not in the table (journal.h, replay.h).
 */
#ifndef SKINK_STATE_CACHE_H
#define SKINK_STATE_CACHE_H

#include "state/backend.h"
#include "state/disk.h"

/* Whoever makes one sets the first group of members. */
struct cache {
    struct disk disk;
    size_t limit;       /* of the entries' bytes */
    size_t timer_limit; /* for each clock */
    size_t open_rows;   /* the bytes that a snapshot's unfinished blocks may take */

    size_t uncached;  /* the keys that only the store has */
    size_t threshold; /* the bytes at which to evict */
    size_t row_size;  /* of those that it has written of late */
    uint32_t hand;    /* the number of the entry that eviction has looked at last */
    uint32_t batch;   /* as in the marks of those that were selected since the last release */
    bool is_pinned;   /* nothing is to be evicted for now */
    bool has_stray_key;

    struct buffer keys, key_list, row;
    struct arena decoded;
};

/* Takes the cache, from malloc. The backend is open, and holds nothing yet. */
void cache_attach_taking(struct backend *backend, struct cache *cache);

/* Takes NULL. */
void cache_free(struct cache *cache);

/* The rest is for src/state, and for a backend that has a cache. */

/* The table has found `count` entries, of which the last `made` in maybe_empty are new. */
void cache_fetch(struct backend *backend, size_t count, size_t made);

/* An entry is about to go, since it holds nothing. */
void cache_forget(struct backend *backend, struct key_entry *entry);

/* Ends a release. */
void cache_trim(struct backend *backend);

/* Brings the store up to date with the whole table. */
void cache_write_back(struct backend *backend);

#endif
