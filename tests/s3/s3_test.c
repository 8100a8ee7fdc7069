/* s3:// on S3Proxy, which checks signatures, pages its listings and takes uploads in parts. */
#include <unistd.h>

#include "tests/fs/remote.h"

#define ACCESS_KEY "tester"
#define SECRET_KEY "a/secret+of=the-tests"

static struct scene *server_scene;
static struct command *server;
static uint16_t port;

static bool is_listening(void)
{
    int connection = port_connect("127.0.0.1", port);

    return connection >= 0 && close(connection) == 0;
}

static void run_server(void)
{
    const char *jars =
        scene_printf(server_scene, "%s/s3proxy/s3proxy-3.0.0-jar-with-dependencies.jar",
                     getenv("SKINK_TEST_FETCHED"));

    server = scene_start(server_scene, NULL,
                         WORDS("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
                               "-jar", jars, "--properties", "s3proxy.conf"));
}

static int start_server(void **state)
{
    if (scene_setup((void **)&server_scene) != 0)
        return -1;
    (void)state;
    port = scene_port(server_scene);
    scene_write(server_scene, "data/bucket/first/object", "");
    scene_write(
        server_scene, "s3proxy.conf",
        scene_printf(server_scene,
                     "s3proxy.endpoint=http://127.0.0.1:%u\ns3proxy.authorization=aws-v4\n"
                     "s3proxy.identity=" ACCESS_KEY "\ns3proxy.credential=" SECRET_KEY "\n"
                     "jclouds.provider=filesystem-nio2\njclouds.filesystem.basedir=%s/data\n"
                     "jclouds.identity=none\njclouds.credential=none\n",
                     port, server_scene->folder));
    run_server();
    WAIT_UNTIL(is_listening());
    return 0;
}

static int stop_server(void **state)
{
    (void)state;
    return scene_teardown((void **)&server_scene);
}

static const char *endpoint(struct scene *scene, uint16_t at)
{
    return scene_printf(scene, "http://127.0.0.1:%u", at);
}

static struct fs *connect_with(struct scene *scene, uint16_t at, const char *secret)
{
    return remote_fs_new(scene, (fs_settings){.s3_endpoint = str_of(endpoint(scene, at)),
                                              .s3_access_key = str_of(ACCESS_KEY),
                                              .s3_secret_key = str_of(secret)});
}

static void it_acts_as_a_file_system(void **state)
{
    assert_acts_as_a_file_system(*state, connect_with(*state, port, SECRET_KEY),
                                 "s3://bucket/plain");
}

static void so_it_does_when_answers_are_lost(void **state)
{
    struct fs *fs = connect_with(*state, remote_lossy_relay(*state, port), SECRET_KEY);

    assert_acts_as_a_file_system(*state, fs, "s3a://bucket/lossy");
    assert_keeps_a_large_file(*state, fs, "s3://bucket/lossy");
}

static void a_listing_goes_on_past_its_first_page(void **state)
{
    assert_lists_many_files(*state, connect_with(*state, port, SECRET_KEY), "s3://bucket/many",
                            1010);
}

static void what_is_wrong_is_named(void **state)
{
    struct fs *fs = connect_with(*state, port, SECRET_KEY),
              *stranger = connect_with(*state, port, "a wrong one");
    struct error error;

    assert_int_equal(fs_make_folders(stranger, "s3://bucket/a", &error), -1);
    assert_int_equal(error.code, ERROR_DENIED);
    assert_contains(error.message, "\"s3://bucket/a\"");
    assert_contains(error.message, "SignatureDoesNotMatch");
    assert_int_equal(fs_make_folders(fs, "s3://absent/a", &error), -1);
    assert_contains(error.message, "NoSuchBucket");
    assert_int_equal(fs_make_folders(fs, "s3://host:1/a", &error), -1);
    assert_contains(error.message, "no bucket's name");
    assert_int_equal(fs_make_folders(connect_with(*state, port, ""), "s3://bucket", &error), -1);
    assert_contains(error.message, "only one of s3.access-key and s3.secret-key");
}

static void a_local_run_takes_the_usual_variables(void **state)
{
    struct scene *scene = *state;
    const char *const *variables =
        WORDS("AWS_ACCESS_KEY_ID=" ACCESS_KEY, "AWS_SECRET_ACCESS_KEY=" SECRET_KEY,
              scene_printf(scene, "AWS_ENDPOINT_URL=%s", endpoint(scene, port)));
    struct command *run;
    struct error error;

    REQUIRE(fs_write_file(connect_with(scene, port, SECRET_KEY), "s3://bucket/words/a.txt",
                          bytes_of("one two two", 11), &error) == 0,
            &error);
    run = scene_finish(
        scene, scene_start(scene, variables,
                           WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local", "-p",
                                 "1", "WordCount.so", "--input", "s3://bucket/words")));
    assert_status(run, 0);
    assert_contains(run->out, "(two,2)");
    run = scene_finish(scene,
                       scene_start(scene, variables,
                                   WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local",
                                         "WordCount.so", "--input", "s3://bucket/absent")));
    assert_status(run, 1);
    assert_contains(run->err, "s3://bucket/absent");
}

static void restart_server(void *unused)
{
    (void)unused;
    process_kill(&server->process);
    run_server();
    WAIT_UNTIL(is_listening());
}

static void a_cluster_needs_no_shared_folder(void **state)
{
    assert_serves_a_cluster(*state, connect_with(*state, port, SECRET_KEY), "s3://bucket/cluster",
                            WORDS(scene_printf(*state, "s3.endpoint: %s", endpoint(*state, port)),
                                  "s3.access-key: " ACCESS_KEY, "s3.secret-key: " SECRET_KEY),
                            restart_server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_acts_as_a_file_system),
        SCENE_TEST(so_it_does_when_answers_are_lost),
        SCENE_TEST(a_listing_goes_on_past_its_first_page),
        SCENE_TEST(what_is_wrong_is_named),
        SCENE_TEST(a_local_run_takes_the_usual_variables),
        SCENE_TEST(a_cluster_needs_no_shared_folder),
    };

    return cmocka_run_group_tests(tests, start_server, stop_server);
}
