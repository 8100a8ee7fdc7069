/* The workloads that run at a fixed rate: one for latency, and one for failover. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "yardstick.h"

/* ---- latency: the delay in microseconds of each record in the second half of the run ---- */

SKINK_RECORD(delay_plan, (skink_str, folder), (int64_t, from), (int64_t, count));

struct delays {
    size_t count;
    uint32_t us[];
};

/* All is touched now, or the page faults of the measurement would be part of the delays. */
static void *open_delays(skink_ctx *ctx)
{
    size_t size =
        sizeof(struct delays) + (size_t)skink_params(ctx, delay_plan)->count * sizeof(uint32_t);
    struct delays *delays = malloc(size);

    if (delays == NULL)
        skink_fail(ctx, "out of memory");
    else
        explicit_bzero(delays, size);
    return delays;
}

static void note_delay(skink_ctx *ctx, const tick *t)
{
    struct delays *delays = skink_local(ctx);

    if (t->number >= skink_params(ctx, delay_plan)->from)
        delays->us[delays->count++] = (uint32_t)((skink_now_ns() - t->due_ns) / 1000);
}

static void write_delays(skink_ctx *ctx)
{
    const struct delays *delays = skink_local(ctx);
    char *text = malloc(delays->count * sizeof "4294967295" + 1);
    size_t size = 0;

    if (text == NULL) {
        skink_fail(ctx, "out of memory");
        return;
    }
    for (size_t i = 0; i < delays->count; i++)
        size += (size_t)sprintf(text + size, "%" PRIu32 "\n", delays->us[i]);
    append_to_file(ctx, skink_params(ctx, delay_plan)->folder, "delays", (skink_str){text, size});
    free(text);
}
SKINK_SINK(note_delay, tick, .params = skink_type_of(delay_plan), .open = open_delays,
           .finish = write_delays, .close = free);

void latency(skink_env *env, const struct flags *flags)
{
    skink_add_sink(skink_key_by(ticks(env, flags), key), note_delay,
                   .params = skink_value(delay_plan, skink_str_of(flags->output), flags->events / 2,
                                         flags->events - flags->events / 2));
}

/* ---- ledger: each number with its key's count, and a pulse that shows stalls and restarts ---- */

enum { PULSE_INTERVAL_MS = 10 };

SKINK_VALUE_STATE(seen, int64_t);

static void pulse(skink_ctx *ctx, skink_str line)
{
    if (skink_params(ctx, skink_str)->len > 0)
        append_to_file(ctx, *skink_params(ctx, skink_str), "pulse", line);
}

static void *open_ledger(skink_ctx *ctx)
{
    int64_t *last_pulse_ms = NULL;

    pulse(ctx, skink_str_of("open\n"));
    if (!skink_failed(ctx) && (last_pulse_ms = calloc(1, sizeof *last_pulse_ms)) == NULL)
        skink_fail(ctx, "out of memory");
    return last_pulse_ms;
}

static void enter(skink_ctx *ctx, const tick *t, skink_str *line)
{
    int64_t count = ++*skink_state_edit(ctx, seen), *last_pulse_ms = skink_local(ctx), now_ms;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (now_ms - *last_pulse_ms >= PULSE_INTERVAL_MS) {
        *last_pulse_ms = now_ms;
        pulse(ctx, skink_str_format(ctx, "%" PRId64 "\n", now_ms));
    }
    *line = skink_str_format(ctx, "%" PRId64 ",%" PRId64, t->number, count);
}
SKINK_MAP(enter, tick, skink_str, .params = skink_type_of(skink_str), .state = {&seen},
          .open = open_ledger, .close = free);

void ledger(skink_env *env, const struct flags *flags)
{
    skink_str folder = skink_str_of(flags->pulse);
    skink_keyed(tick) keyed = skink_key_by(ticks(env, flags), key);

    skink_write_text(
        skink_map(keyed, enter, .params = skink_value(skink_str, folder.ptr, folder.len)),
        flags->output);
}
