/* Where records go: partitioners, computed keys, two inputs and side outputs. */
#include <stdio.h>

#include "tests/task/numbers.h"

enum { COUNT = 1200, SUBTASKS_MOST = 4 };

/* How often each number has reached each subtask. Subtask n % parallelism of the source made it. */
static _Atomic int arrivals[COUNT][SUBTASKS_MOST];

static void arrive(skink_ctx *ctx, const int64_t *n)
{
    arrivals[*n][skink_subtask(ctx)]++;
}
SKINK_SINK(arrive, int64_t);

static int64_t by_hundreds(const int64_t *n, int64_t subtasks)
{
    return *n / 100 % subtasks;
}
SKINK_PARTITIONER(by_hundreds, int64_t);

static int64_t too_far(const int64_t *n, int64_t subtasks)
{
    return *n * 0 + subtasks;
}
SKINK_PARTITIONER(too_far, int64_t);

SKINK_RECORD(residues, (int32_t, by_7), (skink_str, parity));

static residues residues_of(const int64_t *n)
{
    return (residues){(int32_t)(*n % 7), skink_str_of(*n % 2 != 0 ? "odd" : "even")};
}
SKINK_KEY(residues_of, int64_t, residues);

SKINK_API int routed(skink_env *env);
int routed(skink_env *env)
{
    skink_stream(int64_t) in = NUMBERS(env, COUNT, .parallelism = skink_arg_int(env, "from", 0));
    skink_stream(int64_t) streams[] = {
        [SKINK_FORWARD] = skink_partition_forward(in),
        [SKINK_REBALANCE] = skink_rebalance(in),
        [SKINK_HASH] = (void *)skink_key_with(in, residues_of),
        [SKINK_RESCALE] = skink_rescale(in),
        [SKINK_SHUFFLE] = skink_shuffle(in),
        [SKINK_BROADCAST] = skink_broadcast(in),
        [SKINK_GLOBAL] = skink_global(in),
        [SKINK_CUSTOM] = skink_partition_with(in, by_hundreds),
        skink_partition_with(in, too_far),
    };

    skink_add_sink(streams[skink_arg_int(env, "how", 0)], arrive);
    return skink_execute(env, NULL);
}

static struct rig *routing(struct scene *scene, int how, int from, int to)
{
    memset((void *)arrivals, 0, sizeof arrivals);
    return rig_new(scene, &(struct rig_plan){"routed",
                                             WORDS("--how", scene_printf(scene, "%d", how),
                                                   "--from", scene_printf(scene, "%d", from)),
                                             .parallelism = to, .unchained = true, .workers = 2});
}

/* The one subtask that the number has reached, once. */
static int place_of(int n)
{
    int place = 0, total = 0;

    for (int subtask = 0; subtask < SUBTASKS_MOST; subtask++) {
        total += arrivals[n][subtask];
        place += subtask * arrivals[n][subtask];
    }
    assert_int_equal(total, 1);
    return place;
}

static int load_of(int subtask)
{
    int load = 0;

    for (int n = 0; n < COUNT; n++)
        load += place_of(n) == subtask;
    return load;
}

static void forward_global_and_custom_go_where_they_say(void **state)
{
    rig_run(routing(*state, SKINK_FORWARD, 3, 3));
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(place_of(n), n % 3);
    rig_run(routing(*state, SKINK_GLOBAL, 2, 3));
    assert_int_equal(load_of(0), COUNT);
    rig_run(routing(*state, SKINK_CUSTOM, 2, 3));
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(place_of(n), n / 100 % 3);
    assert_contains(rig_run_to_failure(routing(*state, SKINK_CUSTOM + 1, 1, 3)),
                    "the partitioner \"too_far\" chose subtask 3, and there are only 0 to 2");
}

static void rebalance_deals_evenly_and_shuffle_roughly(void **state)
{
    rig_run(routing(*state, SKINK_REBALANCE, 2, 3));
    for (int subtask = 0; subtask < 3; subtask++)
        assert_int_equal(load_of(subtask), COUNT / 3);
    rig_run(routing(*state, SKINK_SHUFFLE, 2, 3));
    for (int subtask = 0; subtask < 3; subtask++)
        assert_in_range(load_of(subtask), COUNT / 6, COUNT / 2);
}

