/* The source that the rig's jobs share, and the shapes in which they are run. */
#ifndef SKINK_TESTS_TASK_NUMBERS_H
#define SKINK_TESTS_TASK_NUMBERS_H

#include <skink.h>

#include "tests/task/rig.h"

enum { NUMBERS_PER_POLL = 50 };

SKINK_OPERATOR_LIST_STATE(next_number, int64_t);

/* The numbers below its parameter, dealt out to the subtasks. Each is its own timestamp. */
static skink_status numbers(skink_ctx *ctx, skink_out(int64_t) out)
{
    const int64_t end = *skink_params(ctx, int64_t), *stored = skink_state_at(ctx, next_number, 0);
    int64_t next = stored != NULL ? *stored : skink_subtask(ctx);

    for (int i = 0; i < NUMBERS_PER_POLL && next < end; i++, next += skink_parallelism(ctx))
        skink_emit_at(out, next, next);
    skink_emit_watermark(ctx, next - 1);
    skink_state_clear(ctx, next_number);
    skink_state_add(ctx, next_number, &next);
    return next < end ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(numbers, int64_t, .params = skink_type_of(int64_t), .state = {&next_number},
             .timestamps = true);

#define NUMBERS(env, end, ...) \
    skink_add_source(env, numbers, .params = skink_value(int64_t, end), ##__VA_ARGS__)

/*
 * Runs a job through faults in one chain, in a thread for each operator, and over the network.
 * Each time, the folder "out" must hold the expected lines. Frees `expected`.
 */
static inline void assert_exactly_once(struct scene *scene, const char *entry,
                                       struct buffer *expected)
{
    const struct rig_plan plans[] = {
        {.entry = entry},
        {.entry = entry, .parallelism = 2, .unchained = true},
        {.entry = entry, .parallelism = 3, .unchained = true, .workers = 2},
    };
    const char *lines = scene_printf(scene, "%s", buffer_text(expected));

    buffer_free(expected);
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        rig_run_with_faults(rig_new(scene, &plans[i]), strlen(lines) + i, 8);
        buffer_printf(expected, "%s", lines);
        assert_output(scene, "out", expected);
        folder_remove(scene, "out");
    }
}

#endif
