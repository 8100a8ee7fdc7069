#include "jobmanager/rescaling.h"

#include "jobmanager/provisioner.h"

/* It borrows all that stays the same. */
static job_graph resized(const job_graph *graph, ha_parallelisms parallelisms, struct arena *arena)
{
    job_graph copy = *graph;
    graph_vertex *vertices =
        arena_copy(arena, graph->vertices.items, graph->vertices.len * sizeof *vertices);
    graph_edge *edges = arena_copy(arena, graph->edges.items, graph->edges.len * sizeof *edges);

    for (size_t v = 0; v < graph->vertices.len; v++)
        vertices[v].parallelism = parallelisms.items[v];
    for (graph_edge *edge = edges; edge < edges + graph->edges.len; edge++)
        if (edge->partitioner == SKINK_FORWARD &&
            vertices[edge->from_vertex].parallelism != vertices[edge->to_vertex].parallelism)
            edge->partitioner = SKINK_REBALANCE;
    copy.vertices.items = vertices;
    copy.edges.items = edges;
    return copy;
}

bool rescaling_changes(const job_graph *graph, ha_parallelisms parallelisms)
{
    for (size_t v = 0; v < graph->vertices.len; v++)
        if (graph->vertices.items[v].parallelism != parallelisms.items[v])
            return true;
    return false;
}

struct job_spec *rescaling_apply(const struct job_spec *spec, ha_parallelisms parallelisms,
                                 struct error *error)
{
    struct job_spec *submitted =
        spec->submitted != NULL ? spec->submitted : (struct job_spec *)spec;
    struct job_spec *rescaled;
    job_graph graph;

    if (parallelisms.len != spec->graph->vertices.len) {
        error_set(error, ERROR_CORRUPT, "its stored parallelisms do not fit its graph");
        return NULL;
    }
    rescaled =
        job_spec_new_taking(hashed_bytes_share(spec->program), hashed_bytes_new((skink_bytes){0}));
    rescaled->submitted = job_spec_share(submitted);
    rescaled->config = submitted->config;
    rescaled->parallelisms = (ha_parallelisms){
        arena_copy(&rescaled->arena, parallelisms.items, parallelisms.len * sizeof(uint32_t)),
        parallelisms.len};
    graph = resized(submitted->graph, parallelisms, &rescaled->arena);
    job_graph_seal(&graph, &rescaled->sealed_graph->bytes);
    if (job_spec_open(rescaled, error) == 0)
        return rescaled;
    job_spec_release(rescaled);
    return NULL;
}

/* ---- Choosing ---- */

struct choice {
    const job_graph *graph;
    const struct jobmanager_seams *seams;
    const struct slot_pool *pool;
    struct parallelism_range *ranges;
    uint32_t *chosen;
    struct arena arena;
};

static int read_range(const job_graph *graph, size_t v, const struct operation_request *request,
                      struct parallelism_range *range, struct error *error)
{
    const graph_vertex *vertex = &graph->vertices.items[v];
    uint32_t max = graph_vertex_max_parallelism(graph, vertex);

    if (request->ranges != NULL)
        *range = request->ranges[v];
    else if (vertex->own_parallelism == 0)
        *range = (struct parallelism_range){request->parallelism, request->parallelism};
    if (range->most == 0)
        *range = (struct parallelism_range){vertex->parallelism, vertex->parallelism};
    if (range->most == PARALLELISM_UNBOUNDED)
        range->most = max;
    if (range->most > max || range->least > max) {
        error_set(error, ERROR_INVALID,
                  "parallelism %u is above the maximum of \"%s\", which is %u",
                  range->most > max ? range->most : range->least, vertex->name.ptr, max);
        return error_hint(error,
                          max < graph->key_groups
                              ? "One of its operators has a parallelism of 1 of its own."
                              : "That is pipeline.max-parallelism, which a job's state keeps "
                                "for good.");
    }
    return 0;
}

