/* Changing the parallelism of a running job. */
#include "tests/savepoints/tallying.h"

/* The second vertex is the one that tallies. */
static json_t *vertex_of(struct cluster *cluster, const char *id, size_t index)
{
    json_t *vertex;

    WAIT_UNTIL((vertex = json_array_get(json_object_get(job_get(cluster, id, ""), "vertices"),
                                        index)) != NULL);
    return vertex;
}

static void assert_parallelisms(struct cluster *cluster, const char *id, int64_t tally,
                                int64_t rest)
{
    assert_int_equal(json_integer_at(vertex_of(cluster, id, 0), "parallelism"), 1);
    assert_int_equal(json_integer_at(vertex_of(cluster, id, 1), "parallelism"), tally);
    assert_int_equal(json_integer_at(vertex_of(cluster, id, 2), "parallelism"), rest);
}

static void rescale(struct cluster *cluster, const char *id, int parallelism)
{
    struct scene *scene = cluster->scene;
    size_t begun = size_of(scene, "begun");

    assert_status(SKINK(cluster, "rescale", id, "-p", scene_printf(scene, "%d", parallelism)), 0);
    assert_parallelisms(cluster, id, parallelism, parallelism);
    WAIT_UNTIL(size_of(scene, "begun") >= begun + (size_t)parallelism);
}

static void a_job_grows_and_shrinks_exactly_across_a_takeover_and_a_restart(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "0");
    const char *id = START_TALLY(cluster, 2, ON_ROCKSDB);

    rescale(cluster, id, 4);
    cause_restart(scene, "begun");
    rescale(cluster, id, 1);
    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(job_is(cluster, id, "RUNNING"));
    assert_parallelisms(cluster, id, 1, 1);
    rescale(cluster, id, 3);
    finish_tally(cluster, id);
    assert_finished_exactly(scene);
    assert_string_equal(shell(scene, "find out -name '.*'"), "");
}

static const char *require(struct cluster *cluster, const char *id, size_t vertex, int least,
                           int most)
{
    struct scene *scene = cluster->scene;

    return request(
        cluster, "PUT", scene_printf(scene, "/jobs/%s/resource-requirements", id),
        scene_printf(scene, "{\"%s\": {\"parallelism\": {\"lowerBound\": %d, \"upperBound\": %d}}}",
                     json_text_at(vertex_of(cluster, id, vertex), "id"), least, most));
}

static void each_vertex_can_be_set_and_what_cannot_be_is_refused(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "20 ms");
    const char *id = START_TALLY(cluster, 2, "-Dpipeline.max-parallelism=6");
    const char *path = scene_printf(scene, "/jobs/%s/resource-requirements", id);
    struct command *refused = SKINK(cluster, "rescale", id, "-p", "7");

    assert_status(refused, 1);
    assert_contains(refused->err, "parallelism 7 is above the maximum of");
    assert_contains(refused->err, "which is 6");
    assert_contains(SKINK(cluster, "rescale", id, "-p", "5")->err, "would need 5, and can have 4");
    assert_status(SKINK(cluster, "rescale", id), 2);
    assert_contains(require(cluster, id, 0, 2, 2), "has a parallelism of 1 of its own");
    assert_contains(require(cluster, id, 1, 3, 2), "HTTP/1.1 400");
    assert_contains(request(cluster, "PUT", path, "{\"nobody\": {}}"), "HTTP/1.1 400");
    assert_parallelisms(cluster, id, 2, 2);

    assert_contains(require(cluster, id, 1, 1, -1), "HTTP/1.1 200");
    assert_parallelisms(cluster, id, 4, 2);
    assert_contains(request(cluster, "GET", path, ""), "\"upperBound\":4");
    finish_tally(cluster, id);
    assert_finished_exactly(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_job_grows_and_shrinks_exactly_across_a_takeover_and_a_restart),
        SCENE_TEST(each_vertex_can_be_set_and_what_cannot_be_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
