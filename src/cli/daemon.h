/*
 * The bodies of `skink jobmanager` and `skink taskmanager`. Each sets the log level, joins the real
 * loop, network, storage and HA services to its coordinators, and runs until SIGTERM or SIGINT has
 * stopped it gracefully. A second signal ends it at once. It fails only if it cannot start.
 */
#ifndef SKINK_CLI_DAEMON_H
#define SKINK_CLI_DAEMON_H

#include "config/secret.h"
#include "ha/ha.h"

int daemon_run_jobmanager(const struct config *config, struct error *error);
int daemon_run_taskmanager(const struct config *config, struct error *error);

/* For others who talk to a cluster's ZooKeeper. The result points into both arguments. */
struct ha_zookeeper_settings daemon_zookeeper_settings(const struct config *config,
                                                       const struct cluster_keys *keys);

/* Loads the secret and opens the configured ZooKeeper. */
struct ha *daemon_open_ha(struct loop *loop, const struct config *config, struct error *error);

#endif
