/*
 * Bounds the output that waits for a checkpoint. With a portion of it in hand a sink asks for one,
 * and with a few it takes no more input, but for what stands before a barrier.
 */
#ifndef SKINK_CONNECTORS_WITHHELD_H
#define SKINK_CONNECTORS_WITHHELD_H

#include "task/operator.h"

/* The sink sets the first, adds to the second, and takes from the third what it commits. */
struct withheld {
    size_t portion_bytes;
    size_t unsealed_bytes; /* that no barrier has followed */
    size_t sealed_bytes;
    int64_t ask_ns; /* for a checkpoint, if one is wanted then */
};

/* After each change, and when the operator wakes. Bytes that are being committed count too. */
void withheld_regulate(struct withheld *self, struct op *op, size_t committing_bytes);

/* At a barrier. */
void withheld_seal(struct withheld *self, const struct op *op);

#endif
