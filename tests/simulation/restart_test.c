/* Faults of TaskManagers, workers and jobs, and the restart strategies. */
#include "tests/simulation/script.h"

#define STRATEGY(name)                \
    {                                 \
        "restart-strategy.type", name \
    }

static struct sim_job *job_with_spare(void **state, const struct sim_plan *plan)
{
    return script_running_job(script_cluster(state, 1, 3, 1), plan);
}

static const char *newest_failure(struct sim_job *job)
{
    failure_views failures = sim_details(job).failures;

    assert_true(failures.len > 0);
    return failures.items[0].message.ptr;
}

static void a_lost_taskmanager_is_noticed_soon_however_it_goes(void **state)
{
    static const int64_t limits_ms[] = {100, 3100, 3100};

    for (size_t way = 0; way < COUNT_OF(limits_ms); way++) {
        struct sim_job *job = job_with_spare(state, PLAN(.parallelism = 2, .shuffles = true));
        struct sim_node *victim = sim_host_of(job);
        struct sim *sim = job->sim;

        if (way == 0)
            sim_kill(victim);
        else if (way == 1)
            sim_pause(victim, 20 * SECOND_MS);
        else
            sim_cut(&sim->world, victim->machine, sim_leader(sim)->machine, 20 * SECOND_MS);
        AWAIT(sim, job->task_starts == 4, limits_ms[way]);
        ASSERT_CONTAINS(newest_failure(job), "lost TaskManager");

        /* If it comes back, what it ran is outdated. */
        sim_run_for(sim, MINUTE_MS);
        assert_null(victim->workers);
        assert_int_equal(sim_details(job).summary.restarts, 1);
    }
}

static void only_the_regions_of_a_lost_taskmanager_restart(void **state)
{
    struct sim *sim = script_cluster(state, 1, 4, 2);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 6, .records = 3000));

    sim_kill(sim_host_of(job));
    script_await_end(job, JOB_FINISHED, 5 * SECOND_MS);
    assert_int_equal(job->task_starts, 6 + 2);
    assert_int_equal(sim_details(job).failures.len, 1);
}

static void a_taskmanager_told_to_stop_takes_a_checkpoint_and_costs_no_attempt(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 1);
    struct sim_job *job = sim_submit(
        sim, PLAN(.parallelism = 2, .shuffles = true,
                  .settings = {STRATEGY("none"), {"execution.checkpointing.interval", "0"}}));
    struct sim_node *leaving;

    sim_run_for(sim, 5 * SECOND_MS);
    assert_int_equal(job->ledgers[0].committed, 0);
    leaving = sim_host_of(job);
    sim_stop(leaving);
    AWAIT(sim, leaving->process == NULL && job->task_starts == 4, 200);
    assert_true(job->ledgers[0].committed > 4900);
    assert_int_equal(sim_details(job).failures.len, 0);
}

static void a_taskmanager_stops_in_time_even_if_the_checkpoint_never_completes(void **state)
{
    struct sim_job *job =
        job_with_spare(state, PLAN(.parallelism = 2, .shuffles = true, .silent_checkpoint = 2,
                                   .settings = {STRATEGY("none")}));
    struct sim_node *leaving = sim_host_of(job);
    struct sim *sim = job->sim;

    sim_stop(leaving);
    sim_run_for(sim, 9990);
    sim_cut(&sim->world, leaving->machine, sim_leader(sim)->machine,
            100); /* its peer is heard first */
    AWAIT(sim, leaving->process == NULL, 20);
    script_await_commits(job, 2 * SECOND_MS);
}

static void a_job_waits_for_slots_as_long_as_it_takes(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));

    sim_kill(&sim->taskmanagers[0]);
    sim_run_for(sim, 60 * MINUTE_MS);
    assert_int_equal(sim_details(job).summary.state, JOB_RESTARTING);
    assert_string_equal(sim_details(job).summary.note.ptr, "waiting for slots: 2 needed, 1 free");
    sim_start(&sim->taskmanagers[0]);
    script_await_commits(job, 200);
}

static void two_jobs_that_lack_slots_do_not_wait_for_each_other(void **state)
{
    struct sim *sim = script_cluster(state, 1, 4, 1);
    struct sim_job *older = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));
    struct sim_job *newer = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));

    sim_kill(sim_host_of(older));
    sim_kill(sim_host_of(newer));
    AWAIT(sim, older->task_starts + newer->task_starts == 6, 200);
}

