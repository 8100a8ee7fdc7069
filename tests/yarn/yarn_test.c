/* Skink on Hadoop's real YARN. The tests are in modes.c, refusals.c and faults.c. */
#include "tests/yarn/yarn.h"

#include <glob.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

enum { MANAGER_PORTS = 10 };

/* YARN's 250 ms from SIGTERM to SIGKILL would make each clean end a race on a busy machine. */
#define SETTINGS                                                   \
    " yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100" \
    " yarn.nodemanager.sleep-delay-before-sigkill.ms=30000"        \
    " yarn.nodemanager.container-monitor.interval-ms=500"          \
    " yarn.nodemanager.vmem-pmem-ratio=" VIRTUAL_RATIO

static int start_yarn(void **state)
{
    const char *ports = "";

    if (hadoop_start(state) != 0)
        return -1;
    for (int i = 0; i < MANAGER_PORTS; i++)
        ports = scene_printf(hadoop_scene(), "%s %u", ports, scene_port(hadoop_scene()));
    hadoop_order("start yarn:%s" SETTINGS, ports);
    AWAIT_ANSWER("2", "nodes");
    unsetenv("YARN_CONF_DIR");
    unsetenv("HADOOP_CONF_PATH");
    unsetenv("HADOOP_HOME");
    unsetenv("HADOOP_USER_NAME");
    return 0;
}

static int set_up(void **state)
{
    if (scene_setup(state) != 0)
        return -1;
    scene_write(*state, "conf/config.yaml",
                "jobmanager.heap.size: " CONTAINER_MB "m\n"
                "taskmanager.heap.size: " CONTAINER_MB "m\n"
                "taskmanager.bind-host: a-host-of-another-cluster.invalid\n"
                "heartbeat.timeout: 20s\n"
                "execution.checkpointing.interval: 100ms\n");
    return 0;
}

/* So that one failure is not that of all later tests. */
static int tear_down(void **state)
{
    const char *living = hadoop_order("living");

    if (living[0] != '\0')
        hadoop_order("yarn application: -kill %s", living);
    return scene_teardown(state);
}

struct command *yarn_client(struct scene *scene, const char *variable, const char *const *words)
{
    const char *folder = scene_printf(scene, "HADOOP_CONF_DIR=%s", hadoop_conf_folder());
    struct buffer all = {0};
    struct command *command;

    process_append_words(&all, WORDS("env", folder, "SKINK_CONF_DIR=conf",
                                     scene_printf(scene, "TMPDIR=%s", scene->folder), variable));
    BUFFER_PUSH(&all, const char *, scene_installed(scene, "bin/skink"));
    process_append_words(&all, words);
    BUFFER_PUSH(&all, const char *, NULL);
    command = scene_start(scene, NULL, BUFFER_ITEMS(&all, const char *));
    buffer_free(&all);
    return command;
}

const char *word_after(struct scene *scene, const struct command *command, const char *before)
{
    const char *at;

    WAIT_UNTIL(file_contains(command->out_path, before));
    at = strstr(scene_read(scene, command->out_path), before) + strlen(before);
    return scene_printf(scene, "%.*s", (int)strcspn(at, " \n"), at);
}

bool jobmanager_has_logged(const char *application, const char *text)
{
    char *pattern = xprintf("%s/logs/%s/*/stderr", hadoop_scene()->folder, application);
    bool has_it = false;
    glob_t logs = {0};

    glob(pattern, 0, NULL, &logs);
    for (size_t i = 0; i < logs.gl_pathc; i++)
        has_it |= file_contains(logs.gl_pathv[i], text);
    globfree(&logs);
    free(pattern);
    return has_it;
}

/* The youngest of the processes in containers that have this in their command line, or 0. */
static pid_t youngest(const char *role)
{
    const char *all = hadoop_order("processes: %s", role), *last = strrchr(all, ' ');

    return (pid_t)strtol(last != NULL ? last : all, NULL, 10);
}

void kill_youngest(const char *role, int signal)
{
    pid_t pid;

    WAIT_UNTIL((pid = youngest(role)) > 0);
    kill(pid, signal);
    WAIT_UNTIL(!process_is_alive(pid));
}

struct fs *hdfs_of(struct scene *scene)
{
    return remote_fs_new(scene, (fs_settings){.hadoop_folder = str_of(hadoop_conf_folder())});
}

const char *user_name(void)
{
    return getpwuid(geteuid())->pw_name;
}

const char *staging_root(struct scene *scene)
{
    return scene_printf(scene, "hdfs://service/user/%s/.skink", user_name());
}

void assert_nothing_is_left(struct scene *scene)
{
    struct fs *fs = hdfs_of(scene);

    WAIT_UNTIL(hadoop_order("living")[0] == '\0');
    WAIT_UNTIL(hadoop_order("processes")[0] == '\0');
    WAIT_UNTIL(strstr(remote_names_in(scene, fs, staging_root(scene)), "application_") == NULL);
}

#define YARN_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        YARN_TEST(a_session_serves_plain_commands),
        YARN_TEST(a_session_ends_with_its_command),
        YARN_TEST(a_job_gets_a_cluster_of_its_own),
        YARN_TEST(an_application_runs_in_its_master),
        YARN_TEST(a_properties_file_that_is_of_no_use_is_explained),
        YARN_TEST(a_configuration_that_cannot_work_is_refused),
        YARN_TEST(what_cannot_start_leaves_nothing_behind),
        YARN_TEST(a_container_that_dies_at_its_start_is_explained),
        YARN_TEST(containers_never_outnumber_the_need),
        YARN_TEST(a_full_container_stays_within_its_limits),
        YARN_TEST(a_job_outlives_masters_containers_and_resource_managers),
    };

    return cmocka_run_group_tests(tests, start_yarn, hadoop_stop);
}
