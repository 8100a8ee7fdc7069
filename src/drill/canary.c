/* The drill's job. It uses the public API alone. */
#include "canary.h"

#include <inttypes.h>
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCHES_PER_SECOND = 50,
    BATCH_RECORDS = CANARY_RECORDS_PER_SECOND / CANARY_PARALLELISM / BATCHES_PER_SECOND,
    BATCH_NS = 1000000000 / BATCHES_PER_SECOND,
};

SKINK_RECORD(tick, (int64_t, number), (int64_t, key), (int64_t, life), (bool, last));
SKINK_RECORD(cursor, (int64_t, next), (int64_t, life));

SKINK_OPERATOR_LIST_STATE(position, cursor);
SKINK_VALUE_STATE(seen, int64_t);

/* So that a fault meant for this job's worker cannot hit another's. */
static void name_process(void)
{
    FILE *name = fopen("/proc/self/comm", "we");

    if (name != NULL) {
        fputs(CANARY_PROCESS_NAME, name);
        fclose(name);
    }
}

static void *open_cursor(skink_ctx *ctx)
{
    const cursor *restored = skink_state_at(ctx, position, 0);
    cursor *at = malloc(sizeof *at);

    name_process();
    if (at == NULL)
        skink_fail(ctx, "out of memory");
    else if (restored != NULL)
        *at = (cursor){restored->next, restored->life + 1};
    else
        *at = (cursor){skink_subtask(ctx), 0};
    return at;
}

static void save_cursor(skink_ctx *ctx, uint64_t checkpoint)
{
    const cursor *at = skink_local(ctx);

    (void)checkpoint;
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, at);
}

static skink_status make_ticks(skink_ctx *ctx, skink_out(tick) out)
{
    const skink_str *folder = skink_params(ctx, skink_str);
    skink_str stop = skink_str_format(ctx, "%.*s/" CANARY_STOP, (int)folder->len, folder->ptr);
    bool stopping = stop.len > 0 && access(stop.ptr, F_OK) == 0;
    cursor *at = skink_local(ctx);

    for (int i = 1; i <= BATCH_RECORDS; i++, at->next += CANARY_PARALLELISM)
        skink_emit(out, at->next, at->next % CANARY_KEYS, at->life, stopping && i == BATCH_RECORDS);
    if (stopping)
        return SKINK_END;
    skink_sleep_until(ctx, skink_now_ns() + BATCH_NS);
    return SKINK_MORE;
}
SKINK_SOURCE(make_ticks, tick, .params = skink_type_of(skink_str), .state = {&position},
             .open = open_cursor, .snapshot = save_cursor, .close = free);

static void count_tick(skink_ctx *ctx, const tick *t, skink_str *line)
{
    int64_t count = ++*skink_state_edit(ctx, seen);

    *line = skink_str_format(ctx, "%" PRId64 " %" PRId64 " %" PRId64 " %d", t->number, count,
                             t->life, t->last);
}
SKINK_MAP(count_tick, tick, skink_str, .state = {&seen});

int skink_main(skink_env *env)
{
    skink_str folder = skink_str_of(skink_arg(env, "folder", NULL));
    skink_stream(tick) ticks =
        skink_add_source(env, make_ticks, .name = "ticks", .parallelism = CANARY_PARALLELISM,
                         .params = skink_value(skink_str, folder.ptr, folder.len));
    skink_stream(skink_str) lines = skink_map(skink_key_by(ticks, key), count_tick, .name = "count",
                                              .parallelism = CANARY_PARALLELISM);
    char *output;

    if (asprintf(&output, "%s/" CANARY_OUTPUT, folder.ptr) < 0)
        return EXIT_FAILURE;
    skink_write_text(lines, output, .parallelism = CANARY_PARALLELISM);
    free(output);
    return skink_execute(env, "skink drill canary");
}
