/*
 * What Skink itself measures of a task (meter.h), on its way to the JobMaster. Totals count from
 * the start of the attempt. An ended job keeps these records: they may grow at their ends, and must
 * not change otherwise.
 */
#ifndef SKINK_TASK_FIGURES_H
#define SKINK_TASK_FIGURES_H

#include "state/metric.h"

/* The rate is that since the sample before, which is about a second old. */
SKINK_RECORD(flow, (uint64_t, total), (uint64_t, per_second));

/* As in Flink, a task's records and bytes are those that pass between it and other tasks. */
SKINK_RECORD(task_figures,
             (int64_t, time), /* of the sample, in ms since 1970; 0 if there is none */
             (int64_t, start_time), (flow, records_in), (flow, records_out), (flow, bytes_in),
             (flow, remote_bytes_in), (flow, bytes_out), (flow, parcels_out),
             (flow, busy_ms),                                   /* all but the next two */
             (flow, idle_ms),                                   /* waiting for input */
             (flow, back_pressured_ms),                         /* waiting for credit */
             (int64_t, start_delay_ns), (int64_t, alignment_ns) /* of its last checkpoint */
);

/* A watermark is INT64_MIN until the first. */
SKINK_RECORD(operator_figures, (flow, records_in), (flow, records_out), (int64_t, input_watermark),
             (int64_t, output_watermark));
SKINK_LIST(operator_figures_list, operator_figures);

/* One edge that leads to the task. Idle producers count only if all are. */
SKINK_RECORD(input_figures, (uint32_t, from_vertex), (uint32_t, input), /* the head's: 0 or 1 */
             (int64_t, watermark), /* the lowest of its producers' */
             (uint32_t, producer), /* the subtask that has it */
             (bool, idle));
SKINK_LIST(input_figures_list, input_figures);

/* One that is idle or has finished holds no watermark back while another does. */
static inline bool input_holds_back_more(const input_figures *a, const input_figures *b)
{
    int a_standing = a->watermark == INT64_MAX ? 2 : a->idle;
    int b_standing = b->watermark == INT64_MAX ? 2 : b->idle;

    return a_standing != b_standing ? a_standing < b_standing : a->watermark < b->watermark;
}

SKINK_RECORD(subtask_metrics, (uint32_t, vertex), (uint32_t, subtask),
             (metric_list, metrics),                                      /* the operators' own */
             (task_figures, figures), (operator_figures_list, operators), /* as in the vertex */
             (input_figures_list, inputs));
SKINK_LIST(subtask_metrics_list, subtask_metrics);

/* One subtask's part in one checkpoint. */
SKINK_RECORD(snapshot_figures, (uint32_t, vertex), (uint32_t, subtask), (uint64_t, state_bytes),
             (uint64_t, written_bytes), /* of those, for this checkpoint */
             (uint64_t, aligned_bytes), /* of the input that it took during the alignment */
             (int64_t, start_delay_ms), /* from the trigger to its first barrier */
             (int64_t, alignment_ms),   /* from there to its last */
             (int64_t, sync_ms),        /* for which it then took no input */
             (int64_t, async_ms));      /* from there until the snapshot was durable */
SKINK_LIST(snapshot_figures_list, snapshot_figures);

#endif
