/* A job's bound function, as the client and the worker both need it. */
#ifndef SKINK_GRAPH_FUNCTION_H
#define SKINK_GRAPH_FUNCTION_H

#include "record/schema.h"

struct function_state {
    const skink_state_def *handle; /* by which the job's code names it */
    skink_state_def def;
    skink_fn fold; /* of a reducing or aggregating state */
};

/* The job's descriptors in this Skink's layout, with all their types imported. */
struct function {
    skink_fn fn;
    skink_fn_opts opts;
    struct function_state states[SKINK_STATES_MAX];
    size_t state_count;
};

/* The descriptor alone, for a function that has no options. */
int fn_import(skink_fn *fn, const skink_fn *theirs, struct arena *arena, struct error *error);

int function_import(struct function *function, const skink_fn *theirs, struct arena *arena,
                    struct error *error);

static inline bool state_kind_is_keyed(int64_t kind)
{
    return kind != SKINK_STATE_OPERATOR_LIST && kind != SKINK_STATE_UNION_LIST &&
           kind != SKINK_STATE_BROADCAST;
}

#endif
