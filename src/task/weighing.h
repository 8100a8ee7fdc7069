/* Charges what a task holds to its job's budget. Past that the task fails. For its own thread. */
#ifndef SKINK_TASK_WEIGHING_H
#define SKINK_TASK_WEIGHING_H

#include "task/task.h"

/* The task does this every millisecond. */
void task_weigh(struct task *task);

/* For an operator that may grow much within one step. */
void operator_weigh(struct op *op);

/* For the parcels on their way to it, and half again for a snapshot. The rest is for state. */
size_t task_buffer_allowance(const struct task *task);

#endif
