#include "state/owned_map.h"

#include "record/compare.h"

/* Up to this many items, looking at each is faster than an index. */
enum { UNINDEXED_MOST = 8, UNINDEXED_WORDS_MOST = 16 };

/*
 * A slot has its key's tag above its item's number from 1, or is 0. Its home comes from the tag's
 * high bits, so only the item that is looked for is ever read. The bounds follow the slots.
 */
struct map_index {
    size_t bits;
    uint64_t slots[];
};

static size_t mask_of(const struct map_index *index)
{
    return ((size_t)1 << index->bits) - 1;
}

static size_t home_of(const struct map_index *index, uint64_t slot)
{
    return slot >> (64 - index->bits);
}

static size_t index_size(size_t bits)
{
    return sizeof(struct map_index) + (sizeof(uint64_t) << bits) +
           (((size_t)1 << bits) / OWNED_MAP_STRETCH + 1) * sizeof(int64_t);
}

static int64_t *bounds_of(struct map_index *index)
{
    return (int64_t *)index->slots + mask_of(index) + 1;
}

static bool has_room(size_t bits, size_t count)
{
    return count <= ((size_t)5 << bits) / 8;
}

static inline bool is_word(const skink_type *type)
{
    return type->kind < SKINK_TYPE_STR && type->value_size == sizeof(uint64_t);
}

static inline uint64_t word_at(const void *value)
{
    uint64_t word;

    memcpy(&word, value, sizeof word);
    return word;
}

/* In the high half. The type's address differs between processes, and so serves as a seed. */
static inline uint64_t tag_of(const skink_type *type, const void *key)
{
    uint64_t hash = (is_word(type) ? word_at(key) : record_hash(type, key)) ^ (uintptr_t)type;

    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32 << 32;
}

static inline bool same_key(const skink_type *type, const void *a, const void *b)
{
    return is_word(type) ? word_at(a) == word_at(b) : record_equal(type, a, b);
}

static void *item_at(const struct owned_map *map, const skink_type *item, uint32_t number)
{
    return list_item(&map->items, item->value_size, number - 1);
}

/* Where that very slot is; or with `wanted` 0, where it would go. */
static size_t place_of(const struct map_index *index, uint64_t slot, uint64_t wanted)
{
    size_t at = home_of(index, slot);

    while (index->slots[at] != wanted)
        at = (at + 1) & mask_of(index);
    return at;
}

static void add_slot(struct map_index *index, uint64_t slot)
{
    index->slots[place_of(index, slot, 0)] = slot;
}

static uint64_t slot_for(const struct owned_map *map, const skink_type *item, uint32_t number)
{
    return tag_of(item->fields[0].type, item_at(map, item, number)) | number;
}

void owned_map_drop_index(struct pool *pool, struct owned_map *map)
{
    if (map->index != NULL)
        pool_discard(pool, map->index, index_size(map->index->bits));
    map->index = NULL;
}

static struct map_index *new_index(struct pool *pool, size_t count)
{
    struct map_index *index;
    size_t bits = 1;

    while (!has_room(bits, count))
        bits++;
    if (bits > 32)
        memory_exhausted();
    index = memset(pool_take(pool, index_size(bits)), 0, index_size(bits));
    index->bits = bits;
    return index;
}

static void build_index(struct pool *pool, struct owned_map *map, const skink_type *item)
{
    map->index = new_index(pool, map->items.count);
    for (size_t number = 1; number <= map->items.count; number++)
        add_slot(map->index, slot_for(map, item, (uint32_t)number));
}

/* Reads and writes both indexes in order. */
static void grow_index(struct pool *pool, struct owned_map *map)
{
    struct map_index *index = new_index(pool, map->items.count);

    for (size_t at = 0; at <= mask_of(map->index); at++)
        if (map->index->slots[at] != 0)
            add_slot(index, map->index->slots[at]);
    owned_map_drop_index(pool, map);
    map->index = index;
}

static inline bool is_indexed(struct pool *pool, struct owned_map *map, const skink_type *item)
{
    if (UNLIKELY(map->index == NULL &&
                 map->items.count >
                     (is_word(item->fields[0].type) ? UNINDEXED_WORDS_MOST : UNINDEXED_MOST)))
        build_index(pool, map, item);
    return map->index != NULL;
}

