/* The file sink's two phases. The tests of tests/task put its output through seeded faults. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/task/numbers.h"

enum { COUNT = 10 * NUMBERS_PER_POLL };

SKINK_API int written(skink_env *env);
int written(skink_env *env)
{
    skink_write_text(NUMBERS(env, COUNT), skink_arg(env, "output", "out"));
    return skink_execute(env, NULL);
}

static const char *numbers_below(struct scene *scene, int end)
{
    const char *text = "";

    for (int n = 0; n < end; n++)
        text = scene_printf(scene, "%s%d\n", text, n);
    return text;
}

static void assert_complete(struct scene *scene)
{
    assert_string_equal(folder_text(scene, "out"), numbers_below(scene, COUNT));
    assert_int_not_equal(folder_names(scene, "out")[0], '.');
}

/* With one part that a complete checkpoint lists, and that is not committed. */
static struct rig *with_pending_part(struct scene *scene, const char **hidden)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "written"});
    const char *names;

    assert_true(rig_deploy(rig));
    rig_poll(rig, 1);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    names = folder_names(scene, "out");
    *hidden = scene_printf(scene, "out/%.*s", (int)strcspn(names, "\n"), names);
    assert_contains(*hidden, "out/.part-");
    assert_string_equal(folder_text(scene, "out"), "");
    return rig;
}

static const char *committed_name(struct scene *scene, const char *hidden)
{
    const char *name = hidden + strlen("out/.");

    return scene_printf(scene, "out/%.*s", (int)strcspn(name, "."), name);
}

static void a_commit_shows_just_what_its_checkpoint_covers(void **state)
{
    const char *hidden;
    struct rig *rig = with_pending_part(*state, &hidden);
    uint64_t covered;

    rig_poll(rig, 1);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    covered = rig->completed;
    rig_poll(rig, 1);
    rig_trigger(rig, false);
    RIG_WAIT(rig, rig->acks == 1);
    assert_int_equal(rig->completed, covered);
    rig_commit(rig);
    assert_string_equal(folder_text(*state, "out"), numbers_below(*state, 2 * NUMBERS_PER_POLL));

    /* The third part belongs to a checkpoint that never completes. */
    rig_run(rig);
    assert_complete(*state);
    assert_string_equal(scene_read(*state, committed_name(*state, hidden)),
                        numbers_below(*state, NUMBERS_PER_POLL));
}

static void a_restore_commits_what_is_pending_and_may_be_repeated(void **state)
{
    const char *hidden;
    struct rig *rig = with_pending_part(*state, &hidden);

    for (int i = 0; i < 2; i++) {
        rig_stop(rig);
        assert_true(rig_deploy(rig));
        assert_string_equal(folder_text(*state, "out"), numbers_below(*state, NUMBERS_PER_POLL));
    }
    rig_finish(rig);
    assert_complete(*state);
}

/* Where a rename is a link and an unlink, a crash may fall between the two. */
static void a_half_done_commit_is_finished(void **state)
{
    const char *hidden;
    struct rig *rig = with_pending_part(*state, &hidden);

    rig_stop(rig);
    assert_int_equal(link(hidden, committed_name(*state, hidden)), 0);
    rig_run(rig);
    assert_complete(*state);
}

static void a_missing_pending_part_fails_by_name(void **state)
{
    const char *hidden;
    struct rig *rig = with_pending_part(*state, &hidden);

    assert_int_equal(remove(hidden), 0);
    execution_commit(rig->workers[0].execution, rig->completed);
    RIG_WAIT(rig, rig->failure != NULL);
    assert_contains(rig->failure, committed_name(*state, hidden));
    rig_stop(rig);
    assert_contains(rig_run_to_failure(rig), committed_name(*state, hidden));
    assert_contains(rig->failure, "would be lost");
}

static void only_its_own_leftovers_are_removed(void **state)
{
    const char *hidden, *names;
    struct rig *rig = with_pending_part(*state, &hidden);
    int stem = (int)(strrchr(hidden, '-') - hidden);

    rig_stop(rig);
    scene_write(*state, scene_printf(*state, "%.*s-000008.inprogress", stem, hidden), "killed\n");
    scene_write(*state, "out/.part-0000000000000000-0-1-000000.inprogress", "another job's\n");
    assert_true(rig_deploy(rig));
    assert_null(strstr(folder_names(*state, "out"), "000008"));

    /* The first attempt was only cut off, and writes on. */
    scene_write(*state, scene_printf(*state, "%.*s-000009.inprogress", stem, hidden), "late\n");
    rig_finish(rig);
    names = folder_names(*state, "out");
    assert_contains(names, ".part-0000000000000000-0-1-000000.inprogress\npart-");
    assert_null(strstr(names, "\n."));
}

