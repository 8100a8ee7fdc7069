/* Application mode, per-job mode and the local driver, on real processes. */
#include <signal.h>

#include "tests/cli/probing.h"

#define PRINTED_ADDRESS "JobManager Web Interface: http://"

static const char *steps(struct scene *scene)
{
    return scene_built(scene, "tests/deploy/jobs/.libs/steps.so");
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

static const char *address_in(struct scene *scene, const char *output)
{
    const char *at = strstr(output, PRINTED_ADDRESS);

    assert_non_null(at);
    at += strlen(PRINTED_ADDRESS);
    return scene_printf(scene, "%.*s", (int)strcspn(at, "\n"), at);
}

static void an_application_runs_its_jobs_and_takes_its_cluster_along(void **state)
{
    struct scene *scene = *state;
    struct command *run = ALONE(scene, "run-application", "-t", "local-application", "-c",
                                "two_jobs", test_job(scene, "probe"));

    assert_status(run, 0);
    assert_int_equal(occurrences(run->out, "Job has been submitted"), 2);
    assert_contains(run->out, "41\n");
    assert_contains(run->out, "42\n");
    assert_string_equal(run->err, "");
    assert_status(ALONE(scene, "list", "-m", address_in(scene, run->out)), 1);
    assert_string_equal(RUN(scene, "ls", "-A", "tmp")->out, "");
}

static void a_failure_shows_in_the_exit_status(void **state)
{
    struct scene *scene = *state;
    struct command *run = ALONE(scene, "run-application", "-t", "local-application",
                                "-Drestart-strategy.type=none", steps(scene), "--first", "-1");

    assert_status(run, 1);
    assert_contains(run->err, "out of luck");
    assert_contains(run->err, "the application has failed");
    run = ALONE(scene, "run-application", "-t", "local-application", "-c", "dies", steps(scene));
    assert_status(run, 1);
    assert_contains(run->err, "the entry function was killed by SIGUSR1");
    run = ALONE(scene, "run-application", "-t", "local-application", test_job(scene, "no_job"));
    assert_status(run, 1);
    assert_contains(run->err, "is not a job");
}

static void a_target_of_the_wrong_mode_is_refused(void **state)
{
    struct scene *scene = *state;
    struct command *run = ALONE(scene, "run-application", word_count(scene));

    assert_status(run, 2);
    assert_contains(run->err, "-t local-application");
    run = ALONE(scene, "run", "-Dexecution.target=local-application", word_count(scene));
    assert_status(run, 2);
    assert_contains(run->err, "run-application");
    assert_contains(ALONE(scene, "list", "-t", "local-per-job")->err, "no fixed address");
}

static void each_job_gets_a_cluster_of_its_size(void **state)
{
    struct scene *scene = *state;
    struct command *run =
        ALONE(scene, "run", "-t", "local-per-job", "-p", "3", "-Dtaskmanager.numberOfTaskSlots=2",
              "-Denv.log.level=info", test_job(scene, "probe"), "--count", "50", "--output", "out");

    assert_status(run, 0);
    assert_int_equal(assert_ticks_exact(committed(scene, "out"), 3), 150);
    assert_int_equal(occurrences(run->err, "has registered"), 2);
    assert_string_equal(RUN(scene, "ls", "-A", "tmp")->out, "");
}

static void a_detached_cluster_lives_for_its_job_alone(void **state)
{
    struct scene *scene = *state;
    struct command *other, *run = ALONE(scene, "run", "-t", "local-per-job", "-d",
                                        test_job(scene, "probe"), "--until", "end");
    const char *address, *log;

    assert_status(run, 0);
    address = address_in(scene, run->out);
    log = strchr(run->err, '/');
    log = scene_printf(scene, "%.*s", (int)strcspn(log, "\n"), log);
    other = ALONE(scene, "run", "-m", address, word_count(scene));
    run = ALONE(scene, "list", "--json", "-m", address);
    scene_write(scene, "end", "");
    WAIT_UNTIL(file_contains(log, "the JobManager has stopped"));
    assert_contains(other->err, "takes no other");
    assert_contains(run->out, "\"name\": \"Probe\"");
    assert_true(file_contains(log, "the job has finished"));
}

static size_t count_children(pid_t parent, struct buffer *children)
{
    children->size = 0;
    process_children(parent, children);
    return BUFFER_COUNT(children, pid_t);
}

static void the_driver_replaces_lost_taskmanagers_and_returns_idle_ones(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(
        scene, &(struct cluster_plan){.jobmanagers = 1,
                                      .lines = WORDS("resourcemanager.driver: local",
                                                     "resourcemanager.taskmanager-timeout: 0")});
    pid_t jobmanager = cluster->jobmanagers[0]->process.pid;
    struct command *run = START(cluster, "run", "-p", "2", test_job(scene, "probe"), "--until",
                                "end", "--output", "out", "--opens", "opens");
    struct buffer children = {0};

    for (size_t round = 1; round <= 3; round++) {
        WAIT_UNTIL(size_of(scene, "opens") > round && cluster_count(cluster, "taskmanagers") == 2 &&
                   job_is(cluster, job_id_of(scene, run), "RUNNING"));
        WAIT_UNTIL(count_children(jobmanager, &children) == 2);
        if (round == 3)
            break;
        kill(*BUFFER_ITEMS(&children, pid_t), SIGKILL);
        WAIT_UNTIL(occurrences(scene_read(scene, cluster->jobmanagers[0]->log), "has registered") >=
                   2 + round);
    }
    buffer_free(&children);
    assert_status(SKINK(cluster, "rescale", job_id_of(scene, run), "-p", "3"), 0);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == 3 &&
               job_is(cluster, job_id_of(scene, run), "RUNNING"));
    scene_write(scene, "end", "");
    assert_status(scene_finish(scene, run), 0);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == 0);
}

