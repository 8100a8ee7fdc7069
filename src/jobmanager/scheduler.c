#include "jobmanager/scheduler.h"

#include <inttypes.h>

/* With no strategy chosen, a job that never completed a checkpoint ends at this many. */
enum { OWN_FAILURES_MAX = 3 };

/* ---- Failures ---- */

static void forget_cause(struct scheduler *scheduler)
{
    free(scheduler->cause);
    free(scheduler->cause_at);
    scheduler->cause = NULL;
    scheduler->cause_at = NULL;
    scheduler->weight = CAUSE_NONE;
}

static void suspect(struct scheduler *scheduler, enum cause_weight weight,
                    const task_failure *failure, const struct registration *taskmanager)
{
    if (weight <= scheduler->weight)
        return;
    forget_cause(scheduler);
    scheduler->weight = weight;
    scheduler->cause = RECORD_CLONE(task_failure, failure);
    if (taskmanager == NULL)
        return;
    scheduler->cause_at = xstrdup(taskmanager->address);
    scheduler->reporter = taskmanager->id;
}

static void blame(struct scheduler *scheduler, struct region *region)
{
    uint32_t attempt = scheduler->graph->attempts[region->index];

    region->own_failures += region->blamed_attempt != attempt;
    region->blamed_attempt = attempt;
    if (region->own_failures > scheduler->own_failures)
        scheduler->own_failures = region->own_failures;
}

/* Trouble costs nothing if it was found at a takeover, or if it follows from a planned stop. */
static void suspect_trouble(struct scheduler *scheduler, const struct deployment *deployment,
                            enum cause_weight weight, const task_failure *failure)
{
    const struct registration *taskmanager = deployment->lease->taskmanager;

    if (taskmanager->leaving) {
        if (scheduler->weight < weight)
            forget_cause(scheduler); /* that was a peer's view of this */
    } else if (deployment->region->state == REGION_DEPLOYED || scheduler->weight != CAUSE_NONE) {
        suspect(scheduler, weight, failure, taskmanager);
    }
}

static void fail(struct scheduler *scheduler, const struct deployment *deployment,
                 const task_failure *failure, bool worker_died)
{
    struct job_context *context = scheduler->graph->context;
    const struct registration *taskmanager = deployment->lease->taskmanager;
    struct region *region = deployment->region;

    if (context->closed)
        return;
    if (failure->retry == RETRY_NEVER) {
        job_context_add_failure(context, failure, taskmanager->address, taskmanager->id);
        job_context_doom(context, "trying again cannot help");
    } else if (failure->retry == RETRY_SOME) {
        blame(scheduler, region);
        suspect(scheduler, CAUSE_OWN_CODE, failure, taskmanager);
    } else {
        suspect_trouble(scheduler, deployment, worker_died ? CAUSE_WORKER_DIED : CAUSE_TROUBLE,
                        failure);
    }
    region_stop(scheduler->graph, region);
}

void scheduler_take_reports(struct scheduler *scheduler, const struct registration *taskmanager,
                            const rpc_reports *reports)
{
    struct execution_graph *graph = scheduler->graph;

    for (size_t i = 0; i < reports->reports.len; i++) {
        const deployment_report *report = &reports->reports.items[i];
        struct deployment *deployment = deployment_find(graph, taskmanager, report->id);

        if (deployment == NULL)
            continue;
        if (report->state == DEPLOYMENT_FAILED) {
            fail(scheduler, deployment, &report->failure, reports->worker_died);
        } else if (report->state == DEPLOYMENT_STOPPED) {
            region_stop(graph, deployment->region);
            deployment_remove(graph, deployment);
        } else {
            deployment_progress(graph, deployment, report->state);
        }
    }
}

void scheduler_fail_checkpoints(struct scheduler *scheduler)
{
    char *message = xprintf("more checkpoints have failed in a row than "
                            "execution.checkpointing.tolerable-failed-checkpoints allows: %s",
                            scheduler->checkpoints->view.failure.ptr);

    suspect(scheduler, CAUSE_CHECKPOINTS, &(task_failure){.message = str_of(message)}, NULL);
    execution_graph_stop(scheduler->graph);
    free(message);
}

void scheduler_lose(struct scheduler *scheduler, struct lease *lease, const struct error *why)
{
    struct execution_graph *graph = scheduler->graph;
    char *message = xprintf("lost TaskManager %s: %s", lease->taskmanager->address, why->message);

    while (lease->deployments != NULL) {
        struct region *region = lease->deployments->region;

        suspect_trouble(scheduler, lease->deployments, CAUSE_TASKMANAGER_LOST,
                        &(task_failure){.message = str_of(message)});
        deployment_remove(graph, lease->deployments);
        region_stop(graph, region);
    }
    slot_pool_lose(&graph->pool, lease);
    free(message);
}

void scheduler_evacuate(struct scheduler *scheduler)
{
    struct execution_graph *graph = scheduler->graph;

    for (const struct lease *lease = graph->pool.leases; lease != NULL; lease = lease->hh.next) {
        if (!lease->taskmanager->leaving)
            continue;
        for (const struct deployment *at = lease->deployments; at != NULL; at = at->lease_next)
            region_stop(graph, at->region);
    }
    slot_pool_trim(&graph->pool, true);
}

