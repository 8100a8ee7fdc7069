/* A tree of znodes in memory, with ZooKeeper's rules for sessions, versions and watches. */
#ifndef SKINK_HA_MEMORY_TREE_H
#define SKINK_HA_MEMORY_TREE_H

#include "base/loop.h"
#include "ha/znodes.h"

/* ---- The server's side: synchronous, and for one thread ---- */

struct memory_tree *memory_tree_new(void);

/* After its sessions have ended. Takes NULL. */
void memory_tree_free(struct memory_tree *tree);

/* `notify` runs inside whichever call fires a watch of the session, and must not call back. */
struct memory_session *memory_session_open(struct memory_tree *tree, loop_fn *notify, void *arg);

/* Removes its ephemeral nodes and frees it. Takes NULL. */
void memory_session_end(struct memory_session *session);

/* Returns the reply as record_clone does. */
znode_reply *memory_session_apply(struct memory_session *session, const znode_request *request);

/* ---- A client that never loses its connection ---- */

/* With a NULL tree it has one of its own. */
struct znodes *memory_znodes_new(struct loop *loop, struct memory_tree *tree);

#endif
