/*
 * The numbers that operators report: accumulators, counters and gauges alike. A task samples them
 * (task/metrics.h), and they travel through its TaskManager to the JobMaster, which keeps the
 * latest of each subtask. Checkpoints keep them too, and so does an ended job's result.
 *
 * These records are stored: they may grow at their ends, and must not change otherwise.
 */
#ifndef SKINK_STATE_METRIC_H
#define SKINK_STATE_METRIC_H

#include <skink/client.h>

#include "record/record.h"

#define METRIC_LATE_RECORDS   "numLateRecordsDropped"
#define METRIC_INPUT_PROGRESS "inputProgress" /* of a bounded source, from 0 to 1 */

SKINK_RECORD(metric, (skink_str, owner), /* the operator's name; empty for an accumulator */
             (skink_str, name),          /* a name and a kind identify it within its owner */
             (uint32_t, kind),           /* SKINK_SUM and so on */
             (bool, is_real), (int64_t, integer), (double, real),
             (int64_t, count) /* of the values in it; an average holds their sum */
);
SKINK_LIST(metric_list, metric);

static inline bool metric_is_accumulator(const metric *value)
{
    return value->kind <= SKINK_AVERAGE;
}

/* An empty one. It borrows the name. */
metric metric_of(const skink_metric_def *def);
bool metric_is_same(const metric *a, const metric *b);

/* Adds `count` values, which `integer` or `real` stands for. A sum wraps around, as in Java. */
static inline void metric_add(metric *into, int64_t integer, double real, int64_t count)
{
    bool replaces = into->count == 0 || into->kind == SKINKP_GAUGE;

    if (into->kind == SKINK_MINIMUM) {
        replaces |= integer < into->integer || real < into->real;
    } else if (into->kind == SKINK_MAXIMUM) {
        replaces |= integer > into->integer || real > into->real;
    } else if (!replaces) {
        into->integer = (int64_t)((uint64_t)into->integer + (uint64_t)integer);
        into->real += real;
    }
    if (replaces) {
        into->integer = integer;
        into->real = real;
    }
    into->count += count;
}

/* Merges the accumulators and the late records into a buffer of metrics, which borrow the names. */
void metrics_total(struct buffer *totals, metric_list more);

double metric_real(const metric *value);
/* As Java writes a long or a double. */
skink_str metric_text(const metric *value, struct arena *arena);

#endif
