#include "jobmanager/operation_runner.h"

#include <inttypes.h>
#include <utlist.h>

#include "jobmanager/provisioner.h"
#include "jobmanager/rescaling.h"

enum { TRIES_MAX = 4, TICK_MS = 250 };

struct step {
    void (*begin)(struct operation_runner *self); /* may be NULL */
    bool (*is_over)(struct operation_runner *self);
    enum round_kind round;  /* for those that take one */
    bool outlasts_restarts; /* once it has begun */
};

static struct job_context *context_of(const struct operation_runner *self)
{
    return self->graph->context;
}

static int64_t now_ms(const struct operation_runner *self)
{
    return loop_now_ms(self->errands.loop);
}

static void fail(struct operation_runner *self, const char *reason)
{
    if (self->failure == NULL)
        self->failure = xstrdup(reason);
}

/* ---- A savepoint's folder ---- */

struct folder_errand {
    struct errand errand;
    const char *folder;
};

static int make_folder(struct errand *errand)
{
    return fs_make_folders(errand->fs, ((struct folder_errand *)errand)->folder, &errand->error);
}

static int remove_folder(struct errand *errand)
{
    errand->fs->ops->remove(errand->fs, ((struct folder_errand *)errand)->folder, &errand->error);
    return 0;
}

static void on_errand_done(void *owner, struct errand *errand, const struct error *error)
{
    (void)errand;
    if (error != NULL)
        fail(owner, error->message);
    wakeup_ring(context_of(owner)->wakeup);
}

static void start_errand(struct operation_runner *self, const struct errand_kind *kind)
{
    struct folder_errand *errand = NEW(struct folder_errand);

    errand->folder = arena_str(&errand->errand.arena, str_of(self->current->folder)).ptr;
    errands_start(&self->errands, kind, &errand->errand);
}

/* The name is new each time, since the workers of an earlier try may still write. */
static void begin_folder(struct operation_runner *self)
{
    static const struct errand_kind kind = {.work = make_folder, .done = on_errand_done};
    uint64_t chance;

    loop_random(self->errands.loop, &chance, sizeof chance);
    self->current->folder = xprintf("%s/savepoint-%.6s-%012" PRIx64, self->current->target,
                                    context_of(self)->id, chance >> 16);
    start_errand(self, &kind);
}

static bool has_no_errand(struct operation_runner *self)
{
    return self->errands.under_way == NULL;
}

static void discard_folder(struct operation_runner *self)
{
    static const struct errand_kind kind = {.work = remove_folder, .done = on_errand_done};

    if (self->current->folder != NULL)
        start_errand(self, &kind);
    free(self->current->folder);
    self->current->folder = NULL;
}

/* ---- Rounds of the checkpoint coordinator ---- */

static bool was_interrupted(const struct operation_runner *self)
{
    return context_of(self)->closed || self->graph->generation != self->generation;
}

static bool may_trigger(struct operation_runner *self)
{
    return was_interrupted(self) || checkpoints_can_begin(self->checkpoints);
}

static void begin_round(struct operation_runner *self)
{
    struct operation *operation = self->current;
    enum round_kind kind = (*self->step)->round;

    self->halted |= round_halts(kind);
    operation->checkpoint = checkpoints_begin(self->checkpoints, kind, operation);
}

static bool is_round_over(struct operation_runner *self)
{
    if (self->checkpoints->phase != CHECKPOINT_IDLE)
        return false;
    if (self->checkpoints->last_failure != NULL)
        fail(self, self->checkpoints->last_failure);
    return true;
}

static bool has_timed_out(struct operation_runner *self, const char *reason)
{
    if (now_ms(self) - self->step_began_ms > context_of(self)->spec->config->checkpoint_timeout_ms)
        fail(self, reason);
    return self->failure != NULL;
}

static bool has_committed(struct operation_runner *self)
{
    return was_interrupted(self) || self->checkpoints->committing.unanswered == 0 ||
           has_timed_out(self, "the sinks did not commit within execution.checkpointing.timeout");
}

static void begin_drain(struct operation_runner *self)
{
    self->drained = true;
    execution_graph_steer(self->graph, STEER_DRAIN, 0);
}

static bool is_drained(struct operation_runner *self)
{
    return was_interrupted(self) || execution_graph_has_ended(self->graph) ||
           has_timed_out(self, "the job did not drain within execution.checkpointing.timeout");
}

/* ---- Changing the shape ---- */

