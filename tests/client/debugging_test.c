/* The local target under the real gdb and valgrind. */
#include "tests/client/pilot.h"

#define LOCAL_RUN(scene) scene_installed(scene, "bin/skink"), "run", "-t", "local"

static void a_worker_thread_runs_a_job_as_a_process_does(void **state)
{
    struct scene *scene = *state;
    struct command *run;

    scene_write(scene, "fail", "");
    run = RUN(scene, LOCAL_RUN(scene), "-Dexecution.local.worker=thread", "-p", "2", "-c",
              "collect", pilot(scene), "--count", "1000");
    assert_status(run, 0);
    assert_contains(run->err, "out of luck");
    assert_int_equal(assert_ticks_exact(run->out, 2), 2000);
}

/* The stop is longer than heartbeat.timeout is by default. LeakSanitizer cannot work under gdb. */
static void gdb_stops_in_the_job_and_the_job_goes_on(void **state)
{
    struct scene *scene = *state;
    struct command *gdb = RUN(
        scene, "gdb", "-nx", "-batch", "-ex", "set debuginfod enabled off", "-ex",
        "set environment LSAN_OPTIONS detect_leaks=0", "-ex", "set breakpoint pending on", "-ex",
        "tbreak note_opening", "-ex", "run", "-ex", "backtrace 1", "-ex", "shell sleep 6", "-ex",
        "continue", "--args", LOCAL_RUN(scene), pilot(scene), "--count", "10");

    assert_contains(gdb->out, "#0  note_opening (");
    assert_contains(gdb->out, "pilot.c:");
    assert_contains(gdb->out, "\nresult 10 ");
    assert_contains(gdb->out, "exited normally");
    assert_int_equal(size_of(scene, "opens"), 1);
}

/* A program that is built with a sanitizer cannot run under valgrind. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static void valgrind_names_the_line_of_the_job_and_nothing_else(void **state)
{
    struct scene *scene = *state;
    struct command *run = RUN(scene, "valgrind", "--leak-check=full", LOCAL_RUN(scene), "-c",
                              "overrun", pilot(scene), "--count", "10");

    assert_status(run, 0);
    assert_contains(run->out, "(0,9,1)\n");
    assert_contains(run->err, "Invalid write of size 1");
    assert_contains(run->err, ": careless (pilot.c:");
    assert_contains(run->err, "ERROR SUMMARY: 1 errors from 1 contexts");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_worker_thread_runs_a_job_as_a_process_does),
        SCENE_TEST(gdb_stops_in_the_job_and_the_job_goes_on),
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        SCENE_TEST(valgrind_names_the_line_of_the_job_and_nothing_else),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
