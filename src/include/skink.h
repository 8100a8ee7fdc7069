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

#include <skink/async.h>
#include <skink/build.h>
#include <skink/client.h>
#include <skink/connectors.h>
#include <skink/devices.h>
#include <skink/formats.h>
#include <skink/kafka.h>
#include <skink/mariadb.h>
#include <skink/state.h>
#include <skink/windows.h>

/* Older compilers only warn of a stream that is assigned or passed as one of another type. */
#ifndef __cplusplus
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#endif

SKINKP_BEGIN_DECLS

/* Marks the shared object as a job, and says which ABI it was compiled for. */
SKINK_API __attribute__((weak)) extern const int64_t skinkp_job_abi;
const int64_t skinkp_job_abi = SKINK_ABI;

/* Opaque handles. Each T gets its own C type, so mixing them up is an error. */
#define skink_stream(T)   struct SKINKP_CAT(skink_stream_of_, T) *
#define skink_keyed(T)    struct SKINKP_CAT(skink_keyed_of_, T) *
#define skink_windowed(T) struct SKINKP_CAT(skink_windowed_of_, T) *
#define skink_out(T)      struct SKINKP_CAT(skink_out_of_, T) *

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
 *     SKINK_KEY(f, In, Key)        Key f(const In *)
 *     SKINK_PARTITIONER(f, In)     int64_t f(const In *, int64_t subtasks)
 *
 *     SKINK_PROCESS(f, In, Out, on_timer)                            f as for a flat map
 *         void on_timer(skink_ctx *, skink_timer, skink_out(Out))    or NULL
 *     SKINK_CO_MAP(name, A, B, Out, first, second)                   two maps
 *     SKINK_CO_PROCESS(name, A, B, Out, first, second, on_timer)     two flat maps
 *
 *     SKINK_AGGREGATE(name, In, Acc, Out, add, merge, result)        Acc starts zeroed
 *         void add(Acc *, const In *)
 *         void merge(Acc *, const Acc *)                             or NULL; sessions need it
 *         void result(skink_ctx *, const Acc *, skink_out(Out))
 *
 * A source emits a few hundred records at most and returns SKINK_MORE, or SKINK_END when it has
 * no more. Checkpoints fall between two calls.
 *
 * Skink reads a map's Out and an accumulator after the function has returned, so their slices
 * must not point at its locals. The input is fine. A computed key may point into the input.
 */
#define SKINK_SOURCE(...)   SKINKP_SOURCE(__VA_ARGS__, )
#define SKINK_MAP(...)      SKINKP_MAP(__VA_ARGS__, )
#define SKINK_FILTER(...)   SKINKP_FILTER(__VA_ARGS__, )
#define SKINK_FLAT_MAP(...) SKINKP_FLAT_MAP(__VA_ARGS__, )
#define SKINK_REDUCE(...)   SKINKP_REDUCE(__VA_ARGS__, )
#define SKINK_SINK(...)     SKINKP_SINK(__VA_ARGS__, )

#define SKINK_PROCESS(...)       SKINKP_PROCESS(__VA_ARGS__, )
#define SKINK_CO_MAP(...)        SKINKP_CO_MAP(__VA_ARGS__, )
#define SKINK_CO_PROCESS(...)    SKINKP_CO_PROCESS(__VA_ARGS__, )
#define SKINK_AGGREGATE(...)     SKINKP_AGGREGATE(__VA_ARGS__, )
#define SKINK_KEY(f, In, Key)    SKINKP_KEY(f, In, Key)
#define SKINK_PARTITIONER(f, In) SKINKP_PARTITIONER(f, In)

/* ---- Inside a function ---- */

/*
 * Send a record on, built from initialisers or already at hand. It may point anywhere, the stack
 * included: what would not last is copied. It gets the timestamp of the input record.
 */
#define skink_emit(out, ...) \
    SKINKP_PUSH(out, skinkp_link->timestamp, SKINKP_TEMP(SKINKP_RECORD_OF(out), __VA_ARGS__))
#define skink_forward(out, record) \
    SKINKP_PUSH(out, skinkp_link->timestamp, SKINKP_POINTER_TO(SKINKP_RECORD_OF(out), record))

