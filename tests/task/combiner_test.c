/* A window gives the same with a combiner as without. One whose late records are read has none. */
#include <skink.h>

#include "tests/task/rig.h"

enum { PER_POLL = 700, POLLS = 120, GAP_MS = 40, DISORDER_MS = 30 };

SKINK_RECORD(visit, (int64_t, number), (int32_t, small), (skink_str, name), (int64_t, value));
SKINK_RECORD(tally, (int64_t, count), (int64_t, sum), (int64_t, most));
SKINK_RECORD(outcome, (int64_t, start), (int64_t, end), (int64_t, key), (tally, tally));
SKINK_RECORD(sum, (int64_t, number), (int64_t, value), (int64_t, serial));
SKINK_RECORD(traffic, (int64_t, keys), (bool, stragglers));
SKINK_OPERATOR_LIST_STATE(polls_done, int64_t);

static _Atomic int64_t merges; /* of a tumbling window, only partials bring any */

/* Keys come and go in turns, so that sessions end. Stragglers lie behind the watermark. */
static skink_status visits(skink_ctx *ctx, skink_out(visit) out)
{
    const traffic *spec = skink_params(ctx, traffic);
    const int64_t *stored = skink_state_at(ctx, polls_done, 0), done = stored != NULL ? *stored : 0;
    struct dice dice = {(uint64_t)(done * 16 + skink_subtask(ctx))};

    if (done == POLLS)
        return SKINK_END;
    for (int64_t i = 0; i < PER_POLL; i++) {
        int64_t key = dice_below(&dice, (uint32_t)spec->keys) + done / 12 % 2 * spec->keys;
        bool straggles = spec->stragglers && done % 5 == 0 && dice_below(&dice, 300) == 0;
        int64_t time = (done - POLLS / 2) * 10 - dice_below(&dice, straggles ? 400 : DISORDER_MS);

        skink_emit_at(out, time, key, (int32_t)-key,
                      skink_str_format(ctx, "%0*d", (int)(key % 30), (int)key),
                      dice_below(&dice, 1000));
    }
    skink_emit_watermark(ctx, (done - POLLS / 2) * 10 - DISORDER_MS);
    skink_state_clear(ctx, polls_done);
    skink_state_add(ctx, polls_done, &(int64_t){done + 1});
    return done + 1 < POLLS ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(visits, visit, .params = skink_type_of(traffic), .state = {&polls_done},
             .timestamps = true);

static void add(tally *acc, const visit *in)
{
    *acc = (tally){acc->count + 1, acc->sum + in->value,
                   in->number > acc->most ? in->number : acc->most};
}

static void merge(tally *acc, const tally *other)
{
    *acc = (tally){acc->count + other->count, acc->sum + other->sum,
                   other->most > acc->most ? other->most : acc->most};
    merges++;
}

static void report(skink_ctx *ctx, const tally *acc, skink_out(outcome) out)
{
    skink_emit(out, skink_current_window(ctx).start_ms, skink_current_window(ctx).end_ms, acc->most,
               *acc);
}
SKINK_AGGREGATE(tallied, visit, tally, outcome, add, merge, report);

SKINK_VALUE_STATE(so_far, int64_t);

static void report_so_far(skink_ctx *ctx, const tally *acc, skink_out(outcome) out)
{
    report(ctx, &(tally){acc->count, *skink_state_edit(ctx, so_far) += acc->sum, acc->most}, out);
}
SKINK_AGGREGATE(tallied_so_far, visit, tally, outcome, add, merge, report_so_far,
                .state = {&so_far});

static void to_sum(skink_ctx *ctx, const visit *in, sum *out)
{
    *out = (sum){in->number, in->value, skink_timestamp(ctx)};
}
SKINK_MAP(to_sum, visit, sum);

static void ignore(skink_ctx *ctx, const visit *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(ignore, visit);

static skink_windowed(visit) windows_of(skink_stream(visit) all, int64_t key, int64_t shape)
{
    skink_keyed(visit) keyed = key == 0   ? skink_key_by(all, number)
                               : key == 1 ? skink_key_by(all, small)
                               : key == 2 ? skink_key_by(all, name)
                                          : skink_key_by(all, name, small);

    return shape == 0   ? skink_tumble(keyed, 200, .offset_ms = 7)
           : shape == 1 ? skink_slide(keyed, 300, 100)
           : shape == 2 ? skink_slide(keyed, 250, 100, .offset_ms = 30)
           : shape == 3 ? skink_slide(keyed, 100, 150)
                        : skink_session(keyed, GAP_MS);
}

enum { KEY_KINDS = 4, SHAPES = 5 };

static skink_stream(visit) read_visits(skink_env *env)
{
    return skink_add_source(env, visits,
                            .params = skink_value(traffic, skink_arg_int(env, "keys", 20),
                                                  skink_arg_int(env, "stragglers", 0)));
}

SKINK_API int tallies(skink_env *env);
int tallies(skink_env *env)
{
    skink_windowed(visit) windows =
        windows_of(read_visits(env), skink_arg_int(env, "key", 0), skink_arg_int(env, "shape", 0));

    if (skink_arg_int(env, "key", 0) % 2 == 0)
        skink_write_text(skink_aggregate(windows, tallied), "out");
    else
        skink_write_text(skink_aggregate(windows, tallied_so_far), "out");
    if (skink_arg_int(env, "plain", 0))
        skink_add_sink(skink_late(windows), ignore);
    return skink_execute(env, NULL);
}

/* Both keep the other fields of one record, so they show any change of order. */
SKINK_API int built_ins(skink_env *env);
int built_ins(skink_env *env)
{
    skink_keyed(sum) keyed = skink_key_by(skink_map(read_visits(env), to_sum), number);
    skink_windowed(sum) first = skink_slide(keyed, 300, 100);
    skink_windowed(sum) second = skink_tumble(keyed, 200);

    /* Every trial gives these, and a job refuses flags that it does not ask for. */
    skink_arg_int(env, "key", 0);
    skink_arg_int(env, "shape", 0);
    skink_write_text(skink_union(skink_sum(first, value), skink_max_by(second, value)), "out");
    if (skink_arg_int(env, "plain", 0))
        skink_print(skink_union(skink_late(first), skink_late(second)));
    return skink_execute(env, NULL);
}

struct trial {
    const char *entry;
    int key, shape, keys;
    bool stragglers;
    int parallelism;
    uint32_t workers;
    uint64_t faults; /* a seed, or 0 for none */
};

static const char *run(struct scene *scene, struct trial trial, bool plain)
{
    struct arena *arena = &scene->arena;
    const char *const *words =
        WORDS("--plain", plain ? "1" : "0", "--stragglers", trial.stragglers ? "1" : "0", "--key",
              arena_printf(arena, "%d", trial.key).ptr, "--shape",
              arena_printf(arena, "%d", trial.shape).ptr, "--keys",
              arena_printf(arena, "%d", trial.keys).ptr);
    struct rig *rig = rig_new(
        scene, &(struct rig_plan){trial.entry, words, trial.parallelism, .workers = trial.workers});
    const char *text;

    merges = 0;
    if (trial.faults != 0 && !plain)
        rig_run_with_faults(rig, trial.faults, 30);
    else
        rig_run(rig);
    text = folder_text(scene, "out");
    folder_remove(scene, "out");
    return text;
}

static void compare(struct scene *scene, struct trial trial)
{
    const char *expected = run(scene, trial, true);

    assert_true(strlen(expected) > 1000);
    assert_same_lines(run(scene, trial, false), expected);
}

/* With one producer, it is settled which records are late. */
static void late_records_are_the_same_ones(void **state)
{
    for (int shape = 0; shape < SHAPES; shape++)
        compare(*state, (struct trial){"tallies", shape % KEY_KINDS, shape, 20, true, 1, 1, 0});
}

static void partials_cross_workers_and_survive_faults(void **state)
{
    for (int shape = 0; shape < SHAPES; shape++)
        compare(*state, (struct trial){"tallies", (shape + 2) % KEY_KINDS, shape, 20, false, 3, 2,
                                       1 + shape});
}

static void built_ins_keep_the_same_record(void **state)
{
    compare(*state, (struct trial){"built_ins", .keys = 20, .stragglers = true, 1, 1});
}

static void keys_that_seldom_repeat_pass(void **state)
{
    compare(*state, (struct trial){"tallies", .key = 2, .keys = 1000000, .parallelism = 2, 1});
}

static void few_keys_are_combined(void **state)
{
    const struct trial trial = {"tallies", .keys = 5, .parallelism = 1, 1};

    run(*state, trial, true);
    assert_int_equal(merges, 0);
    run(*state, trial, false);
    assert_in_range(merges, 1, POLLS * PER_POLL / 4);
}

enum { AHEAD_MS = 10000, WARM_POLLS = 20 };

static atomic_bool is_back, is_over;
static atomic_int warm_polls;

static skink_status ahead(skink_ctx *ctx, skink_out(visit) out)
{
    if (skink_watermark(ctx) < AHEAD_MS) {
        skink_emit_at(out, 0, .number = 1);
        skink_emit_watermark(ctx, AHEAD_MS);
    }
    skink_sleep_until(ctx, skink_now_ns() + NS_PER_MS);
    return is_over ? SKINK_END : SKINK_MORE;
}
SKINK_SOURCE(ahead, visit, .timestamps = true);

/* After each spell that gets its combiner going, it is idle, or brings a session that began late.
 */
static skink_status behind(skink_ctx *ctx, skink_out(visit) out)
{
    if (warm_polls < WARM_POLLS) {
        for (int i = 0; i < PER_POLL; i++)
            skink_emit_at(out, 2 * AHEAD_MS, .number = 2);
        warm_polls++;
    } else if (!is_back) {
        skink_mark_idle(ctx);
    } else {
        for (int64_t time = AHEAD_MS - 500; time <= AHEAD_MS + 100; time += 10)
            skink_emit_at(out, time, .number = 3);
        is_over = true;
        return SKINK_END;
    }
    skink_sleep_until(ctx, skink_now_ns() + NS_PER_MS);
    return SKINK_MORE;
}
SKINK_SOURCE(behind, visit, .timestamps = true);

SKINK_API int returning(skink_env *env);
int returning(skink_env *env)
{
    skink_stream(visit) all =
        skink_union(skink_add_source(env, ahead), skink_add_source(env, behind));

    skink_print(skink_aggregate(skink_session(skink_key_by(all, number), GAP_MS), tallied));
    return skink_execute(env, NULL);
}

/* The window's watermark went on without that producer, which so cannot tell what is late. */
static void late_records_of_an_input_that_was_idle_join_no_session(void **state)
{
    for (int crash = 0; crash < 2; crash++) {
        struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "returning"});

        is_back = is_over = false;
        warm_polls = 0;
        rig_deploy(rig);
        RIG_WAIT(rig, (rig_poll(rig, 2), rig->printed.size > 0));
        rig_trigger(rig, false);
        assert_true(rig_complete(rig));
        if (crash)
            rig_stop(rig);
        warm_polls = 0;
        is_back = true;
        if (crash)
            rig_deploy(rig);
        rig_finish(rig);
        assert_non_null(strstr(buffer_text(&rig->printed), "(9970,10140,3,(14,0,3))"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(late_records_are_the_same_ones),
        SCENE_TEST(partials_cross_workers_and_survive_faults),
        SCENE_TEST(built_ins_keep_the_same_record),
        SCENE_TEST(keys_that_seldom_repeat_pass),
        SCENE_TEST(few_keys_are_combined),
        SCENE_TEST(late_records_of_an_input_that_was_idle_join_no_session),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
