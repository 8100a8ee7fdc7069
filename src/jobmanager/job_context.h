/*
 * What the parts of a JobMaster share. They do not call each other back: an event changes some
 * state and rings the wakeup, and jobmaster_advance then lets each part see what it can do.
 */
#ifndef SKINK_JOBMANAGER_JOB_CONTEXT_H
#define SKINK_JOBMANAGER_JOB_CONTEXT_H

#include "ha/ha.h"
#include "jobmanager/checkpoint_stats.h"
#include "jobmanager/job_spec.h"
#include "jobmanager/jobmanager.h"
#include "jobmanager/operations.h"
#include "jobmanager/wakeup.h"

enum { JOB_FAILURES_KEPT = 8 };

struct job_context {
    const struct jobmanager_seams *seams;
    ha_epoch epoch;
    const char *id;
    const ha_job_record *record;
    const struct job_spec *spec; /* it changes when the job is rescaled */
    struct job_spec *rescaled;   /* that same one, if it was */
    struct wakeup *wakeup;

    bool closed; /* the job is ending: nothing new is begun */
    bool doomed; /* the newest failure is for good */
    struct checkpoint_stats checkpoint_stats;
    uint64_t restarts;
    uint64_t failure_count;
    failure_view *failures[JOB_FAILURES_KEPT]; /* newest first */
    struct operations operations;
};

/* Logs a root cause and keeps it for the views. `taskmanager` may be NULL. */
void job_context_add_failure(struct job_context *context, const task_failure *failure,
                             const char *taskmanager, uint64_t taskmanager_id);

/* Closes the job, with its newest failure as the cause. */
void job_context_doom(struct job_context *context, const char *reason);

/* Both in one, for an error of the JobManager's own. */
void job_context_fail(struct job_context *context, const struct error *error);

failure_views job_context_failures(const struct job_context *context, struct arena *arena);

/* The restarts and failures, which are stored with the attempts so that they outlast the leader. */
void job_context_seal_history(const struct job_context *context, struct buffer *out);

/* The job runs as well without a history, so one that is empty or damaged is passed over. */
void job_context_take_history(struct job_context *context, skink_bytes sealed);

void job_context_release(struct job_context *context);

#endif
