/* Slots and devices on real clusters. A discovery script makes the devices up. */
#include <sys/stat.h>

#include "tests/savepoints/tallying.h"

#define CLAIM(scene) scene_built(scene, "tests/gpu/jobs/.libs/claim.so")
#define SUBMIT(cluster, parallelism, ...) \
    SKINK(cluster, "run", "-d", "-p", parallelism, CLAIM((cluster)->scene), __VA_ARGS__)

/* What the next TaskManagers find, as a line of config.yaml. */
static const char *plug_in(struct scene *scene, const char *indexes)
{
    const char *path =
        scene_write(scene, "find.sh", scene_printf(scene, "#!/bin/sh\necho %s\n", indexes));

    chmod(path, 0700);
    return scene_printf(scene, "external-resource.gpu.param.discovery-script.path: %s", path);
}

static void add_taskmanager(struct cluster *cluster, const char *indexes, json_int_t total)
{
    plug_in(cluster->scene, indexes);
    cluster_add(cluster, SANDBOX_TASKMANAGER);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == total);
}

/* A TaskManager with devices a and b, and one with none. Each has three slots. */
static struct cluster *start(struct scene *scene, bool is_ha, const char *slots_per_device)
{
    struct cluster *cluster = cluster_start(
        scene, &(struct cluster_plan){
                   is_ha, 1 + is_ha, 1,
                   WORDS("taskmanager.numberOfTaskSlots: 3", "external-resources: gpu",
                         "external-resource.gpu.amount: 2", plug_in(scene, "a,b"),
                         "heartbeat.timeout: 60 s",
                         scene_printf(scene, "external-resource.gpu.slots-per-device: %s",
                                      slots_per_device))});

    add_taskmanager(cluster, "", 2);
    return cluster;
}

/* How many slots use the device, or -1 if none is known of that index. */
static json_int_t users_of(struct cluster *cluster, const char *index)
{
    json_t *all = json_object_get(cluster_get(cluster, NULL, "/taskmanagers"), "taskmanagers");
    json_t *taskmanager, *device;
    size_t t, d;

    json_array_foreach (all, t, taskmanager)
        json_array_foreach (json_object_get(taskmanager, "externalResources"), d, device)
            if (strcmp(json_string_value(json_object_get(device, "index")), index) == 0)
                return json_integer_value(json_object_get(device, "usedSlots"));
    return -1;
}

static const char *id_of(struct scene *scene, const struct command *run)
{
    assert_status(run, 0);
    assert_contains(run->out, "JobID ");
    return scene_printf(scene, "%.32s", strstr(run->out, "JobID ") + strlen("JobID "));
}

static bool has_claims(struct scene *scene, const char *file, const char *claims)
{
    return strcmp(RUN(scene, "sort", file)->out, claims) == 0;
}

static void assert_refused(const struct command *run, const char *cause)
{
    assert_status(run, 1);
    assert_contains(run->err, cause);
}

static void slots_spread_over_the_devices_and_other_jobs_keep_away(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene, false, "9");
    const char *file = scene_path(scene, "claims");
    struct command *too_wide = cluster_client(cluster, WORDS("run", "-d", "-p", "4", CLAIM(scene)));

    assert_refused(SUBMIT(cluster, "1", "--resource", "fpga"),
                   "\"fpga\", which no TaskManager offers");
    assert_refused(scene_finish(scene, too_wide),
                   "needs 4, and can have 3 on the cluster's 2 devices");
    assert_refused(SUBMIT(cluster, "1", "--resource", "a;b"),
                   "cannot be the name of an external resource");
    assert_refused(SUBMIT(cluster, "1", "--second", "fpga"), "in a slot that has \"gpu\" already");

    /* Of its four slots only the first needs a device, and the others go elsewhere. */
    assert_status(SUBMIT(cluster, "4", "--resource", "", "--second", "gpu", "--file", file), 0);
    WAIT_UNTIL(has_claims(scene, file, "0:a\n"));
    assert_status(SUBMIT(cluster, "2", "--file", file), 0);
    WAIT_UNTIL(has_claims(scene, file, "0:a\n0:b\n1:a\n"));
    WAIT_UNTIL(users_of(cluster, "a") == 2 && users_of(cluster, "b") == 1);
}

