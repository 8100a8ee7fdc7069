/*
 * One job of `skink run`, from its submission to its end. A thread follows it meanwhile, so that
 * its output flows whatever the entry function does. A local job has a cluster of its own.
 */
#ifndef SKINK_CLI_LAUNCH_H
#define SKINK_CLI_LAUNCH_H

#include "cli/interrupts.h"
#include "cli/job_file.h"
#include "cli/verbs.h"
#include "graph/executor.h"

/* What the jobs of one command share. */
struct launcher {
    struct executor executor;
    const struct invocation *invocation;
    bool is_local;
    struct job_file file;
    struct signals *signals; /* from the first job on; the owner releases them */
};

extern const struct executor_ops launcher_ops;

#endif
