/* From StreamGraph to JobGraph, by Flink's rules. */
#include "base/limits.h"
#include "config/config.h"
#include "graph/env.h"

enum { KEY_GROUPS_LEAST = 128, CHAIN_LENGTH_MAX = 256 };

/* What has been decided for an operator. */
struct seat {
    uint32_t parallelism;
    bool is_own; /* rather than the default */
    skink_str slot_group;
    uint32_t vertex;
    uint32_t index; /* in its chain */
};

struct chain {
    struct buffer operators; /* of graph_operator */
    struct buffer name;
    const struct seat *head;
    uint32_t loop;
    bool has_own_parallelism;
};

struct plan {
    skink_env *env;
    struct stream_operator *operators;
    size_t count;
    struct seat *seats;
    struct chain *chains;
    uint32_t chain_count;
    struct buffer edges; /* of graph_edge */
};

/* Without one of its own, an operator has the group that all its inputs share. */
static skink_str slot_group_of(const struct plan *plan, const struct stream_operator *op)
{
    skink_str group = str_of("default");

    if (op->opts.slot_group != NULL)
        return str_of(op->opts.slot_group);
    for (size_t i = 0; i < op->input_count; i++) {
        skink_str theirs = plan->seats[op->inputs[i].from].slot_group;

        if (i > 0 && !str_equal(theirs, group))
            return str_of("default");
        group = theirs;
    }
    return group;
}

static uint32_t partitioner_of(const struct plan *plan, const struct stream_input *input,
                               const struct seat *to)
{
    if (input->partitioner != PARTITION_UNSET)
        return (uint32_t)input->partitioner;
    return plan->seats[input->from].parallelism == to->parallelism ? SKINK_FORWARD
                                                                   : SKINK_REBALANCE;
}

/* The seat of the operator whose chain this one joins, or NULL. */
static const struct seat *chain_parent(const struct plan *plan, size_t index)
{
    const struct stream_operator *op = &plan->operators[index];
    const struct seat *seat = &plan->seats[index], *parent;

    if ((!plan->env->config->pipeline_chaining && !op->sees_splits) || op->input_count != 1 ||
        op->opts.new_chain || op->opts.no_chaining ||
        plan->operators[op->inputs->from].opts.no_chaining ||
        partitioner_of(plan, op->inputs, seat) != SKINK_FORWARD)
        return NULL;
    parent = &plan->seats[op->inputs->from];
    if (BUFFER_COUNT(&plan->chains[parent->vertex].operators, graph_operator) == CHAIN_LENGTH_MAX)
        return NULL;
    return str_equal(parent->slot_group, seat->slot_group) ? parent : NULL;
}

/* An iteration's tail hands records straight to its head, so they must share a slot. */
static int size_operator(struct plan *plan, size_t index, struct error *error)
{
    const struct stream_operator *op = &plan->operators[index];
    struct seat *seat = &plan->seats[index];

    seat->parallelism =
        (uint32_t)(op->opts.parallelism > 0 ? op->opts.parallelism
                                            : plan->env->config->parallelism_default);
    seat->is_own = op->opts.parallelism > 0;
    if (op->follows_input && op->opts.parallelism == 0)
        *seat = plan->seats[op->inputs->from];
    seat->slot_group = slot_group_of(plan, op);
    if (op->loop_role == LOOP_TAIL)
        *seat = plan->seats[op->loop - 1];
    for (size_t i = 0; i < op->input_count; i++) {
        uint32_t theirs = plan->seats[op->inputs[i].from].parallelism;

        if (op->inputs[i].partitioner == SKINK_FORWARD && theirs != seat->parallelism) {
            error_set(
                error, ERROR_INVALID,
                "forward partitioning cannot lead from parallelism %u to \"%s\", which has %u",
                theirs, op->spec.name.ptr, seat->parallelism);
            return operator_refused(op, error);
        }
    }
    return 0;
}

static void add_edges(struct plan *plan, const struct stream_operator *op, const struct seat *seat)
{
    for (const struct stream_input *in = op->inputs; in < op->inputs + op->input_count; in++) {
        const struct seat *from = &plan->seats[in->from];

        BUFFER_PUSH(&plan->edges, graph_edge, from->vertex, from->index, seat->vertex,
                    partitioner_of(plan, in, seat), in->from_output, in->to_input, in->function,
                    op->loop != 0 && plan->operators[in->from].loop == op->loop);
    }
}

