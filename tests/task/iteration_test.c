/* Loops: they end when empty and no sooner, never deadlock, and are exactly-once. */
#include "tests/task/numbers.h"

/* A node of a binary tree. Its children go round, and a leaf leaves the loop. */
SKINK_RECORD(node, (int64_t, id), (int64_t, depth), (skink_str, path));
SKINK_SIDE_OUTPUT(children, node);
SKINK_VALUE_STATE(visits, int64_t);

/* While this is set, a leaf goes round too. */
static atomic_bool circling;
static _Atomic int64_t rounds, leaves;

static void plant(skink_ctx *ctx, const int64_t *n, node *out)
{
    *out = (node){*n, *skink_params(ctx, int64_t), skink_str_of("/")};
}
SKINK_MAP(plant, int64_t, node, .params = skink_type_of(int64_t));

static void grow(skink_ctx *ctx, const node *in, skink_out(node) out)
{
    for (int side = 0; in->depth > 0 && side < 2; side++)
        skink_emit(skink_side(ctx, children), in->id, in->depth - 1,
                   skink_str_format(ctx, STR_FORMAT "%d", STR_ARG(in->path), side));
    if (in->depth == 0 && circling) {
        rounds++;
        skink_forward(skink_side(ctx, children), in);
    } else if (in->depth == 0) {
        skink_forward(out, in);
    }
}
SKINK_PROCESS(grow, node, node, NULL);

/* Keyed by id and path, so no key may come twice. */
static bool first_visit(skink_ctx *ctx, const node *in)
{
    if (++*skink_state_edit(ctx, visits) > 1)
        skink_fail(ctx, "node %lld" STR_FORMAT " came twice", (long long)in->id, STR_ARG(in->path));
    return true;
}
SKINK_FILTER(first_visit, node, .state = {&visits});

static skink_stream(node) forest(skink_env *env, int64_t trees, int64_t depth, const char *edge)
{
    skink_stream(int64_t) ids = NUMBERS(env, trees);
    skink_stream(node) loop =
        skink_iterate(skink_map(ids, plant, .params = skink_value(int64_t, depth)));
    skink_stream(node) grown =
        strcmp(edge, "keyed") == 0
            ? skink_process(skink_filter(skink_key_by(loop, id, path), first_visit), grow)
        : strcmp(edge, "narrow") == 0 ? skink_process(loop, grow, .parallelism = 1)
        : strcmp(edge, "hashed") == 0 ? skink_process(skink_key_by(loop, id, path), grow)
                                      : skink_process(loop, grow);

    skink_close_with(loop, skink_side_output(grown, children));
    return grown;
}

static void expect_leaves(struct buffer *lines, int64_t trees)
{
    for (long long id = 0; id < trees; id++)
        buffer_printf(lines, "(%lld,0,/00)\n(%lld,0,/01)\n(%lld,0,/10)\n(%lld,0,/11)\n", id, id, id,
                      id);
}

SKINK_API int written(skink_env *env);
int written(skink_env *env)
{
    skink_write_text(forest(env, 4000, 2, skink_arg(env, "edge", "keyed")), "out");
    return skink_execute(env, NULL);
}

static void a_loop_is_exactly_once_through_faults(void **state)
{
    const struct rig_plan plans[] = {
        {"written", WORDS("--edge", "forward"), .parallelism = 1},
        {"written", WORDS("--edge", "forward"), .parallelism = 2, .unchained = true},
        {"written", WORDS("--edge", "narrow"), .parallelism = 3, .workers = 2},
        {"written", WORDS("--edge", "keyed"), .parallelism = 2},
        {"written", WORDS("--edge", "keyed"), .parallelism = 3, .unchained = true, .workers = 3},
    };
    struct buffer expected = {0};

    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        rig_run_with_faults(rig_new(*state, &plans[i]), i, 6);
        expect_leaves(&expected, 4000);
        assert_output(*state, "out", &expected);
        folder_remove(*state, "out");
    }
}

static void go_round(struct rig *rig, int64_t count)
{
    int64_t until = rounds + count;

    RIG_WAIT(rig, rig->failure != NULL || rounds >= until);
    assert_null(rig->failure);
}

/* So much goes round that the heads take no more input, but for the barriers. */
static void a_loop_that_never_drains_takes_checkpoints_and_does_not_end(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){"written", WORDS("--edge", "hashed"),
                                                         .parallelism = 2, .workers = 2});
    struct buffer expected = {0};

    circling = true;
    for (int attempt = 0; attempt < 3; attempt++) {
        rig_deploy(rig);
        rig->polls = RIG_UNLIMITED;
        go_round(rig, 50000);
        rig_trigger(rig, false);
        rig_trigger(rig, false);
        assert_true(rig_complete(rig));
        go_round(rig, 1000);
        assert_int_equal(rig->workers[0].state, DEPLOYMENT_RUNNING);
        rig_stop(rig);
    }
    circling = false;
    rig_run(rig);
    expect_leaves(&expected, 4000);
    assert_output(*state, "out", &expected);
}

enum { CROWD = 300000 };

static _Atomic int64_t admitted;

