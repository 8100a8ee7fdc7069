#include "jobmanager/job.h"

#include "jobmanager/retention.h"
#include "jobmanager/storage.h"

enum {
    LATE_OUTPUT_MS = 500, /* how long a client has for what was printed while the tasks stopped */
    CLEANING_DELAY_MS = 1000,
    CLEANING_RETRY_MS = 10000,
};

/* ---- Requests ---- */

struct request {
    jobmanager_done_fn *done;
    void *arg;
};

struct answer {
    struct request request;
    struct error error;
};

static void deliver_answer(void *arg)
{
    struct answer *answer = arg;

    answer->request.done(answer->request.arg,
                         answer->error.code != ERROR_NONE ? &answer->error : NULL);
    free(answer);
}

void answer_later(struct loop *loop, jobmanager_done_fn *done, void *arg, const struct error *error)
{
    struct answer *answer = NEW(struct answer);

    answer->request = (struct request){done, arg};
    if (error != NULL)
        answer->error = *error;
    loop_post(loop, deliver_answer, answer);
}

void job_add_request(struct job *job, jobmanager_done_fn *done, void *arg)
{
    BUFFER_PUSH(&job->requests, struct request, done, arg);
}

void job_answer_requests(struct job *job, const struct error *error)
{
    struct buffer requests = job->requests;

    job->requests = (struct buffer){0};
    for (size_t i = 0; i < BUFFER_COUNT(&requests, struct request); i++) {
        struct request request = BUFFER_ITEMS(&requests, struct request)[i];

        request.done(request.arg, error);
    }
    buffer_free(&requests);
}

/* ---- Cleaning ---- */

struct cleaning {
    struct errand errand;
    const char *id;
    const char *jobs_folder;
    ha_job_result *result;
    uint64_t epoch;
};

static int clean(struct errand *errand)
{
    struct cleaning *self = CONTAINER_OF(errand, struct cleaning, errand);

    if (retention_clean(errand->fs, self->result, self->epoch, &errand->error) != 0)
        return -1;
    return storage_remove_job(errand->fs, self->jobs_folder, self->id, self->epoch, &errand->error);
}

static void release_cleaning(struct errand *errand)
{
    free(CONTAINER_OF(errand, struct cleaning, errand)->result);
}

static void on_cleaned(void *owner, struct errand *errand, const struct error *error)
{
    struct job *job = owner;

    (void)errand;
    if (error != NULL) {
        log_warn("job %s: cannot remove its files yet: %s", job->id, error->message);
        timer_start(job->timer, CLEANING_RETRY_MS);
        return;
    }
    if (!job->dirty)
        return;
    job->dirty = false;
    ha_clean_result(job->dispatcher->seams->ha, job->id, NULL, NULL);
    dispatcher_trim_history(job->dispatcher);
}

static void start_cleaning(struct job *job)
{
    static const struct errand_kind kind = {clean, on_cleaned, release_cleaning};
    const struct dispatcher *dispatcher = job->dispatcher;
    struct cleaning *cleaning = NEW(struct cleaning);
    struct arena *arena = &cleaning->errand.arena;

    cleaning->id = arena_str(arena, str_of(job->id)).ptr;
    cleaning->jobs_folder =
        storage_jobs_folder(dispatcher->seams->config, dispatcher->epoch, arena).ptr;
    cleaning->result = RECORD_CLONE(ha_job_result, job->result);
    cleaning->epoch = dispatcher->epoch.number;
    errands_start(&job->errands, &kind, &cleaning->errand);
}

void job_clean_later(struct job *job)
{
    timer_start(job->timer, CLEANING_DELAY_MS);
}

/* ---- Ending ---- */

static void decide_end(struct job *job, enum job_state end)
{
    errands_abandon(&job->errands);
    timer_stop(job->timer);
    parking_close(&job->parking, NULL);
    job->end = end;
    job->phase = PHASE_CLOSING;
    job->context.closed = true;
    wakeup_ring(&job->wakeup);
}

static void on_result_stored(void *arg, const struct error *refusal)
{
    struct job *job = arg;

    if (refusal != NULL)
        log_error("job %s: cannot store its result: %s", job->id, refusal->message);
    job->phase = PHASE_STOPPING;
    job->dirty = true;
    if (job->master != NULL)
        jobmaster_stop_tasks(job->master);
    wakeup_ring(&job->wakeup);
    job_answer_requests(job, NULL);
}

static void store_result(struct job *job)
{
    if (job->master == NULL && job->record->checkpoint_folder.len > 0)
        log_info("job %s could not be read, so its checkpoints stay in \"%s\"", job->id,
                 job->record->checkpoint_folder.ptr);
    job->result = job_make_result(job);
    job->phase = PHASE_STORING_RESULT;
    ha_end_job(job->dispatcher->seams->ha, job->id, job->result, on_result_stored, job);
}

static void dismiss_master(struct job *job)
{
    jobmaster_give_back_slots(job->master);
    jobmaster_free(job->master);
    job->master = NULL;
    timer_start(job->timer, LATE_OUTPUT_MS);
}

