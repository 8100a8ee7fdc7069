/* Faults of the JobManagers and of ZooKeeper, and partitions between the coordinators. */
#include "tests/simulation/script.h"

static struct sim_job *job_on_pair(void **state)
{
    return script_running_job(script_cluster(state, 2, 3, 1),
                              PLAN(.parallelism = 3, .shuffles = true));
}

static void expect_undisturbed(struct sim_job *job, uint64_t elections, int64_t commit_gap_ms)
{
    sim_run_for(job->sim, MINUTE_MS);
    script_await_commits(job, 2 * SIM_INTERVAL_MS);
    assert_int_equal(job->task_starts, job->plan.parallelism);
    assert_int_equal(job->sim->elections, elections);
    assert_in_range(job->longest_commit_gap_ms, 0, commit_gap_ms);
    assert_int_equal(sim_details(job).summary.state, JOB_RUNNING);
}

static void cut_both_ways(struct sim *sim, int a, int b, int64_t duration_ms)
{
    sim_cut(&sim->world, a, b, duration_ms);
    sim_cut(&sim->world, b, a, duration_ms);
}

static void step_down(struct sim *sim)
{
    struct sim_node *successor = script_standby(sim);
    struct error error;

    assert_int_equal(jobmanager_step_down(sim_leader(sim)->jobmanager, &error), 0);
    AWAIT(sim, sim_leader(sim) == successor, 100);
}

static void restarts_and_failures_outlast_the_leader(void **state)
{
    struct sim *sim = script_cluster(state, 2, 4, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));

    for (uint64_t round = 1; round <= 2; round++) {
        sim_kill(sim_host_of(job));
        AWAIT(sim, job->task_starts == 2 + 2 * round, MINUTE_MS);
        sim_run_for(sim, MINUTE_MS);
        step_down(sim);
        sim_run_for(sim, MINUTE_MS);
        assert_int_equal(sim_details(job).summary.restarts, round);
        assert_int_equal(sim_details(job).failures.len, round);
        ASSERT_CONTAINS(sim_details(job).failures.items[round - 1].message.ptr, "lost TaskManager");
    }
}

static void a_killed_leader_is_replaced_at_once(void **state)
{
    struct sim_job *job = job_on_pair(state);

    sim_kill(sim_leader(job->sim));
    AWAIT(job->sim, sim_leader(job->sim) != NULL, 100);
    expect_undisturbed(job, 2, 600);
}

static void the_second_standby_steps_in_if_the_first_dies_with_the_leader(void **state)
{
    struct sim *sim = script_cluster(state, 3, 2, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2));

    sim_kill(script_standby(sim));
    sim_kill(sim_leader(sim));
    expect_undisturbed(job, 2, 1500);
}

static void a_frozen_leader_is_replaced_and_does_no_harm_when_it_wakes(void **state)
{
    /* In each phase of a checkpoint. */
    for (int64_t offset_ms = SIM_INTERVAL_MS - 60; offset_ms < SIM_INTERVAL_MS; offset_ms++) {
        struct sim_job *job = job_on_pair(state);
        struct sim_node *frozen = sim_leader(job->sim);

        sim_run_for(job->sim, offset_ms);
        sim_pause(frozen, offset_ms % 2 == 0 ? 3500 : 10 * SECOND_MS);
        expect_undisturbed(job, 2, 4000);
        assert_ptr_equal(script_standby(job->sim), frozen);
    }
}

static void a_lone_leader_that_was_paused_carries_on(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));

    sim_pause(sim_leader(sim), 3500);
    expect_undisturbed(job, 1, 4200);
}

static void jobmanagers_are_upgraded_one_by_one(void **state)
{
    struct sim_job *job = job_on_pair(state);
    struct sim *sim = job->sim;

    for (int round = 0; round < 2; round++) {
        struct sim_node *old = sim_leader(sim);

        sim_stop(old);
        AWAIT(sim, sim_leader(sim) != NULL && old->process == NULL, 100);
        sim_start(old);
        sim_run_for(sim, SECOND_MS);
    }
    step_down(sim);
    expect_undisturbed(job, 4, 600);
}

static void a_leader_without_a_standby_does_not_step_down(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct error error;

    assert_int_equal(jobmanager_step_down(sim_leader(sim)->jobmanager, &error), -1);
    ASSERT_CONTAINS(error.message, "no standby");
    assert_non_null(sim_leader(sim));
}

static void short_outages_of_zookeeper_change_no_leader_and_checkpoints_resume(void **state)
{
    struct sim_job *job = job_on_pair(state);

    for (int server = 0; server < 3; server++) {
        sim_keeper_restart(&job->sim->keeper, 3 * SECOND_MS);
        sim_run_for(job->sim, 3 * SECOND_MS);
        script_await_commits(job, SECOND_MS);
    }
    expect_undisturbed(job, 1, 4000);
}

