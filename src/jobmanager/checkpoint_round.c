#include "jobmanager/checkpoint_round.h"

#include <inttypes.h>

#include "jobmanager/checkpoint_files.h"
#include "state/snapshot_file.h"

enum {
    FINAL_RETRY_MS = 1000,
    HASTENED_INTERVAL_MS = 500,

    /* A job that has no checkpoint ends if this many fail in a way that only an operator mends. */
    MISCONFIGURED_FAILURES_MAX = 3,
};

static void set_text(skink_str *field, const char *text)
{
    free((char *)field->ptr);
    *field = str_of(text != NULL ? xstrdup(text) : NULL);
}

void round_set_latest(struct checkpoint_coordinator *self, const ha_checkpoint *checkpoint)
{
    self->view.latest_id = checkpoint->id;
    self->view.latest_time = checkpoint->completed_ms;
    set_text(&self->view.latest_path, checkpoint->path.ptr);
    free(self->latest_metadata);
    self->latest_metadata = xprintf("%s/" CHECKPOINT_METADATA_NAME, checkpoint->path.ptr);
}

static bool is_savepoint(enum round_kind kind)
{
    return kind == ROUND_SAVEPOINT || kind == ROUND_STOP;
}

static struct checkpoint_stats *stats_of(const struct checkpoint_coordinator *self)
{
    return &self->graph->context->checkpoint_stats;
}

static void end_round(struct checkpoint_coordinator *self)
{
    int64_t pause_ms = self->graph->context->spec->config->checkpoint_min_pause_ms;

    timer_stop(self->timeout);
    free(self->folder);
    free(self->declined);
    free(self->to_keep);
    buffer_free(&self->snapshots);
    self->folder = self->declined = NULL;
    self->to_keep = NULL;
    self->operation = NULL;
    self->snapshot_count = self->bytes = self->view.in_progress = 0;
    self->phase = CHECKPOINT_IDLE;
    self->retention.wants_sweep = true;
    self->pausing = pause_ms > 0;
    if (self->pausing)
        timer_start(self->pause, pause_ms);
    wakeup_ring(self->graph->context->wakeup);
}

static void count_failure(struct checkpoint_coordinator *self, const char *reason)
{
    const struct job_context *context = self->graph->context;
    uint64_t count = ++self->failed_in_a_row;

    set_text(&self->view.failure, reason);
    /* At the first, second, fourth and so on: the disk that is full may hold the log. */
    if ((count & (count - 1)) == 0)
        log_warn("job %s: checkpoint %" PRIu64 " failed (%" PRIu64 " in a row): %s", context->id,
                 self->pending.id, count, reason);
    self->has_failed_too_often =
        count % ((uint64_t)context->spec->config->checkpoint_tolerable_failures + 1) == 0;
    if (self->pending.kind == ROUND_FINAL) {
        self->final_must_wait = true;
        timer_start(self->interval, FINAL_RETRY_MS);
    }
}

void round_give_up(struct checkpoint_coordinator *self, const char *reason)
{
    self->view.failed++;
    checkpoint_stats_fail(stats_of(self),
                          reason != NULL ? reason : "the job restarted or ended meanwhile",
                          loop_wall_ms(self->errands.loop));
    self->last_failure = reason != NULL ? xstrdup(reason) : NULL;
    if (!is_savepoint(self->pending.kind))
        self->last_given_up = self->pending.id;
    if (!is_savepoint(self->pending.kind) && reason != NULL)
        count_failure(self, reason);
    end_round(self);
}

void round_send_notice(const struct checkpoint_coordinator *self,
                       const struct deployment *deployment)
{
    rpc_link_send(deployment->lease->taskmanager->link,
                  RPC(RPC_COMMIT, .job = self->graph->context->id,
                      .notice = {deployment->id, self->view.latest_id}));
}

/* ---- Completing ---- */

static void complete(struct checkpoint_coordinator *self)
{
    self->view.completed++;
    checkpoint_stats_complete(stats_of(self), self->folder, loop_wall_ms(self->errands.loop));
    self->last_completed = true;
    end_round(self);
}

void round_announce(struct checkpoint_coordinator *self, struct checkpoint_round round)
{
    self->committing = round;
    for (struct deployment *at = self->graph->deployments; at != NULL; at = at->hh.next) {
        if (at->region->state != REGION_DEPLOYED)
            continue; /* its next attempt commits when it restores */
        at->owes_commit = round.id;
        self->committing.unanswered++;
        round_send_notice(self, at);
    }
}

