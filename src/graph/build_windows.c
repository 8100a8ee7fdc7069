/* The builder calls for windows. */
#include "base/limits.h"
#include "graph/draft.h"
#include "record/key.h"

struct windowing {
    window_spec spec;
    size_t applied; /* the index of the first operator made from it, plus 1 */
};

static bool is_span(int64_t ms)
{
    return ms > 0 && ms <= TIME_MOST;
}

static void check_clock(struct draft *draft, int64_t clock)
{
    if (clock != SKINK_EVENT_TIME && clock != SKINK_PROCESSING_TIME)
        draft_refuse(draft, "a clock is SKINK_EVENT_TIME or SKINK_PROCESSING_TIME, not %lld",
                     (long long)clock);
}

static void check_spans(struct draft *draft, const window_spec *spec)
{
    if (spec->kind != SKINK_WINDOW_GLOBAL && spec->gap_function.len == 0 &&
        (!is_span(spec->size_ms) || !is_span(spec->step_ms)))
        draft_refuse(draft, "a window's size, step or gap must be above 0, not %lld",
                     (long long)(is_span(spec->size_ms) ? spec->step_ms : spec->size_ms));
    else if (spec->kind == SKINK_WINDOW_ALIGNED &&
             spec->size_ms / spec->step_ms > LIMIT_WINDOWS_PER_RECORD)
        draft_refuse(draft, "each record would fall into %lld windows, and the limit is %d",
                     (long long)(spec->size_ms / spec->step_ms), LIMIT_WINDOWS_PER_RECORD);
    if (spec->offset_ms != 0 &&
        (spec->kind != SKINK_WINDOW_ALIGNED || spec->offset_ms >= spec->step_ms ||
         spec->offset_ms <= -spec->step_ms))
        draft_refuse(
            draft,
            ".offset_ms is for tumbling and sliding windows, and must be less than their step");
    if (spec->lateness_ms != 0 && !is_span(spec->lateness_ms))
        draft_refuse(draft, ".lateness_ms is negative");
}

static policy_spec describe_policy(struct draft *draft, const skink_policy *policy,
                                   const skink_any *params, bool merges)
{
    policy_spec spec = {policy->kind, policy->number, policy->clock, policy->threshold, {{0}, {0}}};
    struct function function;

    if (policy->kind < 0 || policy->kind > SKINK_BY_FUNCTION)
        draft_refuse(draft, "the job uses a trigger or an evictor of a newer Skink");
    if (policy->fn != NULL &&
        draft_check_function(draft, policy->fn, params, &function, &spec.function)) {
        if (merges && function.fn.merge == NULL)
            draft_refuse(draft, "sessions merge, and the trigger \"%s\" cannot", policy->fn->name);
        if (function.state_count > 0)
            draft_refuse(draft, "the trigger \"%s\" has its State, and can have no .state",
                         policy->fn->name);
    }
    return spec;
}

static void describe_policies(struct draft *draft, const skink_window_opts *opts, window_spec *spec)
{
    policy_spec *trigger = &spec->trigger, *evictor = &spec->evictor;

    if (opts->trigger != NULL) {
        *trigger = describe_policy(draft, &opts->trigger->policy, opts->trigger_params,
                                   spec->kind == SKINK_WINDOW_SESSION);
        spec->purge = false;
    }
    if (opts->evictor != NULL)
        *evictor = describe_policy(draft, &opts->evictor->policy, NULL, false);
    spec->purge |= opts->purge != 0;
    spec->evict_after = opts->evict_after != 0;
    if (((trigger->kind == SKINK_BY_COUNT || trigger->kind == SKINK_BY_INTERVAL) &&
         !is_span(trigger->number)) ||
        ((evictor->kind == SKINK_BY_COUNT || evictor->kind == SKINK_BY_TIME) &&
         !is_span(evictor->number)))
        draft_refuse(draft, "the count or the time of a trigger or an evictor must be above 0");
}

static window_spec default_spec(int kind, int64_t size, int64_t step, const skink_window_opts *opts)
{
    window_spec spec = {kind,
                        opts->clock,
                        size,
                        step != 0 ? step : size,
                        opts->offset_ms,
                        .lateness_ms = opts->lateness_ms};

    if (kind == SKINK_WINDOW_COUNT) {
        spec.kind = SKINK_WINDOW_GLOBAL;
        spec.trigger = (policy_spec){.kind = SKINK_BY_COUNT, .number = spec.step_ms};
        spec.evictor = (policy_spec){.kind = step != 0 ? SKINK_BY_COUNT : 0, .number = size};
        spec.purge = step == 0;
    } else if (kind != SKINK_WINDOW_GLOBAL) {
        spec.trigger = (policy_spec){.kind = SKINK_BY_TIME, .clock = opts->clock};
    }
    return spec;
}

static bool uses_event_time(const window_spec *spec)
{
    bool timed_trigger =
        spec->trigger.kind == SKINK_BY_TIME || spec->trigger.kind == SKINK_BY_INTERVAL;

    if (spec->kind != SKINK_WINDOW_GLOBAL && spec->clock == SKINK_EVENT_TIME)
        return true;

    /* A global window's event-time trigger fires at the end of the input, which needs none. */
    return timed_trigger && spec->trigger.clock == SKINK_EVENT_TIME &&
           (spec->kind != SKINK_WINDOW_GLOBAL || spec->trigger.kind == SKINK_BY_INTERVAL);
}