static void report_end(struct job *job)
{
    timer_stop(job->timer);
    output_relay_detach(&job->output);
    job_spec_release(job->spec);
    job_spec_release(job->context.rescaled);
    job->context.spec = job->context.rescaled = job->spec = NULL;
    job->phase = PHASE_ENDED;
    start_cleaning(job);
}

void job_cancel(struct job *job, jobmanager_done_fn *done, void *arg)
{
    struct loop *loop = job->dispatcher->seams->loop;
    struct error error;

    if (job->phase < PHASE_CLOSING)
        decide_end(job, job->context.doomed ? JOB_FAILED : JOB_CANCELED);
    if (job->end != JOB_CANCELED) {
        error_set(&error, ERROR_EXISTS, "job %s has %s already", job->id,
                  job->end == JOB_FINISHED ? "finished" : "failed");
        answer_later(loop, done, arg, &error);
    } else if (job->phase >= PHASE_STOPPING) {
        answer_later(loop, done, arg, NULL);
    } else {
        job_add_request(job, done, arg);
    }
}

/* ---- Going from phase to phase ---- */

static void show_changes(struct job *job)
{
    struct dispatcher *dispatcher = job->dispatcher;
    enum job_state state = job_state_of(job);
    uint64_t events = job->context.failure_count + job->output.arrivals;

    if (state == job->shown_state && events == job->shown_events)
        return;
    if (state != job->shown_state) {
        log_info("job %s is %s", job->id, job_state_name(state));
        job->state_times[state] = job->modified_time = loop_wall_ms(dispatcher->seams->loop);
        wakeup_ring(&dispatcher->wakeup);
    }
    job->shown_state = state;
    job->shown_events = events;
    dispatcher->handlers->job_changed(dispatcher->arg, job->id);
}

static void advance(void *arg)
{
    struct job *job = arg;

    if (job->master != NULL && job->phase >= PHASE_ACTIVE)
        jobmaster_advance(job->master);
    if (job->phase == PHASE_ACTIVE && job->context.doomed)
        decide_end(job, JOB_FAILED);
    if (job->phase == PHASE_ACTIVE && jobmaster_is_finished(job->master) &&
        job->output.chunks == NULL)
        decide_end(job, jobmaster_end_state(job->master));
    if (job->phase == PHASE_CLOSING && (job->master == NULL || jobmaster_is_settled(job->master)))
        store_result(job);
    if (job->phase == PHASE_STOPPING && job->master != NULL && jobmaster_is_quiet(job->master))
        dismiss_master(job);
    if (job->phase == PHASE_STOPPING && job->master == NULL &&
        (job->output.chunks == NULL || job->output_is_late || job->spec == NULL))
        report_end(job);
    if (job_is_stored(job))
        show_changes(job);
}

static void on_timer(void *arg)
{
    struct job *job = arg;

    if (job->phase == PHASE_QUEUED) {
        submission_review(job);
    } else if (job->phase == PHASE_SET_ASIDE) {
        recovery_load(job);
    } else if (job->phase == PHASE_STOPPING) {
        job->output_is_late = true;
        wakeup_ring(&job->wakeup);
    } else if (job->phase == PHASE_ENDED) {
        start_cleaning(job);
    }
}

void job_create_master(struct job *job, const struct ha_job *stored)
{
    job->context.record = job->record;
    job->context.spec = job->context.rescaled != NULL ? job->context.rescaled : job->spec;
    job->master = jobmaster_new(&job->context, &job->dispatcher->resources.slots, stored);
}

void job_start(struct job *job)
{
    job->phase = PHASE_ACTIVE;
    jobmaster_start(job->master);
    parking_close(&job->parking, job->master);
}

struct job *job_new(struct dispatcher *dispatcher, const char *id, enum job_phase phase)
{
    const struct jobmanager_seams *seams = dispatcher->seams;
    struct job *job = NEW(struct job);

    *job = (struct job){.dispatcher = dispatcher,
                        .id = xstrdup(id),
                        .phase = phase,
                        .errands = {.loop = seams->loop, .fs = seams->fs, .owner = job},
                        .timer = timer_new(seams->loop, on_timer, job),
                        .modified_time = loop_wall_ms(seams->loop)};
    job->context = (struct job_context){
        .seams = seams, .epoch = dispatcher->epoch, .id = job->id, .wakeup = &job->wakeup};
    wakeup_init(&job->wakeup, seams->loop, advance, job);
    output_relay_init(&job->output, seams->loop, &dispatcher->resources, job->id, &job->wakeup);
    HASH_ADD_KEYPTR(hh, dispatcher->jobs, job->id, strlen(job->id), job);
    return job;
}

void job_free(struct job *job)
{
    struct error error;

    HASH_DEL(job->dispatcher->jobs, job);
    error_set(&error, ERROR_UNAVAILABLE, "this JobManager is no longer the leader");
    job_answer_requests(job, &error);
    jobmaster_free(job->master);
    errands_abandon(&job->errands);
    parking_release(&job->parking);
    output_relay_release(&job->output);
    job_context_release(&job->context);
    job_spec_release(job->spec);
    wakeup_release(&job->wakeup);
    timer_free(job->timer);
    free(job->record);
    free(job->progress);
    free(job->set_aside_for);
    free(job->result);
    free(job->id);
    free(job);
}
