/* Sequences, generators, watched folders, and the ways in which a custom source waits. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/connectors/jobs.h"
#include "tests/task/numbers.h"

enum { COUNT = 40000 };

/* ---- Sequences and generators ---- */

JOB(sequence, skink_write_text(skink_from_sequence(env, -7, COUNT), "out"))

static void a_sequence_gives_each_number_once(void **state)
{
    struct buffer expected = {0};

    for (int n = -7; n <= COUNT; n++)
        buffer_printf(&expected, "%d\n", n);
    assert_exactly_once(*state, "sequence", &expected);
}

JOB(highest, skink_print(skink_from_sequence(env, INT64_MAX - 2, INT64_MAX), .parallelism = 1))
JOB(widest, skink_print(skink_from_sequence(env, INT64_MIN, INT64_MAX)))

static void a_sequence_reaches_both_ends_of_its_type(void **state)
{
    struct rig *rig = RIG(*state, "highest", .parallelism = 5);

    rig_run(rig);
    assert_same_lines(buffer_text(&rig->printed),
                      "9223372036854775805\n9223372036854775806\n9223372036854775807\n");

    rig = RIG(*state, "widest", .parallelism = 2);
    assert_true(rig_deploy(rig));
    while (!has_printed(rig, "1> -9223372036854775808\n") || !has_printed(rig, "2> 0\n"))
        rig_poll(rig, 1);
}

static void label(skink_ctx *ctx, int64_t index, skink_str *out)
{
    *out = skink_str_format(ctx, "item %" PRId64, index);
}
SKINK_GENERATOR(label, skink_str);

JOB(labels, skink_write_text(skink_generate(env, label, COUNT), "out"))

static void a_generator_gives_each_index_once(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++)
        buffer_printf(&expected, "item %d\n", n);
    assert_exactly_once(*state, "labels", &expected);
}

JOB(no_labels, skink_print(skink_generate(env, label, 0)))

static void a_count_of_zero_is_not_endless(void **state)
{
    struct rig *rig = RIG(*state, "no_labels", .parallelism = 2);

    rig_run(rig);
    assert_string_equal(buffer_text(&rig->printed), "");
}

JOB(paced, skink_print(skink_generate(env, label, SKINK_ENDLESS, .per_second = 200)))

static void the_rate_is_that_of_all_subtasks_together(void **state)
{
    struct rig *rig = RIG(*state, "paced", .parallelism = 4);
    int64_t began_ns = clock_monotonic_ns(), took_ms, lines = 0;

    set_going(rig);
    RIG_WAIT(rig, has_printed(rig, "item 60\n"));
    rig_stop(rig);
    took_ms = (clock_monotonic_ns() - began_ns) / NS_PER_MS;
    for (size_t i = 0; i < rig->printed.size; i++)
        lines += rig->printed.data[i] == '\n';
    assert_in_range(lines, 16, 4 + took_ms / 5);

    /* Before the test allows polls, the rig's own sleeps do not count. */
    assert_in_range(polls_used(rig), 1, 3 * lines + 10);
}

/* ---- Watched folders ---- */

JOB(watched, skink_write_text(skink_read_text(env, "in", .discovery_interval_ms = 1), "out"))

/* Hidden until it is complete. */
static void drop_file(struct scene *scene, const char *name, const char *text)
{
    assert_int_equal(rename(scene_write(scene, "in/.part", text), scene_path(scene, name)), 0);
}

static bool has_committed(struct rig *rig, size_t size)
{
    take_checkpoint(rig);
    rig_commit(rig);
    return strlen(folder_text(rig->scene, "out")) >= size;
}

static void new_files_are_read_once_across_restores(void **state)
{
    struct buffer expected = {0};
    struct dice dice = {7};
    struct rig *rig;

    scene_write(*state, "in/deep/_ignored", "no\n");
    rig = RIG(*state, "watched", .parallelism = 3);
    assert_true(rig_deploy(rig));
    for (int file = 0; file < 24; file++) {
        size_t from = expected.size;

        for (uint64_t line = dice_below(&dice, 1500) + 1; line-- > 0;)
            buffer_printf(&expected, "%d.%" PRIu64 "\n", file, line);
        drop_file(*state, scene_printf(*state, file % 3 ? "in/%d" : "in/deep/%d", file),
                  buffer_text(&expected) + from);
        rig_poll(rig, 1 + (int64_t)dice_below(&dice, 12));
        if (dice_below(&dice, 2) == 0)
            take_checkpoint(rig);
        if (dice_below(&dice, 2) == 0) {
            rig_stop(rig);
            assert_true(rig_deploy(rig));
        }
    }
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, has_committed(rig, expected.size));

    /* Nothing comes again, however often it looks. */
    rig_stop(rig);
    assert_true(rig_deploy(rig));
    rig_poll(rig, 50);
    has_committed(rig, 0);
    rig_stop(rig);
    assert_output(*state, "out", &expected);
}

SKINK_RECORD(reading, (int64_t, at_ms), (int64_t, count));

static void parse(skink_ctx *ctx, const skink_str *line, reading *out)
{
    *out = (reading){strtoll(skink_str_lower(ctx, *line).ptr, NULL, 10), 1};
}
SKINK_MAP(parse, skink_str, reading);

JOB(watched_windows, skink_stream(reading) readings =
                         skink_map(skink_read_text(env, "in", .discovery_interval_ms = 5), parse);
    skink_print(skink_sum(skink_tumble(skink_event_time(readings, at_ms, .idle_after_ms = 500),
                                       1000),
                          count),
                .parallelism = 1))

