/*
 * One job of `skink run`, from its submission to its end. A thread follows it meanwhile, so that
 * its output flows whatever the entry function does. In per-job mode it has its own cluster.
 */
#ifndef SKINK_CLI_LAUNCH_H
#define SKINK_CLI_LAUNCH_H

#include "cli/interrupts.h"
#include "cli/job_file.h"
#include "cli/target.h"
#include "cli/verbs.h"
#include "graph/executor.h"

/* What the jobs of one command share. */
struct launcher {
    struct executor executor;
    const struct invocation *invocation;
    const struct execution_target *target; /* if it starts a cluster for each job */
    struct job_file file;
    struct signals *signals;   /* from the first job on; the owner releases them */
    struct error cancellation; /* of the last job that the entry function saw cancelled */

    /* Only in a child of the JobManager. */
    const char *first_job_id;
    uint32_t job_count, jobs_max; /* 0 is no limit */
    loop_fn *on_accepted; /* may be NULL; called on a follower's thread, while the entry's waits */
    void *on_accepted_arg;
};

extern const struct executor_ops launcher_ops;

#endif
