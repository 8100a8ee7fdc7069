/* Partitions around TaskManagers. */
#include "tests/partition/site.h"

/* Longer than a heartbeat timeout and a session timeout together. */
enum { OUTAGE_MS = 7000 };

/* With no checkpoints to count, only the clock can bound a watch for what must not happen. */
static void expect_epoch_at_most(struct site *site, json_int_t epoch)
{
    int64_t end_ns = clock_monotonic_ns() + OUTAGE_MS * NS_PER_MS;

    WAIT_UNTIL(site_report(site).epoch > epoch || clock_monotonic_ns() > end_ns);
    assert_in_range(site_report(site).epoch, 0, epoch);
}

/* Its worker lives on, with the shared disk in reach, and must not be able to commit. */
static void the_job_leaves_a_taskmanager_that_the_leader_cannot_reach(void **state)
{
    struct site *site = site_start(*state);

    network_cut(site->leader.machine, site->taskmanagers[0].machine);
    WAIT_UNTIL(site_restarted_subtasks(site) > 0);
    site_expect_calm(site, 1);
    assert_int_equal(site_heal_and_check(site).epoch, 1);
}

static void the_job_leaves_taskmanagers_that_cannot_reach_each_other(void **state)
{
    struct site *site = site_start(*state);

    network_cut(site->taskmanagers[0].machine, site->taskmanagers[1].machine);
    WAIT_UNTIL(site_report(site).restarts >= 1);
    WAIT_UNTIL(file_contains(site->taskmanagers[2].log, site->job_id));
    site_await_checkpoints(site, 3);
    assert_int_equal(site_heal_and_check(site).epoch, 1);
}

static void jobmanagers_that_both_lack_taskmanagers_do_not_take_turns(void **state)
{
    struct site *site = site_start(*state);

    for (size_t i = 0; i < SITE_TASKMANAGERS; i++) {
        network_cut(site->standby.machine, site->taskmanagers[i].machine);
        network_cut(site->leader.machine, site->taskmanagers[i].machine);
    }
    expect_epoch_at_most(site, 1);
    /* The TaskManagers' complaints may reach the standby before they reach the leader again. */
    assert_in_range(site_heal_and_check(site).epoch, 1, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_job_leaves_a_taskmanager_that_the_leader_cannot_reach),
        SCENE_TEST(the_job_leaves_taskmanagers_that_cannot_reach_each_other),
        SCENE_TEST(jobmanagers_that_both_lack_taskmanagers_do_not_take_turns),
    };

    return cmocka_run_group_tests(tests, network_isolate, NULL);
}
