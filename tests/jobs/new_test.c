/* skink new. */
#include "tests/jobs/compile.h"
#include "tests/task/rig.h"

#define SKINK_NEW(scene, name) RUN(scene, scene_installed(scene, "bin/skink"), "new", name)

static struct command *make(struct scene *scene, const char *folder, const char *target)
{
    const char *flags = "CFLAGS=-Wall -Wextra -Werror" SANITIZE;

    return RUN(scene, "make", "-C", folder, flags, target);
}

static void the_job_builds_passes_and_runs_from_any_prefix(void **state)
{
    const char *prefix = "a \\# $(moved) 'and', \"odd\" prefix";
    struct scene *scene = *state;
    const struct command *run;

    assert_status(RUN(scene, "cp", "-a", scene_installed(scene, "."), prefix), 0);
    assert_status(RUN(scene, scene_printf(scene, "%s/bin/skink", scene_path(scene, prefix)), "new",
                      "my-Job_2"),
                  0);
    assert_string_equal(folder_names(scene, "my-Job_2"), "Makefile\nmy-Job_2.c\nmy-Job_2_test.c\n");
    run = make(scene, "my-Job_2", "run");
    assert_status(run, 0);
    assert_contains(run->out, "(1000,north,300)\n");
    assert_status(make(scene, "my-Job_2", "test"), 0);
    assert_contains(RUN(scene, "ldd", "my-Job_2/my-Job_2_test")->out, prefix);
}

static void its_test_notices_a_change_of_the_job(void **state)
{
    const struct command *test;

    assert_status(SKINK_NEW(*state, "test"), 0);
    assert_status(RUN(*state, "sed", "-i", "s/skink_sum/skink_max/", "test/test.c"), 0);
    test = make(*state, "test", "test");
    assert_status(test, 2);
    assert_contains(test->err, "(1000,north,250)");
}

static void a_bad_name_is_refused(void **state)
{
    const char *const names[] = {
        "",    "9lives", "a b",  "a/b",         "..",
        "a.c", "a$(b)",  "a\"b", "caf\xc3\xa9", scene_printf(*state, "a%064d", 0)};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct command *command = SKINK_NEW(*state, names[i]);

        assert_status(command, 2);
        assert_contains(command->err, "cannot be the name of a job");
    }
}

static void nothing_is_overwritten(void **state)
{
    const char *mine = scene_write(*state, "orders/orders.c", "mine");
    const char *file = scene_write(*state, "file", "mine too");
    const struct command *command = SKINK_NEW(*state, "orders");

    assert_status(command, 1);
    assert_contains(command->err, "exists");
    assert_string_equal(folder_names(*state, "orders"), "orders.c\n");
    assert_string_equal(scene_read(*state, mine), "mine");
    assert_status(SKINK_NEW(*state, "file"), 1);
    assert_string_equal(scene_read(*state, file), "mine too");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_job_builds_passes_and_runs_from_any_prefix),
        SCENE_TEST(its_test_notices_a_change_of_the_job),
        SCENE_TEST(a_bad_name_is_refused),
        SCENE_TEST(nothing_is_overwritten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