static struct command *start_application(struct cluster *cluster, const char *first)
{
    return START(cluster, "standalone-job", "-Drest.port=0", steps(cluster->scene), "--first",
                 first);
}

static void await_job(struct command *jobmanager, const char *name)
{
    WAIT_UNTIL(file_contains(jobmanager->err_path, name));
}

static void a_takeover_neither_repeats_nor_loses_a_job(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){.zookeepers = 1});
    struct command *first = start_application(cluster, "1"), *second, *third, *again;
    struct command *taskmanager = START(cluster, "taskmanager");

    scene_write(scene, "go-1", "");
    await_job(first, "(Two) is accepted");
    second = start_application(cluster, "1");
    process_signal(&first->process, SIGKILL);
    await_job(second, "calling the entry function");
    third = start_application(cluster, "1");
    WAIT_UNTIL(strstr(SKINK(cluster, "cluster", "status")->out, "Standby:") != NULL);
    scene_write(scene, "go-2", "");
    scene_write(scene, "go-3", "");

    assert_status(scene_finish(scene, second), 0);
    assert_status(scene_finish(scene, third), 0);
    assert_status(scene_finish(scene, taskmanager), 0);
    assert_int_equal(occurrences(second->err, "is accepted"), 1);
    assert_contains(second->err, "(Three) is accepted");
    assert_int_equal(strlen(committed(scene, "out")), strlen("1\n2\n3\n"));
    assert_string_equal(scene_read(scene, scene_path(scene, "calls")),
                        scene_printf(scene, "%d\n%d\n", first->process.pid, second->process.pid));

    again = scene_finish(scene, start_application(cluster, "1"));
    assert_status(again, 0);
    assert_contains(again->err, "is not run again");

    /* With other arguments it is another application, and SIGTERM is not its end. */
    again = start_application(cluster, "4");
    START(cluster, "taskmanager");
    await_job(again, "(One) is accepted");
    process_signal(&again->process, SIGTERM);
    assert_status(scene_finish(scene, again), 128 + SIGTERM);

    /* Nor does yet another take that unfinished job for its own. */
    again = scene_finish(scene, start_application(cluster, "7"));
    assert_status(again, 1);
    assert_contains(again->err, "(One), which is not this command's");
}

static void a_cancelled_application_ends_in_peace(void **state)
{
    static const char id[] = "000000000000000000000000000000ab";
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){0});
    struct command *jobmanager = START(cluster, "standalone-job", "-Dresourcemanager.driver=local",
                                       "-jid", id, steps(scene));

    await_job(jobmanager, "(One) is accepted");
    WAIT_UNTIL(strstr(RUN(scene, "curl", "-s", "--noproxy", "*", "-H",
                          scene_printf(scene, "Authorization: Bearer %s", cluster->token),
                          scene_printf(scene, "127.0.0.1:%u/jobmanager/stdout",
                                       cluster->sandbox->rest.number))
                          ->out,
                      id) != NULL);
    assert_status(SKINK(cluster, "cancel", id), 0);
    assert_status(scene_finish(scene, jobmanager), 0);
    assert_contains(jobmanager->err, "the application was cancelled");
    assert_null(strstr(jobmanager->err, "(Two)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(an_application_runs_its_jobs_and_takes_its_cluster_along),
        SCENE_TEST(a_failure_shows_in_the_exit_status),
        SCENE_TEST(a_target_of_the_wrong_mode_is_refused),
        SCENE_TEST(each_job_gets_a_cluster_of_its_size),
        SCENE_TEST(a_detached_cluster_lives_for_its_job_alone),
        SCENE_TEST(the_driver_replaces_lost_taskmanagers_and_returns_idle_ones),
        SCENE_TEST(a_takeover_neither_repeats_nor_loses_a_job),
        SCENE_TEST(a_cancelled_application_ends_in_peace),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
