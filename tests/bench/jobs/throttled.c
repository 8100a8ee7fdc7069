/*
 * For throttled-sink: each number becomes --fan-out records of --bytes, which cross two exchanges
 * to a sink. That takes --per-second records in each subtask, or all that it can.
 */
#include <skink.h>
#include <stdlib.h>
#include <time.h>

enum { LOAD_BYTES_MAX = 1 << 20, NS_PER_SECOND = 1000000000, SLEEP_LEAST_NS = 200000 };

SKINK_RECORD(plan, (int64_t, fan_out), (int64_t, bytes), (int64_t, per_second));
SKINK_RECORD(crate, (int64_t, number), (skink_bytes, load));
SKINK_ACCUMULATOR(taken, SKINK_SUM, int64_t);

static void fan_out(skink_ctx *ctx, const int64_t *n, skink_out(crate) out)
{
    static const uint8_t load[LOAD_BYTES_MAX];
    const plan *given = skink_params(ctx, plan);

    for (int64_t i = 0; i < given->fan_out && !skink_failed(ctx); i++)
        skink_emit(out, *n * given->fan_out + i, (skink_bytes){load, (size_t)given->bytes});
}
SKINK_FLAT_MAP(fan_out, int64_t, crate, .params = skink_type_of(plan));

static void *open_sink(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(int64_t));
}

static void unload(skink_ctx *ctx, const crate *in)
{
    int64_t per_second = skink_params(ctx, plan)->per_second, *owed_ns = skink_local(ctx), began_ns;

    (void)in;
    skink_accumulate(ctx, taken, 1);
    if (per_second == 0 || (*owed_ns += NS_PER_SECOND / per_second) < SLEEP_LEAST_NS)
        return;
    began_ns = skink_now_ns();
    nanosleep(&(struct timespec){*owed_ns / NS_PER_SECOND, *owed_ns % NS_PER_SECOND}, NULL);
    *owed_ns -= skink_now_ns() - began_ns;
}
SKINK_SINK(unload, crate, .params = skink_type_of(plan), .open = open_sink, .close = free);

int skink_main(skink_env *env)
{
    const skink_any *given =
        skink_value(plan, skink_arg_int(env, "fan-out", 1), skink_arg_int(env, "bytes", 8),
                    skink_arg_int(env, "per-second", 0));
    skink_stream(int64_t) numbers = skink_rebalance(skink_from_sequence(env, 0, INT64_C(1) << 48));

    skink_add_sink(skink_key_by(skink_flat_map(numbers, fan_out, .params = given), number), unload,
                   .params = given);
    return skink_execute(env, "Throttled");
}
