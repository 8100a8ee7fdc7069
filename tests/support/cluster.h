/* Real clusters of the installed program, in a scene. A scene has room for one. */
#ifndef SKINK_TESTS_SUPPORT_CLUSTER_H
#define SKINK_TESTS_SUPPORT_CLUSTER_H

#include <jansson.h>

#include "drill/sandbox.h"
#include "tests/support/scene.h"

struct cluster_plan {
    size_t zookeepers; /* 0 for a cluster without HA */
    size_t jobmanagers;
    size_t taskmanagers;
    const char *const *lines; /* more for config.yaml: WORDS("taskmanager.numberOfTaskSlots: 2") */
};

struct cluster {
    struct scene *scene;
    struct sandbox *sandbox;
    const char *token;

    /* In the order of their start. The first JobManager is the first leader. */
    struct sandbox_daemon *jobmanagers[SANDBOX_DAEMONS_MAX];
    struct sandbox_daemon *taskmanagers[SANDBOX_DAEMONS_MAX];
    size_t jobmanager_count, taskmanager_count;
};

/* Returns when every JobManager answers, and the leader has all the TaskManagers. */
struct cluster *cluster_start(struct scene *scene, const struct cluster_plan *plan);

/* Neither waits for the daemon to join. To end one, use process_kill or process_signal. */
struct sandbox_daemon *cluster_add(struct cluster *cluster, enum sandbox_role role);
void cluster_restart(struct cluster *cluster, struct sandbox_daemon *daemon);

/* Starts `skink WORDS` as a client of the cluster. */
struct command *cluster_client(struct cluster *cluster, const char *const *words);

#define SKINK(cluster, ...) \
    scene_finish((cluster)->scene, cluster_client(cluster, WORDS(__VA_ARGS__)))

/*
 * The answer to a GET with the token, which the scene owns; NULL unless it is JSON with status 200
 * and comes within a second. A NULL JobManager means the first that answers.
 */
json_t *cluster_get(struct cluster *cluster, const struct sandbox_daemon *jobmanager,
                    const char *path);

/* A number in /overview, such as "taskmanagers"; -1 if nobody answers. */
json_int_t cluster_count(struct cluster *cluster, const char *field);

#endif
