/*
 * The operator that runs a job's function. function.c calls into the job; context.c, scratch.c and
 * state_access.c hold what the job calls back.
 */
#ifndef SKINK_OPERATORS_FUNCTION_H
#define SKINK_OPERATORS_FUNCTION_H

#include "graph/function.h"
#include "operators/rolling.h"

struct function_op {
    struct op op;
    skink_ctx ctx;
    struct function function;
    struct rolling rolling;

    bool opened;

    bool selects_keys;        /* it has keyed state, so each record has its entry in the backend */
    const char *records;      /* of the current call; NULL in a hook */
    const skink_type *key_as; /* the descriptor that the key was last checked against */

    struct arena scratch; /* the job may write to this, so a slice of it is copied when emitted */
    struct arena strings; /* and not to this */
    struct lasting lasting_strings;
    size_t piece; /* records per call: fewer when they need much scratch */
};

static inline struct function_op *function_op_of(const skink_ctx *ctx)
{
    return CONTAINER_OF(ctx, struct function_op, ctx);
}

/* Fails the task for a mistake that will recur. Returns zeroes for the job to go on with. */
void *function_misused(struct function_op *self, size_t size, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
