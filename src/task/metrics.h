/* An operator's metrics (state/metric.h). Only its task's thread touches them, so none is atomic.
 */
#ifndef SKINK_TASK_METRICS_H
#define SKINK_TASK_METRICS_H

#include "task/task.h"

struct live_metric {
    const skink_metric_def *def; /* the descriptor that it was last found by */
    struct live_metric *next;
    metric value;
};

/* Finds it by name, or adds it. Past a limit that fails the task, and the result is kept nowhere.
 */
struct live_metric *operator_metric(struct op *op, const skink_metric_def *def);

/* Its own and Skink's, as they are now. The list lives in the arena, and borrows its names. */
metric_list operator_sample_metrics(const struct op *op, struct arena *arena);
void operator_restore_metrics(struct op *op, metric_list stored);

#endif
