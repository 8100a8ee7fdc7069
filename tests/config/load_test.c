/* Config files as people write and save them. */
#include <ctype.h>

#include "config/config.h"
#include "tests/support/scene.h"

#define YAML   "config.yaml"
#define LEGACY "flink-conf.yaml"

static const char *const both_formats[] = {YAML, LEGACY};

struct outcome {
    struct config *config;
    struct error error;
    const char *log;
};

static void keep_line(void *log, enum log_level level, const char *text)
{
    (void)level;
    buffer_printf(log, "%s\n", text);
}

static void free_config(void *config)
{
    config_free(config);
}

/* Each call has a conf folder of its own. */
static struct outcome load_with(struct scene *scene, const char *name, const char *text,
                                const char *const *definitions, size_t count)
{
    const char *folder = scene_printf(scene, "conf-%zu", ++scene->commands);
    struct outcome outcome = {0};
    struct buffer log = {0};

    scene_write(scene, scene_printf(scene, "%s/%s", folder, name), text);
    setenv("SKINK_CONF_DIR", scene_path(scene, folder), 1);
    log_set_sink(keep_line, &log);
    outcome.config = config_load(definitions, count, &outcome.error);
    log_set_sink(NULL, NULL);
    outcome.log = buffer_text(&log);
    scene_defer(scene, free, log.data);
    scene_defer(scene, free_config, outcome.config);
    return outcome;
}

static struct outcome load(struct scene *scene, const char *name, const char *text)
{
    struct outcome outcome = load_with(scene, name, text, NULL, 0);

    REQUIRE(outcome.config != NULL, &outcome.error);
    return outcome;
}

static void expect_refusal(struct scene *scene, const char *name, const char *text, int line,
                           const char *cause)
{
    struct outcome outcome = load_with(scene, name, text, NULL, 0);

    assert_null(outcome.config);
    assert_contains(outcome.error.message, scene_printf(scene, "/%s:%d: ", name, line));
    assert_contains(outcome.error.message, cause);
    assert_null(strstr(outcome.error.message, "hunter2"));
    assert_null(strstr(outcome.log, "hunter2"));
}

static void yaml_keys_nest_in_any_way(void **state)
{
    struct outcome outcome = load(*state, YAML,
                                  "jobmanager:\n"
                                  "  rpc: {address: &master m1, port: 7}\n"
                                  "  bind-host: *master\n"
                                  "rest:\n"
                                  "  # port: 1\n"
                                  "execution.checkpointing:\n"
                                  "  interval: 3min\n"
                                  "  dir: ~\n"
                                  "high-availability:\n"
                                  "  type: zookeeper\n"
                                  "  zookeeper.quorum:\n"
                                  "    - a:1\n"
                                  "    - b:2\n"
                                  "taskmanager.numberOfTaskSlots: '4'\n");

    assert_string_equal(outcome.config->jobmanager_bind_host, "m1");
    assert_int_equal(outcome.config->jobmanager_rpc_port, 7);
    assert_int_equal(outcome.config->checkpoint_interval_ms, 180000);
    assert_string_equal(outcome.config->checkpoint_dir, "");
    assert_string_equal(outcome.config->ha_zookeeper_quorum, "a:1,b:2");
    assert_int_equal(outcome.config->taskmanager_slots, 4);
    assert_string_equal(outcome.log, "");
}

static void a_line_ends_at_lf_crlf_or_cr(void **state)
{
    for (size_t i = 0; i < COUNT_OF(both_formats); i++) {
        struct outcome outcome = load(*state, both_formats[i], "# a comment\rrest.port: 1\r");

        assert_int_equal(outcome.config->rest_port, 1);
        expect_refusal(*state, both_formats[i], "#\r\r\n\n\rrest.port: x\r\n", 5, "rest.port");
    }
}

