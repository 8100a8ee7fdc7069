/* The job client, accumulators, metrics and collected streams, through the command line. */
#include <signal.h>

#include "tests/client/pilot.h"

#define LOCAL(scene, entry, ...) ALONE(scene, "run", "-t", "local", "-c", entry, __VA_ARGS__)

static const char *vertex_path(struct cluster *cluster, const char *id, size_t index,
                               const char *rest)
{
    const json_t *vertex = NULL;

    WAIT_UNTIL((vertex = json_array_get(json_object_get(job_get(cluster, id, ""), "vertices"),
                                        index)) != NULL);
    return scene_printf(cluster->scene, "/vertices/%s%s", json_text_at(vertex, "id"), rest);
}

static const char *first_value(const json_t *list)
{
    return json_text_at(json_array_get(list, 0), "value");
}

/* As the REST API has it now; 0 if it has none. */
static int64_t ticks_so_far(struct cluster *cluster, const char *id)
{
    json_t *answer = job_get(cluster, id, "/accumulators");

    return strtoll(first_value(json_object_get(answer, "user-task-accumulators")), NULL, 10);
}

static void accumulators_reach_the_result_the_console_and_listeners(void **state)
{
    struct scene *scene = *state;
    struct command *run = LOCAL(scene, "skink_main", "-p", "2", pilot(scene), "--count", "1000");

    assert_status(run, 0);
    assert_contains(run->out, " ms\nAccumulator Results: \n"
                              "- num-ticks (java.lang.Long): 2000\n"
                              "- halves (java.lang.Double): 1000.0\n"
                              "- lowest (java.lang.Long): 3\n"
                              "- highest (java.lang.Long): 9223372036854775806\n"
                              "- mean (java.lang.Double): 499.5\n"
                              "Ear heard of end [fine]\n"
                              "result 2000 499.5 9223372036854775806 0\n");
    assert_contains(run->out,
                    scene_printf(scene, "Ear heard of submission [%s]", job_id_of(scene, run)));
    assert_string_equal(run->err, "");
}

static void listeners_hear_of_refusals_and_failures(void **state)
{
    struct scene *scene = *state;
    struct command *run = LOCAL(scene, "skink_main", pilot(scene), "--unknown", "1");

    assert_status(run, 1);
    assert_string_equal(run->out, "Ear heard of submission [refused]\n");
    scene_write(scene, "fail", "");
    run = LOCAL(scene, "skink_main", "-Drestart-strategy.type=none", pilot(scene));
    assert_status(run, 1);
    assert_contains(line_after(scene, run->out, "Ear heard of end ["), "has failed");
}

static void metrics_are_right_after_a_restart_and_a_takeover(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "50 ms");
    struct command *run = START(cluster, "run", "-p", "3", pilot(scene), "--until", "stop");
    const char *id = job_id_of(scene, run);
    const char *gauge = vertex_path(cluster, id, 0, "/metrics?get=2.Tick_source.place");
    const json_t *sums;
    int64_t total;

    WAIT_UNTIL(strcmp(first_value(job_get(cluster, id, gauge)), "2.25") == 0);
    await_checkpoint(cluster, id);
    cause_restart(scene, "opens");
    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(strcmp(first_value(job_get(cluster, id, gauge)), "2.25") == 0);
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);

    total = ticks_so_far(cluster, id);
    assert_contains(run->out,
                    scene_printf(scene, "num-ticks (java.lang.Long): %jd\n", (intmax_t)total));
    sums = json_array_get(
        job_get(cluster, id,
                vertex_path(cluster, id, 0, "/subtasks/metrics?get=Tick_source.emitted&agg=sum")),
        0);
    assert_int_equal(json_real_value(json_object_get(sums, "sum")), total);
    assert_null(json_object_get(sums, "min"));
    assert_int_equal(
        json_array_size(job_get(cluster, id, vertex_path(cluster, id, 0, "/subtasks/3/metrics"))),
        0);
    assert_null(job_get(cluster, id, "/vertices/7/metrics"));
}

