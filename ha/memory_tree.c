#include "ha/memory_tree.h"

#include <uthash.h>
#include <utlist.h>

struct watch {
    struct memory_session *session;
    struct node *node;
    bool on_children;
    struct watch *prev, *next;                 /* of the node */
    struct watch *session_prev, *session_next; /* of the session */
};

/* What decides whether an op may go ahead. */
struct shape {
    bool exists;
    int32_t version;
    size_t child_count;
};

/* A node that does not exist is kept only while something refers to it. */
struct node {
    char *path;
    struct shape shape;
    struct shape trial; /* as the ops so far of transaction `tried` would leave it */
    int64_t tried;
    struct buffer data;
    int64_t created, modified;
    struct memory_session *owner;
    struct watch *watches;
    struct node *parent, *children, *prev, *next;
    UT_hash_handle hh;
};

struct memory_tree {
    struct node *nodes;
    int64_t transaction;
};

struct memory_session {
    struct memory_tree *tree;
    loop_fn *notify;
    void *arg;
    struct watch *watches;
};

/* The root's path is empty. */
static struct node *node_at(struct memory_tree *tree, skink_str path)
{
    struct node *node;
    const char *slash;

    HASH_FIND(hh, tree->nodes, path.ptr, path.len, node);
    if (node != NULL)
        return node;
    node = NEW(struct node);
    node->path = str_dup(path);
    HASH_ADD_KEYPTR(hh, tree->nodes, node->path, path.len, node);
    slash = strrchr(node->path, '/');
    if (slash != NULL) {
        node->parent = node_at(tree, (skink_str){node->path, (size_t)(slash - node->path)});
        DL_APPEND(node->parent->children, node);
    }
    return node;
}

static void free_node(struct node *node)
{
    buffer_free(&node->data);
    free(node->path);
    free(node);
}

static void prune(struct memory_tree *tree, struct node *node)
{
    while (!node->shape.exists && node->watches == NULL && node->children == NULL) {
        struct node *parent = node->parent;

        CHECK(tree->nodes != NULL && tree->nodes != node); /* the root comes first, and stays */
        DL_DELETE(parent->children, node);
        HASH_DEL(tree->nodes, node);
        free_node(node);
        node = parent;
    }
}

/* ---- Watches ---- */

static void add_watch(struct memory_session *session, struct node *node, bool on_children)
{
    struct watch *watch;

    for (watch = session->watches; watch != NULL; watch = watch->session_next)
        if (watch->node == node && watch->on_children == on_children)
            return;
    watch = NEW(struct watch);
    *watch = (struct watch){.session = session, .node = node, .on_children = on_children};
    DL_APPEND(node->watches, watch);
    DL_APPEND2(session->watches, watch, session_prev, session_next);
}

static void fire(struct node *node, bool on_children)
{
    struct watch *watch, *next;

    DL_FOREACH_SAFE (node->watches, watch, next) {
        if (watch->on_children == on_children) {
            watch->session->notify(watch->session->arg);
            DL_DELETE(node->watches, watch);
            DL_DELETE2(watch->session->watches, watch, session_prev, session_next);
            free(watch);
        }
    }
}

/* ---- Writes ---- */

static bool creates(const znode_op *op)
{
    return op->kind == ZNODE_CREATE || op->kind == ZNODE_CREATE_EPHEMERAL ||
           op->kind == ZNODE_CREATE_SHARED;
}

static struct shape *trial_of(const struct memory_tree *tree, struct node *node)
{
    if (node->tried != tree->transaction)
        node->trial = node->shape;
    node->tried = tree->transaction;
    return &node->trial;
}

static enum znode_status reshape(const znode_op *op, struct shape *node, struct shape *parent)
{
    if (creates(op)) {
        if (!parent->exists)
            return ZNODE_MISSING;
        if (node->exists)
            return ZNODE_EXISTS;
        *node = (struct shape){.exists = true};
        parent->child_count++;
        return ZNODE_OK;
    }
    if (!node->exists)
        return ZNODE_MISSING;
    if (op->version != ZNODE_ANY_VERSION && op->version != node->version)
        return ZNODE_BAD_VERSION;
    if (op->kind == ZNODE_SET)
        node->version++;
    if (op->kind == ZNODE_DELETE) {
        if (node->child_count > 0)
            return ZNODE_NOT_EMPTY;
        node->exists = false;
        parent->child_count--;
    }
    return ZNODE_OK;
}

