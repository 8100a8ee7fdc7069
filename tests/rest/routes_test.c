/* The routes, on real clusters. */
#include <signal.h>
#include <unistd.h>

#include "base/limits.h"
#include "tests/cli/probing.h"
#include "tests/rest/wire.h"

#define SOME_ID    "0123456789abcdef0123456789abcdef"
#define SOME_SHA   SOME_ID SOME_ID
#define SHA_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static struct cluster *start(struct scene *scene, size_t jobmanagers)
{
    return cluster_start(
        scene, &(struct cluster_plan){.zookeepers = jobmanagers > 1,
                                      .jobmanagers = jobmanagers,
                                      .taskmanagers = 1,
                                      .lines = WORDS("taskmanager.numberOfTaskSlots: 3",
                                                     "execution.checkpointing.interval: 50 ms")});
}

/* Goes to the JobManager that was started last. */
static struct wire *begin(struct cluster *cluster, const char *line, const char *body)
{
    uint16_t port = cluster->jobmanagers[cluster->jobmanager_count - 1]->port.number;

    return wire_request(cluster->scene, port, cluster->token, line, body);
}

static struct reply ask(struct cluster *cluster, const char *line)
{
    return wire_reply(begin(cluster, line, ""));
}

static const char *run_detached(struct cluster *cluster)
{
    return job_id_of(cluster->scene, SKINK(cluster, "run", "-d", "-p", "2",
                                           test_job(cluster->scene, "probe"), "--until", "stop",
                                           "--output", "out", "--fault", "fail", "--when", "now"));
}

static void every_route_needs_the_token(void **state)
{
    static const char *const lines[] = {
        "GET /config",
        "GET /jobmanager/log",
        "GET /v1/overview",
        "GET /jobs/" SOME_ID,
        "PUT /jobs/" SOME_ID,
        "PATCH /jobs/" SOME_ID,
        "POST /jobs/" SOME_ID "/follow",
        "POST /cluster/step-down?epoch=1",
        "OPTIONS /jobs",
    };
    uint16_t port = start(*state, 1)->jobmanagers[0]->port.number;

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(wire_reply(wire_request(*state, port, NULL, lines[i], "")).status, 401);
}

static void bad_requests_get_flinks_codes_and_a_reason(void **state)
{
    static const struct {
        const char *line, *body;
        int status;
        const char *message;
    } cases[] = {
        {"GET /nothing", "", 404, "Not found: /nothing"},
        {"GET /v2/overview", "", 404, "Not found"},
        {"DELETE /jobs", "", 404, "Not found"},
        {"GET /jobs/" SOME_ID, "", 404, SOME_ID},
        {"PATCH /jobs/" SOME_ID, "", 404, SOME_ID},
        {"PATCH /jobs/" SOME_ID "?mode=stop", "", 308, "/stop"},
        {"PATCH /jobs/" SOME_ID "?mode=halt", "", 400, "\"halt\""},
        {"GET /jobs/" SOME_ID "0/status", "", 400, "not a job id"},
        {"GET /jobs/../config", "", 400, "not a job id"},
        {"GET /jobs/..%2f..%2ftoken", "", 400, "not a job id"},
        {"PUT /jobs/%2e%2e?program=" SOME_SHA "&graph-size=1", "x", 400, "not a job id"},
        {"PUT /jobs/" SOME_ID "?program=../../token&graph-size=1", "x", 400, "\"program\""},
        {"PUT /jobs/" SOME_ID "?program=" SOME_SHA "&graph-size=2", "x", 400, "\"graph-size\""},
        {"PUT /jobs/" SOME_ID "?program=" SOME_SHA "&graph-size=4", "junk and more", 400,
         "SHA-256"},
        {"PUT /jobs/" SOME_ID "?program=" SHA_OF_ABC "&graph-size=4", "junkabc", 400, "JobGraph"},
        {"PUT /jobs/" SOME_ID "?program=" SOME_SHA "&graph-size=4", "junk", 404, "program"},
        {"POST /jobs/" SOME_ID "/follow", "{\"version\"", 400, "JSON"},
        {"POST /jobs/" SOME_ID "/follow", "{\"cursor\": 1}", 400, "JSON"},
        {"POST /cluster/step-down", "", 400, "\"epoch\""},
        {"GET /overview?=", "", 400, "query"},
    };
    struct cluster *cluster = start(*state, 1);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply = wire_reply(begin(cluster, cases[i].line, cases[i].body));

        assert_contains(reply_error(reply), cases[i].message);
        assert_int_equal(reply.status, cases[i].status);
    }
    assert_int_equal(cluster_count(cluster, "jobs-running"), 0);
}