/* A named extra output: write to skink_side(ctx, name), and read it with skink_side_output. */
#define SKINK_SIDE_OUTPUT(name, T) SKINKP_SIDE_OUTPUT(name, T)
#define skink_side(ctx, name)      ((skinkp_side_out_##name)skink_raw_side(ctx, &(name)))

/* For sources: a record with its event time, and the promise that none up to `ms` will follow. */
#define skink_emit_at(out, ms, ...) \
    SKINKP_PUSH(out, ms, SKINKP_TEMP(SKINKP_RECORD_OF(out), __VA_ARGS__))
SKINK_API void skink_emit_watermark(skink_ctx *ctx, int64_t ms);

/* For such a source: until its next watermark, those of other subtasks need not wait for it. */
SKINK_API void skink_mark_idle(skink_ctx *ctx);

/*
 * For sources that read several splits, such as partitions, each with its own order in time. What
 * is emitted after skink_split_select belongs to that split. A skink_event_time in the source's
 * chain then lets its watermark wait for every split that has been selected and not closed.
 */
SKINK_API void skink_split_select(skink_ctx *ctx, int64_t split);
SKINK_API void skink_split_close(skink_ctx *ctx, int64_t split);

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

/* For printf and its kin: "word " SKINK_STR_FORMAT, SKINK_STR_ARGS(word). `s` is repeated. */
#define SKINK_STR_FORMAT  "%.*s"
#define SKINK_STR_ARGS(s) (int)(s).len, (s).len > 0 ? (s).ptr : ""

/* Cut the next run of ASCII letters, digits and '_' off *rest; false when none is left. */
SKINK_API bool skink_str_next_word(skink_str *rest, skink_str *word);

/* Cut what precedes the next separator off *rest, and drop that too. With none, it is all. */
SKINK_API skink_str skink_str_cut(skink_str *rest, char separator);

/* Without those of the bytes that stand at its start or its end. */
SKINK_API skink_str skink_str_trim(skink_str s, const char *bytes);
SKINK_API skink_str skink_str_of(const char *c_string);
SKINK_API bool skink_str_equal(skink_str a, skink_str b);

/* For the compiler to inline: against a short literal, that leaves two comparisons. */
extern inline __attribute__((gnu_inline)) bool skink_str_equal(skink_str a, skink_str b)
{
    return a.len == b.len && (b.len == 0 || __builtin_memcmp(a.ptr, b.ptr, b.len) == 0);
}

/* All of the string must be a decimal number. Otherwise the task fails, and the result is 0. */
SKINK_API int64_t skink_str_to_int(skink_ctx *ctx, skink_str s);
SKINK_API double skink_str_to_real(skink_ctx *ctx, skink_str s);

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
SKINK_API const char *skink_arg_optional(skink_env *env, const char *name); /* NULL if absent */
SKINK_API const char *skink_arg_at(skink_env *env, const char *name, size_t index);

/* A duration in Flink's spelling, such as "1500 ms" or "5s", in milliseconds. */
SKINK_API int64_t skink_arg_duration(skink_env *env, const char *name, int64_t fallback_ms);
SKINK_API double skink_arg_real(skink_env *env, const char *name, double fallback);

/* Set one of the job's options, as -Dkey=value does. */
SKINK_API void skink_configure(skink_env *env, const char *key, const char *value);

/* That of operators which do not set their own, as -p gives it. */
SKINK_API int64_t skink_env_parallelism(const skink_env *env);

/* Refuse to run, for a reason of the job's own. */
SKINK_API void skink_env_fail(skink_env *env, const char *format, ...) SKINKP_PRINTF(2, 3);

/* Validate and submit. Returns 0, or nonzero with skink_env_error set. */
SKINK_API int skink_execute(skink_env *env, const char *job_name);
SKINK_API const char *skink_env_error(const skink_env *env);

/* Each call that adds an operator may end in options: .name, .uid, .parallelism, ... (skink_opts)
 */

#define skink_add_source(/* env, function */...)           SKINKP_ADD_SOURCE(__VA_ARGS__, )
#define skink_from_elements(/* env, T, items, count */...) SKINKP_ELEMENTS(__VA_ARGS__, )