/* Looks at them all, since where it would stop cannot be predicted. */
static void *find_word(const struct owned_map *map, size_t item_size, uint64_t word)
{
    const char *found = NULL, *item = map->items.items;

    for (size_t left = map->items.count; left > 0; left--, item += item_size)
        found = word_at(item) == word ? item : found;
    return (void *)found;
}

void *owned_map_find(struct pool *pool, struct owned_map *map, const skink_type *item,
                     const void *key)
{
    const skink_type *type = item->fields[0].type;
    uint64_t tag, slot;

    if (!is_indexed(pool, map, item)) {
        uint32_t number = (uint32_t)map->items.count;

        if (is_word(type))
            return find_word(map, item->value_size, word_at(key));
        while (number > 0 && !record_equal(type, item_at(map, item, number), key))
            number--;
        return number > 0 ? item_at(map, item, number) : NULL;
    }
    tag = tag_of(type, key);
    for (size_t at = home_of(map->index, tag); (slot = map->index->slots[at]) != 0;
         at = (at + 1) & mask_of(map->index))
        if (slot >> 32 == tag >> 32 && same_key(type, item_at(map, item, (uint32_t)slot), key))
            return item_at(map, item, (uint32_t)slot);
    return NULL;
}

void *owned_map_add(struct pool *pool, struct owned_map *map, const skink_type *item,
                    const void *key)
{
    void *added = owned_insert(pool, &map->items, item->value_size, map->items.count);

    memset(added, 0, item->value_size);
    owned_copy(pool, item->fields[0].type, added, key);
    if (map->index == NULL)
        return added;
    if (!has_room(map->index->bits, map->items.count))
        grow_index(pool, map);
    add_slot(map->index, slot_for(map, item, (uint32_t)map->items.count));
    return added;
}

/* Later slots of the run move back, if that keeps them at or after their home. */
static void empty_slot(struct map_index *index, size_t hole)
{
    size_t mask = mask_of(index);

    for (size_t at = (hole + 1) & mask; index->slots[at] != 0; at = (at + 1) & mask) {
        if (((at - home_of(index, index->slots[at])) & mask) >= ((at - hole) & mask)) {
            index->slots[hole] = index->slots[at];
            hole = at;
        }
    }
    index->slots[hole] = 0;
}

static void unindex(struct owned_map *map, const skink_type *item, uint32_t number)
{
    struct map_index *index = map->index;
    uint32_t last = (uint32_t)map->items.count;
    uint64_t gone = slot_for(map, item, number), moved = slot_for(map, item, last);
    int64_t *bound = &bounds_of(index)[(number - 1) / OWNED_MAP_STRETCH];

    if (bounds_of(index)[(last - 1) / OWNED_MAP_STRETCH] < *bound)
        *bound = bounds_of(index)[(last - 1) / OWNED_MAP_STRETCH];
    empty_slot(index, place_of(index, gone, gone));
    if (number != last)
        index->slots[place_of(index, moved, moved)] = moved - last + number;
}

void owned_map_remove(struct pool *pool, struct owned_map *map, const skink_type *item, void *found)
{
    void *last = item_at(map, item, (uint32_t)map->items.count);

    if (map->index != NULL)
        unindex(
            map, item,
            (uint32_t)((size_t)((const char *)found - map->items.items) / item->value_size + 1));
    if (!item->flat) {
        owned_drop_slices(pool, item, found);
        memmove(found, last, item->value_size);
        memset(last, 0, item->value_size);
    } else if (found != last) {
        value_copy(found, last, item->value_size);
    }
    owned_remove(pool, &map->items, item, map->items.count - 1, 1);
    if (map->items.count == 0)
        owned_map_drop_index(pool, map);
}

void owned_map_prefetch(const struct owned_map *map, size_t item_size)
{
    enum { BYTES_MOST = 512 };
    size_t size = map->items.count * item_size;

    if (size <= BYTES_MOST)
        prefetch_all(map->items.items, size, true);
    if (map->index != NULL)
        prefetch_all(map->index,
                     sizeof *map->index +
                         (size <= BYTES_MOST ? 2 * map->items.count * sizeof(uint64_t) : 0),
                     true);
}

int64_t *owned_map_bounds(struct pool *pool, struct owned_map *map, const skink_type *item)
{
    return is_indexed(pool, map, item) ? bounds_of(map->index) : NULL;
}
