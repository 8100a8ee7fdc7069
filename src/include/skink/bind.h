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
#else
#define SKINKP_GUARD(...) __VA_ARGS__;
#endif

/* ---- Checks ---- */

#define SKINKP_RECORD_OF(h) __typeof__((h)->record_)
#define SKINKP_IS_FLAT(h)   (sizeof((h)->flat_) == 2)

#define SKINKP_SHAPED(Raw, shapes, h, why) \
    (SKINKP_REQUIRE(sizeof((h)->shape_) & (shapes), why), (Raw *)(h))
#define SKINKP_OUT(h) SKINKP_SHAPED(skink_link, SKINKP_OUTPUT, h, "expected a skink_out")

#define SKINKP_POINTER_TO(T, p)                                                                    \
    (SKINKP_REQUIRE(SKINKP_IS(p, T *) || SKINKP_IS(p, const T *), #p " points to the wrong type"), \
     (p))

#define SKINKP_SIGNATURE(f, Ret, ...) \
    SKINKP_ASSERT(SKINKP_IS(&f, Ret (*)(__VA_ARGS__)), "expected " #Ret " " #f "(" #__VA_ARGS__ ")")

/* ---- Output ---- */

SKINKP_INLINE skink_bytes skinkp_slice(const skink_link *link, const void *record, size_t index)
{
    skink_bytes slice;

    __builtin_memcpy(&slice, (const char *)record + link->slices[index], sizeof slice);
    return slice;
}

SKINKP_INLINE void skinkp_keep(skink_link *link, void *record)
{
    bool lasts = link->slice_count > 0;

    for (size_t i = 0; i < link->slice_count; i++)
        lasts &= (uintptr_t)skinkp_slice(link, record, i).ptr - link->lasting < link->lasting_size;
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
#define SKINKP_PUSH(out, timestamp_of, record)                        \
    __extension__({                                                   \
        skink_link *skinkp_link = SKINKP_OUT(out);                    \
        const SKINKP_RECORD_OF(out) skinkp_record = *(record);        \
        const int64_t skinkp_time = (timestamp_of);                   \
        const uint32_t skinkp_n = skinkp_link->count;                 \
        SKINKP_RECORD_OF(out) *skinkp_to =                            \
            (SKINKP_RECORD_OF(out) *)skinkp_link->records + skinkp_n; \
        *skinkp_to = skinkp_record;                                   \
        skinkp_link->timestamps[skinkp_n] = skinkp_time;              \
        skinkp_link->count = skinkp_n + 1;                            \
        if (!SKINKP_IS_FLAT(out))                                     \
            skinkp_keep(skinkp_link, skinkp_to);                      \
        if (SKINKP_UNLIKELY(skinkp_n + 1 >= skinkp_link->capacity))   \
            skink_raw_flush(skinkp_link);                             \
    })

/* ---- State ---- */

#define SKINKP_STATE(state_kind, id, T, ...)                                          \
    typedef T skinkp_value_##id;                                                      \
    enum { skinkp_editable_##id = SKINKP_FLAT(T), skinkp_state_##id = (state_kind) }; \
    static const skink_state_def id = {.size = sizeof(skink_state_def),               \
                                       .name = #id,                                   \
                                       .kind = (state_kind),                          \
                                       .type = skink_type_of(T),                      \
                                       __VA_ARGS__}

#define SKINKP_VALUE(id)                                              \
    (SKINKP_REQUIRE((int)skinkp_state_##id == (int)SKINK_STATE_VALUE, \
                    #id " is not a value state"),                     \
     &(id))
#define SKINKP_LISTED(id)                                                     \
    (SKINKP_REQUIRE((int)skinkp_state_##id == (int)SKINK_STATE_OPERATOR_LIST, \
                    #id " is not a list state"),                              \
     &(id))

/* ---- Bindings ---- */

#define SKINKP_BIND(f, fn_kind, In, Out, calls, ...)                                           \
    typedef In skinkp_input_##f;                                                               \
    typedef struct SKINKP_CAT(skink_stream_of_, Out) * skinkp_result_##f;                      \
    enum { skinkp_kind_##f = (fn_kind) };                                                      \
    static const skink_fn_opts skinkp_opts_##f = {.size = sizeof(skink_fn_opts), __VA_ARGS__}; \
    SKINKP_EXPORT const skink_fn skink_fn_##f = {.size = sizeof(skink_fn),                     \
                                                 .kind = (fn_kind),                            \
                                                 .name = #f,                                   \
                                                 .in = skink_type_of(In),                      \
                                                 .out = skink_type_of(Out),                    \
                                                 .opts = &skinkp_opts_##f,                     \
                                                 SKINKP_UNPACK calls}

/* Runs the statements for each skinkp_in[skinkp_i] of the batch. */
#define SKINKP_LOOP(In, ...)                                                      \
    const In *__restrict skinkp_in = (const In *)skinkp_batch->records;           \
    const size_t skinkp_count = skinkp_batch->count;                              \
    SKINKP_GUARD(for (size_t skinkp_i = 0; skinkp_i < skinkp_count; skinkp_i++) { \
        skinkp_ctx->at = (uint32_t)skinkp_i;                                      \
        __VA_ARGS__                                                               \
    })

#define SKINKP_PROCESS_HEAD(f)                                                          \
    static void skinkp_call_##f(skink_ctx *skinkp_ctx, const skink_batch *skinkp_batch, \
                                skink_link *skinkp_out)

#define SKINKP_MAP(f, In, Out, ...)                                    \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, Out *);         \
    SKINKP_PROCESS_HEAD(f)                                             \
    {                                                                  \
        static const Out skinkp_zero SKINKP_0;                         \
        Out *__restrict skinkp_to = (Out *)skinkp_out->records;        \
        SKINKP_LOOP(In, {                                              \
            skinkp_to[skinkp_i] = skinkp_zero;                         \
            f(skinkp_ctx, &skinkp_in[skinkp_i], &skinkp_to[skinkp_i]); \
            if (!SKINKP_FLAT(Out))                                     \
                skinkp_keep(skinkp_out, &skinkp_to[skinkp_i]);         \
        })                                                             \
    }                                                                  \
    SKINKP_BIND(f, SKINK_FN_MAP, In, Out, (.process = skinkp_call_##f), __VA_ARGS__)

/* Each record is copied and then perhaps counted: a branch here would often be mispredicted. */
#define SKINKP_FILTER(f, T, ...)                                          \
    SKINKP_SIGNATURE(f, bool, skink_ctx *, const T *);                    \
    SKINKP_PROCESS_HEAD(f)                                                \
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

#define SKINKP_FLAT_MAP(f, In, Out, ...)                                 \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, skink_out(Out));  \
    SKINKP_PROCESS_HEAD(f){SKINKP_LOOP(In, {                             \
        skinkp_out->timestamp = skinkp_batch->timestamps[skinkp_i];      \
        f(skinkp_ctx, &skinkp_in[skinkp_i], (skink_out(Out))skinkp_out); \
    })} SKINKP_BIND(f, SKINK_FN_FLAT_MAP, In, Out, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_SINK(f, In, ...)                                   \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *);           \
    SKINKP_PROCESS_HEAD(f)                                        \
    {                                                             \
        (void)skinkp_out;                                         \
        SKINKP_LOOP(In, { f(skinkp_ctx, &skinkp_in[skinkp_i]); }) \
    }                                                             \
    SKINKP_BIND(f, SKINK_FN_SINK, In, In, (.process = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_REDUCE(f, T, ...)                                                        \
    SKINKP_SIGNATURE(f, void, T *, const T *);                                          \
    static void skinkp_call_##f(skink_ctx *skinkp_ctx, const skink_batch *skinkp_batch, \
                                void *const *skinkp_accs, skink_link *skinkp_out)       \
    {                                                                                   \
        T *__restrict skinkp_to = (T *)skinkp_out->records;                             \
        SKINKP_LOOP(T, {                                                                \
            T *skinkp_acc = (T *)skinkp_accs[skinkp_i];                                 \
            if (skinkp_acc == NULL) {                                                   \
                skinkp_to[skinkp_i] = skinkp_in[skinkp_i];                              \
                continue;                                                               \
            }                                                                           \
            T skinkp_next = *skinkp_acc;                                                \
            f(&skinkp_next, &skinkp_in[skinkp_i]);                                      \
            skinkp_to[skinkp_i] = skinkp_next;                                          \
            if (SKINKP_FLAT(T) ||                                                       \
                skinkp_same_slices(skinkp_out, skinkp_acc, &skinkp_to[skinkp_i])) {     \
                *skinkp_acc = skinkp_next;                                              \
            } else {                                                                    \
                skink_raw_accumulate(skinkp_ctx, &skinkp_to[skinkp_i]);                 \
                skinkp_to[skinkp_i] = *skinkp_acc;                                      \
            }                                                                           \
        })                                                                              \
    }                                                                                   \
    SKINKP_BIND(f, SKINK_FN_REDUCE, T, T, (.reduce = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_SOURCE(f, Out, ...)                                                     \
    SKINKP_SIGNATURE(f, skink_status, skink_ctx *, skink_out(Out));                    \
    static skink_status skinkp_call_##f(skink_ctx *skinkp_ctx, skink_link *skinkp_out) \
    {                                                                                  \
        skink_status skinkp_status = SKINK_MORE;                                       \
        SKINKP_GUARD(skinkp_status = f(skinkp_ctx, (skink_out(Out))skinkp_out))        \
        return skinkp_status;                                                          \
    }                                                                                  \
    SKINKP_BIND(f, SKINK_FN_SOURCE, Out, Out, (.poll = skinkp_call_##f), __VA_ARGS__)

#endif
