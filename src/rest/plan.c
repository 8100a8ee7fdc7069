#include "rest/plan.h"

#include "rest/protocol.h"

json_t *plan_job_type(const job_details *job)
{
    return json_string(job->batch_mode ? "BATCH" : "STREAMING");
}

json_t *plan_ship_strategy(const edge_view *edge)
{
    static const char *const names[] = {
        [SKINK_FORWARD] = "FORWARD", [SKINK_REBALANCE] = "REBALANCE",
        [SKINK_HASH] = "HASH",       [SKINK_RESCALE] = "RESCALE",
        [SKINK_SHUFFLE] = "SHUFFLE", [SKINK_BROADCAST] = "BROADCAST",
        [SKINK_GLOBAL] = "GLOBAL",   [SKINK_CUSTOM] = "CUSTOM"};

    return json_text(str_of(edge->partitioner < COUNT_OF(names) ? names[edge->partitioner] : NULL));
}

json_t *plan_vertex_id(size_t index)
{
    char id[REST_JOB_ID_LENGTH + 1];

    rest_vertex_id(index, id);
    return json_string(id);
}

static void append_escaped(struct buffer *html, skink_str text)
{
    static const char special[] = {'&', '<', '>', '"'};
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};

    for (size_t i = 0; i < text.len; i++) {
        const char *found = memchr(special, text.ptr[i], sizeof special);

        if (found != NULL)
            buffer_printf(html, "%s", entities[found - special]);
        else
            buffer_append(html, &text.ptr[i], 1);
    }
}

static size_t next_child(operator_views operators, size_t parent, size_t after)
{
    do
        after++;
    while (after < operators.len && (size_t)operators.items[after].parent != parent);
    return after;
}

/* Flink's dashboard shows this as HTML. It is a tree, with a line for each operator. */
static void describe_chain(operator_views operators, size_t index, struct buffer *indent,
                           struct buffer *html)
{
    append_escaped(html, operators.items[index].name);
    buffer_printf(html, "<br/>");
    for (size_t child = next_child(operators, index, index), next; child < operators.len;
         child = next) {
        size_t outer = indent->size;

        next = next_child(operators, index, child);
        buffer_printf(html, "%s%s", buffer_text(indent), next < operators.len ? ":- " : "+- ");
        buffer_printf(indent, "%s", next < operators.len ? ":  " : "   ");
        describe_chain(operators, child, indent, html);
        indent->size = outer;
    }
}

static json_t *node_of(const vertex_view *vertex, size_t index)
{
    struct buffer indent = {0}, html = {0};
    json_t *node, *inputs = vertex->inputs.len > 0 ? json_array() : NULL;

    describe_chain(vertex->operators, 0, &indent, &html);
    for (size_t i = 0; i < vertex->inputs.len; i++)
        json_array_append_new(
            inputs, JSON_OBJECT_OF({"num", json_count(i)},
                                   {"id", plan_vertex_id(vertex->inputs.items[i].from_vertex)},
                                   {"ship_strategy", plan_ship_strategy(&vertex->inputs.items[i])},
                                   {"exchange", json_string("pipelined_bounded")}));
    node = JSON_OBJECT_OF({"id", plan_vertex_id(index)},
                          {"parallelism", json_count(vertex->parallelism)},
                          {"operator", json_string("")}, {"operator_strategy", json_string("")},
                          {"description", json_text(str_of(buffer_text(&html)))},
                          {"optimizer_properties", json_object()}, {"inputs", inputs});
    buffer_free(&indent);
    buffer_free(&html);
    return node;
}

json_t *plan_of_job(const job_details *job)
{
    json_t *nodes = json_array();

    for (size_t v = 0; v < job->vertices.len; v++)
        json_array_append_new(nodes, node_of(&job->vertices.items[v], v));
    return JSON_OBJECT_OF({"jid", json_text(job->summary.id)},
                          {"name", json_text(job->summary.name)}, {"type", plan_job_type(job)},
                          {"nodes", nodes});
}

json_t *plan_of_graph(const char *job_id, const job_graph *graph)
{
    struct arena arena = {0};
    json_t *plan = plan_of_job(
        &(job_details){.summary = {.id = str_of(job_id), .name = graph->name},
                       .vertices = {vertices_outline(graph, &arena), graph->vertices.len},
                       .batch_mode = graph->batch_mode});

    arena_free(&arena);
    return plan;
}
