#include "tests/rest/touring.h"

enum { SLOTS = 4, RECORDS_OF_A_SUBTASK = 1010 };

struct tour *tour_prepare(struct scene *scene, size_t jobmanagers, size_t taskmanagers)
{
    struct tour *tour = ARENA_NEW(&scene->arena, struct tour, 1);

    /* Nothing here is lost by silence, so a busy machine is to restart no job. */
    const char *const *lines =
        WORDS(scene_printf(scene, "taskmanager.numberOfTaskSlots: %zu", SLOTS / taskmanagers),
              "execution.checkpointing.interval: 200 ms", "heartbeat.timeout: 60 s",
              "high-availability.zookeeper.client.session-timeout: 60 s");

    tour->scene = scene;
    tour->cluster = cluster_start(
        scene, &(struct cluster_plan){jobmanagers > 1, jobmanagers, taskmanagers, lines});
    tour->port = tour->cluster->jobmanagers[jobmanagers - 1]->port.number;
    return tour;
}

void tour_run(struct tour *tour, const char *parallelism)
{
    const char *job = scene_built(tour->scene, "tests/rest/jobs/.libs/tour.so");
    int64_t records = strtol(parallelism, NULL, 10) * RECORDS_OF_A_SUBTASK;

    tour->id = job_id_of(tour->scene, SKINK(tour->cluster, "run", "-d", "-p", parallelism, job));
    WAIT_UNTIL(tour_number(tour, "/graph", "vertices/2/records-in") == records &&
               tour_number(tour, "/graph", "vertices/0/records-out") +
                       tour_number(tour, "/graph", "vertices/1/records-out") ==
                   records);
}

struct reply tour_ask(struct tour *tour, const char *format, ...)
{
    char line[1024] = "GET ";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
    va_end(arguments);
    return wire_reply(wire_request(tour->scene, tour->port, tour->cluster->token, line, ""));
}

json_t *tour_get(struct tour *tour, const char *rest)
{
    struct reply reply = tour_ask(tour, "/jobs/%s%s", tour->id, rest);

    if (reply.status != 200)
        scene_fail(reply.text, __FILE__, __LINE__);
    return reply.json;
}

const char *tour_at(struct tour *tour, const char *rest, const char *path)
{
    return json_at(tour->scene, tour_get(tour, rest), path);
}

int64_t tour_number(struct tour *tour, const char *rest, const char *path)
{
    const char *text = tour_at(tour, rest, path);

    return strtoll(text + (text[0] == '"'), NULL, 10);
}

bool tour_has(struct tour *tour, const char *rest, const char *path, const char *expected)
{
    return strcmp(tour_at(tour, rest, path), expected) == 0;
}
