/* A job from Kafka to Kafka on a real cluster, as a read-committed consumer sees it. */
#include <signal.h>
#include <unistd.h>

#include "tests/kafka/relaying.h"
#include "tests/savepoints/tallying.h"

enum { KEYS = 7, PARTITIONS = 3, ROUND = 3000, SLOTS = 4 };

struct flow {
    struct scene *scene;
    struct cluster *cluster;
    const char *in, *out, *job;
    int64_t sent;
};

static struct flow begin_flow(struct scene *scene, const char *name, bool with_zookeeper,
                              const char *interval)
{
    struct flow flow = {scene, start_cluster(scene, with_zookeeper, interval),
                        scene_printf(scene, "%s-in", name), scene_printf(scene, "%s-out", name),
                        .sent = 0};

    broker_create(broker, flow.in, PARTITIONS);
    broker_create(broker, flow.out, 2);
    return flow;
}

/* `options` are those of `skink run`. */
static struct command *submit(struct flow *flow, const char *const *options, const char *flag,
                              const char *value)
{
    WAIT_UNTIL(cluster_count(flow->cluster, "slots-available") == SLOTS);
    return cluster_client(flow->cluster,
                          relay_words(flow->scene, options,
                                      WORDS("--job", "tally", "--from", flow->in, "--to", flow->out,
                                            "--group", flow->in, flag, value)));
}

static void run_job(struct flow *flow, const char *const *options, const char *flag,
                    const char *value)
{
    flow->job =
        job_id_of(flow->scene, scene_finish(flow->scene, submit(flow, options, flag, value)));
    WAIT_UNTIL(job_is(flow->cluster, flow->job, "RUNNING"));
}

#define RUN_JOB(flow, ...) run_job(flow, WORDS("-d", __VA_ARGS__), NULL, NULL)

/* A key's numbers share a partition, and so keep their order. */
static void feed(struct flow *flow)
{
    struct buffer lines[PARTITIONS] = {0};

    for (int64_t end = flow->sent + ROUND; flow->sent < end; flow->sent++)
        buffer_printf(&lines[flow->sent % KEYS % PARTITIONS], "%lld\n", (long long)flow->sent);
    for (int i = 0; i < PARTITIONS; i++) {
        broker_send_to(broker, flow->in, i, buffer_text(&lines[i]));
        buffer_free(&lines[i]);
    }
}

static const char *output(struct flow *flow)
{
    return broker_read(flow->scene, broker, flow->out);
}

/* Each key's numbers stand once, in order, and with their count. */
static void await_exact(struct flow *flow)
{
    int64_t seen[KEYS] = {0};
    char *at;

    WAIT_UNTIL((int64_t)count_lines(at = (char *)output(flow)) >= flow->sent);
    assert_int_equal(count_lines(at), flow->sent);
    for (; *at != '\0'; at++) {
        int64_t number = strtoll(at, &at, 10), key = number % KEYS;

        assert_int_equal(number, seen[key] * KEYS + key);
        assert_int_equal(strtoll(at + 1, &at, 10), key);
        assert_int_equal(strtoll(at + 1, &at, 10), ++seen[key]);
    }
}

static int64_t records_into_sink(struct flow *flow)
{
    json_t *vertices = json_object_get(job_get(flow->cluster, flow->job, ""), "vertices");

    return json_integer_value(
        json_object_get(json_object_get(json_array_get(vertices, 1), "metrics"), "read-records"));
}

/* Returns a worker that has heard of a complete checkpoint, and whose sinks have not. */
static pid_t await_hold(struct scene *scene)
{
    pid_t worker;

    WAIT_UNTIL((worker = (pid_t)strtol(scene_read(scene, scene_path(scene, "held")), NULL, 10)) >
               0);
    return worker;
}

static void release_hold(struct scene *scene)
{
    assert_int_equal(unlink(scene_path(scene, "hold")), 0);
}

/* The transactional id of the job's first sink subtask, if that has started only once. */
static const char *writer_of(struct flow *flow)
{
    const char *start = scene_printf(flow->scene, "skink-%s-0-", flow->job);

    for (size_t i = 0; i < flow->cluster->taskmanager_count; i++) {
        const char *log = scene_read(flow->scene, flow->cluster->taskmanagers[i]->log);

        if (strstr(log, start) != NULL)
            return scene_printf(flow->scene, "%s%s", start, line_after(flow->scene, log, start));
    }
    scene_fail("no log names the transactional id", __FILE__, __LINE__);
}

