/* A new job: checked, given its slots, written to storage, and only then added to the HA store. */
#include "base/limits.h"
#include "jobmanager/checkpoint_files.h"
#include "jobmanager/devices.h"
#include "jobmanager/job.h"
#include "jobmanager/needed_modules.h"
#include "jobmanager/provisioner.h"
#include "jobmanager/restore.h"
#include "jobmanager/storage.h"
#include "worker/worker.h"

enum {
    JOB_NAME_MAX = 1024,
    KEPT_PROGRAM_BYTES_MAX = 8 << 20,

    /* How long a job waits for slots: a little in any case, and more while some are on the way. */
    SLOT_GRACE_MS = 250,
    SLOT_GRACE_MAX_MS = 5000,
};

struct submission_errand {
    struct errand errand;
    struct job_spec *spec;
    const char *claimed_sha256; /* of a program that is yet to be hashed */
    ha_origin origin;
    ha_job_record *record;
};

static struct submission_errand *errand_for(const struct job *job)
{
    struct submission_errand *errand = NEW(struct submission_errand);

    errand->spec = job_spec_share(job->spec);
    return errand;
}

static void release_errand(struct errand *errand)
{
    struct submission_errand *self = CONTAINER_OF(errand, struct submission_errand, errand);

    job_spec_release(self->spec);
    free(self->record);
}

static void refuse(struct job *job, const struct error *cause)
{
    struct error error = *cause;

    /* These two codes would tell the client to try again. */
    if (error.code == ERROR_NOT_FOUND || error.code == ERROR_UNAVAILABLE)
        error.code = ERROR_INVALID;
    log_warn("job %s is refused: %s", job->id, error.message);
    if (job->master != NULL)
        jobmaster_give_back_slots(job->master);
    job_answer_requests(job, &error);
    job_free(job);
}

/* ---- Storing ---- */

static void on_added(void *arg, const struct error *refusal)
{
    struct job *job = arg;

    if (refusal != NULL) {
        refuse(job, refusal); /* the next leader sweeps its files */
        return;
    }
    log_info("job %s (%s) is accepted", job->id, job->record->name.ptr);
    job_start(job);
    job_answer_requests(job, NULL);
}

static int write_files(struct errand *errand)
{
    struct submission_errand *self = CONTAINER_OF(errand, struct submission_errand, errand);

    if (checkpoint_check_folder(errand->fs, self->record, &errand->error) != 0)
        return -1;
    return storage_write_job(errand->fs, self->spec, self->record, &errand->error);
}

static void on_files_written(void *owner, struct errand *errand, const struct error *error)
{
    struct job *job = owner;

    (void)errand;
    if (error != NULL)
        refuse(job, error);
    else
        ha_add_job(job->dispatcher->seams->ha, job->id, job->record, on_added, job);
}

void submission_admit(struct job *job)
{
    static const struct errand_kind kind = {write_files, on_files_written, release_errand};
    struct submission_errand *errand;

    if (!jobmaster_reserve_slots(job->master))
        return;
    timer_stop(job->timer);
    job->phase = PHASE_STORING;
    errand = errand_for(job);
    errand->record = RECORD_CLONE(ha_job_record, job->record);
    errands_start(&job->errands, &kind, &errand->errand);
}

/* ---- Waiting for slots ---- */

static bool are_slots_on_the_way(const struct dispatcher *dispatcher)
{
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->master != NULL && job->phase > PHASE_ACTIVE)
            return true;
    return !dispatcher->settled;
}

