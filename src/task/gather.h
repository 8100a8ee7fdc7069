/* Copies the records that a partitioner has picked into a parcel that stays inside the worker. */
#ifndef SKINK_TASK_GATHER_H
#define SKINK_TASK_GATHER_H

#include "task/task.h"

/* Items of that size, without their slices. */
void gather(void *to, const void *from, size_t size, const uint16_t *picks, size_t count);

/*
 * Copies the slices of the parcel's newest records, which it does not count yet, into its bytes.
 * Returns for how many there was room. A record that is past the limit fails the task.
 */
size_t gather_slices(struct task *task, const skink_type *type, struct slice_offsets slices,
                     struct parcel *parcel, char *records, size_t count);

#endif
