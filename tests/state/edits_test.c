/* Restores into a job that has been edited, or that had partly ended. */
#include <skink/test.h>

#include "tests/task/numbers.h"

SKINK_RECORD(item, (int64_t, n));

SKINK_API int resized(skink_env *env);
int resized(skink_env *env)
{
    static const int64_t elements[] = {1, 2, 3};

    skink_print(skink_from_elements(env, int64_t, elements, skink_arg_int(env, "elements", 3)));
    return skink_execute(env, NULL);
}

static void a_source_of_elements_refuses_a_position_past_its_end(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "resized"});

    rig_run(rig);
    assert_null(
        rig_upgrade(rig, &(struct rig_plan){"resized", .arguments = WORDS("--elements", "2")}));
    assert_contains(rig_run_to_failure(rig), "had emitted 3 elements, and now has only 2");
}

static atomic_bool has_finished;

static void note_finish(skink_ctx *ctx)
{
    (void)ctx;
    has_finished = true;
}

static void swallow(skink_ctx *ctx, const int64_t *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(swallow, int64_t, .finish = note_finish);

SKINK_API int half_done(skink_env *env);
int half_done(skink_env *env)
{
    skink_add_sink(NUMBERS(env, 1), swallow, .uid = skink_arg(env, "brief", "a"));
    skink_add_sink(NUMBERS(env, 1000000000000), swallow, .uid = skink_arg(env, "endless", "b"));
    return skink_execute(env, NULL);
}

static void an_operator_that_had_finished_refuses_more_input(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "half_done"});

    rig_deploy(rig);
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, has_finished);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_stop(rig);
    assert_null(
        rig_upgrade(rig, &(struct rig_plan){"half_done",
                                            .arguments = WORDS("--brief", "b", "--endless", "a")}));
    assert_contains(rig_run_to_failure(rig), "it had finished before the savepoint");
}

static void a_window_that_the_end_cut_off_stays_unfired_after_a_restore(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(item) in = skink_test_input(test, item);
    skink_stream(item) out =
        skink_test_watch(skink_sum(skink_tumble(in, 100, .clock = SKINK_PROCESSING_TIME), n));

    (void)state;
    skink_test_send(in, .n = 1);
    skink_test_end(test);
    skink_test_set_time(test, 1000);
    skink_test_restore(test);
    assert_string_equal(skink_test_take(out), "");
    assert_int_equal(skink_test_free(test), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_source_of_elements_refuses_a_position_past_its_end),
        SCENE_TEST(an_operator_that_had_finished_refuses_more_input),
        SCENE_TEST(a_window_that_the_end_cut_off_stays_unfired_after_a_restore),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
