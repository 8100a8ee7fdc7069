/* Windows of every kind against their model, through random records, time and restores. */
#include "tests/operators/window_functions.h"

enum { SEEDS = 200 };

enum function {
    WHOLE,
    WITH_KEY,
    WITH_STATE,
    IN_ORDER,
    FLAT,
    NOTED,
    REDUCE,
    SUM,
    MIN,
    MAX,
    MIN_BY,
    MAX_BY,
    CO_GROUP,
    JOIN, /* last, since they take two inputs */
};

/* What a restore takes back. */
struct progress {
    struct window_model model;
    int64_t watermarks[2];
    uint64_t dropped;
};

struct trial {
    uint64_t seed;
    struct dice dice;
    struct window_rules rules;
    enum function function;
    bool keyed, count_window;

    skink_test *test;
    skink_stream(event) in[2];
    skink_stream(event) late; /* or NULL */
    skink_node *out;

    struct progress now, saved;
    int64_t clock_ms, around_ms;
    struct buffer expected, expected_late;
    size_t sent, firings;
};

/* ---- What the model's windows give ---- */

static event event_at(const struct model_window *window, size_t index)
{
    return event_of(window->records[index].key, window->records[index].at,
                    window->records[index].value);
}

static event fold(enum function function, const struct model_window *window)
{
    event acc = event_at(window, 0);

    for (size_t i = 1; i < window->count; i++) {
        event next = event_at(window, i);
        bool wins =
            function == MIN || function == MIN_BY ? next.value < acc.value : next.value > acc.value;

        if (function == REDUCE)
            first_and_last(&acc, &next);
        else if (function == SUM)
            acc.value += next.value;
        else if (wins && function < MIN_BY)
            acc.value = next.value;
        else if (wins)
            acc = next;
    }
    return acc;
}

static void expect_digest(struct trial *trial, const struct model_window *window, int64_t timestamp)
{
    outcome result = {.start = window->start, .end = window->end};

    for (int input = 0; input < 2; input++) {
        for (size_t i = 0; i < window->count; i++) {
            event next = event_at(window, i);

            if (window->records[i].input != input)
                continue;
            if (trial->function == NOTED)
                add_noted(&result.of, &next);
            else
                (trial->function == FLAT ? add_flat : add_in_order)(&result.of.digest, &next);
            result.of.digest.count += 1000 * (int64_t)input;
        }
    }
    expect_line(&trial->expected, skink_type_of(outcome), &result, timestamp);
}

static void expect_pairs(struct trial *trial, const struct model_window *window, int64_t timestamp)
{
    struct model_window both = {.start = window->start, .end = window->end, .count = 2};

    for (size_t i = 0; i < window->count; i++) {
        for (size_t j = 0; j < window->count; j++) {
            both.records[0] = window->records[i];
            both.records[1] = window->records[j];
            if (both.records[0].input == 0 && both.records[1].input == 1)
                expect_digest(trial, &both, timestamp);
        }
    }
}

static void expect_firing(void *arg, const struct model_window *window)
{
    int64_t timestamp = window->end == INT64_MAX ? INT64_MAX : window->end - 1;
    struct trial *trial = arg;

    trial->firings++;
    if (trial->function >= REDUCE && trial->function <= MAX_BY) {
        event result = fold(trial->function, window);

        expect_line(&trial->expected, skink_type_of(event), &result, timestamp);
    } else if (trial->function == JOIN) {
        expect_pairs(trial, window, timestamp);
    } else {
        expect_digest(trial, window, timestamp);
    }
}

/* ---- Choosing and building ---- */

static skink_policy choose_trigger(struct trial *trial)
{
    struct dice *dice = &trial->dice;
    skink_clock clock = one_in(dice, 4) ? !trial->rules.clock : trial->rules.clock;
    int64_t choice = between(dice, 0, trial->function >= CO_GROUP ? 2 : 5);

    if (choice == 0)
        return skink_time_trigger(clock)->policy;
    if (choice == 1)
        return skink_count_trigger(between(dice, 1, 4))->policy;
    if (choice == 2)
        return skink_continuous_trigger(clock, between(dice, 1, 8))->policy;
    if (choice == 3 && trial->rules.kind != SKINK_WINDOW_SESSION)
        return skink_delta_trigger((double)between(dice, 0, 12), delta)->policy;
    return skink_custom_trigger(moody)->policy;
}

