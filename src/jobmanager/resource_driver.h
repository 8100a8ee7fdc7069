/*
 * What starts and stops TaskManagers for a ResourceManager, where something can. A standalone
 * cluster has none. A driver outlives the terms of its JobManager, and hears only from a leader.
 * Only the loop's thread may call, and no call may block.
 */
#ifndef SKINK_JOBMANAGER_RESOURCE_DRIVER_H
#define SKINK_JOBMANAGER_RESOURCE_DRIVER_H

#include "base/error.h"
#include "base/loop.h"

/* An implementation's own struct begins with this. */
struct resource_driver {
    const struct resource_driver_ops *ops;
    uint32_t most; /* TaskManagers that it can have at once */

    /* Set by the owner. The driver calls it when it can go on no more, which ends the cluster. */
    void (*failed)(void *arg, const struct error *why);
    void *arg;

    /* Set by the driver while TaskManagers keep failing to start. New jobs do not wait then. */
    const struct error *trouble;
};

/* Each TaskManager is started with a taskmanager.resource-id, by which these name it. */
struct resource_driver_ops {
    /* The JobManager has its two ports. It comes first, and once. */
    void (*start)(struct resource_driver *driver, const char *rpc_address,
                  const char *rest_address);

    /*
     * From now on this many are wanted in all. Those that run, start or are asked for count, so
     * saying it again changes nothing. The driver replaces those that die and withdraws requests
     * that are too many, but stops none that runs.
     */
    void (*want)(struct resource_driver *driver, uint32_t count);

    void (*registered)(struct resource_driver *driver, const char *resource_id);

    /* Stop it, and count it no more: it is idle, or it is lost. The id may be unknown. */
    void (*release)(struct resource_driver *driver, const char *resource_id);
    void (*lost)(struct resource_driver *driver, const char *resource_id);

    /* The cluster ends for good: stop them all, and then call `done`. `failure` may be NULL. */
    void (*finish)(struct resource_driver *driver, const char *failure, loop_fn *done, void *arg);

    /* Without `finish` before, TaskManagers that can serve the next JobManager are left to it. */
    void (*free)(struct resource_driver *driver);

    /* In place of `finish`, if a successor may go on. NULL if there is nothing to do then. */
    void (*leave)(struct resource_driver *driver, loop_fn *done, void *arg);
};

struct config;

/* What a module offers. It blocks, and may complete the config, which is not in use yet. */
struct resource_driver_maker {
    struct resource_driver *(*make)(struct loop *loop, struct config *config, struct error *error);
};

#endif
