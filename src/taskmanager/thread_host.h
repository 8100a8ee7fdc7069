/*
 * A worker host for debugging, in a cluster of one TaskManager and one job. The worker is a thread
 * of this process and runs the user's own file, so a debugger or valgrind sees the job's code with
 * its symbols. Nothing isolates it: a crash ends the process, and a stuck worker is only abandoned.
 */
#ifndef SKINK_TASKMANAGER_THREAD_HOST_H
#define SKINK_TASKMANAGER_THREAD_HOST_H

#include "taskmanager/worker_host.h"

/* `loop` is an event loop. `program` is a path, and borrowed. */
struct worker_host *thread_host_new(struct loop *loop, const char *program);
/* After its handles have been closed. Freeing the loop waits a while for their threads. */
void thread_host_free(struct worker_host *host);

#endif
