#include "state/owned_map.h"

#include "record/compare.h"

enum { UNINDEXED_MOST = 8 };

static size_t home_of(const struct owned_map *map, const skink_type *item, const void *key)
{
    return record_hash(item->fields[0].type, key) & (map->slot_count - 1);
}

static void *item_at(const struct owned_map *map, const skink_type *item, size_t number)
{
    return list_item(&map->items, item->value_size, number - 1);
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *probe(const struct owned_map *map, const skink_type *item, const void *key)
{
    size_t at = home_of(map, item, key);

    while (map->slots[at] != 0 &&
           !record_equal(item->fields[0].type, item_at(map, item, map->slots[at]), key))
        at = (at + 1) & (map->slot_count - 1);
    return &map->slots[at];
}

void owned_map_drop_index(struct pool *pool, struct owned_map *map)
{
    if (map->slots != NULL)
        pool_discard(pool, map->slots, map->slot_count * sizeof *map->slots);
    map->slots = NULL;
    map->slot_count = 0;
}

static void build_index(struct pool *pool, struct owned_map *map, const skink_type *item)
{
    map->slot_count = UNINDEXED_MOST;
    while (map->slot_count < 3 * map->items.count)
        map->slot_count *= 2;
    map->slots = pool_take(pool, map->slot_count * sizeof *map->slots);
    memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    for (uint32_t number = 1; number <= map->items.count; number++)
        *probe(map, item, item_at(map, item, number)) = number;
}

void *owned_map_find(struct pool *pool, struct owned_map *map, const skink_type *item,
                     const void *key)
{
    size_t number = map->items.count;

    if (map->slots == NULL && map->items.count > UNINDEXED_MOST)
        build_index(pool, map, item);
    if (map->slots != NULL)
        number = *probe(map, item, key);
    else
        while (number > 0 && !record_equal(item->fields[0].type, item_at(map, item, number), key))
            number--;
    return number > 0 ? item_at(map, item, number) : NULL;
}

void *owned_map_add(struct pool *pool, struct owned_map *map, const skink_type *item,
                    const void *key)
{
    void *added = owned_insert(pool, &map->items, item->value_size, map->items.count);

    memset(added, 0, item->value_size);
    owned_copy(pool, item->fields[0].type, added, key);
    if (2 * map->items.count > map->slot_count)
        owned_map_drop_index(pool, map);
    else
        *probe(map, item, added) = (uint32_t)map->items.count;
    return added;
}

/* Later slots of the run move back, if that keeps them at or after their home. */
static void empty_slot(struct owned_map *map, const skink_type *item, size_t hole)
{
    size_t mask = map->slot_count - 1;

    for (size_t at = (hole + 1) & mask; map->slots[at] != 0; at = (at + 1) & mask) {
        size_t home = home_of(map, item, item_at(map, item, map->slots[at]));

        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = 0;
}

void owned_map_remove(struct pool *pool, struct owned_map *map, const skink_type *item, void *found)
{
    void *last = item_at(map, item, map->items.count);

    if (map->slots != NULL) {
        uint32_t *slot = probe(map, item, found), number = *slot;

        empty_slot(map, item, (size_t)(slot - map->slots));
        if (found != last)
            *probe(map, item, last) = number;
    }
    owned_clear(pool, item, found);
    if (found != last) {
        memcpy(found, last, item->value_size);
        memset(last, 0, item->value_size);
    }
    owned_remove(pool, &map->items, item, map->items.count - 1, 1);
    if (map->items.count == 0)
        owned_map_drop_index(pool, map);
}
