/*
 * A temporary folder that only this user can enter. Its maker holds a lock on it, so that the next
 * process to make one can remove those that killed processes have left. All calls block.
 */
#ifndef SKINK_CONFIG_SCRATCH_H
#define SKINK_CONFIG_SCRATCH_H

#include "base/error.h"

/* All zeroes is no folder. */
struct scratch {
    char *path;
    int lock;
};

/* `parent` is made if need be. */
int scratch_make(struct scratch *scratch, const char *parent, struct error *error);

/* Removes those that killed processes have left. */
void scratch_sweep(const char *parent);

/* With all that it holds. */
void scratch_remove(struct scratch *scratch);

#endif
