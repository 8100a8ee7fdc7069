/* The verbs that talk to a cluster. Each reports its own errors, and returns the exit status. */
#ifndef SKINK_CLI_VERBS_H
#define SKINK_CLI_VERBS_H

#include "cli/arguments.h"
#include "config/config.h"

enum {
    EXIT_USAGE = 2,
    EXIT_BY_SIGNAL = 128, /* plus its number, as in a shell */
};

struct invocation {
    const struct config *config; /* with the flags that stand for settings applied */
    const char *const *flags;    /* by enum flag */
    const char *const *operands;
    size_t operand_count;
    const struct buffer *definitions; /* of const char *: what followed each -D */
};

typedef int verb_fn(const struct invocation *invocation);

verb_fn verb_run, verb_list, verb_cancel, verb_savepoint, verb_info, verb_cluster_status,
    verb_cluster_step_down;

verb_fn verb_stop, verb_cancel_with_savepoint, verb_checkpoint, verb_rescale;

/* Copies an operand that is a job's id, or reports that it is none. */
bool read_job_id(const char *given, char *job_id);

/* These read files, and need no cluster. */
verb_fn verb_state_list, verb_state_dump, verb_state_verify;

/* It needs no cluster, and gets no config. */
verb_fn verb_new;

#endif
