/*
 * The builder calls for iterations. The graph stays free of cycles: the feedback ends in a tail,
 * which is a sink, and that hands it to the head beside the graph (task/feedback.h).
 */
#include "graph/draft.h"

skink_node *skink_raw_iterate(skink_node *input, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, input->env, input, opts))
        return &input->env->inert;
    draft.output = input->type;
    draft.op.opts.new_chain = true;
    draft.op.loop_role = LOOP_HEAD;
    draft.op.loop = BUFFER_COUNT(&input->env->operators, struct stream_operator) + 1;
    return draft_add(&draft, "iteration-head", "iterate");
}

void skink_raw_close_with(skink_node *loop, skink_node *feedback, const skink_opts *opts)
{
    const struct stream_operator *head;
    struct draft draft;

    if (!draft_begin(&draft, loop->env, feedback, opts) || !draft_takes(&draft, loop))
        return;
    head = env_operator(loop->env, loop->inputs->from);
    if (loop->input_count != 1 || head->loop_role != LOOP_HEAD)
        draft_refuse(&draft, "skink_close_with takes first what skink_iterate returned");
    draft.op.loop_role = LOOP_TAIL;
    draft.op.loop = head->loop;
    draft_add(&draft, "iteration-tail", "feedback");
}

static int refuse(const struct stream_operator *op, const char *why, struct error *error)
{
    error_set(error, ERROR_INVALID, "%s", why);
    return operator_refused(op, error);
}

static size_t find_tail(const skink_env *env, size_t head, size_t *tail)
{
    size_t found = 0;

    for (size_t i = head; i < BUFFER_COUNT(&env->operators, struct stream_operator); i++) {
        if (env_operator(env, i)->loop_role == LOOP_TAIL &&
            env_operator(env, i)->loop == head + 1) {
            *tail = i;
            found++;
        }
    }
    return found;
}

/* Rescaling would leave a tail without word of some heads, which it needs to know the loop empty.
 */
static int mark_body(skink_env *env, size_t head, size_t tail, const bool *downstream,
                     struct error *error)
{
    for (size_t i = tail; i > head; i--) {
        const struct stream_operator *op = env_operator(env, i);

        for (size_t j = 0; op->loop == head + 1 && j < op->input_count; j++) {
            struct stream_operator *from = env_operator(env, op->inputs[j].from);

            if (!downstream[op->inputs[j].from])
                continue;
            if (op->inputs[j].partitioner == SKINK_RESCALE)
                return refuse(op, "skink_rescale cannot be part of an iteration", error);
            if (from->loop != 0 && from->loop != head + 1)
                return refuse(from, "iterations cannot be nested or overlap", error);
            if (from->loop == 0)
                from->loop_role = LOOP_BODY;
            from->loop = op->loop;
        }
    }
    return 0;
}

static int trace(skink_env *env, size_t head, struct error *error)
{
    size_t tail = head;
    bool *downstream;

    if (find_tail(env, head, &tail) != 1)
        return refuse(env_operator(env, head), "an iteration needs exactly one skink_close_with",
                      error);
    downstream = ARENA_NEW(&env->arena, bool, tail + 1);
    downstream[head] = true;
    for (size_t i = head + 1; i <= tail; i++)
        for (size_t j = 0; j < env_operator(env, i)->input_count; j++)
            downstream[i] |= downstream[env_operator(env, i)->inputs[j].from];
    if (!downstream[tail])
        return refuse(env_operator(env, tail), "the feedback does not come from the iteration",
                      error);
    return mark_body(env, head, tail, downstream, error);
}

int loops_trace(skink_env *env, struct error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(&env->operators, struct stream_operator); i++)
        if (env_operator(env, i)->loop_role == LOOP_HEAD && trace(env, i, error) != 0)
            return -1;
    return 0;
}
