/* Windows, triggers, evictors and window joins. */
#include "features.h"

static void count_one(int64_t *count, const event *in)
{
    (void)in;
    ++*count;
}

static void add_counts(int64_t *count, const int64_t *other)
{
    *count += *other;
}

static void give_count(skink_ctx *ctx, const int64_t *count, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, count);
}
SKINK_AGGREGATE(counted, event, int64_t, int64_t, count_one, add_counts, give_count);
SKINK_AGGREGATE(counted_in_order, event, int64_t, int64_t, count_one, NULL, give_count);

/* The sum of squares tells whether each event is in the right window. */
static void give_square(skink_ctx *ctx, const int64_t *count, skink_out(int64_t) out)
{
    give_count(ctx, &(int64_t){*count * *count}, out);
}
SKINK_AGGREGATE(squared, event, int64_t, int64_t, count_one, add_counts, give_square);

static void all_counted(skink_ctx *ctx, const event *in, size_t count, skink_out(int64_t) out)
{
    (void)in;
    give_count(ctx, &(int64_t){(int64_t)count}, out);
}
SKINK_WINDOW(all_counted, event, int64_t);

static void all_squared(skink_ctx *ctx, const event *in, size_t count, skink_out(int64_t) out)
{
    all_counted(ctx, in, count * count, out);
}
SKINK_WINDOW(all_squared, event, int64_t);

/* The event's rank in its window. */
static int64_t rank_in_window(struct model *key, const event *in, int64_t size)
{
    key->count = in->time / size == key->time ? key->count + 1 : 1;
    key->time = in->time / size;
    return key->count;
}

static MODEL(window_squares, 2 * rank_in_window(key, in, size) - 1);

static int64_t session_squares(struct model *key, const event *in, int64_t gap)
{
    key->count = in->time <= key->time ? key->count + 1 : 1;
    key->time = in->time + gap > key->time ? in->time + gap : key->time;
    return 2 * key->count - 1;
}

static int64_t gap_of(const event *in)
{
    return 1 + in->value / 4;
}
SKINK_GAP(gap_of, event);
static MODEL(gapped_squares, session_squares(key, in, gap_of(in)));

enum { OVERLAP = 5 };
static MODEL(overlaps, OVERLAP);
static MODEL(last_of_each_group, ++key->count % size != 0      ? 0
                                 : key->count < OVERLAP * size ? key->count
                                                               : OVERLAP * size);

#define KEYED         skink_key_by(in, key)
#define BY_WALL_CLOCK .clock = SKINK_PROCESSING_TIME

CASE(tumble_sum, values_of(skink_sum(skink_tumble(KEYED, size), value)));
CASE(tumble_aggregate, skink_aggregate(skink_tumble(KEYED, size), squared));
CASE(tumble_apply, skink_apply(skink_tumble(KEYED, size), all_squared));
CASE(tumble_all, skink_aggregate(skink_tumble(in, size), squared));
CASE(tumble_by_clock, skink_aggregate(skink_tumble(KEYED, size, BY_WALL_CLOCK), counted));
CASE(slide_aggregate, skink_aggregate(skink_slide(KEYED, size *OVERLAP, size), counted));
CASE(slide_in_order, skink_aggregate(skink_slide(KEYED, size *OVERLAP, size), counted_in_order));
CASE(slide_apply, skink_apply(skink_slide(KEYED, size *OVERLAP, size), all_counted));
CASE(slide_finely, skink_aggregate(skink_slide(KEYED, 1000 * size, size), counted));
CASE(session_aggregate, skink_aggregate(skink_session(KEYED, size), squared));
CASE(session_apply, skink_apply(skink_session(KEYED, size), all_squared));
CASE(session_with_gap, skink_aggregate(skink_session_with(KEYED, gap_of), squared));
CASE(session_by_clock, skink_aggregate(skink_session(KEYED, size, BY_WALL_CLOCK), counted));
CASE(count_tumble, skink_aggregate(skink_count_window(KEYED, size), counted));
CASE(count_slide, skink_aggregate(skink_count_slide(KEYED, size *OVERLAP, size), counted));
CASE(with_lateness,
     skink_aggregate(skink_tumble(KEYED, size, .lateness_ms = 200, .purge = true), counted));

static MODEL(a_thousand, 1000);
static MODEL(one_square, 2 * ++key->count - 1);

static results with_late_records(events in, int64_t size)
{
    skink_windowed(event) windows = skink_tumble(KEYED, size);
    events sums = skink_sum(windows, value);

    return values_of(skink_union(sums, skink_late(windows)));
}

