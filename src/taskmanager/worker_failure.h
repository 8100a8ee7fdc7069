/* Puts the end of a worker into words, and says whose fault it was. */
#ifndef SKINK_TASKMANAGER_WORKER_FAILURE_H
#define SKINK_TASKMANAGER_WORKER_FAILURE_H

#include "taskmanager/worker_host.h"

/* `killed_for` is why the TaskManager killed it, or NULL. The result borrows from all three. */
task_failure worker_failure(const struct worker_exit *exit, const char *killed_for,
                            struct arena *arena);

#endif
