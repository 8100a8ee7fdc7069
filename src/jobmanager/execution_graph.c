#include "jobmanager/execution_graph.h"

#include <utlist.h>

static slot_list slots_of(const struct deployment *deployment)
{
    return (slot_list){BUFFER_ITEMS(&deployment->slots, uint32_t),
                       BUFFER_COUNT(&deployment->slots, uint32_t)};
}

void execution_graph_init(struct execution_graph *graph, struct job_context *context,
                          struct slot_manager *slots, ha_attempts attempts)
{
    const struct topology *topology = &context->spec->topology;

    *graph = (struct execution_graph){.context = context,
                                      .regions = NEW_ARRAY(struct region, topology->region_count),
                                      .attempts = NEW_ARRAY(uint32_t, topology->region_count),
                                      .region_count = topology->region_count};
    slot_pool_init(&graph->pool, slots, context->id, topology);
    for (uint32_t r = 0; r < graph->region_count; r++) {
        graph->attempts[r] = attempts.len > 0 ? attempts.items[r] : 0;
        graph->regions[r] =
            (struct region){.index = r,
                            .state = graph->attempts[r] > 0 ? REGION_RECONCILING : REGION_WAITING,
                            .shape = &topology->regions[r]};
        graph->regions[r].entered[graph->regions[r].state] = loop_wall_ms(context->seams->loop);
        graph->regions_in[graph->regions[r].state]++;
    }
}

void execution_graph_release(struct execution_graph *graph)
{
    struct deployment *deployment, *next;

    HASH_ITER (hh, graph->deployments, deployment, next)
        deployment_remove(graph, deployment);
    slot_pool_release(&graph->pool);
    free(graph->regions);
    free(graph->attempts);
}

void execution_graph_reshape(struct execution_graph *graph)
{
    struct slot_manager *slots = graph->pool.manager;
    uint64_t generation = graph->generation;
    uint32_t highest = 0;

    CHECK(graph->deployments == NULL);
    for (uint32_t r = 0; r < graph->region_count; r++)
        highest = graph->attempts[r] > highest ? graph->attempts[r] : highest;
    slot_pool_trim(&graph->pool, false);
    execution_graph_release(graph);
    execution_graph_init(graph, graph->context, slots, (ha_attempts){0});
    graph->generation = generation + 1;
    for (uint32_t r = 0; r < graph->region_count; r++)
        graph->attempts[r] = highest;
    slot_pool_fill(&graph->pool);
}

void region_move(struct execution_graph *graph, struct region *region, enum region_state state)
{
    graph->regions_in[region->state]--;
    graph->regions_in[state]++;
    region->state = state;
    region->entered[state] = loop_wall_ms(graph->context->seams->loop);
    wakeup_ring(graph->context->wakeup);
}

static struct deployment *add_deployment(struct execution_graph *graph, struct region *region,
                                         struct lease *lease)
{
    struct deployment *deployment = NEW(struct deployment);

    *deployment = (struct deployment){.key = {lease->id, region->index},
                                      .id = {region->index, graph->attempts[region->index]},
                                      .region = region,
                                      .lease = lease};
    HASH_ADD(hh, graph->deployments, key, sizeof deployment->key, deployment);
    DL_APPEND2(region->deployments, deployment, region_prev, region_next);
    DL_APPEND2(lease->deployments, deployment, lease_prev, lease_next);
    graph->deployments_in[DEPLOYMENT_STARTING]++;
    return deployment;
}

/* Makes a deployment on each TaskManager that has some of the region's slots. */
static str_list divide(struct execution_graph *graph, struct region *region, struct arena *arena)
{
    slot_list slots = region->shape->slots;
    skink_str *peers = ARENA_NEW(arena, skink_str, slots.len);
    uint32_t count = 0;

    for (size_t i = 0; i < slots.len; i++) {
        struct lease *lease = graph->pool.slots[slots.items[i]].lease;

        if (lease->newest == NULL) {
            lease->newest = add_deployment(graph, region, lease);
            lease->newest->peer = count;
            peers[count++] = str_of(lease->taskmanager->address);
        }
        BUFFER_PUSH(&lease->newest->slots, uint32_t, slots.items[i]);
    }
    return (str_list){peers, count};
}

static device_grants grants_of(const struct slot_pool *pool, slot_list slots, struct arena *arena)
{
    device_grant *grants = ARENA_NEW(arena, device_grant, slots.len);
    size_t count = 0;

    for (size_t i = 0; i < slots.len; i++) {
        const struct device *device = pool->slots[slots.items[i]].device;

        if (device != NULL)
            grants[count++] = (device_grant){slots.items[i], device - device->offer->devices};
    }
    return (device_grants){grants, count};
}

static void send_plan(const struct execution_graph *graph, const struct deployment *deployment,
                      const deployment_plan *plan)
{
    const struct job_context *context = graph->context;
    struct lease *lease = deployment->lease;
    struct buffer encoded = {0};
    struct arena arena = {0};

    if (!lease->knows_job)
        rpc_link_send(
            lease->taskmanager->link,
            RPC(RPC_JOB, .job = context->id,
                .description = {buffer_bytes(&context->spec->sealed_graph->bytes),
                                str_of(context->spec->program->hex), context->record->attached,
                                graph_settings_of(context->spec->config, &arena)}));
    lease->knows_job = true;
    record_encode(skink_type_of(deployment_plan), plan, &encoded);
    rpc_link_send(lease->taskmanager->link,
                  RPC(RPC_DEPLOY, .job = context->id,
                      .deploy = {plan->id, slots_of(deployment), buffer_bytes(&encoded),
                                 grants_of(&graph->pool, slots_of(deployment), &arena)}));
    arena_free(&arena);
    buffer_free(&encoded);
}