static void an_unwritable_output_fails_before_any_input(void **state)
{
    struct rig *rig = rig_new(
        *state, &(struct rig_plan){.entry = "written", .arguments = WORDS("--output", "file/out")});

    scene_write(*state, "file", "");
    assert_false(rig_deploy(rig));
    assert_contains(rig->failure, "cannot write the output");
    assert_contains(rig->failure, scene_path(*state, "file"));
    assert_int_equal(rig->retry, RETRY_NEVER);
}

/* ---- Many buckets ---- */

enum { BUCKETS = 40 };

SKINK_RECORD(sorted, (int64_t, bucket), (int64_t, number));

static void sort(skink_ctx *ctx, const int64_t *n, sorted *out)
{
    (void)ctx;
    *out = (sorted){*n % BUCKETS, *n};
}
SKINK_MAP(sort, int64_t, sorted);

/* Each record is a part. */
SKINK_API int scattered(skink_env *env);
int scattered(skink_env *env)
{
    skink_write_text(skink_map(NUMBERS(env, 3 * BUCKETS), sort), "out", .bucket_by = "bucket",
                     .roll_bytes = 1);
    return skink_execute(env, NULL);
}

/* The part that is missing comes after one of its bucket, and before another. */
static void a_bucket_gets_its_parts_in_order_and_a_failed_commit_is_finished(void **state)
{
    struct scene *scene = *state;
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "scattered"});
    const char *hidden;

    assert_true(rig_deploy(rig));
    rig_poll(rig, 2);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    hidden = RUN(scene, "sh", "-c", "printf %s out/.part-*-000047.*")->out;
    assert_int_equal(rename(hidden, "aside"), 0);
    execution_commit(rig->workers[0].execution, rig->completed);
    RIG_WAIT(rig, rig->failure != NULL);
    rig_stop(rig);
    assert_string_equal(folder_text(scene, "out/bucket=7"), "(7,7)\n");

    assert_int_equal(rename("aside", hidden), 0);
    rig_run(rig);
    assert_int_not_equal(folder_names(scene, "out")[0], '.');
    for (int i = 0; i < BUCKETS; i++)
        assert_string_equal(folder_text(scene, scene_printf(scene, "out/bucket=%d", i)),
                            scene_printf(scene, "(%d,%d)\n(%d,%d)\n(%d,%d)\n", i, i, i, i + BUCKETS,
                                         i, i + 2 * BUCKETS));
}

/* ---- A disk that fails ---- */

static int fail_to_write(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    fs_local()->ops->write(file, bytes_of(bytes.ptr, bytes.len / 2), error);
    return error_system(error, ENOSPC, "cannot write");
}

static int fail_to_sync(struct fs_file *file, struct error *error)
{
    (void)file;
    return error_system(error, ENOSPC, "cannot sync");
}

static void a_full_disk_loses_nothing_and_heals(void **state)
{
    struct scene *scene = *state;
    struct fs_ops *ops = ARENA_NEW(&scene->arena, struct fs_ops, 1);
    struct fs *full = arena_copy(&scene->arena, &(struct fs){ops}, sizeof *full);
    const char *hidden;
    struct rig *rig = with_pending_part(scene, &hidden);

    for (int in_sync = 0; in_sync < 2; in_sync++) {
        rig_stop(rig);
        *ops = *fs_local()->ops;
        if (in_sync)
            ops->sync = fail_to_sync;
        else
            ops->write = fail_to_write;
        rig->workers[0].host.fs = full;
        assert_true(rig_deploy(rig));
        rig_poll(rig, 2);
        rig_trigger(rig, false);
        RIG_WAIT(rig, rig->workers[0].execution == NULL);
        assert_contains(rig->failure, "No space left on device");
        assert_int_equal(rig->retry, RETRY_ALWAYS);
        assert_int_equal(rig->acks, 0);
    }
    rig->workers[0].host.fs = fs_local();
    rig_run(rig);
    assert_complete(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_commit_shows_just_what_its_checkpoint_covers),
        SCENE_TEST(a_restore_commits_what_is_pending_and_may_be_repeated),
        SCENE_TEST(a_half_done_commit_is_finished),
        SCENE_TEST(a_missing_pending_part_fails_by_name),
        SCENE_TEST(only_its_own_leftovers_are_removed),
        SCENE_TEST(an_unwritable_output_fails_before_any_input),
        SCENE_TEST(a_bucket_gets_its_parts_in_order_and_a_failed_commit_is_finished),
        SCENE_TEST(a_full_disk_loses_nothing_and_heals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