static void late_records_are_reported_and_visible(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "10 s");
    struct command *run = SKINK(cluster, "run", "-c", "late", pilot(scene));
    const char *id = job_id_of(scene, run);

    assert_status(run, 0);
    assert_string_equal(run->err, "Operator \"Ten ms\" dropped 3 late records.\n");
    assert_string_equal(
        first_value(job_get(
            cluster, id,
            vertex_path(cluster, id, 1, "/subtasks/0/metrics?get=Ten_ms.numLateRecordsDropped"))),
        "3");
}

static void assert_side_by_side(struct scene *scene, struct command *run)
{
    scene_write(scene, "go", "");
    assert_status(scene_finish(scene, run), 0);
    assert_contains(run->out, "\n42\n");
    assert_contains(line_after(scene, run->out, "too late: "), "has finished already");
    assert_contains(line_after(scene, run->out, "savepoint: "),
                    scene_printf(scene, "file:%s/saved/savepoint-", scene->folder));
}

static void local_jobs_run_side_by_side(void **state)
{
    struct scene *scene = *state;

    assert_side_by_side(scene, start_alone(scene, WORDS("run", "-t", "local", "-c", "side_by_side",
                                                        pilot(scene), "--until", "never")));
}

static void a_job_client_survives_a_takeover(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "10 s");
    struct command *run =
        START(cluster, "run", "-c", "side_by_side", pilot(scene), "--until", "never");

    WAIT_UNTIL(file_contains(run->out_path, "running: "));
    process_kill(&cluster->jobmanagers[0]->process);
    assert_side_by_side(scene, run);
    assert_true(job_is(cluster, line_after(scene, run->out, "running: "), "CANCELED"));
}

static void a_job_that_nobody_waits_for_runs_on(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "10 s");
    struct command *run = SKINK(cluster, "run", "-c", "walk_away", pilot(scene), "--until", "stop");

    assert_status(run, 0);
    WAIT_UNTIL(job_is(cluster, job_id_of(scene, run), "RUNNING"));

    /* A local one has only this command to run in. */
    run = LOCAL(scene, "walk_away", pilot(scene), "--count", "5000");
    assert_status(run, 0);
    assert_int_equal(assert_ticks_exact(run->out, 1), 5000);
}

static void a_signal_ends_an_entry_function_that_is_busy(void **state)
{
    struct scene *scene = *state;
    struct command *run =
        start_alone(scene, WORDS("run", "-t", "local", "-c", "walk_away", pilot(scene), "--until",
                                 "never", "--busy-until", "never"));

    WAIT_UNTIL(file_contains(run->out_path, "(0,1,0)"));
    process_signal(&run->process, SIGTERM);
    assert_status(scene_finish(scene, run), 128 + SIGTERM);
    assert_contains(run->err, "Cancelled job");
}

static void two_streams_are_collected_whole(void **state)
{
    struct scene *scene = *state;
    struct command *run = LOCAL(scene, "collect_two", "-p", "2", pilot(scene), "--count", "500000");

    assert_status(run, 0);
    assert_contains(run->out, "to=1 be=2 and 1000000\n");
}

static void await_more_output(struct scene *scene, const struct command *run)
{
    const char *name = strrchr(run->out_path, '/') + 1;
    size_t before = size_of(scene, name);

    WAIT_UNTIL(size_of(scene, name) > before);
}

