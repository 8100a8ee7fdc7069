/* Jobs that read and write tables while the server, its connections and TaskManagers fail. */
#include <signal.h>
#include <stdio.h>

#include "tests/mariadb/database.h"

struct running {
    struct cluster *cluster;
    const char *id;
};

static void make_results(void)
{
    sql("CREATE OR REPLACE TABLE results (id BIGINT PRIMARY KEY, customer INT, name TEXT)");
}

/* It completes orders without end, and writes them to the table. */
static struct running submit(struct scene *scene, const char *interval, const char *const *flags)
{
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){0, 1, 1, NULL});
    const char *const *options =
        WORDS("-d", scene_printf(scene, "-Dexecution.checkpointing.interval=%s", interval));
    struct command *run;

    make_results();
    run = scene_finish(scene, cluster_client(cluster, tables_words(scene, options, flags)));
    assert_status(run, 0);
    return (struct running){cluster, job_id_of(scene, run)};
}

#define SUBMIT(scene, interval, ...)                                                            \
    submit(scene, interval,                                                                     \
           WORDS("--count", "-1", "--keys", "100", "--per-second", "2000", "--into", "results", \
                 __VA_ARGS__))

static void await_more_results(void)
{
    int64_t before = sql_number("SELECT COUNT(*) FROM results");

    WAIT_UNTIL(sql_number("SELECT COUNT(*) FROM results") > before + 300);
}

static int64_t count_sessions(const char *condition)
{
    char statement[200];

    snprintf(statement, sizeof statement,
             "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE %s", condition);
    return sql_number(statement);
}

static void await_blocked_statement(void)
{
    WAIT_UNTIL(count_sessions("STATE LIKE 'Waiting for table%'") > 0);
}

static void assert_no_result_is_lost(void)
{
    assert_string_equal(sql("SELECT MAX(id) + 1 - SUM(name = CONCAT('c', id % 100)) FROM results"),
                        "0");
}

static const char *text_of(struct scene *scene, const json_t *json)
{
    char *text = json_dumps(json, 0);
    const char *kept = scene_printf(scene, "%s", text != NULL ? text : "");

    free(text);
    return kept;
}

static const char *answer_to(struct running job, const char *path)
{
    const json_t *answer;

    WAIT_UNTIL((answer = job_get(job.cluster, job.id, path)) != NULL);
    return text_of(job.cluster->scene, answer);
}

static void await_log(struct running job, const char *text)
{
    WAIT_UNTIL(file_contains(job.cluster->taskmanagers[0]->log, text));
}

static void a_job_outlives_the_server_without_a_restart(void **state)
{
    struct running job =
        SUBMIT(*state, "100ms", "--ca-file", database_file("server.crt"), "--retry-for", "600000");

    await_more_results();
    database_kill();
    await_log(job, "trying again");
    database_start(true);
    await_more_results();
    sql("KILL USER clerk@'127.0.0.1'");
    await_more_results();
    await_checkpoint(job.cluster, job.id);
    assert_no_result_is_lost();
    assert_null(strstr(answer_to(job, "/exceptions"), "mariadb"));

    for (const char *const *path = WORDS("", "/plan", "/config"); *path != NULL; path++)
        assert_null(strstr(answer_to(job, *path), "s3cret"));
    assert_false(file_contains(job.cluster->taskmanagers[0]->log, "s3cret"));
    assert_false(file_contains(job.cluster->jobmanagers[0]->log, "s3cret"));
}

static void a_long_silence_restarts_the_job_from_its_checkpoint(void **state)
{
    struct running job = SUBMIT(*state, "100ms", "--timeout", "2000", "--retry-for", "1");

    await_more_results();
    await_checkpoint(job.cluster, job.id);
    database_signal(SIGSTOP);
    WAIT_UNTIL(strstr(answer_to(job, "/exceptions"), "gave up after trying for 1 ms") != NULL);
    database_signal(SIGCONT);
    assert_contains(answer_to(job, "/exceptions"), "the server has not answered for 2000 ms");
    await_more_results();
    assert_no_result_is_lost();
}