static void a_subtask_without_files_does_not_hold_event_time_back(void **state)
{
    struct rig *rig;

    drop_file(*state, "in/first", "1\n2\n3\n1500\n");
    rig = set_going(RIG(*state, "watched_windows", .parallelism = 3));
    RIG_WAIT(rig, has_printed(rig, "(1,3)\n"));
    drop_file(*state, "in/second", "1600\n2500\n");
    RIG_WAIT(rig, has_printed(rig, "(1500,2)\n"));
}

JOB(windows, skink_stream(reading) readings = skink_map(skink_read_text(env, "in"), parse);
    skink_print(skink_sum(skink_tumble(skink_event_time(readings, at_ms), 1000), count)))

/* A source begins with batches of one record, and a watermark after each would drop the rest. */
static void a_small_input_in_disorder_has_no_late_records(void **state)
{
    struct rig *rig;

    drop_file(*state, "in/first", "2500\n1500\n1\n1\n1\n");
    rig = RIG(*state, "windows");
    rig_run(rig);
    assert_same_lines(buffer_text(&rig->printed), "(1,3)\n(1500,1)\n(2500,1)\n");
}

static void a_watched_folder_must_exist(void **state)
{
    struct rig *rig = RIG(*state, "watched");

    assert_contains(rig_run_to_failure(rig), "/in\": No such file or directory");
    assert_int_equal(rig->retry, RETRY_NEVER);
}

/* ---- Custom sources that wait ---- */

static int pipes[2][2];

static skink_status from_pipes(skink_ctx *ctx, skink_out(uint8_t) out)
{
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        uint8_t byte;
        ssize_t got = read(pipes[i][0], &byte, 1);

        if (got == 0)
            return SKINK_END;
        if (got == 1)
            skink_emit(out, byte);
        skink_sleep_until_readable(ctx, pipes[i][0]);
    }
    return SKINK_MORE;
}
SKINK_SOURCE(from_pipes, uint8_t);

JOB(piped, skink_print(skink_add_source(env, from_pipes)))

static void a_source_sleeps_until_a_descriptor_can_be_read(void **state)
{
    struct rig *rig;

    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        assert_int_equal(pipe2(pipes[i], O_NONBLOCK), 0);
    rig = set_going(RIG(*state, "piped"));
    for (uint8_t byte = 10; byte < 20; byte++) {
        take_checkpoint(rig);
        assert_int_equal(write(pipes[byte % 2][1], &byte, 1), 1);
        RIG_WAIT(rig, has_printed(rig, scene_printf(*state, "%d\n", byte)));
    }
    assert_in_range(polls_used(rig), 10, 30);
    close(pipes[1][1]);
    rig_finish(rig);
    close(pipes[0][0]), close(pipes[0][1]), close(pipes[1][0]);
}

static skink_ctx *_Atomic sleeper;
static _Atomic int64_t offered;

static skink_status when_woken(skink_ctx *ctx, skink_out(int64_t) out)
{
    int64_t number = atomic_exchange(&offered, 0);

    if (number != 0)
        skink_emit(out, number);
    sleeper = ctx;
    skink_sleep_until_woken(ctx);
    return SKINK_MORE;
}
SKINK_SOURCE(when_woken, int64_t);

JOB(woken, skink_print(skink_add_source(env, when_woken)))

static void a_source_sleeps_until_another_thread_wakes_it(void **state)
{
    struct rig *rig = set_going(RIG(*state, "woken"));

    RIG_WAIT(rig, sleeper != NULL);
    for (int number = 10; number < 20; number++) {
        take_checkpoint(rig);
        offered = number;
        skink_wake(sleeper);
        RIG_WAIT(rig, has_printed(rig, scene_printf(*state, "%d\n", number)));
    }
    assert_int_equal(polls_used(rig), 11);
}

static skink_status impatient(skink_ctx *ctx, skink_out(int64_t) out)
{
    skink_emit(out, 1);
    skink_sleep_until(ctx, skink_now_ns() + NS_PER_MS);
    skink_sleep_until_readable(ctx, pipes[0][0]);
    skink_sleep_until_woken(ctx);
    return SKINK_MORE;
}
SKINK_SOURCE(impatient, int64_t);

JOB(with_deadline, skink_print(skink_add_source(env, impatient)))

static void a_deadline_ends_any_sleep(void **state)
{
    struct rig *rig;

    assert_int_equal(pipe(pipes[0]), 0);
    rig = set_going(RIG(*state, "with_deadline"));
    RIG_WAIT(rig, has_printed(rig, "1\n1\n1\n"));
    rig_stop(rig);
    close(pipes[0][0]), close(pipes[0][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_sequence_gives_each_number_once),
        SCENE_TEST(a_sequence_reaches_both_ends_of_its_type),
        SCENE_TEST(a_generator_gives_each_index_once),
        SCENE_TEST(a_count_of_zero_is_not_endless),
        SCENE_TEST(the_rate_is_that_of_all_subtasks_together),
        SCENE_TEST(new_files_are_read_once_across_restores),
        SCENE_TEST(a_subtask_without_files_does_not_hold_event_time_back),
        SCENE_TEST(a_small_input_in_disorder_has_no_late_records),
        SCENE_TEST(a_watched_folder_must_exist),
        SCENE_TEST(a_source_sleeps_until_a_descriptor_can_be_read),
        SCENE_TEST(a_source_sleeps_until_another_thread_wakes_it),
        SCENE_TEST(a_deadline_ends_any_sleep),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
