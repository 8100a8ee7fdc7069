/* `skink drill --live` on a cluster of the test's own, with a command in the place of ssh. */
#include <signal.h>

#include "tests/support/cluster.h"

enum { DRILL_TIMEOUT_S = 300 };

static struct cluster *start_cluster(struct scene *scene, size_t jobmanagers)
{
    scene_write(scene, "via.sh", "shift\nexec \"$@\"\n");
    scene_write(scene, "start.sh", "echo \"$@\" >>started\n");
    return cluster_start(scene, &(struct cluster_plan){1, jobmanagers, 2, NULL});
}

#define LIVE "drill", "--live", "--via", "sh via.sh"

/* Until the drill ends, starts each daemon again that the drill has asked for. */
static struct command *serve(struct cluster *cluster, struct command *drill)
{
    const char *started = scene_path(cluster->scene, "started");
    int64_t deadline = clock_monotonic_ns() + DRILL_TIMEOUT_S * NS_PER_SECOND;
    struct error error;

    while (!process_wait(&drill->process, 20) && clock_monotonic_ns() < deadline) {
        if (file_contains(started, " zookeeper "))
            REQUIRE(ensemble_start(cluster->sandbox->ensemble, &error) == 0, &error);
        for (size_t i = 0; i < cluster->sandbox->daemon_count; i++) {
            struct sandbox_daemon *daemon = &cluster->sandbox->daemons[i];

            if (process_wait(&daemon->process, 0) &&
                file_contains(started,
                              scene_printf(cluster->scene, "manager %u\n", daemon->port.number)))
                cluster_restart(cluster, daemon);
        }
    }
    return scene_finish(cluster->scene, drill);
}

static void it_drills_a_cluster_that_has_no_spare_slot(void **state)
{
    struct cluster *cluster = start_cluster(*state, 2);
    struct command *drill;

    /* The standby's old session lingers, and must not count as a third JobManager. */
    WAIT_UNTIL(SKINK(cluster, "cluster", "status")->status == 0);
    process_kill(&cluster->jobmanagers[1]->process);
    cluster_restart(cluster, cluster->jobmanagers[1]);
    WAIT_UNTIL(cluster_get(cluster, cluster->jobmanagers[1], "/overview") != NULL);
    drill = cluster_client(
        cluster, WORDS(LIVE, "--start", "sh start.sh", "--yes", "--faults",
                       "kill-leader,stop-taskmanager,freeze-worker,freeze-standby,lose-quorum"));

    assert_status(serve(cluster, drill), 0);
    assert_contains(drill->out, "PASSED: 5 of 5 faults survived");
    assert_contains(scene_read(*state, scene_path(*state, "started")), "127.0.0.1 jobmanager ");
    assert_int_equal(cluster_count(cluster, "jobs-finished"), 1);
    assert_string_equal(RUN(*state, "find", "cluster/storage", "-name", "drill-*")->out, "");
}

static void it_shows_the_plan_and_does_nothing_without_a_yes(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, 2);
    struct command *drill = SKINK(cluster, LIVE);
    const char *const typed =
        "echo \"$1\" | \"$0\" drill --live --via 'sh via.sh' --faults kill-worker";

    assert_status(drill, 2);
    assert_contains(drill->out,
                    scene_printf(scene, ":%u (leader)", cluster->jobmanagers[0]->port.number));
    assert_contains(drill->out, "freeze-taskmanager");
    assert_null(strstr(drill->out, "kill-all"));
    assert_contains(drill->err, "nothing was done");

    drill = scene_start(scene, cluster->sandbox->variables,
                        WORDS("sh", "-c", typed, cluster->sandbox->program, "no"));
    assert_status(scene_finish(scene, drill), 2);
    assert_int_equal(json_array_size(json_object_get(cluster_get(cluster, NULL, "/jobs"), "jobs")),
                     0);
    drill = scene_start(scene, cluster->sandbox->variables,
                        WORDS("sh", "-c", typed, cluster->sandbox->program, "yes"));
    assert_status(scene_finish(scene, drill), 0);
}

static void it_refuses_a_plan_that_does_not_fit(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, 1);
    const char *port = scene_printf(scene, "%u", cluster->jobmanagers[0]->port.number);
    struct command *command = SKINK(cluster, LIVE, "--yes");

    assert_status(command, 2);
    assert_contains(command->err, "no standby");
    command =
        SKINK(cluster, "drill", "--live", "--via", "false", "--yes", "--faults", "kill-worker");
    assert_status(command, 2);
    assert_contains(command->err, "cannot find the taskmanager at 127.0.0.1:");

    command = RUN(scene, "sh", scene_installed(scene, "lib/skink/drill/inject.sh"), "kill",
                  "taskmanager", port);
    assert_status(command, 1);
    assert_contains(command->out, "is no taskmanager");
    assert_int_equal(cluster_count(cluster, "taskmanagers"), 2);
}

static void an_interrupt_wakes_the_victim_and_ends_the_canary(void **state)
{
    struct cluster *cluster = start_cluster(*state, 2);
    struct command *drill =
        cluster_client(cluster, WORDS(LIVE, "--yes", "--faults", "freeze-leader,kill-leader"));

    WAIT_UNTIL(file_contains(drill->out_path, "freeze jobmanager"));
    process_signal(&drill->process, SIGINT);
    assert_status(scene_finish(*state, drill), 1);
    assert_contains(drill->out, "interrupted");
    assert_null(strstr(drill->out, "kill jobmanager"));
    WAIT_UNTIL(cluster_get(cluster, cluster->jobmanagers[0], "/overview") != NULL);
    assert_int_equal(cluster_count(cluster, "jobs-running"), 0);
}

static void a_daemon_that_stays_away_and_a_leaked_file_are_misses(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, 2);
    struct command *drill = cluster_client(
        cluster, WORDS(LIVE, "--yes", "--patience", "5s", "--faults", "stop-standby"));
    const char *id;

    WAIT_UNTIL(file_contains(drill->out_path, "stop jobmanager"));
    id = strstr(scene_read(scene, drill->out_path), "as job ") + strlen("as job ");
    scene_write(scene, scene_printf(scene, "cluster/storage/%.32s-forgotten", id), "");
    assert_status(scene_finish(scene, drill), 1);
    assert_contains(drill->out, "there are 0 standbys in place of 1");
    assert_contains(drill->out, "MISS  leaked files");
    assert_contains(drill->out, "ok    exactly once");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_drills_a_cluster_that_has_no_spare_slot),
        SCENE_TEST(it_shows_the_plan_and_does_nothing_without_a_yes),
        SCENE_TEST(it_refuses_a_plan_that_does_not_fit),
        SCENE_TEST(an_interrupt_wakes_the_victim_and_ends_the_canary),
        SCENE_TEST(a_daemon_that_stays_away_and_a_leaked_file_are_misses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
