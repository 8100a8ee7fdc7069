/* Watermarks, timers and interval joins. */
#include "features.h"

static int64_t just_before(skink_ctx *ctx, const event *in)
{
    (void)ctx;
    return in->time - 1;
}
SKINK_WATERMARKS(just_before, event);

CASE(periodic, values_of(skink_rebalance(skink_event_time(in, time))));
CASE(punctuated,
     values_of(skink_rebalance(skink_event_time(in, time,
                                                .watermarks = skink_watermarks(just_before)))));
CASE(ingested, values_of(skink_rebalance(skink_ingestion_time(in))));

/* ---- Timers ---- */

static void give_time(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    skink_emit(out, timer.at_ms - size_of(ctx));
}

static void reminds(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    (void)out;
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->time + size_of(ctx));
}
KEYED_CASE(reminds, give_time, .state = {NULL});

static int64_t each_time_once(struct model *key, const event *in, int64_t size)
{
    bool is_new = key->count++ == 0 || key->time != in->time;

    (void)size;
    key->time = in->time;
    return is_new ? in->time : 0;
}

SKINK_VALUE_STATE(deadline, int64_t);

static void postpones(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    int64_t *at_ms = skink_state_edit(ctx, deadline);

    (void)out;
    skink_timer_cancel(ctx, SKINK_EVENT_TIME, *at_ms);
    *at_ms = in->time + size_of(ctx);
    skink_timer_set(ctx, SKINK_EVENT_TIME, *at_ms);
}
KEYED_CASE(postpones, give_time, .state = {&deadline});

static int64_t last_time(struct model *key, const event *in, int64_t size)
{
    int64_t before = key->time;

    (void)size;
    key->time = in->time;
    return in->time - before;
}

SKINK_VALUE_STATE(waiting, int64_t);

static void give_waiting(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    (void)timer;
    skink_emit(out, *skink_state_edit(ctx, waiting));
    skink_state_clear(ctx, waiting);
}

static void delays(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    (void)in, (void)out;
    ++*skink_state_edit(ctx, waiting);
    skink_timer_set(ctx, SKINK_PROCESSING_TIME, skink_processing_time(ctx) + size_of(ctx));
}
KEYED_CASE(delays, give_waiting, .state = {&waiting});

/* ---- Interval joins, of the events with themselves ---- */

static void one_pair(skink_ctx *ctx, const event *a, const event *b, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, a->key == b->key);
}
SKINK_JOIN(one_pair, event, event, int64_t);

CASE(joined_within,
     skink_interval_join(skink_key_by(in, key), skink_key_by(in, key), -size, size, one_pair));
CASE(joined_at,
     skink_interval_join(skink_key_by(in, key), skink_key_by(in, key), size, size, one_pair));

static int64_t pairs_within(struct model *key, const event *in, int64_t size)
{
    int64_t pairs = 1;

    for (int64_t i = 0; i < key->count && i < RECENT_TIMES; i++)
        pairs += in->time - key->recent[i] <= size ? 2 : 0;
    key->recent[key->count++ % RECENT_TIMES] = (int32_t)in->time;
    return pairs;
}

static MODEL(pairs_at, in->time >= size);

#define HOT(in_order, bytes) .keys = 1, .order = (in_order), .state_bytes = (bytes)

const struct feature time_features[] = {
    {"watermarks-periodic", periodic, its_value, .events = 60 * MILLION, .parallel_source = true},
    {"watermarks-punctuated", punctuated, its_value, .events = 40 * MILLION,
     .parallel_source = true},
    {"watermarks-ingestion", ingested, its_value, .events = 60 * MILLION, .parallel_source = true},
    {"timers", reminds_case, each_time_once, .events = 12 * MILLION, 100},
    {"timers-postponed", postpones_case, last_time, .events = 12 * MILLION, NEVER},
    {"timers-fresh-keys", reminds_case, each_time_once, .events = 20 * MILLION, 100,
     .spread = FRESH},
    {"timers-processing", delays_case, just_one, .events = 8 * MILLION, 10, .by_wall_clock = true},
    {"timers-many", reminds_case, each_time_once, .events = 3 * MILLION, 1, .order = SCATTERED,
     .state_bytes = 80},
    {"timers-hot", reminds_case, each_time_once, .events = 4 * MILLION, 1, HOT(ONE_BY_ONE, 80)},
    {"timers-hot-scattered", reminds_case, each_time_once, .events = 2 * MILLION, 1,
     HOT(SCATTERED, 80)},
    {"interval-join", joined_within, pairs_within, .events = 5 * MILLION, 50},
    {"interval-join-wide", joined_within, pairs_within, .events = 2 * MILLION, NEVER,
     .spread = FRESH, .state_bytes = 200},
    {"interval-join-hot", joined_at, pairs_at, .events = 2 * MILLION, 1000, HOT(ONE_BY_ONE, 200)},
    {"interval-join-hot-scattered", joined_at, pairs_at, .events = MILLION, 1000,
     HOT(SCATTERED, 200)},
    {0},
};
