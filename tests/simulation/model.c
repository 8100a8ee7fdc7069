/* The model of a deployment. Those of a region pass a trigger on, and all fail when one stops. */
#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#include "tests/simulation/worker.h"

struct sim_attempt {
    uint64_t number;
    const char *restore_from;
    struct model **peers;
    uint32_t peer_count;
    uint32_t running;
    bool broken;
    struct sim_attempt *next;
};

/* A deployment. */
struct model {
    struct sim_worker *worker;
    struct sim_attempt *attempt;
    deployment_id id;
    uint32_t self;
    struct sim_task *tasks;
    size_t task_count;
    size_t slot_count;
    enum deployment_state state;
    bool told_to_stop;
    uint64_t checkpoint;
    uint64_t unhalted; /* no trigger up to this one halts it */
    struct model *prev, *next;
};

struct passed_trigger {
    struct model *to;
    checkpoint_trigger trigger;
};

static bool is_live(const struct model *model)
{
    return sim_worker_is_working(model->worker) && model->state < DEPLOYMENT_FAILED &&
           !model->told_to_stop;
}

static void enter(struct model *model, enum deployment_state state, task_failure failure)
{
    model->state = state;
    sim_worker_say(model->worker, WORKER_REPORT, skink_type_of(deployment_report),
                   &(deployment_report){model->id, state, failure});
}

/* ---- Ends ---- */

static void on_peer_lost(void *arg);

static bool has_first_strand(const struct model *model)
{
    return model->task_count > 0 && model->tasks[0].subtask == 0;
}

static void break_attempt(struct model *model)
{
    struct sim_attempt *attempt = model->attempt;
    struct sim_job *job = model->worker->job;

    if (attempt->broken)
        return;
    attempt->broken = true;
    job->interruptions += attempt->running == attempt->peer_count && !job->stored.ended;
    for (uint32_t i = 0; i < attempt->peer_count; i++)
        if (attempt->peers[i] != NULL && attempt->peers[i] != model)
            sim_worker_soon(attempt->peers[i]->worker, on_peer_lost, attempt->peers[i]);
}

static void on_stopped(void *arg)
{
    struct model *model = arg;
    const struct sim_plan *plan = &model->worker->job->plan;

    if (!sim_worker_is_working(model->worker) || model->state == DEPLOYMENT_STOPPED ||
        (plan->bug == SIM_NEVER_STOPS && has_first_strand(model)))
        return;
    DL_DELETE(model->worker->models, model);
    enter(model, DEPLOYMENT_STOPPED, (task_failure){0});
}

static void fail(struct model *model, enum error_retry retry, const char *message)
{
    if (!is_live(model))
        return;
    enter(model, DEPLOYMENT_FAILED, (task_failure){.retry = retry, .message = str_of(message)});
    break_attempt(model);
    sim_worker_soon(model->worker, on_stopped, model);
}

static void on_peer_lost(void *arg)
{
    fail(arg, RETRY_ALWAYS, "lost the connection to a peer");
}

void models_break(struct sim_worker *worker)
{
    struct model *model;

    DL_FOREACH (worker->models, model)
        break_attempt(model);
}

static void on_bug(void *arg)
{
    struct model *model = arg;
    struct sim_plan *plan = &model->worker->job->plan;

    if (!is_live(model) || plan->bug_count == 0)
        return;
    plan->bug_count--;
    if (plan->bug == SIM_SEGFAULTS)
        sim_worker_die(model->worker, SIGSEGV);
    else
        fail(model, RETRY_NEVER, "cannot read input \"/missing\"");
}

/* ---- Running ---- */

/* Ends it, or looks again when it may have ended. */
static void watch_input(void *arg)
{
    struct model *model = arg;
    int64_t records = model->worker->job->plan.records, left = 0;

    if (!is_live(model) || model->state != DEPLOYMENT_RUNNING || records == 0)
        return;
    for (const struct sim_task *task = model->tasks; task < model->tasks + model->task_count;
         task++) {
        if (task->is_halted)
            return;
        if (records - sim_task_position(task) > left)
            left = records - sim_task_position(task);
    }
    if (left > 0)
        sim_after(world_of(model->worker), model->worker->process, left, watch_input, model);
    else
        enter(model, DEPLOYMENT_ENDED, (task_failure){0});
}

static void set_halted(struct model *model, bool halted)
{
    if (model->task_count == 0 || model->tasks[0].is_halted == halted)
        return;
    sim_require(world_of(model->worker),
                halted || model->worker->job->stored.stop_point == NULL ||
                    model->checkpoint != model->worker->job->stored.checkpoint,
                "job %s runs on past its stop point", model->worker->job->id);
    for (size_t i = 0; i < model->task_count; i++)
        sim_task_set_halted(&model->tasks[i], halted);
    watch_input(model);
}

