/*
 * Cases at the edges, with the answers that Flink 2.2.0 gave to them.
 *
 * In a script, "5" is a record of that value and time, "r5" one for the second input, "w5" a
 * watermark, and "t5" that much processing time. All records have one key.
 */
#include <skink/test.h>

#include "tests/support/scene.h"

SKINK_LIST(values, int64_t);
SKINK_RECORD(sides, (values, first), (values, second));

static int64_t same_key(const int64_t *in)
{
    (void)in;
    return 0;
}
SKINK_KEY(same_key, int64_t, int64_t);

struct bench {
    skink_test *test;
    skink_stream(int64_t) in[2];
    skink_keyed(int64_t) keyed[2];
};

static struct bench bench_new(const char *mode)
{
    struct bench bench = {.test = skink_test_new()};

    skink_configure(skink_test_env(bench.test), "execution.runtime-mode", mode);
    for (size_t i = 0; i < 2; i++) {
        bench.in[i] = skink_test_input(bench.test, int64_t);
        bench.keyed[i] = skink_key_with(bench.in[i], same_key);
    }
    return bench;
}

static void play(const struct bench *bench, const char *script)
{
    skink_str rest = str_of(script), word;
    int64_t clock_ms = 0;

    while (str_cut(&rest, ' ', &word)) {
        char kind = word.ptr[0];
        int64_t value = strtoll(word.ptr + (kind >= 'a'), NULL, 10);

        if (kind == 't')
            skink_test_set_time(bench->test, clock_ms += value);
        for (size_t i = 0; kind == 'w' && i < 2; i++)
            skink_test_send_watermark(bench->in[i], value);
        if (kind != 't' && kind != 'w')
            skink_test_send_at(bench->in[kind == 'r'], value, value);
    }
    skink_test_end(bench->test);
}

#define AT_END " @9223372036854775807\n"

/* `stream` is built from `a` and `b`, the keyed inputs. */
#define CASE_IN(mode, stream, script, expected)                          \
    do {                                                                 \
        struct bench bench = bench_new(mode);                            \
        __attribute__((unused)) skink_keyed(int64_t) a = bench.keyed[0]; \
        __attribute__((unused)) skink_keyed(int64_t) b = bench.keyed[1]; \
        __typeof__(stream) out = skink_test_watch(stream);               \
                                                                         \
        play(&bench, script);                                            \
        assert_string_equal(skink_test_take(out), expected);             \
        skink_test_free(bench.test);                                     \
    } while (0)
#define CASE(...) CASE_IN("streaming", __VA_ARGS__)

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Flink promises no order within a session that has merged. */
static values sorted(skink_ctx *ctx, const int64_t *items, size_t count)
{
    int64_t *copy = skink_alloc(ctx, count * sizeof *copy);

    for (size_t i = 0; i < count; i++)
        copy[i] = items[i];
    qsort(copy, count, sizeof *copy, compare);
    return (values){copy, count};
}

static void list(skink_ctx *ctx, const int64_t *items, size_t count, skink_out(values) out)
{
    values all = sorted(ctx, items, count);

    skink_forward(out, &all);
}
SKINK_WINDOW(list, int64_t, values);

#define WINDOW_CASE(window, ...) CASE(skink_apply(window, list), __VA_ARGS__)

static skink_stream(int64_t) late_of(skink_windowed(int64_t) windowed)
{
    skink_apply(windowed, list);
    return skink_late(windowed);
}

static void sessions_merge_as_in_flink(void **state)
{
    (void)state;
    WINDOW_CASE(skink_session(a, 10), "0 10 21 w19 5 w25 15 w30 3", "[0, 10] @19\n[15, 21] @30\n");
    CASE(late_of(skink_session(a, 10)), "0 10 21 w19 5 w25 15 w30 3", "5 @5\n3 @3\n");
    WINDOW_CASE(skink_session(a, 10, .lateness_ms = 20), "0 20 w12 3 w15 11 w40 1 w60 35 45",
                "[0] @9\n[0, 3] @12\n[0, 3, 11, 20] @29\n[0, 1, 3, 11, 20] @29\n[35] @44\n"
                "[35, 45] @54\n");
    WINDOW_CASE(skink_session(a, 10, .trigger = skink_count_trigger(3)), "0 20 10 11 12 13 50 w100",
                "[0, 10, 20] @29\n[0, 10, 11, 12, 13, 20] @29\n");
}

