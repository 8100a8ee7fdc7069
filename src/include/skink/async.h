/* Async I/O: a function starts a request for each record, and its results come later. */
#ifndef SKINK_ASYNC_H
#define SKINK_ASYNC_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

struct event_base;

/* The results that one request owes. It converts to void * and back. */
#define skink_promise(T) struct SKINKP_CAT(skink_promise_of_, T) *

/*
 *     SKINK_ASYNC(f, In, Out)     void f(skink_ctx *, const In *, skink_promise(Out))
 *     SKINK_ASYNC_WITH_TIMEOUT(f, In, Out, on_timeout)
 *         void on_timeout(skink_ctx *, const In *, skink_out(Out))
 *
 * f must not block. A timeout fails the task, unless there is an on_timeout to emit in its place.
 */
#define SKINK_ASYNC(...)              SKINKP_ASYNC(__VA_ARGS__, )
#define SKINK_ASYNC_WITH_TIMEOUT(...) SKINKP_ASYNC_WITH_TIMEOUT(__VA_ARGS__, )

/*
 * Options (skink_async_opts), beside an operator's own:
 *
 *     .timeout_ms           for a request with all its retries; by default there is none
 *     .capacity             requests that a subtask has begun and not yet emitted; by default 100
 *     .unordered            results leave as they come, but never across a watermark
 *     .retries              how often a rejected request is repeated; or SKINK_ENDLESS
 *     .retry_delay_ms       before the first retry
 *     .retry_multiplier     each further delay is that many times longer
 *     .retry_max_delay_ms   up to this
 *     .retry_empty          a request without a result is repeated too
 */
#define skink_async(/* stream, function */...) SKINKP_APPLY_ASYNC(__VA_ARGS__, )

/*
 * Settle each promise exactly once, from any thread. It and its input stay valid until then, even
 * after a timeout or a cancel; what comes too late is dropped. Results are copied at once.
 */
#define skink_resolve(promise, ...)            \
    skink_raw_resolve(SKINKP_PROMISE(promise), \
                      SKINKP_TEMP(SKINKP_RECORD_OF(promise), __VA_ARGS__), 1)
#define skink_resolve_all(promise, items, count) \
    skink_raw_resolve(SKINKP_PROMISE(promise),   \
                      SKINKP_POINTER_TO(SKINKP_RECORD_OF(promise), &(items)[0]), count)
#define skink_resolve_empty(promise) skink_raw_resolve(SKINKP_PROMISE(promise), NULL, 0)

/* Both fail the task with a message; the first only once the request has no retry left. */
#define skink_reject(promise, /* format */...) \
    skink_raw_reject(SKINKP_PROMISE(promise), true, __VA_ARGS__)
#define skink_reject_for_good(promise, /* format */...) \
    skink_raw_reject(SKINKP_PROMISE(promise), false, __VA_ARGS__)

/* The record that the request is for. T must be the function's In, or the task fails. */
#define skink_input(promise, T) \
    ((const T *)skink_raw_input(SKINKP_PROMISE(promise), skink_type_of(T)))

/*
 * A libevent loop for an async function. Its callbacks run on the subtask's own thread, so they
 * share skink_local with the function without a lock. It lasts until the binding's .close has
 * returned, and the function's unsettled promises then end with it.
 */
SKINK_API struct event_base *skink_event_base(skink_ctx *ctx);

/* ---- How it is done ---- */

typedef struct skink_async_opts {
    SKINKP_OPERATOR;
    int64_t timeout_ms SKINKP_0;
    int64_t capacity SKINKP_0;
    int64_t unordered SKINKP_0;
    int64_t retries SKINKP_0;
    int64_t retry_delay_ms SKINKP_0;
    double retry_multiplier SKINKP_0;
    int64_t retry_max_delay_ms SKINKP_0;
    int64_t retry_empty SKINKP_0;
} skink_async_opts;

SKINK_API skink_node *skink_raw_async(skink_node *, const skink_fn *, const skink_async_opts *);
SKINK_API void skink_raw_resolve(skink_request *, const void *results, size_t count);
SKINK_API void skink_raw_reject(skink_request *, bool may_retry, const char *format, ...)
    SKINKP_PRINTF(3, 4);
SKINK_API const void *skink_raw_input(skink_request *, const skink_type *);

#define SKINKP_PROMISE(h) \
    SKINKP_SHAPED(skink_request, SKINKP_PENDING, h, "expected a skink_promise")

#define SKINKP_APPLY_ASYNC(s, f, ...)                                          \
    ((skinkp_result_##f)skink_raw_async(SKINKP_FIRST(SKINKP_UNWINDOWED, s, f), \
                                        SKINKP_FN(SKINK_FN_ASYNC, f),          \
                                        SKINKP_OPTS_OF(skink_async_opts, __VA_ARGS__)))

#define SKINKP_REQUEST_THUNK(f, In, Out)                                                       \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, skink_promise(Out));                    \
    static void skinkp_call_##f(skink_ctx *skinkp_ctx, const void *skinkp_in,                  \
                                skink_request *skinkp_request)                                 \
    {                                                                                          \
        SKINKP_GUARD(f(skinkp_ctx, (const In *)skinkp_in, (skink_promise(Out))skinkp_request)) \
    }

#define SKINKP_ASYNC(f, In, Out, ...) \
    SKINKP_REQUEST_THUNK(f, In, Out)  \
    SKINKP_BIND(f, SKINK_FN_ASYNC, In, Out, (.request = skinkp_call_##f), __VA_ARGS__)

#define SKINKP_ASYNC_WITH_TIMEOUT(f, In, Out, timeout_fn, ...) \
    SKINKP_REQUEST_THUNK(f, In, Out)                           \
    SKINKP_EMIT_THUNK(skinkp_timeout_##f, timeout_fn, In, Out) \
    SKINKP_BIND(f, SKINK_FN_ASYNC, In, Out,                    \
                (.process = skinkp_timeout_##f, .request = skinkp_call_##f), __VA_ARGS__)

SKINKP_END_DECLS

#endif
