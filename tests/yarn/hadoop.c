#include "tests/yarn/hadoop.h"

#include <stdio.h>
#include <unistd.h>

/* Java loads tens of thousands of classes first. */
enum { START_PATIENCE_MS = 4 * PATIENCE_MS };

static struct scene *scene;
static struct command *servers;
static uint16_t port;

static void require_patience(int64_t since_ns)
{
    if (process_wait(&servers->process, 0) ||
        clock_monotonic_ns() - since_ns > START_PATIENCE_MS * NS_PER_MS)
        fail_msg("Hadoop does not answer; see %s", servers->err_path);
    process_pause();
}

const char *hadoop_order(const char *format, ...)
{
    int64_t since_ns = clock_monotonic_ns();
    char answer[1024] = "";
    va_list arguments;
    int connection;

    while ((connection = port_connect("127.0.0.1", port)) < 0)
        require_patience(since_ns);
    va_start(arguments, format);
    vdprintf(connection, format, arguments);
    va_end(arguments);
    assert_int_equal(write(connection, "\n", 1), 1);
    while (read(connection, answer, sizeof answer - 1) < 0)
        require_patience(since_ns);
    close(connection);
    if (answer[0] == '!' || strchr(answer, '\n') == NULL)
        fail_msg("Hadoop fails at \"%s\": %s", format, answer);
    return scene_printf(scene, "%.*s", (int)strcspn(answer, "\n"), answer);
}

int hadoop_start(void **state)
{
    (void)state;
    if (scene_setup((void **)&scene) != 0)
        return -1;
    port = scene_port(scene);
    servers = scene_start(scene, NULL,
                          WORDS(scene_source(scene, "tests/yarn/run-hadoop"),
                                scene_printf(scene, "%s/hadoop", getenv("SKINK_TEST_FETCHED")),
                                scene_printf(scene, "%u", port)));
    hadoop_order("name node");
    return 0;
}

int hadoop_stop(void **state)
{
    (void)state;
    return scene_teardown((void **)&scene);
}

struct scene *hadoop_scene(void)
{
    return scene;
}

const char *hadoop_conf_folder(void)
{
    return scene_path(scene, "conf");
}
