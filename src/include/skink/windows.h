/* Time, windows and joins. */
#ifndef SKINK_WINDOWS_H
#define SKINK_WINDOWS_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

#define SKINK_SECONDS(n) ((int64_t)(n)*1000)
#define SKINK_MINUTES(n) (SKINK_SECONDS(n) * 60)
#define SKINK_HOURS(n)   (SKINK_MINUTES(n) * 60)

/* ---- Time ---- */

/*
 * Gives records their event time, from an int64_t field of epoch milliseconds, or the time at
 * which they pass. Options (skink_time_opts), beside an operator's own:
 *
 *     .out_of_order_ms   how far a record may lag behind the latest; by default not at all
 *     .idle_after_ms     an input that is silent for that long holds no watermark back
 *     .watermarks        skink_watermarks(f): a function that sets them instead
 */
#define skink_event_time(/* stream, field */...) SKINKP_EVENT_TIME(__VA_ARGS__, )
#define skink_ingestion_time(/* stream */...)    SKINKP_INGESTION_TIME(__VA_ARGS__, )

/* int64_t f(skink_ctx *, const T *) gives the watermark to follow a record, or SKINK_NO_TIMESTAMP.
 */
#define SKINK_WATERMARKS(/* f, T */...) SKINKP_WATERMARKS(__VA_ARGS__, )
#define skink_watermarks(f)             SKINKP_FN(SKINK_FN_WATERMARKS, f)

/* The wall clock, in epoch milliseconds, as timers see it. */
SKINK_API int64_t skink_processing_time(const skink_ctx *ctx);

/* For a keyed process function, or a trigger. A key has at most one timer for each time and clock.
 */
SKINK_API void skink_timer_set(skink_ctx *ctx, skink_clock clock, int64_t at_ms);
SKINK_API void skink_timer_cancel(skink_ctx *ctx, skink_clock clock, int64_t at_ms);

/* ---- Windows ---- */

/*
 * Each takes a keyed stream, or a plain one for a single window over all records, at parallelism
 * 1. Options (skink_window_opts): .clock, .offset_ms, .lateness_ms, .trigger, .evictor and so on.
 */
#define skink_tumble(/* stream, size_ms */...) SKINKP_WINDOW_1(SKINK_WINDOW_ALIGNED, __VA_ARGS__, )
#define skink_slide(/* stream, size_ms, step_ms */...) \
    SKINKP_WINDOW_2(SKINK_WINDOW_ALIGNED, __VA_ARGS__, )
#define skink_session(/* stream, gap_ms */...)            SKINKP_WINDOW_1(SKINK_WINDOW_SESSION, __VA_ARGS__, )
#define skink_session_with(/* stream, gap function */...) SKINKP_SESSION_WITH(__VA_ARGS__, )
#define skink_count_window(/* stream, size */...)         SKINKP_WINDOW_1(SKINK_WINDOW_COUNT, __VA_ARGS__, )
#define skink_count_slide(/* stream, size, step */...) \
    SKINKP_WINDOW_2(SKINK_WINDOW_COUNT, __VA_ARGS__, )
#define skink_global_window(/* stream */...) SKINKP_WINDOW_0(SKINK_WINDOW_GLOBAL, __VA_ARGS__, )

/* For .trigger. A window's default is the time trigger of its clock; a global one never fires. */
#define skink_time_trigger(clock)  SKINKP_POLICY(skink_trigger, SKINK_BY_TIME, 0, clock, 0, NULL)
#define skink_count_trigger(count) SKINKP_POLICY(skink_trigger, SKINK_BY_COUNT, count, 0, 0, NULL)
#define skink_continuous_trigger(clock, interval_ms) \
    SKINKP_POLICY(skink_trigger, SKINK_BY_INTERVAL, interval_ms, clock, 0, NULL)
#define skink_delta_trigger(threshold, f) \
    SKINKP_POLICY(skink_trigger, SKINK_BY_DELTA, 0, 0, threshold, SKINKP_FN(SKINK_FN_DELTA, f))
#define skink_custom_trigger(f) \
    SKINKP_POLICY(skink_trigger, SKINK_BY_FUNCTION, 0, 0, 0, SKINKP_FN(SKINK_FN_TRIGGER, f))

/* For .evictor. They keep the last `count` records, those of the last `ms`, or those near the last.
 */
#define skink_count_evictor(count) SKINKP_POLICY(skink_evictor, SKINK_BY_COUNT, count, 0, 0, NULL)
#define skink_time_evictor(ms)     SKINKP_POLICY(skink_evictor, SKINK_BY_TIME, ms, 0, 0, NULL)
#define skink_delta_evictor(threshold, f) \
    SKINKP_POLICY(skink_evictor, SKINK_BY_DELTA, 0, 0, threshold, SKINKP_FN(SKINK_FN_DELTA, f))

/*
 *     SKINK_WINDOW(f, In, Out)       void f(skink_ctx *, const In *, size_t count, skink_out(Out))
 *     SKINK_JOIN(f, A, B, Out)       void f(skink_ctx *, const A *, const B *, skink_out(Out))
 *     SKINK_CO_GROUP(f, A, B, Out)   void f(skink_ctx *, const A *, size_t, const B *, size_t,
 *                                           skink_out(Out))
 *     SKINK_GAP(f, T)                int64_t f(const T *)
 *     SKINK_DELTA(f, T)              double f(const T *earlier, const T *later)
 *
 *     SKINK_TRIGGER(name, In, State, on_record, on_timer, merge)
 *         skink_firing on_record(skink_ctx *, State *, const In *)
 *         skink_firing on_timer(skink_ctx *, State *, skink_timer)     or NULL
 *         void merge(State *, const State *)                           or NULL; sessions need it
 *
 * Each window has its own State, which starts zeroed.
 */
#define SKINK_WINDOW(...)   SKINKP_WINDOW(__VA_ARGS__, )
#define SKINK_JOIN(...)     SKINKP_JOIN(__VA_ARGS__, )
#define SKINK_CO_GROUP(...) SKINKP_CO_GROUP(__VA_ARGS__, )
#define SKINK_GAP(f, T)     SKINKP_GAP(f, T)
#define SKINK_DELTA(f, T)   SKINKP_DELTA(f, T)
#define SKINK_TRIGGER(...)  SKINKP_TRIGGER(__VA_ARGS__, )

/* In a window's function or trigger. */
SKINK_API skink_window skink_current_window(const skink_ctx *ctx);

/* A function of a whole window. skink_reduce, skink_aggregate and skink_sum take windows too. */
#define skink_apply(/* windowed, function */...) \
    SKINKP_APPLY(SKINK_FN_WINDOW, SKINKP_WINDOWED, __VA_ARGS__, )

/* The records that came too late for a window whose function has been given. */
#define skink_late(windowed)     \
    SKINKP_AS(stream_, windowed, \
              skink_raw_late(SKINKP_NODE(SKINKP_WINDOWED, windowed), SKINKP_OPTS()))

/* ---- Joins ---- */

/* (windowed, keyed, function): the second stream falls into the windows of the first. */
#define skink_join(...)     SKINKP_APPLY_2(SKINK_FN_JOIN, SKINKP_WINDOWED, __VA_ARGS__, )
#define skink_co_group(...) SKINKP_APPLY_2(SKINK_FN_CO_GROUP, SKINKP_WINDOWED, __VA_ARGS__, )

/* (keyed a, keyed b, lower_ms, upper_ms, function): pairs with a + lower <= b <= a + upper. */
#define skink_interval_join(...) SKINKP_INTERVAL_JOIN(__VA_ARGS__, )

SKINKP_END_DECLS

#endif
