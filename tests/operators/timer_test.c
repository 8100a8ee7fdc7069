/* Timers against their model: a table with a flag for each key, clock and time. */
#include "tests/operators/events.h"

enum { SEEDS = 200, STEPS = 80, BATCH_MOST = 6, TIMES = 400 };

/* `turn` counts the key's firings, and so shows their order. */
SKINK_RECORD(firing, (skink_str, name), (int64_t, turn), (int64_t, at), (int64_t, clock));
SKINK_VALUE_STATE(last_firing, firing);

static void set(skink_ctx *ctx, const event *in, skink_out(firing) out)
{
    (void)out;
    if (skink_state_get(ctx, last_firing) == NULL)
        skink_state_put(ctx, last_firing, &(firing){.name = in->name});
    skink_timer_set(ctx, in->value, in->at);
}

static void cancel(skink_ctx *ctx, const event *in, skink_out(firing) out)
{
    (void)out;
    skink_timer_cancel(ctx, in->value, in->at);
}

/* Some timers set a later one, some an earlier one, and some cancel the next. */
static int64_t follower_of(int64_t at)
{
    return at % 5 == 0 ? at + 3 : at % 5 == 2 ? at - 1 : -1;
}

static void fire(skink_ctx *ctx, skink_timer timer, skink_out(firing) out)
{
    const firing *last = skink_state_get(ctx, last_firing);
    const firing next = {last->name, last->turn + 1, timer.at_ms, timer.clock};

    skink_forward(out, &next);
    skink_state_put(ctx, last_firing, &next);
    if (follower_of(timer.at_ms) >= 0)
        skink_timer_set(ctx, timer.clock, follower_of(timer.at_ms));
    if (timer.at_ms % 7 == 0)
        skink_timer_cancel(ctx, timer.clock, timer.at_ms + 1);
}
SKINK_CO_PROCESS(alarms, event, event, firing, set, cancel, fire, .state = {&last_firing});

struct model {
    bool timers[KEYS][2][TIMES];
    int64_t turns[KEYS];
    int64_t watermark;
};

struct trial {
    struct dice dice;
    skink_test *test;
    skink_stream(event) in[2];
    struct model now, saved;
    int64_t clock_ms;
    struct buffer expected;
    size_t firings;
};

static void fire_due(struct trial *trial, skink_clock clock, int64_t until)
{
    for (int64_t key = 0; key < KEYS; key++) {
        bool *timers = trial->now.timers[key][clock];

        for (int64_t at = 0; at <= until && at < TIMES; at++) {
            if (!timers[at])
                continue;
            expect_line(&trial->expected, skink_type_of(firing),
                        &(firing){event_of(key, 0, 0).name, ++trial->now.turns[key], at, clock},
                        clock == SKINK_EVENT_TIME ? at : SKINK_NO_TIMESTAMP);
            trial->firings++;
            timers[at] = false;
            if (follower_of(at) >= 0)
                timers[follower_of(at)] = true;
            timers[at + 1] &= at % 7 != 0;
            at = -1;
        }
    }
}

/* A processing-time timer in the past fires between any two records, so it comes alone. */
static void send_records(struct trial *trial, bool cancels)
{
    size_t count = (size_t)between(&trial->dice, 1, BATCH_MOST);
    event records[BATCH_MOST];

    for (size_t i = 0; i < count; i++) {
        int64_t key = between(&trial->dice, 0, KEYS - 1), clock = between(&trial->dice, 0, 1);
        bool event_time = clock == SKINK_EVENT_TIME;
        int64_t at = (event_time ? trial->now.watermark : trial->clock_ms) +
                     between(&trial->dice, event_time || count == 1 ? -4 : 0, 8);

        records[i] = event_of(key, at < 0 ? 0 : at, clock);
        trial->now.timers[key][clock][records[i].at] = !cancels;
    }
    skink_test_send_all(trial->in[cancels], records, NULL, count);
}

static void step(struct trial *trial)
{
    int64_t choice = between(&trial->dice, 0, 19);

    if (choice < 11) {
        send_records(trial, choice < 4);
    } else if (choice < 14) {
        trial->now.watermark += between(&trial->dice, 1, 4);
        skink_test_send_watermark(trial->in[0], trial->now.watermark);
        skink_test_send_watermark(trial->in[1], trial->now.watermark);
        fire_due(trial, SKINK_EVENT_TIME, trial->now.watermark);
    } else if (choice < 17) {
        skink_test_set_time(trial->test, trial->clock_ms += between(&trial->dice, 1, 4));
    } else if (choice < 19) {
        skink_test_checkpoint(trial->test);
        trial->saved = trial->now;
    } else {
        skink_test_restore(trial->test);
        trial->now = trial->saved;
    }
    fire_due(trial, SKINK_PROCESSING_TIME, trial->clock_ms - 1);
}

static skink_stream(firing) build(struct trial *trial, enum keying keying)
{
    trial->test = test_for_seed(trial->dice.state);
    trial->in[0] = skink_test_input(trial->test, event);
    trial->in[1] = skink_test_input(trial->test, event);
    return skink_test_watch(
        skink_co_process(keyed_by(trial->in[0], keying), keyed_by(trial->in[1], keying), alarms));
}

static void timers_of_both_clocks_fire_once_and_in_order(void **state)
{
    size_t firings = 0;

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial trial = {.dice = {seed}};
        skink_stream(firing) out = build(&trial, seed % KEYING_COUNT);

        for (int i = 0; i < STEPS; i++) {
            step(&trial);
            assert_emitted(skink_test_take(out), &trial.expected, seed);
        }
        skink_test_end(trial.test);
        fire_due(&trial, SKINK_EVENT_TIME, TIMES);
        assert_emitted(skink_test_take(out), &trial.expected, seed);
        firings += trial.firings;
        skink_test_free(trial.test);
    }
    assert_true(firings > 20 * (size_t)SEEDS);
}

/* So many that the queue is rebuilt on the way. */
static void the_few_timers_among_many_cancelled_ones_still_fire(void **state)
{
    static event records[10000];
    struct trial trial = {0};
    skink_stream(firing) out = build(&trial, BY_TEXT);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        records[i] = event_of(1, 10 * (int64_t)i + 1, SKINK_EVENT_TIME);
    skink_test_send_all(trial.in[0], records, NULL, COUNT_OF(records));
    skink_test_send_all(trial.in[1], records + 1, NULL, COUNT_OF(records) - 2);
    skink_test_end(trial.test);
    assert_string_equal(skink_test_take(out), "(short,1,1,0) @1\n(short,2,99991,0) @99991\n");
    skink_test_free(trial.test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_of_both_clocks_fire_once_and_in_order),
        cmocka_unit_test(the_few_timers_among_many_cancelled_ones_still_fire),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
