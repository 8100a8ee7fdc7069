/* The metrics of a real cluster, as promtool judges them. */
#include "tests/cli/probing.h"
#include "tests/rest/wire.h"

#define NAME    "a \"shop\"\\\n\xff"
#define ESCAPED "job_name=\"a \\\"shop\\\"\\\\\\n\xef\xbf\xbd\""
#define TOKEN   "a-token-for-scrapers"

static const char *promtool(struct scene *scene)
{
    return scene_printf(scene, "%s/prometheus/usr/bin/promtool", getenv("SKINK_TEST_FETCHED"));
}

static const char *scrape(struct scene *scene, uint16_t port, const char *token)
{
    struct reply reply = wire_reply(wire_request(scene, port, token, "GET /metrics", ""));

    assert_int_equal(reply.status, 200);
    assert_contains(reply.text, "Content-Type: text/plain; version=0.0.4");
    return strstr(reply.text, "\r\n\r\n") + strlen("\r\n\r\n");
}

static struct command *check_metrics(struct scene *scene, const char *text)
{
    return RUN(scene, "sh", "-c", "exec \"$0\" check metrics <\"$1\"", promtool(scene),
               scene_write(scene, "metrics", text));
}

static void assert_no_series_twice(struct scene *scene, const char *text)
{
    assert_string_equal(RUN(scene, "sh", "-c",
                            "sed 's/} [^ ]*$//' \"$0\" | LC_ALL=C sort | uniq -d",
                            scene_write(scene, "series", text))
                            ->out,
                        "");
}

static void run_shop(struct cluster *cluster)
{
    struct scene *scene = cluster->scene;
    struct command *run = SKINK(cluster, "run", "-d", "-Dexecution.checkpointing.interval=200ms",
                                scene_built(scene, "tests/web/jobs/.libs/shop.so"), "--name", NAME);

    assert_status(run, 0);
    await_checkpoint(cluster, job_id_of(scene, run));
}

/* Each metric that a rule names is among those scraped. */
static void assert_rules_are_fed(struct scene *scene, const char *text)
{
    const char *at = scene_read(scene, scene_installed(scene, "etc/skink/prometheus-alerts.yml"));
    size_t count = 0;

    for (; (at = strstr(at, "skink_")) != NULL; at++, count++)
        assert_contains(text, scene_printf(scene, "\n%.*s{",
                                           (int)strspn(at, "abcdefghijklmnopqrstuvwxyz_"), at));
    assert_true(count > 10);
}

static bool has_all_figures(const char *text)
{
    return strstr(text, "\nskink_taskmanager_job_task_current_input_watermark_seconds{") != NULL &&
           strstr(text, "\nskink_taskmanager_job_task_operator_user_events_total{") != NULL &&
           strstr(text, "\nskink_taskmanager_status_machine_memory_bytes{") != NULL;
}

static void each_jobmanager_tells_its_part_as_promtool_wants_it(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){1, 2, 1, NULL});
    uint16_t port = cluster->jobmanagers[0]->port.number;
    const char *leader, *standby;

    run_shop(cluster);
    WAIT_UNTIL(has_all_figures(leader = scrape(scene, port, cluster->token)));
    assert_status(check_metrics(scene, leader), 0);
    assert_no_series_twice(scene, leader);
    assert_rules_are_fed(scene, leader);
    assert_contains(leader, ESCAPED ",state=\"RUNNING\"} 1\n");
    assert_contains(leader, "operator_name=\"Select\",namesake=\"2\"}");
    assert_contains(leader, "name=\"scored \\\"orders\\\" in ms_count\"}");
    assert_contains(leader, "checkpoint_interval_seconds{");
    assert_contains(leader, ESCAPED "} 0.2\n");
    assert_contains(leader, "_is_leader{host=\"127.0.0.1\"} 1\n");

    standby = scrape(scene, cluster->jobmanagers[1]->port.number, cluster->token);
    assert_status(check_metrics(scene, standby), 0);
    assert_contains(standby, "_is_leader{host=\"127.0.0.1\"} 0\n");
    assert_null(strstr(standby, "job_id"));

    assert_int_equal(wire_reply(wire_request(scene, port, NULL, "GET /metrics", "")).status, 401);
    assert_false(file_contains(cluster->jobmanagers[0]->log, "Prometheus"));
}

static void flinks_reporter_has_flinks_names_and_nothing_else(void **state)
{
    struct scene *scene = *state;
    uint16_t port = scene_port(scene);
    const char *const *lines =
        WORDS("metrics.reporter.prom.factory.class: "
              "org.apache.flink.metrics.prometheus.PrometheusReporterFactory",
              scene_printf(scene, "metrics.reporter.prom.port: %u", port),
              "metrics.reporter.prom.names: flink");
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){0, 1, 1, lines});
    const char *text;

    run_shop(cluster);
    WAIT_UNTIL(strstr(text = scrape(scene, port, NULL),
                      "\nflink_taskmanager_job_task_operator_scored__orders__in_ms_count{"));
    assert_contains(text, "\nflink_jobmanager_numRunningJobs{host=\"127.0.0.1\"} 1\n");
    assert_contains(text, "\nflink_taskmanager_job_task_busyTimeMsPerSecond{");
    assert_no_series_twice(scene, text);
    /* 3 is for style, and 1 for what cannot be parsed. */
    assert_status(check_metrics(scene, text), 3);

    assert_null(wire_reply(wire_request(scene, port, NULL, "GET /jobs", "")).json);
    assert_int_equal(wire_reply(wire_request(scene, port, NULL, "POST /session", "")).status, 403);
}

static void the_reporter_can_have_a_token_that_opens_nothing_else(void **state)
{
    struct scene *scene = *state;
    uint16_t port = scene_port(scene);
    const char *file = scene_write_secret(scene, "scrapers", TOKEN "\n");
    struct cluster *cluster;

    assert_status(RUN(scene, "chmod", "600", file), 0);
    cluster = cluster_start(
        scene, &(struct cluster_plan){
                   0, 1, 0,
                   WORDS(scene_printf(scene, "metrics.reporter.prom.port: %u", port),
                         scene_printf(scene, "metrics.reporter.prom.token-file: %s", file))});
    assert_contains(scrape(scene, port, TOKEN), "\nskink_jobmanager_task_slots{");
    assert_int_equal(wire_reply(wire_request(scene, port, NULL, "GET /metrics", "")).status, 401);
    port = cluster->jobmanagers[0]->port.number;
    assert_int_equal(wire_reply(wire_request(scene, port, TOKEN, "GET /jobs", "")).status, 401);
}

static void the_sample_rules_are_valid_and_fire_when_they_should(void **state)
{
    struct scene *scene = *state;

    assert_status(RUN(scene, promtool(scene), "check", "rules",
                      scene_source(scene, "conf/prometheus-alerts.yml")),
                  0);
    assert_status(RUN(scene, promtool(scene), "test", "rules",
                      scene_source(scene, "tests/web/alerts_test.yml")),
                  0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_jobmanager_tells_its_part_as_promtool_wants_it),
        SCENE_TEST(flinks_reporter_has_flinks_names_and_nothing_else),
        SCENE_TEST(the_reporter_can_have_a_token_that_opens_nothing_else),
        SCENE_TEST(the_sample_rules_are_valid_and_fire_when_they_should),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