static void on_restore(void *arg)
{
    struct model *model = arg;
    struct sim_worker *worker = model->worker;
    const struct sim_plan *plan = &worker->job->plan;
    struct error error;

    if (model->attempt->broken)
        on_peer_lost(model);
    for (size_t i = 0; i < model->task_count && is_live(model); i++) {
        struct sim_task *task = &model->tasks[i];

        if (sim_task_restore(task, &worker->node->disk->fs, model->attempt->restore_from, &error))
            fail(model, RETRY_ALWAYS, error.message);
    }
    if (!is_live(model))
        return;
    model->attempt->running++;
    enter(model, DEPLOYMENT_RUNNING, (task_failure){0});
    if (plan->bug_count > 0 && has_first_strand(model))
        sim_after(world_of(worker), worker->process, plan->bug_after_ms, on_bug, model);
    watch_input(model);
}

static void print_line(struct sim_worker *worker)
{
    skink_bytes line;

    if (worker->printer == NULL)
        worker->printer = sim_printer_new(worker->job, worker->process);
    line = sim_print_line(worker->job->sim, worker->printer);
    worker->unacknowledged += (int64_t)line.len;
    sim_worker_say(worker, WORKER_OUTPUT, skink_type_of(skink_bytes), &line);
}

static void on_trigger(void *arg);

static void pass_trigger(struct model *from, struct model *to, const checkpoint_trigger *trigger)
{
    struct sim_world *world = world_of(from->worker);
    struct passed_trigger *passed = SIM_NEW(world, struct passed_trigger);

    if (to != from &&
        sim_cut_remaining_ms(world, from->worker->node->machine, to->worker->node->machine) > 0) {
        sim_worker_soon(from->worker, on_peer_lost, from);
        return;
    }
    *passed = (struct passed_trigger){to, *trigger};
    sim_worker_soon(to->worker, on_trigger, passed);
}

static void on_trigger(void *arg)
{
    const struct passed_trigger *passed = arg;
    struct model *model = passed->to;
    struct sim_worker *worker = model->worker;
    operator_snapshot *snapshots;
    checkpoint_ack ack = {.deployment = model->id, .checkpoint = passed->trigger.checkpoint};
    struct error error;

    if (!is_live(model) || ack.checkpoint <= model->checkpoint)
        return;
    set_halted(model, passed->trigger.halts && ack.checkpoint > model->unhalted);
    model->checkpoint = ack.checkpoint;
    pass_trigger(model, model->attempt->peers[(model->self + 1) % model->attempt->peer_count],
                 &passed->trigger);
    snapshots = ARENA_NEW(&world_of(worker)->arena, operator_snapshot, model->task_count);
    ack.operators = (operator_snapshots){snapshots, model->task_count};
    for (size_t i = 0; i < model->task_count; i++)
        if (sim_task_snapshot(&model->tasks[i], &worker->node->disk->fs, &passed->trigger,
                              &snapshots[i], &error) != 0)
            ack.declined = str_of(error.message);
    print_line(worker);
    if (ack.checkpoint != worker->job->plan.silent_checkpoint)
        sim_worker_say(worker, WORKER_ACK, skink_type_of(checkpoint_ack), &ack);
}

/* ---- Orders ---- */

static struct sim_attempt *attempt_of(struct sim_job *job, const deployment_plan *plan)
{
    struct sim_world *world = &job->sim->world;
    struct sim_attempt *attempt;

    LL_SEARCH_SCALAR(job->attempts[plan->id.region], attempt, number, plan->id.attempt);
    if (attempt == NULL) {
        attempt = SIM_NEW(world, struct sim_attempt);
        *attempt =
            (struct sim_attempt){.number = plan->id.attempt,
                                 .restore_from = arena_str(&world->arena, plan->restore_from).ptr,
                                 .peers = ARENA_NEW(&world->arena, struct model *, plan->peers.len),
                                 .peer_count = (uint32_t)plan->peers.len};
        LL_PREPEND(job->attempts[plan->id.region], attempt);
    }
    return attempt;
}

static bool check_plan(struct sim_worker *worker, const struct sim_attempt *attempt,
                       const deployment_plan *plan)
{
    struct sim_world *world = world_of(worker);
    const struct sim_job *job = worker->job;
    const struct model *model;

    DL_FOREACH (worker->models, model)
        sim_require(world, model->id.region != plan->id.region,
                    "job %s: a worker got an attempt before the last had stopped", job->id);
    sim_check_plan(job, plan, worker->parallelism);
    return sim_require(world,
                       plan->peers.len == attempt->peer_count && attempt->peers[plan->self] == NULL,
                       "job %s: an attempt was deployed twice", job->id);
}