/*
 * Trouble may lie with one machine, or between two, and each try to find out takes a timeout. The
 * one that reports it may be the healthy one, so every other time chance picks.
 */
static uint64_t pick_to_shun(struct scheduler *scheduler)
{
    const struct lease *lease = scheduler->graph->pool.leases;
    uint32_t chance;

    loop_random(scheduler->strategy.loop, &chance, sizeof chance);
    if (scheduler->troubles++ % 2 == 0 || lease == NULL)
        return scheduler->reporter;
    for (chance %= HASH_COUNT(lease); chance > 0; chance--)
        lease = lease->hh.next;
    return lease->id;
}

/* A retry is immediate if the job has got anywhere since the last, or was not at fault. */
static void pause_if_due(struct scheduler *scheduler)
{
    uint64_t checkpoint = scheduler->checkpoints->view.latest_id;
    int64_t pause_ms;

    if (scheduler->weight == CAUSE_TASKMANAGER_LOST)
        return;
    if (scheduler->has_failed && scheduler->checkpoint_at_failure == checkpoint) {
        pause_ms = restart_strategy_pause_ms(&scheduler->strategy);
        log_info("job %s: trying again in %" PRId64 " ms", scheduler->graph->context->id, pause_ms);
        scheduler->pausing = true;
        timer_start(scheduler->pause, pause_ms);
    } else {
        scheduler->troubles = 0;
    }
    if (scheduler->weight == CAUSE_TROUBLE)
        scheduler->to_shun = pick_to_shun(scheduler);
    scheduler->has_failed = true;
    scheduler->checkpoint_at_failure = checkpoint;
}

static void judge(struct scheduler *scheduler)
{
    struct job_context *context = scheduler->graph->context;

    job_context_add_failure(context, scheduler->cause, scheduler->cause_at, scheduler->reporter);
    if (scheduler->own_failures >= OWN_FAILURES_MAX &&
        scheduler->checkpoints->view.latest_id == 0 &&
        !config_is_set(context->spec->config, "restart-strategy.type"))
        job_context_doom(context, "it failed three times before its first checkpoint");
    else if (scheduler->pausing)
        log_debug("job %s: that failure joins the restart under way", context->id);
    else if (!restart_strategy_allows(&scheduler->strategy))
        job_context_doom(context, "its restart strategy allows no further attempt");
    else
        pause_if_due(scheduler);
    forget_cause(scheduler);
}

static void on_pause_over(void *arg)
{
    struct scheduler *scheduler = arg;

    scheduler->pausing = false;
    wakeup_ring(scheduler->graph->context->wakeup);
}

/* ---- Adoption ---- */

struct deployment *scheduler_adopt(struct scheduler *scheduler, struct registration *taskmanager,
                                   const rpc_held_deployment *held)
{
    struct execution_graph *graph = scheduler->graph;
    deployment_id id = held->report.id;
    struct deployment *deployment = NULL;
    struct region *region = NULL;

    if (id.region < graph->region_count && id.attempt == graph->attempts[id.region] &&
        graph->regions[id.region].state == REGION_RECONCILING) {
        region = &graph->regions[id.region];
        deployment = deployment_adopt(graph, region, taskmanager, held);
    }
    if (deployment == NULL) {
        if (region != NULL)
            region_stop(graph, region);
        rpc_link_send(taskmanager->link,
                      RPC(RPC_STOP, .job = graph->context->id, .deployment = id));
        return NULL;
    }
    if (held->report.state >= DEPLOYMENT_FAILED) {
        fail(scheduler, deployment, &held->report.failure, false);
        return NULL;
    }
    deployment_progress(graph, deployment, held->report.state);
    region->adopted_slots += held->slots.len;
    if (region->adopted_slots == region->shape->slots.len)
        region_move(graph, region, REGION_DEPLOYED);
    return deployment;
}

/* Time counts only while this leader runs and the TaskManagers can learn of it. */
static void on_reconciliation_beat(void *arg)
{
    struct scheduler *scheduler = arg;
    struct execution_graph *graph = scheduler->graph;

    if (graph->regions_in[REGION_RECONCILING] == 0 || graph->context->closed) {
        heartbeat_stop(&scheduler->reconciliation);
        return;
    }
    if (!ha_view(graph->context->seams->ha)->connected)
        scheduler->reconciliation.silent_ms = 0;
    if (!heartbeat_timed_out(&scheduler->reconciliation))
        return;
    log_warn("job %s: %u of its %u regions were not found running", graph->context->id,
             graph->regions_in[REGION_RECONCILING], graph->region_count);
    for (uint32_t r = 0; r < graph->region_count; r++)
        if (graph->regions[r].state == REGION_RECONCILING)
            region_stop(graph, &graph->regions[r]);
}

/* ---- Deployment ---- */

