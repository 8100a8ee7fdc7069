/*
 * The operators between sources and sinks, a file for each; task/operator.h gives their shape.
 * Those that run a job's functions do so through udf.h, and context.c, scratch.c and user_state.c
 * hold what the functions call back.
 */
#ifndef SKINK_OPERATORS_OPERATORS_H
#define SKINK_OPERATORS_OPERATORS_H

#include "task/task.h"

extern const struct op_kind function_kind; /* sources, maps, filters, process functions, sinks */
extern const struct op_kind rolling_kind;
extern const struct op_kind time_kind;
extern const struct op_kind window_kind;
extern const struct op_kind sliced_window_kind; /* and two shortcuts for common cases of it */
extern const struct op_kind logged_window_kind;
extern const struct op_kind window_combiner_kind; /* in the producers of the first two */
extern const struct op_kind interval_join_kind;
extern const struct op_kind async_kind;
extern const struct op_kind iteration_head_kind;
extern const struct op_kind iteration_tail_kind;

/* As in Flink, since a timer that sets the next would keep a batch job from ending. */
static inline bool operator_ignores_new_timers(const struct op *op)
{
    return op->watermark == INT64_MAX && op->task->host->graph->batch_mode;
}

/* Fails the task for a timestamp that is missing, or so far out that sums of times would overflow.
 */
bool operator_accepts_timestamp(struct op *op, int64_t timestamp);

#endif
