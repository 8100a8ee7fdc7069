/* Running jobs/tour.c on a cluster, and asking about it. The scene owns all results. */
#ifndef SKINK_TESTS_REST_TOURING_H
#define SKINK_TESTS_REST_TOURING_H

#include "tests/cli/probing.h"
#include "tests/rest/wire.h"

/* The ids of its vertices, and their paths below the job's. */
#define LEFT_ID  "00000000000000000000000000000001"
#define RIGHT_ID "00000000000000000000000000000002"
#define MEET_ID  "00000000000000000000000000000003"
#define LEFT     "/vertices/" LEFT_ID
#define MEET     "/vertices/" MEET_ID

struct tour {
    struct scene *scene;
    struct cluster *cluster;
    const char *id; /* of the latest job */
    uint16_t port;  /* where requests go: at first, that of the last JobManager */
};

/* With ZooKeeper if there are several JobManagers. Four slots are shared out evenly. */
struct tour *tour_prepare(struct scene *scene, size_t jobmanagers, size_t taskmanagers);

/* Returns when all its first records have arrived, and its metrics say so. */
void tour_run(struct tour *tour, const char *parallelism);

/* A GET of a path, and one of what follows the job's. The second must succeed. */
struct reply tour_ask(struct tour *tour, const char *format, ...) PRINTF_LIKE(2, 3);
json_t *tour_get(struct tour *tour, const char *rest);

/* As json_at, in a new answer. Numbers may be in quotes, as a metric's value is. */
const char *tour_at(struct tour *tour, const char *rest, const char *path);
int64_t tour_number(struct tour *tour, const char *rest, const char *path);
bool tour_has(struct tour *tour, const char *rest, const char *path, const char *expected);

#endif