static void a_slot_keeps_its_device_through_a_takeover_and_gets_another_after_a_loss(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start(scene, true, "1");
    const char *file = scene_path(scene, "claims"), *other = scene_path(scene, "other");
    const char *first = id_of(scene, SUBMIT(cluster, "1", "--file", other));
    const char *second = id_of(scene, SUBMIT(cluster, "1", "--file", file));
    const char *shown;
    json_t *graph;

    WAIT_UNTIL(has_claims(scene, file, "0:b\n"));
    assert_refused(SUBMIT(cluster, "1", "--file", other), "needs 1, and can have 0");
    assert_status(SKINK(cluster, "cancel", first), 0);
    WAIT_UNTIL(users_of(cluster, "a") == 0);
    WAIT_UNTIL(strstr(request(cluster, "PATCH",
                              scene_printf(scene, "/jobs/%s/rescaling?parallelism=3", second), ""),
                      "needs 3, and can have 2") != NULL);

    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(users_of(cluster, "b") == 1 && users_of(cluster, "a") == 0);
    WAIT_UNTIL(strstr(SKINK(cluster, "list")->out, "(RUNNING)") != NULL);
    assert_true(has_claims(scene, file, "0:b\n"));
    WAIT_UNTIL((graph = cluster_get(cluster, NULL,
                                    scene_printf(scene, "/jobs/%s/graph", second))) != NULL);
    assert_int_equal(
        json_unpack(graph, "{s:[{s:[{s:s}]}]}", "vertices", "subtasks", "device", &shown), 0);
    assert_string_equal(shown, "b");

    /* The slots of the other TaskManager are of no use to it. */
    process_kill(&cluster->taskmanagers[0]->process);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == 1);
    add_taskmanager(cluster, "c,d", 2);
    WAIT_UNTIL(has_claims(scene, file, "0:b\n0:c\n"));
    WAIT_UNTIL(strstr(SKINK(cluster, "list")->out, "(RUNNING)") != NULL);

    assert_status(SKINK(cluster, "rescale", second, "-p", "2"), 0);
    WAIT_UNTIL(has_claims(scene, file, "0:b\n0:c\n0:c\n1:d\n"));
}

static void a_driver_starts_taskmanagers_until_there_are_enough_devices(void **state)
{
    struct scene *scene = *state;
    const char *skink = scene_installed(scene, "bin/skink"), *file = scene_path(scene, "claims");
    const char *const *variables = WORDS(scene_printf(scene, "SKINK_CONF_DIR=%s", scene->folder));

    scene_write(scene, "config.yaml",
                scene_printf(scene,
                             "%s\nexternal-resources: gpu\nexternal-resource.gpu.amount: 1\n"
                             "external-resource.gpu.slots-per-device: 1\nheartbeat.timeout: 60 s\n",
                             plug_in(scene, "x")));
#define RUN_ON(target, ...)                                                                    \
    scene_finish(scene, scene_start(scene, variables,                                          \
                                    WORDS(skink, "run", "-t", target, "-p", "2", CLAIM(scene), \
                                          "--count", "2", __VA_ARGS__)))
    assert_status(RUN_ON("local-per-job", "--file", file), 0);
    assert_true(has_claims(scene, file, "0:x\n1:x\n"));
    assert_refused(RUN_ON("local-per-job", "--resource", "fpga"), "which no TaskManager offers");
    assert_status(RUN_ON("local", "--file", file), 0);
    assert_true(has_claims(scene, file, "0:x\n0:x\n1:x\n1:x\n"));
    assert_refused(RUN_ON("local", "--second", ""), "asks for its device, and has no .resource");
}

static void batches_grow_although_each_call_to_a_device_is_slow(void **state)
{
    struct scene *scene = *state;

    scene_write(scene, "config.yaml",
                scene_printf(scene,
                             "%s\nexternal-resources: gpu\nexternal-resource.gpu.amount: 1\n",
                             plug_in(scene, "x")));
    assert_refused(
        scene_finish(scene,
                     scene_start(scene,
                                 WORDS(scene_printf(scene, "SKINK_CONF_DIR=%s", scene->folder)),
                                 WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local",
                                       "-c", "slow_calls", CLAIM(scene)))),
        "the batches have grown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(slots_spread_over_the_devices_and_other_jobs_keep_away),
        SCENE_TEST(a_slot_keeps_its_device_through_a_takeover_and_gets_another_after_a_loss),
        SCENE_TEST(a_driver_starts_taskmanagers_until_there_are_enough_devices),
        SCENE_TEST(batches_grow_although_each_call_to_a_device_is_slow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
