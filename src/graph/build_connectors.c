/* The builder calls that reach outside a job: sources, sinks and async I/O, but for files. */
#include <math.h>
#include <skink.h>

#include "graph/build_formats.h"

enum { SOCKET_RETRY_DELAY_MS = 500, ASYNC_CAPACITY = 100, ASYNC_CAPACITY_MOST = 1 << 20 };

static void check_count(struct draft *draft, const char *what, int64_t count)
{
    if (count < SKINK_ENDLESS)
        draft_refuse(draft, "%s is %lld, and must be at least 0, or SKINK_ENDLESS", what,
                     (long long)count);
}

skink_node *skink_raw_source(skink_env *env, const skink_fn *fn, const skink_opts *opts)
{
    struct function function;
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts) || !draft_function(&draft, fn, &function))
        return &env->inert;
    draft.op.unbounded = !function.opts.bounded;
    draft.op.timed = function.opts.timestamps;
    return draft_add(&draft, "function", fn->name);
}

skink_node *skink_raw_elements(skink_env *env, const skink_type *type, const void *items,
                               size_t count, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts) || (draft.output = draft_type(&draft, type)) == NULL)
        return &env->inert;
    if (opts->parallelism > 1)
        draft_refuse(&draft, "a source of elements cannot be parallel");
    draft.op.opts.parallelism = 1;
    draft.op.spec.settings = record_encode_in(type_list_of(draft.output, draft.arena),
                                              &(skink_bytes){items, count}, draft.arena);
    return draft_add(&draft, "elements", "elements");
}

skink_node *skink_raw_sequence(skink_env *env, int64_t first, int64_t last, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts))
        return &env->inert;
    if (first > last)
        draft_refuse(&draft, "a sequence cannot lead from %lld down to %lld", (long long)first,
                     (long long)last);
    draft.output = draft_type(&draft, skink_type_of(int64_t));
    DRAFT_SETTINGS(&draft, sequence_spec, &((sequence_spec){first, last, 0}));
    return draft_add(&draft, "sequence", "sequence");
}

skink_node *skink_raw_generate(skink_env *env, const skink_fn *fn, int64_t count,
                               const skink_generate_opts *theirs)
{
    skink_generate_opts opts;
    struct function function;
    struct draft draft;

    if (!draft_begin_with(&draft, env, NULL, theirs, &opts, sizeof opts) ||
        !draft_function(&draft, fn, &function))
        return &env->inert;
    check_count(&draft, "a generator's count", count);
    if (!isfinite(opts.per_second) || opts.per_second < 0)
        draft_refuse(&draft, ".per_second is %g, which is no rate", opts.per_second);
    draft.op.unbounded = count == SKINK_ENDLESS;
    DRAFT_SETTINGS(&draft, sequence_spec,
                   &((sequence_spec){0, count < 0 ? INT64_MAX : count - 1, opts.per_second}));
    return draft_add(&draft, "sequence", fn->name);
}

void skink_raw_print(skink_node *input, const skink_opts *opts)
{
    struct draft draft;

    if (draft_begin(&draft, input->env, input, opts))
        draft_add(&draft, "print", "print");
}

static bool begin_socket(struct draft *draft, skink_env *env, const skink_node *input,
                         const char *format_name, const skink_type *type, const char *host,
                         int64_t port, const skink_socket_opts *theirs)
{
    skink_socket_opts opts;
    format_spec format;

    if (!draft_begin_with(draft, env, input, theirs, &opts, sizeof opts))
        return false;
    if (host == NULL || *host == '\0')
        return draft_refuse(draft, "a socket needs a host");
    if (port < 1 || port > UINT16_MAX)
        return draft_refuse(draft, "the port is %lld, and must lie between 1 and %d",
                            (long long)port, UINT16_MAX);
    if (opts.delimiter != NULL && *opts.delimiter == '\0')
        return draft_refuse(draft, ".delimiter is empty");
    format = DRAFT_FORMAT(draft, format_name, &opts);
    if (opts.delimiter != NULL && format.kind != FORMAT_TEXT)
        return draft_refuse(draft, ".delimiter is for text only");
    if (opts.delimiter == NULL && format.kind == FORMAT_TEXT)
        opts.delimiter = "\n";
    if (input == NULL)
        draft->output = draft_read_type(draft, &format, type);
    check_count(draft, ".retries", opts.retries);
    draft_check_span(draft, ".retry_delay_ms", opts.retry_delay_ms);
    DRAFT_SETTINGS(
        draft, socket_spec,
        &((socket_spec){str_of(host), (uint32_t)port, opts.retries,
                        opts.retry_delay_ms > 0 ? opts.retry_delay_ms : SOCKET_RETRY_DELAY_MS,
                        str_of(opts.delimiter), format}));
    return !env->failed;
}

