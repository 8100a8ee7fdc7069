/* Event time on running tasks: splits, idleness, back pressure and restores. */
#include <skink.h>
#include <unistd.h>

#include "tests/task/rig.h"

enum { PARTITIONS = 3, PER_POLL = 100, IDLE_MS = 400 };

SKINK_RECORD(reading, (int64_t, at), (int64_t, count));

/* The first `fed` partitions have a reading for each millisecond up to `length`. */
SKINK_RECORD(topic, (int64_t, fed), (int64_t, length), (int64_t, lead_ms), (bool, ends));
SKINK_OPERATOR_LIST_STATE(polls_done, int64_t);

static bool is_ours(const skink_ctx *ctx, int64_t partition)
{
    return partition % skink_parallelism(ctx) == skink_subtask(ctx);
}

static void *open_partitions(skink_ctx *ctx)
{
    for (int64_t partition = 0; partition < PARTITIONS; partition++)
        if (is_ours(ctx, partition))
            skink_split_select(ctx, partition);
    return NULL;
}

/* Each poll reads the next partition. Each of them is `lead_ms` ahead of the one after it. */
static skink_status partitions(skink_ctx *ctx, skink_out(reading) out)
{
    const topic *spec = skink_params(ctx, topic);
    const int64_t *stored = skink_state_at(ctx, polls_done, 0), done = stored != NULL ? *stored : 0;
    const int64_t partition = done % PARTITIONS, from = done / PARTITIONS * PER_POLL;

    if (from >= spec->length) {
        skink_sleep_until(ctx, skink_now_ns() + NS_PER_MS);
        return spec->ends ? SKINK_END : SKINK_MORE;
    }
    if (is_ours(ctx, partition) && partition < spec->fed) {
        skink_split_select(ctx, partition);
        for (int64_t i = 0; i < PER_POLL; i++)
            skink_emit(out, from + i + (PARTITIONS - 1 - partition) * spec->lead_ms, 1);
    }
    skink_state_clear(ctx, polls_done);
    skink_state_add(ctx, polls_done, &(int64_t){done + 1});
    return SKINK_MORE;
}
SKINK_SOURCE(partitions, reading, .params = skink_type_of(topic), .state = {&polls_done},
             .open = open_partitions);

static skink_stream(reading) read_topic(skink_env *env, topic spec, int64_t idle_after_ms)
{
    skink_configure(env, "pipeline.auto-watermark-interval", "1 ms");
    return skink_event_time(
        skink_add_source(env, partitions, .params = &(skink_any){skink_type_of(topic), &spec}), at,
        .idle_after_ms = idle_after_ms);
}

/* Prints each window's first time and its count, and each late reading with a count of 1. */
static int count_in_windows(skink_env *env, skink_stream(reading) readings, int64_t size_ms)
{
    skink_windowed(reading) windows = skink_tumble(readings, size_ms);
    skink_stream(reading) sums = skink_sum(windows, count);
    skink_stream(reading) all = skink_union(sums, skink_late(windows));

    skink_print(all, .parallelism = 1);
    skink_write_text(all, "out", .parallelism = 1);
    return skink_execute(env, NULL);
}

SKINK_API int skewed(skink_env *env);
int skewed(skink_env *env)
{
    topic spec = {PARTITIONS, 5000, .lead_ms = 5000, .ends = true};

    return count_in_windows(env, read_topic(env, spec, 0), 5000);
}

static void the_watermark_waits_for_the_slowest_split_through_faults(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "skewed"});

    rig_run_with_faults(rig, 1, 10);
    assert_same_lines(folder_text(*state, "out"), "(0,5000)\n(5000,5000)\n(10000,5000)\n");
}

SKINK_API int one_of_three(skink_env *env);
int one_of_three(skink_env *env)
{
    topic spec = {.fed = 1, .length = 300};

    return count_in_windows(env, read_topic(env, spec, skink_arg_int(env, "idle", 0)), 100);
}

static void an_empty_partition_holds_windows_back_unless_it_may_be_idle(void **state)
{
    /* With four readers, one has no partition at all. */
    for (int readers = 1; readers <= 4; readers += 3) {
        struct rig *rig =
            rig_new(*state, &(struct rig_plan){.entry = "one_of_three", .parallelism = readers});

        rig_deploy(rig);
        rig_poll(rig, 100);
        rig_trigger(rig, false);
        assert_true(rig_complete(rig));
        rig_stop(rig);
        assert_string_equal(buffer_text(&rig->printed), "");
        folder_remove(*state, "out");

        rig = rig_new(*state, &(struct rig_plan){"one_of_three", WORDS("--idle", "400"),
                                                 .parallelism = readers});
        rig_deploy(rig);
        rig->polls = RIG_UNLIMITED;
        RIG_WAIT(rig, strstr(buffer_text(&rig->printed), "(100,") != NULL);
        rig_stop(rig);
        assert_string_equal(buffer_text(&rig->printed), "(0,100)\n(100,100)\n");
        folder_remove(*state, "out");
    }
}

/* Keeps time itself, and only its first subtask has anything to say. */
static skink_status lopsided(skink_ctx *ctx, skink_out(reading) out)
{
    if (skink_subtask(ctx) == 0) {
        skink_emit_at(out, 5, .at = 5, .count = 1);
        skink_emit_watermark(ctx, 9);
    } else {
        skink_mark_idle(ctx);
    }
    skink_sleep_until_woken(ctx);
    return SKINK_MORE;
}
SKINK_SOURCE(lopsided, reading, .timestamps = true);

