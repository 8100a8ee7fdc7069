/*
 * The private cluster of `skink run -t local`: a JobManager, its REST API and a TaskManager on a
 * thread of this process, with free loopback ports and a throw-away secret, token and folder.
 * Workers are processes, as in any cluster, unless the job is being debugged.
 */
#ifndef SKINK_CLI_EMBEDDED_H
#define SKINK_CLI_EMBEDDED_H

#include "config/config.h"
#include "jobmanager/topology.h"

struct embedded;

/*
 * It has the slots and devices that the job needs, which may be submitted as soon as this returns.
 * Of `config` it takes io.tmp.dirs and the log
 * level, which is "error" unless it was set. The cluster's threads block all signals. With
 * `own_program`, a borrowed path, the worker is a thread that runs that file (thread_host.h).
 */
struct embedded *embedded_start(const struct config *config, const struct topology *job,
                                const char *own_program, struct error *error);

/* What a client needs to reach it: rest.address, rest.port and rest.token-file, and no HA. */
const struct config *embedded_client_config(const struct embedded *cluster);

/* Kills its workers and removes its folder. Takes NULL. */
void embedded_stop(struct embedded *cluster);

#endif
