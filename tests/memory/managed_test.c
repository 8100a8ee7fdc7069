/* Managed memory, on real clusters. */
#include <unistd.h>

#include "base/limits.h"
#include "config/memory_size.h"
#include "tests/support/cluster.h"

static const char *hoard(struct scene *scene)
{
    return scene_built(scene, "tests/memory/.libs/hoard.so");
}

static void a_job_that_outgrows_its_share_fails_alone_and_for_good(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster =
        cluster_start(scene, &(struct cluster_plan){0, 1, 1,
                                                    WORDS("taskmanager.numberOfTaskSlots: 4",
                                                          "taskmanager.memory.managed.size: 64m")});
    struct command *job;

    assert_status(SKINK(cluster, "run", "-d", hoard(scene), "--rounds", "1000000", "--rate", "100"),
                  0);
    job = SKINK(cluster, "run", hoard(scene), "--keys", "20000", "--bytes", "1000");
    assert_status(job, 1);
    assert_contains(job->err, "its share is 16.0 MiB (1 x 16.0 MiB a slot)");
    assert_contains(job->err, "operator \"hoard\" (subtask 1 of 1) holds 1");
    assert_contains(job->err, "taskmanager.memory.managed.size");
    assert_contains(job->err, "rocksdb");
    assert_false(file_contains(cluster->jobmanagers[0]->log, "restart"));
    assert_int_equal(cluster_count(cluster, "jobs-running"), 1);

    job = SKINK(cluster, "run", "-p", "2", hoard(scene), "--keys", "20000", "--bytes", "1000");
    assert_status(job, 0);
    assert_contains(job->out, "keys_found (java.lang.Long): 20000");
}

static void a_local_job_has_the_budget_too(void **state)
{
    struct command *job =
        RUN(*state, scene_installed(*state, "bin/skink"), "run", "-t", "local",
            "-Dtaskmanager.memory.process.size=20m", "-Dtaskmanager.memory.managed.fraction=0.5",
            hoard(*state), "--keys", "1000000", "--bytes", "0");

    assert_status(job, 1);
    assert_contains(job->err, "its share is 10.0 MiB");
}

static void a_missing_module_is_named_at_submission(void **state)
{
    struct command *job = scene_finish(
        *state, scene_start(*state, WORDS("SKINK_MODULE_DIR=/nowhere"),
                            WORDS(scene_installed(*state, "bin/skink"), "run", "-t", "local",
                                  "-Dstate.backend.type=rocksdb", hoard(*state))));

    assert_status(job, 1);
    assert_contains(job->err, "the job needs the module \"rocksdb\", which TaskManager");
    assert_null(strstr(job->out, "Job has been submitted"));
}

static void the_lowest_limit_of_the_cgroups_counts(void **state)
{
    struct scene *scene = *state;
    const char *mount = scene_path(scene, "cgroup");

    scene_write(scene, "cgroup/a/memory.max", "3000000\n");
    scene_write(scene, "cgroup/a/b/memory.max", "max\n");
    scene_write(scene, "cgroup/a/b/c/memory.max", "5000000\n");
    scene_write(scene, "cgroup/memory/memory.limit_in_bytes", "7000000\n");
    assert_int_equal(memory_size_of_cgroup("0::/a/b/c\n", mount), 3000000);
    assert_int_equal(memory_size_of_cgroup("0::/ab\n", mount), INT64_MAX);
    assert_int_equal(memory_size_of_cgroup("5:cpu:/a\n4:memory:/docker/f00\n0::/\n", mount),
                     7000000);
    assert_int_equal(memory_size_of_cgroup("", mount), INT64_MAX);
}

static void with_nothing_set_it_follows_the_machine(void **state)
{
    struct config *config = config_new();
    struct error error;

    (void)state;
    REQUIRE(memory_size_complete(config, &error) == 0, &error);
    assert_in_range(config->managed_memory_size, 4 * MIB,
                    sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    config->managed_memory_size = 1000;
    assert_int_equal(memory_size_complete(config, &error), -1);
    assert_contains(error.message, "the least is 4 MiB");
    config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_job_that_outgrows_its_share_fails_alone_and_for_good),
        SCENE_TEST(a_local_job_has_the_budget_too),
        SCENE_TEST(a_missing_module_is_named_at_submission),
        SCENE_TEST(the_lowest_limit_of_the_cgroups_counts),
        SCENE_TEST(with_nothing_set_it_follows_the_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
