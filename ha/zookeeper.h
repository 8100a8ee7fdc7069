/* The seam of znodes.h on ZooKeeper's threaded C client. */
#ifndef SKINK_HA_ZOOKEEPER_H
#define SKINK_HA_ZOOKEEPER_H

#include "ha/ha.h"
#include "ha/znodes.h"

/* The cluster's znode, for the caller to free: the chroot, the root and the cluster's id. */
char *zookeeper_root(const struct ha_zookeeper_settings *settings, struct error *error);

/* The quorum as the client library wants it, for the caller to free: with ports, and no chroot. */
char *zookeeper_servers(const char *quorum, struct error *error);

/*
 * `loop` is an event loop. If it stops turning for a session timeout, the session is given up.
 * Closing waits for the server for up to 1.5 s. The library's descriptors are not close-on-exec.
 */
struct znodes *zookeeper_connect(struct loop *loop, const struct ha_zookeeper_settings *settings,
                                 struct error *error);

#endif
