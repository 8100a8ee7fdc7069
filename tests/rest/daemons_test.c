/* What the routes tell of daemons: their memory, logs and takeovers. */
#include "base/transcript.h"
#include "tests/rest/touring.h"

static const char *status_at(struct tour *tour, const char *path)
{
    return json_at(tour->scene, tour_ask(tour, "/cluster/status").json, path);
}

static const char *first_taskmanager(struct tour *tour)
{
    const json_t *all = json_object_get(tour_ask(tour, "/taskmanagers").json, "taskmanagers");

    return scene_printf(tour->scene, "/taskmanagers/%s",
                        json_text_at(json_array_get(all, 0), "id"));
}

static void a_taskmanager_has_slots_and_memory(void **state)
{
    struct tour *tour = tour_prepare(*state, 1, 1);
    const char *path = first_taskmanager(tour), *id;
    json_t *json;

    tour_run(tour, "3");
    id = scene_printf(*state, "\"%s\"", tour->id);
    WAIT_UNTIL(strcmp(json_at(*state, json = tour_ask(tour, "%s", path).json, "workers/0/jobId"),
                      id) == 0);
    assert_at(json, "freeSlots", "1");
    assert_at(json, "allocatedSlots/2/jobId", id);
    assert_at(json, "allocatedSlots/3", "nothing");
    assert_at(json, "memory/workers", json_at(*state, json, "workers/0/memory"));
    assert_in_range(json_integer_at(json_object_get(json, "memory"), "daemon"), MIB,
                    json_integer_at(json_object_get(json, "hardware"), "physicalMemory"));
    assert_at(tour_ask(tour, "%s/metrics?get=Status.Workers.Count", path).json, "0/value", "\"1\"");
    assert_at(tour_ask(tour, "/taskmanagers/metrics?get=Status.Slots.Total").json, "0/sum", "4.0");
    assert_at(tour_ask(tour, "/jobmanager/metrics?get=taskSlotsAvailable").json, "0/value",
              "\"1\"");
    assert_at(tour_ask(tour, "/jobs/metrics?get=numRestarts").json, "0/max", "0.0");
    assert_contains(reply_error(tour_ask(tour, "/taskmanagers/none")), "no TaskManager \"none\"");
    assert_contains(tour_ask(tour, "/jobmanager/config").body,
                    "{\"key\":\"execution.checkpointing.interval\",\"value\":\"200 ms\"}");
}

static void logs_and_stdout_are_served_and_still_written(void **state)
{
    struct tour *tour = tour_prepare(*state, 1, 1);
    const char *path = first_taskmanager(tour);
    struct reply reply;

    tour_run(tour, "1");
    WAIT_UNTIL(strstr(tour_ask(tour, "%s/log", path).body, "logged by subtask 0\n") != NULL);
    assert_contains(tour_ask(tour, "%s/logs/taskmanager.log", path).body, "deployed here\n");
    WAIT_UNTIL(strcmp(tour_ask(tour, "%s/stdout", path).body, "printed by subtask 0\n") == 0);
    WAIT_UNTIL(file_contains(tour->cluster->taskmanagers[0]->log, "printed by subtask 0\n") &&
               file_contains(tour->cluster->taskmanagers[0]->log, "logged by subtask 0\n"));

    reply = tour_ask(tour, "/jobmanager/log");
    assert_contains(reply.text, "Content-Type: text/plain");
    assert_contains(reply.body, "is RUNNING\n");
    assert_null(strstr(reply.body, tour->cluster->token));
    assert_null(strstr(tour_ask(tour, "/jobmanager/log?tail=200").body, "leading in epoch"));
    assert_at(tour_ask(tour, "/jobmanager/logs").json, "logs/0/name", "\"jobmanager.log\"");
    assert_int_equal(tour_ask(tour, "/jobmanager/logs/..%%2Ftoken").status, 404);
    assert_int_equal(tour_ask(tour, "%s/logs/jobmanager.log", path).status, 404);
    assert_int_equal(tour_ask(tour, "/taskmanagers/none/log").status, 404);
}

