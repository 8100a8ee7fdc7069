/* start-cluster.sh and stop-cluster.sh, in a copy of the installation. */
#include <signal.h>

#include "tests/support/scene.h"

/* Awkward for a script. */
#define PREFIX "my $prefix"

#define RUN_FOLDER "state/skink/cluster"

#define START(scene, program, ...) \
    scene_start(scene, NULL, WORDS(scene_path(scene, PREFIX "/bin/" program), __VA_ARGS__))
#define CALL(scene, ...) scene_finish(scene, START(scene, __VA_ARGS__))

/* The daemons are no children of the test, so that the scene cannot clear them away by itself. */
static void stop_cluster(void *arg)
{
    struct scene *scene = arg;
    const char *script =
        arena_printf(&scene->arena, "%s/" PREFIX "/bin/stop-cluster.sh", scene->folder).ptr;
    const char *state = arena_printf(&scene->arena, "XDG_STATE_HOME=%s/state", scene->folder).ptr;
    struct process process = {0};
    struct error error;

    if (process_start(&process,
                      &(struct process_spec){.words = WORDS(script), .variables = WORDS(state)},
                      &error) == 0)
        process_wait(&process, PATIENCE_MS);
}

/* Its own config.yaml has free ports, and nothing else. */
static void install(struct scene *scene)
{
    assert_status(RUN(scene, "cp", "-a", scene_installed(scene, "."), PREFIX), 0);
    scene_write(scene, PREFIX "/etc/skink/config.yaml",
                scene_printf(scene, "rest.port: %u\njobmanager.rpc.port: %u\n", scene_port(scene),
                             scene_port(scene)));
    scene_defer(scene, stop_cluster, scene);
}

static pid_t pid_of(struct scene *scene, const char *daemon)
{
    const char *path = scene_printf(scene, "%s/" RUN_FOLDER "/%s.pid", scene->folder, daemon);

    return (pid_t)strtol(scene_read(scene, path), NULL, 10);
}

static void a_cluster_starts_runs_a_job_and_stops(void **state)
{
    struct scene *scene = *state;
    pid_t jobmanager, taskmanager;

    install(scene);
    assert_status(CALL(scene, "start-cluster.sh", "-Dtaskmanager.numberOfTaskSlots=2"), 0);
    assert_contains(CALL(scene, "skink", "cluster", "status")->out, "2 of 2 slots free");
    assert_contains(CALL(scene, "skink", "run", "-p", "2", "WordCount.so")->out, "(be,4)");
    jobmanager = pid_of(scene, "jobmanager");
    taskmanager = pid_of(scene, "taskmanager");
    assert_true(process_is_alive(jobmanager) && process_is_alive(taskmanager));

    assert_contains(CALL(scene, "stop-cluster.sh", NULL)->out, "has stopped");
    assert_false(process_is_alive(jobmanager) || process_is_alive(taskmanager));
    assert_contains(CALL(scene, "stop-cluster.sh", NULL)->out, "No cluster");
}

static void of_two_starts_one_wins(void **state)
{
    struct scene *scene = *state;
    struct command *one, *other;

    install(scene);
    one = START(scene, "start-cluster.sh", NULL);
    other = CALL(scene, "start-cluster.sh", NULL);
    scene_finish(scene, one);
    assert_int_equal(one->status + other->status, 1);
    assert_contains(one->status != 0 ? one->err : other->err, "running already");
}

static void a_daemon_that_cannot_start_leaves_nothing_running(void **state)
{
    struct scene *scene = *state;
    struct command *start;

    install(scene);
    start = CALL(scene, "start-cluster.sh", "-Dio.tmp.dirs=/dev/null/tmp");
    assert_status(start, 1);
    assert_contains(start->err, "/dev/null");
    assert_contains(start->err, "the TaskManager did not start");
    assert_status(CALL(scene, "skink", "cluster", "status", "-Drest.connection-timeout=1"), 2);
}

static void a_cluster_started_by_hand_is_not_mistaken_for_the_new_one(void **state)
{
    struct scene *scene = *state;

    install(scene);
    START(scene, "skink", "jobmanager");
    WAIT_UNTIL(CALL(scene, "skink", "cluster", "status")->status == 1);
    assert_contains(CALL(scene, "start-cluster.sh", NULL)->err, "another cluster answers");
}

static void a_stale_pid_file_harms_nobody(void **state)
{
    struct scene *scene = *state;
    struct command *bystander = scene_start(scene, NULL, WORDS("sleep", "600"));
    const char *boot = scene_read(scene, "/proc/sys/kernel/random/boot_id");

    install(scene);
    scene_write(scene, RUN_FOLDER "/jobmanager.pid",
                scene_printf(scene, "%d 1 %s", bystander->process.pid, boot));
    scene_write(scene, RUN_FOLDER "/taskmanager.pid",
                scene_printf(scene, "%d\n", bystander->process.pid));
    assert_contains(CALL(scene, "stop-cluster.sh", NULL)->out, "No cluster");
    assert_false(process_wait(&bystander->process, 0));
}

static void a_killed_cluster_can_be_started_again(void **state)
{
    struct scene *scene = *state;
    static const char *const daemons[] = {"jobmanager", "taskmanager"};

    install(scene);
    assert_status(CALL(scene, "start-cluster.sh", NULL), 0);
    for (size_t i = 0; i < COUNT_OF(daemons); i++) {
        pid_t pid = pid_of(scene, daemons[i]);

        assert_true(pid > 1 && kill(pid, SIGKILL) == 0);
        WAIT_UNTIL(!process_is_alive(pid));
    }
    assert_status(CALL(scene, "start-cluster.sh", NULL), 0);
    assert_status(CALL(scene, "skink", "cluster", "status"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_cluster_starts_runs_a_job_and_stops),
        SCENE_TEST(of_two_starts_one_wins),
        SCENE_TEST(a_daemon_that_cannot_start_leaves_nothing_running),
        SCENE_TEST(a_cluster_started_by_hand_is_not_mistaken_for_the_new_one),
        SCENE_TEST(a_stale_pid_file_harms_nobody),
        SCENE_TEST(a_killed_cluster_can_be_started_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
