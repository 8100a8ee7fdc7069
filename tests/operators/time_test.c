/* Timestamps and watermarks, on the test's clock. */
#include "base/log.h"
#include "tests/operators/events.h"

struct bench {
    skink_test *test;
    skink_stream(event) in;
};

static struct bench bench_new(const char *key, const char *value)
{
    skink_test *test = skink_test_new();

    if (key != NULL)
        skink_configure(skink_test_env(test), key, value);
    return (struct bench){test, skink_test_input(test, event)};
}

static void a_watermark_trails_the_latest_record_by_the_bound(void **state)
{
    (void)state;
    for (int64_t bound = 0; bound <= 5; bound += 5) {
        struct bench bench = bench_new(NULL, NULL);
        skink_stream(event) out =
            skink_test_watch(skink_event_time(bench.in, at, .out_of_order_ms = bound));

        skink_test_send(bench.in, .at = 100);
        skink_test_send(bench.in, .at = 90);
        skink_test_send_watermark(bench.in, 500);
        assert_int_equal(skink_test_timestamp(out, 1), 90);
        assert_int_equal(skink_test_watermark(out), 99 - bound);
        skink_test_end(bench.test);
        assert_int_equal(skink_test_watermark(out), INT64_MAX);
        skink_test_free(bench.test);
    }
}

static int64_t when_told(skink_ctx *ctx, const event *in)
{
    return in->value != 0 ? skink_timestamp(ctx) : SKINK_NO_TIMESTAMP;
}
SKINK_WATERMARKS(when_told, event);

static void seen_watermark(skink_ctx *ctx, const event *in, int64_t *out)
{
    (void)in;
    *out = skink_watermark(ctx) < 0 ? 0 : skink_watermark(ctx);
}
SKINK_MAP(seen_watermark, event, int64_t);

static void a_custom_watermark_follows_its_record_and_never_falls(void **state)
{
    static const event records[] = {
        {.at = 1}, {.at = 5, .value = 1}, {.at = 9}, {.at = 3, .value = 1}, {.at = 7, .value = 1}};
    struct bench bench = bench_new(NULL, NULL);
    skink_stream(int64_t) out = skink_test_watch(skink_map(
        skink_event_time(bench.in, at, .watermarks = skink_watermarks(when_told)), seen_watermark));

    (void)state;
    skink_test_send_all(bench.in, records, NULL, COUNT_OF(records));
    assert_string_equal(skink_test_take(out), "0 @1\n0 @5\n5 @9\n5 @3\n5 @7\n");
    assert_int_equal(skink_test_watermark(out), 7);
    skink_test_free(bench.test);
}

static void ingestion_time_moves_without_records_and_survives_a_clock_set_back(void **state)
{
    struct bench bench = bench_new(NULL, NULL);
    skink_stream(event) out = skink_test_watch(skink_ingestion_time(bench.in));

    (void)state;
    skink_test_set_time(bench.test, 1000);
    skink_test_send(bench.in, .value = 1);
    skink_test_set_time(bench.test, 2000);
    assert_int_equal(skink_test_watermark(out), 1999);
    skink_test_set_time(bench.test, 1500);
    skink_test_send(bench.in, .value = 2);
    assert_int_equal(skink_test_timestamp(out, 0), 1000);
    assert_int_equal(skink_test_timestamp(out, 1), 2000);
    skink_test_free(bench.test);
}

static void periodic_watermarks_come_with_the_interval_and_before_a_checkpoint(void **state)
{
    struct bench bench = bench_new("pipeline.auto-watermark-interval", "200 ms");
    skink_stream(event) out = skink_test_watch(skink_event_time(bench.in, at));

    (void)state;
    skink_test_send(bench.in, .at = 10);
    skink_test_set_time(bench.test, 199);
    assert_int_equal(skink_test_watermark(out), SKINK_NO_TIMESTAMP);
    skink_test_set_time(bench.test, 200);
    assert_int_equal(skink_test_watermark(out), 9);
    skink_test_send(bench.in, .at = 20);
    skink_test_checkpoint(bench.test);
    skink_test_restore(bench.test);
    skink_test_set_time(bench.test, 400);
    assert_int_equal(skink_test_watermark(out), 19);
    skink_test_free(bench.test);
}

static void an_idle_input_counts_again_once_it_has_caught_up(void **state)
{
    struct bench bench = bench_new(NULL, NULL);
    skink_stream(event) other = skink_test_input(bench.test, event);
    skink_stream(event) out =
        skink_test_watch(skink_union(skink_event_time(bench.in, at, .idle_after_ms = 1000), other));

    (void)state;
    skink_test_send(bench.in, .at = 11);
    skink_test_send_watermark(other, 50);
    skink_test_set_time(bench.test, 800);
    assert_int_equal(skink_test_watermark(out), 10);
    skink_test_set_time(bench.test, 1000);
    assert_int_equal(skink_test_watermark(out), 50);
    skink_test_send(bench.in, .at = 21);
    skink_test_send_watermark(other, 60);
    assert_int_equal(skink_test_watermark(out), 60);
    skink_test_send(bench.in, .at = 71);
    skink_test_send_watermark(other, 80);
    assert_int_equal(skink_test_watermark(out), 70);
    skink_test_free(bench.test);
}

