/* Partitions around the leader. */
#include "tests/partition/site.h"

static void await_standby_as_leader(struct site *site)
{
    WAIT_UNTIL(strcmp(site_report(site).leader_host, site->standby.machine->host) == 0);
}

/* The standby has taken over, once and for good, and the job has not noticed. */
static void expect_one_quiet_takeover(struct site *site)
{
    await_standby_as_leader(site);
    site_expect_calm(site, 2);
    assert_int_equal(site_heal_and_check(site).epoch, 2);
    assert_int_equal(site_restarted_subtasks(site), 0);
}

static void a_leader_without_zookeeper_is_replaced(void **state)
{
    struct site *site = site_start(*state);
    struct report stale;

    network_cut(site->leader.machine, site->zookeeper);
    await_standby_as_leader(site);
    stale = site_ask(site, &site->leader);
    site_await_checkpoints(site, 5);
    /* Whatever it still believes, it completes nothing. */
    assert_true(stale.epoch != 1 || site_ask(site, &site->leader).checkpoint <= stale.checkpoint);
    expect_one_quiet_takeover(site);
}

static void a_leader_that_cannot_hear_zookeeper_is_replaced(void **state)
{
    struct site *site = site_start(*state);

    network_drop(site->zookeeper, site->leader.machine);
    expect_one_quiet_takeover(site);
}

static void a_leader_without_taskmanagers_is_replaced(void **state)
{
    struct site *site = site_start(*state);

    for (size_t i = 0; i < SITE_TASKMANAGERS; i++)
        network_cut(site->leader.machine, site->taskmanagers[i].machine);
    expect_one_quiet_takeover(site);
}

static void a_leader_that_cannot_hear_taskmanagers_is_replaced(void **state)
{
    struct site *site = site_start(*state);

    for (size_t i = 0; i < SITE_TASKMANAGERS; i++)
        network_drop(site->taskmanagers[i].machine, site->leader.machine);
    expect_one_quiet_takeover(site);
}

static void a_standby_that_loses_sight_of_the_leader_stays_put(void **state)
{
    struct site *site = site_start(*state);

    network_cut(site->leader.machine, site->standby.machine);
    site_expect_calm(site, 1);
    assert_int_equal(site_heal_and_check(site).epoch, 1);
    assert_int_equal(site_restarted_subtasks(site), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_leader_without_zookeeper_is_replaced),
        SCENE_TEST(a_leader_that_cannot_hear_zookeeper_is_replaced),
        SCENE_TEST(a_leader_without_taskmanagers_is_replaced),
        SCENE_TEST(a_leader_that_cannot_hear_taskmanagers_is_replaced),
        SCENE_TEST(a_standby_that_loses_sight_of_the_leader_stays_put),
    };

    return cmocka_run_group_tests(tests, network_isolate, NULL);
}
