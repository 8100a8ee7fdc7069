/* The builder calls that apply a function, or a built-in fold, to one stream or two. */
#include "graph/draft.h"

static bool connect_second(struct draft *draft, const skink_node *second)
{
    draft->inputs[1] = second;
    if (second == NULL || !draft_takes(draft, second))
        return !draft->env->failed;
    draft->op.timed &= second->timed;
    return second->inputs[0].partitioner == SKINK_BROADCAST && draft->inputs[0]->windowing == NULL
               ? true
               : draft_needs_same_keys(draft);
}

skink_node *skink_raw_apply(skink_node *input, skink_node *second, const skink_fn *fn,
                            const skink_opts *opts)
{
    struct function function;
    struct draft draft;

    if (!draft_begin(&draft, input->env, input, opts) || !connect_second(&draft, second) ||
        !draft_function(&draft, fn, &function))
        return &input->env->inert;
    if (fn->kind == SKINK_FN_REDUCE && function.state_count > 0)
        draft_refuse(&draft, "\"%s\" is a reduce function, which can have no .state", fn->name);
    if (input->windowing != NULL)
        return draft_add_window(&draft, &function, (fold_spec){0});
    if (function.fn.transact != NULL)
        return draft_add(&draft, "two-phase-sink", fn->name);
    return draft_add(&draft, function.fn.add != NULL ? "rolling" : "function", fn->name);
}

skink_node *skink_raw_fold(skink_node *input, const char *how, const char *field,
                           const skink_opts *opts)
{
    const fold_spec fold = {str_of(how), str_of(field)};
    struct draft draft;
    skink_field found;

    if (!draft_begin(&draft, input->env, input, opts) ||
        !draft_step(&draft, type_find_field(input->type, fold.field, &found, &draft.error)))
        return &input->env->inert;
    if (found.type->kind < SKINK_TYPE_INT || found.type->kind > SKINK_TYPE_FLOAT)
        draft_refuse(&draft, "the field \"%s\" is no number, so it has no %s", field, how);
    draft.output = input->type;
    if (input->windowing != NULL)
        return draft_add_window(&draft, NULL, fold);
    DRAFT_SETTINGS(&draft, fold_spec, &fold);
    return draft_add(&draft, "rolling", how);
}

skink_node *skink_raw_interval_join(skink_node *a, skink_node *b, int64_t lower_ms,
                                    int64_t upper_ms, const skink_fn *fn, const skink_opts *opts)
{
    struct function function;
    struct draft draft;

    if (!draft_begin(&draft, a->env, a, opts) || !connect_second(&draft, b) ||
        !draft_function(&draft, fn, &function) ||
        !draft_needs_timestamps(&draft, "an interval join"))
        return &a->env->inert;
    if (lower_ms > upper_ms || lower_ms < -TIME_MOST || upper_ms > TIME_MOST)
        draft_refuse(&draft, "an interval join cannot reach from %lld ms to %lld ms",
                     (long long)lower_ms, (long long)upper_ms);
    DRAFT_SETTINGS(&draft, interval_spec, &((interval_spec){lower_ms, upper_ms}));
    return draft_add(&draft, "interval-join", fn->name);
}

static bool is_forwarded(const struct stream_input *inputs, size_t count)
{
    return count == 1 &&
           (inputs->partitioner == PARTITION_UNSET || inputs->partitioner == SKINK_FORWARD);
}

/* Splits are known only in the source's chain, and a tuning option must not make records late. */
static void keep_with_source(struct draft *draft)
{
    const skink_node *input = draft->inputs[0];
    struct stream_operator *last, *op;

    if (!is_forwarded(input->inputs, input->input_count))
        return;
    last = op = env_operator(draft->env, input->inputs->from);
    while (is_forwarded(op->inputs, op->input_count))
        op = env_operator(draft->env, op->inputs->from);
    draft->op.sees_splits = op->input_count == 0;
    for (op = last; draft->op.sees_splits && op->input_count > 0;
         op = env_operator(draft->env, op->inputs->from))
        op->sees_splits = true;
}

skink_node *skink_raw_time(skink_node *input, const char *field, const skink_time_opts *theirs)
{
    struct function function;
    skink_time_opts opts;
    struct draft draft;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts) ||
        (opts.watermarks != NULL && !draft_function(&draft, opts.watermarks, &function)))
        return &input->env->inert;
    if (opts.out_of_order_ms < 0 || opts.out_of_order_ms > TIME_MOST || opts.idle_after_ms < 0 ||
        opts.idle_after_ms > SPAN_MOST_MS)
        draft_refuse(&draft, ".out_of_order_ms or .idle_after_ms is negative or absurdly long");
    if (opts.watermarks != NULL && opts.out_of_order_ms != 0)
        draft_refuse(&draft, ".out_of_order_ms has no effect beside .watermarks");
    draft.output = input->type;
    draft.op.timed = true;
    draft.op.follows_input = true;
    if (field != NULL)
        keep_with_source(&draft);
    DRAFT_SETTINGS(&draft, time_spec,
                   &((time_spec){str_of(field), opts.out_of_order_ms, opts.idle_after_ms}));
    return draft_add(&draft, "time", field != NULL ? "event time" : "ingestion time");
}
