#include "jobmanager/topology.h"

#include "base/limits.h"

/* Tasks are numbered by vertex and subtask. */
struct builder {
    const job_graph *graph;
    struct arena scratch;
    uint32_t task_count;
    uint32_t *first_task; /* of each vertex */
    uint32_t *first_slot; /* of each vertex's slot sharing group */
    uint32_t *parent;     /* of each task: a forest, with the lowest task of a region as its root */
};

static uint32_t root_of(struct builder *builder, uint32_t task)
{
    uint32_t *parent = builder->parent;

    while (parent[task] != task) {
        parent[task] = parent[parent[task]];
        task = parent[task];
    }
    return task;
}

static void join(struct builder *builder, uint32_t a, uint32_t b)
{
    a = root_of(builder, a);
    b = root_of(builder, b);
    builder->parent[a > b ? a : b] = a > b ? b : a;
}

static void join_along(struct builder *builder, const graph_edge *edge)
{
    uint32_t from = builder->first_task[edge->from_vertex];
    uint32_t to = builder->first_task[edge->to_vertex];

    for (uint32_t i = 0; i < builder->graph->vertices.items[edge->from_vertex].parallelism; i++) {
        struct subtask_range consumers = graph_edge_consumers(builder->graph, edge, i);

        if (i > 0 && graph_edge_is_all_to_all(edge))
            consumers.count = 1; /* the first producer has joined them all */
        for (uint32_t k = 0; k < consumers.count; k++)
            join(builder, from + i, to + consumers.first + k);
    }
}

/* Each group gets as many slots as its widest vertex has subtasks. Returns their sum. */
static uint32_t number_slots(struct builder *builder)
{
    graph_vertices vertices = builder->graph->vertices;
    bool *numbered = ARENA_NEW(&builder->scratch, bool, vertices.len);
    uint32_t count = 0;

    for (size_t first = 0; first < vertices.len; first++) {
        uint32_t width = 0;

        if (numbered[first])
            continue;
        for (size_t v = first; v < vertices.len; v++) {
            if (!str_equal(vertices.items[v].slot_group, vertices.items[first].slot_group))
                continue;
            numbered[v] = true;
            builder->first_slot[v] = count;
            if (vertices.items[v].parallelism > width)
                width = vertices.items[v].parallelism;
        }
        count += width;
    }
    return count;
}

static void gather_tasks(struct builder *builder, struct arena *arena, struct topology *topology)
{
    graph_vertices vertices = builder->graph->vertices;
    uint32_t *region_of = ARENA_NEW(&builder->scratch, uint32_t, builder->task_count);
    uint32_t *sizes = ARENA_NEW(&builder->scratch, uint32_t, builder->task_count);

    for (uint32_t task = 0; task < builder->task_count; task++) {
        uint32_t root = root_of(builder, task);

        region_of[task] = root == task ? topology->region_count++ : region_of[root];
        sizes[region_of[task]]++;
    }
    topology->regions = ARENA_NEW(arena, struct topology_region, topology->region_count);
    for (uint32_t r = 0; r < topology->region_count; r++)
        topology->regions[r].tasks = ARENA_NEW(arena, struct topology_task, sizes[r]);
    for (uint32_t v = 0; v < vertices.len; v++) {
        for (uint32_t i = 0; i < vertices.items[v].parallelism; i++) {
            struct topology_region *region =
                &topology->regions[region_of[builder->first_task[v] + i]];

            region->tasks[region->task_count++] =
                (struct topology_task){v, i, builder->first_slot[v] + i};
        }
    }
}

static void gather_slots(struct builder *builder, struct arena *arena, struct topology *topology)
{
    uint32_t *listed_by = ARENA_NEW(&builder->scratch, uint32_t, topology->slot_count);

    for (uint32_t r = 0; r < topology->region_count; r++) {
        struct topology_region *region = &topology->regions[r];
        uint32_t *slots = ARENA_NEW(arena, uint32_t, region->task_count);

        region->slots.items = slots;
        for (uint32_t t = 0; t < region->task_count; t++) {
            uint32_t slot = region->tasks[t].slot;

            if (listed_by[slot] != r + 1)
                slots[region->slots.len++] = slot;
            listed_by[slot] = r + 1;
        }
    }
}

static int note_need(struct topology *topology, uint32_t slot, const graph_operator *op,
                     struct error *error)
{
    skink_str *resource = &topology->resources[slot];
    uint32_t i = 0;

    if (str_equal(*resource, op->resource))
        return 0;
    if (resource->len > 0) {
        error_set(error, ERROR_INVALID,
                  "\"%s\" needs the external resource \"%s\", in a slot that has \"%s\" already",
                  op->name.ptr, op->resource.ptr, resource->ptr);
        return error_hint(error, "A slot has one device. Give the operator another .slot_group.");
    }
    while (i < topology->need_count && !str_equal(topology->needs[i].resource, op->resource))
        i++;
    if (i == LIMIT_RESOURCES)
        return error_set(error, ERROR_INVALID, "the job needs over %d external resources",
                         LIMIT_RESOURCES);
    topology->need_count += i == topology->need_count;
    topology->needs[i].resource = *resource = op->resource;
    topology->needs[i].slots++;
    return 0;
}

static int gather_needs(const struct builder *builder, struct arena *arena,
                        struct topology *topology, struct error *error)
{
    topology->resources = ARENA_NEW(arena, skink_str, topology->slot_count);
    topology->needs = ARENA_NEW(arena, struct topology_need, LIMIT_RESOURCES);
    for (size_t v = 0; v < builder->graph->vertices.len; v++) {
        const graph_vertex *vertex = &builder->graph->vertices.items[v];

        for (size_t k = 0; k < vertex->operators.len; k++) {
            const graph_operator *op = &vertex->operators.items[k];

            for (uint32_t i = 0; op->resource.len > 0 && i < vertex->parallelism; i++)
                if (note_need(topology, builder->first_slot[v] + i, op, error) != 0)
                    return -1;
        }
    }
    return 0;
}

int topology_build(const job_graph *graph, struct arena *arena, struct topology *topology,
                   struct error *error)
{
    struct builder builder = {.graph = graph};
    int status;

    for (size_t v = 0; v < graph->vertices.len; v++)
        builder.task_count += graph->vertices.items[v].parallelism;
    if (builder.task_count == 0 || builder.task_count > LIMIT_TASKS)
        return error_set(error, ERROR_INVALID, "the job has %u tasks, and must have from 1 to %d",
                         builder.task_count, LIMIT_TASKS);

    builder.first_task = ARENA_NEW(&builder.scratch, uint32_t, graph->vertices.len);
    builder.first_slot = ARENA_NEW(&builder.scratch, uint32_t, graph->vertices.len);
    builder.parent = ARENA_NEW(&builder.scratch, uint32_t, builder.task_count);
    for (size_t v = 1; v < graph->vertices.len; v++)
        builder.first_task[v] =
            builder.first_task[v - 1] + graph->vertices.items[v - 1].parallelism;
    for (uint32_t task = 0; task < builder.task_count; task++)
        builder.parent[task] = task;
    for (size_t e = 0; e < graph->edges.len; e++)
        join_along(&builder, &graph->edges.items[e]);

    *topology = (struct topology){.slot_count = number_slots(&builder)};
    gather_tasks(&builder, arena, topology);
    gather_slots(&builder, arena, topology);
    status = gather_needs(&builder, arena, topology, error);
    arena_free(&builder.scratch);
    return status;
}
