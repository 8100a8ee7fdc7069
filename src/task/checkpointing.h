/* A task's part in checkpoints. Each call is for the task's thread, and fails the task itself. */
#ifndef SKINK_TASK_CHECKPOINTING_H
#define SKINK_TASK_CHECKPOINTING_H

#include "task/task.h"

/* Fills the operators' backends from the checkpoint that the plan names. */
void task_restore(struct task *task);

/* Captures all state for task->trigger. It is written, and then reported, in the background. */
void task_snapshot(struct task *task);

/* Tells the operators, and reports once what they have asked the background for is done. */
void task_commit(struct task *task, uint64_t checkpoint);

#endif