/* ---- Triggers ---- */

static double time_between(const event *earlier, const event *later)
{
    return (double)(later->time - earlier->time);
}
SKINK_DELTA(time_between, event);

static int64_t when_far_enough(struct model *key, const event *in, int64_t size)
{
    int64_t waiting = ++key->sum;

    if (key->count++ == 0)
        key->time = in->time;
    if (in->time - key->time <= size)
        return 0;
    key->time = in->time;
    key->sum = 0;
    return waiting;
}

static skink_firing on_event(skink_ctx *ctx, int64_t *unreported, const event *in)
{
    skink_timer_set(ctx, SKINK_EVENT_TIME, skink_current_window(ctx).end_ms - 1);
    *unreported += in->value;
    if (*unreported < 4 * VALUES)
        return SKINK_CONTINUE;
    *unreported = 0;
    return SKINK_FIRE_AND_PURGE;
}

static skink_firing on_due(skink_ctx *ctx, int64_t *unreported, skink_timer timer)
{
    (void)ctx, (void)timer;
    *unreported = 0;
    return SKINK_FIRE_AND_PURGE;
}
SKINK_TRIGGER(eager, event, int64_t, on_event, on_due, NULL);

static skink_firing set_a_timer(skink_ctx *ctx, int64_t *unreported, const event *in)
{
    *unreported += in->value;
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->time);
    return SKINK_CONTINUE;
}
SKINK_TRIGGER(timed, event, int64_t, set_a_timer, on_due, NULL);

#define PURGED_BY(a_trigger) .trigger = (a_trigger), .purge = true

CASE(by_count,
     skink_aggregate(skink_global_window(KEYED, PURGED_BY(skink_count_trigger(size))), counted));
CASE(by_interval,
     skink_aggregate(skink_tumble(KEYED, 4 * size,
                                  PURGED_BY(skink_continuous_trigger(SKINK_EVENT_TIME, size))),
                     counted));
CASE(by_delta,
     skink_aggregate(skink_global_window(KEYED, PURGED_BY(skink_delta_trigger((double)size,
                                                                              time_between))),
                     counted));
CASE(by_function,
     skink_aggregate(skink_tumble(KEYED, size, .trigger = skink_custom_trigger(eager)), counted));
CASE(by_timers,
     skink_aggregate(skink_global_window(KEYED, .trigger = skink_custom_trigger(timed)), counted));

/* ---- Evictors ---- */

static MODEL(first_four, rank_in_window(key, in, size) <= 4);

/* With one event a millisecond, a firing at each hundredth, and `size` of them kept. */
static MODEL(kept_at_firing, ++key->count % 100 != 0 ? 0 : key->count < size ? key->count : size);

#define EVICTING(an_evictor)                                                                      \
    skink_apply(                                                                                  \
        skink_global_window(KEYED, .trigger = skink_count_trigger(100), .evictor = (an_evictor)), \
        all_counted)

CASE(keep_four,
     skink_apply(skink_tumble(KEYED, size, .evictor = skink_count_evictor(4)), all_counted));
CASE(keep_count, EVICTING(skink_count_evictor(size)));
CASE(keep_time, EVICTING(skink_time_evictor(size)));
CASE(keep_delta, EVICTING(skink_delta_evictor((double)size, time_between)));

/* ---- Joins, of the events with themselves ---- */

static void a_pair(skink_ctx *ctx, const event *a, const event *b, skink_out(int64_t) out)
{
    give_count(ctx, &(int64_t){a->key == b->key}, out);
}
SKINK_JOIN(a_pair, event, event, int64_t);

static void all_pairs(skink_ctx *ctx, const event *a, size_t a_count, const event *b,
                      size_t b_count, skink_out(int64_t) out)
{
    (void)b;
    all_counted(ctx, a, a_count * b_count, out);
}
SKINK_CO_GROUP(all_pairs, event, event, int64_t);

CASE(joined, skink_join(skink_tumble(KEYED, size), KEYED, a_pair));
CASE(co_grouped, skink_co_group(skink_tumble(KEYED, size), KEYED, all_pairs));
CASE(co_grouped_sessions, skink_co_group(skink_session(KEYED, size), KEYED, all_pairs));

#define HOT(in_order, bytes) .keys = 1, .order = (in_order), .state_bytes = (bytes)