static void editors_habits_do_no_harm(void **state)
{
    static const char *const empty[] = {"", "\n", "\xef\xbb\xbf", "# nothing", "---\n"};

    for (size_t i = 0; i < COUNT_OF(both_formats); i++) {
        struct outcome outcome = load(*state, both_formats[i],
                                      "\xef\xbb\xbfrest.port: 1\r\n\r\n# a comment\r\n"
                                      "pipeline.name :\tGrüße  \r\nparallelism.default: 2");

        assert_int_equal(outcome.config->rest_port, 1);
        assert_string_equal(outcome.config->pipeline_name, "Grüße");
        assert_int_equal(outcome.config->parallelism_default, 2);
        for (size_t k = 0; k < COUNT_OF(empty); k++)
            assert_int_equal(load(*state, both_formats[i], empty[k]).config->rest_port, 8081);
    }
}

static void values_keep_hashes_and_colons(void **state)
{
    static const char *const cases[][2] = {
        {"a#b", "a#b"}, {"a #b", "a"},    {"\"a #b: c\" # why", "a #b: c"}, {"'a\"b'", "a\"b"},
        {"a:b", "a:b"}, {"it's", "it's"}, {"# only a comment", ""},
    };

    for (size_t i = 0; i < COUNT_OF(both_formats); i++)
        for (size_t k = 0; k < COUNT_OF(cases); k++)
            assert_string_equal(load(*state, both_formats[i],
                                     scene_printf(*state, "pipeline.name: %s\n", cases[k][0]))
                                    .config->pipeline_name,
                                cases[k][1]);
    assert_string_equal(load(*state, LEGACY, "pipeline.name: *a: [b\n").config->pipeline_name,
                        "*a: [b");
}

static void the_last_duplicate_wins_unless_its_name_is_old(void **state)
{
    for (size_t i = 0; i < COUNT_OF(both_formats); i++) {
        struct outcome outcome =
            load(*state, both_formats[i], "rest.port: 1\nrest.port: 2\nweb.port: 3\n");

        assert_int_equal(outcome.config->rest_port, 2);
        assert_contains(outcome.log, ":2: rest.port is also set on line 1; line 2 counts");
        assert_contains(outcome.log, ":3: rest.port is also set on line 2; line 2 counts");
    }
}

static void other_keys_are_reported_without_their_values(void **state)
{
    for (size_t i = 0; i < COUNT_OF(both_formats); i++) {
        struct outcome outcome = load(*state, both_formats[i],
                                      "env.java.opts.all: -Dpassword=hunter2\n"
                                      "taskmanager.numberofslots: hunter2\n"
                                      "jobmanager.memory.off-heap.size: 1600m\n"
                                      "historyserver.web.port: 8082\n");

        assert_contains(outcome.log, ":2: unknown option \"taskmanager.numberofslots\" is ignored; "
                                     "the nearest is taskmanager.numberOfTaskSlots");
        assert_contains(
            outcome.log,
            "JVM: env.java.opts.all, jobmanager.memory.off-heap.size, historyserver.web.port\n");
        assert_null(strstr(outcome.log, "hunter2"));
    }
}

static void a_fault_is_named_by_file_and_line(void **state)
{
    for (size_t i = 0; i < COUNT_OF(both_formats); i++) {
        const char *name = both_formats[i];

        expect_refusal(*state, name, "# ports\n\nrest.port: eighty\n", 3,
                       "bad value \"eighty\" for rest.port");
        expect_refusal(*state, name, "rest.port: 1\npassword:hunter2\npipeline.name: a\n", 2, "");
        expect_refusal(*state, name, "password=hunter2\n", 1, "space after the colon");
    }
    expect_refusal(*state, YAML, "rest:\n  address: a\n  port: -1\n", 3, "rest.port");
    expect_refusal(*state, YAML, "rest:\n\tport: 1\n", 2, "bad YAML: a tab");
    expect_refusal(*state, YAML, "rest:\n  port: 1\n\taddress: a\n", 3, "bad YAML: a tab");
    expect_refusal(*state, YAML, "a: 1\npassword: \"hunter2\nb: 2\n", 2, "bad YAML");
    expect_refusal(*state, YAML, "a: 1\nb: 2\nc: \xff\n", 3, "UTF-8");
    expect_refusal(*state, YAML, "pipeline.name: \"a\\0b\"\n", 1, "NUL");
    expect_refusal(*state, YAML, "a: &a {b: 1}\nc: *a\n", 2, "alias");
    expect_refusal(*state, YAML, "? [a]\n: b\n", 1, "plain text");
}

