/*
 * For large-state: fills --keys keys with 16 bytes each, and then reads them round and round. Once
 * the file "change" is in --folder, it changes one key in a hundred. It writes what it has done,
 * and its longest pauses, into files there.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <inttypes.h>
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { CLOCK_EVERY = 256 }; /* records */

SKINK_RECORD(plan, (int64_t, keys), (skink_str, folder));
SKINK_RECORD(visit, (int64_t, key), (bool, changes), (bool, is_last));
SKINK_RECORD(progress, (int64_t, filled), (int64_t, changed), (int64_t, read));
SKINK_RECORD(pair, (int64_t, first), (int64_t, second));
SKINK_OPERATOR_LIST_STATE(position, progress);
SKINK_VALUE_STATE(value, pair);

/* So that keys and values take their full width in a snapshot. */
static int64_t scatter(int64_t number)
{
    return (int64_t)((uint64_t)number * UINT64_C(0x9e3779b97f4a7c15));
}

static const char *path_of(skink_ctx *ctx, const char *name)
{
    return skink_str_format(ctx, SKINK_STR_FORMAT "/%s",
                            SKINK_STR_ARGS(skink_params(ctx, plan)->folder), name)
        .ptr;
}

static skink_status visits(skink_ctx *ctx, skink_out(visit) out)
{
    const progress *stored = skink_state_at(ctx, position, 0);
    progress now = stored != NULL ? *stored : (progress){0};
    int64_t keys = skink_params(ctx, plan)->keys;
    bool changing = now.filled == keys && access(path_of(ctx, "change"), F_OK) == 0;

    for (int i = 0; i < 4096; i++) {
        if (now.filled < keys) {
            now.filled++;
            skink_emit(out, scatter(now.filled), true, now.filled == keys);
        } else if (changing && now.changed < keys / 100) {
            now.changed++;
            skink_emit(out, scatter(now.changed * 100), true, now.changed == keys / 100);
        } else {
            now.read = now.read < keys ? now.read + 1 : 1;
            skink_emit(out, scatter(now.read), false, false);
        }
    }
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, &now);
    return SKINK_MORE;
}
SKINK_SOURCE(visits, visit, .params = skink_type_of(plan), .state = {&position});

/*
 * By the wall clock; and by the thread's, where no page fault fell in between. A virtual machine
 * may take many milliseconds to find a page.
 */
struct pauses {
    int64_t records, faults, last_ns[2], longest_ns[2];
};

static void *open_pauses(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(struct pauses));
}

static void note(skink_ctx *ctx, const char *name, int64_t first, int64_t second)
{
    FILE *file = fopen(path_of(ctx, name), "a");

    if (file == NULL || fprintf(file, "%" PRId64 " %" PRId64 "\n", first, second) < 0 ||
        fclose(file) != 0)
        skink_fail(ctx, "cannot write \"%s\"", name);
}

static void watch_clocks(skink_ctx *ctx, struct pauses *pauses)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID};
    bool is_record = false;
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    if (usage.ru_minflt != pauses->faults)
        pauses->last_ns[1] = 0;
    pauses->faults = usage.ru_minflt;

    for (size_t i = 0; i < 2; i++) {
        struct timespec time;
        int64_t now_ns;

        clock_gettime(clocks[i], &time);
        now_ns = time.tv_sec * 1000000000 + time.tv_nsec;
        if (pauses->last_ns[i] != 0 && now_ns - pauses->last_ns[i] > pauses->longest_ns[i]) {
            pauses->longest_ns[i] = now_ns - pauses->last_ns[i];
            is_record = true;
        }
        pauses->last_ns[i] = now_ns;
    }
    if (is_record)
        note(ctx, "pauses", pauses->longest_ns[0], pauses->longest_ns[1]);
}

static void keep(skink_ctx *ctx, const visit *in, skink_out(int64_t) out)
{
    struct pauses *pauses = skink_local(ctx);

    (void)out;
    if (pauses->records++ % CLOCK_EVERY == 0)
        watch_clocks(ctx, pauses);
    if (in->changes)
        *skink_state_edit(ctx, value) = (pair){scatter(in->key), scatter(pauses->records)};
    else if (skink_state_get(ctx, value) == NULL)
        skink_fail(ctx, "the key %" PRId64 " is lost", in->key);
    if (in->is_last)
        note(ctx, "done", in->key, 0);
}
SKINK_FLAT_MAP(keep, visit, int64_t, .params = skink_type_of(plan), .state = {&value},
               .open = open_pauses, .close = free);

int skink_main(skink_env *env)
{
    const plan given = {skink_arg_int(env, "keys", 1),
                        skink_str_of(skink_arg(env, "folder", NULL))};
    skink_stream(visit) all =
        skink_add_source(env, visits, .params = skink_value(plan, given.keys, given.folder));

    skink_print(skink_flat_map(skink_key_by(all, key), keep,
                               .params = skink_value(plan, given.keys, given.folder)));
    return skink_execute(env, "large state");
}
