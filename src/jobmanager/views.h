/*
 * What a JobManager tells about the cluster and its jobs. Views are filled into the caller's arena,
 * or borrowed until the loop runs again, and each string in them has a NUL after it. Times are in
 * ms since 1970, and 0 means "not yet".
 *
 * An ended job's details are stored: these records may grow at their ends, and must not change
 * otherwise.
 */
#ifndef SKINK_JOBMANAGER_VIEWS_H
#define SKINK_JOBMANAGER_VIEWS_H

#include <inttypes.h>

#include "graph/job_graph.h"
#include "ha/records.h"
#include "task/figures.h"
#include "taskmanager/vitals.h"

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

enum { JOB_STATE_COUNT = JOB_FINISHED + 1 };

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

/* ---- Vertices ---- */

enum task_state {
    TASK_STATE_SCHEDULED,
    TASK_STATE_DEPLOYING,
    TASK_STATE_RUNNING,
    TASK_STATE_FINISHED,
    TASK_STATE_CANCELING,
    TASK_STATE_CANCELED,
    TASK_STATE_FAILED,
    TASK_STATE_RECONCILING,
    TASK_STATE_COUNT,
};

/* A leader does not know the times before its own term, except `running`. */
SKINK_RECORD(attempt_times, (int64_t, scheduled), (int64_t, deploying), (int64_t, running),
             (int64_t, canceling), (int64_t, ended));

SKINK_RECORD(attempt_view, (uint32_t, number), /* from 0, as in Flink */
             (uint32_t, state),                /* an enum task_state */
             (uint64_t, taskmanager),          /* its id, or 0 */
             (skink_str, endpoint),            /* and the address of its data port */
             (attempt_times, times), (task_figures, figures));
SKINK_LIST(attempt_views, attempt_view);

/* The three lists of figures are empty until the attempt has reported. */
SKINK_RECORD(subtask_view, (attempt_view, attempt), (metric_list, metrics),
             (operator_figures_list, operators), (input_figures_list, inputs),
             (attempt_views, earlier), /* the latest few, newest first */
             (skink_str, device)       /* the index of its slot's, if that has one */
);
SKINK_LIST(subtask_views, subtask_view);

SKINK_RECORD(operator_view, (skink_str, name), (skink_str, uid), (skink_str, kind),
             (int32_t, parent) /* as in a graph_operator */
);
SKINK_LIST(operator_views, operator_view);

SKINK_RECORD(edge_view, (uint32_t, from_vertex), (uint32_t, input), (uint32_t, partitioner));
SKINK_LIST(edge_views, edge_view);

SKINK_RECORD(vertex_view, (skink_str, name), (uint32_t, parallelism), (task_counts, tasks),
             (subtask_views, subtasks), /* all, or none if an ended job had too many to keep */
             (skink_str, slot_group), (operator_views, operators), (edge_views, inputs),
             (uint32_t, max_parallelism));
SKINK_LIST(vertex_views, vertex_view);

/* The vertices of a graph, which they borrow from, with no subtasks. */
vertex_view *vertices_outline(const job_graph *graph, struct arena *arena);

/* ---- Checkpoints and failures ---- */

enum snapshot_purpose { FOR_CHECKPOINT, FOR_SAVEPOINT, FOR_STOPPING };
enum snapshot_status { SNAPSHOT_IN_PROGRESS, SNAPSHOT_COMPLETED, SNAPSHOT_FAILED };

SKINK_RECORD(checkpoint_entry, (uint64_t, id), (uint32_t, purpose), (uint32_t, status),
             (int64_t, trigger_time), (int64_t, ack_time), (int64_t, end_time),
             (uint64_t, state_bytes), (uint64_t, written_bytes), (uint64_t, aligned_bytes),
             (uint32_t, task_count), (uint32_t, acknowledged),
             (skink_str, outcome), /* its folder, or why it failed */
             (bool, discarded), (snapshot_figures_list, subtasks));
SKINK_LIST(checkpoint_entries, checkpoint_entry);

SKINK_RECORD(checkpoint_sample, (int64_t, duration_ms), (int64_t, state_bytes),
             (int64_t, written_bytes), (int64_t, aligned_bytes));
SKINK_LIST(checkpoint_samples, checkpoint_sample);

SKINK_RECORD(restore_view, (uint64_t, id), (int64_t, time), (bool, is_savepoint),
             (skink_str, path));

enum { CHECKPOINT_HISTORY_SHOWN = 10 };

/* Newest first. Past those to be shown, only the latest completed, failed and savepoint stay. */
SKINK_RECORD(checkpoint_history, (checkpoint_entries, entries),
             (checkpoint_samples, samples), /* of the latest few hundred that completed */
             (restore_view, restored));

SKINK_RECORD(failure_view, (int64_t, time), (skink_str, message),
             (skink_str, detail),        /* a hint or a backtrace */
             (skink_str, taskmanager),   /* its address; may be empty */
             (uint64_t, taskmanager_id), /* 0 then */
             (skink_str, operator_name), /* this and the rest are empty if it names none */
             (skink_str, task),          /* "Source -> Map (1/2)" */
             (uint32_t, vertex), (uint32_t, subtask));
SKINK_LIST(failure_views, failure_view);

/* ---- Jobs and the cluster ---- */

SKINK_LIST(time_list, int64_t);

SKINK_RECORD(job_details, (job_summary, summary), (uint32_t, key_groups), (vertex_views, vertices),
             (failure_views, failures),  /* the latest few root causes, newest first */
             (metric_list, totals),      /* once its end is decided; see job_metrics_total */
             (skink_str, dropped_state), /* as in its ha_origin */
             (bool, batch_mode),
             (time_list, state_times),   /* when it last entered each enum job_state */
             (graph_settings, settings), /* the job options that it or its cluster has set */
             (checkpoint_history, history));

SKINK_RECORD(jobmanager_view, (skink_str, address), (skink_str, rest_address));
SKINK_LIST(jobmanager_views, jobmanager_view);

#define TASKMANAGER_ID_FORMAT "%016" PRIx64

SKINK_RECORD(device_view, (skink_str, resource), (skink_str, index), (skink_str, name),
             (uint32_t, slots), (uint32_t, used_slots));
SKINK_LIST(device_views, device_view);

SKINK_RECORD(taskmanager_view, (skink_str, id), (skink_str, address), /* of its data port */
             (uint32_t, slots), (uint32_t, free_slots), (int64_t, silent_ms),
             (bool, leaving), /* told to stop, and waiting for its jobs' checkpoints */
             (machine_vitals, vitals), (uint64_t, number), /* that its id spells */
             (device_views, devices));
SKINK_LIST(taskmanager_views, taskmanager_view);

SKINK_RECORD(cluster_view, (bool, highly_available), (bool, zookeeper_connected),
             (jobmanager_view, leader),                       /* empty if none is known */
             (uint64_t, epoch), (jobmanager_views, standbys), /* the next leader first */
             (taskmanager_views, taskmanagers), (uint32_t, slots), (uint32_t, free_slots),
             (job_summaries, jobs), /* ended ones too, in the order of their submission */
             (bool, is_leader),     /* the JobManager that tells this */
             (ha_takeovers, takeovers));

#endif
