/* Parallelism 64 over 8 TaskManagers, on a real cluster. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/cluster.h"

enum { TASKMANAGERS = 8, PAIRS = TASKMANAGERS * (TASKMANAGERS - 1) / 2, ROUNDS = 150 };

/* As in the job. */
enum { KEYS = 10007, GROUPS = 1009, WINDOWS_PER_GROUP = 2 };

/* Those that the TaskManagers have accepted, which are all that records travel on. */
static size_t data_connections(const struct cluster *cluster)
{
    FILE *table = fopen("/proc/net/tcp", "r");
    char line[256], port[8], local[32], status[4];
    size_t count = 0;

    assert_non_null(table);
    while (fgets(line, sizeof line, table) != NULL) {
        if (sscanf(line, "%*s %31s %*s %3s", local, status) != 2 || strcmp(status, "01") != 0)
            continue;
        for (size_t i = 0; i < cluster->taskmanager_count; i++) {
            snprintf(port, sizeof port, ":%04X", cluster->taskmanagers[i]->port.number);
            count += strstr(local, port) != NULL;
        }
    }
    fclose(table);
    return count;
}

static json_int_t checkpoints(struct cluster *cluster, const char *job, const char *what)
{
    json_t *reply =
        cluster_get(cluster, NULL, scene_printf(cluster->scene, "/jobs/%s/checkpoints", job));

    return json_integer_value(json_object_get(json_object_get(reply, "counts"), what));
}

static void kill_worker_of(struct scene *scene, const struct sandbox_daemon *taskmanager)
{
    pid_t pid = taskmanager->process.pid;
    const char *children = scene_printf(scene, "/proc/%d/task/%d/children", pid, pid);
    long worker = strtol(RUN(scene, "cat", children)->out, NULL, 10);

    assert_true(worker > 1);
    assert_int_equal(kill((pid_t)worker, SIGKILL), 0);
}

static void results_are_exact_through_a_restore_with_one_connection_a_pair(void **state)
{
    const int64_t weight = (int64_t)KEYS * (KEYS + 1) / 2 * (ROUNDS * (ROUNDS + 1) / 2);
    struct scene *scene = *state;
    struct cluster *cluster =
        cluster_start(scene, &(struct cluster_plan){0, 1, TASKMANAGERS,
                                                    WORDS("taskmanager.numberOfTaskSlots: 8",
                                                          "heartbeat.timeout: 30 s")});
    const char *hold = scene_write(scene, "hold", ""), *job;
    struct command *run =
        cluster_client(cluster, WORDS("run", "-p", "64", "-Dexecution.checkpointing.interval=200ms",
                                      scene_built(scene, "tests/scale/.libs/spread.so"), "--rounds",
                                      scene_printf(scene, "%d", ROUNDS), "--hold", hold));

    WAIT_UNTIL(file_contains(run->out_path, "\n"));
    job = strstr(scene_read(scene, run->out_path), "JobID ");
    assert_non_null(job);
    job = scene_printf(scene, "%.32s", job + strlen("JobID "));
    WAIT_UNTIL(checkpoints(cluster, job, "completed") > 0);
    WAIT_UNTIL(data_connections(cluster) == PAIRS);

    kill_worker_of(scene, cluster->taskmanagers[0]);
    WAIT_UNTIL(checkpoints(cluster, job, "restored") > 0);
    assert_int_equal(unlink(hold), 0);
    assert_status(scene_finish(scene, run), 0);
    assert_contains(run->out, scene_printf(scene, "- windows (java.lang.Long): %d\n",
                                           GROUPS * WINDOWS_PER_GROUP));
    assert_contains(run->out,
                    scene_printf(scene, "- weight (java.lang.Long): %" PRId64 "\n", weight));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(results_are_exact_through_a_restore_with_one_connection_a_pair),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
