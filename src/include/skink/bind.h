/*
 * How skink.h binds functions. Each binding wraps a function for one record in a loop over a
 * batch, into which the compiler can inline it, and exports a descriptor.
 *
 * The public macros append an empty argument, so that `...` is never missing.
 */
#ifndef SKINK_BIND_H
#define SKINK_BIND_H

#include <skink/types.h>

/* An exception must not unwind through the runtime's C frames. */
#ifdef __cpp_exceptions
#include <exception>
#define SKINKP_GUARD(...)                                     \
    try {                                                     \
        __VA_ARGS__;                                          \
    } catch (const std::exception &skinkp_e) {                \
        skink_fail(skinkp_ctx, "%s", skinkp_e.what());        \
    } catch (...) {                                           \
        skink_fail(skinkp_ctx, "unrecognized C++ exception"); \
    }

extern "C" SKINK_API void skink_fail(skink_ctx *ctx, const char *format, ...) SKINKP_PRINTF(2, 3);

/* Under UBSan, GCC does not take a comparison with nullptr for a constant. */
template <auto hook> struct skinkp_hook;
template <auto hook>
static constexpr bool skinkp_is_set =
    !std::is_same_v<skinkp_hook<hook>, skinkp_hook<(decltype(hook))nullptr>>;

template <auto hook, class... Rest> static void skinkp_guarded(skink_ctx *skinkp_ctx, Rest... rest)
{
    SKINKP_GUARD(hook(skinkp_ctx, rest...))
}

template <auto hook> static void *skinkp_guarded_open(skink_ctx *skinkp_ctx)
{
    SKINKP_GUARD(return hook(skinkp_ctx))
    return nullptr;
}

template <const skink_fn_opts &given> static constexpr skink_fn_opts skinkp_guarded_hooks()
{
    skink_fn_opts opts = given;

    if constexpr (skinkp_is_set<given.open>)
        opts.open = skinkp_guarded_open<given.open>;
    if constexpr (skinkp_is_set<given.snapshot>)
        opts.snapshot = skinkp_guarded<given.snapshot, uint64_t>;
    if constexpr (skinkp_is_set<given.commit>)
        opts.commit = skinkp_guarded<given.commit, uint64_t>;
    if constexpr (skinkp_is_set<given.finish>)
        opts.finish = skinkp_guarded<given.finish>;
    return opts;
}

#define SKINKP_FN_OPTS(name, ...)                                \
    static constexpr skink_fn_opts name##_given = {__VA_ARGS__}; \
    static constexpr skink_fn_opts name = skinkp_guarded_hooks<name##_given>()
#else
#define SKINKP_GUARD(...)         __VA_ARGS__;
#define SKINKP_FN_OPTS(name, ...) static const skink_fn_opts name = {__VA_ARGS__}
#endif

/* ---- Checks ---- */

#define SKINKP_RECORD_OF(h) __typeof__((h)->record_)
#define SKINKP_SLICES_OF(h) (sizeof((h)->slices_) - 1)

#define SKINKP_SHAPED(Raw, shapes, h, why) \
    (SKINKP_REQUIRE(sizeof((h)->shape_) & (shapes), why), (Raw *)(h))
#define SKINKP_OUT(h) SKINKP_SHAPED(skink_link, SKINKP_OUTPUT, h, "expected a skink_out")

