/* How the daemons start and stop. */
#include <signal.h>

#include "tests/support/cluster.h"

static struct command *start_daemon(struct cluster *cluster, const char *const *words,
                                    const char *awaited)
{
    struct command *daemon = cluster_client(cluster, words);

    WAIT_UNTIL(file_contains(daemon->err_path, awaited) || process_wait(&daemon->process, 0));
    assert_contains(scene_read(cluster->scene, daemon->err_path), awaited);
    return daemon;
}

/* Two of them share the list, in whichever order; a third finds nothing free. */
static const char *two_ports(struct scene *scene, const char *key)
{
    return scene_printf(scene, "-D%s=%u,%u", key, scene_port(scene), scene_port(scene));
}

static void daemons_share_lists_of_ports(void **state)
{
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){.zookeepers = 1});
    const char *rest = two_ports(*state, "rest.bind-port");
    const char *rpc = two_ports(*state, "high-availability.jobmanager.port");
    const char *data = two_ports(*state, "taskmanager.data.port");

    for (int i = 0; i < 2; i++) {
        start_daemon(cluster, WORDS("jobmanager", rest, rpc), "connected to ZooKeeper");
        start_daemon(cluster, WORDS("taskmanager", data), "registering");
    }
    WAIT_UNTIL(SKINK(cluster, "cluster", "status")->status == 0);
    assert_contains(SKINK(cluster, "jobmanager", rest)->err, "in use");
    assert_contains(SKINK(cluster, "jobmanager", "-Drest.port=0", rpc)->err, "in use");
    assert_contains(SKINK(cluster, "taskmanager", data)->err, "in use");
}

static void either_signal_stops_a_daemon_cleanly(void **state)
{
    static const int signals[] = {SIGTERM, SIGINT};
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){0});

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct command *jobmanager = start_daemon(cluster, WORDS("jobmanager"), "leading");
        struct command *taskmanager = start_daemon(cluster, WORDS("taskmanager"), "registering");

        process_signal(&jobmanager->process, signals[i]);
        assert_status(scene_finish(*state, jobmanager), 0);
        process_signal(&taskmanager->process, signals[i]);
        assert_status(scene_finish(*state, taskmanager), 0);
        assert_string_equal(RUN(*state, "ls", "-A", "cluster/tmp")->out, "");
    }
}

static void a_taskmanager_with_another_secret_is_told_and_kept_out(void **state)
{
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){.jobmanagers = 1});
    const char *other =
        scene_write_secret(*state, "other", "another secret of more than 32 characters\n");

    start_daemon(cluster,
                 WORDS("taskmanager", scene_printf(*state, "-Dsecurity.secret-file=%s", other)),
                 "does not have this cluster's secret");
    WAIT_UNTIL(file_contains(cluster->jobmanagers[0]->log, "does not have this cluster's secret"));
    assert_int_equal(cluster_count(cluster, "taskmanagers"), 0);
}

static void a_daemon_that_cannot_start_says_why(void **state)
{
    static const char *const cases[][3] = {
        {"jobmanager", "-Drest.token-file=/dev/null/token", "rest.token-file"},
        {"taskmanager", "-Dsecurity.secret-file=/dev/null/secret", "security.secret-file"},
        {"taskmanager", "-Dio.tmp.dirs=/dev/null/tmp", "io.tmp.dirs"},
    };
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){0});

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command *daemon = SKINK(cluster, cases[i][0], cases[i][1]);

        assert_status(daemon, 1);
        assert_contains(daemon->err, cases[i][2]);
    }
}

/* Whether or not the client library has TLS. */
static void tls_to_zookeeper_that_cannot_be_set_up_stops_the_start(void **state)
{
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){0});
    struct command *daemon = SKINK(cluster, "taskmanager", "-Dhigh-availability.type=zookeeper",
                                   "-Dhigh-availability.zookeeper.quorum=127.0.0.1:1",
                                   "-Dhigh-availability.zookeeper.ssl.ca-file=missing",
                                   "-Dhigh-availability.zookeeper.ssl.cert-file=missing",
                                   "-Dhigh-availability.zookeeper.ssl.key-file=missing");

    assert_status(daemon, 1);
    assert_contains(daemon->err, "TLS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(daemons_share_lists_of_ports),
        SCENE_TEST(either_signal_stops_a_daemon_cleanly),
        SCENE_TEST(a_taskmanager_with_another_secret_is_told_and_kept_out),
        SCENE_TEST(a_daemon_that_cannot_start_says_why),
        SCENE_TEST(tls_to_zookeeper_that_cannot_be_set_up_stops_the_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
