/* New jobs: slots, programs, limits, repeats and printed output. */
#include "base/limits.h"
#include "ha/ha.h"
#include "tests/simulation/script.h"

static const char *refusal_of(struct sim_job *job, int64_t limit_ms)
{
    AWAIT(job->sim, job->client.refusal.code != ERROR_NONE, limit_ms);
    assert_false(job->stored.added);
    return job->client.refusal.message;
}

static void a_tiny_job_waits_for_no_timer(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 2, .records = 1, .attached = true));

    /* The simulated delays of its thirty or so steps come to most of this. */
    script_await_end(job, JOB_FINISHED, 200);
    assert_int_equal(sim_count_lines(job, SIM_LINE_READ), 2);
    assert_int_equal(script_view(sim).free_slots, 2);
    assert_null(sim_host_of(job));
    assert_int_equal(sim_details(job).summary.tasks.finished, 4);
}

static void too_few_slots_are_refused_with_the_numbers(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 2);

    script_running_job(sim, PLAN(.parallelism = 1));
    assert_string_equal(refusal_of(sim_submit(sim, PLAN(.parallelism = 4)), 300),
                        "too few slots: the job needs 4, and 3 of the cluster's 4 are free");
}

static void a_job_waits_for_the_slots_of_one_that_is_being_cancelled(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);

    sim_cancel(script_running_job(sim, PLAN(.parallelism = 1, .bug = SIM_NEVER_STOPS)));
    script_await_end(sim_submit(sim, PLAN(.parallelism = 1, .records = 1)), JOB_FINISHED, 1500);
}

static void a_job_waits_for_taskmanagers_that_are_finding_a_new_leader(void **state)
{
    struct sim *sim = script_cluster(state, 2, 2, 1);

    sim_kill(sim_leader(sim));
    sim_pause(&sim->taskmanagers[0], 2 * SECOND_MS);
    script_await_end(sim_submit(sim, PLAN(.parallelism = 2, .records = 1)), JOB_FINISHED, 2500);
}

static void a_job_goes_to_few_taskmanagers_and_leaves_the_largest_free(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 4);
    struct sim_job *first = script_running_job(sim, PLAN(.parallelism = 3));
    struct sim_job *second = script_running_job(sim, PLAN(.parallelism = 4));
    struct sim_job *third = script_running_job(sim, PLAN(.parallelism = 1));
    int idle = 0;

    assert_ptr_equal(sim_host_of(third), sim_host_of(first));
    assert_ptr_not_equal(sim_host_of(second), sim_host_of(first));
    for (int i = 0; i < 3; i++)
        idle += sim->taskmanagers[i].workers == NULL;
    assert_int_equal(idle, 1);
}

static void a_submission_runs_once_at_whichever_step_the_leader_dies(void **state)
{
    bool started = false;

    for (uint64_t steps = 0; !started; steps++) {
        struct sim *sim = script_cluster(state, 2, 2, 1);
        struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 2, .records = 100));
        uint64_t last = sim->world.fired + steps;

        AWAIT(sim, sim->world.fired == last, MINUTE_MS);
        started = job->task_starts == 2;
        sim_kill(sim_leader(sim));
        script_await_end(job, JOB_FINISHED, 5 * SECOND_MS);
        script_expect_no_leftovers(sim);
    }
}

static void a_job_that_has_ended_does_not_run_when_it_is_submitted_again(void **state)
{
    struct sim *sim = script_cluster(state, 2, 1, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 1, .records = 1));

    script_await_end(job, JOB_FINISHED, SECOND_MS);
    sim_kill(sim_leader(sim));
    sim_resubmit(job);
    script_await_end(job, JOB_FINISHED, SECOND_MS);
    assert_int_equal(job->task_starts, 1);
    assert_int_equal(sim_details(job).vertices.len, 2);
    assert_int_equal(sim_details(job).summary.checkpoints.completed, 1);
}

static void a_program_is_uploaded_and_shipped_once(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);

    for (int round = 0; round < 2; round++) {
        struct sim_job *job =
            sim_submit(sim, PLAN(.parallelism = 1, .records = 1, .program_bytes = 3 * MIB));

        script_await_end(job, JOB_FINISHED, SECOND_MS);
        assert_int_equal(job->client.must_upload, round == 0);
    }
    assert_int_equal(sim->taskmanagers[0].downloads, 1);
}