static int read_ranges(struct choice *choice, const struct operation_request *request,
                       struct error *error)
{
    graph_vertices vertices = choice->graph->vertices;
    bool any_follows = false;

    for (size_t v = 0; v < vertices.len; v++) {
        if (read_range(choice->graph, v, request, &choice->ranges[v], error) != 0)
            return -1;
        any_follows |= vertices.items[v].own_parallelism == 0;
    }
    if (request->ranges != NULL || any_follows)
        return 0;
    error_set(error, ERROR_INVALID, "each chain has an operator with a parallelism of its own");
    return error_hint(error, "Set that of each through PUT /jobs/ID/resource-requirements, or stop "
                             "the job with a savepoint and start it at another parallelism.");
}

/* Gives each vertex what is nearest to `width` in its range. Fails if that is out of reach. */
static int try_width(struct choice *choice, uint32_t width, struct error *error)
{
    size_t count = choice->graph->vertices.len;
    struct arena arena = {0};
    struct topology topology;
    job_graph graph;
    int status;

    for (size_t v = 0; v < count; v++) {
        struct parallelism_range range = choice->ranges[v];

        choice->chosen[v] = width < range.least  ? range.least
                            : width > range.most ? range.most
                                                 : width;
    }
    graph = resized(choice->graph, (ha_parallelisms){choice->chosen, count}, &arena);
    status = topology_build(&graph, &arena, &topology, error);
    if (status == 0)
        status = provisioner_check_reach(choice->seams, choice->pool, &topology, error);
    arena_free(&arena);
    return status;
}

static int choose_widest(struct choice *choice, struct error *error)
{
    uint32_t fits = 1, too_wide = choice->graph->key_groups + 1;

    if (try_width(choice, 1, error) != 0)
        return -1;
    while (fits + 1 < too_wide) {
        uint32_t width = (fits + too_wide) / 2;

        *(try_width(choice, width, &(struct error){0}) == 0 ? &fits : &too_wide) = width;
    }
    return try_width(choice, fits, error);
}

static bool has_loop_tail(const graph_vertex *vertex)
{
    for (size_t i = 0; i < vertex->operators.len; i++)
        if (str_is(vertex->operators.items[i].kind, "iteration-tail"))
            return true;
    return false;
}

/* A tail hands records straight to the head in its slot, which is the loop's first vertex. */
static int check_loops(const struct choice *choice, struct error *error)
{
    const graph_vertex *vertices = choice->graph->vertices.items;

    for (size_t tail = 0; tail < choice->graph->vertices.len; tail++) {
        size_t head = 0;

        if (!has_loop_tail(&vertices[tail]))
            continue;
        while (vertices[head].loop != vertices[tail].loop)
            head++;
        if (choice->chosen[head] != choice->chosen[tail])
            return error_set(error, ERROR_INVALID,
                             "\"%s\" and \"%s\" are the ends of an iteration, and need the same "
                             "parallelism",
                             vertices[head].name.ptr, vertices[tail].name.ptr);
    }
    return 0;
}

ha_parallelisms *rescaling_choose(const job_graph *graph, const struct operation_request *request,
                                  const struct jobmanager_seams *seams,
                                  const struct slot_pool *pool, struct error *error)
{
    size_t count = graph->vertices.len;
    struct choice choice = {.graph = graph, .seams = seams, .pool = pool};
    ha_parallelisms *chosen = NULL;

    choice.ranges = ARENA_NEW(&choice.arena, struct parallelism_range, count);
    choice.chosen = ARENA_NEW(&choice.arena, uint32_t, count);
    if (read_ranges(&choice, request, error) == 0 && choose_widest(&choice, error) == 0 &&
        check_loops(&choice, error) == 0)
        chosen = RECORD_CLONE(ha_parallelisms, &((ha_parallelisms){choice.chosen, count}));
    arena_free(&choice.arena);
    return chosen;
}