static void on_attempts_stored(void *arg, const struct error *refusal)
{
    struct scheduler *scheduler = arg;
    struct execution_graph *graph = scheduler->graph;
    struct job_context *context = graph->context;
    skink_str restore_from = str_of(scheduler->checkpoints->latest_metadata);
    uint32_t deployed = 0;

    if (refusal != NULL)
        job_context_fail(context, refusal);
    for (uint32_t r = 0; r < graph->region_count; r++) {
        struct region *region = &graph->regions[r];

        if (region->state != REGION_STORING)
            continue;
        if (!context->closed && slot_pool_is_sound(&graph->pool, region->shape->slots)) {
            region_deploy(graph, region, restore_from,
                          checkpoints_are_stopping(scheduler->checkpoints));
            deployed++;
        } else {
            slot_pool_let_go(&graph->pool, region->shape->slots);
            region_move(graph, region, REGION_WAITING);
            scheduler->may_place = true;
        }
    }
    if (deployed == 0)
        return;
    log_info("job %s: deployed %u of its %u regions%s" STR_FORMAT, context->id, deployed,
             graph->region_count, restore_from.len > 0 ? " from " : "", STR_ARG(restore_from));
    checkpoints_note_restore(scheduler->checkpoints);
}

static void place_regions(struct execution_graph *graph, bool with_devices)
{
    for (uint32_t r = 0; r < graph->region_count; r++) {
        struct region *region = &graph->regions[r];
        slot_list slots = region->shape->slots;
        bool needs_devices = false;

        if (region->state != REGION_WAITING)
            continue;
        for (size_t i = 0; i < slots.len; i++)
            needs_devices |= graph->pool.slots[slots.items[i]].resource.len > 0;
        if (needs_devices == with_devices && slot_pool_hold(&graph->pool, slots)) {
            graph->attempts[r]++;
            region_move(graph, region, REGION_STORING);
        }
    }
}

static void store_attempts(struct scheduler *scheduler)
{
    const struct execution_graph *graph = scheduler->graph;
    const struct job_context *context = graph->context;
    struct buffer history = {0};

    job_context_seal_history(context, &history);
    ha_set_attempts(
        context->seams->ha, context->id, (ha_attempts){graph->attempts, graph->region_count},
        context->spec->parallelisms, buffer_bytes(&history), on_attempts_stored, scheduler);
    buffer_free(&history);
}

static void place_waiting_regions(struct scheduler *scheduler)
{
    struct execution_graph *graph = scheduler->graph;

    scheduler->may_place = false;
    slot_pool_trim(&graph->pool, true);
    slot_pool_shun(&graph->pool, scheduler->to_shun);
    scheduler->to_shun = 0;
    /* Any slot will do for the others, so they must not take those beside the devices first. */
    place_regions(graph, true);
    place_regions(graph, false);
    /* Two jobs that each kept half of what they need would wait for each other. */
    if (graph->regions_in[REGION_WAITING] > 0)
        slot_pool_trim(&graph->pool, false);
    if (graph->regions_in[REGION_STORING] > 0)
        store_attempts(scheduler);
}

static void restart_stopped_regions(struct scheduler *scheduler)
{
    struct execution_graph *graph = scheduler->graph;

    graph->context->restarts++;
    scheduler->may_place = true;
    for (uint32_t r = 0; r < graph->region_count; r++)
        if (graph->regions[r].state == REGION_STOPPED)
            region_move(graph, &graph->regions[r], REGION_WAITING);
}

void scheduler_advance(struct scheduler *scheduler)
{
    const struct job_context *context = scheduler->graph->context;
    const uint32_t *regions_in = scheduler->graph->regions_in;

    if (context->closed || regions_in[REGION_STOPPING] > 0)
        return;
    if (scheduler->weight != CAUSE_NONE)
        judge(scheduler);
    /* A region that is yet to be reported may turn out to have the slots of another. */
    if (context->closed || regions_in[REGION_RECONCILING] > 0 || scheduler->is_held)
        return;
    if (regions_in[REGION_STOPPED] > 0 && !scheduler->pausing)
        restart_stopped_regions(scheduler);
    if (regions_in[REGION_WAITING] > 0 && regions_in[REGION_STORING] == 0 && scheduler->may_place)
        place_waiting_regions(scheduler);
}

void scheduler_init(struct scheduler *scheduler, struct execution_graph *graph,
                    struct checkpoint_coordinator *checkpoints)
{
    struct loop *loop = graph->context->seams->loop;

    *scheduler = (struct scheduler){
        .graph = graph,
        .checkpoints = checkpoints,
        .strategy = {.loop = loop, .config = graph->context->spec->config},
        .pause = timer_new(loop, on_pause_over, scheduler),
        .may_place = true,
    };
}

void scheduler_start(struct scheduler *scheduler)
{
    const struct jobmanager_seams *seams = scheduler->graph->context->seams;

    heartbeat_start(&scheduler->reconciliation, seams->loop, seams->config, on_reconciliation_beat,
                    scheduler);
}

void scheduler_release(struct scheduler *scheduler)
{
    heartbeat_stop(&scheduler->reconciliation);
    timer_free(scheduler->pause);
    restart_strategy_release(&scheduler->strategy);
    forget_cause(scheduler);
}
