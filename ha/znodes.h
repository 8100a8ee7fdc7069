/*
 * The part of ZooKeeper that ha.h stands on, as a client sees it. Requests and replies are
 * records, so that record_clone keeps one. Only the loop's thread may call, and no callback runs
 * inside a call.
 *
 * Requests apply in order. An implementation reconnects by itself, and opens a new
 * session when the old one is gone.
 */
#ifndef SKINK_HA_ZNODES_H
#define SKINK_HA_ZNODES_H

#include "record/record.h"

enum { ZNODE_ANY_VERSION = -1 };

enum znode_op_kind {
    ZNODE_CHECK,
    ZNODE_CREATE,           /* for this cluster alone to read and change */
    ZNODE_CREATE_EPHEMERAL, /* the same, and gone with the session */
    ZNODE_CREATE_SHARED,    /* other clusters may create theirs below it */
    ZNODE_SET,
    ZNODE_DELETE,
};

SKINK_RECORD(znode_op, (uint32_t, kind), (skink_str, path), (int32_t, version),
             (skink_bytes, data));
SKINK_LIST(znode_ops, znode_op);

enum znode_request_kind {
    ZNODE_GET,      /* its watch fires when the node is created, set or deleted */
    ZNODE_CHILDREN, /* its watch, set only if the node exists, fires when the list changes */
    ZNODE_MULTI,    /* all of the ops, or none */
};

SKINK_RECORD(znode_request, (uint32_t, kind), (skink_str, path), (bool, watch), (znode_ops, ops));

enum znode_status {
    ZNODE_OK,
    ZNODE_LOST, /* no answer; the request may or may not have been applied */
    ZNODE_MISSING,
    ZNODE_EXISTS,
    ZNODE_BAD_VERSION,
    ZNODE_NOT_EMPTY,
    ZNODE_DENIED,
    ZNODE_FAILED, /* any other refusal */
};

SKINK_RECORD(znode_reply, (uint32_t, status), (uint32_t, failed_op), /* of a refused multi */
             (skink_bytes, data), (int32_t, version),                /* of a get */
             (int64_t, created), (int64_t, modified),                /* its transaction ids */
             (str_list, children));

typedef void znode_reply_fn(void *arg, const znode_reply *reply);

struct znodes_handlers {
    /* `new_session`: the first, or the earlier one has ended and its watches with it. */
    void (*connected)(void *arg, bool new_session);

    /* May come again with another reason, and before the first connection. */
    void (*disconnected)(void *arg, const char *why);

    /* Some watch has fired. Each fires once. */
    void (*changed)(void *arg);
};

/* An implementation's own struct begins with this one. Its owner sets the handlers at once. */
struct znodes {
    const struct znodes_ops *ops;
    const struct znodes_handlers *handlers;
    void *arg;
};

struct znodes_ops {
    /* `done` runs once, unless `close` comes first. While disconnected the status is LOST. */
    void (*submit)(struct znodes *znodes, const znode_request *request, znode_reply_fn *done,
                   void *arg);

    /* Ends the session and frees all. Not from a callback; none follows. */
    void (*close)(struct znodes *znodes);
};

#endif
