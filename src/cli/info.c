/* `skink info`: the plan of the first job that the entry function executes, which is not run. */
#include "cli/console.h"
#include "cli/job_file.h"
#include "cli/verbs.h"
#include "rest/json.h"

/* One input of one operator. Operators are numbered from 1, through all vertices. */
struct arrow {
    size_t from, to;
    const char *strategy;
    uint32_t input;
    skink_str side_output;
};

struct plan {
    const job_graph *graph;
    size_t *first_ids; /* of each vertex */
    struct buffer arrows;
};

struct info {
    const char *const *flags;
    bool has_printed;
};

static const char *strategy_of(uint32_t partitioner)
{
    static const char *const names[] = {
        [SKINK_FORWARD] = "FORWARD", [SKINK_REBALANCE] = "REBALANCE",
        [SKINK_HASH] = "HASH",       [SKINK_RESCALE] = "RESCALE",
        [SKINK_SHUFFLE] = "SHUFFLE", [SKINK_BROADCAST] = "BROADCAST",
        [SKINK_GLOBAL] = "GLOBAL",   [SKINK_CUSTOM] = "CUSTOM"};

    return names[partitioner];
}

static void add_arrow(struct plan *plan, size_t vertex, size_t from, uint32_t output,
                      struct arrow arrow)
{
    arrow.from = plan->first_ids[vertex] + from;
    arrow.side_output =
        plan->graph->vertices.items[vertex].operators.items[from].outputs.items[output].name;
    buffer_append(&plan->arrows, &arrow, sizeof arrow);
}

static struct plan plan_of(const job_graph *graph)
{
    struct plan plan = {graph, .first_ids = NEW_ARRAY(size_t, graph->vertices.len)};

    for (size_t v = 0, id = 1; v < graph->vertices.len; v++) {
        graph_operators chain = graph->vertices.items[v].operators;

        plan.first_ids[v] = id;
        for (size_t i = 1; i < chain.len; i++)
            add_arrow(&plan, v, (size_t)chain.items[i].parent, chain.items[i].parent_output,
                      (struct arrow){.to = id + i, .strategy = "FORWARD"});
        id += chain.len;
    }
    for (size_t i = 0; i < graph->edges.len; i++) {
        const graph_edge *edge = &graph->edges.items[i];

        add_arrow(&plan, edge->from_vertex, edge->from_operator, edge->from_output,
                  (struct arrow){.to = plan.first_ids[edge->to_vertex],
                                 .strategy = strategy_of(edge->partitioner),
                                 .input = edge->to_input});
    }
    return plan;
}

/* ---- JSON ---- */

/* Flink says "second" for the side of every input of a streaming job. */
static json_t *predecessors_of(const struct plan *plan, size_t id)
{
    json_t *list = json_array();

    for (size_t i = 0; i < BUFFER_COUNT(&plan->arrows, struct arrow); i++) {
        const struct arrow *arrow = &BUFFER_ITEMS(&plan->arrows, struct arrow)[i];

        if (arrow->to == id)
            json_array_append_new(list,
                                  JSON_OBJECT_OF({"id", json_count(arrow->from)},
                                                 {"ship_strategy", json_string(arrow->strategy)},
                                                 {"side", json_string("second")}));
    }
    return list;
}

static json_t *node_of(const struct plan *plan, size_t vertex, size_t index)
{
    const graph_vertex *chain = &plan->graph->vertices.items[vertex];
    const graph_operator *op = &chain->operators.items[index];
    size_t id = plan->first_ids[vertex] + index;
    const char *pact = op->inputs.len == 0    ? "Data Source"
                       : op->outputs.len == 0 ? "Data Sink"
                                              : "Operator";
    json_t *node = JSON_OBJECT_OF({"id", json_count(id)}, {"type", json_text(op->name)},
                                  {"pact", json_string(pact)}, {"contents", json_text(op->name)},
                                  {"parallelism", json_count(chain->parallelism)},
                                  {"uid", json_text(op->uid)}, {"chain", json_count(vertex + 1)});

    if (op->inputs.len > 0)
        json_object_set_new(node, "predecessors", predecessors_of(plan, id));
    return node;
}

