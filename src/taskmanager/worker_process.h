/*
 * One worker as a child process. It leads a process group, so that the terminal's signals miss it
 * and a kill also reaches what its job has started. It dies with the thread that started it.
 */
#ifndef SKINK_TASKMANAGER_WORKER_PROCESS_H
#define SKINK_TASKMANAGER_WORKER_PROCESS_H

#include "base/transcript.h"
#include "net/net.h"
#include "taskmanager/worker_host.h"

struct worker_process;

/* Runs `EXECUTABLE worker`. Of the handlers it calls `received` and `exited`. */
struct worker_process *worker_process_start(struct loop *loop, const char *executable,
                                            struct relay *const relays[TRANSCRIPT_COUNT],
                                            const struct worker_handlers *handlers, void *arg,
                                            struct error *error);

/* For sending only. */
struct connection *worker_process_control(struct worker_process *process);

/* Sends it a copy of the descriptor, if it has room for one. */
void worker_process_hand_over(struct worker_process *process, int fd);

void worker_process_kill(struct worker_process *process);

/* Tells it to exit, and kills it if it has not within a moment. */
void worker_process_dismiss(struct worker_process *process);

/* A process that does not exit by itself within a moment is killed. Takes NULL. */
void worker_process_close(struct worker_process *process);

/* 0 once it has been reaped. */
pid_t worker_process_id(const struct worker_process *process);

#endif