static void rescale_stays_among_neighbours(void **state)
{
    rig_run(routing(*state, SKINK_RESCALE, 2, 4));
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(place_of(n) / 2, n % 2);
    assert_int_equal(load_of(3), COUNT / 4);
    rig_run(routing(*state, SKINK_RESCALE, 4, 2));
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(place_of(n), n % 4 / 2);
    for (int from = 2; from <= 3; from++) {
        rig_run(routing(*state, SKINK_RESCALE, from, 5 - from));
        for (int subtask = 0; subtask < 5 - from; subtask++)
            assert_true(load_of(subtask) > 0);
    }
}

static void broadcast_reaches_all_and_a_computed_key_always_the_same(void **state)
{
    rig_run(routing(*state, SKINK_BROADCAST, 2, 3));
    for (int n = 0; n < 3 * COUNT; n++)
        assert_int_equal(arrivals[n / 3][n % 3], 1);
    rig_run(routing(*state, SKINK_HASH, 2, 3));
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(place_of(n), place_of(n % 14));
    assert_in_range(load_of(0), 1, COUNT - 1);
}

/* ---- Two inputs and side outputs, through faults ---- */

enum { LONG_COUNT = 3000 };

SKINK_RECORD(word, (int64_t, n), (skink_str, text));
SKINK_SIDE_OUTPUT(words, word);
SKINK_SIDE_OUTPUT(unread, skink_str);
SKINK_VALUE_STATE(half, skink_str);

static void spell(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    char text[32];

    snprintf(text, sizeof text, "w%lld", (long long)*n);
    skink_emit(skink_side(ctx, words), *n, skink_str_of(text));
    skink_emit(skink_side(ctx, unread), text, 1);
    skink_forward(out, n);
}
SKINK_PROCESS(spell, int64_t, int64_t, NULL);

static int64_t itself(const int64_t *n)
{
    return *n;
}
SKINK_KEY(itself, int64_t, int64_t);

/* Whichever of a key's two records comes second emits for both. */
static void meet(skink_ctx *ctx, int64_t n, skink_str text, skink_out(word) out)
{
    const skink_str *other = skink_state_get(ctx, half);

    if (other == NULL) {
        skink_state_put(ctx, half, &text);
        return;
    }
    skink_emit(out, n + skink_timestamp(ctx), text.len > 0 ? text : *other);
    skink_state_clear(ctx, half);
}

static void meet_number(skink_ctx *ctx, const int64_t *n, skink_out(word) out)
{
    meet(ctx, *n, (skink_str){0}, out);
}

static void meet_word(skink_ctx *ctx, const word *in, skink_out(word) out)
{
    meet(ctx, in->n, in->text, out);
}
SKINK_CO_PROCESS(rejoin, int64_t, word, word, meet_number, meet_word, NULL, .state = {&half});

static void negate(skink_ctx *ctx, const int64_t *n, word *out)
{
    (void)ctx;
    out->n = -1 - *n;
}

static void pass(skink_ctx *ctx, const word *in, word *out)
{
    (void)ctx;
    *out = *in;
}
SKINK_CO_MAP(either, int64_t, word, word, negate, pass);

SKINK_API int connected(skink_env *env);
int connected(skink_env *env)
{
    skink_stream(int64_t) plain = skink_process(NUMBERS(env, LONG_COUNT), spell);
    skink_stream(word) joined = skink_co_process(
        skink_key_with(plain, itself), skink_key_by(skink_side_output(plain, words), n), rejoin);

    skink_write_text(skink_co_map(plain, joined, either), "out");
    return skink_execute(env, NULL);
}

static void a_side_output_and_its_stream_meet_again_exactly_once(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < LONG_COUNT; n++)
        buffer_printf(&expected, "(%d,w%d)\n(%d,)\n", 2 * n, n, -1 - n);
    assert_exactly_once(*state, "connected", &expected);
}

/* ---- Broadcast state ---- */

SKINK_BROADCAST_STATE(dictionary, int64_t, skink_str);

