#include "jobmanager/jobmaster.h"

#include "jobmanager/job_metrics.h"
#include "jobmanager/operation_runner.h"

struct jobmaster {
    struct job_context *context;
    struct execution_graph graph;
    struct checkpoint_coordinator checkpoints;
    struct scheduler scheduler;
    struct operation_runner runner;
    struct job_metrics metrics;
    bool evacuating; /* some TaskManager of it is leaving */
    enum { WORKING, STOPPING_TASKS, RETIRING_WORKERS } stage;
    size_t workers_left; /* of those that are retiring */
};

static void reshape_taking(void *arg, struct job_spec *spec)
{
    struct jobmaster *master = arg;
    struct job_spec *before = master->context->rescaled;

    job_metrics_release(&master->metrics);
    master->context->spec = master->context->rescaled = spec;
    master->metrics = (struct job_metrics){.graph = spec->graph};
    execution_graph_reshape(&master->graph);
    job_spec_release(before);
}

struct jobmaster *jobmaster_new(struct job_context *context, struct slot_manager *slots,
                                const struct ha_job *stored)
{
    struct jobmaster *master = NEW(struct jobmaster);

    master->context = context;
    master->metrics.graph = context->spec->graph;
    execution_graph_init(&master->graph, context, slots, stored->attempts);
    checkpoints_init(&master->checkpoints, &master->graph, stored->checkpoint_counter,
                     stored->checkpoints);
    scheduler_init(&master->scheduler, &master->graph, &master->checkpoints);
    runner_init(&master->runner, &master->scheduler);
    master->runner.reshape_taking = reshape_taking;
    master->runner.arg = master;
    return master;
}

void jobmaster_free(struct jobmaster *master)
{
    if (master == NULL)
        return;
    job_metrics_release(&master->metrics);
    runner_release(&master->runner);
    scheduler_release(&master->scheduler);
    checkpoints_release(&master->checkpoints);
    execution_graph_release(&master->graph);
    free(master);
}

bool jobmaster_reserve_slots(struct jobmaster *master)
{
    return slot_pool_fill(&master->graph.pool);
}

void jobmaster_start(struct jobmaster *master)
{
    scheduler_start(&master->scheduler);
    checkpoints_start(&master->checkpoints);
    wakeup_ring(master->context->wakeup);
}

/* Tasks move after a checkpoint, if one can be had; a job that is about to finish stays. */
static bool is_time_to_evacuate(const struct jobmaster *master)
{
    const struct execution_graph *graph = &master->graph;

    if (master->context->closed || graph->regions_in[REGION_RECONCILING] > 0)
        return false;
    if (!execution_graph_is_whole(graph))
        return true;
    return checkpoints_request_is_served(&master->checkpoints) && !jobmaster_is_finished(master);
}

static void retire_workers(struct jobmaster *master)
{
    master->stage = RETIRING_WORKERS;
    for (struct lease *lease = master->graph.pool.leases; lease != NULL; lease = lease->hh.next) {
        lease->retiring = true;
        master->workers_left++;
        rpc_link_send(lease->taskmanager->link, RPC(RPC_RETIRE, .job = master->context->id));
    }
}

/* Takes NULL. */
static void note_worker_gone(struct jobmaster *master, struct lease *lease)
{
    if (lease == NULL || !lease->retiring)
        return;
    lease->retiring = false;
    master->workers_left--;
    wakeup_ring(master->context->wakeup);
}

void jobmaster_advance(struct jobmaster *master)
{
    if (master->stage == STOPPING_TASKS && master->graph.deployments == NULL)
        retire_workers(master);
    if (master->evacuating && is_time_to_evacuate(master)) {
        master->evacuating = false;
        scheduler_evacuate(&master->scheduler);
    }
    if (master->checkpoints.has_failed_too_often && !master->context->closed)
        scheduler_fail_checkpoints(&master->scheduler);
    master->checkpoints.has_failed_too_often = false;
    runner_advance(&master->runner);
    scheduler_advance(&master->scheduler);
    checkpoints_advance(&master->checkpoints);
}

bool jobmaster_adopt(struct jobmaster *master, struct registration *taskmanager,
                     rpc_held_deployments deployments)
{
    for (size_t i = 0; i < deployments.len; i++) {
        struct deployment *adopted =
            scheduler_adopt(&master->scheduler, taskmanager, &deployments.items[i]);

        if (adopted != NULL)
            checkpoints_repeat_notice(&master->checkpoints, adopted);
    }
    return slot_pool_lease(&master->graph.pool, taskmanager) != NULL;
}

static void send_program(const struct jobmaster *master, struct registration *taskmanager,
                         uint64_t offset)
{
    const struct buffer *program = &master->context->spec->program->bytes;
    size_t size;

    if (offset >= program->size)
        return;
    size = program->size - offset;
    if (size > RPC_PROGRAM_PIECE_BYTES)
        size = RPC_PROGRAM_PIECE_BYTES;
    rpc_link_send(taskmanager->link,
                  RPC(RPC_PROGRAM, .job = master->context->id,
                      .program = {offset, program->size, {program->data + offset, size}}));
}