skink_node *skink_raw_window(skink_node *input, int kind, int64_t size, int64_t step,
                             const skink_fn *gap, const skink_window_opts *theirs)
{
    skink_node windowed = *input;
    skink_window_opts opts;
    struct draft draft;
    window_spec *spec;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts))
        return &input->env->inert;
    windowed.windowing = ARENA_NEW(draft.arena, struct windowing, 1);
    spec = &windowed.windowing->spec;
    *spec = default_spec(kind, size, step, &opts);
    spec->gap_function = draft_text(&draft, gap != NULL ? gap->name : NULL);
    check_spans(&draft, spec);
    describe_policies(&draft, &opts, spec);
    check_clock(&draft, spec->clock);
    check_clock(&draft, spec->trigger.clock);
    if (uses_event_time(spec))
        draft_needs_timestamps(&draft, "the window");
    return draft_node(&draft, windowed);
}

static void check_window_function(struct draft *draft, const window_spec *spec,
                                  const struct function *function)
{
    bool reads_records = spec->gap_function.len > 0 || spec->trigger.function.name.len > 0 ||
                         spec->evictor.kind != 0;

    if (draft->inputs[1] != NULL && reads_records)
        draft_refuse(
            draft,
            "a window over two streams takes no evictor, and no gap, delta or trigger function");
    if (draft->inputs[1] != NULL && uses_event_time(spec))
        draft_needs_timestamps(draft, "the window");
    if (function != NULL && function->fn.add != NULL && function->fn.merge == NULL &&
        spec->kind == SKINK_WINDOW_SESSION && spec->evictor.kind == 0)
        draft_refuse(draft, "sessions merge, and the aggregate \"%s\" cannot", function->fn.name);
}

/* The shortcuts must give what the general operator would, to the last bit of a sum. */
static const char *window_kind_for(const window_spec *spec, const struct function *function)
{
    if (function == NULL || spec->kind != SKINK_WINDOW_ALIGNED || spec->lateness_ms != 0 ||
        spec->evictor.kind != 0 || spec->trigger.kind != SKINK_BY_TIME ||
        spec->trigger.clock != spec->clock)
        return "window";
    if (function->fn.add == NULL)
        return function->state_count == 0 ? "logged-window" : "window";
    return function->fn.kind == SKINK_FN_AGGREGATE && function->fn.merge != NULL &&
                   !type_has_float(function->fn.acc) && spec->size_ms > spec->step_ms &&
                   spec->size_ms % spec->step_ms == 0
               ? "sliced-window"
               : "window";
}

/* A session's gap, a count and the lateness may change, since a pane says when it is due. */
static skink_str describe_layout(struct arena *arena, const window_spec *spec, const char *kind)
{
    static const char *const triggers[] = {"no",
                                           [SKINK_BY_TIME] = "a time",
                                           [SKINK_BY_COUNT] = "a count",
                                           [SKINK_BY_INTERVAL] = "an interval",
                                           [SKINK_BY_DELTA] = "a delta",
                                           [SKINK_BY_FUNCTION] = "a custom"};
    const char *clock = spec->clock == SKINK_EVENT_TIME ? "event" : "processing";
    skink_str windows =
        spec->kind == SKINK_WINDOW_GLOBAL ? str_of("global windows")
        : spec->kind == SKINK_WINDOW_SESSION
            ? arena_printf(arena, "%s-time sessions", clock)
            : arena_printf(arena, "%s-time windows (size %lld ms, step %lld ms, offset %lld ms)",
                           clock, (long long)spec->size_ms, (long long)spec->step_ms,
                           (long long)spec->offset_ms);

    if (strcmp(kind, "window") != 0)
        return arena_printf(arena,
                            "%s kept as %s, a shortcut that allows no lateness, trigger or evictor",
                            windows.ptr, strcmp(kind, "logged-window") == 0 ? "logs" : "slices");
    return arena_printf(arena, "%s kept as panes, with %s trigger", windows.ptr,
                        triggers[spec->trigger.kind]);
}

skink_node *draft_add_window(struct draft *draft, const struct function *function, fold_spec fold)
{
    struct windowing *windowing = draft->inputs[0]->windowing;
    window_spec spec = windowing->spec;
    const char *kind = window_kind_for(&spec, function);
    skink_node unkeyed[2];

    spec.fold = fold;
    check_window_function(draft, &spec, function);
    for (size_t i = 0; i < 2 && draft->inputs[i] != NULL && !draft->inputs[i]->key.keyed; i++) {
        if (draft->op.opts.parallelism > 1)
            draft_refuse(draft, "a window without a key cannot be parallel");
        draft->op.opts.parallelism = 1;
        unkeyed[i] = *draft->inputs[i];
        unkeyed[i].key.keyed = true;
        draft->inputs[i] = &unkeyed[i];
    }
    if (windowing->applied == 0)
        windowing->applied = BUFFER_COUNT(&draft->env->operators, struct stream_operator) + 1;
    DRAFT_SETTINGS(draft, window_spec, &spec);
    draft->op.spec.identity.layout = describe_layout(draft->arena, &spec, kind);
    return draft_add(
        draft, kind,
        arena_printf(draft->arena, "window %s", function != NULL ? function->fn.name : fold.how.ptr)
            .ptr);
}

skink_node *skink_raw_late(skink_node *windowed, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, windowed->env, windowed, opts) ||
        (windowed->windowing->applied == 0 &&
         !draft_refuse(&draft,
                       "skink_late comes after the call that gives the window its function")))
        return &windowed->env->inert;
    return draft_side_output(&draft, (uint32_t)windowed->windowing->applied - 1, LATE_OUTPUT_NAME,
                             windowed->type);
}