static void explain_lack(const struct job *job, struct error *error)
{
    const struct slot_manager *slots = &job->dispatcher->resources.slots;
    uint32_t needed = job->spec->topology.slot_count;

    if (devices_check(jobmaster_pool(job->master), &job->spec->topology, NULL, error) != 0)
        return;
    if (needed <= slots->free) {
        error_set(
            error, ERROR_LIMIT,
            "too few slots on the TaskManagers that offer several of the job's external resources");
        error_hint(error, "Raise taskmanager.numberOfTaskSlots there.");
        return;
    }
    error_set(error, ERROR_LIMIT,
              "too few slots: the job needs %u, and %u of the cluster's %u %s free", needed,
              slots->free, slots->slots, slots->free == 1 ? "is" : "are");
    error_hint(error, slots->slots == 0
                          ? "Start a TaskManager."
                          : "Lower the parallelism, start another TaskManager, or raise "
                            "taskmanager.numberOfTaskSlots.");
}

void submission_review(struct job *job)
{
    const struct dispatcher *dispatcher = job->dispatcher;
    const struct resource_driver *driver = dispatcher->seams->driver;
    const struct topology *topology = &job->spec->topology;
    struct slot_pool *pool = jobmaster_pool(job->master);
    struct error error;
    bool may_get_devices =
        driver == NULL || devices_check(pool, topology, dispatcher->seams, &error) == 0;

    job->waited_ms += SLOT_GRACE_MS;
    if (slot_pool_can_fill(pool) ||
        (may_get_devices &&
         provisioner_expects_slots(dispatcher, topology->slot_count, job->waited_ms)) ||
        (job->waited_ms < SLOT_GRACE_MAX_MS && are_slots_on_the_way(dispatcher))) {
        timer_start(job->timer, SLOT_GRACE_MS);
        return;
    }
    explain_lack(job, &error);
    if (driver != NULL && driver->trouble != NULL) {
        error = *driver->trouble;
        error.code = ERROR_LIMIT;
        error_prefix(&error, "TaskManagers keep failing to start");
    }
    refuse(job, &error);
}

/* ---- Checking ---- */

static struct hashed_bytes *find_program(const struct dispatcher *dispatcher, const char *sha256)
{
    for (size_t i = 0; i < PROGRAMS_KEPT && dispatcher->programs[i] != NULL; i++)
        if (strcmp(dispatcher->programs[i]->hex, sha256) == 0)
            return dispatcher->programs[i];
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->master != NULL && strcmp(job->spec->program->hex, sha256) == 0)
            return job->spec->program;
    return NULL;
}

static void keep_program(struct dispatcher *dispatcher, struct hashed_bytes *program)
{
    struct hashed_bytes **kept = dispatcher->programs;

    if (program->bytes.size > KEPT_PROGRAM_BYTES_MAX)
        return;
    if (kept[PROGRAMS_KEPT - 1] != NULL)
        hashed_bytes_release(kept[PROGRAMS_KEPT - 1]);
    for (size_t i = PROGRAMS_KEPT - 1; i > 0; i--)
        kept[i] = kept[i - 1];
    kept[0] = hashed_bytes_share(program);
}

static int check(struct errand *errand)
{
    struct submission_errand *self = CONTAINER_OF(errand, struct submission_errand, errand);

    if (self->claimed_sha256 != NULL) {
        hashed_bytes_digest(self->spec->program);
        if (strcmp(self->spec->program->hex, self->claimed_sha256) != 0)
            return error_set(&errand->error, ERROR_INVALID,
                             "the uploaded program does not have the SHA-256 that came with it");
    }
    if (restore_check(errand->fs, &self->spec->sealed_graph->bytes, &errand->arena, &self->origin,
                      &errand->error) != 0)
        return -1;
    hashed_bytes_digest(self->spec->sealed_graph);
    return job_spec_open(self->spec, &errand->error);
}

static void make_record(struct job *job, ha_origin origin)
{
    skink_str name = job->spec->graph->name;
    ha_job_record record = {.name = {name.ptr, name.len < JOB_NAME_MAX ? name.len : JOB_NAME_MAX},
                            .submitted_ms = loop_wall_ms(job->errands.loop),
                            .attached = job->attached,
                            .origin = origin};
    struct arena arena = {0};

    record.origin.claimed =
        origin.folder.len > 0 && job->spec->config->recovery_claim_mode == CONFIG_CLAIM;
    storage_name_job(job->spec, job->id, job->dispatcher->epoch, &arena, &record);
    job->record = RECORD_CLONE(ha_job_record, &record);
    arena_free(&arena);
}

