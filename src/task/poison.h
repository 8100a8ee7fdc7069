/* pipeline.debug.poison: what a function has borrowed is overwritten as soon as it returns. */
#ifndef SKINK_TASK_POISON_H
#define SKINK_TASK_POISON_H

#include "task/operator.h"

/* Text reads as question marks, and a pointer made of these bytes leads nowhere. */
enum { POISON_BYTE = '?', POISON_QUARANTINE = 1024 };

/* Poisoned blocks, kept a while so that their memory does not hold the next record. */
struct quarantine {
    void *blocks[POISON_QUARANTINE];
    size_t next;
};

/* Hands the records over one by one, each in memory of its own. */
void poison_deliver(const struct op_input *input, const struct batch *batch,
                    void (*process)(const struct op_input *, const struct batch *));

/* Overwrites the arena's newest chunk, and takes it out of use. Leaves the arena empty. */
void poison_arena(struct task *task, struct arena *arena);

void quarantine_free(struct quarantine *quarantine);

#endif