static void the_cluster_is_described_in_flinks_words(void **state)
{
    struct cluster *cluster = start(*state, 1);
    const char *id = run_detached(cluster);
    json_t *json = ask(cluster, "GET /v1/overview").json;

    assert_true(json_equal(json, ask(cluster, "GET /overview/").json));
    assert_at(json, "slots-total", "3");
    assert_at(json, "slots-available", "1");
    assert_at(json, "jobs-running", "1");
    assert_at(ask(cluster, "GET /config").json, "flink-version", "\"" PACKAGE_STRING "\"");
    json = ask(cluster, "GET /taskmanagers").json;
    assert_at(json, "taskmanagers/0/freeSlots", "1");
    assert_at(json, "taskmanagers/0/dataPort",
              scene_printf(*state, "%u", cluster->taskmanagers[0]->port.number));
    assert_at(ask(cluster, "GET /jobs").json, "jobs",
              scene_printf(*state, "[{\"id\":\"%s\",\"status\":\"RUNNING\"}]", id));
    json = ask(cluster, "GET /jobs/overview").json;
    assert_at(json, "jobs/0/name", "\"Probe\"");
    assert_at(json, "jobs/0/end-time", "-1");
    assert_at(json, "jobs/0/tasks/running", "2");
}

static void a_job_is_described_from_start_to_end(void **state)
{
    struct cluster *cluster = start(*state, 1);
    const char *id = run_detached(cluster);
    json_t *json = job_get(cluster, id, "");

    assert_at(json, "vertices/0/parallelism", "2");
    assert_at(json, "vertices/0/tasks/RUNNING", "2");
    assert_at(job_get(cluster, id, "/execution-result"), "status/id", "\"IN_PROGRESS\"");
    await_checkpoint(cluster, id);
    scene_write(*state, "now", "");
    WAIT_UNTIL(strstr(json_at(*state, job_get(cluster, id, "/exceptions"),
                              "exceptionHistory/entries/0/stacktrace"),
                      "out of luck") != NULL);
    scene_write(*state, "stop", "");
    WAIT_UNTIL(job_is(cluster, id, "FINISHED"));

    json = job_get(cluster, id, "");
    assert_int_equal(json_integer_at(json, "duration"),
                     json_integer_at(json, "end-time") - json_integer_at(json, "start-time"));
    assert_at(job_get(cluster, id, "/execution-result"), "job-execution-result/application-status",
              "\"SUCCEEDED\"");
    json = job_get(cluster, id, "/checkpoints");
    assert_at(json, "counts/restored", "1");
    assert_true(json_integer_at(json_object_get(json, "counts"), "completed") >= 3);
    assert_int_equal(ask(cluster, scene_printf(*state, "PATCH /jobs/%s", id)).status, 409);
}

static void following_waits_for_news(void **state)
{
    struct cluster *cluster = start(*state, 1);
    const char *id = run_detached(cluster),
               *line = scene_printf(*state, "POST /jobs/%s/follow", id);
    const char *version = json_text_at(wire_reply(begin(cluster, line, "{}")).json, "version");
    struct wire *wire = begin(cluster, line, scene_printf(*state, "{\"version\":\"%s\"}", version));

    assert_int_equal(ask(cluster, "GET /overview").status, 200);
    assert_false(wire_has_news(wire));
    assert_int_equal(ask(cluster, scene_printf(*state, "PATCH /jobs/%s?mode=cancel", id)).status,
                     202);
    assert_contains(json_text_at(wire_reply(wire).json, "state"), "CANCEL");
}

