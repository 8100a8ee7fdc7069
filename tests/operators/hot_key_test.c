/* One key with thousands of timers, windows or items, through checkpoints and on both backends. */
#include "tests/operators/events.h"

enum { RECORDS = 4000, SENT_AT_ONCE = 250 };

/* Some times come twice, and after each hundred there is a hole. */
static int64_t time_of(int64_t index)
{
    return index * 3 / 4 + index / 100 * 5;
}

static void give_time(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, timer.at_ms);
}

static void remind(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    (void)out;
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->at);
    if (in->at % 7 == 0)
        skink_timer_cancel(ctx, SKINK_EVENT_TIME, in->at);
}
SKINK_PROCESS(remind, event, int64_t, give_time);

static void add_up(skink_ctx *ctx, const event *in, size_t count, skink_out(int64_t) out)
{
    int64_t sum = 0;

    (void)ctx;
    for (size_t i = 0; i < count; i++)
        sum += in[i].value + in[i].note.len;
    skink_emit(out, sum);
}
SKINK_WINDOW(add_up, event, int64_t);

static void pair(skink_ctx *ctx, const event *a, const event *b, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, a->value * RECORDS + b->value);
}
SKINK_JOIN(pair, event, event, int64_t);

/* A timer on the other clock shares each time, and is cancelled in some cases. */
static skink_firing on_record(skink_ctx *ctx, int64_t *unused, const event *in)
{
    (void)unused;
    skink_timer_set(ctx, SKINK_PROCESSING_TIME, in->at);
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->at);
    if (in->at % 3 < 2)
        skink_timer_cancel(ctx, (skink_clock)(in->at % 3), in->at);
    return SKINK_CONTINUE;
}

static skink_firing on_timer(skink_ctx *ctx, int64_t *unused, skink_timer timer)
{
    (void)ctx, (void)unused, (void)timer;
    return SKINK_FIRE;
}
SKINK_TRIGGER(timed, event, int64_t, on_record, on_timer, NULL);

static void count_one(int64_t *count, const event *in)
{
    (void)in;
    ++*count;
}

static void give_count(skink_ctx *ctx, const int64_t *count, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, count);
}

static void add_counts(int64_t *count, const int64_t *other)
{
    *count += *other;
}
SKINK_AGGREGATE(counted, event, int64_t, int64_t, count_one, add_counts, give_count);

enum shape { TIMERS, SLIDING, SLICES, SESSIONS, TRIGGER, INTERVAL_JOIN, SHAPE_COUNT };

static skink_stream(int64_t) build(enum shape shape, skink_keyed(event) in)
{
    switch (shape) {
    case TIMERS:
        return skink_process(in, remind);
    case SLIDING:
        return skink_apply(skink_slide(in, 2, 1, .lateness_ms = 1), add_up);
    case SLICES:
        return skink_aggregate(skink_slide(in, 150, 1), counted);
    case SESSIONS:
        return skink_apply(skink_session(in, 1), add_up);
    case TRIGGER:
        return skink_aggregate(skink_global_window(in, .trigger = skink_custom_trigger(timed)),
                               counted);
    default:
        return skink_interval_join(in, in, -1, 2, pair);
    }
}

/* Sends the records at that stride through their order, and adds the results to `lines`. */
static void run(skink_test *test, enum shape shape, int64_t stride, struct buffer *lines)
{
    skink_stream(event) in = skink_test_input(test, event);
    skink_stream(int64_t) out = skink_test_watch(build(shape, skink_key_by(in, name)));
    event records[SENT_AT_ONCE];
    int64_t times[SENT_AT_ONCE];

    for (int64_t sent = 0; sent < RECORDS; sent += SENT_AT_ONCE) {
        for (int64_t i = 0; i < SENT_AT_ONCE; i++) {
            int64_t index = (sent + i) * stride % RECORDS;

            records[i] = event_of(1, times[i] = time_of(index), index);
        }
        skink_test_send_all(in, records, times, SENT_AT_ONCE);
        buffer_printf(lines, "%s", skink_test_take(out));
        if (sent % 1500 == 1000)
            skink_test_checkpoint(test);
        if (sent == 2500)
            skink_test_restore(test);
    }
    for (int64_t ms = 0; ms < 2 * (int64_t)RECORDS; ms += 700)
        skink_test_send_watermark(in, ms);
    buffer_printf(lines, "%s", skink_test_take(out));
    assert_int_equal(skink_test_keys(test), shape == TRIGGER);
    skink_test_free(test);
}

static void records_in_any_order_give_what_they_give_in_order(void **state)
{
    (void)state;
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct buffer in_order = {0};

        run(skink_test_new(), shape, 1, &in_order);
        assert_true(in_order.size > 400);
        for (int i = 0; i < 3; i++) {
            struct buffer found = {0};

            run(i == 2 ? test_on_rocksdb() : skink_test_new(), shape, i == 0 ? RECORDS - 1 : 1543,
                &found);
            rig_assert_lines(buffer_text(&found), buffer_text(&in_order), "shape", (int)shape);
            buffer_free(&found);
        }
        buffer_free(&in_order);
    }
}

/* ---- Expiry ---- */

enum { TTL_MS = 40 };

SKINK_MAP_STATE(recent, int64_t, int64_t, .ttl_ms = TTL_MS);

static void note_and_count(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    if (in->at == 0)
        skink_state_remove(ctx, recent, &in->value);
    else if (in->at > 0)
        skink_state_insert(ctx, recent, &in->value, &in->at);
    else
        skink_emit(out, (int64_t)skink_state_count(ctx, recent));
}
SKINK_FLAT_MAP(note_and_count, event, int64_t, .state = {&recent});

static void a_large_map_holds_just_what_has_not_expired(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(event) in = skink_test_input(test, event);
    skink_stream(int64_t) out =
        skink_test_watch(skink_flat_map(skink_key_by(in, key), note_and_count));
    int64_t written[RECORDS] = {0};
    event records[SENT_AT_ONCE];
    struct dice dice = {1};

    (void)state;
    for (int64_t now_ms = 1000; now_ms < 1600;
         now_ms += between(&dice, 1, now_ms % 97 == 0 ? 60 : 2)) {
        size_t count = (size_t)between(&dice, 0, now_ms / 100 % 2 != 0 ? 2 : 60);
        int64_t alive = 0;

        skink_test_set_time(test, now_ms);
        for (size_t i = 0; i < count; i++) {
            records[i] = event_of(1, one_in(&dice, 4) ? 0 : now_ms, between(&dice, 0, RECORDS - 1));
            written[records[i].value] = records[i].at;
        }
        records[count] = event_of(1, -1, 0);
        skink_test_send_all(in, records, NULL, count + 1);
        for (size_t i = 0; i < RECORDS; i++)
            alive += now_ms - written[i] < TTL_MS;
        assert_int_equal(strtoll(skink_test_take(out), NULL, 10), alive);
    }
    skink_test_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_in_any_order_give_what_they_give_in_order),
        cmocka_unit_test(a_large_map_holds_just_what_has_not_expired),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
