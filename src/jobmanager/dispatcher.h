/*
 * One term of leadership: all jobs (job.h), and the ResourceManager. It recovers what earlier terms
 * stored, routes the TaskManagers' messages, and shares out free slots: first to the jobs that are
 * waiting to restart, and then to new ones.
 */
#ifndef SKINK_JOBMANAGER_DISPATCHER_H
#define SKINK_JOBMANAGER_DISPATCHER_H

#include "ha/ha.h"
#include "jobmanager/errand.h"
#include "jobmanager/jobmanager.h"
#include "jobmanager/operations.h"
#include "jobmanager/resource_manager.h"
#include "taskmanager/heartbeat.h"

enum { PROGRAMS_KEPT = 8 };

/* None may free the Dispatcher. */
struct dispatcher_handlers {
    /* The stored jobs are read, or heartbeat.timeout has passed: TaskManagers and clients may come.
     */
    void (*ready)(void *arg);

    void (*job_changed)(void *arg, const char *id);
    void (*taskmanagers_changed)(void *arg);

    /* A TaskManager knows of a later leader, though the HA store has not said so yet. */
    void (*superseded)(void *arg);
};

struct dispatcher {
    const struct jobmanager_seams *seams;
    const struct dispatcher_handlers *handlers;
    void *arg;
    ha_epoch epoch;
    struct resource_manager resources;
    struct job *jobs; /* a hash table, oldest first */
    struct errands errands;
    struct operations disposals;
    struct wakeup wakeup;
    struct heartbeat start; /* times the two steps below */
    bool ready;
    bool settled; /* TaskManagers have had heartbeat.timeout to register */

    struct hashed_bytes *programs[PROGRAMS_KEPT]; /* the latest small ones, newest first */

    struct timer *review; /* both are the provisioner's */
    bool is_dismissing;
};

struct dispatcher *dispatcher_new(const struct jobmanager_seams *seams, ha_epoch epoch,
                                  const struct ha_contents *contents,
                                  const struct dispatcher_handlers *handlers, void *arg);

/* Leaves the jobs running and all that is stored as it is. Takes NULL. */
void dispatcher_free(struct dispatcher *dispatcher);

/* Any job, also one whose submission is under way. */
struct job *dispatcher_find(const struct dispatcher *dispatcher, const char *id);

void dispatcher_describe(const struct dispatcher *dispatcher, struct arena *arena,
                         cluster_view *view);

/* Forgets the oldest ended jobs, as the HA store does. */
void dispatcher_trim_history(struct dispatcher *dispatcher);

#endif
