#include "jobmanager/savepoints.h"

#include <inttypes.h>
#include <utlist.h>

#include "fs/fs.h"
#include "jobmanager/job_context.h"

enum { SAVEPOINTS_KEPT = 64 }; /* requests, answered or not */

static struct savepoint *find(const struct job_context *context, const char *trigger_id)
{
    struct savepoint *savepoint;

    DL_FOREACH (context->savepoints, savepoint)
        if (strcmp(savepoint->trigger_id, trigger_id) == 0)
            break;
    return savepoint;
}

static void forget(struct job_context *context, struct savepoint *savepoint)
{
    DL_DELETE(context->savepoints, savepoint);
    free(savepoint->trigger_id);
    free(savepoint->folder);
    free(savepoint->failure);
    free(savepoint);
}

void savepoint_end(struct job_context *context, struct savepoint *savepoint, const char *failure)
{
    savepoint->phase = SAVEPOINT_OVER;
    savepoint->failure = failure != NULL ? xstrdup(failure) : NULL;
    if (failure != NULL)
        log_warn("job %s: savepoint \"%s\" failed: %s", context->id, savepoint->folder, failure);
    else
        log_info("job %s: savepoint \"%s\" is complete", context->id, savepoint->folder);
}

static void expire(struct job_context *context)
{
    struct savepoint *savepoint;

    DL_FOREACH (context->savepoints, savepoint) {
        if (savepoint->phase != SAVEPOINT_WAITING)
            continue;
        if (context->closed)
            savepoint_end(context, savepoint, "the job has ended");
        else if (loop_now_ms(context->seams->loop) > savepoint->deadline_ms)
            savepoint_end(context, savepoint,
                          "it could not begin within client.timeout, since the job was not "
                          "running or was busy with a checkpoint");
    }
}

static int make_room(struct job_context *context, struct error *error)
{
    struct savepoint *savepoint;
    size_t count;

    expire(context);
    DL_COUNT(context->savepoints, savepoint, count);
    if (count < SAVEPOINTS_KEPT)
        return 0;
    if (context->savepoints->phase != SAVEPOINT_OVER)
        return error_set(error, ERROR_LIMIT, "%d savepoints of the job are under way",
                         SAVEPOINTS_KEPT);
    forget(context, context->savepoints);
    return 0;
}

/* The name is new each time, since the workers of an earlier leader's try may still write. */
static char *name_folder(const struct job_context *context, const char *target, struct error *error)
{
    char *parent, *folder;
    uint64_t chance;

    if (target == NULL)
        target = context->spec->config->savepoint_dir;
    if (target[0] == '\0') {
        error_set(error, ERROR_INVALID, "no folder for the savepoint is given");
        error_hint(error, "Name one, or set execution.checkpointing.savepoint-dir.");
        return NULL;
    }
    if (target[0] != '/' && strchr(target, ':') == NULL) {
        error_set(error, ERROR_INVALID, "the savepoint's folder \"%s\" is not absolute", target);
        return NULL;
    }
    parent = fs_path_of(target, error);
    if (parent == NULL)
        return NULL;
    loop_random(context->seams->loop, &chance, sizeof chance);
    folder = xprintf("%s/savepoint-%.6s-%012" PRIx64, parent, context->id, chance >> 16);
    free(parent);
    return folder;
}

int savepoints_request(struct job_context *context, const char *trigger_id, const char *target,
                       struct error *error)
{
    struct savepoint *savepoint;
    char *folder;

    if (find(context, trigger_id) != NULL)
        return 0;
    if (context->closed || context->spec == NULL)
        return error_set(error, ERROR_EXISTS, "job %s is not running", context->id);
    folder = make_room(context, error) == 0 ? name_folder(context, target, error) : NULL;
    if (folder == NULL)
        return -1;
    savepoint = NEW(struct savepoint);
    *savepoint = (struct savepoint){xstrdup(trigger_id), folder,
                                    .deadline_ms = loop_now_ms(context->seams->loop) +
                                                   context->seams->config->client_timeout_ms};
    DL_APPEND(context->savepoints, savepoint);
    wakeup_ring(context->wakeup);
    return 0;
}

int savepoints_describe(struct job_context *context, const char *trigger_id,
                        struct savepoint_view *view, struct error *error)
{
    const struct savepoint *savepoint = find(context, trigger_id);

    if (savepoint == NULL)
        return error_set(error, ERROR_NOT_FOUND, "this leader knows no savepoint trigger %s",
                         trigger_id);
    expire(context);
    *view = (struct savepoint_view){savepoint->phase == SAVEPOINT_OVER, savepoint->folder,
                                    savepoint->failure};
    return 0;
}

struct savepoint *savepoints_begin_next(struct job_context *context)
{
    struct savepoint *savepoint;

    expire(context);
    DL_FOREACH (context->savepoints, savepoint) {
        if (savepoint->phase == SAVEPOINT_WAITING) {
            savepoint->phase = SAVEPOINT_BEGUN;
            break;
        }
    }
    return savepoint;
}

void savepoints_release(struct job_context *context)
{
    while (context->savepoints != NULL)
        forget(context, context->savepoints);
}