static void collecting_is_exactly_once_under_failover(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "0");
    struct command *run = START(cluster, "run", "-p", "2", "-c", "collect", pilot(scene), "--count",
                                "400000", "--until", "stop");
    const char *id = job_id_of(scene, run);
    size_t total;

    await_more_output(scene, run);
    cause_restart(scene, "opens");
    await_more_output(scene, run);
    process_kill(&cluster->jobmanagers[0]->process);
    await_checkpoint(cluster, id);
    for (size_t i = 0; i < 2; i++) {
        process_kill(&cluster->taskmanagers[i]->process);
        await_checkpoint(cluster, id);
        cluster_restart(cluster, cluster->taskmanagers[i]);
    }
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    total = assert_ticks_exact(run->out, 2);
    assert_true(total >= 800000);
    assert_int_equal(ticks_so_far(cluster, id), total);
}

/* With nothing read, the source comes to a stand: the leader sees its checkpoints stop. */
static void an_idle_reader_holds_the_job_back_and_leaving_cancels_it(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "50 ms");
    struct command *run =
        START(cluster, "run", "-Dexecution.checkpointing.timeout=2s", "-c", "collect", pilot(scene),
              "--count", "100000000000", "--read-after", "go", "--take", "2000000");
    const char *id = job_id_of(scene, run);

    WAIT_UNTIL(json_integer_at(json_object_get(job_get(cluster, id, "/checkpoints"), "counts"),
                               "failed") > 0);
    scene_write(scene, "go", "");
    assert_status(scene_finish(scene, run), 0);
    assert_contains(run->out, "\n(0,1999999,0)\n");
    assert_true(job_is(cluster, id, "CANCELED"));

    run = SKINK(cluster, "run", "-d", "-c", "collect", pilot(scene));
    assert_status(run, 1);
    assert_contains(run->err, "skink_collect needs a client that stays");
}

static void info_prints_the_plan_and_runs_nothing(void **state)
{
    struct scene *scene = *state;
    const char *name = "a\"];\\N &lt;\nb";
    struct command *info =
        ALONE(scene, "info", "--json", "-p", "3", "-c", "late", pilot(scene), "--name", name);
    json_t *plan = json_loads(info->out, 0, NULL);
    const json_t *window = json_array_get(json_object_get(plan, "nodes"), 1);
    const json_t *arrow = json_array_get(json_object_get(window, "predecessors"), 0);

    assert_status(info, 0);
    assert_string_equal(json_text_at(window, "contents"), name);
    assert_string_equal(json_text_at(window, "pact"), "Operator");
    assert_int_equal(json_integer_at(window, "parallelism"), 3);
    assert_int_equal(json_integer_at(arrow, "id"), 1);
    assert_string_equal(json_text_at(arrow, "ship_strategy"), "HASH");
    json_decref(plan);

    info = ALONE(scene, "info", "--dot", "-c", "late", pilot(scene), "--name", name);
    assert_contains(info->out, "n2 [label=\"a\\\"];\\\\N &amp;lt; b\"];\n");
    assert_contains(info->out, "n1 -> n2 [label=\"HASH\"];\n");
    info = ALONE(scene, "info", pilot(scene));
    assert_contains(info->out, "-- Execution Plan --");
    assert_contains(info->out, "\"Data Sink\"");
    assert_int_equal(size_of(scene, "opens"), 0);
    assert_status(ALONE(scene, "info", pilot(scene), "--unknown", "1"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(accumulators_reach_the_result_the_console_and_listeners),
        SCENE_TEST(listeners_hear_of_refusals_and_failures),
        SCENE_TEST(metrics_are_right_after_a_restart_and_a_takeover),
        SCENE_TEST(late_records_are_reported_and_visible),
        SCENE_TEST(local_jobs_run_side_by_side),
        SCENE_TEST(a_job_client_survives_a_takeover),
        SCENE_TEST(a_job_that_nobody_waits_for_runs_on),
        SCENE_TEST(a_signal_ends_an_entry_function_that_is_busy),
        SCENE_TEST(two_streams_are_collected_whole),
        SCENE_TEST(collecting_is_exactly_once_under_failover),
        SCENE_TEST(an_idle_reader_holds_the_job_back_and_leaving_cancels_it),
        SCENE_TEST(info_prints_the_plan_and_runs_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
