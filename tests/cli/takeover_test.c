/* Jobs and clients while JobManagers and TaskManagers come and go, with a real ZooKeeper. */
#include <signal.h>

#include "config/secret.h"
#include "tests/cli/probing.h"

static struct cluster *start(struct scene *scene)
{
    return cluster_start(
        scene, &(struct cluster_plan){.zookeepers = 1,
                                      .jobmanagers = 2,
                                      .taskmanagers = 2,
                                      .lines = WORDS("execution.checkpointing.interval: 50 ms")});
}

static const char *probe(struct cluster *cluster)
{
    return test_job(cluster->scene, "probe");
}

/* Waits until there is a standby, and returns the leader. */
static struct sandbox_daemon *settled_leader(struct cluster *cluster)
{
    const json_t *status = NULL;
    const char *address;

    WAIT_UNTIL(
        strcmp(json_text_at(status = cluster_get(cluster, NULL, "/cluster/status"), "health"),
               "healthy") == 0);
    address = json_text_at(json_object_get(status, "leader"), "rest-address");
    return cluster->jobmanagers[strtol(strchr(address, ':') + 1, NULL, 10) !=
                                cluster->jobmanagers[0]->port.number];
}

static void await_output(struct command *run, struct scene *scene)
{
    const char *name = strrchr(run->out_path, '/') + 1;
    size_t before = size_of(scene, name);

    WAIT_UNTIL(size_of(scene, name) > before + 200);
}

static void no_task_and_no_client_notices_a_change_of_leader(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *run =
        START(cluster, "run", "-p", "2", probe(cluster), "--until", "stop", "--opens", "opens");
    const char *id = job_id_of(scene, run);
    static const int signals[] = {SIGKILL, SIGTERM, 0};

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sandbox_daemon *leader;

        await_checkpoint(cluster, id);
        leader = settled_leader(cluster);
        if (signals[i] != 0) {
            process_signal(&leader->process, signals[i]);
            assert_true(process_wait(&leader->process, PATIENCE_MS));
            assert_int_equal(leader->process.status, signals[i] == SIGKILL ? 128 + SIGKILL : 0);
            await_checkpoint(cluster, id);
            cluster_restart(cluster, leader);
        } else {
            assert_contains(SKINK(cluster, "cluster", "step-down")->out, "in epoch 4.");
        }
        assert_ptr_not_equal(settled_leader(cluster), leader);
        await_output(run, scene);
    }
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    assert_ticks_exact(run->out, 2);
    assert_string_equal(run->err, "");
    assert_int_equal(size_of(scene, "opens"), 2);
}

static void a_flood_of_output_crosses_a_takeover_whole(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *run =
        START(cluster, "run", "-p", "2", probe(cluster), "--count", "1000000", "--until", "stop");

    await_output(run, scene);
    process_kill(&cluster->jobmanagers[0]->process);
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    assert_true(assert_ticks_exact(run->out, 2) >= 2000000);
}

static void a_client_and_a_standby_leave_a_frozen_leader(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    const char *standby = scene_printf(scene, "127.0.0.1:%u", cluster->jobmanagers[1]->port.number);
    struct command *runs[] = {
        START(cluster, "run", probe(cluster), "--until", "stop"),
        START(cluster, "run", "-m", standby, probe(cluster), "--until", "stop")};

    for (size_t i = 0; i < COUNT_OF(runs); i++)
        await_output(runs[i], scene);
    process_signal(&cluster->jobmanagers[0]->process, SIGSTOP);
    scene_write(scene, "stop", "");
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_status(scene_finish(scene, runs[i]), 0);
        assert_ticks_exact(runs[i]->out, 1);
    }
}

static void a_submission_that_is_repeated_across_a_takeover_runs_once(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct process *zookeeper = &cluster->sandbox->ensemble->servers[0].process;
    const char *standby = scene_printf(scene, "127.0.0.1:%u", cluster->jobmanagers[1]->port.number);
    struct command *run;

    /* The leader stores the job's files and sends its record, but never hears the outcome. */
    settled_leader(cluster);
    process_signal(zookeeper, SIGSTOP);
    run = START(cluster, "run", "-m", standby, probe(cluster), "--opens", "opens");
    WAIT_UNTIL(RUN(scene, "find", "cluster", "-path", "*/storage/*", "-type", "f")->out[0] != '\0');
    process_kill(&cluster->jobmanagers[0]->process);
    process_signal(zookeeper, SIGCONT);

    assert_status(scene_finish(scene, run), 0);
    assert_ticks_exact(run->out, 1);
    assert_int_equal(json_array_size(json_object_get(cluster_get(cluster, NULL, "/jobs"), "jobs")),
                     1);
    assert_int_equal(size_of(scene, "opens"), 1);
}