static void on_pointer_stored(void *arg, const struct error *refusal)
{
    struct checkpoint_coordinator *self = arg;

    if (refusal != NULL) {
        job_context_fail(self->graph->context, refusal);
        round_give_up(self, refusal->message);
        return;
    }
    round_set_latest(self, checkpoints_newest(*self->to_keep));
    checkpoint_stats_discard_below(stats_of(self), self->to_keep->items[0].id);
    retention_replace_taking(&self->retention, self->to_keep);
    self->to_keep = NULL;
    set_text(&self->view.failure, NULL);
    self->view.latest_duration_ms = loop_now_ms(self->errands.loop) - self->began_ms;
    self->view.latest_bytes = self->bytes;
    log_write(self->failed_in_a_row > 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
              "job %s: checkpoint %" PRIu64 " is complete", self->graph->context->id,
              self->pending.id);
    self->failed_in_a_row = 0;
    round_announce(self, self->pending);
    complete(self);
}

static void store_pointer(struct checkpoint_coordinator *self)
{
    const struct job_context *context = self->graph->context;
    enum round_kind kind = self->pending.kind;
    ha_checkpoint pointer = {self->pending.id, str_of(self->folder),
                             loop_wall_ms(self->errands.loop),
                             .standalone = kind != ROUND_CHECKPOINT && kind != ROUND_HALT};

    if (kind == ROUND_STOP) {
        pointer.stop_id = str_of(self->operation->id);
        pointer.ends_cancelled = self->operation->kind == OPERATION_CANCEL;
    }
    self->phase = CHECKPOINT_POINTING;
    self->to_keep = retention_with(&self->retention, &pointer);
    ha_set_checkpoints(context->seams->ha, context->id, *self->to_keep, on_pointer_stored, self);
}

struct metadata_errand {
    struct errand errand;
    const char *folder;
    checkpoint_metadata metadata;
    struct buffer snapshots;
};

static int write_metadata(struct errand *errand)
{
    struct metadata_errand *self = CONTAINER_OF(errand, struct metadata_errand, errand);
    size_t count = self->metadata.operators.len;
    operator_snapshot *operators = ARENA_NEW(&errand->arena, operator_snapshot, count);
    skink_bytes encoded = buffer_bytes(&self->snapshots);

    self->metadata.operators.items = operators;
    if (record_decode_many(skink_type_of(operator_snapshot), &encoded, &errand->arena, operators,
                           count, &errand->error) != 0)
        return -1;
    return checkpoint_write_metadata(errand->fs, self->folder, &self->metadata, &errand->error);
}

static void on_metadata_written(void *owner, struct errand *errand, const struct error *error)
{
    struct checkpoint_coordinator *self = owner;
    struct job_context *context = self->graph->context;
    enum round_kind kind = self->pending.kind;

    (void)errand;
    if (kind == ROUND_SAVEPOINT && error == NULL) {
        complete(self);
    } else if (context->closed || !round_is_current(self, &self->pending)) {
        round_give_up(self, NULL); /* a region may have been deployed from the one before */
    } else if (error != NULL) {
        round_give_up(self, error->message);
        if (!is_savepoint(kind) && self->view.latest_id == 0 &&
            self->failed_in_a_row >= MISCONFIGURED_FAILURES_MAX &&
            (error->code == ERROR_NOT_FOUND || error->code == ERROR_DENIED))
            job_context_fail(context, error);
    } else {
        store_pointer(self);
    }
}

static void release_metadata(struct errand *errand)
{
    buffer_free(&CONTAINER_OF(errand, struct metadata_errand, errand)->snapshots);
}

static void start_writing(struct checkpoint_coordinator *self)
{
    static const struct errand_kind kind = {write_metadata, on_metadata_written, release_metadata};
    const struct job_context *context = self->graph->context;
    struct metadata_errand *errand = NEW(struct metadata_errand);
    struct arena *arena = &errand->errand.arena;

    errand->folder = arena_str(arena, str_of(self->folder)).ptr;
    errand->metadata = (checkpoint_metadata){.id = self->pending.id,
                                             .job_id = arena_str(arena, str_of(context->id)),
                                             .key_groups = context->spec->graph->key_groups,
                                             .operators.len = self->snapshot_count};
    errand->snapshots = self->snapshots;
    self->snapshots = (struct buffer){0};
    self->phase = CHECKPOINT_WRITING;
    timer_stop(self->timeout);
    errands_start(&self->errands, &kind, &errand->errand);
}

/* ---- Gathering ---- */

int64_t round_interval_ms(const struct checkpoint_coordinator *self)
{
    int64_t usual_ms = self->view.interval_ms;

    if (self->hastened > self->view.latest_id && (usual_ms == 0 || usual_ms > HASTENED_INTERVAL_MS))
        return HASTENED_INTERVAL_MS;
    return usual_ms;
}

/* A savepoint takes an id, but stands for no checkpoint that is due. */
static void open_folder(struct checkpoint_coordinator *self)
{
    const struct job_context *context = self->graph->context;

    if (is_savepoint(self->pending.kind)) {
        self->folder = xstrdup(self->operation->folder);
        return;
    }
    self->folder = checkpoint_folder_name(context->record->checkpoint_folder, self->pending.id,
                                          context->epoch.number);
    self->due = false;
    if (round_interval_ms(self) > 0)
        timer_start(self->interval, round_interval_ms(self));
}

