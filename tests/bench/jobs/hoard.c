/*
 * Visits --keys keys in a scattered order, --rounds times, and keeps --bytes of noise and a timer
 * for each. It checks all that it reads back, and counts at the end what its timers find.
 */
#include <skink.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

SKINK_RECORD(plan, (int64_t, keys), (int64_t, bytes));
SKINK_RECORD(visit, (int64_t, key));
SKINK_RECORD(stock, (int64_t, visits), (skink_bytes, noise));
SKINK_VALUE_STATE(kept, stock);

SKINK_ACCUMULATOR(keys_found, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(visits_found, SKINK_SUM, int64_t);

/* The worker's peak resident memory when half of the keys have come, and in the end. */
SKINK_ACCUMULATOR(half_way_mib, SKINK_MAXIMUM, int64_t);
SKINK_ACCUMULATOR(peak_mib, SKINK_MAXIMUM, int64_t);

enum { NOISE_MOST = 1 << 16, PRIME = 15485863 };

static int64_t resident_mib(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

static void scatter(skink_ctx *ctx, int64_t index, visit *out)
{
    int64_t keys = skink_params(ctx, plan)->keys;

    if (index == keys / 2)
        skink_accumulate(ctx, half_way_mib, resident_mib());
    out->key = index % keys * PRIME % keys;
}
SKINK_GENERATOR(scatter, visit, .params = skink_type_of(plan));

static stock stock_of(skink_ctx *ctx, int64_t visits, uint64_t room[static NOISE_MOST / 8])
{
    uint64_t bits = (uint64_t)*skink_key(ctx, int64_t) << 16 | (uint64_t)visits;
    size_t size = (size_t)skink_params(ctx, plan)->bytes;

    for (size_t i = 0; i * sizeof *room < size; i++) {
        bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
        room[i] = bits;
    }
    return (stock){visits, {(const uint8_t *)room, size}};
}

static int64_t checked_visits(skink_ctx *ctx)
{
    const stock *found = skink_state_get(ctx, kept);
    uint64_t room[NOISE_MOST / 8];
    stock expected;

    if (found == NULL)
        return 0;
    expected = stock_of(ctx, found->visits, room);
    if (found->noise.len != expected.noise.len ||
        (found->noise.len > 0 && memcmp(found->noise.ptr, room, found->noise.len) != 0))
        skink_fail(ctx, "the state is not what was stored");
    return found->visits;
}

static void hoard(skink_ctx *ctx, const visit *in, skink_out(int64_t) out)
{
    uint64_t room[NOISE_MOST / 8];
    const stock next = stock_of(ctx, checked_visits(ctx) + 1, room);

    (void)out;
    skink_state_put(ctx, kept, &next);
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->key);
}

static void take_stock(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    (void)timer;
    (void)out;
    skink_accumulate(ctx, keys_found, 1);
    skink_accumulate(ctx, visits_found, checked_visits(ctx));
}

static void note_peak(skink_ctx *ctx)
{
    skink_accumulate(ctx, peak_mib, resident_mib());
}
SKINK_PROCESS(hoard, visit, int64_t, take_stock, .state = {&kept}, .key = skink_type_of(int64_t),
              .params = skink_type_of(plan), .finish = note_peak);

int skink_main(skink_env *env)
{
    const plan wanted = {skink_arg_int(env, "keys", 1000), skink_arg_int(env, "bytes", 100)};
    skink_stream(visit) visits =
        skink_generate(env, scatter, wanted.keys * skink_arg_int(env, "rounds", 1),
                       .params = skink_value(plan, wanted.keys, wanted.bytes),
                       .per_second = skink_arg_real(env, "rate", 0));

    if (wanted.bytes > NOISE_MOST)
        skink_env_fail(env, "--bytes is at most %d", NOISE_MOST);
    skink_print(skink_process(skink_key_by(visits, key), hoard,
                              .params = skink_value(plan, wanted.keys, wanted.bytes)));
    return skink_execute(env, "hoard");
}
