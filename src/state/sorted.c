/*
 * Leaves and lists of branches are all owned lists of items that begin with a time. One that is
 * full is cut into pieces on the way down to a change. One that is empty is removed, and none are
 * merged.
 */
#include "state/sorted.h"

#include <sys/param.h>

enum {
    NODE_BYTES = 2048,
    NODE_ITEMS_LEAST = 8,
    PLAIN_MOVE_NODES = 4, /* a plain list may move that many nodes' worth of items for a change */
    DEPTH_MOST = 16,      /* each level takes over forty times the insertions of the one below */
};

static const skink_type branch_type = {.value_size = sizeof(struct sorted_branch), .flat = true};

static struct slice items_of(const struct slice *node)
{
    return (struct slice){node->items, node->count & ~SORTED_TREE};
}

static struct slice tree_of(struct slice branches)
{
    return (struct slice){branches.items, branches.count > 0 ? branches.count | SORTED_TREE : 0};
}

static struct sorted_branch *branch_at(const struct slice *tree, size_t index)
{
    return list_item(tree, sizeof(struct sorted_branch), index);
}

static size_t branches_until(const struct slice *tree, int64_t time)
{
    const struct slice branches = items_of(tree);

    return list_count_until(&branches, sizeof(struct sorted_branch), time);
}

static size_t branch_for(const struct slice *tree, int64_t time)
{
    size_t count = branches_until(tree, time);

    return count - (count > 0);
}

static size_t size_in(const struct slice *node, size_t item_size)
{
    return sorted_is_tree(node) ? sizeof(struct sorted_branch) : item_size;
}

/* Asks for all of a node at once, which a search would otherwise wait for at each step. */
static struct slice *enter(const struct slice *tree, size_t index, size_t item_size)
{
    struct slice *node = &branch_at(tree, index)->list;
    size_t size = items_of(node).count * size_in(node, item_size);

    prefetch_all(node->items - sizeof(struct list_head),
                 sizeof(struct list_head) + MIN(size, NODE_BYTES), true);
    return node;
}

static int64_t first_time(const struct slice *node)
{
    return *(const int64_t *)node->items;
}

/* ---- Reading ---- */

const struct slice *sorted_leaf(const struct slice *tree, size_t item_size, int64_t time)
{
    while (sorted_is_tree(tree))
        tree = enter(tree, branch_for(tree, time), item_size);
    return tree;
}

void *sorted_first(const struct slice *list)
{
    while (sorted_is_tree(list))
        list = &branch_at(list, 0)->list;
    return (void *)list->items;
}

void *sorted_after(const struct slice *list, size_t item_size, int64_t time)
{
    const struct slice *next = NULL;
    size_t count;

    for (; sorted_is_tree(list); list = &branch_at(list, count)->list) {
        count = branch_for(list, time);
        if (count + 1 < items_of(list).count)
            next = &branch_at(list, count + 1)->list;
    }
    count = list_count_until(list, item_size, time);
    if (count < list->count)
        return list_item(list, item_size, count);
    return next != NULL ? sorted_first(next) : NULL;
}

void sorted_visit(const struct slice *list, size_t item_size, int64_t from, int64_t until,
                  void (*visit)(void *arg, struct slice run), void *arg)
{
    bool from_start = list->count == 0 || from <= first_time(list);
    struct slice run;
    size_t skipped;

    if (sorted_is_tree(list)) {
        for (size_t i = from_start ? 0 : branch_for(list, from - 1);
             i < items_of(list).count && branch_at(list, i)->first <= until; i++)
            sorted_visit(enter(list, i, item_size), item_size, from, until, visit, arg);
        return;
    }
    skipped = from_start ? 0 : list_count_until(list, item_size, from - 1);
    if (skipped == list->count)
        return;
    run = (struct slice){list_item(list, item_size, skipped), list->count - skipped};
    run.count = list_count_until(&run, item_size, until);
    if (run.count > 0)
        visit(arg, run);
}

/* ---- The shape of a tree ---- */

static size_t node_items(size_t size)
{
    return size < NODE_BYTES / NODE_ITEMS_LEAST ? (uint32_t)NODE_BYTES / (uint32_t)size
                                                : NODE_ITEMS_LEAST;
}

static bool fills_nodes(size_t count, size_t size, size_t nodes)
{
    return count * size >= nodes * NODE_BYTES && count >= nodes * NODE_ITEMS_LEAST;
}

static bool is_full(const struct slice *node, size_t item_size)
{
    return fills_nodes(items_of(node).count, size_in(node, item_size), 1);
}

/* Replaces a branch by several that are half full. */
static void cut_up(struct pool *pool, struct slice *tree, size_t index, size_t item_size)
{
    const struct slice node = branch_at(tree, index)->list;
    struct slice items = items_of(&node), branches = items_of(tree);
    size_t size = size_in(&node, item_size), pieces = items.count / (node_items(size) / 2);

    owned_open(pool, &branches, sizeof(struct sorted_branch), index + 1, pieces - 1);
    for (size_t i = 0, done = 0, count; i < pieces; i++, done += count) {
        struct slice piece = {0};

        count = (items.count - done) / (pieces - i);
        memcpy(owned_open(pool, &piece, size, 0, count), list_item(&items, size, done),
               count * size);
        *branch_at(&branches, index + i) = (struct sorted_branch){
            first_time(&piece), sorted_is_tree(&node) ? tree_of(piece) : piece};
    }
    owned_forget(pool, &items, size);
    *tree = tree_of(branches);
}

/* From the root to a leaf. */
struct path {
    struct slice *nodes[DEPTH_MOST];
    size_t depth;
};

