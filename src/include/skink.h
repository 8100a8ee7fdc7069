/*
 * The Skink DataStream API. A job is a shared object made of three things:
 *
 *     records      plain structs, each described once with SKINK_RECORD (skink/types.h)
 *     functions    plain C functions, each bound by one line such as SKINK_MAP
 *     skink_main   which wires the functions into a graph and submits it
 *
 * Ownership has one rule: what you are handed is borrowed until your function returns, and
 * whatever Skink keeps, it copies. There is nothing to free.
 *
 * skink_main runs once, in another process than the functions, so a global that it sets is not
 * there when they run. Pass values with the .params option.
 *
 * Needs gcc or clang: C11, or C++20 with options in the order of their declaration.
 */
#ifndef SKINK_H
#define SKINK_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

/* Marks the shared object as a job, and says which ABI it was compiled for. */
SKINK_API __attribute__((weak)) extern const int64_t skinkp_job_abi;
const int64_t skinkp_job_abi = SKINK_ABI;

/* Opaque handles. Each T gets its own C type, so mixing them up is an error. */
#define skink_stream(T) struct SKINKP_CAT(skink_stream_of_, T) *
#define skink_keyed(T)  struct SKINKP_CAT(skink_keyed_of_, T) *
#define skink_out(T)    struct SKINKP_CAT(skink_out_of_, T) *

/* A T tagged with its type, for .params: skink_value(limits, .max = 3). */
#define skink_value(T, ...) SKINKP_TEMP(skink_any, skink_type_of(T), SKINKP_TEMP(T, __VA_ARGS__))

/* ---- Binding functions ---- */

/*
 * Each macro checks the signature shown, and exports a descriptor that other processes find by
 * name. Further arguments fill a skink_fn_opts (skink/abi.h).
 *
 *     SKINK_SOURCE(f, Out)         skink_status f(skink_ctx *, skink_out(Out))
 *     SKINK_MAP(f, In, Out)        void f(skink_ctx *, const In *, Out *zeroed)
 *     SKINK_FILTER(f, T)           bool f(skink_ctx *, const T *)
 *     SKINK_FLAT_MAP(f, In, Out)   void f(skink_ctx *, const In *, skink_out(Out))
 *     SKINK_REDUCE(f, T)           void f(T *acc, const T *)
 *     SKINK_SINK(f, In)            void f(skink_ctx *, const In *)
 *
 * A source emits a few hundred records at most and returns SKINK_MORE, or SKINK_END when it has
 * no more. Checkpoints fall between two calls.
 *
 * Skink reads a map's Out and an accumulator after the function has returned, so their slices
 * must not point at its locals. The input is fine.
 */
#define SKINK_SOURCE(...)   SKINKP_SOURCE(__VA_ARGS__, )
#define SKINK_MAP(...)      SKINKP_MAP(__VA_ARGS__, )
#define SKINK_FILTER(...)   SKINKP_FILTER(__VA_ARGS__, )
#define SKINK_FLAT_MAP(...) SKINKP_FLAT_MAP(__VA_ARGS__, )
#define SKINK_REDUCE(...)   SKINKP_REDUCE(__VA_ARGS__, )
#define SKINK_SINK(...)     SKINKP_SINK(__VA_ARGS__, )

/* ---- Inside a function ---- */

/*
 * Send a record on, built from initialisers or already at hand. It may point anywhere, the stack
 * included: what would not last is copied. It gets the timestamp of the input record.
 */
#define skink_emit(out, ...) \
    SKINKP_PUSH(out, skinkp_link->timestamp, SKINKP_TEMP(SKINKP_RECORD_OF(out), __VA_ARGS__))
#define skink_forward(out, record) \
    SKINKP_PUSH(out, skinkp_link->timestamp, SKINKP_POINTER_TO(SKINKP_RECORD_OF(out), record))

/* For sources: a record with its event time, and the promise that none up to `ms` will follow. */
#define skink_emit_at(out, ms, ...) \
    SKINKP_PUSH(out, ms, SKINKP_TEMP(SKINKP_RECORD_OF(out), __VA_ARGS__))