static bool is_in(skink_str file, skink_str folder)
{
    return folder.len > 0 && file.len == folder.len + strlen("/" CHECKPOINT_METADATA_NAME) &&
           memcmp(file.ptr, folder.ptr, folder.len) == 0;
}

void region_deploy(struct execution_graph *graph, struct region *region, skink_str restore_from,
                   bool halted)
{
    const struct topology_region *shape = region->shape;
    struct arena arena = {0};
    task_placement *tasks = ARENA_NEW(&arena, task_placement, shape->task_count);
    deployment_plan plan = {.tasks = {tasks, shape->task_count},
                            .restore_from = restore_from,
                            .halted = halted,
                            .submitted_ms = graph->context->record->submitted_ms,
                            .from_savepoint =
                                is_in(restore_from, graph->context->record->origin.folder)};

    CHECK(region->state == REGION_STORING && region->deployments == NULL);
    plan.peers = divide(graph, region, &arena);
    for (uint32_t t = 0; t < shape->task_count; t++) {
        const struct topology_task *task = &shape->tasks[t];
        const struct pool_slot *slot = &graph->pool.slots[task->slot];

        tasks[t] =
            (task_placement){task->vertex, task->subtask, slot->lease->newest->peer,
                             slot->device != NULL ? slot->device->offered->index : (skink_str){0}};
    }
    for (struct deployment *at = region->deployments; at != NULL; at = at->region_next) {
        plan.id = at->id;
        plan.self = at->peer;
        send_plan(graph, at, &plan);
        at->lease->newest = NULL;
    }
    region_move(graph, region, REGION_DEPLOYED);
    arena_free(&arena);
}

struct deployment *deployment_adopt(struct execution_graph *graph, struct region *region,
                                    struct registration *taskmanager,
                                    const rpc_held_deployment *held)
{
    slot_list slots = held->slots;
    struct lease *lease = slot_pool_adopt(&graph->pool, taskmanager, slots, held->grants);
    struct deployment *deployment;

    if (lease == NULL)
        return NULL;
    lease->knows_job = true;
    deployment = add_deployment(graph, region, lease);
    buffer_append(&deployment->slots, slots.items, slots.len * sizeof *slots.items);
    return deployment;
}

void region_stop(struct execution_graph *graph, struct region *region)
{
    if (region->state != REGION_RECONCILING && region->state != REGION_DEPLOYED)
        return;
    graph->generation++;
    region_move(graph, region, region->deployments != NULL ? REGION_STOPPING : REGION_STOPPED);
    for (const struct deployment *at = region->deployments; at != NULL; at = at->region_next)
        rpc_link_send(at->lease->taskmanager->link,
                      RPC(RPC_STOP, .job = graph->context->id, .deployment = at->id));
}

void execution_graph_stop(struct execution_graph *graph)
{
    for (uint32_t r = 0; r < graph->region_count; r++)
        region_stop(graph, &graph->regions[r]);
}

void deployment_steer(const struct execution_graph *graph, const struct deployment *deployment,
                      enum steering_kind kind, uint64_t checkpoint)
{
    rpc_link_send(
        deployment->lease->taskmanager->link,
        RPC(RPC_STEER, .job = graph->context->id, .steering = {deployment->id, kind, checkpoint}));
}

void execution_graph_steer(const struct execution_graph *graph, enum steering_kind kind,
                           uint64_t checkpoint)
{
    for (const struct deployment *at = graph->deployments; at != NULL; at = at->hh.next)
        deployment_steer(graph, at, kind, checkpoint);
}

static struct deployment *find_by_key(const struct execution_graph *graph,
                                      struct deployment_key key)
{
    struct deployment *deployment;

    HASH_FIND(hh, graph->deployments, &key, sizeof key, deployment);
    return deployment;
}

struct deployment *deployment_find(const struct execution_graph *graph,
                                   const struct registration *taskmanager, deployment_id id)
{
    struct deployment *deployment =
        find_by_key(graph, (struct deployment_key){taskmanager->id, id.region});

    return deployment != NULL && deployment->id.attempt == id.attempt ? deployment : NULL;
}

void deployment_progress(struct execution_graph *graph, struct deployment *deployment,
                         enum deployment_state state)
{
    if (state <= deployment->state || state > DEPLOYMENT_ENDED)
        return;
    graph->deployments_in[deployment->state]--;
    graph->deployments_in[state]++;
    deployment->state = state;
    deployment->progressed = loop_wall_ms(graph->context->seams->loop);
    wakeup_ring(graph->context->wakeup);
}

void deployment_remove(struct execution_graph *graph, struct deployment *deployment)
{
    struct region *region = deployment->region;

    slot_pool_let_go(&graph->pool, slots_of(deployment));
    graph->deployments_in[deployment->state]--;
    HASH_DEL(graph->deployments, deployment);
    DL_DELETE2(region->deployments, deployment, region_prev, region_next);
    DL_DELETE2(deployment->lease->deployments, deployment, lease_prev, lease_next);
    buffer_free(&deployment->slots);
    free(deployment);
    if (region->deployments == NULL && region->state == REGION_STOPPING)
        region_move(graph, region, REGION_STOPPED);
}

const struct deployment *deployment_in_slot(const struct execution_graph *graph,
                                            const struct region *region, uint32_t slot)
{
    const struct lease *lease = graph->pool.slots[slot].lease;

    return lease != NULL ? find_by_key(graph, (struct deployment_key){lease->id, region->index})
                         : NULL;
}
