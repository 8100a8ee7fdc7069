/* MatrixVectorMul on PoCL. It compiles kernels at first use, so the tests share its cache. */
#include <math.h>

#include "tests/support/cluster.h"

#define EXAMPLE(scene) scene_installed(scene, "lib/skink/examples/MatrixVectorMul.so")

enum { DIMENSION = 10, VECTORS = 1500, SEED = 7 };

/* LLVM is slow under a sanitizer. */
enum { COMPILING_MS = 4 * PATIENCE_MS };

/* The numbers that the example draws for its matrix, which is series 0, and for each vector. */
static void draw(double *numbers, size_t count, uint64_t series)
{
    uint64_t state = (SEED + series) * 0x9e3779b97f4a7c15 >> 16;

    for (size_t i = 0; i < count; i++) {
        state = (state * 0x5deece66d + 0xb) & ((1ULL << 48) - 1);
        numbers[i] = (double)(state >> 24) / (1 << 24);
    }
}

static bool is_product(const double *row_values, size_t vector)
{
    double matrix[DIMENSION * DIMENSION], in[DIMENSION];

    draw(matrix, COUNT_OF(matrix), 0);
    draw(in, DIMENSION, vector + 1);
    for (size_t row = 0; row < DIMENSION; row++) {
        double sum = 0;

        for (size_t column = 0; column < DIMENSION; column++)
            sum += matrix[column * DIMENSION + row] * in[column];
        if (fabs(sum - row_values[row]) > 1e-5)
            return false;
    }
    return true;
}

/* Each product once, in any order. */
static void assert_products(struct scene *scene, struct command *run)
{
    bool seen[VECTORS] = {0};
    size_t count = 0;

    process_wait(&run->process, COMPILING_MS);
    assert_status(scene_finish(scene, run), 0);
    for (char *at = strchr(run->out, '['); at != NULL; at = strchr(at, '['), count++) {
        double values[DIMENSION];
        size_t vector = 0;

        for (size_t row = 0; row < DIMENSION; row++)
            values[row] = strtod(at + 1, &at);
        assert_int_equal(*at, ']');
        while (vector < VECTORS && (seen[vector] || !is_product(values, vector)))
            vector++;
        assert_true(vector < VECTORS);
        seen[vector] = true;
    }
    assert_int_equal(count, VECTORS);
}

static void local_subtasks_share_the_device_and_agree_with_a_plain_loop(void **state)
{
    struct scene *scene = *state;

    assert_products(
        scene, scene_start(scene, NULL,
                           WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local",
                                 "-Drestart-strategy.type=none", "-p", "2", EXAMPLE(scene),
                                 "--seed", "7", "--data-size", "1500", "--resource-name", "card")));
}

static void a_cluster_offers_a_processor_only_when_told_and_loads_no_driver(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(
        scene,
        &(struct cluster_plan){0, 1, 1,
                               WORDS("external-resources: gpu;pocl", "heartbeat.timeout: 60 s",
                                     "external-resource.pocl.param.device-type: any")});
    const char *resource, *index, *name;
    struct command *run = SKINK(cluster, "run", EXAMPLE(scene));
    json_t *answer;

    assert_status(run, 1);
    assert_contains(run->err, "external resource \"gpu\", which no TaskManager offers");
    assert_products(
        scene, cluster_client(cluster, WORDS("run", EXAMPLE(scene), "--seed", "7", "--data-size",
                                             "1500", "--resource-name", "pocl")));

    WAIT_UNTIL((answer = cluster_get(cluster, NULL, "/taskmanagers")) != NULL);
    assert_int_equal(json_unpack(answer, "{s:[{s:[{s:s, s:s, s:s}!]}]}", "taskmanagers",
                                 "externalResources", "resource", &resource, "index", &index,
                                 "name", &name),
                     0);
    assert_string_equal(resource, "pocl");
    assert_string_equal(index, "0");
    assert_true(name[0] != '\0');
    run = RUN(scene, "grep", "-ci", "opencl",
              scene_printf(scene, "/proc/%d/maps", cluster->taskmanagers[0]->process.pid));
    assert_string_equal(run->out, "0\n");
}

static void a_machine_without_a_device_says_so(void **state)
{
    struct scene *scene = *state;
    struct command *run;

    scene_write(scene, "vendors/none", "");
    run = scene_start(
        scene, WORDS(scene_printf(scene, "OCL_ICD_VENDORS=%s/vendors", scene->folder)),
        WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local", EXAMPLE(scene)));
    assert_status(scene_finish(scene, run), 1);
    assert_contains(run->err, "external resource \"gpu\": OpenCL finds no device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(local_subtasks_share_the_device_and_agree_with_a_plain_loop),
        SCENE_TEST(a_cluster_offers_a_processor_only_when_told_and_loads_no_driver),
        SCENE_TEST(a_machine_without_a_device_says_so),
    };
    void *shared;
    int failed;

    /* PoCL alone, whatever else this machine has. */
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    CHECK(scene_setup(&shared) == 0);
    setenv("POCL_CACHE_DIR", scene_path(shared, "kernels"), 1);
    failed = cmocka_run_group_tests(tests, NULL, NULL);
    scene_teardown(&shared);
    return failed;
}