skink_node *skink_raw_read_socket(skink_env *env, const char *format, const skink_type *type,
                                  const char *host, int64_t port, const skink_socket_opts *opts)
{
    struct draft draft;

    if (!begin_socket(&draft, env, NULL, format, type, host, port, opts))
        return &env->inert;
    if (draft.op.opts.parallelism > 1)
        draft_refuse(&draft, "a socket source cannot be parallel");
    draft.op.opts.parallelism = 1;
    draft.op.unbounded = true;
    return draft_add(&draft, "socket-source", "read socket");
}

void skink_raw_write_socket(skink_node *input, const char *format, const char *host, int64_t port,
                            const skink_socket_opts *opts)
{
    struct draft draft;

    if (!begin_socket(&draft, input->env, input, format, NULL, host, port, opts))
        return;

    /* As in Flink, since many a server takes one connection only. */
    if (draft.op.opts.parallelism == 0)
        draft.op.opts.parallelism = 1;
    draft_add(&draft, "socket-sink", "write socket");
}

static void check_async_options(struct draft *draft, const skink_async_opts *opts)
{
    draft_check_span(draft, ".timeout_ms", opts->timeout_ms);
    draft_check_span(draft, ".retry_delay_ms", opts->retry_delay_ms);
    draft_check_span(draft, ".retry_max_delay_ms", opts->retry_max_delay_ms);
    check_count(draft, ".retries", opts->retries);
    if (opts->capacity < 0 || opts->capacity > ASYNC_CAPACITY_MOST)
        draft_refuse(draft, ".capacity is %lld, and must lie between 1 and %d",
                     (long long)opts->capacity, ASYNC_CAPACITY_MOST);
    if (opts->retry_multiplier != 0 &&
        (!isfinite(opts->retry_multiplier) || opts->retry_multiplier < 1))
        draft_refuse(draft, ".retry_multiplier is %g, and must be at least 1",
                     opts->retry_multiplier);
    if (opts->retries == 0 && (opts->retry_empty || opts->retry_delay_ms != 0))
        draft_refuse(draft, ".retry_empty and .retry_delay_ms have no effect without .retries");
}

static bool needs_key(const struct function *function)
{
    for (size_t i = 0; i < function->state_count; i++)
        if (state_kind_is_keyed(function->states[i].def.kind))
            return true;
    return function->opts.key != NULL;
}

skink_node *skink_raw_async(skink_node *input, const skink_fn *fn, const skink_async_opts *theirs)
{
    struct function function;
    skink_async_opts opts;
    struct draft draft;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts) ||
        !draft_function(&draft, fn, &function))
        return &input->env->inert;
    check_async_options(&draft, &opts);
    if (needs_key(&function))
        draft_refuse(&draft, "\"%s\" is an async function, which can have no key or keyed state",
                     fn->name);
    if (function.fn.process != NULL && opts.timeout_ms == 0)
        draft_refuse(&draft, "\"%s\" has an on_timeout, so it needs .timeout_ms", fn->name);
    DRAFT_SETTINGS(
        &draft, async_spec,
        &((async_spec){.timeout_ms = opts.timeout_ms,
                       .capacity = opts.capacity > 0 ? opts.capacity : ASYNC_CAPACITY,
                       .unordered = opts.unordered != 0,
                       .retries = opts.retries,
                       .retry_delay_ms = opts.retry_delay_ms,
                       .retry_multiplier = opts.retry_multiplier > 0 ? opts.retry_multiplier : 1,
                       .retry_max_delay_ms =
                           opts.retry_max_delay_ms > 0 ? opts.retry_max_delay_ms : SPAN_MOST_MS,
                       .retry_empty = opts.retry_empty != 0}));
    return draft_add(&draft, "async", fn->name);
}
