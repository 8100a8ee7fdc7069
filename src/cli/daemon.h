/*
 * The bodies of the daemons. Each sets the log level, joins the real loop, network, storage and HA
 * services to its coordinators, and runs until its cluster ends (mission.h), or SIGTERM or SIGINT
 * has stopped it gracefully. A second signal ends it at once.
 */
#ifndef SKINK_CLI_DAEMON_H
#define SKINK_CLI_DAEMON_H

#include "config/secret.h"
#include "deploy/order.h"
#include "ha/ha.h"

/* For an order of a JobManager or a TaskManager. Reports its errors, and returns the exit status.
 */
int daemon_run(const struct config *config, process_order *order);

/* For others who talk to a cluster's ZooKeeper. The result points into both arguments. */
struct ha_zookeeper_settings daemon_zookeeper_settings(const struct config *config,
                                                       const struct cluster_keys *keys);

/* Loads the secret and opens the configured ZooKeeper. */
struct ha *daemon_open_ha(struct loop *loop, const struct config *config, struct error *error);

#endif
