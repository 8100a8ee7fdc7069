/* What rolling reduce and sum share: an accumulator per key, which starts as its first record. */
#ifndef SKINK_OPERATORS_ROLLING_H
#define SKINK_OPERATORS_ROLLING_H

#include "task/task.h"

struct rolling {
    const struct state *state;
    void **accumulators; /* for each record of the batch; NULL for a key's first */
};

void rolling_prepare(struct rolling *rolling, struct op *op);

/* Selects the batch's keys in the operator's backend, which the caller releases. */
void rolling_select(struct rolling *rolling, struct op *op, const struct batch *batch);

#endif