static struct slice *step(struct path *path, size_t index)
{
    CHECK(path->depth + 1 < DEPTH_MOST);
    path->nodes[path->depth + 1] = &branch_at(path->nodes[path->depth], index)->list;
    return path->nodes[++path->depth];
}

/* Returns the leaf for that time, which is not full. */
static struct slice *descend(struct pool *pool, struct slice *node, size_t item_size, int64_t time,
                             struct path *path)
{
    if (is_full(node, item_size)) {
        struct slice root = {0};

        owned_append(pool, &root, &branch_type, &(struct sorted_branch){first_time(node), *node});
        *node = tree_of(root);
    }
    path->nodes[path->depth = 0] = node;
    while (sorted_is_tree(node)) {
        size_t index = branch_for(node, time);

        if (is_full(enter(node, index, item_size), item_size))
            cut_up(pool, node, index, item_size);
        else
            node = step(path, index);
    }
    return node;
}

static struct slice *descend_to_first(struct slice *node, struct path *path)
{
    path->nodes[path->depth = 0] = node;
    while (sorted_is_tree(node))
        node = step(path, 0);
    return node;
}

/* After a change to the leaf. No item moves. */
static void mend(struct pool *pool, const struct path *path)
{
    struct slice *root = path->nodes[0];

    for (size_t depth = path->depth; depth > 0; depth--) {
        struct sorted_branch *branch = CONTAINER_OF(path->nodes[depth], struct sorted_branch, list);
        struct slice branches = items_of(path->nodes[depth - 1]);

        if (branch->list.count > 0) {
            branch->first = first_time(&branch->list);
            continue;
        }
        owned_remove(pool, &branches, &branch_type, (size_t)(branch - branch_at(&branches, 0)), 1);
        *path->nodes[depth - 1] = tree_of(branches);
    }
    while (root->count == (SORTED_TREE | 1)) {
        struct slice branches = items_of(root);

        *root = branch_at(&branches, 0)->list;
        owned_forget(pool, &branches, sizeof(struct sorted_branch));
    }
}

/* ---- Changing ---- */

void *sorted_insert(struct pool *pool, struct slice *list, size_t item_size, int64_t time)
{
    size_t index = sorted_is_tree(list) ? 0 : list_count_until(list, item_size, time);
    struct path path;
    int64_t *item;

    if (LIKELY(!sorted_is_tree(list) &&
               !fills_nodes(list->count - index, item_size, PLAIN_MOVE_NODES))) {
        item = owned_insert(pool, list, item_size, index);
        *item = time;
        return item;
    }
    item = sorted_insert(pool, descend(pool, list, item_size, time, &path), item_size, time);
    mend(pool, &path);
    return item;
}

void sorted_bring_forward(struct slice *list, size_t item_size, int64_t time, int64_t earlier)
{
    while (sorted_is_tree(list)) {
        struct sorted_branch *branch = branch_at(list, branch_for(list, time));

        if (branch->first == time)
            branch->first = earlier;
        list = &branch->list;
    }
    *(int64_t *)sorted_until(list, item_size, time) = earlier;
}

bool sorted_remove(struct pool *pool, struct slice *list, const skink_type *item, int64_t time)
{
    size_t size = item->value_size;
    const char *found = sorted_find(list, size, time);
    struct path path;

    if (found == NULL)
        return false;
    if (LIKELY(found == list->items)) {
        owned_remove(pool, list, item, 0, 1);
        return true;
    }
    if (!sorted_is_tree(list)) {
        size_t index = (size_t)(found - list->items) / size;

        if (!fills_nodes(list->count - index, size, PLAIN_MOVE_NODES)) {
            owned_remove(pool, list, item, index, 1);
            return true;
        }
    }
    sorted_remove(pool, descend(pool, list, size, time, &path), item, time);
    mend(pool, &path);
    return true;
}

void sorted_remove_first(struct pool *pool, struct slice *list, const skink_type *item)
{
    struct path path;

    owned_remove(pool, descend_to_first(list, &path), item, 0, 1);
    mend(pool, &path);
}

void sorted_remove_until(struct pool *pool, struct slice *list, const skink_type *item,
                         int64_t time)
{
    struct path path;

    while (list->count > 0 && first_time(list) <= time) {
        struct slice *leaf = descend_to_first(list, &path);
        size_t count = 1;

        while (count < leaf->count &&
               *(const int64_t *)list_item(leaf, item->value_size, count) <= time)
            count++;
        owned_remove(pool, leaf, item, 0, count);
        mend(pool, &path);
    }
}

/* ---- Gathering ---- */

static size_t count_of(const struct slice *node)
{
    size_t count = sorted_is_tree(node) ? 0 : node->count;

    for (size_t i = 0; sorted_is_tree(node) && i < items_of(node).count; i++)
        count += count_of(&branch_at(node, i)->list);
    return count;
}

/* Returns the end of the items that it has moved. */
static char *move_out(struct pool *pool, const struct slice *node, size_t item_size, char *to)
{
    struct slice items = items_of(node);

    if (!sorted_is_tree(node))
        to = mempcpy(to, items.items, items.count * item_size);
    for (size_t i = 0; sorted_is_tree(node) && i < items.count; i++)
        to = move_out(pool, &branch_at(node, i)->list, item_size, to);
    owned_forget(pool, &items, size_in(node, item_size));
    return to;
}

void sorted_gather(struct pool *pool, struct slice *list, size_t item_size)
{
    struct slice plain = {0};

    if (!sorted_is_tree(list))
        return;
    move_out(pool, list, item_size, owned_open(pool, &plain, item_size, 0, count_of(list)));
    *list = plain;
}