static void commit(struct memory_session *session, struct node *node, const znode_op *op)
{
    if (op->kind == ZNODE_CHECK)
        return;
    CHECK(reshape(op, &node->shape, &node->parent->shape) == ZNODE_OK);
    node->data.size = 0;
    buffer_append(&node->data, op->data.ptr, op->data.len);
    node->modified = session->tree->transaction;
    fire(node, false);
    if (op->kind == ZNODE_SET)
        return;
    node->created = node->modified;
    node->owner = op->kind == ZNODE_CREATE_EPHEMERAL ? session : NULL;
    fire(node, true);
    fire(node->parent, true);
}

static znode_reply *apply_multi(struct memory_session *session, znode_ops ops)
{
    struct memory_tree *tree = session->tree;
    znode_reply reply = {.status = ZNODE_OK};

    tree->transaction++;
    for (size_t i = 0; i < ops.len && reply.status == ZNODE_OK; i++) {
        struct node *node = node_at(tree, ops.items[i].path);

        CHECK(node->parent != NULL);
        reply.status = reshape(&ops.items[i], trial_of(tree, node), trial_of(tree, node->parent));
        reply.failed_op = (uint32_t)i;
    }
    for (size_t i = 0; i < ops.len; i++) {
        struct node *node = node_at(tree, ops.items[i].path);

        if (reply.status == ZNODE_OK)
            commit(session, node, &ops.items[i]);
        prune(tree, node);
    }
    return RECORD_CLONE(znode_reply, &reply);
}

/* ---- Reads ---- */

static znode_reply *list_children(const struct node *node)
{
    struct buffer names = {0};
    const struct node *child;
    znode_reply reply = {0}, *copy;

    DL_FOREACH (node->children, child)
        if (child->shape.exists)
            buffer_append(&names, (skink_str[]){str_of(strrchr(child->path, '/') + 1)},
                          sizeof(skink_str));
    reply.children = (str_list){BUFFER_ITEMS(&names, skink_str), BUFFER_COUNT(&names, skink_str)};
    copy = RECORD_CLONE(znode_reply, &reply);
    buffer_free(&names);
    return copy;
}

static znode_reply *apply_read(struct memory_session *session, const znode_request *request)
{
    struct node *node = node_at(session->tree, request->path);
    bool on_children = request->kind == ZNODE_CHILDREN;
    znode_reply reply = {.data = buffer_bytes(&node->data),
                         .version = node->shape.version,
                         .created = node->created,
                         .modified = node->modified};

    if (request->watch && (node->shape.exists || !on_children))
        add_watch(session, node, on_children);
    if (!node->shape.exists) {
        prune(session->tree, node);
        reply = (znode_reply){.status = ZNODE_MISSING};
    } else if (on_children) {
        return list_children(node);
    }
    return RECORD_CLONE(znode_reply, &reply);
}

znode_reply *memory_session_apply(struct memory_session *session, const znode_request *request)
{
    return request->kind == ZNODE_MULTI ? apply_multi(session, request->ops)
                                        : apply_read(session, request);
}

/* ---- Trees and sessions ---- */

struct memory_tree *memory_tree_new(void)
{
    struct memory_tree *tree = NEW(struct memory_tree);

    node_at(tree, str_of(""))->shape.exists = true;
    return tree;
}

void memory_tree_free(struct memory_tree *tree)
{
    struct node *node;

    if (tree == NULL)
        return;
    node = tree->nodes;
    HASH_CLEAR(hh, tree->nodes);
    for (struct node *next; node != NULL; node = next) {
        next = node->hh.next;
        free_node(node);
    }
    free(tree);
}

struct memory_session *memory_session_open(struct memory_tree *tree, loop_fn *notify, void *arg)
{
    struct memory_session *session = NEW(struct memory_session);

    *session = (struct memory_session){.tree = tree, .notify = notify, .arg = arg};
    return session;
}

void memory_session_end(struct memory_session *session)
{
    struct node *node, *next;

    if (session == NULL)
        return;
    for (struct watch *watch = session->watches, *after; watch != NULL; watch = after) {
        after = watch->session_next;
        DL_DELETE(watch->node->watches, watch);
        prune(session->tree, watch->node);
        free(watch);
    }
    session->tree->transaction++;
    HASH_ITER (hh, session->tree->nodes, node, next) {
        if (node->owner == session) {
            commit(session, node, &(znode_op){.kind = ZNODE_DELETE, .version = ZNODE_ANY_VERSION});
            prune(session->tree, node);
        }
    }
    free(session);
}
