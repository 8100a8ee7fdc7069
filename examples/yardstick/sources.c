/* The generated inputs. Subtask s of n makes the numbers s, s + n, s + 2n and so on. */
#include <stdlib.h>

#include "yardstick.h"

enum { EVENTS_PER_WATERMARK = 1024, START_MS = 100000, TICK_KEYS = 1000 };

SKINK_RECORD(plan, (int64_t, count), (int64_t, keys), (int64_t, seed), (int64_t, rate));
SKINK_OPERATOR_LIST_STATE(position, int64_t);

struct cursor {
    int64_t next, step;
    int64_t first, start_ns; /* of this attempt */
};

static void *open_cursor(skink_ctx *ctx)
{
    const int64_t *restored = skink_state_at(ctx, position, 0);
    int64_t first = restored != NULL ? *restored : skink_subtask(ctx);
    struct cursor *cursor = malloc(sizeof *cursor);

    if (cursor == NULL)
        skink_fail(ctx, "out of memory");
    else
        *cursor = (struct cursor){first, skink_parallelism(ctx), first, 0};
    return cursor;
}

static void save_cursor(skink_ctx *ctx, uint64_t checkpoint)
{
    const struct cursor *cursor = skink_local(ctx);

    (void)checkpoint;
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, &cursor->next);
}

#define COUNTED                                                               \
    .params = skink_type_of(plan), .state = {&position}, .open = open_cursor, \
    .snapshot = save_cursor, .close = free, .bounded = true

static skink_status make_events(skink_ctx *ctx, skink_out(event) out)
{
    const plan p = *skink_params(ctx, plan);
    struct cursor *cursor = skink_local(ctx);
    const int64_t step = cursor->step;
    int64_t i = cursor->next;

    for (int n = 0; n < EVENTS_PER_WATERMARK && i < p.count; n++, i += step) {
        uint64_t r = mix(((uint64_t)p.seed << 40) + (uint64_t)i);
        int64_t time = START_MS + i / 1000 - (int64_t)((r >> 48) % 100);

        skink_emit_at(out, time, .key = (int64_t)((r & 0xffffffff) * (uint64_t)p.keys >> 32),
                      .value = (int64_t)((r >> 32 & 0xffff) % 1000), .time = time);
    }
    cursor->next = i;
    skink_emit_watermark(ctx, START_MS + i / 1000 - 101);
    return i < p.count ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(make_events, event, COUNTED, .timestamps = true);

static skink_status make_ticks(skink_ctx *ctx, skink_out(tick) out)
{
    const plan *p = skink_params(ctx, plan);
    struct cursor *cursor = skink_local(ctx);
    int64_t now_ns = skink_now_ns();

    if (cursor->start_ns == 0)
        cursor->start_ns = now_ns;
    for (int n = 0; n < EVENTS_PER_WATERMARK && cursor->next < p->count; n++) {
        int64_t due_ns = cursor->start_ns + (cursor->next - cursor->first) * 1000000000 / p->rate;

        if (due_ns > now_ns) {
            skink_sleep_until(ctx, due_ns);
            break;
        }
        skink_emit(out, cursor->next, due_ns, cursor->next % TICK_KEYS);
        cursor->next += cursor->step;
    }
    return cursor->next < p->count ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(make_ticks, tick, COUNTED);

skink_stream(event) events(skink_env *env, const struct flags *flags, int64_t seed)
{
    return skink_add_source(env, make_events, .name = "events",
                            .params = skink_value(plan, flags->events, flags->keys, seed, 0));
}

skink_stream(tick) ticks(skink_env *env, const struct flags *flags)
{
    if (flags->rate < 1)
        skink_env_fail(env, "this workload needs a --rate above 0");
    return skink_add_source(env, make_ticks, .name = "ticks",
                            .params =
                                skink_value(plan, .count = flags->events, .rate = flags->rate));
}