static skink_policy choose_evictor(struct dice *dice)
{
    return one_in(dice, 3)   ? skink_count_evictor(between(dice, 1, 4))->policy
           : one_in(dice, 2) ? skink_time_evictor(between(dice, 1, 8))->policy
                             : skink_delta_evictor((double)between(dice, 1, 12), delta)->policy;
}

/* A plain window has the default trigger and no lateness, and so may take a shortcut. */
static void choose_rules(struct trial *trial, int kind, bool plain)
{
    struct window_rules *rules = &trial->rules;
    struct dice *dice = &trial->dice;

    do
        trial->function = one_in(dice, 4) ? between(dice, FLAT, NOTED) : between(dice, WHOLE, JOIN);
    while (trial->function == IN_ORDER && kind == SKINK_WINDOW_SESSION);
    trial->keyed = trial->function == WITH_KEY || trial->function == WITH_STATE || !one_in(dice, 5);
    *rules = (struct window_rules){kind, .size = between(dice, 1, 12)};
    rules->clock = one_in(dice, 4) ? SKINK_PROCESSING_TIME : SKINK_EVENT_TIME;
    rules->step = one_in(dice, 3) ? rules->size : between(dice, 2, 7);
    if (one_in(dice, 2))
        rules->size = rules->step * between(dice, 1, 4);
    if (kind == SKINK_WINDOW_ALIGNED && one_in(dice, 2))
        rules->offset = between(dice, 1 - rules->step, rules->step - 1);
    rules->dynamic_gap =
        kind == SKINK_WINDOW_SESSION && trial->function < CO_GROUP && one_in(dice, 2);
    rules->trigger = skink_time_trigger(rules->clock)->policy;
    if (plain)
        return;
    rules->lateness = one_in(dice, 2) ? between(dice, 1, 12) : 0;
    rules->purge = one_in(dice, 3);
    rules->evict_after = one_in(dice, 2);
    if (kind == SKINK_WINDOW_GLOBAL || !one_in(dice, 4))
        rules->trigger = choose_trigger(trial);
    if (trial->function < CO_GROUP && one_in(dice, 3))
        rules->evictor = choose_evictor(dice);
}

/* A count window is a global one with a trigger, and either a purge or an evictor. */
static void choose_count_rules(struct trial *trial)
{
    struct window_rules *rules = &trial->rules;

    choose_rules(trial, SKINK_WINDOW_GLOBAL, true);
    trial->count_window = true;
    rules->size = between(&trial->dice, 1, 5);
    rules->purge = trial->function >= CO_GROUP || one_in(&trial->dice, 2);
    rules->trigger = skink_count_trigger(rules->purge ? rules->size : rules->step)->policy;
    if (!rules->purge)
        rules->evictor = skink_count_evictor(rules->size)->policy;
}

static skink_windowed(event) windows_of(const struct trial *trial, skink_keyed(event) in)
{
    const struct window_rules *rules = &trial->rules;
    const skink_trigger trigger = {rules->trigger};
    const skink_evictor evictor = {rules->evictor};
    const skink_any *params =
        rules->trigger.kind == SKINK_BY_FUNCTION ? skink_value(int64_t, rules->clock) : NULL;

#define OPTIONS                                                                                \
    .clock = rules->clock, .offset_ms = rules->offset, .lateness_ms = rules->lateness,         \
    .trigger = &trigger, .trigger_params = params, .purge = rules->purge, .evictor = &evictor, \
    .evict_after = rules->evict_after

    if (trial->count_window)
        return rules->purge ? skink_count_window(in, rules->size)
                            : skink_count_slide(in, rules->size, rules->step);
    if (rules->kind == SKINK_WINDOW_GLOBAL)
        return skink_global_window(in, OPTIONS);
    if (rules->kind == SKINK_WINDOW_SESSION)
        return rules->dynamic_gap ? skink_session_with(in, gap, OPTIONS)
                                  : skink_session(in, rules->size, OPTIONS);
    return rules->size == rules->step ? skink_tumble(in, rules->size, OPTIONS)
                                      : skink_slide(in, rules->size, rules->step, OPTIONS);
}

