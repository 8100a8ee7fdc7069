/* The interval join against its model: two lists, and every pair tried. */
#include "tests/operators/events.h"

enum { SEEDS = 200, STEPS = 60, BATCH_MOST = 4 };

SKINK_RECORD(couple, (event, first), (event, second));

static void pair(skink_ctx *ctx, const event *first, const event *second, skink_out(couple) out)
{
    (void)ctx;
    skink_emit(out, *first, *second);
}
SKINK_JOIN(pair, event, event, couple);

struct model {
    event kept[2][STEPS * BATCH_MOST];
    size_t counts[2];
    int64_t watermarks[2];
    uint64_t late;
};

struct trial {
    struct dice dice;
    int64_t lower, upper, around;
    skink_stream(event) in[2];
    struct model now, saved;
    struct buffer expected;
    size_t pairs;
};

static int64_t watermark_of(const struct model *model)
{
    return model->watermarks[model->watermarks[1] < model->watermarks[0]];
}

static void add(struct trial *trial, size_t side, event record)
{
    struct model *model = &trial->now;

    if (record.at < watermark_of(model)) {
        trial->now.late++;
        return;
    }
    model->kept[side][model->counts[side]++] = record;
    for (size_t i = 0; i < model->counts[!side]; i++) {
        couple both = {side == 0 ? record : model->kept[0][i],
                       side == 1 ? record : model->kept[1][i]};
        int64_t apart = both.second.at - both.first.at;

        if (both.first.key == both.second.key && apart >= trial->lower && apart <= trial->upper) {
            expect_line(&trial->expected, skink_type_of(couple), &both,
                        apart > 0 ? both.second.at : both.first.at);
            trial->pairs++;
        }
    }
}

/* A record goes once the watermark has reached both it and its latest possible partner. */
static void advance(struct trial *trial, size_t input, int64_t ms)
{
    struct model *model = &trial->now;
    int64_t before = watermark_of(model);

    skink_test_send_watermark(trial->in[input], ms);
    if (ms > model->watermarks[input])
        model->watermarks[input] = ms;
    for (size_t side = 0; side < 2 && watermark_of(model) > before; side++) {
        int64_t reach = side == 0 ? trial->upper : -trial->lower;

        for (size_t i = model->counts[side]; i-- > 0;)
            if (model->kept[side][i].at + (reach > 0 ? reach : 0) <= watermark_of(model))
                model->kept[side][i] = model->kept[side][--model->counts[side]];
    }
}

static void send_records(struct trial *trial, size_t side)
{
    size_t count = (size_t)between(&trial->dice, 1, BATCH_MOST);
    int64_t timestamps[BATCH_MOST];
    event records[BATCH_MOST];

    for (size_t i = 0; i < count; i++) {
        int64_t key = between(&trial->dice, 0, KEYS - 1);

        timestamps[i] = trial->around + between(&trial->dice, -8, 8);
        records[i] = event_of(key, timestamps[i], between(&trial->dice, 0, 99));
        add(trial, side, records[i]);
    }
    skink_test_send_all(trial->in[side], records, timestamps, count);
}

static void step(struct trial *trial, skink_test *test)
{
    int64_t choice = between(&trial->dice, 0, 19);

    trial->around += between(&trial->dice, 0, 2);
    if (choice < 10) {
        send_records(trial, (size_t)choice % 2);
    } else if (choice < 17) {
        advance(trial, (size_t)choice % 2, trial->around - between(&trial->dice, 0, 4));
    } else if (choice < 19) {
        skink_test_checkpoint(test);
        trial->saved = trial->now;
    } else {
        skink_test_restore(test);
        trial->now = trial->saved;
    }
}

static size_t run(struct trial *trial, uint64_t seed)
{
    skink_test *test = test_for_seed(seed);
    skink_stream(couple) out;

    *trial = (struct trial){{seed}, .around = -20, .now.watermarks = {INT64_MIN, INT64_MIN}};
    trial->saved = trial->now;
    trial->lower = between(&trial->dice, -8, 4);
    trial->upper = trial->lower + between(&trial->dice, 0, 8);
    trial->in[0] = skink_test_input(test, event);
    trial->in[1] = skink_test_input(test, event);
    out = skink_test_watch(skink_interval_join(keyed_by(trial->in[0], seed % KEYING_COUNT),
                                               keyed_by(trial->in[1], seed % KEYING_COUNT),
                                               trial->lower, trial->upper, pair));
    for (int i = 0; i < STEPS; i++) {
        step(trial, test);
        assert_emitted(skink_test_take(out), &trial->expected, seed);
        assert_int_equal(skink_test_late_records(test), trial->now.late);
    }
    advance(trial, 0, trial->around + 20);
    advance(trial, 1, trial->around + 20);
    assert_int_equal(skink_test_keys(test), 0);
    skink_test_free(test);
    return trial->pairs;
}

static void pairs_and_late_records_match_the_model_and_no_state_is_left(void **state)
{
    struct trial *trial = ARENA_NEW(&((struct scene *)*state)->arena, struct trial, 1);
    size_t pairs = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++)
        pairs += run(trial, seed);
    assert_true(pairs > 10 * (size_t)SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(pairs_and_late_records_match_the_model_and_no_state_is_left)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
