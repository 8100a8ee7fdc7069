/* The harness for job authors, used as they use it. */
#include <skink/test.h>

#include "tests/task/rig.h"

SKINK_RECORD(sale, (skink_str, shop), (int64_t, at), (int64_t, cents));

#define SHOP(name) .shop = skink_str_of(name)

static void a_window_is_stepped_through_records_and_watermarks(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(sale) in = skink_test_input(test, sale);
    skink_stream(sale) out = skink_test_watch(
        skink_sum(skink_tumble(skink_key_by(in, shop), 1000), cents, .parallelism = 4));

    (void)state;
    skink_test_send_at(in, 10, SHOP("a"), .cents = 5);
    skink_test_send_at(in, 999, SHOP("a"), .cents = 2);
    skink_test_send_at(in, 1000, SHOP("b"), .cents = 1);
    skink_test_send_watermark(in, 998);
    assert_int_equal(skink_test_count(out), 0);
    assert_int_equal(skink_test_watermark(out), 998);
    assert_int_equal(skink_test_keys(test), 2);

    skink_test_send_watermark(in, 999);
    assert_int_equal(skink_test_count(out), 1);
    assert_int_equal(skink_test_record(out, 0)->cents, 7);
    assert_int_equal(skink_test_timestamp(out, 0), 999);
    assert_null(skink_test_record(out, 1));
    assert_string_equal(skink_test_take(out), "(a,0,7) @999\n");

    skink_test_send_at(in, 5, SHOP("a"), .cents = 9);
    assert_int_equal(skink_test_late_records(test), 1);
    skink_test_end(test);
    assert_true(skink_test_expect(out, "(b,0,1) @1999\n"));
    assert_int_equal(skink_test_keys(test), 0);
    assert_null(skink_test_error(test));
    assert_int_equal(skink_test_free(test), 0);
}

SKINK_VALUE_STATE(total, int64_t);
SKINK_SIDE_OUTPUT(refunds, int64_t);
SKINK_ACCUMULATOR(turnover, SKINK_SUM, int64_t);

static void tally(skink_ctx *ctx, const sale *in, skink_out(int64_t) out)
{
    if (in->cents == 0)
        skink_fail(ctx, "a sale of nothing");
    if (in->cents < 0)
        skink_emit(skink_side(ctx, refunds), -in->cents);
    skink_emit(out, *skink_state_edit(ctx, total) += in->cents);
    skink_accumulate(ctx, turnover, in->cents);
    skink_timer_set(ctx, SKINK_PROCESSING_TIME, skink_processing_time(ctx) + 100);
}

static void remind(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, -timer.at_ms);
}
SKINK_PROCESS(tally, sale, int64_t, remind, .state = {&total});

static void a_failed_job_goes_on_from_its_checkpoint(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(sale) in = skink_test_input(test, sale);
    skink_stream(int64_t) out = skink_test_watch(skink_process(skink_key_by(in, shop), tally));
    skink_stream(int64_t) side = skink_test_watch(skink_side_output(out, refunds));

    (void)state;
    skink_test_set_time(test, 50);
    skink_test_send(in, .cents = 5);
    skink_test_checkpoint(test);
    skink_test_send(in, .cents = -1);
    assert_string_equal(skink_test_take(side), "1\n");
    skink_test_send(in, .cents = 0);
    skink_test_send(in, .cents = 7);
    assert_string_equal(skink_test_take(out),
                        "5\n4\nfailed: operator \"tally\" (subtask 1 of 1): a sale of nothing\n");

    skink_test_restore(test);
    skink_test_send(in, .cents = 1);
    skink_test_set_time(test, 150);
    assert_string_equal(skink_test_take(out), "6\n");
    assert_int_equal(skink_test_metric(test, "turnover"), 6);
    skink_test_set_time(test, 151);
    assert_string_equal(skink_test_take(out), "-150\n");
    skink_test_free(test);
}

static void two_inputs_give_the_lower_watermark_unless_one_is_idle(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(int64_t) a = skink_test_input(test, int64_t);
    skink_stream(int64_t) b = skink_test_input(test, int64_t);
    skink_stream(int64_t) out = skink_test_watch(skink_union(a, b));

    (void)state;
    skink_test_send_watermark(a, 10);
    assert_int_equal(skink_test_watermark(out), SKINK_NO_TIMESTAMP);
    skink_test_send_watermark(b, 5);
    assert_int_equal(skink_test_watermark(out), 5);
    skink_test_send_idle(b);
    assert_int_equal(skink_test_watermark(out), 10);
    skink_test_free(test);
}

static void any_number_of_records_go_through_in_one_step(void **state)
{
    static int64_t many[100000];
    skink_test *test = skink_test_new();
    skink_stream(int64_t) in = skink_test_input(test, int64_t);
    skink_stream(int64_t) out = skink_test_watch(skink_rebalance(in));

    (void)state;
    many[COUNT_OF(many) - 1] = 7;
    skink_test_send_all(in, many, NULL, COUNT_OF(many));
    assert_int_equal(skink_test_count(out), COUNT_OF(many));
    assert_int_equal(*skink_test_record(out, COUNT_OF(many) - 1), 7);
    skink_test_free(test);
}

static skink_status endless(skink_ctx *ctx, skink_out(int64_t) out)
{
    skink_emit(out, skink_subtask(ctx));
    return SKINK_MORE;
}
SKINK_SOURCE(endless, int64_t);

static void a_misused_test_says_why(void **state)
{
    static const char *const reasons[] = {
        "has the keyed state \"total\", so its input needs skink_key_by",
        "a test cannot run \"endless\", which may never end",
        "a test can send only to a skink_test_input",
        "a test can look only at a stream with skink_test_watch",
        "a test cannot send after skink_test_end",
        "come before the test's first step",
        "a test has no client to collect to",
        "the clock cannot be set to -1 ms",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        skink_test *test = skink_test_new();
        skink_stream(sale) in = skink_test_input(test, sale);
        skink_stream(sale) out = skink_test_watch(skink_rebalance(in));

        if (i == 0)
            skink_process(in, tally);
        if (i == 1)
            skink_add_source(skink_test_env(test), endless);
        if (i == 6)
            skink_collect(in);
        skink_test_send(i == 2 ? out : in, .cents = 1);
        skink_test_count(i == 3 ? in : out);
        skink_test_end(test);
        if (i == 4)
            skink_test_send(in, .cents = 1);
        if (i == 5)
            skink_test_input(test, sale);
        skink_test_set_time(test, -1);
        assert_contains(skink_test_error(test), reasons[i]);
        assert_contains(skink_test_take(out), reasons[i]);
        assert_true(i > 0 || !skink_test_expect(out, "what a refused graph cannot give"));
        assert_int_equal(skink_test_free(test), i == 0);
    }
}

static void a_file_sink_commits_at_the_end(void **state)
{
    skink_test *test = skink_test_new();
    const char *folder = scene_path(*state, "out");

    skink_write_text(skink_from_elements(skink_test_env(test), int64_t, ((int64_t[]){1, 2}), 2),
                     folder);
    skink_test_end(test);
    assert_null(skink_test_error(test));
    skink_test_free(test);
    assert_string_equal(folder_text(*state, "out"), "1\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_is_stepped_through_records_and_watermarks),
        cmocka_unit_test(a_failed_job_goes_on_from_its_checkpoint),
        cmocka_unit_test(two_inputs_give_the_lower_watermark_unless_one_is_idle),
        cmocka_unit_test(any_number_of_records_go_through_in_one_step),
        cmocka_unit_test(a_misused_test_says_why),
        SCENE_TEST(a_file_sink_commits_at_the_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