void jobmaster_receive(struct jobmaster *master, struct registration *taskmanager,
                       const struct rpc_message *message)
{
    if (message->kind == RPC_REPORTS)
        scheduler_take_reports(&master->scheduler, taskmanager, &message->reports);
    else if (message->kind == RPC_ACK)
        checkpoints_take_ack(&master->checkpoints, taskmanager, &message->ack);
    else if (message->kind == RPC_COMMITTED)
        checkpoints_take_committed(&master->checkpoints, taskmanager, message->notice);
    else if (message->kind == RPC_WANTS_CHECKPOINT)
        checkpoints_take_want(&master->checkpoints, taskmanager, message->notice);
    else if (message->kind == RPC_METRICS)
        job_metrics_take(&master->metrics, &master->graph, taskmanager, &message->metrics);
    else if (message->kind == RPC_OUTPUT && message->output.collected)
        checkpoints_hasten(&master->checkpoints);
    else if (message->kind == RPC_FETCH)
        send_program(master, taskmanager, message->number);
    else if (message->kind == RPC_RETIRED)
        note_worker_gone(master, slot_pool_lease(&master->graph.pool, taskmanager));
}

void jobmaster_taskmanager_leaving(struct jobmaster *master, const struct registration *taskmanager)
{
    if (slot_pool_lease(&master->graph.pool, taskmanager) == NULL)
        return;
    master->evacuating = true;
    checkpoints_request(&master->checkpoints);
    wakeup_ring(master->context->wakeup);
}

void jobmaster_taskmanager_lost(struct jobmaster *master, const struct registration *taskmanager,
                                const struct error *why)
{
    struct lease *lease = slot_pool_lease(&master->graph.pool, taskmanager);

    note_worker_gone(master, lease);
    if (lease != NULL)
        scheduler_lose(&master->scheduler, lease, why);
}

void jobmaster_offer_slots(struct jobmaster *master)
{
    master->scheduler.may_place = true;
    scheduler_advance(&master->scheduler);
}

bool jobmaster_is_finished(const struct jobmaster *master)
{
    return checkpoints_are_final(&master->checkpoints);
}

bool jobmaster_is_settled(const struct jobmaster *master)
{
    return master->checkpoints.phase != CHECKPOINT_POINTING;
}

enum job_state jobmaster_end_state(const struct jobmaster *master)
{
    const ha_checkpoint *stop_point = checkpoints_stop_point(jobmaster_checkpoints(master));

    return stop_point != NULL ? checkpoint_end_state(stop_point) : JOB_FINISHED;
}

void jobmaster_settle(const struct jobmaster *master, ha_job_result *result)
{
    retention_settle(&master->checkpoints.retention, result);
}

void jobmaster_stop_tasks(struct jobmaster *master)
{
    uint64_t latest = master->checkpoints.view.latest_id;

    master->stage = STOPPING_TASKS;
    execution_graph_steer(&master->graph, STEER_ABANDON,
                          latest > 0 ? latest : master->context->record->origin.checkpoint);
    execution_graph_stop(&master->graph);
}

bool jobmaster_is_quiet(const struct jobmaster *master)
{
    return master->stage == RETIRING_WORKERS && master->workers_left == 0 &&
           master->checkpoints.errands.under_way == NULL &&
           master->checkpoints.retention.errands.under_way == NULL &&
           runner_is_idle(&master->runner);
}

void jobmaster_give_back_slots(struct jobmaster *master)
{
    slot_pool_trim(&master->graph.pool, false);
}

ha_checkpoints jobmaster_checkpoints(const struct jobmaster *master)
{
    return *master->checkpoints.retention.kept;
}

struct slot_pool *jobmaster_pool(struct jobmaster *master)
{
    return &master->graph.pool;
}

enum job_state jobmaster_state(const struct jobmaster *master)
{
    const struct execution_graph *graph = &master->graph;

    if (graph->regions_in[REGION_RECONCILING] > 0)
        return JOB_RECONCILING;
    if (execution_graph_is_whole(graph))
        return JOB_RUNNING;
    return graph->generation > 0 ? JOB_RESTARTING : JOB_CREATED;
}

static skink_str note_of(const struct jobmaster *master, struct arena *arena)
{
    const struct execution_graph *graph = &master->graph;
    skink_str failure = master->checkpoints.view.failure;

    if (graph->regions_in[REGION_WAITING] > 0 && graph->pool.lacking > graph->pool.manager->free)
        return arena_printf(arena, "waiting for slots: %u needed, %u free", graph->pool.lacking,
                            graph->pool.manager->free);
    if (failure.len > 0)
        return arena_printf(arena, "checkpoints are failing: %s", failure.ptr);
    return (skink_str){0};
}

void jobmaster_describe(const struct jobmaster *master, struct arena *arena, job_details *details)
{
    const job_graph *graph = master->context->spec->graph;

    details->summary.tasks = job_metrics_count(&master->graph);
    details->key_groups = graph->key_groups;
    details->summary.note = note_of(master, arena);
    details->summary.restarts = master->context->restarts;
    details->summary.checkpoints = master->checkpoints.view;
}

vertex_views jobmaster_vertices(const struct jobmaster *master, struct arena *arena)
{
    return job_metrics_describe(&master->metrics, &master->graph, arena);
}