static void continuous_triggers_fire_as_in_flink(void **state)
{
    (void)state;
    WINDOW_CASE(skink_tumble(a, 20, .trigger = skink_continuous_trigger(SKINK_EVENT_TIME, 5)),
                "-13 -3 w-11 w-10 w-5 w0 w8 1 w9 2 w15 w19",
                "[-13, -3] @-1\n[-13, -3] @-1\n[1] @19\n[1, 2] @19\n[1, 2] @19\n[1, 2] @19\n");
    WINDOW_CASE(skink_session(a, 6, .lateness_ms = 10,
                              .trigger = skink_continuous_trigger(SKINK_EVENT_TIME, 8)),
                "1 w3 4 w6 w8 9 w14 w20 12 w21 w40",
                "[1, 4] @9\n[1, 4, 9] @14\n[1, 4, 9] @14\n[1, 4, 9, 12] @17\n[1, 4, 9, 12] @17\n"
                "[1, 4, 9, 12] @17\n");
}

static void records_are_late_as_in_flink(void **state)
{
    static const char gaps[] = "-4 -3 0 1 7 w8 3 8 w11 4 12 10 19";

    (void)state;
    WINDOW_CASE(skink_slide(a, 4, 10, .offset_ms = -3), gaps, "[-3, 0] @0\n[7, 8] @10\n[19] @20\n");
    CASE(late_of(skink_slide(a, 4, 10, .offset_ms = -3)), gaps, "3 @3\n4 @4\n10 @10\n");
    WINDOW_CASE(skink_slide(a, 15, 5, .lateness_ms = 6), "12 w22 13 w25 14 w40 15",
                "[12] @14\n[12] @19\n[12, 13] @19\n[12, 13] @24\n[12, 13, 14] @24\n");
    WINDOW_CASE(skink_tumble(a, 10, .lateness_ms = 5, .purge = true), "1 2 w9 3 4 w14 5 11",
                "[1, 2] @9\n[3] @9\n[4] @9\n[11] @19\n");
}

static double distance(const int64_t *earlier, const int64_t *later)
{
    return (double)llabs(*later - *earlier);
}
SKINK_DELTA(distance, int64_t);

static double rise(const int64_t *earlier, const int64_t *later)
{
    return (double)(*later - *earlier);
}
SKINK_DELTA(rise, int64_t);

static void evictors_and_global_windows_work_as_in_flink(void **state)
{
    (void)state;
    WINDOW_CASE(skink_tumble(a, 10, .lateness_ms = 5, .evictor = skink_time_evictor(4),
                             .evict_after = true),
                "9 1 5 6 w9 2 w20", "[1, 5, 6, 9] @9\n[2, 6, 9] @9\n");
    WINDOW_CASE(skink_global_window(a, .trigger = skink_count_trigger(2),
                                    .evictor = skink_delta_evictor(4, distance)),
                "1 9 4 5 8 2 3", "[9]" AT_END "[4, 5]" AT_END "[2, 4, 5]" AT_END);
    WINDOW_CASE(skink_global_window(a, .trigger = skink_delta_trigger(3, rise),
                                    .evictor = skink_time_evictor(5)),
                "1 4 5 8 9 2 13", "[1, 4, 5]" AT_END "[5, 8, 9]" AT_END "[9, 13]" AT_END);
    WINDOW_CASE(skink_count_slide(a, 3, 2), "1 2 3 4 5 6 7",
                "[1, 2]" AT_END "[2, 3, 4]" AT_END "[4, 5, 6]" AT_END);
    WINDOW_CASE(skink_global_window(a, .trigger = skink_time_trigger(SKINK_EVENT_TIME)), "1 2 w5 3",
                "[1, 2, 3]" AT_END);
}

#define SAY(out, ...) skink_forward(out, (skink_str[]){skink_str_format(ctx, __VA_ARGS__)})

static void at_its_time(skink_ctx *ctx, const int64_t *in, skink_out(skink_str) out)
{
    SAY(out, "%lld", (long long)*in);
    skink_timer_set(ctx, SKINK_EVENT_TIME, *in);
}

