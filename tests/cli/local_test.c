/* `skink run -t local`. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/cli/probing.h"

#define LOCAL(scene, ...) ALONE(scene, "run", "-t", "local", __VA_ARGS__)

static void assert_no_files_left(struct scene *scene)
{
    assert_int_equal(rmdir(scene_path(scene, "tmp")), 0);
}

static void the_output_stands_between_flinks_lines(void **state)
{
    struct scene *scene = *state;
    struct command *run = LOCAL(scene, test_job(scene, "probe"), "--count", "2");
    const char *id = job_id_of(scene, run);

    assert_status(run, 0);
    assert_contains(run->out,
                    scene_printf(scene,
                                 "JobID %s\n(0,0,0)\n(0,1,1)\nProgram execution finished\n"
                                 "Job with JobID %s has finished.\nJob Runtime: ",
                                 id, id));
    assert_string_equal(run->err, "");
    assert_no_files_left(scene);
}

static void much_output_arrives_whole(void **state)
{
    struct command *run =
        LOCAL(*state, "--parallelism=3", test_job(*state, "probe"), "--count", "200000");

    assert_status(run, 0);
    assert_int_equal(assert_ticks_exact(run->out, 3), 600000);
}

static void relative_paths_and_bytes_that_are_no_utf8_are_kept(void **state)
{
    struct scene *scene = *state;

    scene_write(scene, "in \xff/text", "be not be\n");
    assert_status(LOCAL(scene, word_count(scene), "--input", "in \xff", "--output", "out"), 0);
    assert_string_equal(committed(scene, "out"), "(be,1)\n(not,1)\n(be,2)\n");
}

static void another_entry_may_run_several_jobs(void **state)
{
    struct command *run = LOCAL(*state, "-c", "two_jobs", test_job(*state, "probe"));

    assert_status(run, 0);
    assert_contains(run->out, "\n41\nProgram execution finished");
    assert_contains(run->out, "\n42\nProgram execution finished");
    assert_null(strstr(strstr(run->out, "Job Runtime"), "\n41\n"));
    run = LOCAL(*state, "--class", "no_such_entry", test_job(*state, "probe"));
    assert_status(run, 1);
    assert_contains(run->err, "no_such_entry");
}

static void a_flag_that_the_job_does_not_know_is_refused(void **state)
{
    struct command *run = LOCAL(*state, word_count(*state), "--inptu", "text");

    assert_status(run, 1);
    assert_contains(run->err, "--inptu");
    assert_string_equal(run->out, "");
}

static void a_missing_input_is_named(void **state)
{
    struct command *run = LOCAL(*state, word_count(*state), "--input", "absent.txt");

    assert_status(run, 1);
    assert_contains(run->err, scene_path(*state, "absent.txt"));
    assert_contains(run->err, "No such file");
    assert_no_files_left(*state);
}

static void an_unwritable_output_is_named(void **state)
{
    struct scene *scene = *state;
    const char *obstacle = scene_write(scene, "taken", "precious"); /* stops root too */
    struct command *run = LOCAL(scene, word_count(scene), "--output", "taken/out");

    assert_status(run, 1);
    assert_contains(run->err, obstacle);
    assert_contains(run->err, "not a folder");
    assert_string_equal(scene_read(scene, obstacle), "precious");
}

static void a_job_that_always_crashes_fails_with_operator_and_signal(void **state)
{
    struct command *run = LOCAL(*state, test_job(*state, "probe"), "--fault", "crash");

    assert_status(run, 1);
    assert_contains(run->err, "Fragile");
    assert_contains(run->err, "SIGSEGV");
    assert_contains(run->err, "has failed");
    assert_no_files_left(*state);
}

static void ctrl_c_cancels_the_job_and_leaves_nothing(void **state)
{
    struct scene *scene = *state;
    struct command *run = start_alone(
        scene, WORDS("run", "-t", "local", test_job(scene, "probe"), "--until", "never"));
    struct buffer workers = {0};

    WAIT_UNTIL(file_contains(run->out_path, "(0,3,0)"));
    process_children(run->process.pid, &workers);
    assert_int_equal(BUFFER_COUNT(&workers, pid_t), 1);
    /* A terminal signals the whole group. */
    assert_int_equal(kill(-run->process.pid, SIGINT), 0);
    assert_status(scene_finish(scene, run), 128 + SIGINT);
    assert_string_equal(run->err,
                        scene_printf(scene, "Cancelled job %s.\n", job_id_of(scene, run)));
    assert_false(process_is_alive(BUFFER_ITEMS(&workers, pid_t)[0]));
    assert_no_files_left(scene);
    buffer_free(&workers);
}

/* The script gets the command as "$@". */
static struct command *endless_job_in(struct scene *scene, const char *script)
{
    return scene_start(scene, NULL,
                       WORDS("sh", "-c", script, "sh", scene_installed(scene, "bin/skink"), "run",
                             "-t", "local",
                             scene_printf(scene, "-Dio.tmp.dirs=%s/tmp", scene->folder),
                             test_job(scene, "probe"), "--count", "1000000000000"));
}

static void a_stdout_that_nobody_reads_does_not_hold_up_ctrl_c(void **state)
{
    struct scene *scene = *state;
    struct command *run;
    int fd, waiting = 0;

    assert_int_equal(mkfifo(scene_path(scene, "pipe"), S_IRWXU), 0);
    fd = open(scene_path(scene, "pipe"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    run = endless_job_in(scene, "mkdir tmp; exec \"$@\" > pipe");
    WAIT_UNTIL(ioctl(fd, FIONREAD, &waiting) == 0 && waiting > PIPE_BUF);
    process_signal(&run->process, SIGINT);
    assert_status(scene_finish(scene, run), 128 + SIGINT);
    assert_no_files_left(scene);
    close(fd);
}

static void a_closed_or_full_stdout_ends_the_job(void **state)
{
    struct command *shell = scene_finish(
        *state,
        endless_job_in(*state, "mkdir tmp; { \"$@\"; echo \"status $?\" >&2; } | head -n 3"));

    assert_contains(shell->out, "\n(0,0,0)\n(0,1,0)\n");
    assert_string_equal(shell->err, "status 141\n");
    assert_no_files_left(*state);

    shell = scene_finish(*state, endless_job_in(*state, "mkdir tmp; \"$@\" > /dev/full"));
    assert_status(shell, 1);
    assert_contains(shell->err, "No space left on device");
    assert_no_files_left(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_output_stands_between_flinks_lines),
        SCENE_TEST(much_output_arrives_whole),
        SCENE_TEST(relative_paths_and_bytes_that_are_no_utf8_are_kept),
        SCENE_TEST(another_entry_may_run_several_jobs),
        SCENE_TEST(a_flag_that_the_job_does_not_know_is_refused),
        SCENE_TEST(a_missing_input_is_named),
        SCENE_TEST(an_unwritable_output_is_named),
        SCENE_TEST(a_job_that_always_crashes_fails_with_operator_and_signal),
        SCENE_TEST(ctrl_c_cancels_the_job_and_leaves_nothing),
        SCENE_TEST(a_stdout_that_nobody_reads_does_not_hold_up_ctrl_c),
        SCENE_TEST(a_closed_or_full_stdout_ends_the_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