/* It confirms nothing, so it gets whatever the job's own client has yet to. */
static struct reply peek_at_output(struct cluster *cluster, const char *id, const char *raw)
{
    struct scene *scene = cluster->scene;
    const char *line = scene_printf(scene, "POST /jobs/%s/follow", id);
    const char *version = json_text_at(wire_reply(begin(cluster, line, "{}")).json, "version");

    return wire_reply(
        begin(cluster, line,
              scene_printf(scene, "{\"version\":\"%s\",\"cursor\":\"\"%s}", version, raw)));
}

static void output_is_in_base64_unless_it_is_wanted_raw(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene, 2);
    struct command *run = START(cluster, "run", test_job(scene, "probe"), "--until", "stop");
    const char *id = job_id_of(scene, run);
    struct buffer text = {0};
    struct reply reply;

    WAIT_UNTIL(json_text_at((reply = peek_at_output(cluster, id, "")).json, "output")[0] != '\0');
    assert_contains(reply.text, "Content-Type: application/json");
    assert_at(reply.json, "collected", "\"\"");
    assert_true(json_base64_decode(json_object_get(reply.json, "output"), &text));
    assert_contains(buffer_text(&text), "(0,");
    buffer_free(&text);

    /* A reply's text ends at the NUL. */
    WAIT_UNTIL(json_integer_at((reply = peek_at_output(cluster, id, ",\"raw\":true")).json,
                               "output-bytes") > 0);
    assert_contains(reply.text, "Content-Type: application/octet-stream");
    assert_at(reply.json, "output", "nothing");
    assert_contains(
        reply.text,
        scene_printf(scene, "Content-Length: %zu\r",
                     strlen(reply.body) + 1 + (size_t)json_integer_at(reply.json, "output-bytes")));
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
}

static void a_standby_answers_for_the_leader_and_rides_out_its_loss(void **state)
{
    struct cluster *cluster = start(*state, 2);
    const char *id = run_detached(cluster);
    struct reply reply = ask(cluster, "GET /jobs/" SOME_ID);
    struct wire *wire = wire_open(*state, cluster->jobmanagers[1]->port.number);

    assert_int_equal(reply.status, 404);
    assert_contains(reply_error(reply), SOME_ID);
    assert_at(ask(cluster, "GET /cluster/status").json, "epoch", "1");
    wire_send(wire, scene_printf(*state,
                                 "GET /jobs HTTP/1.1\r\nAuthorization: Bearer %s\r\n"
                                 "Connection: close\r\nSkink-Forwarded: true\r\n\r\n",
                                 cluster->token));
    assert_int_equal(wire_reply(wire).status, 503);

    process_signal(&cluster->jobmanagers[0]->process, SIGSTOP);
    wire = begin(cluster, scene_printf(*state, "PATCH /jobs/%s", id), "");
    process_kill(&cluster->jobmanagers[0]->process);
    assert_int_equal(wire_reply(wire).status, 202);
    WAIT_UNTIL(job_is(cluster, id, "CANCELED"));
}

static void a_large_job_passes_a_standby_and_one_past_the_limit_is_refused(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene, 2);
    const char *standby = scene_printf(scene, "127.0.0.1:%u", cluster->jobmanagers[1]->port.number);
    struct command *run;

    assert_status(RUN(scene, "cp", test_job(scene, "probe"), "padded.so"), 0);
    assert_int_equal(truncate(scene_path(scene, "padded.so"), 20 * MIB), 0);
    assert_status(SKINK(cluster, "run", "-m", standby, "padded.so"), 0);
    assert_int_equal(truncate(scene_path(scene, "padded.so"), 101 * MIB), 0);
    run = SKINK(cluster, "run", "padded.so");
    assert_status(run, 1);
    assert_contains(run->err, "rest.server.max-content-length");
}

static void a_repeated_step_down_ends_one_term(void **state)
{
    struct cluster *cluster = start(*state, 2);

    WAIT_UNTIL(SKINK(cluster, "cluster", "status")->status == 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(ask(cluster, "POST /cluster/step-down?epoch=1").status, 202);
        assert_at(ask(cluster, "GET /cluster/status").json, "epoch", "2");
    }
}