static void a_region_moves_off_taskmanagers_that_cannot_reach_each_other(void **state)
{
    for (int cut_off = 0; cut_off < 2; cut_off++) {
        for (int from_spare_too = 0; from_spare_too < 2; from_spare_too++) {
            struct sim_job *job = job_with_spare(state, PLAN(.parallelism = 2, .shuffles = true));
            struct sim *sim = job->sim;
            int victim = 0;

            for (int i = 0, seen = 0; i < 3; i++)
                if (sim->taskmanagers[i].workers != NULL && seen++ == cut_off)
                    victim = sim->taskmanagers[i].machine;
            for (int i = 0; i < 3; i++) {
                if (sim->taskmanagers[i].workers == NULL && !from_spare_too)
                    continue;
                sim_cut(&sim->world, victim, sim->taskmanagers[i].machine, 60 * MINUTE_MS);
                sim_cut(&sim->world, sim->taskmanagers[i].machine, victim, 60 * MINUTE_MS);
            }
            script_await_commits(job, from_spare_too ? 2 * MINUTE_MS : 3 * SECOND_MS);
            if (!from_spare_too)
                assert_int_equal(sim_details(job).summary.restarts, 1);
        }
    }
}

static void a_frozen_worker_is_killed_and_its_job_restarts(void **state)
{
    struct sim_job *job = job_with_spare(state, PLAN(.parallelism = 2, .shuffles = true));

    sim_freeze_worker(sim_host_of(job));
    AWAIT(job->sim, job->task_starts == 4, 3200);
    ASSERT_CONTAINS(newest_failure(job), "stopped answering");
}

static void a_job_that_never_stops_is_cancelled_in_time_and_its_neighbour_is_spared(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 2);
    struct sim_job *neighbour = script_running_job(sim, PLAN(.parallelism = 1));
    struct sim_job *spinner =
        script_running_job(sim, PLAN(.parallelism = 1, .bug = SIM_NEVER_STOPS));

    sim_cancel(spinner);
    script_await_end(spinner, JOB_CANCELED, 1200);
    script_await_commits(neighbour, 2 * SIM_INTERVAL_MS);
    assert_null(sim_host_of(spinner));
    assert_int_equal(neighbour->task_starts, 1);
    assert_int_equal(script_view(sim).free_slots, 1);
}

static void a_job_that_crashes_before_its_first_checkpoint_ends_with_the_root_cause(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 1);
    struct sim_job *job = sim_submit(
        sim, PLAN(.parallelism = 3, .shuffles = true, .bug = SIM_SEGFAULTS, .bug_count = 9,
                  .bug_after_ms = 30, .settings = {{"execution.checkpointing.interval", "10 s"}}));
    failure_views failures;

    script_await_end(job, JOB_FAILED, 2 * SECOND_MS);
    failures = sim_details(job).failures;
    assert_int_equal(failures.len, 3);
    for (size_t i = 0; i < failures.len; i++) {
        ASSERT_CONTAINS(failures.items[i].message.ptr, "operator \"Count\" crashed with SIGSEGV");
        assert_string_equal(failures.items[i].detail.ptr, "#0 count");
    }
}

static void a_permanent_error_ends_a_job_at_once_and_keeps_its_checkpoint(void **state)
{
    struct sim_job *job = job_with_spare(state, PLAN(.parallelism = 2, .bug = SIM_FAILS_FOR_GOOD,
                                                     .bug_count = 1, .bug_after_ms = 700));

    script_await_end(job, JOB_FAILED, 300);
    script_expect_no_leftovers(job->sim);
    assert_int_equal(job->task_starts, 2);
    ASSERT_CONTAINS(sim_details(job).summary.note.ptr, "cannot read input");
    assert_non_null(sim_disk_find(&job->sim->disk, job->stored.metadata));
}

/* ---- Strategies. The job has a checkpoint, and then fails each time soon after it starts. ---- */

static struct sim_job *start_failing(void **state, struct sim_plan plan)
{
    struct sim_job *job;

    plan.parallelism = 1;
    plan.bug = SIM_SEGFAULTS;
    job = job_with_spare(state, &plan);
    job->plan.bug_count = INT32_MAX;
    sim_kill_worker(sim_host_of(job));
    job->last_start_ms = job->sim->world.now_ms;
    return job;
}

static void expect_retry_after(struct sim_job *job, int64_t least_ms, int64_t most_ms)
{
    enum { TURNAROUND_MS = 100 };
    uint64_t starts = job->task_starts;
    int64_t since_ms = job->last_start_ms;

    AWAIT(job->sim, job->task_starts > starts, most_ms + TURNAROUND_MS);
    assert_in_range(job->last_start_ms - since_ms, least_ms, most_ms + TURNAROUND_MS);
}

