/*
 * Each kind of keyed state, under each kind of TTL, against its model: an array of numbers with the
 * times at which they were written. A number is stored as a record with a string and a list.
 */
#include "record/compare.h"
#include "tests/operators/events.h"

enum { SEEDS = 60, STEPS = 120, BATCH_MOST = 12, TTL_MS = 30, MAP_KEYS = 23, ITEMS_MAX = 256 };

/* So often the clean-up passes over a few keys, with so short a TTL. */
enum { SWEEP_MS = 100 };

enum kind { VALUE, LIST, MAP, REDUCING, AGGREGATING, KIND_COUNT };
enum verb { WRITE, READ, FIND, REMOVE, CLEAR };

/* A command is an event whose `at` says what to do. */
#define COMMAND(kind, verb) ((kind)*10 + (verb))

static event stored_for(int64_t number)
{
    return event_of(number % KEYS, 0, number);
}

static void add_up(event *sum, const event *in)
{
    *sum = stored_for(sum->value + in->value);
}
SKINK_REDUCE(add_up, event);

static void emit_sum(skink_ctx *ctx, const event *sum, skink_out(event) out)
{
    (void)ctx;
    skink_forward(out, sum);
}
SKINK_AGGREGATE(total, event, event, event, add_up, NULL, emit_sum);

/* The number, or a large one if the record is not what was stored. */
static int64_t number_in(const event *stored)
{
    event expected = stored_for(stored->value);

    return record_equal(skink_type_of(event), stored, &expected) ? stored->value : INT32_MAX;
}

static event map_key_for(int64_t number)
{
    return stored_for(number % MAP_KEYS);
}

/* A list's digest depends on the order, and a map's does not. */
static int64_t digest(enum kind kind, int64_t so_far, int64_t key, int64_t number)
{
    return kind == MAP ? so_far + (key + 1) * (number + 1) : (so_far * 31 + number + 1) % 1000003;
}

static int64_t read_state(skink_ctx *ctx, enum kind kind, const skink_state_def *def)
{
    const event *single = kind != LIST && kind != MAP ? skink_raw_state_get(ctx, def) : NULL;
    int64_t result = single != NULL ? digest(kind, 0, 0, number_in(single)) : 0;

    for (size_t i = 0; (kind == LIST || kind == MAP) && i < skink_raw_state_count(ctx, def); i++)
        result =
            digest(kind, result, kind == MAP ? number_in(skink_raw_state_key_at(ctx, def, i)) : 0,
                   number_in(skink_raw_state_at(ctx, def, i)));
    return result;
}

static int64_t obey(skink_ctx *ctx, const skink_state_def *const *defs, const event *command)
{
    const event value = stored_for(command->value), key = map_key_for(command->value), *found;
    enum kind kind = command->at / 10;

    switch (command->at % 10) {
    case WRITE:
        if (kind == MAP)
            skink_raw_state_insert(ctx, defs[kind], &key, &value);
        else
            (kind == VALUE ? skink_raw_state_put : skink_raw_state_add)(ctx, defs[kind], &value);
        return 0;
    case READ:
        return read_state(ctx, kind, defs[kind]);
    case FIND:
        found = skink_raw_state_find(ctx, defs[kind], &key);
        return found != NULL ? number_in(found) : -1;
    case REMOVE:
        skink_raw_state_remove(ctx, defs[kind], &key);
        return 0;
    default:
        skink_raw_state_clear(ctx, defs[kind]);
        return 0;
    }
}

#define STATES(name)                                                                    \
    {                                                                                   \
        &name##_value, &name##_list, &name##_map, &name##_reducing, &name##_aggregating \
    }