#define SKINKP_POINTER_TO(T, p)                                                                    \
    (SKINKP_REQUIRE(SKINKP_IS(p, T *) || SKINKP_IS(p, const T *), #p " points to the wrong type"), \
     (p))

/* A function that may be NULL, as a constant pointer of that name. */
#define SKINKP_NULLABLE(name, f, Ret, ...)                                 \
    SKINKP_ASSERT(SKINKP_IS(f, Ret (*)(__VA_ARGS__)) || SKINKP_IS_NULL(f), \
                  "expected NULL or " #Ret " " #f "(" #__VA_ARGS__ ")");   \
    static Ret (*const name)(__VA_ARGS__) = f

#define SKINKP_SIGNATURE(f, Ret, ...) \
    SKINKP_ASSERT(SKINKP_IS(&f, Ret (*)(__VA_ARGS__)), "expected " #Ret " " #f "(" #__VA_ARGS__ ")")

/* ---- Output ---- */

SKINKP_INLINE skink_bytes skinkp_slice(const skink_link *link, const void *record, size_t index)
{
    skink_bytes slice;

    __builtin_memcpy(&slice, (const char *)record + link->slices[index], sizeof slice);
    return slice;
}

SKINKP_INLINE bool skinkp_lasts(const skink_link *link, const void *record, size_t offset)
{
    const void *bytes;

    __builtin_memcpy(&bytes, (const char *)record + offset, sizeof bytes);
    return (uintptr_t)bytes - link->lasting < link->lasting_size;
}

/* `slices` is the type's constant, so all that remains is a comparison for each slice. */
SKINKP_INLINE void skinkp_keep(skink_link *link, void *record, size_t slices)
{
    bool lasts = true;

    if (slices & SKINKP_UNLISTED) {
        lasts = link->slice_count > 0;
        for (size_t i = 0; i < link->slice_count; i++)
            lasts &= skinkp_lasts(link, record, link->slices[i]);
    } else {
#pragma GCC unroll 32
        for (size_t word = 0; word < SKINKP_LISTED_WORDS; word++)
            if (slices >> word & 1)
                lasts = lasts && skinkp_lasts(link, record, word * sizeof(void *));
    }
    if (SKINKP_UNLIKELY(!lasts))
        skink_raw_keep(link, record);
}

SKINKP_INLINE bool skinkp_same_slices(const skink_link *link, const void *a, const void *b)
{
    bool same = link->slice_count > 0;

    for (size_t i = 0; i < link->slice_count; i++)
        same &= skinkp_slice(link, a, i).ptr == skinkp_slice(link, b, i).ptr &&
                skinkp_slice(link, a, i).len == skinkp_slice(link, b, i).len;
    return same;
}

/* The record is computed first, since that may itself emit. */
#define SKINKP_PUSH(out, timestamp_of, record)                          \
    __extension__({                                                     \
        skink_link *skinkp_link = SKINKP_OUT(out);                      \
        const SKINKP_RECORD_OF(out) skinkp_record = *(record);          \
        const int64_t skinkp_time = (timestamp_of);                     \
        const uint32_t skinkp_n = skinkp_link->count;                   \
        SKINKP_RECORD_OF(out) *skinkp_to =                              \
            (SKINKP_RECORD_OF(out) *)skinkp_link->records + skinkp_n;   \
        *skinkp_to = skinkp_record;                                     \
        if (SKINKP_SLICES_OF(out) != 0)                                 \
            skinkp_keep(skinkp_link, skinkp_to, SKINKP_SLICES_OF(out)); \
        skinkp_link->timestamps[skinkp_n] = skinkp_time;                \
        skinkp_link->count = skinkp_n + 1;                              \
        if (SKINKP_UNLIKELY(skinkp_n + 1 >= skinkp_link->capacity))     \
            skink_raw_flush(skinkp_link);                               \
    })

#define SKINKP_SIDE_OUTPUT(id, T)                    \
    typedef skink_out(T) skinkp_side_out_##id;       \
    typedef skink_stream(T) skinkp_side_stream_##id; \
    static const skink_side_def id = {#id, skink_type_of(T)}

/* ---- Bindings ---- */

#define SKINKP_BIND(f, fn_kind, In, Out, calls, ...)                             \
    typedef In skinkp_input_##f;                                                 \
    typedef struct SKINKP_CAT(skink_stream_of_, Out) * skinkp_result_##f;        \
    enum { skinkp_kind_##f = (fn_kind) };                                        \
    SKINKP_FN_OPTS(skinkp_opts_##f, .size = sizeof(skink_fn_opts), __VA_ARGS__); \
    SKINKP_EXPORT const skink_fn skink_fn_##f = {.size = sizeof(skink_fn),       \
                                                 .kind = (fn_kind),              \
                                                 .name = #f,                     \
                                                 .in = skink_type_of(In),        \
                                                 .out = skink_type_of(Out),      \
                                                 .opts = &skinkp_opts_##f,       \
                                                 SKINKP_UNPACK calls}

/* Runs the statements for each skinkp_in[skinkp_i] of the batch. */
#define SKINKP_LOOP(In, ...)                                                      \
    const In *__restrict skinkp_in = (const In *)skinkp_batch->records;           \
    const size_t skinkp_count = skinkp_batch->count;                              \
    SKINKP_GUARD(for (size_t skinkp_i = 0; skinkp_i < skinkp_count; skinkp_i++) { \
        skinkp_ctx->at = (uint32_t)skinkp_i;                                      \
        __VA_ARGS__                                                               \
    })

#define SKINKP_BATCH_HEAD(thunk)                                              \
    static void thunk(skink_ctx *skinkp_ctx, const skink_batch *skinkp_batch, \
                      skink_link *skinkp_out)

#define SKINKP_MAP_THUNK(thunk, f, In, Out)                                        \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, Out *);                     \
    SKINKP_BATCH_HEAD(thunk)                                                       \
    {                                                                              \
        static const Out skinkp_zero SKINKP_0;                                     \
        Out *__restrict skinkp_to = (Out *)skinkp_out->records;                    \
        SKINKP_LOOP(In, {                                                          \
            skinkp_to[skinkp_i] = skinkp_zero;                                     \
            f(skinkp_ctx, &skinkp_in[skinkp_i], &skinkp_to[skinkp_i]);             \
            if (!SKINKP_FLAT(Out))                                                 \
                skinkp_keep(skinkp_out, &skinkp_to[skinkp_i], SKINKP_SLICES(Out)); \
        })                                                                         \
    }

#define SKINKP_EMIT_THUNK(thunk, f, In, Out)                                 \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, skink_out(Out));      \
    SKINKP_BATCH_HEAD(thunk)                                                 \
    {                                                                        \
        SKINKP_LOOP(In, {                                                    \
            skinkp_out->timestamp = skinkp_batch->timestamps[skinkp_i];      \
            f(skinkp_ctx, &skinkp_in[skinkp_i], (skink_out(Out))skinkp_out); \
        })                                                                   \
    }

#define SKINKP_TIMER_THUNK(id, f, Out)                                                         \
    SKINKP_NULLABLE(skinkp_timer_of_##id, f, void, skink_ctx *, skink_timer, skink_out(Out));  \
    static void skinkp_timer_##id(skink_ctx *skinkp_ctx, skink_timer skinkp_timer,             \
                                  skink_link *skinkp_out)                                      \
    {                                                                                          \
        (void)skinkp_ctx;                                                                      \
        SKINKP_GUARD(if (!SKINKP_IS_NULL(f)) skinkp_timer_of_##id(skinkp_ctx, skinkp_timer,    \
                                                                  (skink_out(Out))skinkp_out)) \
    }

#define SKINKP_FOLD_THUNK(thunk, f, Acc, In)                                                       \
    SKINKP_NULLABLE(thunk##_of, f, void, Acc *, const In *);                                       \
    static void thunk(skink_ctx *skinkp_ctx, void *skinkp_acc, const void *skinkp_in)              \
    {                                                                                              \
        (void)skinkp_ctx;                                                                          \
        SKINKP_GUARD(if (!SKINKP_IS_NULL(f)) thunk##_of((Acc *)skinkp_acc, (const In *)skinkp_in)) \
    }

/* The thunk, or NULL where the job gave NULL. */
#define SKINKP_UNLESS_NULL(f, thunk) (SKINKP_IS_NULL(f) ? NULL : (thunk))

#define SKINKP_MAP(f, In, Out, ...)               \
    SKINKP_MAP_THUNK(skinkp_call_##f, f, In, Out) \
    SKINKP_BIND(f, SKINK_FN_MAP, In, Out, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_FLAT_MAP(f, In, Out, ...)           \
    SKINKP_EMIT_THUNK(skinkp_call_##f, f, In, Out) \
    SKINKP_BIND(f, SKINK_FN_FLAT_MAP, In, Out, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_PROCESS(f, In, Out, timer, ...)                                                 \
    SKINKP_EMIT_THUNK(skinkp_call_##f, f, In, Out)                                             \
    SKINKP_TIMER_THUNK(f, timer, Out)                                                          \
    SKINKP_BIND(                                                                               \
        f, SKINK_FN_PROCESS, In, Out,                                                          \
        (.process = skinkp_call_##f, .on_timer = SKINKP_UNLESS_NULL(timer, skinkp_timer_##f)), \
        __VA_ARGS__)

#define SKINKP_CO_MAP(id, A, B, Out, first_fn, second_fn, ...)             \
    SKINKP_MAP_THUNK(skinkp_first_##id, first_fn, A, Out)                  \
    SKINKP_MAP_THUNK(skinkp_second_##id, second_fn, B, Out)                \
    typedef B skinkp_second_input_##id;                                    \
    SKINKP_BIND(id, SKINK_FN_CO_MAP, A, Out,                               \
                (.second = skink_type_of(B), .process = skinkp_first_##id, \
                 .process_second = skinkp_second_##id),                    \
                __VA_ARGS__)

#define SKINKP_CO_PROCESS(id, A, B, Out, first_fn, second_fn, timer, ...)   \
    SKINKP_EMIT_THUNK(skinkp_first_##id, first_fn, A, Out)                  \
    SKINKP_EMIT_THUNK(skinkp_second_##id, second_fn, B, Out)                \
    SKINKP_TIMER_THUNK(id, timer, Out)                                      \
    typedef B skinkp_second_input_##id;                                     \
    SKINKP_BIND(id, SKINK_FN_CO_PROCESS, A, Out,                            \
                (.second = skink_type_of(B), .process = skinkp_first_##id,  \
                 .process_second = skinkp_second_##id,                      \
                 .on_timer = SKINKP_UNLESS_NULL(timer, skinkp_timer_##id)), \
                __VA_ARGS__)

/* Each record is copied and then perhaps counted: a branch here would often be mispredicted. */
#define SKINKP_FILTER(f, T, ...)                                          \
    SKINKP_SIGNATURE(f, bool, skink_ctx *, const T *);                    \
    SKINKP_BATCH_HEAD(skinkp_call_##f)                                    \
    {                                                                     \
        const int64_t *__restrict skinkp_from = skinkp_batch->timestamps; \
        int64_t *__restrict skinkp_times = skinkp_out->timestamps;        \
        T *__restrict skinkp_to = (T *)skinkp_out->records;               \
        size_t skinkp_kept = 0;                                           \
        SKINKP_LOOP(T, {                                                  \
            const bool skinkp_pass = f(skinkp_ctx, &skinkp_in[skinkp_i]); \
            skinkp_to[skinkp_kept] = skinkp_in[skinkp_i];                 \
            skinkp_times[skinkp_kept] = skinkp_from[skinkp_i];            \
            skinkp_kept += skinkp_pass;                                   \
        })                                                                \
        skinkp_out->count = (uint32_t)skinkp_kept;                        \
    }                                                                     \
    SKINKP_BIND(f, SKINK_FN_FILTER, T, T, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_SINK(f, In, ...)                                   \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *);           \
    SKINKP_BATCH_HEAD(skinkp_call_##f)                            \
    {                                                             \
        (void)skinkp_out;                                         \
        SKINKP_LOOP(In, { f(skinkp_ctx, &skinkp_in[skinkp_i]); }) \
    }                                                             \
    SKINKP_BIND(f, SKINK_FN_SINK, In, In, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_REDUCE(f, T, ...)                                                            \
    SKINKP_SIGNATURE(f, void, T *, const T *);                                              \
    static void skinkp_call_##f(skink_ctx *skinkp_ctx, const skink_batch *skinkp_batch,     \
                                void *const *skinkp_accs, skink_link *skinkp_out)           \
    {                                                                                       \
        T *__restrict skinkp_to = (T *)skinkp_out->records;                                 \
        SKINKP_LOOP(T, {                                                                    \
            T *skinkp_acc = (T *)skinkp_accs[skinkp_i];                                     \
            if (skinkp_acc == NULL) {                                                       \
                skinkp_to[skinkp_i] = skinkp_in[skinkp_i];                                  \
                continue;                                                                   \
            }                                                                               \
            T skinkp_next = *skinkp_acc;                                                    \
            f(&skinkp_next, &skinkp_in[skinkp_i]);                                          \
            skinkp_to[skinkp_i] = skinkp_next;                                              \
            if (SKINKP_FLAT(T) ||                                                           \
                skinkp_same_slices(skinkp_out, skinkp_acc, &skinkp_to[skinkp_i])) {         \
                *skinkp_acc = skinkp_next;                                                  \
            } else {                                                                        \
                skink_raw_accumulate(skinkp_ctx, &skinkp_to[skinkp_i]);                     \
                skinkp_to[skinkp_i] = *skinkp_acc;                                          \
            }                                                                               \
        })                                                                                  \
    }                                                                                       \
    SKINKP_FOLD_THUNK(skinkp_add_##f, f, T, T)                                              \
    typedef T skinkp_acc_##f;                                                               \
    SKINKP_BIND(f, SKINK_FN_REDUCE, T, T,                                                   \
                (.acc = skink_type_of(T), .reduce = skinkp_call_##f, .add = skinkp_add_##f, \
                 .merge = skinkp_add_##f),                                                  \
                __VA_ARGS__)

#define SKINKP_SOURCE(f, Out, ...)                                                     \
    SKINKP_SIGNATURE(f, skink_status, skink_ctx *, skink_out(Out));                    \
    static skink_status skinkp_call_##f(skink_ctx *skinkp_ctx, skink_link *skinkp_out) \
    {                                                                                  \
        skink_status skinkp_status = SKINK_MORE;                                       \
        SKINKP_GUARD(skinkp_status = f(skinkp_ctx, (skink_out(Out))skinkp_out))        \
        return skinkp_status;                                                          \
    }                                                                                  \
    SKINKP_BIND(f, SKINK_FN_SOURCE, Out, Out, (.poll = skinkp_call_##f), __VA_ARGS__)

/* ---- Functions for windows and joins ---- */

#define SKINKP_APPLY_THUNK(id, ...)                                             \
    static void skinkp_apply_##id(skink_ctx *skinkp_ctx, skink_group skinkp_a,  \
                                  skink_group skinkp_b, skink_link *skinkp_out) \
    {                                                                           \
        (void)skinkp_b;                                                         \
        SKINKP_GUARD(__VA_ARGS__)                                               \
    }

#define SKINKP_AGGREGATE(id, In, Acc, Out, add_fn, merge_fn, result_fn, ...)                \
    SKINKP_SIGNATURE(add_fn, void, Acc *, const In *);                                      \
    SKINKP_SIGNATURE(result_fn, void, skink_ctx *, const Acc *, skink_out(Out));            \
    SKINKP_FOLD_THUNK(skinkp_add_##id, add_fn, Acc, In)                                     \
    SKINKP_FOLD_THUNK(skinkp_merge_##id, merge_fn, Acc, Acc)                                \
    SKINKP_APPLY_THUNK(                                                                     \
        id, result_fn(skinkp_ctx, (const Acc *)skinkp_a.items, (skink_out(Out))skinkp_out)) \
    typedef Acc skinkp_acc_##id;                                                            \
    SKINKP_BIND(id, SKINK_FN_AGGREGATE, In, Out,                                            \
                (.acc = skink_type_of(Acc), .add = skinkp_add_##id,                         \
                 .merge = SKINKP_UNLESS_NULL(merge_fn, skinkp_merge_##id),                  \
                 .apply = skinkp_apply_##id),                                               \
                __VA_ARGS__)

#define SKINKP_WINDOW(f, In, Out, ...)                                                            \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, size_t, skink_out(Out));                   \
    SKINKP_APPLY_THUNK(                                                                           \
        f, f(skinkp_ctx, (const In *)skinkp_a.items, skinkp_a.count, (skink_out(Out))skinkp_out)) \
    SKINKP_BIND(f, SKINK_FN_WINDOW, In, Out, (.apply = skinkp_apply_##f), __VA_ARGS__)

#define SKINKP_JOIN(f, A, B, Out, ...)                                                             \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const A *, const B *, skink_out(Out));                  \
    SKINKP_APPLY_THUNK(                                                                            \
        f, for (size_t skinkp_i = 0; skinkp_i < skinkp_a.count;                                    \
                skinkp_i++) for (size_t skinkp_j = 0; skinkp_j < skinkp_b.count; skinkp_j++)       \
               f(skinkp_ctx, (const A *)skinkp_a.items + skinkp_i,                                 \
                 (const B *)skinkp_b.items + skinkp_j, (skink_out(Out))skinkp_out))                \
    typedef B skinkp_second_input_##f;                                                             \
    SKINKP_BIND(f, SKINK_FN_JOIN, A, Out, (.second = skink_type_of(B), .apply = skinkp_apply_##f), \
                __VA_ARGS__)

#define SKINKP_CO_GROUP(f, A, B, Out, ...)                                                        \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const A *, size_t, const B *, size_t, skink_out(Out)); \
    SKINKP_APPLY_THUNK(f,                                                                         \
                       f(skinkp_ctx, (const A *)skinkp_a.items, skinkp_a.count,                   \
                         (const B *)skinkp_b.items, skinkp_b.count, (skink_out(Out))skinkp_out))  \
    typedef B skinkp_second_input_##f;                                                            \
    SKINKP_BIND(f, SKINK_FN_CO_GROUP, A, Out,                                                     \
                (.second = skink_type_of(B), .apply = skinkp_apply_##f), __VA_ARGS__)

#define SKINKP_TRIGGER(id, In, State, record_fn, timer_fn, merge_fn, ...)                        \
    SKINKP_SIGNATURE(record_fn, skink_firing, skink_ctx *, State *, const In *);                 \
    SKINKP_NULLABLE(skinkp_timer_of_##id, timer_fn, skink_firing, skink_ctx *, State *,          \
                    skink_timer);                                                                \
    SKINKP_FOLD_THUNK(skinkp_merge_##id, merge_fn, State, State)                                 \
    static skink_firing skinkp_call_##id(skink_ctx *skinkp_ctx, void *skinkp_state,              \
                                         const void *skinkp_in, const skink_timer *skinkp_timer) \
    {                                                                                            \
        skink_firing skinkp_firing = SKINK_CONTINUE;                                             \
        SKINKP_GUARD(if (skinkp_timer == NULL) skinkp_firing =                                   \
                         record_fn(skinkp_ctx, (State *)skinkp_state, (const In *)skinkp_in);    \
                     else if (!SKINKP_IS_NULL(timer_fn)) skinkp_firing =                         \
                         skinkp_timer_of_##id(skinkp_ctx, (State *)skinkp_state, *skinkp_timer)) \
        return skinkp_firing;                                                                    \
    }                                                                                            \
    SKINKP_BIND(id, SKINK_FN_TRIGGER, In, In,                                                    \
                (.acc = skink_type_of(State),                                                    \
                 .merge = SKINKP_UNLESS_NULL(merge_fn, skinkp_merge_##id),                       \
                 .trigger = skinkp_call_##id),                                                   \
                __VA_ARGS__)

/* ---- Functions that say something about a record ---- */

#define SKINKP_KEY(f, In, Key)                                                                 \
    SKINKP_SIGNATURE(f, Key, const In *);                                                      \
    static void skinkp_call_##f(const void *skinkp_in, size_t skinkp_count, void *skinkp_keys) \
        SKINKP_NOEXCEPT                                                                        \
    {                                                                                          \
        for (size_t skinkp_i = 0; skinkp_i < skinkp_count; skinkp_i++)                         \
            ((Key *)skinkp_keys)[skinkp_i] = f((const In *)skinkp_in + skinkp_i);              \
    }                                                                                          \
    SKINKP_BIND(f, SKINK_FN_KEY, In, Key, (.keys = skinkp_call_##f), )

#define SKINKP_MEASURE(f, kind, In, call, ...)                                       \
    static int64_t skinkp_call_##f(skink_ctx *skinkp_ctx, const void *skinkp_record, \
                                   int64_t skinkp_argument) SKINKP_NOEXCEPT          \
    {                                                                                \
        const In *skinkp_in = (const In *)skinkp_record;                             \
        (void)skinkp_ctx, (void)skinkp_argument;                                     \
        return call;                                                                 \
    }                                                                                \
    SKINKP_BIND(f, kind, In, In, (.measure = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_PARTITIONER(f, In)                      \
    SKINKP_SIGNATURE(f, int64_t, const In *, int64_t); \
    SKINKP_MEASURE(f, SKINK_FN_PARTITIONER, In, f(skinkp_in, skinkp_argument), )

#define SKINKP_GAP(f, In)                     \
    SKINKP_SIGNATURE(f, int64_t, const In *); \
    SKINKP_MEASURE(f, SKINK_FN_GAP, In, f(skinkp_in), )

#define SKINKP_WATERMARKS(f, In, ...)                                                    \
    SKINKP_SIGNATURE(f, int64_t, skink_ctx *, const In *);                               \
    static int64_t skinkp_caught_##f(skink_ctx *skinkp_ctx, const In *skinkp_in)         \
    {                                                                                    \
        int64_t skinkp_ms = SKINK_NO_TIMESTAMP;                                          \
        SKINKP_GUARD(skinkp_ms = f(skinkp_ctx, skinkp_in))                               \
        return skinkp_ms;                                                                \
    }                                                                                    \
    SKINKP_MEASURE(f, SKINK_FN_WATERMARKS, In, skinkp_caught_##f(skinkp_ctx, skinkp_in), \
                   __VA_ARGS__)

#define SKINKP_DELTA(f, In)                                                                   \
    SKINKP_SIGNATURE(f, double, const In *, const In *);                                      \
    static double skinkp_call_##f(const void *skinkp_a, const void *skinkp_b) SKINKP_NOEXCEPT \
    {                                                                                         \
        return f((const In *)skinkp_a, (const In *)skinkp_b);                                 \
    }                                                                                         \
    SKINKP_BIND(f, SKINK_FN_DELTA, In, In, (.delta = skinkp_call_##f), )

#endif