static void seat_operator(struct plan *plan, size_t index)
{
    struct stream_operator *op = &plan->operators[index];
    const struct seat *parent = chain_parent(plan, index);
    struct seat *seat = &plan->seats[index];
    struct chain *chain;

    seat->vertex = parent != NULL ? parent->vertex : plan->chain_count++;
    chain = &plan->chains[seat->vertex];
    seat->index = BUFFER_COUNT(&chain->operators, graph_operator);
    op->spec.parent = parent != NULL ? (int32_t)parent->index : GRAPH_NONE;
    op->spec.parent_output = parent != NULL ? op->inputs->from_output : 0;
    chain->has_own_parallelism |= seat->is_own;
    buffer_append(&chain->operators, &op->spec, sizeof op->spec);
    buffer_printf(&chain->name, "%s%s%s", parent != NULL ? " -> " : "",
                  op->input_count == 0        ? "Source: "
                  : op->spec.outputs.len == 0 ? "Sink: "
                                              : "",
                  op->spec.name.ptr);
    if (parent == NULL) {
        chain->head = seat;
        chain->loop = op->loop;
        add_edges(plan, op, seat);
    }
}

/* Flink's default leaves room to scale up by half. */
static int choose_key_groups(const struct plan *plan, job_graph *graph, struct error *error)
{
    int32_t chosen = plan->env->config->pipeline_max_parallelism;

    graph->key_groups = chosen > 0 ? (uint32_t)chosen : KEY_GROUPS_LEAST;
    graph->key_groups_chosen = chosen > 0;
    for (size_t i = 0; i < plan->count; i++) {
        uint32_t parallelism = plan->seats[i].parallelism;

        while (chosen < 1 && graph->key_groups < parallelism + parallelism / 2 &&
               graph->key_groups < LIMIT_PARALLELISM)
            graph->key_groups *= 2;
        if (parallelism > graph->key_groups) {
            error_set(error, ERROR_INVALID,
                      "\"%s\" has parallelism %u, above the pipeline.max-parallelism of %u",
                      plan->operators[i].spec.name.ptr, parallelism, graph->key_groups);
            return operator_refused(&plan->operators[i], error);
        }
    }
    return 0;
}

static void emit_graph(struct plan *plan, job_graph *graph)
{
    struct arena *arena = &plan->env->arena;
    graph_vertex *vertices = ARENA_NEW(arena, graph_vertex, plan->chain_count);

    for (size_t i = 0; i < plan->chain_count; i++) {
        struct chain *chain = &plan->chains[i];

        vertices[i] = (graph_vertex){
            .name = arena_str(arena, str_of(buffer_text(&chain->name))),
            .parallelism = chain->head->parallelism,
            .slot_group = chain->head->slot_group,
            .loop = chain->loop,
            .own_parallelism = chain->has_own_parallelism ? chain->head->parallelism : 0,
            .operators = {arena_copy(arena, chain->operators.data, chain->operators.size),
                          BUFFER_COUNT(&chain->operators, graph_operator)}};
        buffer_free(&chain->operators);
        buffer_free(&chain->name);
    }
    graph->vertices = (graph_vertices){vertices, plan->chain_count};
    graph->edges = (graph_edges){arena_copy(arena, plan->edges.data, plan->edges.size),
                                 BUFFER_COUNT(&plan->edges, graph_edge)};
    buffer_free(&plan->edges);
}

int chain_operators(skink_env *env, job_graph *graph, struct error *error)
{
    struct plan plan = {.env = env,
                        .operators = BUFFER_ITEMS(&env->operators, struct stream_operator),
                        .count = BUFFER_COUNT(&env->operators, struct stream_operator)};

    if (plan.count == 0)
        return error_set(error, ERROR_INVALID, "the job has no operator");
    plan.seats = ARENA_NEW(&env->arena, struct seat, plan.count);
    plan.chains = ARENA_NEW(&env->arena, struct chain, plan.count);
    for (size_t i = 0; i < plan.count; i++)
        if (size_operator(&plan, i, error) != 0)
            return -1;
    for (size_t i = 0; i < plan.count; i++)
        seat_operator(&plan, i);
    emit_graph(&plan, graph);
    return choose_key_groups(&plan, graph, error);
}
