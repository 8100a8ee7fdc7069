/*
 * A partial stands for a run of one key's records that fall into the same windows, and has their
 * accumulator. A producer's combiner (combiner.c) sends it in their place, with the earliest of
 * their times as its timestamp, and the window merges it. Partials are never stored.
 */
#ifndef SKINK_OPERATORS_PARTIAL_H
#define SKINK_OPERATORS_PARTIAL_H

#include "operators/aggregator.h"
#include "operators/assigner.h"

/* The accumulator follows, and then the key: a word, or the bytes of any other. */
struct partial {
    int64_t count;
    int64_t last_ms; /* of a session's records */
};

/* Sets up op->partials. */
void partials_describe(struct op *op, const skink_type *accumulator);

/* A window does that, if merging them is sure to give what adding their records would. */
void partials_invite(const struct assigner *assigner, const struct aggregator *aggregator,
                     const skink_fn_opts *opts);

/* Whether the batch is one of partials. If so, the task's metrics get the records behind them. */
bool partials_arrive(const struct op_input *input, const struct batch *batch);

/* As assigner_skip. Nothing reads the late records of a window that takes partials. */
static inline void partial_skip(const struct assigner *assigner, const struct partial *partial,
                                int64_t time)
{
    if (assigner_is_late(assigner, time + 1))
        assigner->op->late_records += (uint64_t)partial->count;
}

#endif