static void set_an_earlier(skink_ctx *ctx, skink_timer timer, skink_out(skink_str) out)
{
    SAY(out, "timer at watermark %lld", (long long)skink_watermark(ctx));
    if (timer.at_ms % 10 == 7)
        skink_timer_set(ctx, SKINK_EVENT_TIME, timer.at_ms - 3);
}
SKINK_PROCESS(at_its_time, int64_t, skink_str, set_an_earlier);

static void on_both_clocks(skink_ctx *ctx, const int64_t *in, skink_out(skink_str) out)
{
    at_its_time(ctx, in, out);
    skink_timer_set(ctx, SKINK_PROCESSING_TIME, *in);
}

static void set_a_later(skink_ctx *ctx, skink_timer timer, skink_out(skink_str) out)
{
    SAY(out, "%s %lld", timer.clock == SKINK_EVENT_TIME ? "event" : "processing",
        (long long)timer.at_ms);
    if (timer.at_ms == 7)
        skink_timer_set(ctx, timer.clock, 100);
}
SKINK_PROCESS(on_both_clocks, int64_t, skink_str, set_a_later);

static void timers_in_the_past_and_at_the_end_fire_as_in_flink(void **state)
{
    (void)state;
    CASE(skink_process(a, at_its_time), "w10 5 5 27 w10 w11 w30 37",
         "5 @5\n5 @5\n27 @27\ntimer at watermark 11 @5\ntimer at watermark 30 @27\n"
         "timer at watermark 30 @24\n37 @37\ntimer at watermark 9223372036854775807 @37\n"
         "timer at watermark 9223372036854775807 @34\n");
    CASE(skink_process(a, on_both_clocks), "7 3",
         "7 @7\n3 @3\nevent 3 @3\nevent 7 @7\nevent 100 @100\n");
}

static void pair(skink_ctx *ctx, const int64_t *first, const int64_t *second,
                 skink_out(skink_str) out)
{
    SAY(out, "%lld+%lld", (long long)*first, (long long)*second);
}
SKINK_JOIN(pair, int64_t, int64_t, skink_str);

static void lists(skink_ctx *ctx, const int64_t *a, size_t a_count, const int64_t *b,
                  size_t b_count, skink_out(sides) out)
{
    skink_emit(out, sorted(ctx, a, a_count), sorted(ctx, b, b_count));
}
SKINK_CO_GROUP(lists, int64_t, int64_t, sides);

/* Flink promises no order among the partners of one record. */
static void joins_pair_records_at_the_watermark_as_in_flink(void **state)
{
    static const char script[] = "10 r8 r13 w10 9 r10 10 r12 w12 r12 r15 w13 r13 15 17 r11";

    (void)state;
    CASE(skink_interval_join(a, b, -2, 3, pair), script,
         "10+8 @10\n10+13 @13\n10+10 @10\n10+10 @10\n10+13 @13\n10+12 @12\n10+12 @12\n10+12 @12\n"
         "10+12 @12\n15+13 @15\n15+13 @15\n15+15 @15\n17+15 @17\n");
    CASE(skink_interval_join(a, b, -5, -2, pair), script,
         "10+8 @10\n10+8 @10\n15+10 @15\n15+12 @15\n15+12 @15\n15+13 @15\n15+13 @15\n17+12 @17\n"
         "17+12 @17\n17+13 @17\n17+13 @17\n17+15 @17\n");
    CASE(skink_interval_join(a, b, 2, 5, pair), script,
         "10+13 @13\n10+13 @13\n10+12 @12\n10+12 @12\n10+12 @12\n10+12 @12\n10+15 @15\n10+15 @15\n"
         "10+13 @13\n10+13 @13\n");
    CASE(skink_co_group(skink_tumble(a, 10, .lateness_ms = 5), b, lists), "1 r12 w9 r2 w20 r3 13",
         "([1],[]) @9\n([1],[2]) @9\n([],[12]) @19\n([13],[12]) @19\n");
}

static void add(int64_t *sum, const int64_t *in)
{
    *sum += *in;
}
SKINK_REDUCE(add, int64_t);

SKINK_RECORD(contents, (int64_t, value), (int64_t, item), (int64_t, key), (int64_t, sum));