SKINK_API int half_idle(skink_env *env);
int half_idle(skink_env *env)
{
    return count_in_windows(env, skink_add_source(env, lopsided), 10);
}

static void a_source_that_marks_itself_idle_holds_no_window_back(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "half_idle", .parallelism = 2});

    rig_deploy(rig);
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, rig->printed.size > 0);
    rig_stop(rig);
    assert_contains(buffer_text(&rig->printed), "(5,1)\n");
}

/* Stalls once, for longer than the idle timeout, when every partition has been heard from. */
static bool stall(skink_ctx *ctx, const reading *in)
{
    (void)ctx;
    if (in->at == PER_POLL)
        usleep(IDLE_MS * 3 / 2 * 1000);
    return true;
}
SKINK_FILTER(stall, reading);

SKINK_API int backlog(skink_env *env);
int backlog(skink_env *env)
{
    topic spec = {PARTITIONS, 100000, .lead_ms = 100000, .ends = true};

    return count_in_windows(env, skink_filter(read_topic(env, spec, IDLE_MS), stall), 100000);
}

static void a_split_with_a_backlog_is_not_idle_behind_a_stalled_operator(void **state)
{
    for (int unchained = 0; unchained < 2; unchained++) {
        struct rig *rig =
            rig_new(*state, &(struct rig_plan){.entry = "backlog", .unchained = unchained});

        rig_run(rig);
        assert_string_equal(buffer_text(&rig->printed),
                            "(0,100000)\n(100000,100000)\n(200000,100000)\n");
        folder_remove(*state, "out");
    }
}

/* The first poll ends a window, and the second brings a reading for it. */
static skink_status straggler(skink_ctx *ctx, skink_out(reading) out)
{
    if (skink_state_count(ctx, polls_done) > 0) {
        skink_emit(out, 2, 1);
        return SKINK_END;
    }
    skink_emit(out, 1, 5);
    skink_emit(out, 25, 7);
    skink_state_add(ctx, polls_done, &(int64_t){1});
    return SKINK_MORE;
}
SKINK_SOURCE(straggler, reading, .state = {&polls_done});

SKINK_API int straggling(skink_env *env);
int straggling(skink_env *env)
{
    skink_stream(reading) readings =
        skink_event_time(skink_add_source(env, straggler, .parallelism = 1), at);

    skink_print(skink_sum(skink_tumble(skink_key_by(readings, count), 10), count),
                .parallelism = 1);
    return skink_execute(env, NULL);
}

static void a_record_that_is_late_stays_late_after_a_restore(void **state)
{
    for (int crash = 0; crash < 2; crash++) {
        struct rig *rig = rig_new(
            *state, &(struct rig_plan){.entry = "straggling", .parallelism = 2, .workers = 2});

        rig_deploy(rig);
        rig_poll(rig, 1);
        RIG_WAIT(rig, rig->printed.size > 0);
        rig_trigger(rig, false);
        assert_true(rig_complete(rig));
        if (crash) {
            rig_stop(rig);
            rig_deploy(rig);
        }
        rig_finish(rig);
        assert_string_equal(buffer_text(&rig->printed), "(1,5)\n(25,7)\n");
    }
}

static atomic_bool may_close;

/* The second split is behind. It closes when the test says so, with no record after that. */
static skink_status lingering(skink_ctx *ctx, skink_out(reading) out)
{
    if (skink_state_count(ctx, polls_done) == 0) {
        skink_split_select(ctx, 1);
        skink_emit(out, 1, 1);
        skink_emit(out, 15, 1);
        skink_emit(out, 25, 1);
        skink_split_select(ctx, 2);
        skink_emit(out, 12, 1);
        skink_state_add(ctx, polls_done, &(int64_t){1});
    } else if (may_close) {
        skink_split_close(ctx, 2);
    }
    return SKINK_MORE;
}
SKINK_SOURCE(lingering, reading, .state = {&polls_done});

SKINK_API int closing_late(skink_env *env);
int closing_late(skink_env *env)
{
    skink_configure(env, "pipeline.auto-watermark-interval", "1 ms");
    return count_in_windows(env, skink_event_time(skink_add_source(env, lingering), at), 10);
}

static void a_split_that_closes_after_the_last_record_lets_time_go_on(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "closing_late"});

    rig_deploy(rig);
    rig_poll(rig, 1);
    RIG_WAIT(rig, rig->printed.size > 0);
    assert_string_equal(buffer_text(&rig->printed), "(1,1)\n");
    may_close = true;
    rig_poll(rig, 1);
    RIG_WAIT(rig, strstr(buffer_text(&rig->printed), "(15,2)") != NULL);
    rig_stop(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_watermark_waits_for_the_slowest_split_through_faults),
        SCENE_TEST(an_empty_partition_holds_windows_back_unless_it_may_be_idle),
        SCENE_TEST(a_source_that_marks_itself_idle_holds_no_window_back),
        SCENE_TEST(a_split_with_a_backlog_is_not_idle_behind_a_stalled_operator),
        SCENE_TEST(a_record_that_is_late_stays_late_after_a_restore),
        SCENE_TEST(a_split_that_closes_after_the_last_record_lets_time_go_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