static void one_leader_emerges_from_an_outage_that_ends_all_sessions(void **state)
{
    struct sim_job *job = job_on_pair(state);

    cut_both_ways(job->sim, SIM_KEEPER_MACHINE, SIM_ANY_MACHINE, 20 * SECOND_MS);
    expect_undisturbed(job, 2, 21 * SECOND_MS);
}

static void a_leader_cut_from_zookeeper_is_replaced_with_no_restart(void **state)
{
    struct sim_job *job = job_on_pair(state);

    cut_both_ways(job->sim, sim_leader(job->sim)->machine, SIM_KEEPER_MACHINE, 30 * SECOND_MS);
    expect_undisturbed(job, 2, 5500);
}

static void a_leader_cut_from_its_taskmanagers_is_replaced_with_no_restart(void **state)
{
    for (int ways = 1; ways <= 3; ways++) {
        struct sim_job *job = job_on_pair(state);
        struct sim *sim = job->sim;

        for (int i = 0; i < sim->shape.taskmanagers; i++) {
            int leader = sim_leader(sim)->machine, taskmanager = sim->taskmanagers[i].machine;

            if (ways & 1)
                sim_cut(&sim->world, leader, taskmanager, 10 * MINUTE_MS);
            if (ways & 2)
                sim_cut(&sim->world, taskmanager, leader, 10 * MINUTE_MS);
        }
        sim_run_for(sim, 20 * SECOND_MS);
        script_await_commits(job, 2 * SIM_INTERVAL_MS);
        assert_int_equal(sim->elections, 2);
        /* A leader that can still be heard tells the tasks to stop. */
        assert_int_equal(job->task_starts, ways & 1 ? 3 : 6);
    }
}

static void a_standby_cut_from_the_leader_leaves_it_alone(void **state)
{
    struct sim_job *job = job_on_pair(state);
    struct sim *sim = job->sim;

    cut_both_ways(sim, sim_leader(sim)->machine, script_standby(sim)->machine, 10 * MINUTE_MS);
    expect_undisturbed(job, 1, 600);
}

static void leadership_is_not_traded_between_the_sides_of_a_partition(void **state)
{
    for (int with_standby = 0; with_standby <= 4; with_standby++) {
        struct sim *sim = script_cluster(state, 2, 4, 1);
        int leader = sim_leader(sim)->machine, standby = script_standby(sim)->machine;

        cut_both_ways(sim, leader, standby, 10 * MINUTE_MS);
        for (int i = 0; i < 4; i++)
            cut_both_ways(sim, sim->taskmanagers[i].machine, i < with_standby ? leader : standby,
                          10 * MINUTE_MS);
        sim_run_for(sim, 5 * MINUTE_MS);
        assert_int_equal(sim->elections, with_standby > 2 ? 2 : 1);
        assert_true(script_view(sim).taskmanagers.len >= 2);
    }
}

static void however_a_leader_ends_its_successor_restores_the_last_checkpoint(void **state)
{
    for (int way = 0; way < 3; way++) {
        struct sim_job *job = job_on_pair(state);
        struct sim *sim = job->sim;
        struct sim_node *leader = sim_leader(sim);

        if (way == 0)
            sim_stop(leader);
        else if (way == 1)
            sim_keeper_expire(&sim->keeper, leader->process);
        else
            sim_kill(leader);
        sim_kill(&sim->taskmanagers[0]);
        sim_start(&sim->taskmanagers[0]);
        script_await_commits(job, 5 * SECOND_MS);
        assert_int_equal(job->task_starts, 6);
    }
}

static void jobs_resume_after_all_daemons_were_stopped(void **state)
{
    struct sim_job *job = job_on_pair(state);
    struct sim *sim = job->sim;

    for (int i = 4; i >= 0; i--) {
        sim_stop(&sim->jobmanagers[i]);
        AWAIT(sim, sim->jobmanagers[i].process == NULL, SECOND_MS);
    }
    sim_run_for(sim, MINUTE_MS);
    for (int i = 0; i < 5; i++)
        sim_start(&sim->jobmanagers[i]);
    script_await_commits(job, 5 * SECOND_MS);
}

static void each_write_may_lose_its_reply_and_then_its_leader(void **state)
{
    bool struck = true;

    for (int64_t nth = 1; struck; nth++) {
        for (int kills = 0; kills < 2; kills++) {
            struct sim *sim = script_cluster(state, 2, 2, 1);
            struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 2, .records = 1200));

            sim->keeper.writes_until_lost_reply = nth;
            struck = SIM_RUN_UNTIL(sim, sim->keeper.writes_until_lost_reply == 0, 5 * SECOND_MS);
            assert_true(struck || nth > 7);
            if (kills)
                sim_kill(sim_leader(sim));
            script_await_end(job, JOB_FINISHED, 10 * SECOND_MS);
            script_expect_no_leftovers(sim);
        }
    }
}

