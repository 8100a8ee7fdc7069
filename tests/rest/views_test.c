/* What the routes tell of a job, against what the job is known to do. */
#include "tests/rest/touring.h"

#define NO_ID "0123456789abcdef0123456789abcdef"

#define TIMES "start-time end-time duration "
#define ATTEMPT \
    TIMES "subtask status attempt endpoint metrics taskmanager-id status-duration start_time"
#define SNAPSHOT                                                                       \
    "id status latest_ack_timestamp checkpointed_size state_size end_to_end_duration " \
    "alignment_buffered processed_data persisted_data num_subtasks num_acknowledged_subtasks"

static struct tour *start(struct scene *scene)
{
    struct tour *tour = tour_prepare(scene, 1, 1);

    tour_run(tour, "2");
    return tour;
}

static void assert_members(struct scene *scene, const json_t *answer, const char *object,
                           const char *members)
{
    skink_str rest = str_of(members), member;

    while (str_cut(&rest, ' ', &member)) {
        const char *path = scene_printf(scene, "%s" STR_FORMAT, object, STR_ARG(member));

        if (strcmp(json_at(scene, answer, path), "nothing") == 0)
            scene_fail(scene_printf(scene, "no %s in %s", path, json_at(scene, answer, "")),
                       __FILE__, __LINE__);
    }
}

