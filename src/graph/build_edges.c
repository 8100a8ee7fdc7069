/* The builder calls that say how records travel, and add no operator. */
#include "base/limits.h"
#include "graph/draft.h"
#include "record/key.h"

/* The same stream, partitioned anew. */
static skink_node partitioned(struct draft *draft, int how, const skink_fn *fn)
{
    const skink_node *input = draft->inputs[0];
    struct stream_input *inputs =
        arena_copy(draft->arena, input->inputs, input->input_count * sizeof *inputs);

    for (size_t i = 0; i < input->input_count; i++) {
        inputs[i].partitioner = how;
        inputs[i].function = draft_text(draft, fn != NULL ? fn->name : NULL);
    }
    return (skink_node){.type = input->type,
                        .inputs = inputs,
                        .input_count = input->input_count,
                        .timed = input->timed};
}

static int select_key(struct draft *draft, graph_key key, const skink_fn *theirs,
                      struct key_selector *selector)
{
    skink_fn fn;

    if (theirs == NULL)
        return key_selector_init(selector, draft->inputs[0]->type, key.fields, draft->arena,
                                 &draft->error);
    if (fn_import(&fn, theirs, draft->arena, &draft->error) != 0)
        return -1;
    return key_selector_computed(selector, fn.out, fn.keys, &draft->error);
}

skink_node *skink_raw_key_by(skink_node *input, const char *fields, const skink_fn *fn,
                             const skink_opts *opts)
{
    struct key_selector selector = {0};
    struct draft draft;
    skink_node keyed;

    if (!draft_begin(&draft, input->env, input, opts))
        return &input->env->inert;
    keyed = partitioned(&draft, SKINK_HASH, NULL);
    keyed.key = (graph_key){true, draft_text(&draft, fields),
                            draft_text(&draft, fn != NULL ? fn->name : NULL)};
    if (draft_step(&draft, select_key(&draft, keyed.key, fn, &selector)))
        keyed.key_type = selector.type;
    return draft_node(&draft, keyed);
}

skink_node *skink_raw_partition(skink_node *input, int how, const skink_fn *fn,
                                const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, input->env, input, opts))
        return &input->env->inert;
    return draft_node(&draft, partitioned(&draft, how, fn));
}

skink_node *skink_raw_union(skink_node *a, skink_node *b, const skink_opts *opts)
{
    size_t count = a->input_count + b->input_count;
    struct stream_input *inputs;
    struct draft draft;

    if (!draft_begin(&draft, a->env, a, opts) || !draft_takes(&draft, b) ||
        (count > LIMIT_EDGES && !draft_refuse(&draft, "a job has at most %d edges", LIMIT_EDGES)))
        return &a->env->inert;
    inputs = ARENA_NEW(draft.arena, struct stream_input, count);
    memcpy(inputs, a->inputs, a->input_count * sizeof *inputs);
    memcpy(inputs + a->input_count, b->inputs, b->input_count * sizeof *inputs);
    return draft_node(&draft, (skink_node){.type = a->type,
                                           .inputs = inputs,
                                           .input_count = count,
                                           .timed = a->timed && b->timed});
}

skink_node *skink_raw_side_output(skink_node *input, const skink_side_def *side,
                                  const skink_opts *opts)
{
    const skink_type *type;
    struct draft draft;

    if (!draft_begin(&draft, input->env, input, opts) ||
        (type = draft_type(&draft, side->type)) == NULL)
        return &input->env->inert;
    if (input->input_count != 1 || input->inputs->from_output != 0 ||
        env_operator(input->env, input->inputs->from)->spec.function.name.len == 0)
        draft_refuse(
            &draft,
            "the side output \"%s\" is asked of a stream that is not the result of a function",
            side->name);
    return draft_side_output(&draft, input->inputs->from, side->name, type);
}
