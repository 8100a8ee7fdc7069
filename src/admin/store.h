/* Sessions with the configured ZooKeeper, under the configured secret. */
#ifndef SKINK_ADMIN_STORE_H
#define SKINK_ADMIN_STORE_H

#include "config/config.h"
#include "ha/zookeeper_admin.h"

/* With any server, and a timeout that a slow one does not run into. */
struct zookeeper_admin *admin_open_store(const struct config *config, struct error *error);

/* With that server, and the timeout that a daemon would ask for. */
struct zookeeper_admin *admin_open_server(const struct config *config, const char *server,
                                          struct error *error);

#endif