static void a_transcript_keeps_the_last_whole_lines(void **state)
{
    enum { LINES = 300000 };
    struct buffer text = {0};
    const char *at;
    long number;

    (void)state;
    for (int i = 0; i < LINES; i++) {
        char line[16];

        transcript_add(TRANSCRIPT_STDOUT,
                       bytes_of(line, (size_t)snprintf(line, sizeof line, "%d\n", i)));
    }
    transcript_read(TRANSCRIPT_STDOUT, SIZE_MAX, &text);
    assert_in_range(text.size, TRANSCRIPT_BYTES - 8, TRANSCRIPT_BYTES);
    number = strtol(buffer_text(&text), NULL, 10);
    for (at = buffer_text(&text); *at != '\0'; at += strlen("123456\n"))
        assert_int_equal(strtol((char[]){at[0], at[1], at[2], at[3], at[4], at[5], '\0'}, NULL, 10),
                         number++);
    assert_int_equal(number, LINES);
    text.size = 0;
    transcript_read(TRANSCRIPT_STDOUT, strlen("299998\n299999\n") + 3, &text);
    assert_string_equal(buffer_text(&text), "299998\n299999\n");
    buffer_free(&text);
}

/* All that is told of the job, but for the time of asking. */
static const char *account_of(struct tour *tour)
{
    static const char *const rests[] = {"",
                                        "/graph",
                                        "/checkpoints",
                                        "/checkpoints/config",
                                        "/config",
                                        "/exceptions",
                                        "/accumulators",
                                        MEET,
                                        MEET "/subtasktimes"};
    const char *all = "";

    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        json_t *json = tour_get(tour, rests[i]);

        json_object_del(json, "now");
        all = scene_printf(tour->scene, "%s%s\n", all, json_at(tour->scene, json, ""));
    }
    return all;
}

static void ended_jobs_and_takeovers_outlast_leaders(void **state)
{
    struct tour *tour = tour_prepare(*state, 3, 1), ended;
    struct cluster *cluster = tour->cluster;
    const char *account, *first_leader = status_at(tour, "leader/rest-address"), *takeover;

    tour_run(tour, "2");
    await_checkpoint(cluster, tour->id);
    assert_status(SKINK(cluster, "cancel", tour->id), 0);
    WAIT_UNTIL(tour_has(tour, "/status", "status", "\"CANCELED\""));
    account = account_of(tour);
    assert_contains(account, "\"read-records\":2020");
    ended = *tour;
    tour_run(tour, "1");
    assert_string_equal(status_at(tour, "takeovers"), "[]");
    assert_contains(tour_ask(tour, "/jobmanager/log").text, "Content-Type: text/plain");

    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(strcmp(status_at(tour, "takeovers/0/epoch"), "2") == 0);
    assert_string_equal(status_at(tour, "takeovers/0/previous"), first_leader);
    assert_string_equal(status_at(tour, "takeovers/0/leader"),
                        status_at(tour, "leader/rest-address"));
    assert_string_equal(status_at(tour, "takeovers/0/jobs"), "1");
    assert_contains(status_at(tour, "takeovers/0/reason"), "port is closed");
    assert_at(tour_ask(tour, "/jobmanager/metrics?get=HighAvailability.lastTakeoverDuration").json,
              "0/value", scene_printf(*state, "\"%s\"", status_at(tour, "takeovers/0/duration")));
    takeover = status_at(tour, "takeovers/0");

    /* A leader's writes apply in order, so the list is stored by the time that a checkpoint is. */
    await_checkpoint(cluster, tour->id);
    WAIT_UNTIL(wire_reply(wire_request(*state, tour->port, cluster->token,
                                       "POST /cluster/step-down?epoch=2", ""))
                   .status == 202);
    WAIT_UNTIL(strcmp(status_at(tour, "takeovers/0/epoch"), "3") == 0);
    assert_string_equal(status_at(tour, "takeovers/1"), takeover);
    assert_string_equal(account_of(&ended), account);
    WAIT_UNTIL(tour_number(tour, "", "vertices/2/metrics/read-records") == 1010);
    assert_true(tour_number(tour, MEET, "subtasks/0/start-time") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_taskmanager_has_slots_and_memory),
        SCENE_TEST(logs_and_stdout_are_served_and_still_written),
        SCENE_TEST(a_transcript_keeps_the_last_whole_lines),
        SCENE_TEST(ended_jobs_and_takeovers_outlast_leaders),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
