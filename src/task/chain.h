/* A task's operators, with their links, outputs and gate. For the task's thread. */
#ifndef SKINK_TASK_CHAIN_H
#define SKINK_TASK_CHAIN_H

#include "task/task.h"

/* Builds the operators and has them declare their state. Trouble fails the task. */
void chain_build(struct task *task);

/* After any restore. */
void chain_open(struct task *task);

void chain_free(struct task *task);

#endif
