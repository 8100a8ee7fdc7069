/* Jobs that are built outside the tree, against the installed copy, from C and from C++. */
#include <glob.h>

#include "tests/jobs/compile.h"
#include "tests/support/cluster.h"
#include "tests/task/rig.h"

static const char *source_of(struct scene *scene, const char *name)
{
    return scene_read(scene, scene_source(scene, scene_printf(scene, "tests/jobs/%s", name)));
}

static void the_headers_are_clean_under_each_compiler(void **state)
{
    struct scene *scene = *state;
    const char *source = source_of(scene, "users.c");
    glob_t headers;

    assert_int_equal(glob(scene_installed(scene, "include/skink/*.h"), 0, NULL, &headers), 0);
    for (size_t i = 0; i < headers.gl_pathc; i++)
        source = scene_printf(scene, "%s#include \"%s\"\n", source, headers.gl_pathv[i]);
    globfree(&headers);
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        assert_status(
            compile(scene, source, compilers[i], "-O2 -c $(pkg-config --cflags skink)" STRICT), 0);
}

static void the_examples_are_clean_under_clang(void **state)
{
    assert_status(RUN(*state, "sh", "-c", "clang -fsyntax-only -I\"$0\" \"$1\"/*.c $2",
                      scene_installed(*state, "include"), scene_source(*state, "examples"), STRICT),
                  0);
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

/* Worked out from the five sales in everything.c. */
static const struct {
    const char *folder, *lines;
} results[] = {
    {"iterate", "3 6 2 5 1"},
    {"generate", "1 2 5"},
    {"async", "100 2 -2"},
    {"timeout", "1 2 3"},
    {"co_map", "10 20 30 40 50 -1 -2 -3"},
    {"co_process", "2"},
    {"state", "(10,0) (80,3) (20,4) (70,2) (50,5)"},
    {"key_with", "10 20 40 60 90"},
    {"min", "(0,1,10) (0,1,10) (0,1,10) (0,1,10) (0,1,10) (0,1,10) "
            "(4,2,20) (4,2,20) (4,2,20) (4,2,20)"},
    {"max", "(0,1,10) (0,1,30) (0,1,40) (4,2,20) (4,2,50) "
            "(0,1,10) (7,1,30) (12,1,40) (4,2,20) (25,2,50)"},
    {"partition", "10 20 30 40 50"},
    {"edges", "1 2 3"},
    {"tumble", "(-5,1) (5,2) (-5,1) (25,1)"},
    {"slide", "20 25 45 50"},
    {"session", "10 70 20 50"},
    {"session_with", "10 30 40 70"},
    {"count", "40 70"},
    {"count_slide", "10 30 50 70 90"},
    {"count_trigger", "30 90"},
    {"time_trigger", "90"},
    {"delta_trigger", "50 90"},
    {"continuous_trigger", "150"},
    {"custom_trigger", "60 40 50"},
    {"on_time", "10 40 50"},
    {"late", "20 30"},
    {"join", "(10,30)"},
    {"co_group", "(3,3) (1,1) (1,1)"},
    {"interval_join", "(30,40)"},
};

/* A job's own name, such as that of a state called `count`, is pasted to these. */
static void no_name_in_the_headers_begins_with_a_pasted_prefix(void **state)
{
    const struct command *run =
        RUN(*state, "sh", "-c",
            "cd \"$SKINK_TEST_PREFIX/include\" && "
            "prefixes=$(grep -rohE 'skinkp_[a-z_]+_##' . | tr -d '#' | sort -u | paste -sd '|') && "
            "grep -rohE \"\\b($prefixes)[a-z_]*[a-z]\\b\" .");

    assert_string_equal(run->out, "");
    assert_status(run, 1);
}

static void every_call_works_under_each_compiler(void **state)
{
    struct scene *scene = *state;
    const struct command *run;

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        assert_status(compile(scene, source_of(scene, "everything.c"), compilers[i], AS_JOB STRICT),
                      0);
        assert_status(RUN_LOCALLY(scene, "-Dpipeline.auto-watermark-interval=1h", "job.so"), 0);
        for (size_t j = 0; j < COUNT_OF(results); j++) {
            char *lines = (char *)scene_printf(scene, "%s ", results[j].lines);

            for (char *space = lines; (space = strchr(space, ' ')) != NULL;)
                *space = '\n';
            assert_same_lines(folder_text(scene, scene_printf(scene, "out/%s", results[j].folder)),
                              lines);
        }
        assert_string_equal(scene_read(scene, scene_path(scene, "committed")), "150");
        scene_write(scene, "committed", "");
        folder_remove(scene, "out");
        assert_contains(RUN_LOCALLY(scene, "-c", "echo", "job.so", "--port", "65536")->err,
                        "the port is 65536");
        run = RUN_LOCALLY(scene, "-c", "collect", "job.so");
        assert_status(run, 0);
        assert_contains(run->out, "sum 12, largest 6, average 3.5\n");
        assert_contains(run->out, "sum 12, largest 7, average 7.0\n");
    }
}

static void an_exception_fails_the_task_with_its_text(void **state)
{
    static const char *const places[] = {"open", "process", "on_timer", "finish", "snapshot"};
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        if (strstr(compilers[i], "++") == NULL)
            continue;
        assert_status(compile(scene, source_of(scene, "throwing.cpp"), compilers[i], AS_JOB STRICT),
                      0);
        assert_status(RUN_LOCALLY(scene, "job.so", "--in", "nothing"), 0);
        for (size_t j = 0; j < COUNT_OF(places); j++) {
            const struct command *run = RUN_LOCALLY(scene, "job.so", "--in", places[j]);

            assert_status(run, 1);
            assert_contains(run->err, scene_printf(scene, "thrown in %s", places[j]));
            assert_null(strstr(run->err, "terminate"));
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
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(
        scene, &(struct cluster_plan){.jobmanagers = 1,
                                      .taskmanagers = 2,
                                      .lines = WORDS("taskmanager.numberOfTaskSlots: 1")});
    struct buffer expected = {0};

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        assert_status(compile(scene, source_of(scene, "users.c"), compilers[i], AS_JOB), 0);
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
        SCENE_TEST(the_headers_are_clean_under_each_compiler),
        SCENE_TEST(the_examples_are_clean_under_clang),
        SCENE_TEST(a_copy_of_the_installation_builds_jobs_from_its_own_files),
        SCENE_TEST(no_name_in_the_headers_begins_with_a_pasted_prefix),
        SCENE_TEST(every_call_works_under_each_compiler),
        SCENE_TEST(an_exception_fails_the_task_with_its_text),
        SCENE_TEST(rich_records_arrive_whole_across_two_taskmanagers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
