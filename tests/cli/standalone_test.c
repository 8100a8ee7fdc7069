/* The verbs, on a cluster of one JobManager and no ZooKeeper. */
#include <signal.h>

#include "jobmanager/jobmanager.h"
#include "tests/cli/probing.h"

enum { PROMISED_MS = 2000 }; /* to report a crash, and to cancel a job that spins */

static struct cluster *start(struct scene *scene)
{
    return cluster_start(
        scene, &(struct cluster_plan){.jobmanagers = 1,
                                      .taskmanagers = 1,
                                      .lines = WORDS("taskmanager.numberOfTaskSlots: 2",
                                                     "execution.checkpointing.interval: 50 ms")});
}

static const char *probe(struct cluster *cluster)
{
    return test_job(cluster->scene, "probe");
}

static void a_detached_job_is_listed_and_cancelled(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *command = SKINK(cluster, "run", "-d", "-Dpipeline.name=odd\n\x1b[2Jname",
                                    probe(cluster), "--until", "never", "--output", "out");
    const char *id = job_id_of(scene, command);

    assert_status(command, 0);
    assert_true(job_is(cluster, id, "RUNNING"));
    command = SKINK(cluster, "list");
    assert_contains(command->out, "- Running/Restarting Jobs -");
    assert_contains(command->out, scene_printf(scene, " : %s : odd  [2Jname (RUNNING)\n", id));
    assert_string_equal(SKINK(cluster, "list", "-s")->out, "No scheduled jobs.\n");

    command = SKINK(cluster, "cancel", id);
    assert_status(command, 0);
    assert_string_equal(command->out,
                        scene_printf(scene, "Cancelling job %s.\nCancelled job %s.\n", id, id));
    assert_string_equal(SKINK(cluster, "list", "--running")->out, "No running jobs.\n");
    assert_contains(SKINK(cluster, "list", "-a")->out, "name (CANCELED)\n");
    WAIT_UNTIL(cluster_count(cluster, "slots-available") == 2);
}

static void only_a_job_that_runs_can_be_cancelled(void **state)
{
    struct cluster *cluster = start(*state);
    const char *unknown = "0123456789abcdef0123456789abcdef";
    struct command *command = SKINK(cluster, "cancel", unknown);

    assert_status(command, 1);
    assert_contains(command->err, unknown);
    command = SKINK(cluster, "cancel", job_id_of(*state, SKINK(cluster, "run", probe(cluster))));
    assert_status(command, 1);
    assert_contains(command->err, "has finished");
}

static void an_attached_run_fails_when_its_job_is_cancelled(void **state)
{
    struct cluster *cluster = start(*state);
    struct command *run = START(cluster, "run", probe(cluster), "--until", "never");

    assert_status(SKINK(cluster, "cancel", job_id_of(*state, run)), 0);
    assert_status(scene_finish(*state, run), 1);
    assert_contains(run->err, "was cancelled");
}

static void ctrl_c_leaves_the_job_running_unless_told_otherwise(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *runs[] = {START(cluster, "run", probe(cluster), "--until", "stop"),
                              START(cluster, "run", "-sae", probe(cluster), "--until", "never")};
    int64_t left_ns;

    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        WAIT_UNTIL(file_contains(runs[i]->out_path, "(0,0,0)"));
        process_signal(&runs[i]->process, SIGINT);
        assert_status(scene_finish(scene, runs[i]), 128 + SIGINT);
    }
    assert_true(job_is(cluster, job_id_of(scene, runs[0]), "RUNNING"));
    assert_contains(runs[0]->err,
                    scene_printf(scene, "skink cancel %s", job_id_of(scene, runs[0])));
    assert_true(job_is(cluster, job_id_of(scene, runs[1]), "CANCELED"));

    /* It does not wait for the reader that has left. */
    left_ns = clock_monotonic_ns();
    scene_write(scene, "stop", "");
    WAIT_UNTIL(job_is(cluster, job_id_of(scene, runs[0]), "FINISHED"));
    assert_in_range(elapsed_ms(left_ns), 0, OUTPUT_READER_PATIENCE_MS / 2);
    WAIT_UNTIL(file_contains(cluster->taskmanagers[0]->log, ",1)\n"));
}

static void an_attached_run_ends_with_the_only_jobmanager(void **state)
{
    struct cluster *cluster = start(*state);
    struct command *run = START(cluster, "run", probe(cluster), "--until", "never");

    WAIT_UNTIL(file_contains(run->out_path, "(0,0,0)"));
    process_kill(&cluster->jobmanagers[0]->process);
    assert_status(scene_finish(*state, run), 1);
    assert_contains(run->err, "lost track of job");
}

static void too_few_slots_says_how_many(void **state)
{
    struct cluster *cluster = start(*state);
    struct command *run = SKINK(cluster, "run", "-p", "3", probe(cluster));

    assert_status(run, 1);
    assert_contains(run->err, "needs 3, and 2 of the cluster's 2 are free");
    assert_string_equal(run->out, "");
    assert_int_equal(cluster_count(cluster, "jobs-running"), 0);
}

