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

verb_fn verb_run_application, verb_standalone_job;

/* The process that carries out the order on its stdin (deploy/order.h). */
int deployed_main(int argc, char **argv);

/* It has one of the two functions. */
struct verb {
    const char *name;    /* one word or two */
    const char *summary; /* NULL hides it */
    uint64_t flags;
    const char *operand;  /* the one that it needs, if any */
    bool passes_on;       /* whatever follows the operand is not for it to read */
    const char *optional; /* another operand, as the usage shows it */
    const char *example;  /* its arguments; a line for each example */
    verb_fn *run;
    int (*program)(int argc, char **argv); /* reads its own arguments; the first is its name */
    bool writes_config;                    /* so it is given none, but the definitions */
};

/* Prints what may stand in place of the last word, one a line. It changes `words`. */
void completion_offer(const struct verb *verbs, size_t verb_count, int count, char **words);

#endif