/* A record above 0 is written to each state. A 0 reads them all, and finds 0 for nothing. */
#define EXPIRING(name, refresh)                                                               \
    SKINK_VALUE_STATE(name##_value, int64_t, .ttl_ms = 3000, .refresh_on_read = (refresh));   \
    SKINK_LIST_STATE(name##_list, int64_t, .ttl_ms = 3000, .refresh_on_read = (refresh));     \
    SKINK_MAP_STATE(name##_map, int64_t, bool, .ttl_ms = 3000, .refresh_on_read = (refresh)); \
    SKINK_REDUCING_STATE(name##_sum, add, .ttl_ms = 3000, .refresh_on_read = (refresh));      \
    static void name(skink_ctx *ctx, const int64_t *in, skink_out(contents) out)              \
    {                                                                                         \
        if (*in > 0) {                                                                        \
            skink_state_put(ctx, name##_value, in);                                           \
            skink_state_add(ctx, name##_list, in);                                            \
            skink_state_insert(ctx, name##_map, in, &(bool){true});                           \
            skink_state_add(ctx, name##_sum, in);                                             \
        } else {                                                                              \
            skink_emit(out, or_0(skink_state_get(ctx, name##_value)),                         \
                       or_0(skink_state_at(ctx, name##_list, 0)),                             \
                       or_0(skink_state_key_at(ctx, name##_map, 0)),                          \
                       or_0(skink_state_get(ctx, name##_sum)));                               \
        }                                                                                     \
    }                                                                                         \
    SKINK_PROCESS(name, int64_t, contents, NULL,                                              \
                  .state = {&name##_value, &name##_list, &name##_map, &name##_sum})

static int64_t or_0(const int64_t *value)
{
    return value != NULL ? *value : 0;
}

EXPIRING(since_written, false);
EXPIRING(since_read, true);

static void state_expires_as_in_flink(void **state)
{
    static const char script[] = "t3000 1 t2000 2 t2000 0 t2000 0 0 t4000 4 0 t4000 0 0";

    (void)state;
    CASE(skink_process(a, since_written), script,
         "(2,2,2,3) @0\n(0,0,0,0) @0\n(0,0,0,0) @0\n(4,4,4,4) @0\n(0,0,0,0) @0\n(0,0,0,0) @0\n");
    CASE(skink_process(a, since_read), script,
         "(2,2,2,3) @0\n(2,2,2,3) @0\n(2,2,2,3) @0\n(4,4,4,4) @0\n(0,0,0,0) @0\n(0,0,0,0) @0\n");
}

static void append_digit(int64_t *number, const int64_t *digit)
{
    *number = *number * 10 + *digit;
}
SKINK_REDUCE(append_digit, int64_t);

static void batch_mode_orders_records_and_ends_time_as_in_flink(void **state)
{
    (void)state;

    /* Flink stamps the total with the end of time, which no window could take. */
    CASE_IN("batch", skink_reduce(a, append_digit), "5 w9 1 3", "135 @5\n");
    CASE_IN("batch", skink_process(a, on_both_clocks), "7 w9 3",
            "3 @3\n7 @7\nevent 3 @3\nevent 7 @7\nprocessing 3\nprocessing 7\n");
    CASE_IN("batch", skink_apply(skink_tumble(a, 10), list), "15 w30 1 12",
            "[1] @9\n[12, 15] @19\n");
    CASE_IN(
        "batch",
        skink_apply(skink_tumble(a, 20, .trigger = skink_continuous_trigger(SKINK_EVENT_TIME, 5)),
                    list),
        "1 7 12", "[1, 7, 12] @19\n[1, 7, 12] @19\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_merge_as_in_flink),
        cmocka_unit_test(continuous_triggers_fire_as_in_flink),
        cmocka_unit_test(records_are_late_as_in_flink),
        cmocka_unit_test(evictors_and_global_windows_work_as_in_flink),
        cmocka_unit_test(timers_in_the_past_and_at_the_end_fire_as_in_flink),
        cmocka_unit_test(joins_pair_records_at_the_watermark_as_in_flink),
        cmocka_unit_test(state_expires_as_in_flink),
        cmocka_unit_test(batch_mode_orders_records_and_ends_time_as_in_flink),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
