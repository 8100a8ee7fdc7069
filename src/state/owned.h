/*
 * Values that own their slices. Each string and each list has a block of the pool, and a list can
 * grow at its end and shrink at its front in constant time. To a reader, and to the codec, an
 * owned value is a plain one. All zeroes is an owned value that holds nothing.
 */
#ifndef SKINK_STATE_OWNED_H
#define SKINK_STATE_OWNED_H

#include "record/scalar.h"
#include "state/pool.h"

/*
 * Stands just before a list's first item, and moves with it. An empty list has no block, and an
 * empty string none either.
 */
struct list_head {
    uint32_t capacity; /* of the block, in items */
    uint32_t skipped;  /* items removed from its front */
};

static inline struct list_head list_head_of(const struct slice *list)
{
    struct list_head head = {0};

    if (list->count > 0)
        memcpy(&head, list->items - sizeof head, sizeof head);
    return head;
}

static inline bool owned_has_room(const struct slice *list)
{
    return list_head_of(list).skipped + list->count < list_head_of(list).capacity;
}

void owned_adopt_slices(struct pool *pool, const skink_type *type, void *value);
void owned_drop_slices(struct pool *pool, const skink_type *type, const void *value);

/* Makes `to`, which owns nothing, a deep copy of `from`. */
static inline void owned_copy(struct pool *pool, const skink_type *type, void *to, const void *from)
{
    value_copy(to, from, type->value_size);
    if (!type->flat)
        owned_adopt_slices(pool, type, to);
}

/* Leaves it all zeroes. */
static inline void owned_clear(struct pool *pool, const skink_type *type, void *value)
{
    if (!type->flat)
        owned_drop_slices(pool, type, value);
    memset(value, 0, type->value_size);
}

/* Overwrites an owned value. Slices that `from` shares with it, field for field, are not copied. */
void owned_assign(struct pool *pool, const skink_type *type, void *value, const void *from);

/* Opens a gap of some items before item `index` of an owned list. It is not initialised. */
void *owned_open(struct pool *pool, struct slice *list, size_t item_size, size_t index,
                 size_t count);

static inline void *owned_insert(struct pool *pool, struct slice *list, size_t item_size,
                                 size_t index)
{
    if (index == list->count && owned_has_room(list))
        return (char *)list->items + list->count++ * item_size;
    return owned_open(pool, list, item_size, index, 1);
}

/* Frees a list's block, and not the slices of its items, which have moved elsewhere. */
void owned_forget(struct pool *pool, const struct slice *list, size_t item_size);

/* Makes room for that many more items in an owned list that is not empty. */
void owned_reserve(struct pool *pool, struct slice *list, size_t item_size, size_t more);

/* Moves all items of one owned list to the end of another, at the cost of the shorter one. */
void owned_move_items(struct pool *pool, struct slice *to, struct slice *from, size_t item_size);

/* Removes items, with their slices. */
void owned_remove(struct pool *pool, struct slice *list, const skink_type *item, size_t index,
                  size_t count);

static inline void *list_item(const struct slice *list, size_t item_size, size_t index)
{
    return (char *)list->items + index * item_size;
}

/* Hides the cache misses of a change to either end of a list. It need not have any items. */
static inline void owned_prefetch(const struct slice *list, size_t item_size)
{
    uintptr_t first = (uintptr_t)list->items, end = first + list->count * item_size;

    if (list->count == 0)
        return;
    prefetch((void *)(first - 1));
    prefetch((void *)(first + item_size - 1));
    prefetch((void *)(end - item_size));
    prefetch((void *)(end - 1));
}

/* Adds a deep copy, and returns it. */
static inline void *owned_append(struct pool *pool, struct slice *list, const skink_type *item,
                                 const void *value)
{
    void *added = owned_insert(pool, list, item->value_size, list->count);

    owned_copy(pool, item, added, value);
    return added;
}

/*
 * In a list whose items begin with an int64_t and are sorted by it: the number of items up to and
 * including `time`. Time mostly moves forward, so the last two are tried first.
 */
static inline size_t list_count_until(const struct slice *list, size_t item_size, int64_t time)
{
    size_t low = 0, high = list->count;

    if (high == 0 || *(const int64_t *)list_item(list, item_size, high - 1) <= time)
        return high;
    if (--high == 0 || *(const int64_t *)list_item(list, item_size, high - 1) <= time)
        return high;
    for (high--; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (*(const int64_t *)list_item(list, item_size, middle) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