const struct feature window_features[] = {
    {"tumble-sum", tumble_sum, its_value, .events = 40 * MILLION, 1000},
    {"tumble-aggregate", tumble_aggregate, window_squares, .events = 40 * MILLION, 1000},
    {"tumble-skewed", tumble_aggregate, window_squares, .events = 40 * MILLION, 1000,
     .spread = SKEWED},
    {"tumble-apply", tumble_apply, window_squares, .events = 20 * MILLION, 500},
    {"tumble-unkeyed", tumble_all, window_squares, .events = 40 * MILLION, 1000, 1},
    {"tumble-processing", tumble_by_clock, just_one, .events = 30 * MILLION, 20,
     .by_wall_clock = true},
    {"tumble-lateness", with_lateness, just_one, .events = 10 * MILLION, 500, .order = DISORDERED},
    {"tumble-late-records", with_late_records, its_value, .events = 20 * MILLION, 500,
     .order = DISORDERED},
    {"tumble-hot-open", tumble_aggregate, just_one, .events = 2 * MILLION, 1, HOT(ONE_BY_ONE, 200)},
    {"tumble-hot-scattered", tumble_aggregate, just_one, .events = MILLION, 1, HOT(SCATTERED, 200)},
    {"tumble-hot-apply", tumble_apply, window_squares, .events = 5 * MILLION, NEVER,
     HOT(ONE_BY_ONE, 100)},
    {"tumble-apply-scattered", tumble_apply, just_one, .events = MILLION, 1, .order = SCATTERED,
     .state_bytes = 200},
    {"tumble-fresh-keys", tumble_aggregate, window_squares, .events = 20 * MILLION, 100,
     .spread = FRESH},
    {"tumble-batch", tumble_aggregate, window_squares, .events = 5 * MILLION, 1000,
     .state_bytes = 100, .option = "execution.runtime-mode", .setting = "batch"},
    {"slide-aggregate", slide_aggregate, overlaps, .events = 20 * MILLION, 500},
    {"slide-no-merge", slide_in_order, overlaps, .events = 8 * MILLION, 200, 20000},
    {"slide-apply", slide_apply, overlaps, .events = 5 * MILLION, 50, 20000},
    {"slide-fine", slide_finely, a_thousand, .events = 10 * MILLION, 1, 100},
    {"slide-hot-scattered", slide_aggregate, overlaps, .events = MILLION, 1, HOT(SCATTERED, 200)},
    {"slide-apply-scattered", slide_apply, overlaps, .events = MILLION / 2, 1,
     HOT(SCATTERED, 1000)},
    {"session-aggregate", session_aggregate, session_squares, .events = 12 * MILLION, 100},
    {"session-apply", session_apply, session_squares, .events = 8 * MILLION, 100},
    {"session-dynamic", session_with_gap, gapped_squares, .events = 12 * MILLION},
    {"session-processing", session_by_clock, just_one, .events = 12 * MILLION, 10,
     .by_wall_clock = true},
    {"session-hot-scattered", session_aggregate, one_square, .events = MILLION, 1,
     HOT(SCATTERED, 200)},
    {"session-hot-backwards", session_apply, one_square, .events = 2 * MILLION, 1,
     HOT(BACKWARDS, 200)},
    {"count-tumble", count_tumble, full_groups, .events = 20 * MILLION, 10},
    {"count-slide", count_slide, last_of_each_group, .events = 10 * MILLION, 4, 20000},
    {"trigger-count", by_count, full_groups, .events = 20 * MILLION, 10},
    {"trigger-continuous", by_interval, just_one, .events = 10 * MILLION, 250},
    {"trigger-delta", by_delta, when_far_enough, .events = 20 * MILLION, 500},
    {"trigger-custom", by_function, just_one, .events = 15 * MILLION, 1000},
    {"trigger-hot-timers", by_timers, just_one, .events = 2 * MILLION, HOT(SCATTERED, 120)},
    {"evictor-count", keep_four, first_four, .events = 10 * MILLION, 500},
    {"evictor-count-hot", keep_count, kept_at_firing, .events = 20 * MILLION, 200000,
     HOT(ONE_BY_ONE, 0)},
    {"evictor-time-hot", keep_time, kept_at_firing, .events = 10 * MILLION, 200000,
     HOT(ONE_BY_ONE, 0)},
    {"evictor-delta", keep_delta, kept_at_firing, .events = 15 * MILLION, 100, HOT(ONE_BY_ONE, 0)},
    {"join", joined, window_squares, .events = 8 * MILLION, 100},
    {"co-group", co_grouped, window_squares, .events = 8 * MILLION, 100},
    {"co-group-sessions", co_grouped_sessions, session_squares, .events = 4 * MILLION, 100},
    {0},
};
