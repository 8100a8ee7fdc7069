/*
 * A job with something for every route to show, steered through files in its folder:
 *
 *     Left ----\
 *               Meet -> Drain
 *     <Right> -/
 *
 * Each subtask of Left emits 1000 records, with a watermark of 9000 after them. Each of <Right>
 * emits 10, and its watermark stays at 500 plus its index.
 *
 *     flood    while this exists, Left emits all it can, and Drain is slow
 *     crash    Drain crashes at its next record, and removes the file
 *     end      both sources end
 */
#include <signal.h>
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEFT_RECORDS = 1000, RIGHT_RECORDS = 10, KEYS = 16, PAUSE_NS = 10000000, SLOW_US = 1000 };

SKINK_RECORD(event, (int64_t, key), (int64_t, number));
SKINK_OPERATOR_LIST_STATE(emitted, int64_t);
SKINK_VALUE_STATE(latest, int64_t);
SKINK_ACCUMULATOR(met, SKINK_SUM, int64_t);
SKINK_COUNTER(drained);

static bool exists(const char *name)
{
    return access(name, F_OK) == 0;
}

static void emit_events(skink_ctx *ctx, skink_out(event) out, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        skink_emit_at(out, 10000, i % KEYS, i);
    if (skink_state_at(ctx, emitted, 0) == NULL)
        skink_state_add(ctx, emitted, &count);
}

static skink_status take_a_pause(skink_ctx *ctx, int64_t watermark)
{
    skink_emit_watermark(ctx, watermark);
    skink_sleep_until(ctx, skink_now_ns() + PAUSE_NS);
    return exists("end") ? SKINK_END : SKINK_MORE;
}

static skink_status left(skink_ctx *ctx, skink_out(event) out)
{
    if (skink_state_at(ctx, emitted, 0) != NULL && !exists("flood"))
        return take_a_pause(ctx, 9000);
    emit_events(ctx, out, LEFT_RECORDS);
    return SKINK_MORE;
}
SKINK_SOURCE(left, event, .state = {&emitted});

static skink_status right(skink_ctx *ctx, skink_out(event) out)
{
    if (skink_state_at(ctx, emitted, 0) == NULL)
        emit_events(ctx, out, RIGHT_RECORDS);
    return take_a_pause(ctx, 500 + skink_subtask(ctx));
}
SKINK_SOURCE(right, event, .state = {&emitted});

static void pass(skink_ctx *ctx, const event *in, skink_out(event) out)
{
    skink_state_put(ctx, latest, &in->number);
    skink_accumulate(ctx, met, 1);
    skink_forward(out, in);
}
SKINK_CO_PROCESS(meet, event, event, event, pass, pass, NULL, .state = {&latest});

static void *greet(skink_ctx *ctx)
{
    printf("printed by subtask %d\n", (int)skink_subtask(ctx));
    fprintf(stderr, "logged by subtask %d\n", (int)skink_subtask(ctx));
    return NULL;
}

static void drain(skink_ctx *ctx, const event *in)
{
    (void)in;
    skink_counter_add(ctx, drained, 1);
    if (exists("flood"))
        usleep(SLOW_US);
    if (unlink("crash") == 0)
        raise(SIGILL);
}
SKINK_SINK(drain, event, .open = greet);

int skink_main(skink_env *env)
{
    skink_keyed(event) first = skink_key_by(skink_add_source(env, left, .name = "Left"), key);
    skink_keyed(event) second = skink_key_by(skink_add_source(env, right, .name = "<Right>"), key);

    skink_add_sink(skink_co_process(first, second, meet, .name = "Meet"), drain, .name = "Drain");
    return skink_execute(env, "Tour");
}