static void tls_covers_clients_and_the_way_from_a_standby(void **state)
{
    struct scene *scene = *state;
    const char *const *lines =
        WORDS("security.ssl.rest.enabled: true",
              scene_printf(scene, "security.ssl.rest.cert-file: %s/own.pem", scene->folder),
              scene_printf(scene, "security.ssl.rest.key-file: %s/own.key", scene->folder),
              scene_printf(scene, "security.ssl.rest.ca-file: %s/own.pem", scene->folder));
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){1, 0, 0, lines});
    struct command *command;

    make_certificate(scene, "own");
    cluster_add(cluster, SANDBOX_JOBMANAGER);
    cluster_add(cluster, SANDBOX_JOBMANAGER);
    cluster_add(cluster, SANDBOX_TASKMANAGER);
    WAIT_UNTIL(SKINK(cluster, "cluster", "status")->status == 0);
    for (size_t i = 0; i < cluster->jobmanager_count; i++) {
        const char *address =
            scene_printf(scene, "127.0.0.1:%u", cluster->jobmanagers[i]->port.number);

        command = SKINK(cluster, "run", "-m", address, test_job(scene, "probe"), "--count", "9999");
        assert_status(command, 0);
        assert_int_equal(assert_ticks_exact(command->out, 1), 9999);
        command = SKINK(cluster, "list", "-m", scene_printf(scene, "http://%s", address));
        assert_status(command, 1);
        assert_contains(command->err, "security.ssl.rest.enabled");
    }
    assert_status(SKINK(cluster, "run", "-t", "local", test_job(scene, "probe")), 0);
}

static void a_savepoint_is_asked_for_and_answered_as_in_flink(void **state)
{
    static const char *const bad[] = {
        "[",
        "[]",
        "{}",
        "{\"target-directory\": 7}",
        "{\"target-directory\": \"near\"}",
        "{\"target-directory\": \"gs://far\"}",
        "{\"target-directory\": \"/dev/null/x\", \"triggerId\": \"7\"}"};
    struct scene *scene = *state;
    struct cluster *cluster = start(scene, 2);
    const char *id = run_detached(cluster);
    const char *post = scene_printf(scene, "POST /jobs/%s/savepoints", id);
    const char *get = scene_printf(scene, "GET /jobs/%s/savepoints/" SOME_ID, id);
    const char *body = scene_printf(scene,
                                    "{\"target-directory\": \"file://%s/saved\", \"cancel-job\": "
                                    "false, \"triggerId\": \"" SOME_ID "\"}",
                                    scene->folder);
    const char *locations[2];

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(wire_reply(begin(cluster, post, bad[i])).status, 400);
    assert_int_equal(ask(cluster, get).status, 404);
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        struct reply reply = wire_reply(begin(cluster, post, body));

        assert_int_equal(reply.status, 202);
        assert_at(reply.json, "request-id", "\"" SOME_ID "\"");
        WAIT_UNTIL(strcmp(json_at(scene, (reply = ask(cluster, get)).json, "status/id"),
                          "\"COMPLETED\"") == 0);
        locations[i] = json_at(scene, reply.json, "operation/location");
    }
    assert_contains(locations[0],
                    scene_printf(scene, "\"file:%s/saved/savepoint-%.6s-", scene->folder, id));
    assert_string_equal(locations[0], locations[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(every_route_needs_the_token),
        SCENE_TEST(a_savepoint_is_asked_for_and_answered_as_in_flink),
        SCENE_TEST(bad_requests_get_flinks_codes_and_a_reason),
        SCENE_TEST(the_cluster_is_described_in_flinks_words),
        SCENE_TEST(a_job_is_described_from_start_to_end),
        SCENE_TEST(following_waits_for_news),
        SCENE_TEST(output_is_in_base64_unless_it_is_wanted_raw),
        SCENE_TEST(a_standby_answers_for_the_leader_and_rides_out_its_loss),
        SCENE_TEST(a_large_job_passes_a_standby_and_one_past_the_limit_is_refused),
        SCENE_TEST(a_repeated_step_down_ends_one_term),
        SCENE_TEST(tls_covers_clients_and_the_way_from_a_standby),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
