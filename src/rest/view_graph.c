/* A job's graph with its live figures, in one answer, for dashboards. */
#include "rest/plan.h"
#include "rest/routes.h"
#include "rest/task_groups.h"

/* Over those of some subtasks that have reported: sums of flows, the most time, the least mark. */
struct load {
    uint32_t measured;
    flow records_in, records_out, bytes_in, bytes_out;
    uint64_t busy, back_pressured, idle;
    int64_t watermark, output_watermark;
};

static void add_flow(flow *sum, flow more)
{
    sum->total += more.total;
    sum->per_second += more.per_second;
}

static void raise_to(uint64_t *most, flow time)
{
    if (time.per_second > *most)
        *most = time.per_second;
}

static struct load load_of(const subtask_view *subtasks, size_t count)
{
    struct load load = {0};

    for (const subtask_view *one = subtasks; one < subtasks + count; one++) {
        const task_figures *figures = &one->attempt.figures;
        const operator_figures *head = one->operators.items, *tail;

        if (one->operators.len == 0)
            continue;
        tail = &head[one->operators.len - 1];
        add_flow(&load.records_in, figures->records_in);
        add_flow(&load.records_out, figures->records_out);
        add_flow(&load.bytes_in, figures->bytes_in);
        add_flow(&load.bytes_out, figures->bytes_out);
        raise_to(&load.busy, figures->busy_ms);
        raise_to(&load.back_pressured, figures->back_pressured_ms);
        raise_to(&load.idle, figures->idle_ms);
        if (load.measured == 0 || head->input_watermark < load.watermark)
            load.watermark = head->input_watermark;
        if (load.measured++ == 0 || tail->output_watermark < load.output_watermark)
            load.output_watermark = tail->output_watermark;
    }
    return load;
}

static json_t *watermark_of(bool is_known, int64_t ms)
{
    return is_known && ms != INT64_MIN ? json_integer(ms) : json_null();
}

static json_t *with_records(json_t *object, flow in, flow out)
{
    return JSON_EXTEND(object, {"records-in", json_count(in.total)},
                       {"records-out", json_count(out.total)},
                       {"records-in-rate", json_count(in.per_second)},
                       {"records-out-rate", json_count(out.per_second)});
}

static json_t *with_load(json_t *object, struct load load)
{
    bool is_known = load.measured > 0;

    return JSON_EXTEND(with_records(object, load.records_in, load.records_out),
                       {"bytes-in-rate", json_count(load.bytes_in.per_second)},
                       {"bytes-out-rate", json_count(load.bytes_out.per_second)},
                       {"busy", is_known ? json_count(load.busy) : json_null()},
                       {"back-pressured", is_known ? json_count(load.back_pressured) : json_null()},
                       {"idle", is_known ? json_count(load.idle) : json_null()},
                       {"watermark", watermark_of(is_known, load.watermark)},
                       {"output-watermark", watermark_of(is_known, load.output_watermark)});
}

static json_t *describe_operator(const vertex_view *vertex, size_t index)
{
    const operator_view *op = &vertex->operators.items[index];
    flow in = {0}, out = {0};

    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const operator_figures_list operators = vertex->subtasks.items[i].operators;

        if (index < operators.len) {
            add_flow(&in, operators.items[index].records_in);
            add_flow(&out, operators.items[index].records_out);
        }
    }
    return with_records(JSON_OBJECT_OF({"name", json_text(op->name)}, {"uid", json_text(op->uid)},
                                       {"kind", json_text(op->kind)},
                                       {"parent", json_integer(op->parent)}),
                        in, out);
}

static json_t *describe_input(const vertex_view *vertex, const edge_view *edge)
{
    const input_figures *slowest = NULL;

    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const input_figures_list inputs = vertex->subtasks.items[i].inputs;

        for (const input_figures *one = inputs.items; one < inputs.items + inputs.len; one++)
            if (one->from_vertex == edge->from_vertex && one->input == edge->input &&
                (slowest == NULL || input_holds_back_more(one, slowest)))
                slowest = one;
    }
    return JSON_OBJECT_OF(
        {"id", plan_vertex_id(edge->from_vertex)}, {"input", json_count(edge->input)},
        {"ship_strategy", plan_ship_strategy(edge)},
        {"watermark", slowest != NULL ? watermark_of(true, slowest->watermark) : json_null()},
        {"producer", slowest != NULL ? json_count(slowest->producer) : json_null()},
        {"idle", json_boolean(slowest != NULL && slowest->idle)});
}

static json_t *describe_subtask(const subtask_view *subtask, size_t index)
{
    const attempt_view *attempt = &subtask->attempt;

    return with_load(JSON_OBJECT_OF({"subtask", json_count(index)},
                                    {"status", json_string(task_state_name(attempt->state))},
                                    {"attempt", json_count(attempt->number)},
                                    {"endpoint", attempt_endpoint(attempt)},
                                    {"taskmanager-id", attempt_taskmanager_id(attempt)},
                                    {"device", subtask->device.len > 0 ? json_text(subtask->device)
                                                                       : json_null()}),
                     load_of(subtask, 1));
}

static json_t *describe_vertex(const vertex_view *vertex, size_t index)
{
    json_t *operators = json_array(), *inputs = json_array(), *subtasks = json_array();

    for (size_t i = 0; i < vertex->operators.len; i++)
        json_array_append_new(operators, describe_operator(vertex, i));
    for (size_t i = 0; i < vertex->inputs.len; i++)
        json_array_append_new(inputs, describe_input(vertex, &vertex->inputs.items[i]));
    for (size_t i = 0; i < vertex->subtasks.len; i++)
        json_array_append_new(subtasks, describe_subtask(&vertex->subtasks.items[i], i));
    return with_load(
        JSON_OBJECT_OF({"id", plan_vertex_id(index)}, {"name", json_text(vertex->name)},
                       {"parallelism", json_count(vertex->parallelism)},
                       {"status", json_string(task_state_name(task_counts_state(&vertex->tasks)))},
                       {"operators", operators}, {"inputs", inputs}, {"subtasks", subtasks}),
        load_of(vertex->subtasks.items, vertex->subtasks.len));
}

json_t *view_graph(const job_details *job, int64_t now)
{
    const job_summary *summary = &job->summary;
    json_t *vertices = json_array();

    for (size_t v = 0; v < job->vertices.len; v++)
        json_array_append_new(vertices, describe_vertex(&job->vertices.items[v], v));
    return JSON_OBJECT_OF({"jid", json_text(summary->id)}, {"name", json_text(summary->name)},
                          {"state", json_string(job_state_name(summary->state))},
                          {"note", json_text(summary->note)},
                          {"restarts", json_count(summary->restarts)},
                          {"start-time", json_integer(summary->start_time)},
                          {"end-time", json_time(summary->end_time)}, {"now", json_integer(now)},
                          {"vertices", vertices});
}