static void with_no_strategy_the_first_failure_is_the_last(void **state)
{
    struct sim_job *job = start_failing(state, *PLAN(.settings = {STRATEGY("none")}));

    script_await_end(job, JOB_FAILED, 100);
    ASSERT_CONTAINS(newest_failure(job), "killed by SIGKILL");
}

static void a_fixed_delay_allows_so_many_attempts(void **state)
{
    struct sim_job *job =
        start_failing(state, *PLAN(.settings = {STRATEGY("fixed-delay"),
                                                {"restart-strategy.fixed-delay.attempts", "4"},
                                                {"restart-strategy.fixed-delay.delay", "7 s"}}));

    expect_retry_after(job, 0, 0);
    for (int attempt = 2; attempt <= 4; attempt++)
        expect_retry_after(job, 7000, 7000);
    script_await_end(job, JOB_FAILED, 100);
}

static void a_failure_rate_counts_only_within_its_interval(void **state)
{
    struct sim_plan plan = {
        .settings = {STRATEGY("failure-rate"),
                     {"restart-strategy.failure-rate.max-failures-per-interval", "3"},
                     {"restart-strategy.failure-rate.failure-rate-interval", "10 s"},
                     {"restart-strategy.failure-rate.delay", "6 s"}}};
    struct sim_job *job = start_failing(state, plan);

    expect_retry_after(job, 0, 0);
    for (int attempt = 2; attempt <= 20; attempt++)
        expect_retry_after(job, 6000, 6000);

    plan.settings[3][1] = "4 s";
    job = start_failing(state, plan);
    script_await_end(job, JOB_FAILED, 9 * SECOND_MS);
    assert_int_equal(job->task_starts, 1 + 3);
}

static void by_default_the_pause_grows_to_a_minute_and_retries_never_end(void **state)
{
    struct sim_job *job = start_failing(state, (struct sim_plan){0});
    int64_t pause_ms = SECOND_MS;

    expect_retry_after(job, 0, 0);
    for (int attempt = 2; attempt <= 100; attempt++) {
        expect_retry_after(job, pause_ms * 89 / 100, pause_ms * 111 / 100);
        pause_ms = pause_ms * 3 / 2 < MINUTE_MS ? pause_ms * 3 / 2 : MINUTE_MS;
    }

    /* An hour of health starts it afresh. */
    job->plan.bug_count = 0;
    sim_run_for(job->sim, 62 * MINUTE_MS);
    job->plan.bug_count = 1;
    sim_kill_worker(sim_host_of(job));
    job->last_start_ms = job->sim->world.now_ms;
    expect_retry_after(job, 0, 0);
    expect_retry_after(job, 900, 1100);
}

static void a_retry_is_immediate_whenever_the_job_has_made_progress(void **state)
{
    struct sim_job *job = job_with_spare(state, PLAN(.parallelism = 1));

    for (uint64_t starts = 1; starts <= 10; starts++) {
        sim_kill_worker(sim_host_of(job));
        AWAIT(job->sim, job->task_starts > starts, 100);
        script_await_commits(job, SECOND_MS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(a_lost_taskmanager_is_noticed_soon_however_it_goes),
        SCRIPT(only_the_regions_of_a_lost_taskmanager_restart),
        SCRIPT(a_taskmanager_told_to_stop_takes_a_checkpoint_and_costs_no_attempt),
        SCRIPT(a_taskmanager_stops_in_time_even_if_the_checkpoint_never_completes),
        SCRIPT(a_job_waits_for_slots_as_long_as_it_takes),
        SCRIPT(two_jobs_that_lack_slots_do_not_wait_for_each_other),
        SCRIPT(a_region_moves_off_taskmanagers_that_cannot_reach_each_other),
        SCRIPT(a_frozen_worker_is_killed_and_its_job_restarts),
        SCRIPT(a_job_that_never_stops_is_cancelled_in_time_and_its_neighbour_is_spared),
        SCRIPT(a_job_that_crashes_before_its_first_checkpoint_ends_with_the_root_cause),
        SCRIPT(a_permanent_error_ends_a_job_at_once_and_keeps_its_checkpoint),
        SCRIPT(with_no_strategy_the_first_failure_is_the_last),
        SCRIPT(a_fixed_delay_allows_so_many_attempts),
        SCRIPT(a_failure_rate_counts_only_within_its_interval),
        SCRIPT(by_default_the_pause_grows_to_a_minute_and_retries_never_end),
        SCRIPT(a_retry_is_immediate_whenever_the_job_has_made_progress),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