/* (stream or keyed, function) */
#define skink_map(...)      SKINKP_APPLY(SKINK_FN_MAP, SKINKP_UNWINDOWED, __VA_ARGS__, )
#define skink_filter(...)   SKINKP_APPLY(SKINK_FN_FILTER, SKINKP_UNWINDOWED, __VA_ARGS__, )
#define skink_flat_map(...) SKINKP_APPLY(SKINK_FN_FLAT_MAP, SKINKP_UNWINDOWED, __VA_ARGS__, )
#define skink_process(...)  SKINKP_APPLY(SKINK_FN_PROCESS, SKINKP_UNWINDOWED, __VA_ARGS__, )
#define skink_add_sink(...) ((void)SKINKP_APPLY(SKINK_FN_SINK, SKINKP_UNWINDOWED, __VA_ARGS__, ))

/* (first, second, function): Flink's connect. Both are keyed, or neither, or the second is
 * broadcast. */
#define skink_co_map(...)     SKINKP_APPLY_2(SKINK_FN_CO_MAP, SKINKP_UNWINDOWED, __VA_ARGS__, )
#define skink_co_process(...) SKINKP_APPLY_2(SKINK_FN_CO_PROCESS, SKINKP_UNWINDOWED, __VA_ARGS__, )

/*
 * (keyed or windowed, function) and (keyed or windowed, numeric field). On a keyed stream, each
 * gives the key's result so far for every record. sum, min and max change the one field of the
 * first record; min_by and max_by give the whole record, the earliest of equals.
 */
#define skink_reduce(...)    SKINKP_APPLY(SKINK_FN_REDUCE, SKINKP_GROUPED, __VA_ARGS__, )
#define skink_aggregate(...) SKINKP_APPLY(SKINK_FN_AGGREGATE, SKINKP_GROUPED, __VA_ARGS__, )
#define skink_sum(...)       SKINKP_FOLD("sum", __VA_ARGS__, )
#define skink_min(...)       SKINKP_FOLD("min", __VA_ARGS__, )
#define skink_max(...)       SKINKP_FOLD("max", __VA_ARGS__, )
#define skink_min_by(...)    SKINKP_FOLD("min_by", __VA_ARGS__, )
#define skink_max_by(...)    SKINKP_FOLD("max_by", __VA_ARGS__, )

/* These add edges rather than operators, and take no options. A field may be nested: a.b */
#define skink_key_by(stream, /* fields */...)  SKINKP_KEY_BY(stream, __VA_ARGS__)
#define skink_key_with(stream, function)       SKINKP_KEY_WITH(stream, function)
#define skink_partition_with(stream, function) SKINKP_PARTITION_WITH(stream, function)
#define skink_partition_forward(stream)        SKINKP_PARTITION(SKINK_FORWARD, stream)
#define skink_rebalance(stream)                SKINKP_PARTITION(SKINK_REBALANCE, stream)
#define skink_rescale(stream)                  SKINKP_PARTITION(SKINK_RESCALE, stream)
#define skink_shuffle(stream)                  SKINKP_PARTITION(SKINK_SHUFFLE, stream)
#define skink_broadcast(stream)                SKINKP_PARTITION(SKINK_BROADCAST, stream)
#define skink_global(stream)                   SKINKP_PARTITION(SKINK_GLOBAL, stream)
#define skink_union(a, b)                      SKINKP_UNION(a, b)
#define skink_side_output(stream, name)                                                            \
    ((skinkp_side_stream_##name)skink_raw_side_output(SKINKP_NODE(SKINKP_STREAM, stream), &(name), \
                                                      SKINKP_OPTS()))

/*
 * A loop: the stream's records, and those that skink_close_with feeds back. It ends when its input
 * has ended and no record is left in it.
 */
#define skink_iterate(/* stream */...) SKINKP_ITERATE(__VA_ARGS__, )
#define skink_close_with(loop, feedback)                   \
    skink_raw_close_with(SKINKP_NODE(SKINKP_STREAM, loop), \
                         SKINKP_SAME_RECORDS(loop, SKINKP_STREAM, feedback), SKINKP_OPTS())

/* A line for each record, as in (word,3). Files are in skink/formats.h. */
#define skink_print(/* stream */...) SKINKP_PRINT(__VA_ARGS__, )

SKINKP_END_DECLS

#endif
