/*
 * Where jobs run: what -t and execution.target choose. A target finds a cluster that is there, or
 * starts one for a job or an application. Either way it hands back a config, and from then on a
 * client speaks REST as to any cluster. target.c has the table; a module may supply a row.
 */
#ifndef SKINK_CLI_TARGET_H
#define SKINK_CLI_TARGET_H

#include "deploy/order.h"
#include "jobmanager/topology.h"

enum target_mode { TARGET_SESSION, TARGET_PER_JOB, TARGET_APPLICATION };

struct cluster_request {
    const struct config *config;
    const process_order *order;      /* for its JobManager, but for the settings */
    uint32_t slots;                  /* that the job needs; 0 for an application */
    bool is_detached;                /* the command will not wait for its end */
    const struct topology *topology; /* of the job; NULL for an application */
    struct interrupts *interrupts;   /* a start that takes long gives up on one */
};

/* A cluster that a target has started. An implementation's own struct begins with this. */
struct target_cluster {
    const struct config *config; /* with which a client reaches it at rest.address and rest.port */
};

/* All calls block. */
struct execution_target {
    enum target_mode mode;
    bool is_private;  /* unless it was started detached, its cluster ends with the command */
    bool is_embedded; /* it is part of the command, and cannot be detached */

    /* Points the config at the cluster that verbs such as `list` mean. NULL leaves it as it is. */
    int (*find)(struct config *config, struct error *error);

    /* The rest is NULL for a session. This returns once the cluster answers. */
    struct target_cluster *(*start)(const struct cluster_request *request, struct error *error);

    /* For an application: waits for its end, and returns its JobManager's exit status. */
    int (*await)(struct target_cluster *cluster);

    /* Frees it. Unless it is `abandoned`, the cluster will end by itself. */
    void (*close)(struct target_cluster *cluster, bool abandoned);
};

const struct execution_target *target_of(const struct config *config, struct error *error);

/* Prints where it is, for people and for -m. */
void target_announce(const struct target_cluster *cluster);

extern const struct execution_target target_embedded, target_local_per_job,
    target_local_application;

#endif