static void a_detached_run_reports_a_job_that_cannot_start(void **state)
{
    struct cluster *cluster = start(*state);
    struct command *run = SKINK(cluster, "run", "-d", word_count(*state), "--input", "absent.txt");

    assert_status(run, 1);
    assert_contains(run->err, scene_path(*state, "absent.txt"));
    assert_int_equal(cluster_count(cluster, "jobs-running"), 0);
}

static void a_wrong_token_is_refused(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *run;

    assert_status(RUN(scene, "sh", "-c", "umask 077; echo not-the-token-at-all > other"), 0);
    run = SKINK(cluster, "run", "-Drest.token-file=other", probe(cluster));
    assert_status(run, 1);
    assert_contains(run->err, "refuses the token");
    assert_contains(run->err, "rest.token-file");
    assert_null(strstr(run->err, "not-the-token"));
}

static void the_status_tells_a_monitor_when_a_part_is_missing(void **state)
{
    struct cluster *cluster = start(*state);
    struct command *command = SKINK(cluster, "cluster", "status");

    assert_status(command, 0);
    assert_contains(command->out, "Health:      healthy\n");
    assert_contains(command->out, "2 of 2 slots free\n");
    command = SKINK(cluster, "cluster", "step-down");
    assert_status(command, 1);
    assert_contains(command->err, "standby");

    process_kill(&cluster->taskmanagers[0]->process);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == 0);
    command = SKINK(cluster, "cluster", "status");
    assert_status(command, 1);
    assert_contains(command->out, "Problem:     there is no TaskManager\n");
}

/* ---- A job that misbehaves, beside another on the same TaskManager ---- */

static struct command *start_neighbour(struct cluster *cluster)
{
    struct command *run =
        START(cluster, "run", probe(cluster), "--until", "stop", "--opens", "opens");

    WAIT_UNTIL(file_contains(run->out_path, "(0,0,0)"));
    return run;
}

static void assert_undisturbed(struct scene *scene, struct command *neighbour)
{
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, neighbour), 0);
    assert_ticks_exact(neighbour->out, 1);
    assert_string_equal(neighbour->err, "");
    assert_int_equal(size_of(scene, "opens"), 1);
}

static void a_segfault_is_reported_at_once_and_loses_nothing(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *neighbour = start_neighbour(cluster);
    struct command *run = START(cluster, "run", probe(cluster), "--until", "enough", "--output",
                                "out", "--fault", "crash", "--when", "now");
    int64_t struck_ns;

    await_checkpoint(cluster, job_id_of(scene, run));
    struck_ns = clock_monotonic_ns();
    scene_write(scene, "now", "");
    WAIT_UNTIL(file_contains(run->err_path, "SIGSEGV"));
    assert_in_range(elapsed_ms(struck_ns), 0, PROMISED_MS);

    WAIT_UNTIL(file_contains(run->err_path, "running again"));
    scene_write(scene, "enough", "");
    assert_status(scene_finish(scene, run), 0);
    assert_contains(run->err, "operator \"Fragile\"");
    assert_contains(run->err, ".so("); /* the backtrace */
    assert_contains(run->err, "restart 1");
    assert_ticks_exact(committed(scene, "out"), 1);
    assert_undisturbed(scene, neighbour);
}

static void a_job_that_spins_is_cancelled_at_once(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *neighbour = start_neighbour(cluster);
    const char *id = job_id_of(scene, SKINK(cluster, "run", "-d", probe(cluster), "--until",
                                            "never", "--fault", "spin", "--when", "now"));
    int64_t asked_ns;

    scene_write(scene, "now", "spin");
    WAIT_UNTIL(size_of(scene, "now") == 0);
    asked_ns = clock_monotonic_ns();
    assert_status(SKINK(cluster, "cancel", id), 0);
    assert_in_range(elapsed_ms(asked_ns), 0, PROMISED_MS);
    assert_undisturbed(scene, neighbour);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_detached_job_is_listed_and_cancelled),
        SCENE_TEST(only_a_job_that_runs_can_be_cancelled),
        SCENE_TEST(an_attached_run_fails_when_its_job_is_cancelled),
        SCENE_TEST(ctrl_c_leaves_the_job_running_unless_told_otherwise),
        SCENE_TEST(an_attached_run_ends_with_the_only_jobmanager),
        SCENE_TEST(too_few_slots_says_how_many),
        SCENE_TEST(a_detached_run_reports_a_job_that_cannot_start),
        SCENE_TEST(a_wrong_token_is_refused),
        SCENE_TEST(the_status_tells_a_monitor_when_a_part_is_missing),
        SCENE_TEST(a_segfault_is_reported_at_once_and_loses_nothing),
        SCENE_TEST(a_job_that_spins_is_cancelled_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
