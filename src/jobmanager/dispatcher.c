#include "jobmanager/dispatcher.h"

#include "base/limits.h"
#include "jobmanager/job.h"
#include "jobmanager/provisioner.h"
#include "jobmanager/storage.h"

struct job *dispatcher_find(const struct dispatcher *dispatcher, const char *id)
{
    struct job *job;

    HASH_FIND_STR(dispatcher->jobs, id, job);
    return job;
}

/* ---- TaskManagers ---- */

static bool keeps_worker(struct job *job, struct registration *taskmanager,
                         const rpc_held_job *held)
{
    if (job->phase < PHASE_ACTIVE)
        return parking_add(&job->parking, taskmanager, held);
    return job->master != NULL && jobmaster_adopt(job->master, taskmanager, held->deployments);
}

static void on_registered(void *arg, struct registration *taskmanager, rpc_held_jobs held)
{
    struct dispatcher *dispatcher = arg;

    for (struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        output_relay_forget(&job->output, taskmanager);
    for (size_t i = 0; i < held.len; i++) {
        char *id = str_dup(held.items[i].id);
        struct job *job = dispatcher_find(dispatcher, id);

        if (job == NULL || !keeps_worker(job, taskmanager, &held.items[i]))
            rpc_link_send(taskmanager->link, RPC(RPC_RELEASE, .job = id));
        if (job != NULL && job->phase == PHASE_ENDED)
            job_clean_later(job); /* that worker may have written since */
        free(id);
    }
    provisioner_note_registered(dispatcher, taskmanager);
    dispatcher->handlers->taskmanagers_changed(dispatcher->arg);
}

static void on_received(void *arg, struct registration *taskmanager,
                        const struct rpc_message *message)
{
    struct job *job = dispatcher_find(arg, message->job);

    if (message->kind != RPC_OUTPUT) {
        if (job != NULL && job->master != NULL)
            jobmaster_receive(job->master, taskmanager, message);
        else if (job != NULL)
            parking_receive(&job->parking, taskmanager, message);
    } else if (job != NULL && job->phase != PHASE_ENDED) {
        output_relay_add(&job->output, taskmanager, message->output);
        if (job->master != NULL)
            jobmaster_receive(job->master, taskmanager, message);
    } else {
        output_relay_refuse(taskmanager, message->job, message->output.sequence);
    }
}

static void on_leaving(void *arg, struct registration *taskmanager)
{
    struct dispatcher *dispatcher = arg;

    for (struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->master != NULL)
            jobmaster_taskmanager_leaving(job->master, taskmanager);
        else
            parking_dismiss(&job->parking, taskmanager);
}

static void on_superseded(void *arg)
{
    struct dispatcher *dispatcher = arg;

    dispatcher->handlers->superseded(dispatcher->arg);
}

static void on_lost(void *arg, struct registration *taskmanager, const struct error *why)
{
    struct dispatcher *dispatcher = arg;

    for (struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->master != NULL)
            jobmaster_taskmanager_lost(job->master, taskmanager, why);
        else
            parking_dismiss(&job->parking, taskmanager);
    provisioner_note_lost(dispatcher, taskmanager);
    dispatcher->handlers->taskmanagers_changed(dispatcher->arg);
}

/* ---- The start of a term ---- */

struct sweep_errand {
    struct errand errand;
    const char *folder;
    str_list stored_ids;
    uint64_t epoch;
};

static int sweep(struct errand *errand)
{
    struct sweep_errand *self = CONTAINER_OF(errand, struct sweep_errand, errand);

    return storage_sweep_jobs(errand->fs, self->folder, self->stored_ids, self->epoch,
                              &errand->error);
}

static void on_swept(void *owner, struct errand *errand, const struct error *error)
{
    (void)owner, (void)errand;
    if (error != NULL)
        log_warn("cannot remove the files of failed submissions: %s", error->message);
}

static void start_sweep(struct dispatcher *dispatcher)
{
    static const struct errand_kind kind = {.work = sweep, .done = on_swept};
    struct sweep_errand *errand = NEW(struct sweep_errand);
    struct arena *arena = &errand->errand.arena;
    skink_str *ids = ARENA_NEW(arena, skink_str, HASH_COUNT(dispatcher->jobs));

    errand->folder = storage_jobs_folder(dispatcher->seams->config, dispatcher->epoch, arena).ptr;
    errand->epoch = dispatcher->epoch.number;
    errand->stored_ids.items = ids;
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->phase != PHASE_ENDED)
            ids[errand->stored_ids.len++] = arena_str(arena, str_of(job->id));
    errands_start(&dispatcher->errands, &kind, &errand->errand);
}

