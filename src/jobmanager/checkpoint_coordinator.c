#include "jobmanager/checkpoint_round.h"

enum { IDS_RESERVED_AT_ONCE = 64 };

static void on_timeout(void *arg)
{
    round_give_up(arg, "it took longer than execution.checkpointing.timeout");
}

static void on_interval(void *arg)
{
    struct checkpoint_coordinator *self = arg;

    self->due = true;
    self->final_must_wait = false;
    wakeup_ring(self->graph->context->wakeup);
}

static void on_pause_over(void *arg)
{
    struct checkpoint_coordinator *self = arg;

    self->pausing = false;
    wakeup_ring(self->graph->context->wakeup);
}

/* ---- Ids ---- */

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

/* ---- As the JobMaster sees it ---- */

static bool has_final(const struct checkpoint_coordinator *self)
{
    return (self->committing.kind == ROUND_FINAL || self->committing.kind == ROUND_STOP) &&
           round_is_current(self, &self->committing);
}

bool checkpoints_can_begin(const struct checkpoint_coordinator *self)
{
    return !self->graph->context->closed && !has_final(self) && !checkpoints_are_stopping(self) &&
           self->phase == CHECKPOINT_IDLE && self->next_id <= self->reserved &&
           execution_graph_is_whole(self->graph);
}

static void begin_if_due(struct checkpoint_coordinator *self)
{
    bool is_wanted = self->wanted > self->last_given_up && self->wanted > self->committing.id;

    if (execution_graph_has_ended(self->graph)) {
        if (!self->final_must_wait)
            checkpoints_begin(self, ROUND_FINAL, NULL);
    } else if ((self->due && !self->pausing) || is_wanted) {
        checkpoints_begin(self, ROUND_CHECKPOINT, NULL);
    }
}

void checkpoints_advance(struct checkpoint_coordinator *self)
{
    bool closed = self->graph->context->closed;

    if (self->phase == CHECKPOINT_GATHERING && (closed || !round_is_current(self, &self->pending)))
        round_give_up(self, NULL);
    if (closed || has_final(self))
        return;
    if (checkpoints_are_stopping(self)) {
        /* After a takeover or a restart, it has yet to hear that all have committed. */
        if (execution_graph_is_whole(self->graph))
            round_announce(self, (struct checkpoint_round){self->view.latest_id, ROUND_STOP,
                                                           .generation = self->graph->generation});
        return;
    }
    reserve_ahead(self);
    retention_advance(&self->retention,
                      self->phase == CHECKPOINT_IDLE ? self->next_id : self->pending.id);
    if (!self->is_lent && checkpoints_can_begin(self))
        begin_if_due(self);
}

void checkpoints_repeat_notice(struct checkpoint_coordinator *self,
                               const struct deployment *deployment)
{
    /* One that is still starting commits as it restores. */
    if (deployment->state == DEPLOYMENT_STARTING)
        return;
    if (self->view.latest_id > 0)
        round_send_notice(self, deployment);
    if (!checkpoints_are_stopping(self))
        deployment_steer(self->graph, deployment, STEER_RESUME, self->next_id - 1);
}

void checkpoints_take_want(struct checkpoint_coordinator *self,
                           const struct registration *taskmanager, checkpoint_notice notice)
{
    if (deployment_find(self->graph, taskmanager, notice.deployment) == NULL ||
        (self->phase != CHECKPOINT_IDLE && self->pending.id > notice.checkpoint))
        return;
    self->due = true;
    wakeup_ring(self->graph->context->wakeup);
}

void checkpoints_request(struct checkpoint_coordinator *self)
{
    self->wanted = self->next_id;
}

void checkpoints_hasten(struct checkpoint_coordinator *self)
{
    int64_t before_ms = round_interval_ms(self);

    self->hastened = self->next_id;
    if (round_interval_ms(self) != before_ms)
        timer_start(self->interval, round_interval_ms(self));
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
        .pause = timer_new(loop, on_pause_over, self),
        .timeout = timer_new(loop, on_timeout, self),
    };
    retention_init(&self->retention, graph->context, stored);
    if (stored.len > 0)
        round_set_latest(self, &stored.items[stored.len - 1]);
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
    round_release(self);
    retention_release(&self->retention);
    timer_free(self->interval);
    timer_free(self->pause);
    timer_free(self->timeout);
}
