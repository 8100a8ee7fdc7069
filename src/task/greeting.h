/* Leads a connection from another worker to the execution that it says hello to. */
#ifndef SKINK_TASK_GREETING_H
#define SKINK_TASK_GREETING_H

#include "task/execution.h"

/* Takes a socket whose job id has been read. */
void greet_worker(struct task_host *host, int fd);

#endif
