/*
 * One subtask counts from 0 until the file "end" exists. The others tally the numbers by key into
 * the folder "out", and a window that only the end of time fires counts them into "total".
 *
 * The first record of each tallying subtask adds a byte to the file "begun". While
 * the file "hold-HOOK" exists, that hook writes its process id to "at-HOOK" and waits.
 */
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_BURST = 20000, KEYS = 9973, BURST = 20, PAUSE_NS = 1000000, POLL_US = 2000 };

SKINK_RECORD(item, (int64_t, number), (int64_t, key), (int64_t, count));
SKINK_OPERATOR_LIST_STATE(next, int64_t);
SKINK_VALUE_STATE(seen, int64_t);

static skink_status numbers(skink_ctx *ctx, skink_out(item) out)
{
    const int64_t *stored = skink_state_at(ctx, next, 0);
    int64_t number = stored != NULL ? *stored : 0,
            end = number + (number == 0 ? FIRST_BURST : BURST);

    for (; number < end; number++)
        skink_emit_at(out, 0, number, number % KEYS, 1);
    skink_state_clear(ctx, next);
    skink_state_add(ctx, next, &number);
    skink_sleep_until(ctx, skink_now_ns() + PAUSE_NS);
    if (unlink("fail") == 0)
        skink_fail(ctx, "out of luck");
    return access("end", F_OK) == 0 ? SKINK_END : SKINK_MORE;
}
SKINK_SOURCE(numbers, item, .state = {&next}, .timestamps = true);

static void note(const char *path, const char *mode, long number)
{
    FILE *file = fopen(path, mode);

    if (file == NULL || fprintf(file, "%ld", number) < 0 || fclose(file) != 0)
        abort();
}

static void hold(const char *order, const char *answer)
{
    if (access(order, F_OK) == 0)
        note(answer, "we", getpid());
    while (access(order, F_OK) == 0)
        usleep(POLL_US);
}

static void *open_tally(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(bool));
}

static void hold_snapshot(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)ctx, (void)checkpoint;
    hold("hold-snapshot", "at-snapshot");
}

static void hold_commit(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)ctx, (void)checkpoint;
    hold("hold-commit", "at-commit");
}

static void hold_close(void *local)
{
    hold("hold-close", "at-close");
    free(local);
}

static void tally(skink_ctx *ctx, const item *in, item *out)
{
    bool *has_begun = skink_local(ctx);

    if (!*has_begun)
        note("begun", "ae", 1);
    *has_begun = true;
    *out = (item){in->number, in->key, ++*skink_state_edit(ctx, seen)};
}
SKINK_MAP(tally, item, item, .state = {&seen}, .open = open_tally, .snapshot = hold_snapshot,
          .commit = hold_commit, .close = hold_close);

static void unkey(skink_ctx *ctx, const item *in, item *out)
{
    (void)ctx;
    *out = (item){.count = in->count};
}
SKINK_MAP(unkey, item, item);

int skink_main(skink_env *env)
{
    skink_stream(item) all = skink_add_source(env, numbers, .parallelism = 1);
    skink_stream(item) tallied = skink_map(skink_key_by(all, key), tally);

    skink_write_text(tallied, "out");
    if (skink_arg_int(env, "print", 0))
        skink_print(all, .parallelism = 1);
    skink_write_text(skink_sum(skink_tumble(skink_key_by(skink_map(all, unkey), key), 1000), count),
                     "total");
    return skink_execute(env, "Tally");
}
