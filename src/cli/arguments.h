/* Flags, spelt as Flink's are. Some have one dash and several letters, which rules out getopt. */
#ifndef SKINK_CLI_ARGUMENTS_H
#define SKINK_CLI_ARGUMENTS_H

#include "base/buffer.h"

enum flag {
    FLAG_DETACHED,
    FLAG_PARALLELISM,
    FLAG_TARGET,
    FLAG_ENTRY,
    FLAG_CANCEL_ON_EXIT,
    FLAG_FROM_SAVEPOINT,
    FLAG_DROP_STATE,
    FLAG_CLAIM_MODE,
    FLAG_RESTORE_MODE,
    FLAG_WITH_SAVEPOINT,
    FLAG_SAVEPOINT_PATH,
    FLAG_DRAIN,
    FLAG_DISPOSE,
    FLAG_NO_WAIT,
    FLAG_FORMAT,
    FLAG_FULL,
    FLAG_ALL,
    FLAG_RUNNING,
    FLAG_SCHEDULED,
    FLAG_JSON,
    FLAG_DOT,
    FLAG_MASTERS,
    FLAG_WORKERS,
    FLAG_ZOOKEEPER,
    FLAG_STORAGE,
    FLAG_ZOO_CFG,
    FLAG_ZOO_DATA,
    FLAG_USER,
    FLAG_REPLACE_CONFIG,
    FLAG_YES,
    FLAG_UID,
    FLAG_STATE,
    FLAG_JOB_ID,
    FLAG_JOB_CLASS,
    FLAG_JOBMANAGER_MEMORY,
    FLAG_TASKMANAGER_MEMORY,
    FLAG_SLOTS,
    FLAG_NAME,
    FLAG_QUEUE,
    FLAG_APPLICATION,
    FLAG_QUERY,
    FLAG_Y_JOBMANAGER_MEMORY,
    FLAG_Y_TASKMANAGER_MEMORY,
    FLAG_Y_SLOTS,
    FLAG_Y_CONTAINERS,
    FLAG_Y_NAME,
    FLAG_Y_QUEUE,
    FLAG_Y_APPLICATION,
    FLAG_JOBMANAGER,
    FLAG_DEFINE,
    FLAG_HELP,
    FLAG_COUNT,
};

#define FLAG_BIT(flag)         (UINT64_C(1) << (flag))
#define FLAG_BITS(first, last) (2 * FLAG_BIT(last) - FLAG_BIT(first))
_Static_assert(FLAG_COUNT <= 64, "a set of flags is one word");

/* The texts are those of argv. */
struct arguments {
    const char *flags[FLAG_COUNT]; /* the last value; "" if the flag takes none; NULL if absent */
    struct buffer definitions;     /* of const char *: what followed each -D */
    struct buffer operands;        /* of const char * */
};

/*
 * `words` ends with NULL, and `allowed` is a set of FLAG_BITs. With `stops_at_operand`, all from
 * the first operand on are operands. Free the arguments even after a failure.
 */
int arguments_parse(char **words, uint64_t allowed, bool stops_at_operand,
                    struct arguments *arguments, struct error *error);
void arguments_free(struct arguments *arguments);

/* Its brief spelling. */
const char *arguments_name(enum flag flag);

/* Prints a line of help for each flag. */
void arguments_explain(uint64_t allowed);

/* Prints each spelling that starts with `typed`, one a line. */
void arguments_offer(uint64_t allowed, const char *typed);

#endif
