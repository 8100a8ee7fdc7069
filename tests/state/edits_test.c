/* Restores into a job that has been edited, or that had partly ended. */
#include <inttypes.h>
#include <skink/test.h>

#include "tests/task/numbers.h"

SKINK_RECORD(item, (int64_t, n));

static void count_all(skink_ctx *ctx, const int64_t *all, size_t count, skink_out(int64_t) out)
{
    (void)ctx, (void)all;
    skink_emit(out, (int64_t)count);
}
SKINK_WINDOW(count_all, int64_t, int64_t);

static void add(int64_t *sum, const int64_t *n)
{
    *sum += *n;
}

static void emit_sum(skink_ctx *ctx, const int64_t *sum, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, sum);
}
SKINK_AGGREGATE(sum_up, int64_t, int64_t, int64_t, add, add, emit_sum);

SKINK_API int resized(skink_env *env);
int resized(skink_env *env)
{
    static const int64_t elements[] = {1, 2, 3};
    skink_stream(int64_t) items = NUMBERS(env, 60);

    skink_print(skink_apply(skink_tumble(items, skink_arg_int(env, "log", 40)), count_all));
    skink_print(skink_aggregate(skink_slide(items, 60, skink_arg_int(env, "step", 20)), sum_up));
    skink_print(skink_from_elements(env, int64_t, elements, skink_arg_int(env, "elements", 3)));
    return skink_execute(env, NULL);
}

/* A later rig removes this one's checkpoints. */
static struct buffer metadata_of(const struct rig *rig)
{
    const char *path =
        scene_printf(rig->scene, "checkpoints/chk-%" PRIu64 "/_metadata", rig->completed);
    struct buffer metadata = {0};
    struct error error;

    REQUIRE(fs_read_file(fs_local(), scene_path(rig->scene, path), SIZE_MAX, &metadata, &error) ==
                0,
            &error);
    return metadata;
}

static void state_that_an_edit_would_misread_is_refused(void **state)
{
    static const char *const edits[][3] = {
        {"--log", "20", "other windows: event time, size 40 ms, step 40 ms"},
        {"--step", "30", "other windows: event time, size 60 ms, step 20 ms"},
        {"--elements", "2", "had emitted 3 elements, and now has only 2"}};
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "resized"});
    struct buffer metadata;

    rig_run(rig);
    metadata = metadata_of(rig);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        rig = rig_new(*state, &(struct rig_plan){.entry = "resized",
                                                 .arguments = WORDS(edits[i][0], edits[i][1])});
        rig_adopt(rig, buffer_bytes(&metadata));
        assert_contains(rig_run_to_failure(rig), edits[i][2]);
    }
    buffer_free(&metadata);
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
    struct buffer metadata;

    rig_deploy(rig);
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, has_finished);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_stop(rig);
    metadata = metadata_of(rig);

    rig = rig_new(*state, &(struct rig_plan){.entry = "half_done",
                                             .arguments = WORDS("--brief", "b", "--endless", "a")});
    rig_adopt(rig, buffer_bytes(&metadata));
    buffer_free(&metadata);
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
        SCENE_TEST(state_that_an_edit_would_misread_is_refused),
        SCENE_TEST(an_operator_that_had_finished_refuses_more_input),
        SCENE_TEST(a_window_that_the_end_cut_off_stays_unfired_after_a_restore),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