static void on_checked(void *owner, struct errand *errand, const struct error *error)
{
    struct job *job = owner;
    struct dispatcher *dispatcher = job->dispatcher;

    if (error != NULL ||
        job_spec_configure(job->spec, dispatcher->seams->config, &errand->error) != 0 ||
        needed_modules_check(job->spec, &dispatcher->resources, &errand->error) != 0) {
        refuse(job, &errand->error);
        return;
    }
    if (CONTAINER_OF(errand, struct submission_errand, errand)->claimed_sha256 != NULL)
        keep_program(dispatcher, job->spec->program);
    make_record(job, CONTAINER_OF(errand, struct submission_errand, errand)->origin);
    job_create_master(job, &(struct ha_job){0});
    job->phase = PHASE_QUEUED;
    timer_start(job->timer, SLOT_GRACE_MS);
    wakeup_ring(&dispatcher->wakeup);
}

static bool is_hex(const char *text, size_t length)
{
    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

static int check_request(const struct dispatcher *dispatcher,
                         const struct job_submission *submission, struct error *error)
{
    size_t under_way = 0;

    if (!is_hex(submission->job_id, JOB_ID_LENGTH))
        return error_set(error, ERROR_INVALID, "a job id is %d hex digits", JOB_ID_LENGTH);
    if (!is_hex(submission->program_sha256, SHA256_HEX_LENGTH))
        return error_set(error, ERROR_INVALID, "a SHA-256 is %d hex digits", SHA256_HEX_LENGTH);
    if (submission->program.len > LIMIT_PROGRAM_BYTES)
        return error_set(error, ERROR_INVALID, "the program is larger than %zu MiB",
                         LIMIT_PROGRAM_BYTES / MIB);
    if (submission->program.len == 0 && !find_program(dispatcher, submission->program_sha256))
        return error_set(error, ERROR_NOT_FOUND, "the leader does not have program %s",
                         submission->program_sha256);
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        under_way += !job_is_stored(job);
    if (under_way >= LIMIT_SUBMISSIONS)
        return error_set(error, ERROR_UNAVAILABLE, "%d other submissions are under way",
                         LIMIT_SUBMISSIONS);
    return 0;
}

static struct job *start_checking(struct dispatcher *dispatcher,
                                  const struct job_submission *submission)
{
    static const struct errand_kind kind = {check, on_checked, release_errand};
    struct hashed_bytes *known = find_program(dispatcher, submission->program_sha256);
    struct job *job = job_new(dispatcher, submission->job_id, PHASE_CHECKING);
    struct submission_errand *errand;

    job->attached = submission->attached;
    job->spec = job_spec_new_taking(known != NULL ? hashed_bytes_share(known)
                                                  : hashed_bytes_new(submission->program),
                                    hashed_bytes_new(submission->graph));
    errand = errand_for(job);
    if (known == NULL)
        errand->claimed_sha256 =
            arena_str(&errand->errand.arena, str_of(submission->program_sha256)).ptr;
    errands_start(&job->errands, &kind, &errand->errand);
    return job;
}

void submission_begin(struct dispatcher *dispatcher, const struct job_submission *submission,
                      jobmanager_done_fn *done, void *arg)
{
    struct job *job = dispatcher_find(dispatcher, submission->job_id);
    struct error error;

    if (job != NULL && job_is_stored(job))
        answer_later(dispatcher->seams->loop, done, arg, NULL);
    else if (job != NULL)
        job_add_request(job, done, arg);
    else if (check_request(dispatcher, submission, &error) != 0)
        answer_later(dispatcher->seams->loop, done, arg, &error);
    else
        job_add_request(start_checking(dispatcher, submission), done, arg);
}