static void print_json(const struct plan *plan)
{
    json_t *nodes = json_array(), *whole = JSON_OBJECT_OF({"nodes", nodes});

    for (size_t v = 0; v < plan->graph->vertices.len; v++)
        for (size_t i = 0; i < plan->graph->vertices.items[v].operators.len; i++)
            json_array_append_new(nodes, node_of(plan, v, i));
    json_dumpf(whole, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(whole);
}

/* ---- Graphviz ---- */

/* Inside a quoted label, where a backslash starts an escape and an ampersand an entity. */
static void print_label(skink_str text)
{
    json_t *valid = json_text(text);
    const char *bytes = json_string_value(valid);

    for (size_t i = 0; i < json_string_length(valid); i++) {
        if (bytes[i] == '"' || bytes[i] == '\\')
            printf("\\%c", bytes[i]);
        else if (bytes[i] == '&')
            fputs("&amp;", stdout);
        else
            putchar((unsigned char)bytes[i] < ' ' || bytes[i] == '\x7f' ? ' ' : bytes[i]);
    }
    json_decref(valid);
}

static void print_dot(const struct plan *plan)
{
    fputs("digraph plan {\n  label=\"", stdout);
    print_label(plan->graph->name);
    puts("\";\n  rankdir=LR;\n  node [shape=box];");
    for (size_t v = 0; v < plan->graph->vertices.len; v++) {
        const graph_vertex *chain = &plan->graph->vertices.items[v];

        printf("  subgraph cluster_%zu {\n    label=\"parallelism %u\";\n", v + 1,
               chain->parallelism);
        for (size_t i = 0; i < chain->operators.len; i++) {
            printf("    n%zu [label=\"", plan->first_ids[v] + i);
            print_label(chain->operators.items[i].name);
            puts("\"];");
        }
        puts("  }");
    }
    for (size_t i = 0; i < BUFFER_COUNT(&plan->arrows, struct arrow); i++) {
        const struct arrow *arrow = &BUFFER_ITEMS(&plan->arrows, struct arrow)[i];

        printf("  n%zu -> n%zu [label=\"%s%s%s", arrow->from, arrow->to, arrow->strategy,
               arrow->input > 0 ? " (second input)" : "", arrow->side_output.len > 0 ? "\\n" : "");
        print_label(arrow->side_output);
        puts("\"];");
    }
    puts("}");
}

/* ---- The verb ---- */

/* The job is refused, so that the entry function does not go on as if it had run. */
static int print_plan(void *arg, const job_graph *graph, struct error *error)
{
    struct info *info = arg;
    struct plan plan = plan_of(graph);

    if (info->flags[FLAG_DOT] != NULL) {
        print_dot(&plan);
    } else if (info->flags[FLAG_JSON] != NULL) {
        print_json(&plan);
    } else {
        puts("----------------------- Execution Plan -----------------------");
        print_json(&plan);
        puts("--------------------------------------------------------------");
    }
    buffer_free(&plan.arrows);
    free(plan.first_ids);
    info->has_printed = true;
    return error_set(error, ERROR_INVALID, "\"skink info\" runs no job");
}

int verb_info(const struct invocation *invocation)
{
    struct info info = {.flags = invocation->flags};
    struct program_call call = job_file_call(invocation);
    struct job_file file;
    struct error error;

    call.execute = print_plan;
    call.execute_arg = &info;
    if (job_file_open(&file, invocation->operands[0], &error) == 0)
        program_run(file.program, &call, &error);
    job_file_close(&file);
    return info.has_printed ? EXIT_SUCCESS : console_error(&error);
}