/* Each names an answer, an object in it, and the members that Flink 2.2 gives that object. */
static void assert_flinks_members(struct tour *tour)
{
    static const char *const rows[][3] = {
        {"", "",
         TIMES "jid name isStoppable state job-type maxParallelism now timestamps vertices "
               "status-counts plan pending-operators"},
        {"", "vertices/0/",
         TIMES "id slotSharingGroupId name maxParallelism parallelism status tasks"},
        {"", "vertices/0/metrics/",
         "read-bytes read-bytes-complete write-bytes read-records write-records "
         "accumulated-backpressured-time accumulated-idle-time accumulated-busy-time"},
        {"/plan", "plan/nodes/2/", "id operator parallelism operator_strategy description inputs"},
        {"/config", "execution-config/",
         "restart-strategy job-parallelism object-reuse-mode user-config"},
        {"/checkpoints", "", "counts summary latest history"},
        {"/checkpoints", "latest/", "completed savepoint failed restored"},
        {"/checkpoints", "summary/state_size/", "min max avg p50 p90 p95 p99 p999"},
        {"/checkpoints", "latest/completed/",
         SNAPSHOT " className is_savepoint savepointFormat "
                  "trigger_timestamp checkpoint_type tasks external_path discarded"},
        {"/checkpoints/config", "",
         "mode interval timeout min_pause max_concurrent externalization "
         "state_backend checkpoint_storage unaligned_checkpoints tolerable_failed_checkpoints"},
        {MEET, "", "id name parallelism maxParallelism now subtasks aggregated"},
        {MEET, "subtasks/1/", ATTEMPT},
        {MEET, "aggregated/status-duration/RUNNING/", "min max avg sum median p25 p75 p95"},
        {MEET "/subtasks/1/attempts/0", "", ATTEMPT},
        {MEET "/subtasks/1/attempts/0/accumulators", "", "subtask attempt id user-accumulators"},
        {MEET "/subtasks/accumulators", "subtasks/0/",
         "subtask attempt endpoint user-accumulators"},
        {MEET "/subtasktimes", "subtasks/0/", "subtask endpoint duration timestamps"},
        {MEET "/taskmanagers", "taskmanagers/0/",
         TIMES "endpoint status metrics status-counts taskmanager-id aggregated"},
        {MEET "/backpressure", "", "status backpressureLevel backpressure-level end-timestamp"},
        {MEET "/backpressure", "subtasks/0/",
         "subtask backpressure-level ratio idleRatio busyRatio"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_members(tour->scene, tour_get(tour, rows[i][0]), rows[i][1], rows[i][2]);
}

static void a_job_has_flinks_members_while_it_runs_and_after(void **state)
{
    struct tour *tour = start(*state);
    json_t *json;

    await_checkpoint(tour->cluster, tour->id);
    assert_flinks_members(tour);
    json = tour_get(tour, "/plan");
    assert_at(json, "plan/nodes/1/description", "\"&lt;Right&gt;<br/>\"");
    assert_at(json, "plan/nodes/2/description", "\"Meet<br/>+- Drain<br/>\"");
    assert_at(json, "plan/nodes/2/inputs/1/id", "\"" RIGHT_ID "\"");
    assert_at(json, "plan/nodes/2/inputs/1/ship_strategy", "\"HASH\"");
    assert_at(tour_get(tour, "/checkpoints/config"), "interval", "200");

    scene_write(*state, "end", "");
    WAIT_UNTIL(tour_has(tour, "/status", "status", "\"FINISHED\""));
    assert_flinks_members(tour);
    json = tour_get(tour, "");
    assert_at(json, "status-counts/FINISHED", "3");
    assert_at(tour_get(tour, "/checkpoints"), "latest/completed/discarded", "true");
    assert_at(json, "vertices/2/metrics/read-records", "2020");
    assert_at(json, "timestamps/FINISHED", json_at(*state, json, "end-time"));
    assert_true(tour_number(tour, MEET, "subtasks/0/end-time") >=
                tour_number(tour, MEET, "subtasks/0/start-time"));
    assert_at(tour_get(tour, "/checkpoints/config"), "interval", "200");
}

static int64_t sum_of(struct tour *tour, const char *vertex, const char *name)
{
    return tour_number(
        tour, scene_printf(tour->scene, "%s/subtasks/metrics?get=%s&agg=sum", vertex, name),
        "0/sum");
}

static void records_bytes_and_watermarks_add_up_across_taskmanagers(void **state)
{
    struct tour *tour = tour_prepare(*state, 1, 2);
    json_t *json;

    tour_run(tour, "4");
    assert_int_equal(sum_of(tour, LEFT, "numRecordsOut"), 4000);
    assert_int_equal(sum_of(tour, LEFT, "Left.numRecordsOut"), 4000);
    assert_int_equal(sum_of(tour, MEET, "numRecordsOut"), 0);
    assert_int_equal(sum_of(tour, MEET, "Meet.numRecordsOut"), 4040);
    assert_int_equal(sum_of(tour, MEET, "Drain.numRecordsIn"), 4040);
    assert_int_equal(sum_of(tour, MEET, "Drain.drained"), 4040);
    assert_at(
        tour_get(tour, LEFT "/subtasks/metrics?get=numRecordsOut&subtasks=0,2-3&agg=sum,skew"), "",
        "[{\"id\":\"numRecordsOut\",\"sum\":3000.0,\"skew\":0.0}]");
    assert_int_equal(
        json_array_size(json_object_get(tour_get(tour, MEET "/taskmanagers"), "taskmanagers")), 2);

    WAIT_UNTIL(tour_has(tour, "/graph", "vertices/2/watermark", "500") &&
               tour_has(tour, "/graph", "vertices/2/inputs/0/watermark", "9000"));
    WAIT_UNTIL(sum_of(tour, MEET, "numBytesIn") ==
               sum_of(tour, LEFT, "numBytesOut") +
                   sum_of(tour, "/vertices/" RIGHT_ID, "numBytesOut"));
    assert_true(sum_of(tour, MEET, "numBytesInLocal") > 0);
    assert_true(sum_of(tour, MEET, "numBytesInRemote") > 0);
    json = tour_get(tour, "/graph");
    assert_at(json, "vertices/2/inputs/1/watermark", "500");
    assert_at(json, "vertices/2/inputs/1/producer", "0");
    assert_at(tour_get(tour, LEFT "/watermarks"), "", "[]");
    assert_at(tour_get(tour, MEET "/watermarks"), "3",
              "{\"id\":\"3.currentInputWatermark\",\"value\":\"500\"}");
    json = tour_get(tour, MEET
                    "/metrics?get=1.Meet.currentInput2Watermark,no,1.Meet.currentInput1Watermark");
    assert_at(json, "0/value", "\"500\"");
    assert_at(json, "1/value", "\"9000\"");
}

static void a_slow_operator_is_busy_and_its_source_back_pressured(void **state)
{
    struct tour *tour = start(*state);

    WAIT_UNTIL(tour_number(tour, "/graph", "vertices/2/idle") > 500);
    scene_write(*state, "flood", "");
    WAIT_UNTIL(tour_has(tour, LEFT "/backpressure", "backpressure-level", "\"high\""));
    WAIT_UNTIL(tour_number(tour, "/graph", "vertices/2/busy") > 500);
    WAIT_UNTIL(tour_number(tour, "/graph", "vertices/2/operators/1/records-in-rate") > 0);
    assert_at(tour_get(tour, MEET "/backpressure"), "backpressure-level", "\"ok\"");
    assert_true(tour_number(tour, "", "vertices/0/metrics/accumulated-backpressured-time") > 0);
}

static void a_crash_is_told_with_its_operator_and_attempt(void **state)
{
    struct tour *tour = tour_prepare(*state, 1, 1);
    json_t *json;

    tour_run(tour, "1");
    await_checkpoint(tour->cluster, tour->id);
    scene_write(*state, "crash", "");
    scene_write(*state, "flood", "");
    WAIT_UNTIL(tour_has(tour, MEET "/subtasks/0", "attempt", "1") &&
               tour_has(tour, "/status", "status", "\"RUNNING\""));
    json = tour_get(tour, "/exceptions");
    assert_at(json, "exceptionHistory/entries/0/operator", "\"Drain\"");
    assert_at(json, "exceptionHistory/entries/0/taskName", "\"Meet -> Sink: Drain (1/1)\"");
    assert_at(json, "exceptionHistory/entries/0/taskManagerId",
              tour_at(tour, MEET "/subtasks/0", "taskmanager-id"));
    assert_contains(json_at(*state, json, "exceptionHistory/entries/0/backtrace"), ".so(");
    assert_at(tour_get(tour, "/exceptions?maxExceptions=0"), "exceptionHistory",
              "{\"entries\":[],\"truncated\":true}");
    assert_at(tour_get(tour, MEET "/subtasks/0/attempts/0"), "status", "\"FAILED\"");
    assert_at(tour_get(tour, LEFT "/subtasks/0/attempts/0"), "status", "\"CANCELED\"");
    assert_at(tour_get(tour, LEFT "/subtasks/0/attempts/1"), "status", "\"RUNNING\"");
    assert_int_equal(tour_number(tour, "/metrics?get=numRestarts", "0/value"), 1);
    assert_true(tour_number(tour, "/checkpoints", "latest/restored/id") > 0);
    assert_true(tour_number(tour, "", "timestamps/RESTARTING") > 0);
}

static void checkpoints_have_a_bounded_history_with_details(void **state)
{
    struct tour *tour = start(*state);
    const char *details;
    int64_t bytes = 0, id;
    json_t *json;

    assert_status(SKINK(tour->cluster, "savepoint", tour->id, scene_path(*state, "saved")), 0);
    id = tour_number(tour, "/checkpoints", "latest/savepoint/id");
    WAIT_UNTIL(tour_number(tour, "/checkpoints", "history/9/id") > id);
    json = tour_get(tour, "/checkpoints");
    assert_at(json, "history/10", "nothing");
    assert_at(json, "history/9/discarded", "true");
    assert_at(json, "latest/completed/discarded", "false");
    assert_at(json, "latest/savepoint/discarded", "false");
    assert_contains(json_at(*state, json, "latest/savepoint/external_path"),
                    scene_printf(*state, "\"file:%s/", scene_path(*state, "saved")));
    assert_at(json, "latest/savepoint/checkpoint_type", "\"SAVEPOINT\"");
    assert_int_equal(
        tour_ask(tour, "/jobs/%s/checkpoints/details/%jd", tour->id, (intmax_t)id - 1).status, 404);

    details = scene_printf(*state, "/checkpoints/details/%jd", (intmax_t)id);
    assert_at(tour_get(tour, details), "num_acknowledged_subtasks", "6");
    assert_members(*state, tour_get(tour, details), "tasks/" MEET_ID "/", SNAPSHOT);
    for (int vertex = 1; vertex <= 3; vertex++) {
        const char *subtasks = scene_printf(*state, "%s/subtasks/%032x", details, vertex);

        assert_members(*state, tour_get(tour, subtasks), "subtasks/1/",
                       "index status ack_timestamp end_to_end_duration checkpoint/sync "
                       "checkpoint/async alignment/duration start_delay");
        bytes += tour_number(tour, subtasks, "subtasks/0/state_size") +
                 tour_number(tour, subtasks, "subtasks/1/state_size");
    }
    assert_true(bytes > 0);
    assert_int_equal(tour_number(tour, details, "state_size"), bytes);
}

static void what_is_unknown_or_malformed_gets_flinks_status(void **state)
{
    static const struct {
        const char *rest;
        int status;
        const char *part;
    } cases[] = {
        {"/vertices/" NO_ID, 404, "has no vertex " NO_ID},
        {"/vertices/x", 400, "not a vertex id"},
        {"/vertices/" NO_ID "/metrics", 200, "[]"},
        {"/vertices/" NO_ID "/backpressure", 200, "deprecated"},
        {MEET "/subtasks/2", 404, "does not exist"},
        {MEET "/subtasks/-1", 400, "number"},
        {MEET "/subtasks/99999999999999999999", 400, "number"},
        {MEET "/subtasks/2/metrics", 200, "[]"},
        {MEET "/subtasks/0/attempts/9", 404, "attempt 9"},
        {MEET "/subtasks/metrics?get=numRecordsIn&agg=mode", 400, "mode"},
        {"/checkpoints/details/99999", 404, "checkpoint 99999"},
        {"/checkpoints/details/x", 400, "number"},
        {"/exceptions?maxExceptions=x", 400, "maxExceptions"},
    };
    struct tour *tour = start(*state);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply = tour_ask(tour, "/v1/jobs/%s%s", tour->id, cases[i].rest);

        assert_contains(cases[i].status == 200 ? reply.body : reply_error(reply), cases[i].part);
        assert_int_equal(reply.status, cases[i].status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_job_has_flinks_members_while_it_runs_and_after),
        SCENE_TEST(records_bytes_and_watermarks_add_up_across_taskmanagers),
        SCENE_TEST(a_slow_operator_is_busy_and_its_source_back_pressured),
        SCENE_TEST(a_crash_is_told_with_its_operator_and_attempt),
        SCENE_TEST(checkpoints_have_a_bounded_history_with_details),
        SCENE_TEST(what_is_unknown_or_malformed_gets_flinks_status),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
