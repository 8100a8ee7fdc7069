/* The init scripts on one machine, in a copy of the installation. */
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "tests/support/scene.h"

/* Awkward for a script. */
#define PREFIX "my $prefix"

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

static const char *pid_file(struct scene *scene, const char *daemon)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host);
    return scene_printf(scene, "state/skink/cluster/%s/%s.pid", host, daemon);
}

static pid_t pid_of(struct scene *scene, const char *daemon)
{
    return (pid_t)strtol(scene_read(scene, scene_path(scene, pid_file(scene, daemon))), NULL, 10);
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

static void two_starts_make_one_cluster(void **state)
{
    struct scene *scene = *state;
    struct command *one, *other;

    install(scene);
    one = START(scene, "start-cluster.sh", NULL);
    other = CALL(scene, "start-cluster.sh", NULL);
    scene_finish(scene, one);
    assert_status(one, 0);
    assert_status(other, 0);
    assert_contains(scene_printf(scene, "%s%s", one->out, other->out),
                    "jobmanager is running already");
    assert_null(strstr(CALL(scene, "taskmanager.sh", "status")->out, "taskmanager-2"));
}

static void the_scripts_have_the_exit_codes_of_the_lsb(void **state)
{
    struct scene *scene = *state;
    pid_t pid;

    install(scene);
    assert_status(CALL(scene, "jobmanager.sh", "status"), 3);
    assert_status(CALL(scene, "jobmanager.sh", "stop"), 0);
    assert_status(CALL(scene, "jobmanager.sh", "begin"), 2);
    assert_status(CALL(scene, "jobmanager.sh", "start", "-Drest.port=many"), 6);
    assert_status(CALL(scene, "start-zookeeper-quorum.sh", NULL), 6);
    assert_status(CALL(scene, "jobmanager.sh", "restart"), 0);
    assert_status(CALL(scene, "jobmanager.sh", "start"), 0);
    assert_contains(CALL(scene, "jobmanager.sh", "status")->out, "(leader, epoch 1)");

    pid = pid_of(scene, "jobmanager");
    assert_true(pid > 1 && kill(pid, SIGKILL) == 0);
    WAIT_UNTIL(!process_is_alive(pid));
    assert_status(CALL(scene, "jobmanager.sh", "status"), 1);
    assert_status(CALL(scene, "jobmanager.sh", "restart"), 0);

    /* A config that was broken meanwhile is no reason to leave it running. */
    scene_write(scene, PREFIX "/etc/skink/config.yaml", "rest.port: many\n");
    assert_status(CALL(scene, "jobmanager.sh", "restart"), 6);
    assert_contains(CALL(scene, "stop-cluster.sh", NULL)->out, "jobmanager has stopped");
}

static void taskmanagers_follow_the_workers_file_and_each_start_adds_one(void **state)
{
    struct scene *scene = *state;
    const char *workers = PREFIX "/etc/skink/workers";

    install(scene);
    scene_write(scene, workers, "localhost\n-oProxyCommand=true\n");
    assert_status(CALL(scene, "start-cluster.sh", NULL), 6);
    scene_write(scene, workers, "# two here\r\nlocalhost\r\n\r\nrack/localhost # again");
    assert_contains(CALL(scene, "start-cluster.sh", NULL)->out, "taskmanager-2 is ready");
    assert_contains(CALL(scene, "taskmanager.sh", "start")->out, "taskmanager-3 is ready");
    assert_string_equal(CALL(scene, "taskmanager.sh", "stop")->out, "taskmanager-3 has stopped.\n");
    assert_status(CALL(scene, "taskmanager.sh", "stop-all"), 0);
    assert_status(CALL(scene, "taskmanager.sh", "status"), 3);
}

static void a_daemon_that_cannot_start_leaves_nothing_running(void **state)
{
    struct scene *scene = *state;
    struct command *start;

    install(scene);
    start = CALL(scene, "start-cluster.sh", "-Dtaskmanager.bind-host=192.0.2.1");
    assert_status(start, 1);
    assert_contains(start->err, "192.0.2.1");
    assert_contains(start->err, "taskmanager did not start");
    assert_status(CALL(scene, "skink", "cluster", "status", "-Drest.connection-timeout=1"), 2);
}

static void a_cluster_started_by_hand_is_not_mistaken_for_the_new_one(void **state)
{
    struct scene *scene = *state;

    install(scene);
    START(scene, "skink", "jobmanager");
    WAIT_UNTIL(CALL(scene, "skink", "cluster", "status")->status == 1);
    assert_contains(CALL(scene, "start-cluster.sh", NULL)->err, "in use");
}

static void a_stale_pid_file_harms_nobody(void **state)
{
    struct scene *scene = *state;
    struct command *bystander = scene_start(scene, NULL, WORDS("sleep", "600"));
    const char *boot = scene_read(scene, "/proc/sys/kernel/random/boot_id");

    install(scene);
    scene_write(scene, pid_file(scene, "jobmanager"),
                scene_printf(scene, "%d 1 %s", bystander->process.pid, boot));
    scene_write(scene, pid_file(scene, "taskmanager"),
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
        SCENE_TEST(two_starts_make_one_cluster),
        SCENE_TEST(the_scripts_have_the_exit_codes_of_the_lsb),
        SCENE_TEST(taskmanagers_follow_the_workers_file_and_each_start_adds_one),
        SCENE_TEST(a_daemon_that_cannot_start_leaves_nothing_running),
        SCENE_TEST(a_cluster_started_by_hand_is_not_mistaken_for_the_new_one),
        SCENE_TEST(a_stale_pid_file_harms_nobody),
        SCENE_TEST(a_killed_cluster_can_be_started_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
