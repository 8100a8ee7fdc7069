/*
 * The TaskManager's coordinator. It follows the leader (leader_link.h), offers it slots, and keeps
 * a worker for each job that is deployed here (hosted_job.h), through a host (worker_host.h). It
 * decides nothing about jobs: while there is no leader they run on, and the next one is told all.
 *
 * Only the loop's thread may call.
 */
#ifndef SKINK_TASKMANAGER_TASKMANAGER_H
#define SKINK_TASKMANAGER_TASKMANAGER_H

#include <stdbool.h>

#include "base/loop.h"
#include "taskmanager/rpc.h"

struct config;
struct ha;
struct net;
struct taskmanager;
struct worker_host;

/* All are borrowed, and must outlive the TaskManager. */
struct taskmanager_seams {
    struct loop *loop;
    struct net *net;
    struct ha *ha;
    struct worker_host *host;
    const struct config *config;
    const char *modules; /* those installed, with spaces between; may be NULL */

    /* The cluster has ended, and the owner may stop it. May be NULL. */
    loop_fn *dismissed;
    void *dismissed_arg;

    offered_devices devices;
};

struct taskmanager *taskmanager_new(const struct taskmanager_seams *seams);

/* Whether a leader has welcomed it, and is still heard. */
bool taskmanager_is_registered(const struct taskmanager *self);

/* Lets its jobs take a checkpoint and move away, and then calls `done`; within ten seconds. */
void taskmanager_stop(struct taskmanager *self, loop_fn *done, void *arg);

/* Closes the workers that are left. Takes NULL. */
void taskmanager_free(struct taskmanager *self);

#endif
