/*
 * An operator on its way into the graph: what the builder calls (build_*.c) have in common. They
 * check what the compiler could not. The first refusal sticks to the env, with the call's source
 * line; after it every step returns false, and draft_add the inert node.
 */
#ifndef SKINK_GRAPH_DRAFT_H
#define SKINK_GRAPH_DRAFT_H

#include "graph/env.h"
#include "graph/function.h"
#include "graph/specs.h"

struct draft {
    skink_env *env;
    struct arena *arena;
    const skink_node *inputs[2];
    const skink_type *output; /* NULL for a sink */
    struct stream_operator op;
    struct error error;
};

/* Imports the job's options into `ours`, a struct of that size which begins with SKINKP_SITE. */
bool draft_begin_with(struct draft *draft, skink_env *env, const skink_node *input,
                      const void *theirs, void *ours, size_t size);
bool draft_begin(struct draft *draft, skink_env *env, const skink_node *input,
                 const skink_opts *opts);

/* Refuses a stream of an earlier job. Beginning does that for the first input. */
bool draft_takes(struct draft *draft, const skink_node *input);

/* Takes the status of a call that was given &draft->error. */
bool draft_step(struct draft *draft, int status);
bool draft_refuse(struct draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);

/* Refuses a time to wait that is out of range, and spare members of options that are in use. */
void draft_check_span(struct draft *draft, const char *option, int64_t ms);
void draft_check_spare(struct draft *draft, const int64_t *spare, size_t count);

/* Copies into the env. */
skink_str draft_text(struct draft *draft, const char *text);
const skink_type *draft_type(struct draft *draft, const skink_type *theirs);
skink_node *draft_node(struct draft *draft, skink_node node);

#define DRAFT_SETTINGS(draft, T, value) \
    ((draft)->op.spec.settings =        \
         record_encode_in(skink_type_of(T), (const T *){value}, (draft)->arena))

/* Checks a function against its params, and against the draft's inputs and their key. */
bool draft_check_function(struct draft *draft, const skink_fn *theirs, const skink_any *params,
                          struct function *function, graph_function *spec);

/* Makes it the operator's own function, which gives the output its type. */
bool draft_function(struct draft *draft, const skink_fn *theirs, struct function *function);

/* Refuses inputs without event time. `what` needs it. */
bool draft_needs_timestamps(struct draft *draft, const char *what);

/* Refuses two inputs unless their keys agree. */
bool draft_needs_same_keys(struct draft *draft);

/* Adds the operator. `name` is its default name, and the stem of its default uid. */
skink_node *draft_add(struct draft *draft, const char *kind, const char *name);

/* The stream of an operator's side output, which is added if it is new. */
skink_node *draft_side_output(struct draft *draft, uint32_t from, const char *name,
                              const skink_type *type);

/* Adds the operator for a windowed input. `function` is NULL for a fold. */
skink_node *draft_add_window(struct draft *draft, const struct function *function, fold_spec fold);

#endif