static void check_slots(const struct sim_node *node)
{
    const struct sim_worker *worker;
    const struct model *model;
    size_t used = 0;

    DL_FOREACH (node->workers, worker)
        DL_FOREACH (worker->models, model)
            used += is_live(model) ? model->slot_count : 0;
    sim_require(&node->sim->world, used <= (size_t)node->sim->shape.slots,
                "m%d runs tasks in %zu slots", node->machine, used);
}

static void add_tasks(struct model *model, const deployment_plan *plan)
{
    const struct sim_worker *worker = model->worker;
    uint32_t strands = worker->job->plan.parallelism;

    model->tasks =
        ARENA_NEW(&world_of(worker)->arena, struct sim_task,
                  (size_t)worker->job->sim->shape.slots * (strands / worker->parallelism + 1));
    for (const task_placement *at = plan->tasks.items; at < plan->tasks.items + plan->tasks.len;
         at++) {
        if (at->peer != plan->self || at->vertex != 0)
            continue;
        CHECK(++model->slot_count <= (size_t)worker->job->sim->shape.slots);
        for (uint32_t strand = at->subtask; strand < strands; strand += worker->parallelism)
            model->tasks[model->task_count++] =
                (struct sim_task){worker->job, strand, plan->id.attempt, .is_halted = plan->halted};
    }
}

static void deploy(struct sim_worker *worker, const deployment_plan *plan)
{
    struct sim_world *world = world_of(worker);
    struct sim_attempt *attempt = attempt_of(worker->job, plan);
    struct model *model = SIM_NEW(world, struct model);

    if (!check_plan(worker, attempt, plan))
        return;
    *model =
        (struct model){.worker = worker, .attempt = attempt, .id = plan->id, .self = plan->self};
    add_tasks(model, plan);
    attempt->peers[plan->self] = model;
    DL_APPEND(worker->models, model);
    check_slots(worker->node);
    sim_worker_soon(worker, on_restore, model);
}

static struct model *find_live(struct sim_worker *worker, deployment_id id)
{
    struct model *model;

    DL_FOREACH (worker->models, model)
        if (model->id.region == id.region && model->id.attempt == id.attempt && is_live(model))
            break;
    return model;
}

static void stop(struct model *model)
{
    if (model == NULL)
        return;
    model->told_to_stop = true;
    break_attempt(model);
    sim_worker_soon(model->worker, on_stopped, model);
}

static void trigger(struct model *model, checkpoint_trigger order)
{
    if (model == NULL)
        return;
    sim_require(world_of(model->worker), order.checkpoint <= model->worker->job->stored.counter,
                "checkpoint id %" PRIu64 " was used before it was reserved", order.checkpoint);
    sim_require(world_of(model->worker),
                !order.at_least_once || (order.shared.len > 0 && !order.halts),
                "job %s: a savepoint or a rescaling is inexact", model->worker->job->id);
    model->worker->job->inexact_checkpoints += order.at_least_once;
    order.folder = arena_str(&world_of(model->worker)->arena, order.folder);
    order.shared = arena_str(&world_of(model->worker)->arena, order.shared);
    pass_trigger(model, model, &order);
}

static void commit(struct model *model, checkpoint_notice notice)
{
    if (model == NULL)
        return;
    for (size_t i = 0; i < model->task_count; i++)
        sim_task_commit(&model->tasks[i], notice.checkpoint);
    sim_worker_say(model->worker, WORKER_COMMITTED, skink_type_of(checkpoint_notice), &notice);
}

static void steer(struct model *model, deployment_steering order)
{
    if (model == NULL)
        return;
    if (order.kind == STEER_RESUME) {
        model->unhalted = order.checkpoint;
        if (model->checkpoint <= order.checkpoint && model->state != DEPLOYMENT_STARTING)
            set_halted(model, false);
    } else if (order.kind == STEER_DRAIN) {
        for (size_t i = 0; i < model->task_count; i++) {
            sim_task_set_halted(&model->tasks[i], false);
            model->tasks[i].is_drained = true;
        }
        enter(model, DEPLOYMENT_ENDED, (task_failure){0});
    } else {
        sim_require(world_of(model->worker),
                    model->worker->job->sim->judges_output_only ||
                        (model->worker->job->stored.ended &&
                         model->worker->job->stored.checkpoint <= order.checkpoint),
                    "job %s: a complete checkpoint was abandoned", model->worker->job->id);
    }
}

void models_obey(struct sim_worker *worker, uint32_t kind, const union worker_order *order)
{
    if (kind == WORKER_DEPLOY)
        deploy(worker, &order->plan);
    else if (kind == WORKER_STOP)
        stop(find_live(worker, order->id));
    else if (kind == WORKER_TRIGGER)
        trigger(find_live(worker, order->trigger.deployment), order->trigger);
    else if (kind == WORKER_COMMIT)
        commit(find_live(worker, order->notice.deployment), order->notice);
    else
        steer(find_live(worker, order->steering.deployment), order->steering);
}
