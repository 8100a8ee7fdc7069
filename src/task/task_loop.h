/*
 * A libevent loop on a task's own thread, made when an operator first needs it. From then on the
 * task sleeps in it, and turns it each millisecond while it is busy.
 */
#ifndef SKINK_TASK_TASK_LOOP_H
#define SKINK_TASK_TASK_LOOP_H

#include <stdbool.h>
#include <stdint.h>

struct task;

struct event_base *task_loop_base(struct task *task);

/* Has the source sleep until the descriptor can be read, or until its resume_ns if it has one. */
void task_loop_watch(struct task *task, int fd);

/* Waits in the middle of a step. False at the deadline, or once the task is over. */
bool task_loop_await_writable(struct task *task, int fd, int64_t deadline_ns);

/* These do nothing in a task that has no loop. A turn runs the callbacks that are due. */
void task_loop_turn(struct task *task);
void task_loop_unwatch_all(struct task *task);
void task_loop_free(struct task *task);

#endif
