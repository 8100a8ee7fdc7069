#include "config/machine.h"
#include "config/option.h"
#include "tests/support/scene.h"

static void free_config(void *config)
{
    config_free(config);
}

static struct config *owned(struct scene *scene, struct config *config)
{
    scene_defer(scene, free_config, config);
    return config;
}

static void set(struct config *config, const char *key, const char *value)
{
    struct error error;

    REQUIRE(config_set(config, key, value, &error) == 0, &error);
}

static void durations_and_sizes_are_spelled_as_in_flink(void **state)
{
    static const struct {
        const char *text;
        int64_t value;
    } durations[] = {{"0", 0},          {"250", 250},        {"250ms", 250},
                     {" 3 S ", 3000},   {"2 Seconds", 2000}, {"1 m", 60000},
                     {"2min", 120000},  {"1h", 3600000},     {"1 day", 86400000},
                     {"1500 µs", 2},    {"1ns", 1},          {"PT1M1.5S", 61500},
                     {"p1d", 86400000}, {"7 millis", 7}},
      sizes[] = {{"2048", 2048},    {"2048 bytes", 2048},     {"2k", 2048},
                 {"3 MB", 3 << 20}, {"1 gibibytes", 1 << 30}, {"1t", INT64_C(1) << 40}};
    struct config *config = owned(*state, config_new());

    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        set(config, "execution.checkpointing.interval", durations[i].text);
        assert_int_equal(config->checkpoint_interval_ms, durations[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        set(config, "rest.server.max-buffered-size", sizes[i].text);
        assert_int_equal(config->rest_max_buffered_bytes, sizes[i].value);
    }
}

static void a_bad_value_is_explained_and_changes_nothing(void **state)
{
    static const char *const cases[][3] = {
        {"rest.port", "65536", "at most 65535"},
        {"rest.port", "80 80", "not a port"},
        {"rest.port", "", "not a port"},
        {"rest.bind-port", "2-1", "not a port"},
        {"rest.bind-port", "1,", "not a port"},
        {"rest.bind-port", "1-65536", "not a port"},
        {"rest.bind-port", "-1", "not a port"},
        {"parallelism.default", "0", "at least 1"},
        {"parallelism.default", "1.5", "not a whole number"},
        {"parallelism.default", "99999999999999999999", "at most 32768"},
        {"heartbeat.timeout", "5 parsecs", "not a duration"},
        {"heartbeat.timeout", "-1 s", "at least 1 ms"},
        {"heartbeat.timeout", "9223372036854775807 d", "at most"},
        {"heartbeat.timeout", "PT", "not a duration"},
        {"heartbeat.timeout", "P1M", "not a duration"},
        {"rest.server.max-content-length", "1 tb", "at most"},
        {"restart-strategy.exponential-delay.jitter-factor", "nan", "from 0 to 1"},
        {"pipeline.operator-chaining.enabled", "maybe", "not false or true"},
        {"high-availability.type", "kubernetes", "not none or zookeeper"},
        {"jobmanager.rpc.address", "master:6123", "without a port"},
        {"execution.checkpointing.dir", "gs://bucket/a", "scheme"},
        {"execution.checkpointing.dir", " ", "not a path"},
    };
    struct config *config = owned(*state, config_new());
    struct config before;
    struct error error;

    memcpy(&before, config, sizeof before);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(config_set(config, cases[i][0], cases[i][1], &error), -1);
        assert_int_equal(error.code, ERROR_INVALID);
        assert_contains(error.message, cases[i][0]);
        assert_contains(error.message, cases[i][2]);
        assert_false(config_is_set(config, cases[i][0]));
        assert_memory_equal(config, &before, sizeof before);
    }
}

static void words_hosts_and_paths_are_tidied(void **state)
{
    struct config *config = owned(*state, config_new());

    set(config, "high-availability", "ZOOKEEPER");
    set(config, "restart-strategy", "FixedDelay");
    set(config, "pipeline.operator-chaining", "False");
    set(config, "env.log.level", "TRACE");
    set(config, "taskmanager.host", "[fd00::1]");
    set(config, "io.tmp.dirs", "/first:/second,/third");
    set(config, "state.checkpoints.dir", "file:///data/checkpoints");
    assert_int_equal(config->ha_type, CONFIG_HA_ZOOKEEPER);
    assert_int_equal(config->restart_strategy, CONFIG_RESTART_FIXED_DELAY);
    assert_false(config->pipeline_chaining);
    assert_int_equal(config->log_level, LOG_LEVEL_DEBUG);
    assert_string_equal(config->taskmanager_host, "fd00::1");
    assert_string_equal(config->io_tmp_dir, "/first");
    assert_string_equal(config->checkpoint_dir, "/data/checkpoints");
}

static void ports_are_tried_in_rising_order(void **state)
{
    static const uint16_t expected[] = {7, 8, 9, 65535};
    struct config *config = owned(*state, config_new());

    assert_false(config_next_port(config, "rest.bind-port"));
    set(config, "rest.bind-port", "65535, 8-9,7 - 8");
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(config->rest_bind_port, expected[i]);
        assert_int_equal(config_next_port(config, "rest.bind-port"), i + 1 < COUNT_OF(expected));
    }
}

