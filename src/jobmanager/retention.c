#include "jobmanager/retention.h"

#include "jobmanager/checkpoint_files.h"

void retention_init(struct retention *self, struct job_context *context, ha_checkpoints stored)
{
    *self = (struct retention){
        .context = context,
        .errands = {.loop = context->seams->loop, .fs = context->seams->fs, .owner = self},
        .kept = RECORD_CLONE(ha_checkpoints, &stored)};
}

void retention_release(struct retention *self)
{
    errands_abandon(&self->errands);
    free(self->kept);
}

const ha_checkpoint *checkpoints_newest(ha_checkpoints checkpoints)
{
    return checkpoints.len > 0 ? &checkpoints.items[checkpoints.len - 1] : NULL;
}

const ha_checkpoint *checkpoints_stop_point(ha_checkpoints checkpoints)
{
    const ha_checkpoint *newest = checkpoints_newest(checkpoints);

    return newest != NULL && newest->stop_id.len > 0 ? newest : NULL;
}

static size_t most_kept(const struct retention *self)
{
    return (size_t)self->context->spec->config->checkpoint_num_retained;
}

/* A stop point is the user's, and takes no checkpoint's place. */
ha_checkpoints *retention_with(const struct retention *self, const ha_checkpoint *newest)
{
    size_t room = most_kept(self) - (newest->stop_id.len == 0);
    size_t count = self->kept->len < room ? self->kept->len : room;
    ha_checkpoint *items = NEW_ARRAY(ha_checkpoint, count + 1);
    ha_checkpoints *list;

    for (size_t i = 0; i < count; i++)
        items[i] = self->kept->items[self->kept->len - count + i];
    items[count] = *newest;
    list = RECORD_CLONE(ha_checkpoints, &((ha_checkpoints){items, count + 1}));
    free(items);
    return list;
}

void retention_replace_taking(struct retention *self, ha_checkpoints *kept)
{
    free(self->kept);
    self->kept = kept;
}

/* ---- Removing ---- */

/* The origin counts as the oldest of the job's checkpoints. */
static bool has_replaced_origin(const struct retention *self)
{
    return self->kept->len >= most_kept(self);
}

/* Only storage that may heal is worth another try. */
static int dispose_of_origin(struct fs *fs, const ha_origin *origin, struct error *error)
{
    if (!origin->claimed ||
        checkpoint_dispose(fs, origin->folder.ptr, origin->checkpoint, error) == 0 ||
        error->code == ERROR_NOT_FOUND)
        return 0;
    error_prefix(error, "cannot remove the claimed savepoint");
    if (error->code == ERROR_IO)
        return -1;
    log_warn("%s", error->message);
    return 0;
}

struct sweep_errand {
    struct errand errand;
    ha_job_record *record;
    ha_checkpoints *kept;
    struct checkpoint_sweep sweep;
};

static int sweep(struct errand *errand)
{
    struct sweep_errand *self = CONTAINER_OF(errand, struct sweep_errand, errand);

    if (checkpoint_sweep(errand->fs, &self->sweep, &errand->error) != 0)
        return -1;
    return dispose_of_origin(errand->fs, &self->record->origin, &errand->error);
}

static void on_swept(void *owner, struct errand *errand, const struct error *error)
{
    struct retention *self = owner;

    if (error != NULL && !self->is_failing)
        log_warn("job %s: %s", self->context->id, error->message);
    self->is_failing = error != NULL;
    self->origin_is_settled |=
        error == NULL && CONTAINER_OF(errand, struct sweep_errand, errand)->record->origin.claimed;
    wakeup_ring(self->context->wakeup);
}

static void release_sweep(struct errand *errand)
{
    struct sweep_errand *self = CONTAINER_OF(errand, struct sweep_errand, errand);

    free(self->record);
    free(self->kept);
}

/* It goes by the folders' listings, and so also finds what a worker wrote after the last sweep. */
void retention_advance(struct retention *self, uint64_t below)
{
    static const struct errand_kind kind = {sweep, on_swept, release_sweep};
    struct sweep_errand *errand;

    if (!self->wants_sweep || self->errands.under_way != NULL)
        return;
    self->wants_sweep = false;
    errand = NEW(struct sweep_errand);
    errand->record = RECORD_CLONE(ha_job_record, self->context->record);
    errand->record->origin.claimed &= !self->origin_is_settled && has_replaced_origin(self);
    errand->kept = RECORD_CLONE(ha_checkpoints, self->kept);
    errand->sweep = (struct checkpoint_sweep){errand->record->checkpoint_folder.ptr,
                                              self->context->epoch.number, *errand->kept,
                                              errand->record->origin.checkpoint, below};
    errands_start(&self->errands, &kind, &errand->errand);
}

/* ---- At the job's end ---- */

void retention_settle(const struct retention *self, ha_job_result *result)
{
    enum config_retention policy = self->context->spec->config->checkpoint_retention;
    const ha_checkpoint *stop_point = checkpoints_stop_point(*self->kept);
    bool stay = result->state == JOB_FAILED
                    ? policy != CONFIG_RETAIN_NONE
                    : result->state == JOB_CANCELED && policy == CONFIG_RETAIN_CANCELLED_TOO;

    result->checkpoints = stay ? *self->kept : (ha_checkpoints){stop_point, stop_point != NULL};
    result->job.origin.claimed &=
        !self->origin_is_settled && (stay ? has_replaced_origin(self) : self->kept->len > 0);
}

int retention_clean(struct fs *fs, const ha_job_result *result, uint64_t epoch, struct error *error)
{
    struct checkpoint_sweep sweep = {result->job.checkpoint_folder.ptr, epoch, result->checkpoints,
                                     result->job.origin.checkpoint, UINT64_MAX};

    if (result->job.checkpoint_folder.len == 0)
        return 0;
    if (checkpoint_sweep(fs, &sweep, error) == 0)
        return dispose_of_origin(fs, &result->job.origin, error);
    /* What the job has left is the user's by now, who may have moved or removed it. */
    return error->code == ERROR_NOT_FOUND || error->code == ERROR_CORRUPT ? 0 : -1;
}