static void a_job_cancelled_under_one_leader_stays_so_under_the_one_before(void **state)
{
    struct sim_job *job = job_on_pair(state);
    struct sim *sim = job->sim;

    step_down(sim);
    sim_cancel(job);
    script_await_end(job, JOB_CANCELED, SECOND_MS);
    sim_kill(sim_leader(sim));
    script_expect_no_leftovers(sim);
    assert_int_equal(sim_details(job).summary.state, JOB_CANCELED);
    assert_int_equal(job->task_starts, 3);
}

static void an_end_holds_at_whichever_step_the_leader_dies(void **state)
{
    static const struct sim_plan plans[] = {
        {.parallelism = 2, .records = 700},
        {.parallelism = 2, .bug = SIM_FAILS_FOR_GOOD, .bug_count = 9, .bug_after_ms = 700}};

    for (size_t p = 0; p < COUNT_OF(plans); p++) {
        bool tidied = false;

        for (uint64_t steps = 0; !tidied; steps++) {
            struct sim *sim = script_cluster(state, 2, 2, 1);
            struct sim_job *job = script_running_job(sim, &plans[p]);
            enum job_state end = p == 0 ? JOB_FINISHED : JOB_FAILED;
            uint64_t last = sim->world.fired + steps;

            AWAIT(sim, sim->world.fired == last, MINUTE_MS);
            tidied = sim_keeper_count(&sim->keeper, SIM_ZNODE "/jobs") == 1;
            sim_kill(sim_leader(sim));
            script_await_end(job, end, 10 * SECOND_MS);
            script_expect_no_leftovers(sim);
            assert_int_equal(sim_details(job).summary.state, end);
        }
    }
}

static void a_taskmanager_that_hears_no_leader_for_minutes_stops_its_workers(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 1));

    sim_kill(sim_leader(sim));
    sim_run_for(sim, 4 * MINUTE_MS);
    assert_non_null(sim_host_of(job));
    AWAIT(sim, sim_host_of(job) == NULL, 2 * MINUTE_MS);
    sim_start(&sim->jobmanagers[0]);
    script_await_commits(job, 5 * SECOND_MS);
}

static void printed_lines_reach_the_client_once_across_takeovers(void **state)
{
    struct sim *sim = script_cluster(state, 2, 3, 1);
    struct sim_job *job =
        sim_submit(sim, PLAN(.parallelism = 3, .records = 20000, .attached = true));

    for (int round = 0; round < 30; round++) {
        sim_run_for(sim, SIM_INTERVAL_MS + round);
        step_down(sim);
    }
    script_await_end(job, JOB_FINISHED, 10 * SECOND_MS);
    assert_true(sim_count_lines(job, SIM_LINE_READ) > 100);
    assert_int_equal(sim_count_lines(job, SIM_LINE_ON_STDOUT), 0);
    assert_int_equal(sim_count_lines(job, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(a_killed_leader_is_replaced_at_once),
        SCRIPT(restarts_and_failures_outlast_the_leader),
        SCRIPT(the_second_standby_steps_in_if_the_first_dies_with_the_leader),
        SCRIPT(a_frozen_leader_is_replaced_and_does_no_harm_when_it_wakes),
        SCRIPT(a_lone_leader_that_was_paused_carries_on),
        SCRIPT(jobmanagers_are_upgraded_one_by_one),
        SCRIPT(a_leader_without_a_standby_does_not_step_down),
        SCRIPT(short_outages_of_zookeeper_change_no_leader_and_checkpoints_resume),
        SCRIPT(one_leader_emerges_from_an_outage_that_ends_all_sessions),
        SCRIPT(a_leader_cut_from_zookeeper_is_replaced_with_no_restart),
        SCRIPT(a_leader_cut_from_its_taskmanagers_is_replaced_with_no_restart),
        SCRIPT(a_standby_cut_from_the_leader_leaves_it_alone),
        SCRIPT(leadership_is_not_traded_between_the_sides_of_a_partition),
        SCRIPT(however_a_leader_ends_its_successor_restores_the_last_checkpoint),
        SCRIPT(jobs_resume_after_all_daemons_were_stopped),
        SCRIPT(each_write_may_lose_its_reply_and_then_its_leader),
        SCRIPT(a_job_cancelled_under_one_leader_stays_so_under_the_one_before),
        SCRIPT(an_end_holds_at_whichever_step_the_leader_dies),
        SCRIPT(a_taskmanager_that_hears_no_leader_for_minutes_stops_its_workers),
        SCRIPT(printed_lines_reach_the_client_once_across_takeovers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
