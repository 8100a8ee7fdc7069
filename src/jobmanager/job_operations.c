/* Requests for operations: whether one is accepted, and what a client is told of it. */
#include "jobmanager/checkpoint_files.h"
#include "jobmanager/job.h"
#include "jobmanager/rescaling.h"
#include "jobmanager/retention.h"

static ha_checkpoints checkpoints_of(const struct job *job)
{
    if (job->master != NULL)
        return jobmaster_checkpoints(job->master);
    if (job->result != NULL)
        return job->result->checkpoints;
    return job->progress != NULL ? job->progress->checkpoints : (ha_checkpoints){0};
}

/* That is stored, and so any leader knows the request that it came from. */
static const ha_checkpoint *stop_point_for(const struct job *job, const char *id)
{
    const ha_checkpoint *stop_point = checkpoints_stop_point(checkpoints_of(job));

    return stop_point != NULL && str_is(stop_point->stop_id, id) ? stop_point : NULL;
}

static char *absolute_path(const char *location, struct error *error)
{
    if (location[0] == '/' || strchr(location, ':') != NULL)
        return fs_location_of(location, error);
    error_set(error, ERROR_INVALID, "the folder \"%s\" is not absolute", location);
    return NULL;
}

static char *choose_target(const struct job *job, const char *location, struct error *error)
{
    if (location == NULL)
        location = job->context.spec->config->savepoint_dir;
    if (location[0] != '\0')
        return absolute_path(location, error);
    error_set(error, ERROR_INVALID, "no folder for the savepoint is given");
    error_hint(error, "Name one, or set execution.checkpointing.savepoint-dir.");
    return NULL;
}

static ha_parallelisms *choose_parallelisms(const struct job *job,
                                            const struct operation_request *request,
                                            struct error *error)
{
    ha_parallelisms *chosen =
        rescaling_choose(job->context.spec->graph, request, job->dispatcher->seams,
                         jobmaster_pool(job->master), error);

    /* A new leader has yet to hear of some slots. */
    if (chosen == NULL && error->code == ERROR_LIMIT && !job->dispatcher->settled)
        error->code = ERROR_UNAVAILABLE;
    return chosen;
}

static int check_running(const struct job *job, struct error *error)
{
    const ha_checkpoint *stop_point = checkpoints_stop_point(checkpoints_of(job));

    if (job->phase == PHASE_LOADING || job->phase == PHASE_LOADED)
        return error_set(error, ERROR_UNAVAILABLE, "job %s is being recovered", job->id);
    if (stop_point != NULL)
        return error_set(error, ERROR_EXISTS,
                         "job %s is not running: it was stopped with the savepoint \"%s\"", job->id,
                         stop_point->path.ptr);
    if (job->phase != PHASE_ACTIVE || job->context.closed)
        return error_set(error, ERROR_EXISTS, "job %s is not running", job->id);
    return 0;
}

int job_begin_operation(struct job *job, const struct operation_request *request,
                        struct error *error)
{
    const struct jobmanager_seams *seams = job->dispatcher->seams;
    ha_parallelisms *parallelisms = NULL;
    struct operation *operation;
    char *target = NULL;

    if (stop_point_for(job, request->id) != NULL ||
        operations_find(&job->context.operations, request->id) != NULL)
        return 0;
    if (check_running(job, error) != 0)
        return -1;
    if (request->kind == OPERATION_RESCALE) {
        if ((parallelisms = choose_parallelisms(job, request, error)) == NULL)
            return -1;
    } else if (request->kind >= OPERATION_SAVEPOINT) {
        if ((target = choose_target(job, request->location, error)) == NULL)
            return -1;
    }
    operation = operations_add(&job->context.operations, request, error);
    if (operation == NULL) {
        free(parallelisms);
        free(target);
        return -1;
    }
    operation->target = target;
    operation->parallelisms = parallelisms;
    operation->deadline_ms = loop_now_ms(seams->loop) + seams->config->client_timeout_ms;
    wakeup_ring(&job->wakeup);
    return 0;
}

int job_describe_operation(const struct job *job, const char *id, struct arena *arena,
                           struct operation_view *view, struct error *error)
{
    const ha_checkpoint *stop_point = stop_point_for(job, id);

    if (stop_point == NULL)
        return operations_describe(&job->context.operations, id, view, error);
    *view = (struct operation_view){job->phase == PHASE_ENDED, stop_point->path.ptr, stop_point->id,
                                    NULL};
    if (view->is_over && job->end != checkpoint_end_state(stop_point))
        view->failure = arena_printf(arena,
                                     "the job became %s before all its sinks had committed; one "
                                     "that starts from the savepoint \"%s\" commits the rest",
                                     job_state_name(job->end), view->folder)
                            .ptr;
    return 0;
}

/* ---- Disposal ---- */

struct disposal_errand {
    struct errand errand;
    const char *folder;
    struct operation *operation; /* only the loop touches it */
};

static int dispose(struct errand *errand)
{
    return checkpoint_dispose(errand->fs, ((struct disposal_errand *)errand)->folder, 0,
                              &errand->error);
}

static void on_disposed(void *owner, struct errand *errand, const struct error *error)
{
    struct disposal_errand *self = CONTAINER_OF(errand, struct disposal_errand, errand);

    (void)owner;
    if (error == NULL)
        log_info("savepoint \"%s\" is disposed of", self->folder);
    operation_end(self->operation, error != NULL ? error->message : NULL);
}

static bool needs_folder(const struct job *job, const char *folder)
{
    ha_checkpoints own = checkpoints_of(job);

    if (job->record == NULL || job->phase == PHASE_ENDED)
        return false;
    for (size_t i = 0; i < own.len; i++)
        if (str_is(own.items[i].path, folder))
            return true;
    return own.len == 0 && str_is(job->record->origin.folder, folder);
}

static int check_unneeded(const struct dispatcher *dispatcher, const char *folder,
                          struct error *error)
{
    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (needs_folder(job, folder))
            return error_set(error, ERROR_EXISTS, "job %s would need \"%s\" to restart", job->id,
                             folder);
    return 0;
}

int dispatcher_dispose(struct dispatcher *dispatcher, const struct operation_request *request,
                       struct error *error)
{
    static const struct errand_kind kind = {.work = dispose, .done = on_disposed};
    struct disposal_errand *errand;
    struct operation *operation = NULL;
    char *folder = absolute_path(request->location, error), *name;

    if (folder == NULL)
        return -1;
    name = strrchr(folder, '/');
    if (name != folder && strcmp(name + 1, CHECKPOINT_METADATA_NAME) == 0)
        *name = '\0';
    if (check_unneeded(dispatcher, folder, error) == 0)
        operation = operations_add(&dispatcher->disposals, request, error);
    if (operation == NULL) {
        free(folder);
        return -1;
    }
    operation->folder = folder;
    errand = NEW(struct disposal_errand);
    errand->folder = arena_str(&errand->errand.arena, str_of(folder)).ptr;
    errand->operation = operation;
    errands_start(&dispatcher->errands, &kind, &errand->errand);
    return 0;
}
