/*
 * The life of a job in the Dispatcher. It enters through submission.c or recovery.c, is run by a
 * JobMaster, and ends in job.c; job_view.c describes it.
 *
 * An end is stored first, and that is what makes it so: a later leader that finds the result stops
 * whatever still runs. It is reported when the workers have exited and the slots are free. The
 * files go last, and then the result is marked clean.
 */
#ifndef SKINK_JOBMANAGER_JOB_H
#define SKINK_JOBMANAGER_JOB_H

#include "jobmanager/dispatcher.h"
#include "jobmanager/jobmaster.h"
#include "jobmanager/output_relay.h"
#include "jobmanager/parking.h"

enum job_phase {
    /* A submission, which nobody else sees yet. */
    PHASE_CHECKING,
    PHASE_QUEUED, /* for slots */
    PHASE_STORING,

    /* A recovery. */
    PHASE_LOADING,
    PHASE_SET_ASIDE,
    PHASE_LOADED, /* and waiting for the others */

    PHASE_ACTIVE,
    PHASE_CLOSING, /* its end is decided, and waits for the outcome of a checkpoint */
    PHASE_STORING_RESULT,
    PHASE_STOPPING,
    PHASE_ENDED,
};

/* What a recovered job keeps until its JobMaster exists. */
SKINK_RECORD(job_progress, (ha_attempts, attempts), (uint64_t, checkpoint_counter),
             (ha_checkpoints, checkpoints), (ha_parallelisms, parallelisms));

struct job {
    struct dispatcher *dispatcher;
    char *id;
    enum job_phase phase;
    ha_job_record *record;
    struct job_spec *spec;
    struct job_context context;
    struct jobmaster *master;
    struct output_relay output;
    struct errands errands;
    struct wakeup wakeup;
    struct timer *timer; /* what for depends on the phase */
    int64_t waited_ms;
    struct buffer requests; /* to answer when the submission or the result is stored */
    bool attached;

    job_progress *progress;
    char *set_aside_for;
    struct parking parking;

    enum job_state end;
    ha_job_result *result;
    bool dirty;
    bool output_is_late;

    /* What watchers were last told of. */
    enum job_state shown_state;
    uint64_t shown_events;
    int64_t modified_time;
    int64_t state_times[JOB_STATE_COUNT];

    UT_hash_handle hh;
};

/* ---- job.c ---- */

/* Adds it to the Dispatcher; job_free takes it out, and answers its requests as unavailable. */
struct job *job_new(struct dispatcher *dispatcher, const char *id, enum job_phase phase);
void job_free(struct job *job);

static inline bool job_is_stored(const struct job *job)
{
    return job->phase > PHASE_STORING;
}

/* Needs the record and the configured spec. */
void job_create_master(struct job *job, const struct ha_job *stored);
void job_start(struct job *job);

void job_cancel(struct job *job, jobmanager_done_fn *done, void *arg);

/* Removes an ended job's files, once a worker that has just been released is gone. */
void job_clean_later(struct job *job);

void job_add_request(struct job *job, jobmanager_done_fn *done, void *arg);
void job_answer_requests(struct job *job, const struct error *error);

/* Calls `done` from the loop. The error may be NULL, and is copied. */
void answer_later(struct loop *loop, jobmanager_done_fn *done, void *arg,
                  const struct error *error);

/* ---- submission.c ---- */

void submission_begin(struct dispatcher *dispatcher, const struct job_submission *submission,
                      jobmanager_done_fn *done, void *arg);

/* Goes on if there are slots for it. */
void submission_admit(struct job *job);

/* Refuses and frees it, unless slots are about to come. */
void submission_review(struct job *job);

/* ---- job_operations.c: see jobmanager_begin_operation and jobmanager_operation ---- */

int job_begin_operation(struct job *job, const struct operation_request *request,
                        struct error *error);
int job_describe_operation(const struct job *job, const char *id, struct arena *arena,
                           struct operation_view *view, struct error *error);
int dispatcher_dispose(struct dispatcher *dispatcher, const struct operation_request *request,
                       struct error *error);

/* ---- recovery.c ---- */

void recovery_add_job(struct dispatcher *dispatcher, const struct ha_job *stored);
void recovery_add_result(struct dispatcher *dispatcher, const struct ha_result *stored);
void recovery_load(struct job *job);

/* ---- job_view.c ---- */

enum job_state job_state_of(const struct job *job);
job_summary job_summarize(const struct job *job, struct arena *arena);
job_details job_describe(const struct job *job, struct arena *arena);

/* What is stored of a job whose end is decided. For free(). */
ha_job_result *job_make_result(const struct job *job);

#endif