/* Only checkpoints send the batches, so whatever one had left behind would be missing. */
static void a_checkpoint_waits_for_its_rows(void **state)
{
    struct running job = SUBMIT(*state, "100ms", "--flush-interval", "3600000", "--batch-rows",
                                "20000", "--timeout", "600000");
    struct cluster *cluster = job.cluster;

    await_more_results();
    sql("LOCK TABLES results READ");
    await_blocked_statement();
    process_kill(&cluster->taskmanagers[0]->process);
    sql("UNLOCK TABLES");
    cluster_add(cluster, SANDBOX_TASKMANAGER);
    await_more_results();
    assert_no_result_is_lost();
}

static void a_cancel_does_not_wait_for_the_server(void **state)
{
    struct running job = SUBMIT(*state, "1h", "--timeout", "600000");

    await_more_results();
    sql("LOCK TABLES results WRITE, customers WRITE");
    await_blocked_statement();
    assert_status(SKINK(job.cluster, "cancel", job.id), 0);
    WAIT_UNTIL(job_is(job.cluster, job.id, "CANCELED"));
    sql("UNLOCK TABLES");
}

/* The first attempt sleeps in a trigger, before it has a lock, until later versions are written. */
static void a_batch_that_timed_out_cannot_undo_later_ones(void **state)
{
    struct command *run;

    sql("CREATE TABLE versions (id BIGINT PRIMARY KEY, number BIGINT, name TEXT);"
        "CREATE TRIGGER stall BEFORE INSERT ON versions FOR EACH ROW "
        "IF GET_LOCK('first', 0) AND NEW.number = 0 THEN "
        "WHILE IS_FREE_LOCK('go on') DO DO SLEEP(0.01); END WHILE; END IF");
    run = TABLES(*state, "--do", "write", "--into", "versions", "--keys", "1", "--batch-rows", "1",
                 "--timeout", "1000");
    assert_status(run, 0);
    sql("DO GET_LOCK('go on', 0)");
    WAIT_UNTIL(sql_number("SELECT IS_FREE_LOCK('first')") == 1);
    assert_int_equal(sql_number("SELECT number FROM versions"), 2);
}

static void a_client_that_vanishes_keeps_no_locks(void **state)
{
    struct command *run;

    make_results();
    sql("LOCK TABLES results READ");
    run = START_TABLES(*state, "--do", "write", "--into", "results", "--into-columns",
                       "number = customer", "--timeout", "1500");
    await_blocked_statement();
    process_signal_family(&run->process, SIGSTOP);
    sql("UNLOCK TABLES");
    WAIT_UNTIL(count_sessions("COMMAND = 'Execute'") == 0);
    sql("SELECT COUNT(*) FROM results FOR UPDATE"); /* fails if it cannot get the locks */
    process_signal_family(&run->process, SIGCONT);
    assert_status(scene_finish(*state, run), 0);
    assert_int_equal(sql_number("SELECT COUNT(*) FROM results"), 3);
}

static void a_new_job_fails_if_nothing_listens(void **state)
{
    const char *url =
        scene_printf(*state, "jdbc:mysql://clerk@127.0.0.1:%u/shop", scene_port(*state));
    const struct command *run = TABLES(*state, "--url", url);

    assert_status(run, 1);
    assert_contains(run->err, "table \"shop.customers\" at 127.0.0.1");
    assert_contains(run->err, "cannot connect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_job_outlives_the_server_without_a_restart),
        SCENE_TEST(a_long_silence_restarts_the_job_from_its_checkpoint),
        SCENE_TEST(a_checkpoint_waits_for_its_rows),
        SCENE_TEST(a_cancel_does_not_wait_for_the_server),
        SCENE_TEST(a_batch_that_timed_out_cannot_undo_later_ones),
        SCENE_TEST(a_client_that_vanishes_keeps_no_locks),
        SCENE_TEST(a_new_job_fails_if_nothing_listens),
    };

    return cmocka_run_group_tests(tests, database_setup, database_teardown);
}
