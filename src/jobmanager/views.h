/*
 * What a JobManager tells about the cluster and its jobs. Views are filled into the caller's arena,
 * and each string in them has a NUL after it. Times are in ms since 1970, and 0 means "not yet".
 *
 * An ended job's details are stored: these records may grow at their ends, and must not change
 * otherwise.
 */
#ifndef SKINK_JOBMANAGER_VIEWS_H
#define SKINK_JOBMANAGER_VIEWS_H

#include "state/metric.h"

enum job_state {
    JOB_CREATED, /* its tasks have not all run yet */
    JOB_RUNNING,
    JOB_RESTARTING,  /* some region is stopping, backing off, waiting for slots or starting again */
    JOB_RECONCILING, /* a new leader is finding out what runs */
    JOB_SUSPENDED,   /* set aside, since its metadata cannot be read; `note` says why */
    JOB_FAILING,
    JOB_CANCELLING,
    JOB_FAILED,
    JOB_CANCELED,
    JOB_FINISHED,
};

/* As Flink spells it: "RUNNING". */
const char *job_state_name(enum job_state state);

static inline bool job_state_has_ended(enum job_state state)
{
    return state >= JOB_FAILED;
}

/* Subtasks, by Flink's execution states. */
SKINK_RECORD(task_counts, (uint32_t, total), (uint32_t, scheduled), (uint32_t, deploying),
             (uint32_t, running), (uint32_t, finished), (uint32_t, canceling), (uint32_t, canceled),
             (uint32_t, failed), (uint32_t, reconciling));

/* The counts are those of the present leader. */
SKINK_RECORD(checkpoint_view, (int64_t, interval_ms), /* 0 if there is only the final one */
             (uint64_t, completed), (uint64_t, failed), (uint64_t, in_progress),
             (uint64_t, restored), (uint64_t, latest_id), /* 0 if none has completed */
             (int64_t, latest_time), (int64_t, latest_duration_ms), (uint64_t, latest_bytes),
             (skink_str, latest_path), /* its folder */
             (skink_str, failure)      /* why the last one failed; empty once another completes */
);

SKINK_RECORD(job_summary, (skink_str, id), (skink_str, name),
             (uint32_t, state), /* an enum job_state */
             (skink_str, note), /* what it waits for, or why it failed or is set aside */
             (int64_t, start_time), (int64_t, end_time), (int64_t, modified_time),
             (uint64_t, restarts), (task_counts, tasks), (checkpoint_view, checkpoints));
SKINK_LIST(job_summaries, job_summary);

/* Metrics are the exception above: they are borrowed until the loop runs again, and have no NULs.
 */
SKINK_LIST(metric_lists, metric_list);

SKINK_RECORD(vertex_view, (skink_str, name), (uint32_t, parallelism), (task_counts, tasks),
             (metric_lists, subtasks) /* empty until one has reported */
);
SKINK_LIST(vertex_views, vertex_view);

SKINK_RECORD(failure_view, (int64_t, time), (skink_str, message),
             (skink_str, detail),     /* a hint or a backtrace */
             (skink_str, taskmanager) /* its address; may be empty */
);
SKINK_LIST(failure_views, failure_view);

SKINK_RECORD(job_details, (job_summary, summary), (uint32_t, key_groups), (vertex_views, vertices),
             (failure_views, failures), /* the latest few root causes, newest first */
             (metric_list, totals),     /* once its end is decided; see job_metrics_total */
             (skink_str, dropped_state) /* as in its ha_origin */
);

SKINK_RECORD(jobmanager_view, (skink_str, address), (skink_str, rest_address));
SKINK_LIST(jobmanager_views, jobmanager_view);

SKINK_RECORD(taskmanager_view, (skink_str, id), (skink_str, address), /* of its data port */
             (uint32_t, slots), (uint32_t, free_slots), (int64_t, silent_ms),
             (bool, leaving) /* told to stop, and waiting for its jobs' checkpoints */
);
SKINK_LIST(taskmanager_views, taskmanager_view);

SKINK_RECORD(cluster_view, (bool, highly_available), (bool, zookeeper_connected),
             (jobmanager_view, leader),                       /* empty if none is known */
             (uint64_t, epoch), (jobmanager_views, standbys), /* the next leader first */
             (taskmanager_views, taskmanagers), (uint32_t, slots), (uint32_t, free_slots),
             (job_summaries, jobs) /* ended ones too, in the order of their submission */
);

#endif
