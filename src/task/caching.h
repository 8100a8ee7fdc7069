/* Puts an operator's keyed state on RocksDB, if the job has chosen that backend. */
#ifndef SKINK_TASK_CACHING_H
#define SKINK_TASK_CACHING_H

#include "task/task.h"

/* Its backend has just been opened. */
void operator_choose_backend(struct op *op);

#endif
