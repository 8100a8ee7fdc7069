/* Two vertices with next to nothing to do. With --count N it ends after N records. */
#include <skink.h>

enum { PER_SECOND = 10, KEYS = 16 };

SKINK_RECORD(event, (int64_t, key), (int64_t, value));

static void make(skink_ctx *ctx, int64_t index, event *out)
{
    (void)ctx;
    *out = (event){index % KEYS, 1};
}
SKINK_GENERATOR(make, event);

static void drop(skink_ctx *ctx, const event *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(drop, event);

int skink_main(skink_env *env)
{
    int64_t count = skink_arg_int(env, "count", SKINK_ENDLESS);
    skink_stream(event) events =
        skink_generate(env, make, count, .per_second = count == SKINK_ENDLESS ? PER_SECOND : 0);

    skink_add_sink(skink_sum(skink_key_by(events, key), value), drop);
    return skink_execute(env, "Trickle");
}
