/* One request of the seam as calls of ZooKeeper's C client, and their outcome as a reply. */
#ifndef SKINK_HA_ZOOKEEPER_CALL_H
#define SKINK_HA_ZOOKEEPER_CALL_H

#include "ha/znodes.h"

#define THREADED
#define buffer zookeeper_buffer /* the library has a struct of that name too */
#include <zookeeper/zookeeper.h>
#undef buffer

/* Of the znodes above a cluster's: other clusters may create theirs below them. */
#define ZOOKEEPER_SHARED_RIGHTS (ZOO_PERM_READ | ZOO_PERM_CREATE)
#define ZOOKEEPER_SHARED_ACL                                              \
    (&(struct ACL_vector){2, (struct ACL[]){{ZOO_PERM_ALL, ZOO_AUTH_IDS}, \
                                            {ZOOKEEPER_SHARED_RIGHTS, ZOO_ANYONE_ID_UNSAFE}}})

struct zookeeper_call {
    /* On the library's completion thread. A handle that is being closed may never answer. */
    void (*answered)(struct zookeeper_call *call, const znode_reply *reply);
    zoo_op_result_t *results; /* for the call's owner to free */
    size_t result_count;
};

/* Any status but ZNODE_OK means that nothing was sent. Watches go to the handle's watcher. */
enum znode_status zookeeper_call_send(zhandle_t *session, const znode_request *request,
                                      struct zookeeper_call *call);

#endif
