#include "jobmanager/checkpoint_coordinator.h"

#include <inttypes.h>

#include "jobmanager/storage.h"

enum {
    IDS_RESERVED_AT_ONCE = 64,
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

static void set_latest(struct checkpoint_coordinator *self, const ha_checkpoint *checkpoint)
{
    self->view.latest_id = checkpoint->id;
    self->view.latest_time = checkpoint->completed_ms;
    set_text(&self->view.latest_path, checkpoint->path.ptr);
    free(self->latest_metadata);
    self->latest_metadata = xprintf("%s/" CHECKPOINT_METADATA_NAME, checkpoint->path.ptr);
}

static bool is_current(const struct checkpoint_coordinator *self,
                       const struct checkpoint_round *round)
{
    return round->generation == self->graph->generation;
}

static void end_round(struct checkpoint_coordinator *self)
{
    timer_stop(self->timeout);
    free(self->folder);
    free(self->declined);
    buffer_free(&self->snapshots);
    self->folder = self->declined = NULL;
    self->savepoint = NULL;
    self->snapshot_count = self->bytes = self->view.in_progress = 0;
    self->phase = CHECKPOINT_IDLE;
    self->wants_sweep = true;
    wakeup_ring(self->graph->context->wakeup);
}

static void end_savepoint(struct checkpoint_coordinator *self, const char *failure)
{
    savepoint_end(self->graph->context, self->savepoint, failure);
    end_round(self);
}

/* `reason` is NULL if the job is restarting or ending, which says enough. */
static void give_up(struct checkpoint_coordinator *self, const char *reason)
{
    if (self->savepoint != NULL) {
        end_savepoint(self, reason != NULL ? reason : "the job restarted or ended meanwhile");
        return;
    }
    self->view.failed++;
    self->last_given_up = self->pending.id;
    if (reason != NULL) {
        set_text(&self->view.failure, reason);
        self->failed_in_a_row++;
        /* At the first, second, fourth and so on: the disk that is full may hold the log. */
        if ((self->failed_in_a_row & (self->failed_in_a_row - 1)) == 0)
            log_warn("job %s: checkpoint %" PRIu64 " failed (%" PRIu64 " in a row): %s",
                     self->graph->context->id, self->pending.id, self->failed_in_a_row, reason);
        if (self->pending.final) {
            self->final_must_wait = true;
            timer_start(self->interval, FINAL_RETRY_MS);
        }
    }
    end_round(self);
}

static void send_notice(const struct checkpoint_coordinator *self,
                        const struct deployment *deployment)
{
    rpc_link_send(deployment->lease->taskmanager->link,
                  RPC(RPC_COMMIT, .job = self->graph->context->id,
                      .notice = {deployment->id, self->view.latest_id}));
}

/* ---- Completing ---- */

static ha_checkpoint pending_pointer(const struct checkpoint_coordinator *self)
{
    return (ha_checkpoint){self->pending.id, str_of(self->folder),
                           .completed_ms = loop_wall_ms(self->errands.loop)};
}

static void on_pointer_stored(void *arg, const struct error *refusal)
{
    struct checkpoint_coordinator *self = arg;
    ha_checkpoint pointer = pending_pointer(self);

    if (refusal != NULL) {
        job_context_fail(self->graph->context, refusal);
        give_up(self, refusal->message);
        return;
    }
    set_latest(self, &pointer);
    set_text(&self->view.failure, NULL);
    self->view.completed++;
    self->view.latest_duration_ms = loop_now_ms(self->errands.loop) - self->began_ms;
    self->view.latest_bytes = self->bytes;
    log_write(self->failed_in_a_row > 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
              "job %s: checkpoint %" PRIu64 " is complete", self->graph->context->id, pointer.id);
    self->failed_in_a_row = 0;

    self->committing = self->pending;
    for (struct deployment *at = self->graph->deployments; at != NULL; at = at->hh.next) {
        if (at->region->state != REGION_DEPLOYED)
            continue; /* its next attempt commits when it restores */
        at->owes_commit = pointer.id;
        self->committing.unanswered++;
        send_notice(self, at);
    }
    end_round(self);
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
    return storage_write_checkpoint(errand->fs, self->folder, &self->metadata, &errand->error);
}

static void on_metadata_written(void *owner, struct errand *errand, const struct error *error)
{
    struct checkpoint_coordinator *self = owner;
    struct job_context *context = self->graph->context;
    ha_checkpoint pointer = pending_pointer(self);

    (void)errand;
    if (self->savepoint != NULL) {
        end_savepoint(self, error != NULL ? error->message : NULL);
    } else if (context->closed || !is_current(self, &self->pending)) {
        give_up(self, NULL); /* a region may have been deployed from the one before */
    } else if (error != NULL) {
        give_up(self, error->message);
        if (self->view.latest_id == 0 && self->failed_in_a_row >= MISCONFIGURED_FAILURES_MAX &&
            (error->code == ERROR_NOT_FOUND || error->code == ERROR_DENIED))
            job_context_fail(context, error);
    } else {
        self->phase = CHECKPOINT_POINTING;
        ha_set_checkpoints(context->seams->ha, context->id, (ha_checkpoints){&pointer, 1},
                           on_pointer_stored, self);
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

static int64_t interval_of(const struct checkpoint_coordinator *self)
{
    int64_t usual_ms = self->view.interval_ms;

    if (self->hastened > self->view.latest_id && (usual_ms == 0 || usual_ms > HASTENED_INTERVAL_MS))
        return HASTENED_INTERVAL_MS;
    return usual_ms;
}

/* A savepoint takes an id, but stands for no checkpoint that is due or wanted. */
static void open_folder(struct checkpoint_coordinator *self)
{
    const struct job_context *context = self->graph->context;
    struct arena arena = {0};

    if (self->savepoint != NULL) {
        self->folder = xstrdup(self->savepoint->folder);
        self->wanted += self->wanted == self->pending.id;
        return;
    }
    self->folder = str_dup(storage_checkpoint_folder(
        context->record->checkpoint_folder, self->pending.id, context->epoch.number, &arena));
    arena_free(&arena);
    self->due = false;
    if (interval_of(self) > 0)
        timer_start(self->interval, interval_of(self));
}

static void trigger(struct checkpoint_coordinator *self, bool final)
{
    const struct job_context *context = self->graph->context;
    const struct config *config = context->spec->config;

    self->phase = CHECKPOINT_GATHERING;
    self->pending = (struct checkpoint_round){self->next_id++, final, self->graph->generation,
                                              HASH_COUNT(self->graph->deployments)};
    open_folder(self);
    self->began_ms = loop_now_ms(self->errands.loop);
    self->view.in_progress = 1;
    timer_start(self->timeout, config->checkpoint_timeout_ms);
    for (struct deployment *at = self->graph->deployments; at != NULL; at = at->hh.next) {
        at->owes_ack = self->pending.id;
        rpc_link_send(
            at->lease->taskmanager->link,
            RPC(RPC_TRIGGER, .job = context->id,
                .trigger = {at->id, self->pending.id, str_of(self->folder), final,
                            self->savepoint != NULL ? str_of("")
                                                    : context->record->checkpoint_folder}));
    }
}

void checkpoints_take_ack(struct checkpoint_coordinator *self,
                          const struct registration *taskmanager, const checkpoint_ack *ack)
{
    struct deployment *deployment = deployment_find(self->graph, taskmanager, ack->deployment);

    if (self->phase != CHECKPOINT_GATHERING || ack->checkpoint != self->pending.id ||
        deployment == NULL || deployment->owes_ack != ack->checkpoint)
        return;
    deployment->owes_ack = 0;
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
        give_up(self, self->declined);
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

static void on_timeout(void *arg)
{
    give_up(arg, "it took longer than execution.checkpointing.timeout");
}

static void on_interval(void *arg)
{
    struct checkpoint_coordinator *self = arg;

    self->due = true;
    self->final_must_wait = false;
    wakeup_ring(self->graph->context->wakeup);
}

/* ---- Ids and old folders ---- */

static void on_reserved(void *arg, const struct error *refusal)
{
    struct checkpoint_coordinator *self = arg;

    if (refusal != NULL)
        job_context_fail(self->graph->context, refusal);
    else
        self->reserved = self->reserving;
    wakeup_ring(self->graph->context->wakeup);
}

static void reserve_ahead(struct checkpoint_coordinator *self)
{
    const struct job_context *context = self->graph->context;

    if (self->reserving > self->reserved ||
        self->next_id + IDS_RESERVED_AT_ONCE / 2 <= self->reserved)
        return;
    self->reserving = self->reserved + IDS_RESERVED_AT_ONCE;
    ha_set_checkpoint_counter(context->seams->ha, context->id, self->reserving, on_reserved, self);
}

struct sweep_errand {
    struct errand errand;
    struct checkpoint_sweep sweep;
};

static int sweep(struct errand *errand)
{
    return storage_sweep_checkpoints(
        errand->fs, &CONTAINER_OF(errand, struct sweep_errand, errand)->sweep, &errand->error);
}

static void on_swept(void *owner, struct errand *errand, const struct error *error)
{
    struct checkpoint_coordinator *self = owner;

    (void)errand;
    if (error != NULL && self->failed_in_a_row == 0)
        log_warn("job %s: %s", self->graph->context->id, error->message);
    self->sweeping = false;
    wakeup_ring(self->graph->context->wakeup);
}

/* It goes by the folder's listing, and so also finds what a worker wrote after the last sweep. */
static void start_sweep(struct checkpoint_coordinator *self)
{
    static const struct errand_kind kind = {.work = sweep, .done = on_swept};
    const struct job_context *context = self->graph->context;
    struct sweep_errand *errand = NEW(struct sweep_errand);

    errand->sweep = (struct checkpoint_sweep){
        .job_folder = arena_str(&errand->errand.arena, context->record->checkpoint_folder).ptr,
        .epoch = context->epoch.number,
        .keep = self->view.latest_id,
        .below = self->phase == CHECKPOINT_IDLE ? self->next_id : self->pending.id};
    self->sweeping = true;
    self->wants_sweep = false;
    errands_start(&self->errands, &kind, &errand->errand);
}

/* ---- As the JobMaster sees it ---- */

static bool has_final(const struct checkpoint_coordinator *self)
{
    return self->committing.final && is_current(self, &self->committing);
}

void checkpoints_advance(struct checkpoint_coordinator *self)
{
    bool closed = self->graph->context->closed;

    if (self->phase == CHECKPOINT_GATHERING && (closed || !is_current(self, &self->pending)))
        give_up(self, NULL);
    if (closed || has_final(self))
        return;
    reserve_ahead(self);
    if (self->wants_sweep && !self->sweeping)
        start_sweep(self);
    if (self->phase != CHECKPOINT_IDLE || self->next_id > self->reserved ||
        !execution_graph_is_whole(self->graph))
        return;
    self->savepoint = savepoints_begin_next(self->graph->context);
    if (self->savepoint == NULL && execution_graph_has_ended(self->graph)) {
        if (!self->final_must_wait)
            trigger(self, true);
    } else if (self->savepoint != NULL || self->due || self->wanted >= self->next_id) {
        trigger(self, false);
    }
}

void checkpoints_repeat_notice(struct checkpoint_coordinator *self,
                               const struct deployment *deployment)
{
    /* One that is still starting commits as it restores. */
    if (self->view.latest_id > 0 && deployment->state != DEPLOYMENT_STARTING)
        send_notice(self, deployment);
}

void checkpoints_request(struct checkpoint_coordinator *self)
{
    self->wanted = self->next_id;
}

void checkpoints_hasten(struct checkpoint_coordinator *self)
{
    int64_t before_ms = interval_of(self);

    self->hastened = self->next_id;
    if (interval_of(self) != before_ms)
        timer_start(self->interval, interval_of(self));
}

bool checkpoints_request_is_served(const struct checkpoint_coordinator *self)
{
    return self->last_given_up >= self->wanted ||
           (self->committing.id >= self->wanted && self->committing.unanswered == 0);
}

bool checkpoints_are_final(const struct checkpoint_coordinator *self)
{
    return has_final(self) && self->committing.unanswered == 0;
}

void checkpoints_init(struct checkpoint_coordinator *self, struct execution_graph *graph,
                      uint64_t counter, ha_checkpoints stored)
{
    const struct job_context *context = graph->context;
    const ha_origin *origin = &context->record->origin;
    struct loop *loop = context->seams->loop;

    if (counter < origin->checkpoint)
        counter = origin->checkpoint;
    *self = (struct checkpoint_coordinator){
        .graph = graph,
        .errands = {.loop = loop, .fs = context->seams->fs, .owner = self},
        .view.interval_ms = context->spec->config->checkpoint_interval_ms,
        .next_id = counter + 1,
        .reserved = counter,
        .interval = timer_new(loop, on_interval, self),
        .timeout = timer_new(loop, on_timeout, self),
    };
    if (stored.len > 0)
        set_latest(self, &stored.items[stored.len - 1]);
    else if (origin->folder.len > 0)
        self->latest_metadata = xprintf("%s/" CHECKPOINT_METADATA_NAME, origin->folder.ptr);
}

void checkpoints_start(struct checkpoint_coordinator *self)
{
    /* After a takeover, output has waited long enough. */
    if (self->view.interval_ms > 0)
        timer_start(self->interval, self->reserved > 0 ? 0 : self->view.interval_ms);
}

void checkpoints_release(struct checkpoint_coordinator *self)
{
    errands_abandon(&self->errands);
    end_round(self);
    timer_free(self->interval);
    timer_free(self->timeout);
    set_text(&self->view.latest_path, NULL);
    set_text(&self->view.failure, NULL);
    free(self->latest_metadata);
}