static void admit(skink_ctx *ctx, const int64_t *n, node *out)
{
    static const char path[500];

    (void)ctx;
    admitted++;
    *out = (node){*n, 0, {path, sizeof path}};
}
SKINK_MAP(admit, int64_t, node);

static void count_leaf(skink_ctx *ctx, const node *in)
{
    (void)ctx, (void)in;
    leaves++;
}
SKINK_SINK(count_leaf, node);

SKINK_API int crowded(skink_env *env);
int crowded(skink_env *env)
{
    skink_stream(node) loop = skink_iterate(skink_map(NUMBERS(env, CROWD), admit));
    skink_stream(node) grown = skink_process(skink_key_by(loop, depth), grow);

    skink_close_with(loop, skink_side_output(grown, children));
    skink_add_sink(grown, count_leaf);
    return skink_execute(env, NULL);
}

/* All records have one key, so the other head never has any feedback. */
static void a_backlog_at_one_head_holds_back_the_input_of_all(void **state)
{
    for (uint32_t workers = 1; workers <= 2; workers++) {
        struct rig *rig =
            rig_new(*state, &(struct rig_plan){"crowded", .parallelism = 2,
                                               .unchained = workers > 1, .workers = workers});
        int64_t before = -1;

        leaves = admitted = 0;
        circling = true;
        rig_deploy(rig);
        rig->polls = RIG_UNLIMITED;
        for (; before != admitted; go_round(rig, 50000))
            before = admitted;
        circling = false;
        assert_in_range(before, 1, CROWD / 2 - 1);
        rig_finish(rig);
        assert_int_equal(leaves, CROWD);
    }
}

SKINK_API int exploding(skink_env *env);
int exploding(skink_env *env)
{
    skink_add_sink(forest(env, skink_arg_int(env, "trees", 0), 15, "hashed"), count_leaf,
                   .parallelism = 1);
    return skink_execute(env, NULL);
}

static void a_loop_that_multiplies_records_does_not_deadlock(void **state)
{
    for (uint32_t workers = 1; workers <= 2; workers++) {
        leaves = 0;
        rig_run(
            rig_new(*state, &(struct rig_plan){"exploding", WORDS("--trees", "4"), .parallelism = 3,
                                               .unchained = true, .workers = workers}));
        assert_int_equal(leaves, 4 << 15);
    }
}

static void a_loop_without_input_ends(void **state)
{
    leaves = 0;
    rig_run(rig_new(*state, &(struct rig_plan){.entry = "exploding", .parallelism = 2}));
    assert_int_equal(leaves, 0);
}

static void count_all(skink_ctx *ctx, const node *all, size_t count, skink_out(int64_t) out)
{
    (void)ctx, (void)all;
    skink_emit(out, (int64_t)count);
}
SKINK_WINDOW(count_all, node, int64_t);

SKINK_API int windowed(skink_env *env);
int windowed(skink_env *env)
{
    skink_print(skink_apply(skink_tumble(forest(env, 10, 8, "hashed"), 1000), count_all),
                .parallelism = 1);
    return skink_execute(env, NULL);
}

static void time_does_not_end_while_records_go_round(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "windowed", .parallelism = 2});

    rig_run(rig);
    assert_string_equal(buffer_text(&rig->printed), "2560\n");
}

SKINK_VALUE_STATE(waiting, node);

/* Each node waits for a timer, which only the end of time fires. */
static void put_off(skink_ctx *ctx, const node *in, skink_out(node) out)
{
    (void)out;
    skink_state_put(ctx, waiting, in);
    skink_timer_set(ctx, SKINK_EVENT_TIME, 1000000);
}

static void grow_now(skink_ctx *ctx, skink_timer timer, skink_out(node) out)
{
    (void)timer;
    grow(ctx, skink_state_get(ctx, waiting), out);
}
SKINK_PROCESS(put_off, node, node, grow_now, .state = {&waiting});

SKINK_API int timed(skink_env *env);
int timed(skink_env *env)
{
    skink_stream(node) loop =
        skink_iterate(skink_map(NUMBERS(env, 10), plant, .params = skink_value(int64_t, 3)));
    skink_stream(node) grown = skink_process(skink_key_by(loop, id, path), put_off);

    skink_close_with(loop, skink_side_output(grown, children));
    skink_add_sink(grown, count_leaf);
    return skink_execute(env, NULL);
}

static void what_timers_feed_back_at_the_end_goes_round_too(void **state)
{
    leaves = 0;
    rig_run(rig_new(*state, &(struct rig_plan){.entry = "timed", .parallelism = 3, .workers = 2}));
    assert_int_equal(leaves, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_loop_is_exactly_once_through_faults),
        SCENE_TEST(a_loop_that_never_drains_takes_checkpoints_and_does_not_end),
        SCENE_TEST(a_backlog_at_one_head_holds_back_the_input_of_all),
        SCENE_TEST(a_loop_that_multiplies_records_does_not_deadlock),
        SCENE_TEST(a_loop_without_input_ends),
        SCENE_TEST(time_does_not_end_while_records_go_round),
        SCENE_TEST(what_timers_feed_back_at_the_end_goes_round_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
