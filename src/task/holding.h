/*
 * Batch mode's promises about order: a key's records come in the order of their timestamps, and a
 * broadcast input comes before the other. An input that needs it is held, as state, until the end.
 */
#ifndef SKINK_TASK_HOLDING_H
#define SKINK_TASK_HOLDING_H

#include "task/operator.h"

typedef void holding_deliver_fn(const struct op_input *input, const struct batch *batch);

/* Sets `held` for the inputs that may need it. */
void holding_prepare(struct op *op);

/* After rescaling, leaves it only the held records of its own keys. */
void holding_restore(struct op *op);

/* False if the batch can go ahead. */
bool holding_takes(const struct op_input *input, const struct batch *batch);

void holding_release(struct op *op, holding_deliver_fn *deliver);

#endif