SKINK_API void skink_emit_watermark(skink_ctx *ctx, int64_t ms);

/* For sources with nothing to emit: the next call comes once skink_now_ns has reached `ns`. */
SKINK_API void skink_sleep_until(skink_ctx *ctx, int64_t ns);
SKINK_API int64_t skink_now_ns(void); /* monotonic */

/* Fail the task. The first message wins; later output is discarded. */
SKINK_API void skink_fail(skink_ctx *ctx, const char *format, ...) SKINKP_PRINTF(2, 3);
SKINK_API bool skink_failed(const skink_ctx *ctx);

/* Read-only. T must be the binding's .params or .key, or the task fails. */
#define skink_params(ctx, T) ((const T *)skinkp_params(ctx, skink_type_of(T)))
#define skink_key(ctx, T)    ((const T *)skink_raw_key(ctx, skink_type_of(T)))

SKINKP_INLINE const void *skinkp_params(skink_ctx *ctx, const skink_type *type)
{
    return SKINKP_UNLIKELY(ctx->params_as != type) ? skink_raw_params(ctx, type) : ctx->params;
}

/* What the binding's .open returned. */
SKINKP_INLINE void *skink_local(const skink_ctx *ctx)
{
    return ctx->local;
}

/* The event time of the current record, or SKINK_NO_TIMESTAMP. */
SKINKP_INLINE int64_t skink_timestamp(const skink_ctx *ctx)
{
    return ctx->timestamps[ctx->at];
}

SKINK_API int64_t skink_watermark(const skink_ctx *ctx);
SKINK_API int64_t skink_subtask(const skink_ctx *ctx); /* from 0 */
SKINK_API int64_t skink_parallelism(const skink_ctx *ctx);
SKINK_API bool skink_restored(const skink_ctx *ctx); /* this attempt began from a checkpoint */

/*
 * Scratch memory, good until the current batch has left the chain. Over budget the task fails,
 * and these return NULL or an empty string. Both strings have a NUL after them.
 */
SKINK_API void *skink_alloc(skink_ctx *ctx, size_t size);
SKINK_API skink_str skink_str_lower(skink_ctx *ctx, skink_str s); /* ASCII letters only */
SKINK_API skink_str skink_str_format(skink_ctx *ctx, const char *format, ...) SKINKP_PRINTF(2, 3);

/* Cut the next run of ASCII letters, digits and '_' off *rest; false when none is left. */
SKINK_API bool skink_str_next_word(skink_str *rest, skink_str *word);
SKINK_API skink_str skink_str_of(const char *c_string);

/* ---- State ---- */

/* Declare state as (name, T), and list it in the binding: .state = {&name}. */
#define SKINK_VALUE_STATE(...)         SKINKP_STATE(SKINK_STATE_VALUE, __VA_ARGS__, )
#define SKINK_OPERATOR_LIST_STATE(...) SKINKP_STATE(SKINK_STATE_OPERATOR_LIST, __VA_ARGS__, )

