/* Stopping jobs with a savepoint, and going on from there. */
#include <signal.h>
#include <unistd.h>

#include "tests/savepoints/tallying.h"

#define NAMED "-Dpipeline.name=First"

enum victim { LEADER, TASKMANAGER, WORKER };

static struct sandbox_daemon *leader_of(struct cluster *cluster)
{
    json_t *status;

    WAIT_UNTIL((status = cluster_get(cluster, NULL, "/cluster/status")) != NULL &&
               json_array_size(json_object_get(status, "standbys")) == 1);
    return cluster
        ->jobmanagers[strstr(json_text_at(json_object_get(status, "leader"), "rest-address"),
                             scene_printf(cluster->scene, ":%u",
                                          cluster->jobmanagers[0]->port.number)) == NULL];
}

/* Kills a process while the tasks are in that hook. Returns the savepoint. */
static const char *stop_and_kill(struct cluster *cluster, const char *id, const char *hook,
                                 enum victim victim)
{
    struct scene *scene = cluster->scene;
    struct sandbox_daemon *daemon =
        victim == LEADER ? leader_of(cluster) : cluster->taskmanagers[0];
    const char *answer = scene_write(scene, scene_printf(scene, "at-%s", hook), "");
    const char *order = scene_write(scene, scene_printf(scene, "hold-%s", hook), "");
    struct command *stop = START(cluster, "stop", "-p", "savepoints", id);
    pid_t worker;

    WAIT_UNTIL((worker = (pid_t)strtol(scene_read(scene, answer), NULL, 10)) > 0);
    if (victim != WORKER)
        process_kill(&daemon->process);
    else if (process_is_alive(worker))
        kill(worker, SIGKILL);
    assert_int_equal(unlink(order), 0);
    if (victim != WORKER)
        cluster_restart(cluster, daemon);
    return savepoint_of(scene, scene_finish(scene, stop));
}

static void nothing_is_repeated_or_lost_whichever_process_dies_in_a_stop(void **state)
{
    static const char *const hooks[] = {"snapshot", "commit", "close"};
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "0");
    const char *id = START_TALLY(cluster, 3, NAMED);
    size_t so_far = 0;

    for (size_t i = 0; i < 3 * COUNT_OF(hooks); i++) {
        const char *savepoint = stop_and_kill(cluster, id, hooks[i / 3], (enum victim)(i % 3));
        size_t now = assert_tallies_exact(scene);

        WAIT_UNTIL(job_is(cluster, id, "FINISHED"));
        assert_true(now > so_far);
        so_far = now;
        id = i % 2 == 0 ? START_TALLY(cluster, 3, ON_ROCKSDB, "-s", savepoint)
                        : START_TALLY(cluster, 4, "-s", savepoint);
    }
    assert_string_equal(committed(scene, "total"), "");
    finish_tally(cluster, id);
    assert_finished_exactly(scene);
}

static void even_a_sink_without_transactions_repeats_nothing(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    struct command *run = START(cluster, "run", "-p", "3", tally_job(scene), "--print", "1");
    const char *id = job_id_of(scene, run);
    struct command *stop;

    WAIT_UNTIL(size_of(scene, "begun") >= 3);
    stop = SKINK(cluster, "stop", "--savepointPath", "savepoints", "--type", "native", id);
    assert_contains(stop->out,
                    scene_printf(scene, "Suspending job \"%s\" with a savepoint.\n", id));
    assert_status(scene_finish(scene, run), 0);
    assert_int_equal(
        strtoull(shell(scene, scene_printf(scene, "grep -c '^(' %s", run->out_path)), NULL, 10),
        assert_tallies_exact(scene));
    assert_string_equal(shell(scene, "find out -name '.*'"), "");
    assert_contains(SKINK(cluster, "stop", "-p", "savepoints", id)->err, savepoint_of(scene, stop));
}

static void a_drain_fires_the_windows_and_a_bad_request_harms_nothing(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    const char *id = START_TALLY(cluster, 2, NAMED), *savepoint;

    scene_write(scene, "file", "");
    assert_contains(SKINK(cluster, "stop", "-d", "-p", "file/below", id)->err, "/file");
    assert_contains(SKINK(cluster, "stop", id)->err, "execution.checkpointing.savepoint-dir");
    assert_contains(SKINK(cluster, "stop", "-p", "x", "--type", "odd", id)->err, "\"odd\"");
    assert_contains(
        request(cluster, "POST", scene_printf(scene, "/jobs/%s/stop", id), "{\"drain\": 1}"),
        "must be true or false");
    assert_string_equal(committed(scene, "total"), "");

    savepoint = savepoint_of(scene, SKINK(cluster, "stop", "--drain", "-p", "savepoints", id));
    assert_finished_exactly(scene);
    assert_status(SKINK(cluster, "run", "-s", savepoint, tally_job(scene)), 0);
    assert_finished_exactly(scene);
}

static void a_job_can_be_cancelled_with_a_savepoint(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "20 ms");
    const char *id = START_TALLY(cluster, 2, NAMED), *path;
    struct command *cancel = SKINK(cluster, "cancel", "-s", "savepoints", id);

    assert_status(cancel, 0);
    assert_true(job_is(cluster, id, "CANCELED"));
    path = line_after(scene, cancel->out, "Savepoint stored in ");
    path = scene_printf(scene, "%.*s", (int)strlen(path) - 1, path);
    finish_tally(cluster, START_TALLY(cluster, 1, "-s", path));
    assert_finished_exactly(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(nothing_is_repeated_or_lost_whichever_process_dies_in_a_stop),
        SCENE_TEST(even_a_sink_without_transactions_repeats_nothing),
        SCENE_TEST(a_drain_fires_the_windows_and_a_bad_request_harms_nothing),
        SCENE_TEST(a_job_can_be_cancelled_with_a_savepoint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