#define VARIANT(name, ...)                                             \
    SKINK_VALUE_STATE(name##_value, event, __VA_ARGS__);               \
    SKINK_LIST_STATE(name##_list, event, __VA_ARGS__);                 \
    SKINK_MAP_STATE(name##_map, event, event, __VA_ARGS__);            \
    SKINK_REDUCING_STATE(name##_reducing, add_up, __VA_ARGS__);        \
    SKINK_AGGREGATING_STATE(name##_aggregating, total, __VA_ARGS__);   \
    static void name(skink_ctx *ctx, const event *in, int64_t *out)    \
    {                                                                  \
        *out = obey(ctx, (const skink_state_def *[])STATES(name), in); \
    }                                                                  \
    SKINK_MAP(name, event, int64_t, .state = STATES(name))

VARIANT(lasting, .ttl_ms = 0);
VARIANT(expiring, .ttl_ms = TTL_MS);
VARIANT(refreshed, .ttl_ms = TTL_MS, .refresh_on_read = true);
VARIANT(lingering, .ttl_ms = TTL_MS, .return_expired = true);
VARIANT(both, .ttl_ms = TTL_MS, .refresh_on_read = true, .return_expired = true);

/* ---- The model ---- */

struct items {
    struct item {
        int32_t number, written;
    } items[ITEMS_MAX];
    size_t count;
};

struct model {
    struct items states[KEYS][KIND_COUNT];
};

struct trial {
    struct dice dice;
    const skink_state_def *options;
    skink_test *test;
    skink_stream(event) in;
    struct model now, saved;
    int32_t clock_ms, swept_ms;
    struct buffer expected;
};

static bool has_expired(const struct trial *trial, const struct item *item)
{
    return trial->options->ttl_ms != 0 && item->written + TTL_MS <= trial->clock_ms;
}

static void drop(struct items *state, size_t index)
{
    state->count--;
    memmove(&state->items[index], &state->items[index + 1],
            (state->count - index) * sizeof(struct item));
}

static void drop_expired(const struct trial *trial, struct items *state)
{
    for (size_t i = state->count; i-- > 0;)
        if (has_expired(trial, &state->items[i]))
            drop(state, i);
}

/* An expired value is returned once. An item of a list, or of a map that is gone through, stays. */
static int64_t read_item(const struct trial *trial, struct items *state, size_t index, bool once)
{
    struct item *item = &state->items[index];
    int64_t number = item->number;

    if (!has_expired(trial, item) && trial->options->refresh_on_read)
        item->written = trial->clock_ms;
    else if (has_expired(trial, item) && once)
        drop(state, index);
    return number;
}

static int64_t predict(const struct trial *trial, struct items *state, const event *command)
{
    enum kind kind = command->at / 10;
    enum verb verb = command->at % 10;
    int64_t result = 0;
    size_t at = 0;

    if (!trial->options->return_expired)
        drop_expired(trial, state);
    while (at < state->count &&
           (kind == LIST ||
            (kind == MAP && state->items[at].number % MAP_KEYS != command->value % MAP_KEYS)))
        at++;
    if (verb == FIND)
        return at < state->count ? read_item(trial, state, at, true) : -1;
    for (size_t i = 0; verb == READ && i < state->count; i++) {
        int64_t number = read_item(trial, state, i, kind != LIST && kind != MAP);

        result = digest(kind, result, number % MAP_KEYS, number);
    }
    if (verb == WRITE) {
        int32_t before = kind >= REDUCING && at < state->count ? state->items[at].number : 0;

        state->items[at] = (struct item){before + (int32_t)command->value, trial->clock_ms};
        state->count += at == state->count;
    }
    if (verb == REMOVE && at < state->count)
        drop(state, at);
    if (verb == CLEAR)
        state->count = 0;
    return result;
}

static void sweep(struct trial *trial)
{
    trial->swept_ms = trial->clock_ms;
    for (size_t key = 0; key < KEYS; key++)
        for (size_t kind = 0; kind < KIND_COUNT; kind++)
            drop_expired(trial, &trial->now.states[key][kind]);
}

/* ---- Steps ---- */

/* Maps get more than their share, so that they grow large enough for an index. */
static void send_commands(struct trial *trial)
{
    struct dice *dice = &trial->dice;
    size_t count = (size_t)between(dice, 1, BATCH_MOST);
    event commands[BATCH_MOST];

    for (size_t i = 0; i < count; i++) {
        enum kind kind = one_in(dice, 2) ? MAP : dice_below(dice, KIND_COUNT);
        enum verb verb = one_in(dice, 40)   ? CLEAR
                         : !one_in(dice, 3) ? WRITE
                         : kind == MAP      ? between(dice, READ, REMOVE)
                                            : READ;
        int64_t key = one_in(dice, 2) ? 2 : between(dice, 0, KEYS - 1);

        commands[i] = event_of(key, COMMAND(kind, verb), between(dice, 0, 999));
        buffer_printf(&trial->expected, "%lld\n",
                      (long long)predict(trial, &trial->now.states[key][kind], &commands[i]));
    }
    skink_test_send_all(trial->in, commands, NULL, count);
}

static void step(struct trial *trial)
{
    int64_t choice = between(&trial->dice, 0, 29);

    if (choice < 20) {
        send_commands(trial);
    } else if (choice < 26) {
        skink_test_set_time(trial->test, trial->clock_ms += (int32_t)between(&trial->dice, 1, 15));
        if (trial->clock_ms >= trial->swept_ms + SWEEP_MS)
            sweep(trial);
    } else if (choice < 29) {
        skink_test_checkpoint(trial->test);
        trial->saved = trial->now;
    } else {
        skink_test_restore(trial->test);
        trial->now = trial->saved;
        sweep(trial);
    }
}

static void run_seeds(struct scene *scene, const skink_fn *function)
{
    struct trial *trial = ARENA_NEW(&scene->arena, struct trial, 1);

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        skink_stream(int64_t) out;

        *trial = (struct trial){{seed}, function->opts->state[0], .test = test_for_seed(seed)};
        trial->in = skink_test_input(trial->test, event);
        out = (void *)skink_raw_apply((void *)keyed_by(trial->in, seed % KEYING_COUNT), NULL,
                                      function, SKINKP_OPTS());
        skink_test_watch(out);
        for (int i = 0; i < STEPS; i++) {
            step(trial);
            assert_emitted(skink_test_take(out), &trial->expected, seed);
        }
        skink_test_set_time(trial->test, trial->clock_ms + SWEEP_MS);
        assert_int_equal(skink_test_keys(trial->test) == 0, trial->options->ttl_ms != 0);
        skink_test_free(trial->test);
    }
}

static void state_without_a_ttl_matches_the_model(void **state)
{
    run_seeds(*state, &skink_fn_lasting);
}

static void state_expires_a_ttl_after_it_was_written(void **state)
{
    run_seeds(*state, &skink_fn_expiring);
}

static void reading_can_count_as_writing(void **state)
{
    run_seeds(*state, &skink_fn_refreshed);
}

static void expired_state_can_be_returned_until_it_is_cleaned_up(void **state)
{
    run_seeds(*state, &skink_fn_lingering);
    run_seeds(*state, &skink_fn_both);
}

static void keys_that_never_come_again_are_cleaned_up_a_few_at_a_time(void **state)
{
    static event commands[20000];
    skink_test *test = skink_test_new();
    skink_stream(event) in = skink_test_input(test, event);

    (void)state;
    skink_map(skink_key_by(in, key), expiring, .ttl_ms = 1000);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        commands[i] = (event){.key = (int64_t)i, .at = COMMAND((int64_t)i % KIND_COUNT, WRITE)};
    skink_test_send_all(in, commands, NULL, COUNT_OF(commands));
    skink_test_set_time(test, 999);
    assert_int_equal(skink_test_keys(test), COUNT_OF(commands));
    skink_test_set_time(test, 1200);
    assert_in_range(skink_test_keys(test), COUNT_OF(commands) / 2, COUNT_OF(commands) - 1);
    for (int64_t ms = 1300; ms <= 2200; ms += 100)
        skink_test_set_time(test, ms);
    assert_int_equal(skink_test_keys(test), 0);
    skink_test_free(test);
}

static void keys_on_disk_are_cleaned_up_too(void **state)
{
    static event commands[6000];
    skink_test *test = test_on_rocksdb();
    skink_stream(event) in = skink_test_input(test, event);
    int64_t ms = 999;

    (void)state;
    skink_map(skink_key_by(in, key), expiring, .ttl_ms = 1000);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        commands[i] = (event){.key = (int64_t)i, .at = COMMAND((int64_t)i % KIND_COUNT, WRITE)};
    skink_test_send_all(in, commands, NULL, COUNT_OF(commands));
    skink_test_set_time(test, ms);
    assert_int_equal(skink_test_keys(test), COUNT_OF(commands));
    for (int step = 0; step < 100 && skink_test_keys(test) > 0; step++)
        skink_test_set_time(test, ms += 3600000);
    assert_int_equal(skink_test_keys(test), 0);
    skink_test_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(state_without_a_ttl_matches_the_model),
        SCENE_TEST(state_expires_a_ttl_after_it_was_written),
        SCENE_TEST(reading_can_count_as_writing),
        SCENE_TEST(expired_state_can_be_returned_until_it_is_cleaned_up),
        cmocka_unit_test(keys_that_never_come_again_are_cleaned_up_a_few_at_a_time),
        cmocka_unit_test(keys_on_disk_are_cleaned_up_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
