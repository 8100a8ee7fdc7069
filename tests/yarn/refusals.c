/* What goes wrong before a job runs. */
#include <arpa/inet.h>
#include <unistd.h>

#include "tests/yarn/yarn.h"

#define assert_refused(command, cause) \
    (assert_contains((command)->err, cause), assert_int_not_equal((command)->status, 0))

static struct command *list_by(struct scene *scene, const char *properties)
{
    scene_write(scene, scene_printf(scene, ".yarn-properties-%s", user_name()), properties);
    return ON_YARN(scene, "list");
}

void a_properties_file_that_is_of_no_use_is_explained(void **state)
{
    struct scene *scene = *state;
    struct command *run = list_by(scene, "#Generated\r\napplicationID=application_12_0034\r\n");

    assert_refused(run, "YARN does not know application_12_0034");
    assert_contains(run->err, ".yarn-properties-");
    assert_contains(run->err, "-t remote");
    run = list_by(scene, "applicationID=job_12_0034\n");
    assert_refused(run, "\"job_12_0034\" is no application id");
    run = list_by(scene, "parallelism=2\n");
    assert_refused(run, "it has no applicationID");
    assert_status(ON_YARN(scene, "run", "-t", "local", word_count(scene)), 0);
    run = ON_YARN(scene, "list", "-t", "remote",
                  scene_printf(scene, "-Drest.port=%u", scene_port(scene)));
    assert_refused(run, "no cluster answers");
}

static const char *write_site(struct scene *scene, const char *folder, const char *key,
                              const char *value)
{
    scene_write(scene, scene_printf(scene, "%s/core-site.xml", folder),
                scene_printf(scene,
                             "<configuration><property><name>%s</name><value>%s</value></property>"
                             "</configuration>",
                             key, value));
    return folder;
}

static void assert_session_refused(struct scene *scene, const char *variable, const char *cause)
{
    struct command *run = scene_finish(scene, yarn_client(scene, variable, WORDS("yarn-session")));

    assert_refused(run, cause);
}

void a_configuration_that_cannot_work_is_refused(void **state)
{
    struct scene *scene = *state;
    struct command *run;

    assert_session_refused(scene, "HADOOP_CONF_DIR=", "Hadoop's configuration is not found");
    assert_session_refused(scene, "YARN_CONF_DIR=conf", "none of Hadoop's configuration files");
    write_site(scene, "secure", "hadoop.security.authentication", "kerberos");
    assert_session_refused(scene, "YARN_CONF_DIR=secure", "demands Kerberos");
    write_site(scene, "private", "hadoop.rpc.protection", "privacy");
    assert_session_refused(scene, "YARN_CONF_DIR=private", "hadoop.rpc.protection");
    write_site(scene, "local", "fs.defaultFS", "file:///");
    assert_session_refused(scene, "YARN_CONF_DIR=local", "is not HDFS");
    assert_session_refused(scene, "HADOOP_USER_NAME=stranger", "Permission denied: user=stranger");

    write_site(scene, "away", "yarn.resourcemanager.address",
               scene_printf(scene, "localhost:%u", scene_port(scene)));
    run =
        ON_YARN(scene, "yarn-session", "-Denv.hadoop.conf.dir=away",
                "-Dyarn.staging-directory=hdfs://localhost:1/a", "-Drest.connection-timeout=50ms");
    assert_refused(run, "YARN's ResourceManager: no answer from localhost:");
    run = ON_YARN(scene, "run", "-t", "local", "-ytm", "1g", word_count(scene));
    assert_refused(run, "\"-ytm\" has no use with the target local");
}

void what_cannot_start_leaves_nothing_behind(void **state)
{
    struct scene *scene = *state;
    struct command *run = ON_YARN(scene, "yarn-session", "-qu", "nowhere");

    assert_refused(run, "unknown queue: nowhere");
    run = ON_YARN(scene, "yarn-session", "-tm", "9g");
    assert_refused(run, "YARN's maximum allocation is <memory:8192, vCores:4>");
    run = ON_YARN(scene, "yarn-session", "-Dexternal-resources=cpu",
                  "-Dexternal-resource.cpu.amount=5",
                  "-Dexternal-resource.cpu.yarn.config-key=vcores");
    assert_refused(run, "5 of vcores does not fit: YARN's maximum allocation has 4");
    run = ON_YARN(scene, "yarn-session", "-tm", "64");
    assert_refused(run, "too small");
    run = ON_YARN(scene, "run", "-m", "yarn-cluster", "-ytm", "8g", "-p", "2", word_count(scene));
    assert_refused(run, "YARN has 16384 MB on 2 running nodes");
    run = ON_YARN(scene, "yarn-session", "-qu", "small", "-jm", "4g");
    assert_refused(run, "Cannot allocate containers as requested resource is greater than maximum");
    run = ON_YARN(scene, "run", "-m", "yarn-cluster", "-yqu", "small", "-ytm", "4g",
                  word_count(scene));
    assert_refused(run, "Cannot allocate containers as requested resource is greater than maximum");
    assert_nothing_is_left(scene);
}

static void close_socket(void *fd)
{
    close(*(int *)fd);
}

static uint16_t occupy_port(struct scene *scene)
{
    int *fd = ARENA_NEW(&scene->arena, int, 1);
    uint16_t port = scene_port(scene);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};

    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    scene_defer(scene, close_socket, fd);
    setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_true(bind(*fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(*fd, 1) == 0);
    return port;
}

void a_container_that_dies_at_its_start_is_explained(void **state)
{
    struct scene *scene = *state;
    uint16_t port = occupy_port(scene);
    struct command *run =
        ON_YARN(scene, "yarn-session", scene_printf(scene, "-Drest.bind-port=%u", port));

    assert_refused(run, "failed 1 times");
    assert_contains(run->err, "Address already in use");
    run = ON_YARN(scene, "run", "-m", "yarn-cluster",
                  scene_printf(scene, "-Dtaskmanager.data.port=%u", port), word_count(scene));
    assert_refused(run, "TaskManagers keep failing to start");
    assert_contains(run->err, "Exit code: 1");
    assert_contains(run->err, "Address already in use");
    assert_nothing_is_left(scene);
}
