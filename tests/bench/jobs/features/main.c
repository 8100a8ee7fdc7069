/*
 * Without --case, lists the cases. With it, runs that one on --events events, checks its sum, and
 * prints its milliseconds and the highest peak of its workers' memory in KiB.
 */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "features.h"

enum { POLL_EVENTS = 512, WATERMARK_EVENTS = 64 * POLL_EVENTS, EVENTS_PER_MS = 1000 };

SKINK_RECORD(plan, (int64_t, events), (int64_t, keys), (int32_t, spread), (int32_t, order),
             (bool, by_wall_clock));

static inline event event_at(const plan *how, int64_t index)
{
    uint64_t bits = (uint64_t)(index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    event made = {.time = index / EVENTS_PER_MS};

    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    made.value = (int64_t)(bits >> 22) % VALUES;
    made.key = (int64_t)((bits >> 32) * (uint64_t)how->keys >> 32);
    if (how->spread != UNIFORM)
        made.key = how->spread == FRESH ? index / 4 : made.key >> (bits >> 8 & 0xfff) % 22;
    if (how->order == DISORDERED)
        made.time += 200 - (int64_t)(bits >> 8 & 0x3fff) % 200;
    else if (how->order == SCATTERED)
        made.time = index * 2654435761 % how->events; /* a prime, so each time comes once */
    else if (how->order != RISING)
        made.time = how->order == BACKWARDS ? (how->events - 1 - index) ^ 1 : index;
    return made;
}

/* Of all sinks in this worker. */
static _Atomic int64_t arrived;

static void *open_counter(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(int64_t));
}

static skink_status generate(skink_ctx *ctx, skink_out(event) out)
{
    const plan how = *skink_params(ctx, plan);
    int64_t *polls = skink_local(ctx);
    int64_t first = ((*polls)++ * skink_parallelism(ctx) + skink_subtask(ctx)) * POLL_EVENTS;

    for (int64_t i = first; i < first + POLL_EVENTS && i < how.events; i++) {
        const event made = event_at(&how, i);

        skink_emit_at(out, made.time, made.time, made.key, made.value);
    }
    if (first < how.events) {
        if (how.order <= DISORDERED && *polls % (WATERMARK_EVENTS / POLL_EVENTS) == 0)
            skink_emit_watermark(ctx, first / EVENTS_PER_MS + (how.order == RISING ? -2 : 100));
        return SKINK_MORE;
    }
    if (!how.by_wall_clock || arrived >= how.events)
        return SKINK_END;
    skink_sleep_until(ctx, skink_now_ns() + MILLION);
    return SKINK_MORE;
}
SKINK_SOURCE(generate, event, .params = skink_type_of(plan), .open = open_counter, .close = free,
             .bounded = true, .timestamps = true);

/* ---- The sink ---- */

SKINK_ACCUMULATOR(total, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(peak_kib, SKINK_MAXIMUM, int64_t);

static void report(skink_ctx *ctx)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];

    while (status != NULL && fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "VmHWM:", 6) == 0)
            skink_accumulate(ctx, peak_kib, strtoll(line + 6, NULL, 10));
    if (status != NULL)
        fclose(status);
    skink_accumulate(ctx, total, *(int64_t *)skink_local(ctx));
}

static void add_up(skink_ctx *ctx, const int64_t *in)
{
    *(int64_t *)skink_local(ctx) += *in;
}
SKINK_SINK(add_up, int64_t, .open = open_counter, .finish = report, .close = free);

static void announce(skink_ctx *ctx, const int64_t *in)
{
    add_up(ctx, in);
    arrived += *in;
}
SKINK_SINK(announce, int64_t, .open = open_counter, .finish = report, .close = free);

/* ---- What many cases share ---- */

static void value_of(skink_ctx *ctx, const event *in, int64_t *out)
{
    (void)ctx;
    *out = in->value;
}
SKINK_MAP(value_of, event, int64_t);

results values_of(events in)
{
    return skink_map(in, value_of);
}

MODEL(its_value, in->value);
MODEL(just_one, 1);
MODEL(its_rank, ++key->count);
MODEL(full_groups, ++key->count % size == 0 ? size : 0);

/* ---- Running one ---- */

static int64_t expected_of(const struct feature *feature, const plan *how)
{
    struct model *keys =
        calloc((size_t)(how->spread == FRESH ? how->events / 4 + 1 : how->keys), sizeof *keys);
    int64_t sum = 0;

    for (int64_t i = 0; keys != NULL && i < how->events; i++) {
        const event made = event_at(how, i);

        sum += feature->model(&keys[made.key], &made, feature->size);
    }
    free(keys);
    return sum;
}

static int run(skink_env *env, const struct feature *feature)
{
    const plan how = {skink_arg_int(env, "events", feature->events),
                      feature->keys > 0 ? feature->keys : 100000, feature->spread, feature->order,
                      feature->by_wall_clock};
    events in = skink_add_source(
        env, generate, .parallelism = feature->parallel_source ? skink_env_parallelism(env) : 1,
        .params =
            skink_value(plan, how.events, how.keys, how.spread, how.order, how.by_wall_clock));
    results out = feature->build(in, feature->size);
    int64_t sum, expected;

    if (feature->option != NULL)
        skink_configure(env, feature->option, feature->setting);
    if (feature->by_wall_clock)
        skink_add_sink(out, announce);
    else
        skink_add_sink(out, add_up);
    if (skink_execute(env, feature->name) != 0)
        return 1;
    sum = skink_job_accumulator(skink_last_job(env), total);
    expected = expected_of(feature, &how);
    if (sum != expected)
        skink_env_fail(env, "the sum is %" PRId64 " and should be %" PRId64, sum, expected);
    printf("result %" PRId64 " %" PRId64 "\n", skink_job_runtime_ms(skink_last_job(env)),
           skink_job_accumulator(skink_last_job(env), peak_kib));
    return sum != expected;
}

int skink_main(skink_env *env)
{
    static const struct feature *const tables[] = {flow_features, shape_features,  state_features,
                                                   time_features, window_features, NULL};
    const char *name = skink_arg_optional(env, "case");

    for (const struct feature *const *table = tables; *table != NULL; table++) {
        for (const struct feature *feature = *table; feature->name != NULL; feature++) {
            if (name == NULL)
                printf("case %s %" PRId64 " %" PRId64 " %d\n", feature->name, feature->events,
                       feature->state_bytes, feature->remote ? 2 : 1);
            else if (strcmp(name, feature->name) == 0)
                return run(env, feature);
        }
    }
    if (name != NULL)
        skink_env_fail(env, "there is no case \"%s\"", name);
    return name != NULL;
}
