/*
 * For tail-latency: --rate records a second for --seconds, through a keyed exchange into the state
 * of --keys keys. Each subtask writes to --output how long after it was due each record was
 * counted.
 */
#include <skink.h>

#include "delays.h"

/* A prime, so that consecutive records have keys that lie far apart, and all keys come in turn. */
#define KEY_STEP INT64_C(2654435761)

enum { BATCH = 512 };

SKINK_RECORD(plan, (int64_t, rate), (int64_t, count), (int64_t, keys), (int64_t, steady_from),
             (skink_str, output));
SKINK_RECORD(tick, (int64_t, key), (int64_t, number), (int64_t, due_ns));
SKINK_RECORD(tally, (int64_t, count), (int64_t, sum));
SKINK_VALUE_STATE(tallies, tally);

struct pace {
    int64_t start_ns, next;
};

static void *allocate(skink_ctx *ctx, size_t size)
{
    void *block = touched_zeroes(size);

    if (block == NULL)
        skink_fail(ctx, "out of memory");
    return block;
}

static void *open_ticks(skink_ctx *ctx)
{
    return allocate(ctx, sizeof(struct pace));
}

static skink_status make_ticks(skink_ctx *ctx, skink_out(tick) out)
{
    const plan *given = skink_params(ctx, plan);
    const int64_t now_ns = skink_now_ns(), step = skink_parallelism(ctx);
    struct pace *pace = skink_local(ctx);

    if (pace->start_ns == 0)
        *pace = (struct pace){now_ns, skink_subtask(ctx)};
    for (int n = 0; n < BATCH && pace->next < given->count; n++, pace->next += step) {
        int64_t due_ns = pace->start_ns + pace->next * NS_PER_SECOND / given->rate;

        if (due_ns > now_ns) {
            skink_sleep_until(ctx, due_ns);
            break;
        }
        skink_emit(out, pace->next % given->keys * KEY_STEP % given->keys, pace->next, due_ns);
    }
    return pace->next < given->count ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(make_ticks, tick, .params = skink_type_of(plan), .open = open_ticks, .close = free);

struct findings {
    struct delays growing, steady;
    int64_t counts; /* the sum of each record's count within its key */
};

static void *open_findings(skink_ctx *ctx)
{
    return allocate(ctx, sizeof(struct findings));
}

static void note(skink_ctx *ctx, const tick *in)
{
    struct findings *found = skink_local(ctx);
    tally *so_far = skink_state_edit(ctx, tallies);
    bool is_steady = in->number >= skink_params(ctx, plan)->steady_from;

    so_far->sum += in->number;
    found->counts += ++so_far->count;
    delays_add(is_steady ? &found->steady : &found->growing, skink_now_ns() - in->due_ns);
}

static void write_findings(skink_ctx *ctx)
{
    const struct findings *found = skink_local(ctx);
    skink_str path = skink_str_format(ctx, "%s-%" PRId64, skink_params(ctx, plan)->output.ptr,
                                      skink_subtask(ctx));
    FILE *file = fopen(path.ptr, "w");

    if (file != NULL) {
        delays_print(&found->growing, "growing", file);
        delays_print(&found->steady, "steady", file);
        fprintf(file, "counts 0 %" PRId64 "\n", found->counts);
    }
    if (file == NULL || fclose(file) != 0)
        skink_fail(ctx, "cannot write \"%s\"", path.ptr);
}
SKINK_SINK(note, tick, .params = skink_type_of(plan), .state = {&tallies}, .open = open_findings,
           .finish = write_findings, .close = free);

int skink_main(skink_env *env)
{
    const char *output = skink_arg(env, "output", NULL);
    int64_t rate = skink_arg_int(env, "rate", 1000000), keys = skink_arg_int(env, "keys", 1000000);
    const skink_any *given = skink_value(plan, rate, rate * skink_arg_int(env, "seconds", 10), keys,
                                         keys, skink_str_of(output != NULL ? output : ""));

    skink_add_sink(skink_key_by(skink_add_source(env, make_ticks, .params = given), key), note,
                   .params = given);
    return skink_execute(env, "Punctual");
}
