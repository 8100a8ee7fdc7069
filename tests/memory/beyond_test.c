/* The RocksDB backend on a real cluster, with more state than memory. */
#include <signal.h>

#include "tests/support/cluster.h"

enum { BUDGET_MIB = 12, BYTES = 4000, KEYS = 10 * (BUDGET_MIB << 20) / BYTES };

static struct cluster *start_cluster(struct scene *scene)
{
    return cluster_start(
        scene, &(struct cluster_plan){
                   0, 1, 1,
                   WORDS("taskmanager.numberOfTaskSlots: 1", "state.backend.type: rocksdb",
                         scene_printf(scene, "taskmanager.memory.managed.size: %dm", BUDGET_MIB),
                         scene_printf(scene, "state.backend.rocksdb.localdir: %s",
                                      scene_path(scene, "local")))});
}

static const char *hoard(struct scene *scene)
{
    return scene_built(scene, "tests/memory/.libs/hoard.so");
}

static long result_of(struct scene *scene, const struct command *job, const char *name)
{
    const char *label = scene_printf(scene, "- %s (java.lang.Long): ", name);

    assert_contains(job->out, label);
    return strtol(strstr(job->out, label) + strlen(label), NULL, 10);
}

static bool has_local_files(struct scene *scene)
{
    return strstr(RUN(scene, "ls", "local")->out, "skink-scratch") != NULL;
}

static void ten_times_the_budget_leaves_resident_memory_flat(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene);
    struct command *job =
        SKINK(cluster, "run", "-Dexecution.checkpointing.interval=1s", hoard(scene), "--keys",
              scene_printf(scene, "%d", KEYS), "--bytes", scene_printf(scene, "%d", BYTES));

    assert_status(job, 0);
    assert_int_equal(result_of(scene, job, "keys_found"), KEYS);
    assert_int_equal(result_of(scene, job, "visits_found"), KEYS);

    /* The second half adds five times the budget. A sanitizer keeps what has been freed. */
#ifndef SKINK_STRICT
    assert_in_range(result_of(scene, job, "peak_mib"), 0,
                    result_of(scene, job, "half_way_mib") + 2 * BUDGET_MIB);
#endif
    WAIT_UNTIL(!has_local_files(scene));
}

static void the_files_of_a_killed_worker_are_removed(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene);
    pid_t taskmanager = cluster->taskmanagers[0]->process.pid;
    const char *worker;

    assert_status(SKINK(cluster, "run", "-d", "-Drestart-strategy.type=none",
                        "-Dstate.backend.rocksdb.write-back-cache.size=1k", hoard(scene),
                        "--rounds", "1000000", "--rate", "1000"),
                  0);
    WAIT_UNTIL(has_local_files(scene));
    worker = RUN(scene, "cat",
                 scene_printf(scene, "/proc/%d/task/%d/children", taskmanager, taskmanager))
                 ->out;
    assert_true(strtol(worker, NULL, 10) > 1);
    assert_int_equal(kill((pid_t)strtol(worker, NULL, 10), SIGKILL), 0);
    WAIT_UNTIL(!has_local_files(scene));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(ten_times_the_budget_leaves_resident_memory_flat),
        SCENE_TEST(the_files_of_a_killed_worker_are_removed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