/* Reads one record from split 7, and then nothing. Its parameter is a split that stays empty. */
static skink_status one_record(skink_ctx *ctx, skink_out(event) out)
{
    int64_t empty = *skink_params(ctx, int64_t);

    skink_split_select(ctx, 7);
    skink_emit(out, .at = 100);
    if (empty != 0)
        skink_split_select(ctx, empty);
    skink_split_close(ctx, 7);
    skink_sleep_until(ctx, INT64_MAX);
    return SKINK_MORE;
}
SKINK_SOURCE(one_record, event, .params = skink_type_of(int64_t), .bounded = true);

static skink_stream(event) watch_splits(skink_test *test, int64_t empty)
{
    skink_configure(skink_test_env(test), "pipeline.auto-watermark-interval", "200 ms");
    return skink_test_watch(skink_event_time(
        skink_add_source(skink_test_env(test), one_record, .params = skink_value(int64_t, empty)),
        at));
}

static void a_split_that_closes_between_two_watermarks_still_moves_time(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(event) out = watch_splits(test, 0);

    (void)state;
    skink_test_set_time(test, 200);
    assert_int_equal(skink_test_watermark(out), 99);
    skink_test_free(test);
}

static void keep_line(void *lines, enum log_level level, const char *text)
{
    if (level == LOG_LEVEL_WARN)
        buffer_printf(lines, "%s\n", text);
}

static void a_silent_split_that_holds_time_back_is_named_once(void **state)
{
    static struct buffer lines;
    skink_test *test = skink_test_new();
    skink_stream(event) out = watch_splits(test, 8);

    (void)state;
    log_set_sink(keep_line, &lines);
    for (int64_t ms = 1000; ms < 200000; ms += 1000) {
        skink_test_set_time(test, ms);
        assert_true(ms >= 60000 || lines.size == 0);
    }
    log_set_sink(NULL, NULL);
    assert_int_equal(skink_test_watermark(out), SKINK_NO_TIMESTAMP);
    assert_string_equal(
        buffer_text(&lines),
        "operator \"event time\" (subtask 1 of 1): split 8 has been silent for 60 s, "
        "and holds event time back. If it may stay so, give skink_event_time an .idle_after_ms\n");
    buffer_free(&lines);
    skink_test_free(test);
}

static void a_record_without_a_usable_timestamp_fails_the_job(void **state)
{
    (void)state;
    for (int kind = 0; kind < 3; kind++) {
        struct bench bench = bench_new(NULL, NULL);

        skink_sum(kind == 0 ? skink_global_window(bench.in, .trigger = skink_continuous_trigger(
                                                                SKINK_EVENT_TIME, 5))
                            : skink_tumble(bench.in, 10),
                  value);
        skink_test_send_at(bench.in, kind < 2 ? SKINK_NO_TIMESTAMP : INT64_MAX, .value = 1);
        assert_contains(skink_test_error(bench.test),
                        kind < 2 ? "a record has no timestamp" : "is no time in milliseconds");
        skink_test_free(bench.test);
    }
}

static void a_batch_job_fires_a_processing_time_session_that_has_grown(void **state)
{
    struct bench bench = bench_new("execution.runtime-mode", "batch");
    skink_stream(event) out = skink_test_watch(
        skink_sum(skink_session(bench.in, 10, .clock = SKINK_PROCESSING_TIME), value));

    (void)state;
    skink_test_send(bench.in, .value = 1);
    skink_test_set_time(bench.test, 5);
    skink_test_send(bench.in, .value = 2);
    skink_test_end(bench.test);
    assert_string_equal(skink_test_take(out), "(0,,[],0,3,) @14\n");
    skink_test_free(bench.test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watermark_trails_the_latest_record_by_the_bound),
        cmocka_unit_test(a_custom_watermark_follows_its_record_and_never_falls),
        cmocka_unit_test(ingestion_time_moves_without_records_and_survives_a_clock_set_back),
        cmocka_unit_test(periodic_watermarks_come_with_the_interval_and_before_a_checkpoint),
        cmocka_unit_test(an_idle_input_counts_again_once_it_has_caught_up),
        cmocka_unit_test(a_split_that_closes_between_two_watermarks_still_moves_time),
        cmocka_unit_test(a_silent_split_that_holds_time_back_is_named_once),
        cmocka_unit_test(a_record_without_a_usable_timestamp_fails_the_job),
        cmocka_unit_test(a_batch_job_fires_a_processing_time_session_that_has_grown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
