/*
 * The jobs of earlier terms. Each is read by itself; one that cannot be is set aside, with nothing
 * deleted, and its files are tried again in case they were only out of reach.
 */
#include "jobmanager/job.h"
#include "jobmanager/rescaling.h"
#include "jobmanager/storage.h"

enum { RELOAD_FIRST_MS = 500, RELOAD_MAX_MS = 10000 };

struct load_errand {
    struct errand errand;
    ha_job_record *record;
    struct job_spec *spec;
};

static void set_aside(struct job *job, const char *reason)
{
    if (!str_is(str_of(reason), job->set_aside_for))
        log_error("job %s is set aside: %s", job->id, reason);
    free(job->set_aside_for);
    job->set_aside_for = xstrdup(reason);
    job->phase = PHASE_SET_ASIDE;
    wakeup_ring(&job->wakeup);
}

static int load(struct errand *errand)
{
    struct load_errand *self = CONTAINER_OF(errand, struct load_errand, errand);

    if (storage_read_job(errand->fs, self->record, self->spec, &errand->error) != 0)
        return -1;
    return job_spec_open(self->spec, &errand->error);
}

static int take_spec(struct job *job, struct job_spec *spec, struct error *error)
{
    const job_progress *progress = job->progress;
    struct job_spec *rescaled = NULL;

    if (job_spec_configure(spec, job->dispatcher->seams->config, error) != 0)
        return -1;
    if (progress->parallelisms.len > 0 &&
        (rescaled = rescaling_apply(spec, progress->parallelisms, error)) == NULL)
        return -1;
    if (progress->attempts.len > 0 &&
        progress->attempts.len != (rescaled != NULL ? rescaled : spec)->topology.region_count) {
        job_spec_release(rescaled);
        return error_set(error, ERROR_CORRUPT, "its stored attempts do not fit its graph");
    }
    job->context.rescaled = rescaled;
    job->spec = job_spec_share(spec);
    job_create_master(job, &(struct ha_job){.attempts = progress->attempts,
                                            .checkpoint_counter = progress->checkpoint_counter,
                                            .checkpoints = progress->checkpoints});
    return 0;
}

static void on_loaded(void *owner, struct errand *errand, const struct error *error)
{
    struct job *job = owner;
    struct job_spec *spec = CONTAINER_OF(errand, struct load_errand, errand)->spec;

    wakeup_ring(&job->dispatcher->wakeup);
    if (error != NULL || take_spec(job, spec, &errand->error) != 0) {
        set_aside(job, errand->error.message);
        if (error == NULL || error->code == ERROR_CORRUPT)
            parking_close(&job->parking, NULL); /* waiting will not mend it */
        job->waited_ms = job->waited_ms > 0 ? 2 * job->waited_ms : RELOAD_FIRST_MS;
        if (job->waited_ms > RELOAD_MAX_MS)
            job->waited_ms = RELOAD_MAX_MS;
        timer_start(job->timer, job->waited_ms);
    } else if (job->dispatcher->ready) {
        job_start(job);
    } else {
        job->phase = PHASE_LOADED;
    }
}

static void release_load(struct errand *errand)
{
    struct load_errand *self = CONTAINER_OF(errand, struct load_errand, errand);

    job_spec_release(self->spec);
    free(self->record);
}

void recovery_load(struct job *job)
{
    static const struct errand_kind kind = {load, on_loaded, release_load};
    struct load_errand *errand = NEW(struct load_errand);

    errand->record = RECORD_CLONE(ha_job_record, job->record);
    errand->spec =
        job_spec_new_taking(hashed_bytes_new((skink_bytes){0}), hashed_bytes_new((skink_bytes){0}));
    errands_start(&job->errands, &kind, &errand->errand);
}

void recovery_add_job(struct dispatcher *dispatcher, const struct ha_job *stored)
{
    struct job *job = job_new(dispatcher, stored->id, PHASE_LOADING);
    job_progress progress = {stored->attempts, stored->checkpoint_counter, stored->checkpoints,
                             stored->parallelisms};

    job->record = RECORD_CLONE(ha_job_record, &stored->record);
    job->progress = RECORD_CLONE(job_progress, &progress);
    job_context_take_history(&job->context, stored->history);
    if (stored->damage != NULL) {
        set_aside(job, stored->damage);
        return;
    }
    parking_open(&job->parking, dispatcher->seams, job->id);
    recovery_load(job);
}

void recovery_add_result(struct dispatcher *dispatcher, const struct ha_result *stored)
{
    struct job *job = job_new(dispatcher, stored->id, PHASE_ENDED);
    ha_job_result result = stored->result;

    if (stored->damage != NULL || result.state < JOB_FAILED || result.state > JOB_FINISHED) {
        result.state = JOB_FAILED;
        result.failure = str_of(stored->damage != NULL ? stored->damage : "its end is unknown");
    }
    job->result = RECORD_CLONE(ha_job_result, &result);
    job->end = job->shown_state = result.state;
    job->dirty = stored->dirty;
    if (job->dirty)
        job_clean_later(job);
}
