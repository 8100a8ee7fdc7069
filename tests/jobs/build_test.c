/* A job that is built outside the tree, against the installed copy. */
#include "tests/support/cluster.h"
#include "tests/task/rig.h"

#define STRICT "-Wall -Wextra -Wpedantic -Wshadow -Werror"

static struct command *compile(struct scene *scene, const char *compiler, const char *options)
{
    const char *const *variables =
        WORDS(scene_printf(scene, "PKG_CONFIG_PATH=%s", scene_installed(scene, "lib/pkgconfig")));
    const char *line = scene_printf(scene, "%s job.c %s", compiler, options);

    scene_write(scene, "job.c", scene_read(scene, scene_source(scene, "tests/jobs/users.c")));
    return scene_finish(scene, scene_start(scene, variables, WORDS("sh", "-c", line)));
}

static void the_header_is_clean_under_each_compiler(void **state)
{
    static const char *const compilers[] = {"gcc -std=c11 -O2", "clang -std=c11",
                                            "g++ -std=c++20 -x c++", "clang++ -std=c++20 -x c++"};

    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        assert_status(compile(*state, compilers[i], STRICT " -c $(pkg-config --cflags skink)"), 0);
}

static void a_copy_of_the_installation_builds_jobs_from_its_own_files(void **state)
{
    static const char *const script =
        "export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig; "
        "cc -shared -fPIC -H -Wl,--trace \"$0\" $(pkg-config --cflags --libs skink) 2>&1 | "
        "grep -Eo '/.*skink\\.(h|so)$' | xargs realpath --relative-to=.";
    struct scene *scene = *state;
    const char *source = scene_source(scene, "tests/jobs/users.c");

    assert_status(RUN(scene, "cp", "-a", scene_installed(scene, "."), "moved"), 0);
    assert_contains(RUN(scene, "sh", "-c", script, source)->out,
                    "moved/include/skink.h\nmoved/lib/libskink.so");
}

/* There is no -Werror here: a warning would not do. */
static void each_mistake_of_type_fails_to_compile(void **state)
{
    static const char *const compilers[] = {"gcc", "clang"};
    static const char *const messages[] = {
        [1] = "points to the wrong type",
        [2] = "this state holds slices",
        [3] = "points to the wrong type",
        [4] = "last is another kind of state",
        [5] = "expected void home_of",
        [6] = "home_of does not take the record type of this stream",
        [7] = "home_of is bound as another kind of function",
        [8] = "check for skink_key_by",
        [9] = "idd",
        [10] = "invalid operands",
        [11] = "colour",
        [12] = "the two streams differ in type",
        [13] = "points to the wrong type",
    };

    for (size_t mistake = 1; mistake < COUNT_OF(messages); mistake++) {
        const char *options = scene_printf(
            *state, "-fsyntax-only -DMISTAKE=%zu $(pkg-config --cflags skink)", mistake);

        for (size_t i = 0; i < COUNT_OF(compilers); i++) {
            const struct command *command = compile(*state, compilers[i], options);

            assert_status(command, 1);
            assert_contains(command->err, messages[mistake]);
        }
    }
}

enum { USERS = 3000 };

static void expect_users(struct buffer *expected)
{
    for (int id = 0; id < USERS; id++) {
        if (id % 5 == 0)
            continue;
        buffer_printf(expected, "(%d,true,(no.%d,%d),[%s", id, id, -id, id % 3 > 0 ? "new" : "");
        if (id % 3 == 2)
            buffer_printf(expected, ", no.%d", id);
        buffer_printf(expected, "],[1, %d],%s,00%02x)\n", id % 256, id % 2 == 0 ? "0.5" : "null",
                      id % 256);
    }
}

static void rich_records_arrive_whole_across_two_taskmanagers(void **state)
{
    static const char *const compilers[] = {"cc", "g++ -std=c++20 -x c++"};
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(
        scene, &(struct cluster_plan){.jobmanagers = 1,
                                      .taskmanagers = 2,
                                      .lines = WORDS("taskmanager.numberOfTaskSlots: 1")});
    struct buffer expected = {0};

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        assert_status(compile(scene, compilers[i],
                              "-shared -fPIC -o job.so $(pkg-config --cflags --libs skink)"),
                      0);
        assert_status(SKINK(cluster, "run", "-p", "2", "job.so", "--output", "out", "--count",
                            scene_printf(scene, "%d", USERS)),
                      0);
        expect_users(&expected);
        assert_output(scene, "out", &expected);
        folder_remove(scene, "out");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_header_is_clean_under_each_compiler),
        SCENE_TEST(a_copy_of_the_installation_builds_jobs_from_its_own_files),
        SCENE_TEST(each_mistake_of_type_fails_to_compile),
        SCENE_TEST(rich_records_arrive_whole_across_two_taskmanagers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