static void the_status_shows_every_part(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    const char *id = job_id_of(
        scene, SKINK(cluster, "run", "-d", probe(cluster), "--until", "never", "--output", "out"));
    const char *leader = scene_printf(scene, "127.0.0.1:%u", settled_leader(cluster)->port.number);
    struct command *command;

    await_checkpoint(cluster, id);
    command = SKINK(cluster, "cluster", "status");
    assert_status(command, 0);
    assert_contains(command->out,
                    scene_printf(scene, "(REST %s)\nEpoch:       1\nStandby:", leader));
    assert_contains(command->out, "ZooKeeper:   connected\nTaskManager:");
    assert_contains(command->out, scene_printf(scene, "%s Probe (RUNNING), last checkpoint", id));

    process_kill(&cluster->sandbox->ensemble->servers[0].process);
    WAIT_UNTIL((command = SKINK(cluster, "cluster", "status", "--json", "-m", leader))->status ==
               1);
    assert_contains(command->out, "\"zookeeper\": \"disconnected\"");
}

static void a_client_says_why_zookeeper_shows_it_no_leader(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *stranger, *elsewhere;
    struct error error;

    REQUIRE(secret_make_file(scene_path(scene, "other"), &error) == 0, &error);
    stranger = START(cluster, "list", "-Dsecurity.secret-file=other");
    elsewhere = START(cluster, "list", "-Dhigh-availability.cluster-id=elsewhere");
    assert_status(scene_finish(scene, stranger), 1);
    assert_contains(stranger->err, "secret");
    assert_status(scene_finish(scene, elsewhere), 1);
    assert_contains(elsewhere->err, "knows of no leading JobManager");
}

static void a_taskmanager_told_to_stop_takes_a_checkpoint_first(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct command *run =
        START(cluster, "run", "-p", "2", "-Dexecution.checkpointing.interval=1h",
              "-Drestart-strategy.type=none", probe(cluster), "--until", "stop", "--output", "out");
    const char *id = job_id_of(scene, run);
    struct sandbox_daemon *leaving = cluster->taskmanagers[0];

    WAIT_UNTIL(job_is(cluster, id, "RUNNING"));
    assert_int_equal(latest_checkpoint(cluster, id), 0);
    process_signal(&leaving->process, SIGTERM);
    assert_true(process_wait(&leaving->process, PATIENCE_MS));
    assert_int_equal(leaving->process.status, 0);
    assert_true(latest_checkpoint(cluster, id) > 0);

    cluster_restart(cluster, leaving);
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    assert_ticks_exact(committed(scene, "out"), 2);
}

static void after_all_is_killed_running_jobs_resume_and_ended_ones_do_not(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene);
    struct sandbox *sandbox = cluster->sandbox;
    const char *finished =
        job_id_of(scene, SKINK(cluster, "run", probe(cluster), "--opens", "ended"));
    const char *cancelled = job_id_of(
        scene, SKINK(cluster, "run", "-d", probe(cluster), "--until", "never", "--opens", "ended"));
    struct command *run;
    struct error error;

    assert_status(SKINK(cluster, "cancel", cancelled), 0);
    run = START(cluster, "run", "-p", "2", probe(cluster), "--until", "stop", "--output", "out");
    await_checkpoint(cluster, job_id_of(scene, run));

    process_kill(&sandbox->ensemble->servers[0].process);
    for (size_t i = 0; i < sandbox->daemon_count; i++)
        process_kill(&sandbox->daemons[i].process);
    REQUIRE(ensemble_start(sandbox->ensemble, &error) == 0, &error);
    for (size_t i = 0; i < sandbox->daemon_count; i++)
        cluster_restart(cluster, &sandbox->daemons[i]);

    await_checkpoint(cluster, job_id_of(scene, run));
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    assert_ticks_exact(committed(scene, "out"), 2);
    assert_true(job_is(cluster, finished, "FINISHED"));
    assert_true(job_is(cluster, cancelled, "CANCELED"));
    assert_int_equal(size_of(scene, "ended"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(no_task_and_no_client_notices_a_change_of_leader),
        SCENE_TEST(a_flood_of_output_crosses_a_takeover_whole),
        SCENE_TEST(a_client_and_a_standby_leave_a_frozen_leader),
        SCENE_TEST(a_submission_that_is_repeated_across_a_takeover_runs_once),
        SCENE_TEST(the_status_shows_every_part),
        SCENE_TEST(a_client_says_why_zookeeper_shows_it_no_leader),
        SCENE_TEST(a_taskmanager_told_to_stop_takes_a_checkpoint_first),
        SCENE_TEST(after_all_is_killed_running_jobs_resume_and_ended_ones_do_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