static void a_graph_too_large_for_zookeeper_runs_and_survives_a_takeover(void **state)
{
    struct sim *sim = script_cluster(state, 2, 1, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 1, .records = 2000, .name_bytes = 2 * MIB));

    sim_kill(sim_leader(sim));
    script_await_end(job, JOB_FINISHED, 2 * SECOND_MS);
    assert_int_equal(job->task_starts, 1);
}

static void faulty_submissions_are_refused_by_cause(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 1));

    job->program.len--;
    ASSERT_CONTAINS(refusal_of(job, 100), "SHA-256");

    job = sim_submit(sim, PLAN(.parallelism = 1));
    job->graph.len--;
    ASSERT_CONTAINS(refusal_of(job, 100), "JobGraph");

    job = sim_submit(sim, PLAN(.parallelism = 1));
    job->id[0] = '/';
    ASSERT_CONTAINS(refusal_of(job, 100), "job id");

    job = sim_submit(sim, PLAN(.parallelism = 1, .settings = {{"heartbeat.timeout", "1 ms"}}));
    ASSERT_CONTAINS(refusal_of(job, 100), "heartbeat.timeout");

    ASSERT_CONTAINS(refusal_of(sim_submit(sim, PLAN(.parallelism = LIMIT_PARALLELISM)), 300),
                    "too few slots");
}

static void a_thousand_jobs_leave_a_bounded_history_and_an_idle_cluster_writes_nothing(void **state)
{
    struct sim *sim = script_cluster(state, 2, 2, 1);
    size_t znodes = sim_keeper_count(&sim->keeper, SIM_ZNODE);
    uint64_t requests;

    for (int i = 0; i < 1000; i++)
        script_await_end(sim_submit(sim, PLAN(.parallelism = 2, .records = 1)), JOB_FINISHED, 300);
    script_expect_no_leftovers(sim);
    assert_int_equal(sim_keeper_count(&sim->keeper, SIM_ZNODE), znodes + LIMIT_ENDED_JOBS);
    assert_int_equal(script_view(sim).jobs.len, LIMIT_ENDED_JOBS);

    requests = sim->keeper.requests;
    sim_run_for(sim, 10 * MINUTE_MS);
    assert_int_equal(sim->keeper.requests, requests);
}

static void output_that_no_client_reads_goes_to_stdout(void **state)
{
    enum { DETACHED, LEAVES, VANISHES };

    for (int client = DETACHED; client <= VANISHES; client++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job = script_running_job(
            sim, PLAN(.parallelism = 2, .records = 3000, .attached = client != DETACHED));

        job->client.gone = true;
        if (client == LEAVES)
            jobmanager_detach(sim_leader(sim)->jobmanager, job->id);
        AWAIT(sim, job->stored.ended, client == VANISHES ? OUTPUT_READER_PATIENCE_MS + 600 : 3000);
        sim_run_for(sim, 100);
        assert_int_equal(sim_count_lines(job, SIM_LINE_READ), client == DETACHED ? 0 : 2);
        assert_true(sim_count_lines(job, SIM_LINE_ON_STDOUT) >= 10);
        assert_int_equal(sim_count_lines(job, 0), 0);
    }
}

static void a_cursor_that_no_jobmanager_gave_is_refused(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 1, .attached = true));
    struct job_output output;
    struct error error;

    assert_int_equal(jobmanager_read_output(sim_leader(sim)->jobmanager, job->id, "12", 1,
                                            &sim->world.arena, &output, &error),
                     -1);
    assert_int_equal(error.code, ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(a_tiny_job_waits_for_no_timer),
        SCRIPT(too_few_slots_are_refused_with_the_numbers),
        SCRIPT(a_job_waits_for_the_slots_of_one_that_is_being_cancelled),
        SCRIPT(a_job_waits_for_taskmanagers_that_are_finding_a_new_leader),
        SCRIPT(a_job_goes_to_few_taskmanagers_and_leaves_the_largest_free),
        SCRIPT(a_submission_runs_once_at_whichever_step_the_leader_dies),
        SCRIPT(a_job_that_has_ended_does_not_run_when_it_is_submitted_again),
        SCRIPT(a_program_is_uploaded_and_shipped_once),
        SCRIPT(a_graph_too_large_for_zookeeper_runs_and_survives_a_takeover),
        SCRIPT(faulty_submissions_are_refused_by_cause),
        SCRIPT(a_thousand_jobs_leave_a_bounded_history_and_an_idle_cluster_writes_nothing),
        SCRIPT(output_that_no_client_reads_goes_to_stdout),
        SCRIPT(a_cursor_that_no_jobmanager_gave_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