static void *apply(enum function function, skink_windowed(event) in, skink_keyed(event) second)
{
    switch (function) {
    case WHOLE:
        return skink_apply(in, whole);
    case WITH_KEY:
        return skink_apply(in, with_key);
    case WITH_STATE:
        return skink_apply(in, with_state);
    case IN_ORDER:
        return skink_aggregate(in, in_order);
    case FLAT:
        return skink_aggregate(in, flat);
    case NOTED:
        return skink_aggregate(in, noted);
    case REDUCE:
        return skink_reduce(in, first_and_last);
    case SUM:
        return skink_sum(in, value);
    case MIN:
        return skink_min(in, value);
    case MAX:
        return skink_max(in, value);
    case MIN_BY:
        return skink_min_by(in, value);
    case MAX_BY:
        return skink_max_by(in, value);
    case CO_GROUP:
        return skink_co_group(in, second, both_sides);
    default:
        return skink_join(in, second, pair);
    }
}

static void build(struct trial *trial)
{
    enum keying keying =
        trial->function == WITH_KEY ? BY_FUNCTION : dice_below(&trial->dice, KEYING_COUNT);
    skink_keyed(event) keyed[2];
    skink_windowed(event) windowed;

    trial->test = test_for_seed(trial->seed);
    if (one_in(&trial->dice, 4))
        skink_configure(skink_test_env(trial->test), "pipeline.debug.poison", "true");
    for (size_t i = 0; i < 2; i++) {
        trial->in[i] = skink_test_input(trial->test, event);
        keyed[i] = trial->keyed ? keyed_by(trial->in[i], keying) : (void *)trial->in[i];
    }
    windowed = windows_of(trial, keyed[0]);
    trial->out = skink_raw_test_watch(apply(trial->function, windowed, keyed[1]), SKINKP_OPTS());
    if (one_in(&trial->dice, 2))
        trial->late = skink_test_watch(skink_late(windowed));
}

/* ---- Steps ---- */

static size_t choose_input(struct trial *trial)
{
    return trial->function >= CO_GROUP ? dice_below(&trial->dice, 2) : 0;
}

/* A processing-time timer that is set in the past fires between any two records. */
static void send_records(struct trial *trial)
{
    bool singly = trial->rules.trigger.clock == SKINK_PROCESSING_TIME &&
                  trial->rules.clock == SKINK_EVENT_TIME;
    size_t input = choose_input(trial), count = singly ? 1 : (size_t)between(&trial->dice, 1, 6);
    int64_t timestamps[6];
    event records[6];

    for (size_t i = 0; i < count; i++) {
        struct model_record record = {(int16_t)between(&trial->dice, 0, KEYS - 1),
                                      (int16_t)(trial->around_ms + between(&trial->dice, -16, 12)),
                                      (int16_t)between(&trial->dice, 0, 20), (int16_t)input};

        records[i] = event_of(record.key, timestamps[i] = record.at, record.value);
        if (!model_add(&trial->now.model, trial->keyed ? record.key : 0, record, trial->clock_ms))
            continue;
        if (trial->late != NULL && input == 0)
            expect_line(&trial->expected_late, skink_type_of(event), &records[i], record.at);
        else
            trial->now.dropped++;
    }
    trial->sent += count;
    skink_test_send_all(trial->in[input], records, timestamps, count);
}

static void send_watermark(struct trial *trial)
{
    int64_t *marks = trial->now.watermarks, ms = trial->around_ms - between(&trial->dice, 0, 8);
    size_t input = choose_input(trial);

    skink_test_send_watermark(trial->in[input], ms);
    marks[input] = ms > marks[input] ? ms : marks[input];
    model_advance(&trial->now.model, SKINK_EVENT_TIME, marks[0] < marks[1] ? marks[0] : marks[1]);
}

