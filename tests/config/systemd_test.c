/* The installed units, and what the daemons tell systemd. tests/hosts/real-systemd runs both. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/cluster.h"

#define UNITS "lib/systemd/system/"

struct supervisor {
    int socket;
    char last[1024];
};

static void every_unit_passes_verification(void **state)
{
    static const char *const units[] = {
        "skink-jobmanager.service",  "skink-jobmanager@8082.service",
        "skink-taskmanager.service", "skink-taskmanager@2.service",
        "skink-zookeeper.service",   "skink-drill.service",
        "skink-drill.timer",         "skink.target"};
    struct scene *scene = *state;
    const char *words[COUNT_OF(units) + 5] = {"systemd-analyze", "verify", "--man=no",
                                              "--recursive-errors=no"};
    struct command *verify;

    for (size_t i = 0; i < COUNT_OF(units); i++)
        words[4 + i] = scene_installed(scene, scene_printf(scene, UNITS "%s", units[i]));
    verify = scene_finish(scene, scene_start(scene, NULL, words));
    assert_status(verify, 0);
    assert_null(strstr(verify->err, "skink"));
}

static void every_service_has_an_exposure_of_at_most_3(void **state)
{
    static const char *const services[] = {"jobmanager",   "jobmanager@", "taskmanager",
                                           "taskmanager@", "zookeeper",   "drill"};
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(services); i++)
        assert_status(
            RUN(scene, "systemd-analyze", "security", "--offline=true", "--threshold=30",
                scene_installed(scene, scene_printf(scene, UNITS "skink-%s.service", services[i]))),
            0);
}

static void the_user_is_declared(void **state)
{
    struct scene *scene = *state;

    assert_contains(RUN(scene, "systemd-sysusers", "--dry-run", "--root", scene->folder,
                        scene_installed(scene, "lib/sysusers.d/skink.conf"))
                        ->err,
                    "Creating user 'skink'");
}

static void close_supervisor(void *supervisor)
{
    close(((struct supervisor *)supervisor)->socket);
}

static struct command *supervise(struct cluster *cluster, const char *verb,
                                 struct supervisor **made)
{
    struct scene *scene = cluster->scene;
    struct supervisor *supervisor = *made = ARENA_NEW(&scene->arena, struct supervisor, 1);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = scene_printf(scene, "skink-test-%08x%08x", arc4random(), arc4random());

    supervisor->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    scene_defer(scene, close_supervisor, supervisor);
    memcpy(address.sun_path + 1, name, strlen(name));
    assert_int_equal(bind(supervisor->socket, (const struct sockaddr *)&address,
                          (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name))),
                     0);
    return scene_start(scene, cluster->sandbox->variables,
                       WORDS("env", scene_printf(scene, "NOTIFY_SOCKET=@%s", name),
                             "WATCHDOG_USEC=400000", cluster->sandbox->program, verb,
                             "-Drest.port=0"));
}

/* Reads until a datagram has the text. */
static bool has_heard(struct supervisor *supervisor, const char *text)
{
    ssize_t size;

    while ((size = recv(supervisor->socket, supervisor->last, sizeof supervisor->last - 1, 0)) >
           0) {
        supervisor->last[size] = '\0';
        if (strstr(supervisor->last, text) != NULL)
            return true;
    }
    return false;
}

static void daemons_wait_for_zookeeper_and_report_their_roles(void **state)
{
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){.zookeepers = 1});
    struct process *zookeeper = &cluster->sandbox->ensemble->servers[0].process;
    struct supervisor *first, *second, *third;
    struct command *leader;

    process_signal(zookeeper, SIGSTOP);
    leader = supervise(cluster, "jobmanager", &first);
    supervise(cluster, "taskmanager", &third);
    WAIT_UNTIL(has_heard(first, "STATUS=waiting: ZooKeeper at"));
    assert_contains(first->last, "WATCHDOG=1");
    assert_null(strstr(first->last, "READY"));
    process_signal(zookeeper, SIGCONT);

    WAIT_UNTIL(has_heard(first, "READY=1\nSTATUS=leader, epoch "));
    WAIT_UNTIL(has_heard(third, "READY=1\nSTATUS=registered with "));
    supervise(cluster, "jobmanager", &second);
    WAIT_UNTIL(has_heard(second, "READY=1\nSTATUS=standby, epoch "));

    /* Any number of meals, with no change to report. */
    for (int i = 0; i < 3; i++)
        WAIT_UNTIL(has_heard(second, "WATCHDOG=1"));
    process_signal(&leader->process, SIGTERM);
    WAIT_UNTIL(has_heard(second, "STATUS=leader, epoch "));
    assert_status(scene_finish(*state, leader), 0);
}

static void a_daemon_that_waits_for_the_network_stops_cleanly(void **state)
{
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){0});
    /* No resolver is asked about a name with an empty label. */
    struct command *daemon =
        cluster_client(cluster, WORDS("taskmanager", "-Dtaskmanager.bind-host=a..b"));

    WAIT_UNTIL(file_contains(daemon->err_path, "waiting for the network"));
    process_signal(&daemon->process, SIGTERM);
    assert_status(scene_finish(*state, daemon), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(every_unit_passes_verification),
        SCENE_TEST(every_service_has_an_exposure_of_at_most_3),
        SCENE_TEST(the_user_is_declared),
        SCENE_TEST(daemons_wait_for_zookeeper_and_report_their_roles),
        SCENE_TEST(a_daemon_that_waits_for_the_network_stops_cleanly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
