/* What a NodeManager needs to start one of Skink's daemons. */
#ifndef SKINK_YARN_LAUNCH_H
#define SKINK_YARN_LAUNCH_H

#include "yarn/access.h"
#include "yarn/wire.h"

/* The bundle's place in a container's folder. */
#define LAUNCH_PREFIX "skink"

/* In the bundle. */
#define LAUNCH_ORDER_FORMAT "etc/%s.order"
#define LAUNCH_SIGNING_KEY  "etc/key.pem"

/* A NodeManager takes the file only if both numbers are still right. */
struct staged_bundle {
    const char *uri;
    int64_t size, modified_ms;
};

LaunchContext *launch_jobmanager(const struct config *config, const char *user,
                                 const struct staged_bundle *bundle, struct arena *arena);

/* `jobmanager` is its address for RPC. */
LaunchContext *launch_taskmanager(const struct config *config, const char *user,
                                  const struct staged_bundle *bundle, const char *jobmanager,
                                  struct arena *arena);

/* In a container that launch_jobmanager has described: fills in the bundle's numbers. */
bool launch_recall_bundle(struct staged_bundle *bundle);

#endif