static void step(struct trial *trial)
{
    int64_t choice = between(&trial->dice, 0, 19);

    trial->around_ms += between(&trial->dice, 0, 3);
    if (choice < 9) {
        send_records(trial);
    } else if (choice < 14) {
        send_watermark(trial);
    } else if (choice < 17) {
        skink_test_set_time(trial->test, trial->clock_ms += between(&trial->dice, 1, 9));
    } else if (choice < 19) {
        skink_test_checkpoint(trial->test);
        trial->saved = trial->now;
    } else {
        skink_test_restore(trial->test);
        trial->now = trial->saved;
    }
    model_advance(&trial->now.model, SKINK_PROCESSING_TIME, trial->clock_ms - 1);
}

static void compare(struct trial *trial)
{
    assert_emitted(skink_raw_test_take(trial->out), &trial->expected, trial->seed);
    if (trial->late != NULL)
        assert_emitted(skink_test_take(trial->late), &trial->expected_late, trial->seed);
    assert_int_equal(skink_test_late_records(trial->test), trial->now.dropped);
}

static void run(struct trial *trial)
{
    build(trial);
    trial->around_ms = -20;
    trial->now.model =
        (struct window_model){&trial->rules, expect_firing, trial, .watermark = INT64_MIN};
    trial->now.watermarks[0] = INT64_MIN;
    trial->now.watermarks[1] = trial->function >= CO_GROUP ? INT64_MIN : INT64_MAX;
    trial->saved = trial->now;
    for (int steps = 0; steps < 80 && trial->sent + 6 < MODEL_RECORDS_MAX; steps++) {
        step(trial);
        compare(trial);
    }
    skink_test_set_time(trial->test, trial->clock_ms += 60);
    model_advance(&trial->now.model, SKINK_PROCESSING_TIME, trial->clock_ms - 1);
    skink_test_send_watermark(trial->in[0], INT64_MAX);
    model_advance(&trial->now.model, SKINK_EVENT_TIME, trial->now.watermarks[1]);
    skink_test_end(trial->test);
    model_advance(&trial->now.model, SKINK_EVENT_TIME, INT64_MAX);
    compare(trial);
    if (trial->rules.kind != SKINK_WINDOW_GLOBAL)
        assert_int_equal(skink_test_keys(trial->test), 0);
    skink_test_free(trial->test);
}

static void run_seeds(int kind, bool plain)
{
    size_t firings = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial *trial = NEW(struct trial);

        trial->seed = trial->dice.state = seed;
        if (kind == SKINK_WINDOW_COUNT)
            choose_count_rules(trial);
        else
            choose_rules(trial, kind, plain);
        run(trial);
        firings += trial->firings;
        free(trial);
    }
    assert_true(firings > 5 * (size_t)SEEDS);
}

#define PROPERTY(name, kind, plain) \
    static void name(void **state)  \
    {                               \
        (void)state;                \
        run_seeds(kind, plain);     \
    }

PROPERTY(plain_tumbling_and_sliding_windows_match_the_model, SKINK_WINDOW_ALIGNED, true)
PROPERTY(so_do_those_with_triggers_evictors_and_lateness, SKINK_WINDOW_ALIGNED, false)
PROPERTY(plain_sessions_match_the_model, SKINK_WINDOW_SESSION, true)
PROPERTY(so_do_sessions_with_triggers_evictors_and_lateness, SKINK_WINDOW_SESSION, false)
PROPERTY(global_windows_match_the_model, SKINK_WINDOW_GLOBAL, false)
PROPERTY(count_windows_match_the_model, SKINK_WINDOW_COUNT, true)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_tumbling_and_sliding_windows_match_the_model),
        cmocka_unit_test(so_do_those_with_triggers_evictors_and_lateness),
        cmocka_unit_test(plain_sessions_match_the_model),
        cmocka_unit_test(so_do_sessions_with_triggers_evictors_and_lateness),
        cmocka_unit_test(global_windows_match_the_model),
        cmocka_unit_test(count_windows_match_the_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
