/*
 * An owned list whose items begin with an int64_t time, and are sorted by it. Items of one time
 * keep the order in which they came.
 *
 * It is a plain list for as long as it changes only near its ends. A change in the middle of a long
 * one makes it a B-tree, which only these functions understand, until sorted_gather makes it plain
 * again. Its count is 0 if it is empty, and means nothing else. Any change may move the items.
 */
#ifndef SKINK_STATE_SORTED_H
#define SKINK_STATE_SORTED_H

#include "state/owned.h"

/* In a count: the items are those of an owned list of struct sorted_branch. */
#define SORTED_TREE ((size_t)1 << (8 * sizeof(size_t) - 1))

struct sorted_branch {
    int64_t first;     /* the time of its first item */
    struct slice list; /* never empty; it may be a tree too */
};

static inline bool sorted_is_tree(const struct slice *list)
{
    return (list->count & SORTED_TREE) != 0;
}

/* Of a tree: the plain list that has the last item up to that time, or else the first item. */
const struct slice *sorted_leaf(const struct slice *tree, size_t item_size, int64_t time);

/* The last item up to and including that time, or NULL. */
static inline void *sorted_until(const struct slice *list, size_t item_size, int64_t time)
{
    size_t count;

    if (UNLIKELY(sorted_is_tree(list)))
        list = sorted_leaf(list, item_size, time);
    count = list_count_until(list, item_size, time);
    return count > 0 ? list_item(list, item_size, count - 1) : NULL;
}

/* The last item of that time, or NULL. */
static inline void *sorted_find(const struct slice *list, size_t item_size, int64_t time)
{
    int64_t *item = sorted_until(list, item_size, time);

    return item != NULL && *item == time ? item : NULL;
}

/* The first item after that time, or NULL. */
void *sorted_after(const struct slice *list, size_t item_size, int64_t time);

/* Of a list that is not empty. */
void *sorted_first(const struct slice *list);

/* Shows the items from one time to the other, both included, in runs. The list must not change. */
void sorted_visit(const struct slice *list, size_t item_size, int64_t from, int64_t until,
                  void (*visit)(void *arg, struct slice run), void *arg);

/* Adds an item, of which only the time is initialised. */
void *sorted_insert(struct pool *pool, struct slice *list, size_t item_size, int64_t time);

/* Gives the one item of that time an earlier one, which is still after those before it. */
void sorted_bring_forward(struct slice *list, size_t item_size, int64_t time, int64_t earlier);

/* These remove items with their slices. The first takes the last of that time, if there is any. */
bool sorted_remove(struct pool *pool, struct slice *list, const skink_type *item, int64_t time);
void sorted_remove_first(struct pool *pool, struct slice *list, const skink_type *item);
void sorted_remove_until(struct pool *pool, struct slice *list, const skink_type *item,
                         int64_t time);

/* Makes it a plain list, as it has to be before it is encoded, copied or dropped. */
void sorted_gather(struct pool *pool, struct slice *list, size_t item_size);

#endif
