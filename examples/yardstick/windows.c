/* The workloads with windows in event time. */
#include "yardstick.h"

static void add_values(event *total, const event *more)
{
    total->value += more->value;
    total->time = more->time > total->time ? more->time : total->time;
}

static void emit_total(skink_ctx *ctx, const event *total, skink_out(event) out)
{
    skink_emit(out, *skink_key(ctx, int64_t), total->value, total->time);
}
SKINK_AGGREGATE(total_values, event, event, event, add_values, add_values, emit_total,
                .key = skink_type_of(int64_t));

static skink_keyed(event) keyed_events(skink_env *env, const struct flags *flags, int64_t seed)
{
    return skink_key_by(events(env, flags, seed), key);
}

static void sum_up(skink_windowed(event) windows, const struct flags *flags)
{
    digest_events(skink_aggregate(windows, total_values), flags);
}

void tumbling(skink_env *env, const struct flags *flags)
{
    sum_up(skink_tumble(keyed_events(env, flags, flags->seed), SKINK_SECONDS(10)), flags);
}

void sliding(skink_env *env, const struct flags *flags)
{
    sum_up(skink_slide(keyed_events(env, flags, flags->seed), SKINK_SECONDS(10), SKINK_SECONDS(2)),
           flags);
}

void session(skink_env *env, const struct flags *flags)
{
    sum_up(skink_session(keyed_events(env, flags, flags->seed), SKINK_SECONDS(1)), flags);
}

static void pair(skink_ctx *ctx, const event *a, const event *b, skink_out(event) out)
{
    (void)ctx;
    skink_emit(out, a->key, a->value, b->value);
}
SKINK_JOIN(pair, event, event, event);

void join(skink_env *env, const struct flags *flags)
{
    skink_windowed(event) first =
        skink_tumble(keyed_events(env, flags, flags->seed), SKINK_SECONDS(1));
    skink_keyed(event) second = keyed_events(env, flags, flags->seed + 1);

    digest_events(skink_join(first, second, pair), flags);
}
