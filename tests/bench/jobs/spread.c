/*
 * For parallelism, and for the suite `scale`: two keyed exchanges, with state behind the first and
 * windows behind the second. Each of KEYS keys has --rounds events. The accumulators come to
 *
 *     windows = GROUPS * ceil(rounds / ROUNDS_PER_WINDOW)
 *     weight  = KEYS * (KEYS + 1) / 2 * rounds * (rounds + 1) / 2
 *
 * With --hold FILE, the last event waits for as long as that file exists. --pause-ns slows each
 * event down behind the first exchange, so that all channels before it fill up.
 */
#include <skink.h>
#include <time.h>
#include <unistd.h>

/* Both are prime, so that each subtask has records for every other. */
enum { KEYS = 10007, GROUPS = 1009, ROUNDS_PER_WINDOW = 100, HOLD_MS = 20 };

SKINK_RECORD(plan, (int64_t, rounds), (skink_str, hold), (int64_t, pause_ns));
SKINK_RECORD(event, (int64_t, key), (int64_t, value), (int64_t, round));
SKINK_OPERATOR_LIST_STATE(position, int64_t);
SKINK_VALUE_STATE(seen, int64_t);
SKINK_ACCUMULATOR(windows, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(weight, SKINK_SUM, int64_t);

static skink_status make(skink_ctx *ctx, skink_out(event) out)
{
    enum { BATCH = 512, NS_PER_MS = 1000000 };
    const plan *given = skink_params(ctx, plan);
    const int64_t *stored = skink_state_at(ctx, position, 0), step = skink_parallelism(ctx);
    int64_t next = stored != NULL ? *stored : skink_subtask(ctx), end = given->rounds * KEYS;

    for (int n = 0; n < BATCH && next < end; n++, next += step) {
        if (next == end - 1 && access(given->hold.ptr, F_OK) == 0) {
            skink_sleep_until(ctx, skink_now_ns() + (int64_t)HOLD_MS * NS_PER_MS);
            break;
        }
        skink_emit(out, next % KEYS, 0, next / KEYS);
    }
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, &next);
    return next < end ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(make, event, .params = skink_type_of(plan), .state = {&position}, .bounded = true);

static void count(skink_ctx *ctx, const event *in, event *out)
{
    long pause_ns = (long)skink_params(ctx, plan)->pause_ns;
    int64_t times = ++*skink_state_edit(ctx, seen);

    if (pause_ns > 0 && times % 64 == in->key % 64)
        nanosleep(&(struct timespec){0, 64 * pause_ns}, NULL);
    *out = (event){in->key % GROUPS, (in->key + 1) * times, in->round};
}
SKINK_MAP(count, event, event, .params = skink_type_of(plan), .state = {&seen});

static void add_up(skink_ctx *ctx, const event *in)
{
    skink_accumulate(ctx, windows, 1);
    skink_accumulate(ctx, weight, in->value);
}
SKINK_SINK(add_up, event);

int skink_main(skink_env *env)
{
    const char *hold = skink_arg(env, "hold", "");
    const skink_any *given = skink_value(plan, skink_arg_int(env, "rounds", 100),
                                         skink_str_of(hold), skink_arg_int(env, "pause-ns", 0));
    skink_stream(event) events =
        skink_event_time(skink_add_source(env, make, .params = given), round);
    skink_stream(event) counted = skink_map(skink_key_by(events, key), count, .params = given);

    skink_add_sink(skink_sum(skink_tumble(skink_key_by(counted, key), ROUNDS_PER_WINDOW), value),
                   add_up);
    return skink_execute(env, "Spread");
}