/* Only periodic checkpoints may be inexact: what a job stops at or moves with never is. */
static void send_triggers(struct checkpoint_coordinator *self)
{
    const struct job_context *context = self->graph->context;
    enum round_kind kind = self->pending.kind;
    char *shared =
        is_savepoint(kind) || kind == ROUND_FULL ? NULL : snapshot_shared_folder(self->folder);
    checkpoint_trigger trigger = {.checkpoint = self->pending.id,
                                  .folder = str_of(self->folder),
                                  .final = kind == ROUND_FINAL,
                                  .shared = str_of(shared),
                                  .halts = round_halts(kind),
                                  .at_least_once = kind == ROUND_CHECKPOINT &&
                                                   context->spec->config->checkpoint_mode ==
                                                       CONFIG_AT_LEAST_ONCE};

    for (struct deployment *at = self->graph->deployments; at != NULL; at = at->hh.next) {
        at->owes_ack = self->pending.id;
        trigger.deployment = at->id;
        rpc_link_send(at->lease->taskmanager->link,
                      RPC(RPC_TRIGGER, .job = context->id, .trigger = trigger));
    }
    free(shared);
}

uint64_t checkpoints_begin(struct checkpoint_coordinator *self, enum round_kind kind,
                           const struct operation *operation)
{
    free(self->last_failure);
    self->last_failure = NULL;
    self->last_completed = false;
    self->phase = CHECKPOINT_GATHERING;
    self->operation = operation;
    self->pending = (struct checkpoint_round){self->next_id++, kind, self->graph->generation,
                                              HASH_COUNT(self->graph->deployments)};
    open_folder(self);
    self->began_ms = loop_now_ms(self->errands.loop);
    self->view.in_progress = 1;
    checkpoint_stats_begin(stats_of(self), self->pending.id,
                           kind == ROUND_STOP        ? FOR_STOPPING
                           : kind == ROUND_SAVEPOINT ? FOR_SAVEPOINT
                                                     : FOR_CHECKPOINT,
                           self->graph->context->spec->graph, loop_wall_ms(self->errands.loop));
    timer_start(self->timeout, self->graph->context->spec->config->checkpoint_timeout_ms);
    send_triggers(self);
    return self->pending.id;
}

void checkpoints_take_ack(struct checkpoint_coordinator *self,
                          const struct registration *taskmanager, const checkpoint_ack *ack)
{
    struct deployment *deployment = deployment_find(self->graph, taskmanager, ack->deployment);

    if (self->phase != CHECKPOINT_GATHERING || ack->checkpoint != self->pending.id ||
        deployment == NULL || deployment->owes_ack != ack->checkpoint)
        return;
    deployment->owes_ack = 0;
    checkpoint_stats_take_ack(stats_of(self), ack, loop_wall_ms(self->errands.loop));
    if (ack->declined.len > 0 && self->declined == NULL)
        self->declined = str_dup(ack->declined);
    for (size_t i = 0; i < ack->operators.len; i++) {
        record_encode(skink_type_of(operator_snapshot), &ack->operators.items[i], &self->snapshots);
        self->bytes += ack->operators.items[i].size;
    }
    self->snapshot_count += ack->operators.len;

    /* Even one that is declined waits for all, so that the next does not pile onto it. */
    if (--self->pending.unanswered > 0)
        return;
    if (self->declined != NULL)
        round_give_up(self, self->declined);
    else
        start_writing(self);
}

void checkpoints_take_committed(struct checkpoint_coordinator *self,
                                const struct registration *taskmanager, checkpoint_notice notice)
{
    struct deployment *deployment = deployment_find(self->graph, taskmanager, notice.deployment);

    if (deployment == NULL || deployment->owes_commit == 0 ||
        notice.checkpoint < deployment->owes_commit)
        return;
    deployment->owes_commit = 0;
    if (--self->committing.unanswered == 0)
        wakeup_ring(self->graph->context->wakeup);
}

void checkpoints_note_restore(struct checkpoint_coordinator *self)
{
    const ha_origin *origin = &self->graph->context->record->origin;
    restore_view restored = {self->view.latest_id, loop_wall_ms(self->errands.loop), false,
                             self->view.latest_path};

    if (self->latest_metadata == NULL)
        return;
    if (restored.id == 0)
        restored = (restore_view){origin->checkpoint, restored.time, true, origin->folder};
    self->view.restored++;
    checkpoint_stats_restore(stats_of(self), &restored);
}

void round_release(struct checkpoint_coordinator *self)
{
    errands_abandon(&self->errands);
    end_round(self);
    free(self->last_failure);
    set_text(&self->view.latest_path, NULL);
    set_text(&self->view.failure, NULL);
    free(self->latest_metadata);
}