static const char *stop_job(struct flow *flow)
{
    return savepoint_of(flow->scene, SKINK(flow->cluster, "stop", "-p", "savepoints", flow->job));
}

/* ---- The tests ---- */

static void kill_a_worker(struct cluster *cluster)
{
    struct buffer children = {0};

    WAIT_UNTIL(
        (process_children(cluster->taskmanagers[1]->process.pid, &children), children.size > 0));
    kill(BUFFER_ITEMS(&children, pid_t)[0], SIGKILL);
    buffer_free(&children);
}

/* Each blow falls as soon as new output has reached the broker, committed or not. */
static void feed_until_output(struct flow *flow)
{
    int64_t end = broker_end(broker, flow->out, 0);

    feed(flow);
    WAIT_UNTIL(broker_end(broker, flow->out, 0) > end);
}

static void it_is_exact_while_leader_taskmanager_worker_and_broker_are_killed(void **state)
{
    struct flow flow = begin_flow(*state, "kills", true, "50 ms");
    struct cluster *cluster = flow.cluster;

    RUN_JOB(&flow, "-p", "3");
    feed_until_output(&flow);
    process_kill(&cluster->jobmanagers[0]->process);
    feed(&flow);
    await_exact(&flow);

    feed_until_output(&flow);
    process_kill(&cluster->taskmanagers[0]->process);
    cluster_restart(cluster, cluster->taskmanagers[0]);
    feed(&flow);
    await_exact(&flow);

    feed_until_output(&flow);
    kill_a_worker(cluster);
    feed(&flow);
    await_exact(&flow);

    feed_until_output(&flow);
    broker_restart(broker);
    feed(&flow);
    await_exact(&flow);

    stop_job(&flow);
    await_exact(&flow);
}

/* The test plays the dying worker's last act: a transaction that it has begun to fill. */
static void an_outage_beyond_the_transaction_timeout_loses_nothing(void **state)
{
    struct scene *scene = *state;
    struct flow flow = begin_flow(scene, "outage", false, "0");
    struct cluster *cluster = flow.cluster;
    int64_t end;

    feed(&flow);
    RUN_JOB(&flow, "-p", "1");
    WAIT_UNTIL(records_into_sink(&flow) == flow.sent);
    scene_write(scene, "hold", "");
    START(cluster, "checkpoint", flow.job);
    await_hold(scene);
    for (size_t i = 0; i < cluster->taskmanager_count; i++)
        process_signal_family(&cluster->taskmanagers[i]->process, SIGSTOP);
    for (size_t i = 0; i < cluster->taskmanager_count; i++)
        process_kill(&cluster->taskmanagers[i]->process);
    release_hold(scene);

    end = broker_end(broker, flow.out, 0);
    rd_kafka_destroy(broker_begin(broker, writer_of(&flow), 6000, flow.out, "0,0,1"));
    WAIT_UNTIL(broker_end(broker, flow.out, 0) == end + 2); /* the message, and the abort */
    assert_string_equal(output(&flow), "");

    /* With no further checkpoint, this output can only come from the restore. */
    cluster_restart(cluster, cluster->taskmanagers[0]);
    await_exact(&flow);
}

static void it_is_exact_across_savepoints_stops_and_rescaling(void **state)
{
    struct scene *scene = *state;
    struct flow flow = begin_flow(scene, "moves", false, "0");
    struct cluster *cluster = flow.cluster;
    const char *early, *late, *before;

    /* A plain savepoint commits nothing, so that falls to fewer subtasks of the next job. */
    feed(&flow);
    RUN_JOB(&flow, "-p", "3");
    WAIT_UNTIL(records_into_sink(&flow) == flow.sent);
    early = savepoint_of(scene, SKINK(cluster, "savepoint", flow.job, "savepoints"));
    assert_status(SKINK(cluster, "cancel", flow.job), 0);
    assert_string_equal(output(&flow), "");
    RUN_JOB(&flow, "-p", "2", "-s", early, "-Dexecution.checkpointing.interval=100ms");
    await_exact(&flow);

    feed(&flow);
    assert_status(SKINK(cluster, "rescale", flow.job, "-p", "4"), 0);
    feed(&flow);
    late = stop_job(&flow);
    feed(&flow);
    RUN_JOB(&flow, "-p", "1", "-s", late, "-Dexecution.checkpointing.interval=100ms");
    await_exact(&flow);
    stop_job(&flow);

    /* An old savepoint repeats all that came after it, and nothing else. */
    before = output(&flow);
    assert_status(
        scene_finish(scene, submit(&flow, WORDS("-p", "3", "-s", early), "--end", "latest")), 0);
    WAIT_UNTIL(count_lines(output(&flow)) >= 2 * count_lines(before) - ROUND);
    assert_int_equal(count_lines(output(&flow)), 2 * count_lines(before) - ROUND);
}

