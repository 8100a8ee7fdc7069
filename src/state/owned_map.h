/* An owned list whose items begin with a key, and a hash index that finds them by it. */
#ifndef SKINK_STATE_OWNED_MAP_H
#define SKINK_STATE_OWNED_MAP_H

#include "state/owned.h"

/* Only the items are stored. The index is made when it is first needed, and never for a few. */
struct owned_map {
    struct slice items;
    struct map_index *index; /* or NULL */
};

/* In all of these, `item` is a record type whose first field, at offset 0, is the key. */

/* The item, or NULL. */
void *owned_map_find(struct pool *pool, struct owned_map *map, const skink_type *item,
                     const void *key);

/* Adds an item for a key that has none. The rest of it is zero. */
void *owned_map_add(struct pool *pool, struct owned_map *map, const skink_type *item,
                    const void *key);

/* The last item takes its place. */
void owned_map_remove(struct pool *pool, struct owned_map *map, const skink_type *item,
                      void *found);

/* Hides the cache misses of a search in a small map, whatever the key. */
void owned_map_prefetch(const struct owned_map *map, size_t item_size);

enum { OWNED_MAP_STRETCH = 64 };

/*
 * For each stretch of that many items, room for the owner to note a lower bound of something about
 * them, such as their age. A bound starts at 0, may go back to that whenever an item is added, and
 * drops to that of any item that moves in. NULL for a map of a few items.
 */
int64_t *owned_map_bounds(struct pool *pool, struct owned_map *map, const skink_type *item);

/* To be called before the items are cleared. */
void owned_map_drop_index(struct pool *pool, struct owned_map *map);

#endif
