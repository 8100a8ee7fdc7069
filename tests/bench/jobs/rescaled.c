/*
 * For rescale: fills --keys keys with 16 bytes each, and goes on changing them in turn, at
 * --per-second. No key is made after the first round, so one that is lost stays lost. Each subtask
 * notes in the file "events" in --folder when it had its first record, when the last keys were
 * made, and when each barrier came.
 */
#include <inttypes.h>
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>

SKINK_RECORD(plan, (int64_t, keys), (skink_str, folder));
SKINK_RECORD(visit, (int64_t, key), (int64_t, index));
SKINK_RECORD(pair, (int64_t, first), (int64_t, second));
SKINK_VALUE_STATE(value, pair);

/* Scattered, so that keys and values take their full width in a snapshot. */
static void visits(skink_ctx *ctx, int64_t index, visit *out)
{
    uint64_t number = (uint64_t)(index % skink_params(ctx, plan)->keys + 1);

    *out = (visit){(int64_t)(number * UINT64_C(0x9e3779b97f4a7c15)), index};
}
SKINK_GENERATOR(visits, visit, .params = skink_type_of(plan));

static void note(skink_ctx *ctx, const char *event, uint64_t number)
{
    skink_str path = skink_str_format(ctx, SKINK_STR_FORMAT "/events",
                                      SKINK_STR_ARGS(skink_params(ctx, plan)->folder));
    FILE *file = fopen(path.ptr, "a");

    if (file == NULL ||
        fprintf(file, "%s %" PRIu64 " %" PRId64 "\n", event, number, skink_now_ns()) < 0 ||
        fclose(file) != 0)
        skink_fail(ctx, "cannot write \"%s\"", path.ptr);
}

static void *open_keep(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(bool));
}

static void note_barrier(skink_ctx *ctx, uint64_t checkpoint)
{
    note(ctx, "barrier", checkpoint);
}

static void keep(skink_ctx *ctx, const visit *in)
{
    bool *has_begun = skink_local(ctx);
    const pair *found = skink_state_get(ctx, value);
    int64_t keys = skink_params(ctx, plan)->keys;

    if (!*has_begun)
        note(ctx, "first", 0);
    *has_begun = true;
    if (found != NULL && found->first != in->key)
        skink_fail(ctx, "the key %" PRId64 " has another's value", in->key);
    if (in->index == keys - 1 || in->index == keys - 2)
        note(ctx, "full", 0);
    if (in->index < keys || found != NULL)
        *skink_state_edit(ctx, value) = (pair){in->key, in->key ^ in->index};
}
SKINK_SINK(keep, visit, .params = skink_type_of(plan), .state = {&value}, .open = open_keep,
           .snapshot = note_barrier, .close = free);

int skink_main(skink_env *env)
{
    const skink_any *given = skink_value(plan, skink_arg_int(env, "keys", 1),
                                         skink_str_of(skink_arg(env, "folder", ".")));
    skink_stream(visit) all =
        skink_generate(env, visits, SKINK_ENDLESS, .params = given,
                       .per_second = (double)skink_arg_int(env, "per-second", 0));

    skink_add_sink(skink_key_by(all, key), keep, .params = given);
    return skink_execute(env, "Rescaled");
}
