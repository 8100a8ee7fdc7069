#include "tests/yarn/hadoop.h"

#include <unistd.h>

static struct scene *scene;
static uint16_t port;

const char *hadoop_order(const char *order)
{
    const char *line = scene_printf(scene, "%s\n", order);
    char answer[256] = "";
    int connection;

    WAIT_UNTIL((connection = port_connect("127.0.0.1", port)) >= 0);
    assert_int_equal(write(connection, line, strlen(line)), strlen(line));
    WAIT_UNTIL(read(connection, answer, sizeof answer - 1) >= 0);
    close(connection);
    assert_string_not_equal(answer, "");
    return scene_printf(scene, "%s", answer);
}

int hadoop_start(void **state)
{
    (void)state;
    if (scene_setup((void **)&scene) != 0)
        return -1;
    port = scene_port(scene);
    scene_start(scene, NULL,
                WORDS("java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
                      "--add-opens=java.base/java.lang=ALL-UNNAMED",
                      "--add-exports=java.base/sun.net.dns=ALL-UNNAMED",
                      "--add-exports=java.base/sun.net.util=ALL-UNNAMED", "-cp",
                      scene_printf(scene, "%s/hadoop/*", getenv("SKINK_TEST_FETCHED")),
                      scene_source(scene, "tests/yarn/Hadoop.java"),
                      scene_printf(scene, "%u", port)));
    hadoop_order("nothing");
    return 0;
}

int hadoop_stop(void **state)
{
    (void)state;
    return scene_teardown((void **)&scene);
}

const char *hadoop_conf_folder(void)
{
    return scene_path(scene, "conf");
}