static struct job_spec *rescaled_spec(struct operation_runner *self)
{
    struct error error;
    struct job_spec *spec =
        rescaling_apply(context_of(self)->spec, *self->current->parallelisms, &error);

    if (spec != NULL && provisioner_check_reach(context_of(self)->seams, &self->graph->pool,
                                                &spec->topology, &error) == 0)
        return spec;
    fail(self, error.message);
    job_spec_release(spec);
    return NULL;
}

/* Another job may have taken the slots since the request, and may yet while the tasks stop. */
static void begin_stopping(struct operation_runner *self)
{
    job_spec_release(rescaled_spec(self));
    if (self->failure != NULL)
        return;
    self->scheduler->is_held = true;
    execution_graph_stop(self->graph);
}

static bool has_new_shape(struct operation_runner *self)
{
    struct job_spec *spec;

    if (self->failure != NULL || context_of(self)->closed)
        return true;
    if (self->graph->regions_in[REGION_STOPPING] > 0)
        return false;
    spec = rescaled_spec(self);
    if (spec != NULL)
        self->reshape_taking(self->arg, spec);
    self->scheduler->is_held = false;
    self->scheduler->may_place = true;
    return true;
}

/* A job that waits for slots can take no checkpoint, and may get by with fewer. */
static bool is_stranded(struct execution_graph *graph)
{
    return graph->regions_in[REGION_WAITING] > 0 && graph->regions_in[REGION_STORING] == 0 &&
           graph->regions_in[REGION_RECONCILING] == 0 && !slot_pool_can_fill(&graph->pool);
}

/* A job that keeps failing has its new parallelism all the same. */
static bool is_running_again(struct operation_runner *self)
{
    const struct job_context *context = context_of(self);

    if (context->closed || execution_graph_is_whole(self->graph))
        return true;
    if (now_ms(self) - self->step_began_ms <= context->seams->config->client_timeout_ms ||
        self->graph->regions_in[REGION_STORING] > 0)
        return false;
    if (is_stranded(self->graph))
        fail(self, "the job is waiting for slots");
    return true;
}

/* ---- The steps of each operation ---- */

#define ROUND(kind)                            \
    &ready, &(const struct step)               \
    {                                          \
        begin_round, is_round_over, kind, true \
    }

static const struct step folder = {begin_folder, .is_over = has_no_errand};
static const struct step ready = {.is_over = may_trigger};
static const struct step drain = {begin_drain, .is_over = is_drained};
static const struct step commit = {.is_over = has_committed};
static const struct step reshape = {begin_stopping, has_new_shape, .outlasts_restarts = true};
static const struct step run = {.is_over = is_running_again, .outlasts_restarts = true};

static const struct step *const checkpoint_steps[] = {ROUND(ROUND_CHECKPOINT), NULL};
static const struct step *const full_steps[] = {ROUND(ROUND_FULL), NULL};
static const struct step *const savepoint_steps[] = {&folder, ROUND(ROUND_SAVEPOINT), NULL};
static const struct step *const stop_steps[] = {&folder, ROUND(ROUND_STOP), NULL};
static const struct step *const drain_steps[] = {&folder, &drain, ROUND(ROUND_STOP), NULL};

/* The first checkpoint leaves little to write for the second, during which the job stands still. */
static const struct step *const rescale_steps[] = {
    ROUND(ROUND_CHECKPOINT), ROUND(ROUND_HALT), &commit, &reshape, &run, NULL};
static const struct step *const stranded_steps[] = {&reshape, &run, NULL};
static const struct step *const no_steps[] = {NULL};

/* NULL if it cannot begin now. */
static const struct step *const *steps_for(const struct operation_runner *self,
                                           const struct operation *operation)
{
    static const struct step *const *const lists[] = {
        [OPERATION_CHECKPOINT] = checkpoint_steps, [OPERATION_FULL_CHECKPOINT] = full_steps,
        [OPERATION_SAVEPOINT] = savepoint_steps,   [OPERATION_STOP] = stop_steps,
        [OPERATION_DRAIN] = drain_steps,           [OPERATION_CANCEL] = stop_steps,
        [OPERATION_RESCALE] = rescale_steps};
    bool rescales = operation->kind == OPERATION_RESCALE;

    if (rescales && is_stranded(self->graph) && self->checkpoints->phase == CHECKPOINT_IDLE)
        return stranded_steps;
    if (!checkpoints_can_begin(self->checkpoints))
        return NULL;
    if (rescales && !rescaling_changes(context_of(self)->spec->graph, *operation->parallelisms))
        return no_steps;
    return lists[operation->kind];
}