static void become_ready(struct dispatcher *dispatcher)
{
    dispatcher->ready = true;
    dispatcher->start.silent_ms = 0;
    for (struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->phase == PHASE_LOADED)
            job_start(job);
    dispatcher->handlers->ready(dispatcher->arg);
}

static void on_beat(void *arg)
{
    struct dispatcher *dispatcher = arg;

    if (!heartbeat_timed_out(&dispatcher->start))
        return;
    if (!dispatcher->ready) {
        become_ready(dispatcher);
        return;
    }
    heartbeat_stop(&dispatcher->start);
    dispatcher->settled = true;
    start_sweep(dispatcher);
}

/* ---- Slots ---- */

static void advance(void *arg)
{
    struct dispatcher *dispatcher = arg;
    bool loading = false, reconciling = false;
    struct job *job, *next;

    HASH_ITER (hh, dispatcher->jobs, job, next) {
        loading |= job->phase == PHASE_LOADING;
        if (job->phase == PHASE_ACTIVE) {
            jobmaster_offer_slots(job->master);
            reconciling |= jobmaster_state(job->master) == JOB_RECONCILING;
        }
    }
    if (!dispatcher->ready && !loading)
        become_ready(dispatcher);
    provisioner_review(dispatcher);
    /* A job that is not found running will want its slots again. */
    if (reconciling)
        return;
    HASH_ITER (hh, dispatcher->jobs, job, next)
        if (job->phase == PHASE_QUEUED)
            submission_admit(job);
}

struct dispatcher *dispatcher_new(const struct jobmanager_seams *seams, ha_epoch epoch,
                                  const struct ha_contents *contents,
                                  const struct dispatcher_handlers *handlers, void *arg)
{
    static const struct resource_manager_handlers resource_handlers = {
        on_registered, on_received, on_leaving, on_superseded, on_lost};
    struct dispatcher *dispatcher = NEW(struct dispatcher);

    *dispatcher = (struct dispatcher){
        .seams = seams,
        .handlers = handlers,
        .arg = arg,
        .epoch = epoch,
        .resources = {.handlers = &resource_handlers,
                      .arg = dispatcher,
                      .slots.more_free = &dispatcher->wakeup},
        .errands = {.loop = seams->loop, .fs = seams->fs, .owner = dispatcher},
    };
    wakeup_init(&dispatcher->wakeup, seams->loop, advance, dispatcher);
    for (size_t i = 0; i < contents->result_count; i++)
        recovery_add_result(dispatcher, &contents->results[i]);
    for (size_t i = 0; i < contents->job_count; i++)
        recovery_add_job(dispatcher, &contents->jobs[i]);
    heartbeat_start(&dispatcher->start, seams->loop, seams->config, on_beat, dispatcher);
    wakeup_ring(&dispatcher->wakeup);
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    struct job *job, *next;

    if (dispatcher == NULL)
        return;
    HASH_ITER (hh, dispatcher->jobs, job, next)
        job_free(job);
    resource_manager_close(&dispatcher->resources);
    for (size_t i = 0; i < PROGRAMS_KEPT && dispatcher->programs[i] != NULL; i++)
        hashed_bytes_release(dispatcher->programs[i]);
    errands_abandon(&dispatcher->errands);
    operations_release(&dispatcher->disposals);
    timer_free(dispatcher->review);
    wakeup_release(&dispatcher->wakeup);
    heartbeat_stop(&dispatcher->start);
    free(dispatcher);
}

/* ---- Views and history ---- */

static int by_start_time(const void *a, const void *b)
{
    const job_summary *left = a, *right = b;

    if (left->start_time != right->start_time)
        return left->start_time < right->start_time ? -1 : 1;
    return strcmp(left->id.ptr, right->id.ptr);
}

void dispatcher_describe(const struct dispatcher *dispatcher, struct arena *arena,
                         cluster_view *view)
{
    job_summary *jobs = ARENA_NEW(arena, job_summary, HASH_COUNT(dispatcher->jobs));
    size_t count = 0;

    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job_is_stored(job))
            jobs[count++] = job_summarize(job, arena);
    qsort(jobs, count, sizeof *jobs, by_start_time);
    view->jobs = (job_summaries){jobs, count};
    resource_manager_describe(&dispatcher->resources, arena, view);
}

void dispatcher_trim_history(struct dispatcher *dispatcher)
{
    struct job *oldest = NULL;
    size_t count = 0;

    for (struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next) {
        if (job->phase != PHASE_ENDED || job->dirty)
            continue;
        count++;
        if (oldest == NULL || job->result->ended_ms < oldest->result->ended_ms)
            oldest = job;
    }
    if (count > LIMIT_ENDED_JOBS)
        job_free(oldest);
}
