/* What goes wrong while a job runs. */
#include <signal.h>
#include <stdio.h>

#include "drill/ledger.h"
#include "tests/yarn/yarn.h"

enum { KILLS = 20 };

static void free_ledger(void *ledger)
{
    ledger_free(ledger);
}

static struct ledger *open_ledger(struct scene *scene)
{
    struct ledger *ledger = ledger_new(scene_path(scene, CANARY_OUTPUT));

    scene_defer(scene, free_ledger, ledger);
    return ledger;
}

/* Parts that were on their way may come first, but no more than two rounds of them. */
static void await_commits(struct ledger *ledger)
{
    ledger_update(ledger);
    for (int i = 0; i <= 2 * CANARY_PARALLELISM; i++)
        WAIT_UNTIL(ledger_update(ledger));
}

static void stop_and_audit(struct scene *scene, struct command *run, struct ledger *ledger)
{
    struct ledger_totals totals;

    scene_write(scene, CANARY_STOP, "");
    assert_status(scene_finish(scene, run), 0);
    totals = ledger_close(ledger);
    assert_true(totals.ended && totals.records > 0);
    assert_int_equal(totals.lost + totals.repeated + totals.miscounted, 0);
    assert_int_equal(totals.garbled + totals.altered, 0);
    assert_nothing_is_left(scene);
}

static long held_and_asked_for(const char *id)
{
    char *plus;
    long held = strtol(hadoop_order("containers: %s", id), &plus, 10);

    return held + strtol(plus, NULL, 10);
}

/* Most die before they have registered, or just after. */
void containers_never_outnumber_the_need(void **state)
{
    struct scene *scene = *state;
    struct command *run = yarn_client(
        scene, NULL,
        WORDS("run", "-m", "yarn-cluster", "-Drestart-strategy.exponential-delay.max-backoff=100ms",
              "-Drestart-strategy.exponential-delay.initial-backoff=100ms", canary(scene),
              "--folder", scene->folder));
    struct ledger *ledger = open_ledger(scene);
    const char *id = application_of(scene, run);

    WAIT_UNTIL(ledger_update(ledger));
    for (int i = 1; i <= KILLS; i++) {
        kill_youngest("deployed taskmanager", SIGKILL);
        assert_in_range(held_and_asked_for(id), 0, CANARY_PARALLELISM);
        if (i % 5 == 0)
            await_commits(ledger);
    }
    assert_string_equal(hadoop_order("containers: %s", id), "2+0");
    stop_and_audit(scene, run, ledger);
}

/* Its state takes most of the managed memory of a small container, and each slot has threads. */
void a_full_container_stays_within_its_limits(void **state)
{
    struct scene *scene = *state;
    struct command *run =
        ON_YARN(scene, "run", "-m", "yarn-cluster", "-ys", "2", "-p", "2",
                "-Drestart-strategy.type=none", scene_built(scene, "tests/yarn/.libs/ballast.so"));
    const char *id;

    assert_status(run, 0);
    assert_false(jobmanager_has_logged(application_of(scene, run), "memory limit"));

    /* So the NodeManagers do look. */
    run = yarn_client(scene, NULL,
                      WORDS("run", "-m", "yarn-cluster", "-c", "wasteful",
                            scene_built(scene, "tests/yarn/.libs/ballast.so"), "--waste",
                            CONTAINER_MB));
    id = application_of(scene, run);
    WAIT_UNTIL(jobmanager_has_logged(id, "beyond the 'PHYSICAL' memory limit"));
    hadoop_order("yarn application: -kill %s", id);
    assert_int_not_equal(scene_finish(scene, run)->status, 0);
    assert_nothing_is_left(scene);
}

static void kill_master(const char *id, int signal, int next_attempt, struct ledger *ledger)
{
    char line[64];

    kill_youngest("deployed jobmanager", signal);
    snprintf(line, sizeof line, "attempt %d has registered", next_attempt);
    WAIT_UNTIL(jobmanager_has_logged(id, line));
    await_commits(ledger);
}

static void replace_resource_manager(const char *id, const char *order, struct ledger *ledger)
{
    hadoop_order("%s", order);
    AWAIT_ANSWER("RUNNING", "describe: %s", id);
    AWAIT_ANSWER("2+0", "containers: %s", id);
    await_commits(ledger);
}

void a_job_outlives_masters_containers_and_resource_managers(void **state)
{
    struct scene *scene = *state;
    const char *quorum = scene_zookeeper(scene, "127.0.0.1", 1)->quorum;
    struct command *run = yarn_client(
        scene, NULL,
        WORDS("run-application", "-t", "yarn-application", "-Dhigh-availability=zookeeper",
              scene_printf(scene, "-Dhigh-availability.zookeeper.quorum=%s", quorum),
              "-Dhigh-availability.storageDir=hdfs:///ha",
              "-Dyarn.application-attempt-failures-validity-interval=100ms", canary(scene),
              "--folder", scene->folder));
    struct ledger *ledger = open_ledger(scene);
    const char *id = application_of(scene, run), *workers;

    WAIT_UNTIL(ledger_update(ledger));
    workers = hadoop_order("processes: skink worker");

    /* YARN's limit is two attempts. */
    kill_master(id, SIGKILL, 2, ledger);
    kill_master(id, SIGTERM, 3, ledger);
    assert_contains(ON_YARN(scene, "list", "-yid", id)->out, "(RUNNING)");

    hadoop_order("make new keys");
    WAIT_UNTIL(jobmanager_has_logged(id, "renewed the JobManager's token"));
    hadoop_order("retire old keys");
    replace_resource_manager(id, "fail over resource manager", ledger);
    replace_resource_manager(id, "restart resource manager", ledger);
    assert_contains(hadoop_order("describe: %s", id), "attempts=3");
    assert_string_equal(hadoop_order("processes: skink worker"), workers);
    assert_int_equal(ledger_restarts(ledger), 0);

    kill_youngest("deployed taskmanager", SIGKILL);
    WAIT_UNTIL((ledger_update(ledger), ledger_restarts(ledger) > 0));
    assert_string_equal(hadoop_order("containers: %s", id), "2+0");
    stop_and_audit(scene, run, ledger);
    assert_string_equal(remote_names_in(scene, hdfs_of(scene), "hdfs:///ha"), "checkpoints/\n");
}
