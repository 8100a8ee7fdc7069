/* hdfs:// on two name nodes and a data node. */
#include "tests/yarn/hadoop.h"

static struct fs *connect_by(struct scene *scene, const char *conf_folder)
{
    return remote_fs_new(scene, (fs_settings){.hadoop_folder = str_of(conf_folder)});
}

static void fail_over(void *unused)
{
    (void)unused;
    hadoop_order("fail over name node");
}

static void it_acts_as_a_file_system_on_either_name_node(void **state)
{
    struct fs *fs = connect_by(*state, hadoop_conf_folder());

    assert_acts_as_a_file_system(*state, fs, "hdfs://service/first");
    fail_over(NULL);
    assert_acts_as_a_file_system(*state, fs, "hdfs:///second");
    assert_lists_many_files(*state, fs, "hdfs:///many", 25);
    assert_keeps_a_large_file(*state, fs, "hdfs:///large");
}

static void so_it_does_when_answers_are_lost(void **state)
{
    uint16_t port = (uint16_t)strtoul(strchr(hadoop_order("name node"), ':') + 1, NULL, 10);

    assert_acts_as_a_file_system(
        *state, connect_by(*state, hadoop_conf_folder()),
        scene_printf(*state, "webhdfs://127.0.0.1:%u/lossy", remote_lossy_relay(*state, port)));
}

static void assert_refused(struct scene *scene, const char *site, const char *cause)
{
    struct error error;

    scene_write(scene, site != NULL ? "conf/core-site.xml" : "conf/other",
                site != NULL ? site : "");
    assert_int_equal(
        fs_make_folders(connect_by(scene, scene_path(scene, "conf")), "hdfs:///a", &error), -1);
    assert_contains(error.message, "\"hdfs:///a\"");
    assert_contains(error.message, cause);
}

static void what_is_wrong_is_named(void **state)
{
    struct error error;

    assert_refused(*state, NULL, "none of Hadoop's configuration files");
    assert_refused(*state, "<configuration>\n<property>", "core-site.xml\": line 2");
    assert_refused(*state, "<configuration/>", "neither does fs.defaultFS");
    assert_refused(*state,
                   "<configuration><property><name>hadoop.security.authentication</name><value>\n "
                   "${how} </value></property>"
                   "<property><name>how</name><value>Kerberos</value></property></configuration>",
                   "demands Kerberos");

    setenv("HADOOP_USER_NAME", "stranger", true);
    assert_int_equal(
        fs_make_folders(connect_by(*state, hadoop_conf_folder()), "hdfs:///closed", &error), -1);
    unsetenv("HADOOP_USER_NAME");
    assert_int_equal(error.code, ERROR_DENIED);
    assert_contains(error.message, "user=stranger");
}

static void a_cluster_needs_no_shared_folder(void **state)
{
    assert_serves_a_cluster(
        *state, connect_by(*state, hadoop_conf_folder()), "hdfs://service/cluster",
        WORDS(scene_printf(*state, "env.hadoop.conf.dir: %s", hadoop_conf_folder())), fail_over);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_acts_as_a_file_system_on_either_name_node),
        SCENE_TEST(so_it_does_when_answers_are_lost),
        SCENE_TEST(what_is_wrong_is_named),
        SCENE_TEST(a_cluster_needs_no_shared_folder),
    };

    return cmocka_run_group_tests(tests, hadoop_start, hadoop_stop);
}
