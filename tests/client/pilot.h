/* What the tests of jobs/pilot.c share. */
#ifndef SKINK_TESTS_CLIENT_PILOT_H
#define SKINK_TESTS_CLIENT_PILOT_H

#include "tests/cli/probing.h"

static inline const char *pilot(struct scene *scene)
{
    return scene_built(scene, "tests/client/jobs/.libs/pilot.so");
}

/* With ZooKeeper it has two JobManagers. */
static inline struct cluster *start_cluster(struct scene *scene, bool with_zookeeper,
                                            const char *interval)
{
    return cluster_start(
        scene,
        &(struct cluster_plan){
            .zookeepers = with_zookeeper,
            .jobmanagers = 1 + with_zookeeper,
            .taskmanagers = 2,
            .lines = WORDS("taskmanager.numberOfTaskSlots: 2",
                           scene_printf(scene, "execution.checkpointing.interval: %s", interval))});
}

/* Has one subtask of the job fail, and waits until it runs again. */
static inline void cause_restart(struct scene *scene, const char *opens)
{
    size_t before = size_of(scene, opens);

    scene_write(scene, "fail", "");
    WAIT_UNTIL(size_of(scene, opens) > before);
}

/* The rest of the line after `label`. */
static inline const char *line_after(struct scene *scene, const char *text, const char *label)
{
    assert_contains(text, label);
    text = strstr(text, label) + strlen(label);
    return scene_printf(scene, "%.*s", (int)strcspn(text, "\n"), text);
}

#endif