static void look_up_later(skink_ctx *ctx, const int64_t *n, skink_out(word) out)
{
    (void)out;
    if (*skink_params(ctx, bool))
        skink_state_remove(ctx, dictionary, n);
    skink_timer_set(ctx, SKINK_EVENT_TIME, *n);
}

static void learn(skink_ctx *ctx, const word *in, skink_out(word) out)
{
    (void)out;
    skink_state_insert(ctx, dictionary, &in->n, &in->text);
}

static void look_up(skink_ctx *ctx, skink_timer timer, skink_out(word) out)
{
    const skink_str *text = skink_state_find(ctx, dictionary, &timer.at_ms);

    skink_emit(out, timer.at_ms, text != NULL ? *text : skink_str_of("unknown"));
}
SKINK_CO_PROCESS(translate, int64_t, word, word, look_up_later, learn, look_up,
                 .params = skink_type_of(bool), .state = {&dictionary});

SKINK_API int translated(skink_env *env);
int translated(skink_env *env)
{
    skink_stream(int64_t) plain = skink_process(NUMBERS(env, LONG_COUNT), spell);

    skink_write_text(
        skink_co_process(skink_key_with(plain, itself),
                         skink_broadcast(skink_side_output(plain, words)), translate,
                         .params = skink_value(bool, skink_arg_int(env, "meddle", 0) != 0)),
        "out");
    return skink_execute(env, NULL);
}

static void every_subtask_has_the_broadcast_state_through_faults(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < LONG_COUNT; n++)
        buffer_printf(&expected, "(%d,w%d)\n", n, n);
    assert_exactly_once(*state, "translated", &expected);
}

static void only_the_broadcast_input_changes_broadcast_state(void **state)
{
    assert_contains(
        rig_run_to_failure(rig_new(
            *state, &(struct rig_plan){"translated", WORDS("--meddle", "1"), .parallelism = 1})),
        "only the broadcast input may change the state \"dictionary\"");
}

/* ---- Union state ---- */

SKINK_UNION_LIST_STATE(everybody, int64_t);
SKINK_OPERATOR_LIST_STATE(myself, int64_t);

/* Adds up, in the first two rows of `arrivals`, the items that each subtask has got back. */
static void *introduce(skink_ctx *ctx)
{
    const int64_t subtask = skink_subtask(ctx);

    for (size_t i = 0; i < skink_state_count(ctx, everybody); i++)
        arrivals[0][subtask] += (int)*skink_state_at(ctx, everybody, i);
    for (size_t i = 0; i < skink_state_count(ctx, myself); i++)
        arrivals[1][subtask] += (int)*skink_state_at(ctx, myself, i);
    skink_state_clear(ctx, everybody);
    skink_state_add(ctx, everybody, &(int64_t){1 << subtask});
    skink_state_add(ctx, myself, &(int64_t){1 << subtask});
    return NULL;
}

static void ignore(skink_ctx *ctx, const int64_t *n)
{
    (void)ctx, (void)n;
}
SKINK_SINK(ignore, int64_t, .state = {&everybody, &myself}, .open = introduce);

SKINK_API int acquainted(skink_env *env);
int acquainted(skink_env *env)
{
    skink_add_sink(NUMBERS(env, COUNT), ignore);
    return skink_execute(env, NULL);
}

static void a_union_list_comes_back_with_the_items_of_all_subtasks(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "acquainted", .parallelism = 3});

    memset((void *)arrivals, 0, sizeof arrivals);
    rig_deploy(rig);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_run(rig);
    for (int subtask = 0; subtask < 3; subtask++) {
        assert_int_equal(arrivals[0][subtask], 7);
        assert_int_equal(arrivals[1][subtask], 1 << subtask);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(forward_global_and_custom_go_where_they_say),
        SCENE_TEST(rebalance_deals_evenly_and_shuffle_roughly),
        SCENE_TEST(rescale_stays_among_neighbours),
        SCENE_TEST(broadcast_reaches_all_and_a_computed_key_always_the_same),
        SCENE_TEST(a_side_output_and_its_stream_meet_again_exactly_once),
        SCENE_TEST(every_subtask_has_the_broadcast_state_through_faults),
        SCENE_TEST(only_the_broadcast_input_changes_broadcast_state),
        SCENE_TEST(a_union_list_comes_back_with_the_items_of_all_subtasks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