static void what_kafka_has_forgotten_is_an_error_until_the_job_says_what_to_do(void **state)
{
    struct scene *scene = *state;
    struct flow flow = begin_flow(scene, "expiry", false, "0");
    const char *const *resume, *savepoint;

    feed(&flow);
    RUN_JOB(&flow, "-p", "1");
    WAIT_UNTIL(records_into_sink(&flow) == flow.sent);
    savepoint = stop_job(&flow);
    resume = WORDS("-p", "1", "-s", savepoint);
    broker_forget_group(broker, writer_of(&flow));
    assert_refused(scene, submit(&flow, resume, NULL, NULL), "so it is unknown whether");
    run_job(&flow, WORDS("-d", "-p", "1", "-s", savepoint), "--unconfirmed", "skip");
    savepoint = stop_job(&flow);
    await_exact(&flow);

    broker_send(broker, flow.in, "7\n14\n21\n");
    broker_expire(broker, flow.in, 0, broker_end(broker, flow.in, 0) - 1);
    assert_refused(scene, submit(&flow, WORDS("-p", "2", "-s", savepoint), NULL, NULL),
                   "cannot read partition 0 of \"expiry-in\": offset 1286 has expired");
    run_job(&flow,
            WORDS("-d", "-p", "1", "-s", savepoint, "-Dexecution.checkpointing.interval=100ms"),
            "--skip_expired", "1");
    WAIT_UNTIL(strstr(output(&flow), "\n21,0,430\n") != NULL);
    assert_int_equal(count_lines(output(&flow)), ROUND + 1);
}

static void a_password_is_in_no_log_plan_or_answer(void **state)
{
    static const char *const routes[] = {"", "/plan", "/config", "/exceptions", "/checkpoints"};
    struct scene *scene = *state;
    struct flow flow = begin_flow(scene, "secret", false, "100 ms");
    struct cluster *cluster = flow.cluster;
    const char *properties = "sasl.password=" BROKER_PASSWORD "\ndebug=conf,security";
    struct command *info = SKINK(cluster, "info", relay_job(scene), "--brokers", broker->address,
                                 "--from", flow.in, "--properties", properties);

    assert_contains(info->out, "lines");
    assert_null(strstr(info->out, BROKER_PASSWORD));
    run_job(&flow, WORDS("-d", "-p", "1"), "--properties", properties);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        const char *answer =
            request(cluster, "GET", scene_printf(scene, "/jobs/%s%s", flow.job, routes[i]), "");

        assert_contains(answer, " 200 ");
        assert_null(strstr(answer, BROKER_PASSWORD));
    }
    stop_job(&flow);
    assert_int_equal(RUN(scene, "grep", "-rq", "--include=*.log", "sasl.password", ".")->status, 0);
    assert_string_equal(
        RUN(scene, "grep", "-rl", "--include=*.log", "--include=_metadata", BROKER_PASSWORD, ".")
            ->out,
        "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_is_exact_while_leader_taskmanager_worker_and_broker_are_killed),
        SCENE_TEST(an_outage_beyond_the_transaction_timeout_loses_nothing),
        SCENE_TEST(it_is_exact_across_savepoints_stops_and_rescaling),
        SCENE_TEST(what_kafka_has_forgotten_is_an_error_until_the_job_says_what_to_do),
        SCENE_TEST(a_password_is_in_no_log_plan_or_answer),
    };

    return cmocka_run_group_tests(tests, start_broker, stop_broker);
}
