#include "graph/job_graph.h"

#include "base/limits.h"
#include "config/config.h"
#include "record/envelope.h"

static const struct envelope_format format = {"SKJG", 1, "JobGraph", skink_type_of(job_graph)};

bool graph_edge_is_all_to_all(const graph_edge *edge)
{
    return edge->partitioner != SKINK_FORWARD && edge->partitioner != SKINK_RESCALE;
}

/* On a pointwise edge, each subtask of the narrower side has a run of the wider side's. */
static struct subtask_range counterparts(const job_graph *graph, const graph_edge *edge,
                                         uint32_t this_end, uint32_t other_end, uint32_t subtask)
{
    uint32_t ours = graph->vertices.items[this_end].parallelism;
    uint32_t theirs = graph->vertices.items[other_end].parallelism;
    uint32_t first = (subtask * theirs + ours - 1) / ours;

    if (graph_edge_is_all_to_all(edge))
        return (struct subtask_range){0, theirs};
    if (theirs <= ours)
        return (struct subtask_range){subtask * theirs / ours, 1};
    return (struct subtask_range){first, ((subtask + 1) * theirs + ours - 1) / ours - first};
}

struct subtask_range graph_edge_consumers(const job_graph *graph, const graph_edge *edge,
                                          uint32_t producer)
{
    return counterparts(graph, edge, edge->from_vertex, edge->to_vertex, producer);
}

struct subtask_range graph_edge_producers(const job_graph *graph, const graph_edge *edge,
                                          uint32_t consumer)
{
    return counterparts(graph, edge, edge->to_vertex, edge->from_vertex, consumer);
}

struct setting_list {
    struct arena *arena;
    struct buffer items;
};

static void add_setting(void *arg, const char *key, const char *value)
{
    struct setting_list *list = arg;

    BUFFER_PUSH(&list->items, graph_setting, str_of(key), arena_str(list->arena, str_of(value)));
}

graph_settings graph_settings_of(const struct config *config, struct arena *arena)
{
    struct setting_list list = {.arena = arena};
    graph_settings settings;

    config_visit_job_options(config, add_setting, &list);
    settings = (graph_settings){arena_copy(arena, list.items.data, list.items.size),
                                BUFFER_COUNT(&list.items, graph_setting)};
    buffer_free(&list.items);
    return settings;
}

int graph_settings_apply(graph_settings settings, struct config *config, struct error *error)
{
    for (size_t i = 0; i < settings.len; i++)
        if (config_set_job_option(config, settings.items[i].key.ptr, settings.items[i].value.ptr,
                                  error) != 0)
            return error_prefix(error, "bad setting in the job");
    return 0;
}

void job_graph_seal(const job_graph *graph, struct buffer *out)
{
    envelope_seal(&format, graph, out);
}

static bool is_sound_vertex(const job_graph *graph, const graph_vertex *vertex)
{
    if (vertex->parallelism < 1 || vertex->parallelism > graph->key_groups ||
        vertex->operators.len < 1 || vertex->operators.items[0].parent != GRAPH_NONE)
        return false;
    for (size_t i = 1; i < vertex->operators.len; i++)
        if ((size_t)vertex->operators.items[i].parent >= i)
            return false;
    return true;
}

static bool is_sound_edge(const job_graph *graph, const graph_edge *edge)
{
    const graph_vertex *vertices = graph->vertices.items;

    return edge->to_vertex < graph->vertices.len && edge->from_vertex < edge->to_vertex &&
           edge->from_operator < vertices[edge->from_vertex].operators.len &&
           edge->partitioner <= SKINK_CUSTOM &&
           (edge->partitioner != SKINK_FORWARD ||
            vertices[edge->from_vertex].parallelism == vertices[edge->to_vertex].parallelism);
}

static int check_graph(const job_graph *graph, struct error *error)
{
    size_t operators = 0;

    if (graph->vertices.len == 0)
        return error_set(error, ERROR_INVALID, "the JobGraph has no vertex");
    if (graph->key_groups > LIMIT_PARALLELISM)
        return error_set(error, ERROR_LIMIT, "the JobGraph has %u key groups, and the limit is %d",
                         graph->key_groups, LIMIT_PARALLELISM);
    for (size_t i = 0; i < graph->vertices.len; i++) {
        if (!is_sound_vertex(graph, &graph->vertices.items[i]))
            return error_set(error, ERROR_INVALID, "vertex %zu of the JobGraph is malformed", i);
        operators += graph->vertices.items[i].operators.len;
    }
    if (operators > LIMIT_OPERATORS || graph->edges.len > LIMIT_EDGES)
        return error_set(error, ERROR_LIMIT,
                         "the job has %zu operators and %zu edges, and the limits are %d and %d",
                         operators, graph->edges.len, LIMIT_OPERATORS, LIMIT_EDGES);
    for (size_t i = 0; i < graph->edges.len; i++)
        if (!is_sound_edge(graph, &graph->edges.items[i]))
            return error_set(error, ERROR_INVALID, "edge %zu of the JobGraph is malformed", i);
    return 0;
}

job_graph *job_graph_open(skink_bytes sealed, struct error *error)
{
    job_graph *graph;

    if (sealed.len > LIMIT_JOB_GRAPH_BYTES) {
        error_set(error, ERROR_LIMIT, "the JobGraph has %zu bytes, and the limit is %zu",
                  sealed.len, LIMIT_JOB_GRAPH_BYTES);
        return NULL;
    }
    graph = envelope_open(&format, sealed, error);
    if (graph != NULL && check_graph(graph, error) != 0) {
        free(graph);
        return NULL;
    }
    return graph;
}
