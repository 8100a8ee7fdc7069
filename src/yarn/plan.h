/* The config of a cluster that is about to be started, and whether YARN has room for it. */
#ifndef SKINK_YARN_PLAN_H
#define SKINK_YARN_PLAN_H

#include "yarn/access.h"
#include "yarn/wire.h"

/* Turns a copy of the client's config into the cluster's. */
int plan_complete(struct config *config, const struct yarn_access *access,
                  const char *application_id, struct error *error);

/* `slots` are those that are known to be needed. */
int plan_check_fit(const struct config *config, uint32_t slots, const Resource *largest,
                   const NodesAnswer *nodes, struct error *error);

/* Their containers. The second borrows from the config. */
Resource *plan_jobmanager(const struct config *config, struct arena *arena);
Resource *plan_taskmanager(const struct config *config, struct arena *arena);

#endif
