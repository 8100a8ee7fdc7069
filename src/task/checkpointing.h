/* A task's part in checkpoints. Each call is for the task's thread, and fails the task itself. */
#ifndef SKINK_TASK_CHECKPOINTING_H
#define SKINK_TASK_CHECKPOINTING_H

#include "task/task.h"

/* Fills the operators' backends from the checkpoint that the plan names. */
void task_restore(struct task *task);

/* Takes what is the operator's of the snapshots. `folder` is their metadata's. */
int operator_restore(struct op *op, operator_snapshots snapshots, const char *folder,
                     struct error *error);

/* All but its files. */
operator_snapshot operator_describe(const struct op *op, struct arena *arena);

/* Begins a snapshot of all state as it is now, for task->trigger. It is reported when it is stored.
 */
void task_snapshot(struct task *task);

/*
 * A short step of task->snapshot, also in the middle of a batch. False if there is none, or if it
 * has to wait for the disk, which will wake the task.
 */
bool task_advance_snapshot(struct task *task);

/* Before the task ends. */
void task_abandon_snapshot(struct task *task);

/* What waits for the background thread. */
size_t task_snapshot_memory(const struct task *task);

/* Tells the operators, and reports once what they have asked the background for is done. */
void task_commit(struct task *task, uint64_t checkpoint);

#endif
