#include "jobmanager/views.h"

const char *job_state_name(enum job_state state)
{
    static const char *const names[JOB_STATE_COUNT] = {
        "CREATED", "RUNNING",    "RESTARTING", "RECONCILING", "SUSPENDED",
        "FAILING", "CANCELLING", "FAILED",     "CANCELED",    "FINISHED"};

    CHECK(state < COUNT_OF(names));
    return names[state];
}

static operator_views outline_operators(graph_operators operators, struct arena *arena)
{
    operator_view *views = ARENA_NEW(arena, operator_view, operators.len);

    for (size_t i = 0; i < operators.len; i++) {
        const graph_operator *op = &operators.items[i];

        views[i] = (operator_view){op->name, op->uid, op->kind, op->parent};
    }
    return (operator_views){views, operators.len};
}

vertex_view *vertices_outline(const job_graph *graph, struct arena *arena)
{
    vertex_view *views = ARENA_NEW(arena, vertex_view, graph->vertices.len);
    edge_view *edges = ARENA_NEW(arena, edge_view, graph->edges.len);

    for (size_t e = 0; e < graph->edges.len; e++)
        views[graph->edges.items[e].to_vertex].inputs.len++;
    for (size_t v = 0; v < graph->vertices.len; v++) {
        const graph_vertex *vertex = &graph->vertices.items[v];
        size_t input_count = views[v].inputs.len;

        views[v] = (vertex_view){.name = vertex->name,
                                 .parallelism = vertex->parallelism,
                                 .slot_group = vertex->slot_group,
                                 .operators = outline_operators(vertex->operators, arena),
                                 .inputs.items = edges,
                                 .max_parallelism = graph_vertex_max_parallelism(graph, vertex)};
        edges += input_count;
    }
    for (size_t e = 0; e < graph->edges.len; e++) {
        const graph_edge *edge = &graph->edges.items[e];
        edge_views *inputs = &views[edge->to_vertex].inputs;

        ((edge_view *)inputs->items)[inputs->len++] =
            (edge_view){edge->from_vertex, edge->to_input, edge->partitioner};
    }
    return views;
}
