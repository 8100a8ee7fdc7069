/*
 * Decides which regions of a job are adopted, stopped and deployed, and when.
 *
 * A failure stops its region. It is judged only when all regions that are stopping have stopped,
 * since the peers of a failed task fail too and may be heard first: the weightiest report is the
 * root cause, and counts once. After the pause, a region gets its slots, then its new attempt is
 * stored, and then it is deployed. In that order a leader that has lost its TaskManagers stores
 * nothing, so that the next one can still adopt them.
 *
 * A job's writes apply in order. So when an attempt is stored, the outcome of every earlier write
 * of a checkpoint pointer is known, and the region restores from the right one.
 */
#ifndef SKINK_JOBMANAGER_SCHEDULER_H
#define SKINK_JOBMANAGER_SCHEDULER_H

#include "jobmanager/checkpoint_coordinator.h"
#include "jobmanager/restart_strategy.h"
#include "taskmanager/heartbeat.h"

/* Lightest first. */
enum cause_weight {
    CAUSE_NONE,
    CAUSE_TROUBLE, /* as a task saw it, which may be no more than a peer's end */
    CAUSE_CHECKPOINTS,
    CAUSE_WORKER_DIED,
    CAUSE_TASKMANAGER_LOST,
    CAUSE_OWN_CODE,
};

struct scheduler {
    struct execution_graph *graph;
    struct checkpoint_coordinator *checkpoints;
    struct restart_strategy strategy;
    struct heartbeat reconciliation;
    struct timer *pause;
    bool pausing;
    bool is_held;          /* no region starts, since the job is about to change its shape */
    bool may_place;        /* something has changed for the regions that wait */
    uint64_t to_shun;      /* the TaskManager that they had better leave, or 0 */
    uint64_t troubles;     /* failures of that weight, with no checkpoint between */
    uint32_t own_failures; /* the most of any region */

    /* For telling a first retry: the latest checkpoint when the last failure was judged. */
    bool has_failed;
    uint64_t checkpoint_at_failure;

    /* The failure that has yet to be judged. */
    enum cause_weight weight;
    task_failure *cause;
    char *cause_at;
    uint64_t reporter; /* that TaskManager's id */
};

void scheduler_init(struct scheduler *scheduler, struct execution_graph *graph,
                    struct checkpoint_coordinator *checkpoints);
void scheduler_release(struct scheduler *scheduler);

/* From now on, TaskManagers have heartbeat.timeout to report the stored attempts. */
void scheduler_start(struct scheduler *scheduler);

void scheduler_advance(struct scheduler *scheduler);

/* Returns it if it belongs to a stored attempt that may go on. Otherwise it is told to stop. */
struct deployment *scheduler_adopt(struct scheduler *scheduler, struct registration *taskmanager,
                                   const rpc_held_deployment *held);

void scheduler_take_reports(struct scheduler *scheduler, const struct registration *taskmanager,
                            const rpc_reports *reports);

/* Restarts all regions, as a failure, since too many checkpoints have failed. */
void scheduler_fail_checkpoints(struct scheduler *scheduler);

/* Frees the lease. */
void scheduler_lose(struct scheduler *scheduler, struct lease *lease, const struct error *why);

/* Moves the job off the TaskManagers that are leaving, at no cost in attempts. */
void scheduler_evacuate(struct scheduler *scheduler);

#endif