/* A value state holds one T per key. This is the current key's, or NULL. */
#define skink_state_get(ctx, name) \
    ((const skinkp_value_##name *)skink_raw_state_get(ctx, SKINKP_VALUE(name)))

/* Store a deep copy of *value. The slices of the old one last until your function returns. */
#define skink_state_put(ctx, name, value) \
    skink_raw_state_put(ctx, SKINKP_VALUE(name), SKINKP_POINTER_TO(skinkp_value_##name, value))

/*
 * The value to modify in place, zeroed if it was absent, never NULL. Only for types without
 * slices, which could be left pointing at borrowed memory.
 */
#define skink_state_edit(ctx, name)                                                          \
    (SKINKP_REQUIRE(skinkp_editable_##name, "this state holds slices: use skink_state_put"), \
     (skinkp_value_##name *)skink_raw_state_edit(ctx, SKINKP_VALUE(name)))

/* An operator list state holds a list of T per subtask. Past its end, skink_state_at is NULL. */
#define skink_state_count(ctx, name) skink_raw_state_count(ctx, SKINKP_LISTED(name))
#define skink_state_at(ctx, name, index) \
    ((const skinkp_value_##name *)skink_raw_state_at(ctx, SKINKP_LISTED(name), index))
#define skink_state_add(ctx, name, value) \
    skink_raw_state_add(ctx, SKINKP_LISTED(name), SKINKP_POINTER_TO(skinkp_value_##name, value))

#define skink_state_clear(ctx, name) skink_raw_state_clear(ctx, &(name))

/* ---- Building the graph ---- */

/*
 * The job defines this. Nothing below needs checking: the first error sticks to the env with its
 * file and line, later calls return inert handles, and skink_execute reports it. Arguments are
 * evaluated once and copied.
 */
SKINK_API int skink_main(skink_env *env);

/*
 * The job's flags, given as --name VALUE. A flag that the job never asks for is refused. A NULL
 * fallback makes it required; the result is never NULL. Of a repeated flag the last one counts,
 * and skink_arg_at gives each in turn, then NULL.
 */
SKINK_API const char *skink_arg(skink_env *env, const char *name, const char *fallback);
SKINK_API int64_t skink_arg_int(skink_env *env, const char *name, int64_t fallback);
SKINK_API const char *skink_arg_at(skink_env *env, const char *name, size_t index);

/* Set one of the job's options, as -Dkey=value does. */
SKINK_API void skink_configure(skink_env *env, const char *key, const char *value);

/* Refuse to run, for a reason of the job's own. */
SKINK_API void skink_env_fail(skink_env *env, const char *format, ...) SKINKP_PRINTF(2, 3);

/* Validate and submit. Returns 0, or nonzero with skink_env_error set. */
SKINK_API int skink_execute(skink_env *env, const char *job_name);
SKINK_API const char *skink_env_error(const skink_env *env);

/* Each call that adds an operator may end in options: .name, .uid, .parallelism, ... (skink_opts)
 */

#define skink_add_source(/* env, function */...)           SKINKP_ADD_SOURCE(__VA_ARGS__, )
#define skink_from_elements(/* env, T, items, count */...) SKINKP_ELEMENTS(__VA_ARGS__, )
#define skink_read_text(/* env, file or folder */...)      SKINKP_READ_TEXT(__VA_ARGS__, )

/* (stream or keyed, function) */
#define skink_map(...)      SKINKP_APPLY(SKINK_FN_MAP, SKINKP_ANY_STREAM, __VA_ARGS__, )
#define skink_filter(...)   SKINKP_APPLY(SKINK_FN_FILTER, SKINKP_ANY_STREAM, __VA_ARGS__, )
#define skink_flat_map(...) SKINKP_APPLY(SKINK_FN_FLAT_MAP, SKINKP_ANY_STREAM, __VA_ARGS__, )
#define skink_add_sink(...) ((void)SKINKP_APPLY(SKINK_FN_SINK, SKINKP_ANY_STREAM, __VA_ARGS__, ))

/* These add edges rather than operators, and take no options. A field may be nested: a.b */
#define skink_key_by(stream, /* fields */...) SKINKP_KEY_BY(stream, __VA_ARGS__)
#define skink_union(a, b)                     SKINKP_UNION(a, b)

/* Each emits the key's result so far for every record. */
#define skink_reduce(/* keyed, function */...) \
    SKINKP_APPLY(SKINK_FN_REDUCE, SKINKP_KEYED, __VA_ARGS__, )
#define skink_sum(/* keyed, numeric field */...) SKINKP_FOLD("sum", __VA_ARGS__, )

/* A line for each record, as in (word,3). The file sink is exactly-once. */
#define skink_print(/* stream */...)              SKINKP_PRINT(__VA_ARGS__, )
#define skink_write_text(/* stream, folder */...) SKINKP_WRITE("text", __VA_ARGS__, )

SKINKP_END_DECLS

#endif