static void defaults_follow_other_options_until_they_are_set(void **state)
{
    struct config *config = owned(*state, config_new());

    assert_string_equal(config->jobmanager_bind_host, "localhost");
    assert_string_equal(config->taskmanager_bind_host, "localhost");
    set(config, "jobmanager.rpc.address", "master");
    set(config, "high-availability.storageDir", "/ha");
    assert_string_equal(config->jobmanager_bind_host, "0.0.0.0");
    assert_string_equal(config->rest_bind_address, "127.0.0.1");
    assert_string_equal(config->rest_address, "127.0.0.1");
    assert_string_equal(config->checkpoint_dir, "/ha/checkpoints");

    set(config, "jobmanager.bind-host", "10.0.0.1");
    set(config, "jobmanager.rpc.address", "other");
    set(config, "security.ssl.rest.enabled", "true");
    assert_string_equal(config->jobmanager_bind_host, "10.0.0.1");
    assert_string_equal(config->rest_address, "other");
}

static void apply(void *config, const char *key, const char *value)
{
    struct error error;

    REQUIRE(config_set_job_option(config, key, value, &error) == 0, &error);
}

static void only_job_options_that_were_set_travel(void **state)
{
    struct config *client = owned(*state, config_new());
    struct config *cluster = config_new(), *job;
    struct error error;

    set(client, "execution.checkpointing.interval", "1 s");
    set(client, "pipeline.name", " a: #b ");
    set(client, "rest.port", "1");
    set(cluster, "restart-strategy.type", "none");
    set(cluster, "execution.checkpointing.dir", "/cluster");
    job = owned(*state, config_clone(cluster));
    config_free(cluster);

    config_visit_job_options(client, apply, job);
    assert_int_equal(job->checkpoint_interval_ms, 1000);
    assert_string_equal(job->pipeline_name, " a: #b ");
    assert_int_equal(job->restart_strategy, CONFIG_RESTART_NONE);
    assert_string_equal(job->checkpoint_dir, "/cluster");
    assert_int_equal(job->rest_port, 8081);
    assert_int_equal(config_set_job_option(job, "security.secret-file", "/x", &error), -1);
    assert_int_equal(error.code, ERROR_INVALID);
}

static void rules_span_options(void **state)
{
    struct config *config = owned(*state, config_new());
    struct error error;

    assert_int_equal(config_check(config, &error), 0);
    set(config, "heartbeat.interval", "10 s");
    assert_int_equal(config_check(config, &error), -1);
    assert_contains(error.message, "heartbeat.timeout");
    set(config, "heartbeat.timeout", "50 s");
    set(config, "high-availability.type", "zookeeper");
    assert_int_equal(config_check(config, &error), -1);
    assert_contains(error.message, "high-availability.zookeeper.quorum");
    assert_int_equal(machine_complete_jobmanager(config, &error), -1);
    assert_contains(error.message, "high-availability.storageDir");
}

static void a_daemon_completes_its_config(void **state)
{
    struct config *config = owned(*state, config_new());
    struct error error;

    setenv("XDG_STATE_HOME", scene_path(*state, "state"), 1);
    REQUIRE(machine_complete_jobmanager(config, &error) == 0, &error);
    assert_string_equal(config->checkpoint_dir, scene_path(*state, "state/skink/checkpoints"));

    set(config, "high-availability.type", "zookeeper");
    set(config, "high-availability.zookeeper.quorum", " 127.0.0.2:2181, 127.0.0.3/root");
    REQUIRE(machine_complete_taskmanager(config, &error) == 0, &error);
    assert_string_equal(config->taskmanager_host, "127.0.0.2");
    assert_string_equal(config->taskmanager_bind_host, "127.0.0.2");
}

static void each_name_in_the_table_leads_to_its_option(void **state)
{
    (void)state;
    for (const struct config_option *option = config_options;
         option < config_options + OPTION_COUNT; option++) {
        skink_str rest = str_of(option->old_keys), name = str_of(option->key);

        do {
            char *key = str_dup(name);

            assert_ptr_equal(option_find(key), option);
            free(key);
        } while (str_cut(&rest, ' ', &name));
    }
}

static void the_sample_and_the_manual_follow_the_table(void **state)
{
    static const char *const files[][2] = {{"sample", "conf/config.yaml"},
                                           {"manual", "man/skink-config.5"}};
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct command *fresh =
            RUN(scene, scene_built(scene, "tests/config/write_docs"), files[i][0]);

        assert_status(fresh, 0);
        if (strcmp(fresh->out, scene_read(scene, scene_source(scene, files[i][1]))) != 0)
            fail_msg("%s is out of date: run make update-config-docs", files[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(durations_and_sizes_are_spelled_as_in_flink),
        SCENE_TEST(a_bad_value_is_explained_and_changes_nothing),
        SCENE_TEST(words_hosts_and_paths_are_tidied),
        SCENE_TEST(ports_are_tried_in_rising_order),
        SCENE_TEST(defaults_follow_other_options_until_they_are_set),
        SCENE_TEST(only_job_options_that_were_set_travel),
        SCENE_TEST(rules_span_options),
        SCENE_TEST(a_daemon_completes_its_config),
        cmocka_unit_test(each_name_in_the_table_leads_to_its_option),
        SCENE_TEST(the_sample_and_the_manual_follow_the_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