/* ---- Going through them ---- */

static void end(const struct operation_runner *self, struct operation *operation,
                const char *failure)
{
    const char *id = context_of(self)->id;

    if (failure != NULL)
        log_warn("job %s: request %s failed: %s", id, operation->id, failure);
    else if (operation->folder != NULL)
        log_info("job %s: savepoint \"%s\" is complete", id, operation->folder);
    else if (operation->kind == OPERATION_RESCALE)
        log_info("job %s: rescaled to %u slots", id, self->graph->pool.count);
    operation_end(operation, failure);
}

static void leave(struct operation_runner *self)
{
    free(self->failure);
    self->failure = NULL;
    self->current = NULL;
    self->halted = self->drained = false;
    self->checkpoints->is_lent = self->scheduler->is_held = false;
    wakeup_ring(context_of(self)->wakeup);
}

static void abort_current(struct operation_runner *self)
{
    struct operation *operation = self->current;
    const struct job_context *context = context_of(self);

    discard_folder(self);
    if (self->drained && !context->closed)
        execution_graph_stop(self->graph);
    else if (self->halted && !context->closed)
        execution_graph_steer(self->graph, STEER_RESUME, operation->checkpoint);
    if (self->failure != NULL) {
        end(self, operation, self->failure);
    } else if (++operation->tries == TRIES_MAX) {
        end(self, operation, "the job restarted each time that it was tried");
    } else {
        operation->phase = OPERATION_WAITING;
        operation->deadline_ms = now_ms(self) + context->seams->config->client_timeout_ms;
    }
    leave(self);
}

static bool has_succeeded(const struct operation_runner *self, const struct step *step)
{
    if (step->begin == begin_round)
        return self->checkpoints->last_completed;
    if (self->failure != NULL || context_of(self)->closed)
        return false;
    return step->outlasts_restarts || !was_interrupted(self);
}

static void take_steps(struct operation_runner *self)
{
    for (const struct step *step; (step = *self->step) != NULL; self->step++) {
        if (!self->step_has_begun) {
            self->step_has_begun = true;
            self->step_began_ms = now_ms(self);
            if (step->begin != NULL)
                step->begin(self);
        }
        if (!step->is_over(self))
            return;
        self->step_has_begun = false;
        if (!has_succeeded(self, step)) {
            abort_current(self);
            return;
        }
    }
    end(self, self->current, NULL);
    leave(self);
}

/* Returns the oldest that is still waiting. */
static struct operation *expire(struct operation_runner *self)
{
    struct job_context *context = context_of(self);
    struct operation *operation, *oldest = NULL;

    DL_FOREACH (context->operations.all, operation) {
        if (operation->phase != OPERATION_WAITING)
            continue;
        if (context->closed || checkpoints_are_stopping(self->checkpoints))
            end(self, operation, "the job has ended");
        else if (now_ms(self) > operation->deadline_ms)
            end(self, operation,
                "it could not begin within client.timeout, since the job was not running or was "
                "busy with a checkpoint");
        else if (oldest == NULL)
            oldest = operation;
    }
    return oldest;
}

void runner_advance(struct operation_runner *self)
{
    struct operation *waiting;

    if (self->current != NULL)
        take_steps(self);
    waiting = expire(self);
    if (waiting != NULL && runner_is_idle(self) && (self->step = steps_for(self, waiting))) {
        waiting->phase = OPERATION_BEGUN;
        self->current = waiting;
        self->generation = self->graph->generation;
        self->checkpoints->is_lent = true;
        take_steps(self);
    }
    if (waiting != NULL || self->current != NULL)
        timer_start(self->tick, TICK_MS);
}

static void on_tick(void *arg)
{
    wakeup_ring(context_of(arg)->wakeup);
}

void runner_init(struct operation_runner *self, struct scheduler *scheduler)
{
    const struct jobmanager_seams *seams = scheduler->graph->context->seams;

    *self = (struct operation_runner){.graph = scheduler->graph,
                                      .checkpoints = scheduler->checkpoints,
                                      .scheduler = scheduler,
                                      .errands = {seams->loop, seams->fs, .owner = self},
                                      .tick = timer_new(seams->loop, on_tick, self)};
}

void runner_release(struct operation_runner *self)
{
    errands_abandon(&self->errands);
    timer_free(self->tick);
    free(self->failure);
}