static void deep_nesting_is_refused(void **state)
{
    enum { LEVELS = 100000 };
    static const char *const openings[] = {"[", "{a: "};

    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct buffer text = {0};

        buffer_printf(&text, "a: ");
        for (int level = 0; level < LEVELS; level++)
            buffer_printf(&text, "%s", openings[i]);
        expect_refusal(*state, YAML, buffer_text(&text), 1, "nested too deeply");
        buffer_free(&text);
    }
}

static void definitions_override_the_file(void **state)
{
    static const char *const good[] = {"web.port=2", "pipeline.name=a=b", "rest.prot=3"};
    static const char *const bad[] = {"rest.port", "rest.port=x", "=1"};
    struct outcome outcome = load_with(*state, YAML, "rest.port: 1\n", good, COUNT_OF(good));

    assert_int_equal(outcome.config->rest_port, 2);
    assert_string_equal(outcome.config->pipeline_name, "a=b");
    assert_contains(outcome.log, "\"rest.prot\" is ignored; the nearest is rest.port");
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        outcome = load_with(*state, YAML, "", &bad[i], 1);
        assert_null(outcome.config);
        assert_contains(outcome.error.message, "-D");
    }
}

static void a_relative_path_starts_at_the_conf_folder(void **state)
{
    assert_string_equal(load(*state, YAML, "rest.token-file: keys/token\n").config->token_file,
                        scene_path(*state, "conf-1/keys/token"));
}

static void a_missing_folder_or_file_is_pointed_out(void **state)
{
    struct error error;

    assert_contains(load(*state, "config.yml", "rest.port: 1\n").log, "neither config.yaml nor");
    setenv("SKINK_CONF_DIR", scene_path(*state, "absent"), 1);
    assert_null(config_load(NULL, 0, &error));
    assert_contains(error.message, "absent\": No such file");
}

static void the_sample_loads_with_every_option_switched_on(void **state)
{
    char *text = (char *)scene_read(*state, scene_source(*state, "conf/config.yaml"));
    struct outcome outcome;
    char *to = text;

    for (const char *from = text; *from != '\0'; from++)
        if (*from != '#' || !isalpha((unsigned char)from[1]))
            *to++ = *from;
    *to = '\0';
    outcome = load(*state, YAML, text);
    assert_true(config_is_set(outcome.config, "heartbeat.timeout"));
    assert_string_equal(outcome.log, "");
}

static void damaged_files_are_read_or_refused(void **state)
{
    static const char original[] = "rest:\n  port: &p 1\n  address: \"a\"\nio.tmp.dirs: [/a, *p]\n"
                                   "heartbeat.timeout: PT5S # c\nhigh-availability: none\n";
    static const char alphabet[] = ":#'\"[]{}&*!|>-\n\r\t \\\xff";
    unsigned seed = 1;

    for (int round = 0; round < 100; round++) {
        char text[sizeof original];
        struct outcome outcome;

        memcpy(text, original, sizeof text);
        for (int i = 0; i < 3; i++)
            text[rand_r(&seed) % (sizeof text - 1)] = alphabet[rand_r(&seed) % sizeof alphabet];
        outcome = load_with(*state, both_formats[round % 2], text, NULL, 0);
        assert_true(outcome.config != NULL || outcome.error.code == ERROR_INVALID);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(yaml_keys_nest_in_any_way),
        SCENE_TEST(a_line_ends_at_lf_crlf_or_cr),
        SCENE_TEST(editors_habits_do_no_harm),
        SCENE_TEST(values_keep_hashes_and_colons),
        SCENE_TEST(the_last_duplicate_wins_unless_its_name_is_old),
        SCENE_TEST(other_keys_are_reported_without_their_values),
        SCENE_TEST(a_fault_is_named_by_file_and_line),
        SCENE_TEST(deep_nesting_is_refused),
        SCENE_TEST(definitions_override_the_file),
        SCENE_TEST(a_relative_path_starts_at_the_conf_folder),
        SCENE_TEST(a_missing_folder_or_file_is_pointed_out),
        SCENE_TEST(the_sample_loads_with_every_option_switched_on),
        SCENE_TEST(damaged_files_are_read_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
