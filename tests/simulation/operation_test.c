/* Stops, savepoints and rescalings. The checker holds each that succeeds to its promise. */
#include "tests/simulation/script.h"

#define NO_INTERVAL .settings = {{"execution.checkpointing.interval", "0"}}

/* Returns why it failed, or NULL. */
static const char *outcome_of(struct sim_job *job)
{
    AWAIT(job->sim, !job->client.operation.is_pending, 2 * MINUTE_MS);
    return job->client.operation.failure;
}

static const char *operate(struct sim_job *job, enum operation_kind kind, uint32_t parallelism)
{
    sim_operate(job, kind, parallelism);
    return outcome_of(job);
}

static void run_steps(struct sim *sim, uint64_t steps)
{
    uint64_t last = sim->world.fired + steps;

    AWAIT(sim, sim->world.fired == last, MINUTE_MS);
}

static void kill_leader(struct sim_job *job)
{
    sim_kill(sim_leader(job->sim));
}

static void kill_taskmanager(struct sim_job *job)
{
    if (sim_host_of(job) != NULL)
        sim_kill(sim_host_of(job));
}

static void kill_worker(struct sim_job *job)
{
    if (sim_host_of(job) != NULL)
        sim_kill_worker(sim_host_of(job));
}

static void cut_power(struct sim_job *job)
{
    struct sim *sim = job->sim;

    sim_cut_power(sim);
    for (int i = 0; i < sim->shape.jobmanagers + sim->shape.taskmanagers; i++)
        sim_start(&sim->jobmanagers[i]);
}

static void (*const faults[])(struct sim_job *) = {kill_leader, kill_taskmanager, kill_worker,
                                                   cut_power};

/* ---- Stopping ---- */

static void stop_under_each_fault(void **state, enum operation_kind kind, bool shuffles)
{
    for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
        for (uint64_t steps = 0, was_over = false; !was_over; steps++) {
            struct sim *sim = script_cluster(state, 2, 3, 1);
            struct sim_job *job =
                script_running_job(sim, PLAN(.parallelism = 2, .shuffles = shuffles));

            sim_operate(job, kind, 0);
            run_steps(sim, steps);
            was_over = job->client.saw_end;
            faults[fault](job);
            assert_null(outcome_of(job));
            script_await_end(job, JOB_FINISHED, SECOND_MS);
            script_expect_no_leftovers(sim);
            assert_true(sim_output_ends_at(job, job->client.operation.folder));
        }
    }
}

static void a_stop_is_exact_whatever_dies_at_whichever_step(void **state)
{
    stop_under_each_fault(state, OPERATION_STOP, true);
    stop_under_each_fault(state, OPERATION_STOP, false);
}

static void so_is_one_that_drains(void **state)
{
    stop_under_each_fault(state, OPERATION_DRAIN, false);
}

static void a_job_goes_on_if_its_stop_loses_both_leader_and_client(void **state)
{
    for (enum operation_kind kind = OPERATION_STOP; kind <= OPERATION_DRAIN; kind++) {
        for (uint64_t steps = 0, was_over = false; !was_over; steps++) {
            struct sim *sim = script_cluster(state, 2, 2, 1);
            struct sim_job *job =
                sim_submit(sim, PLAN(.parallelism = 2, .records = 3000, NO_INTERVAL));

            sim_run_for(sim, SECOND_MS);
            sim_operate(job, kind, 0);
            run_steps(sim, steps);
            was_over = job->stored.stop_point != NULL;
            job->client.operation.is_pending = false;
            kill_leader(job);
            script_await_end(job, JOB_FINISHED, 10 * SECOND_MS);
            assert_true(job->stored.stop_point != NULL || sim_output_is_complete(job));
        }
    }
}

static void a_stop_that_cannot_be_written_leaves_the_job_running(void **state)
{
    for (enum operation_kind kind = OPERATION_STOP; kind <= OPERATION_DRAIN; kind++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 2, .records = 5000, NO_INTERVAL));
        const struct sim_file *folder;

        sim_run_for(sim, SECOND_MS);
        sim_operate(job, kind, 0);
        AWAIT(sim, (folder = sim_disk_find(&sim->disk, SIM_SAVEPOINTS)) != NULL, SECOND_MS);
        sim->disk.full_until_ms = sim->world.now_ms + SECOND_MS;
        ASSERT_CONTAINS(outcome_of(job), "No space left on device");
        script_await_end(job, JOB_FINISHED, 6 * SECOND_MS);
        assert_true(sim_output_is_complete(job));
        assert_int_equal(job->task_starts, kind == OPERATION_DRAIN ? 4 : 2);
        assert_null(folder->children);
    }
}

static void a_job_that_is_cancelled_with_a_savepoint_has_committed_it(void **state)
{
    struct sim_job *job =
        script_running_job(script_cluster(state, 1, 2, 1), PLAN(.parallelism = 2));

    assert_null(operate(job, OPERATION_CANCEL, 0));
    script_await_end(job, JOB_CANCELED, SECOND_MS);
    assert_true(sim_output_ends_at(job, job->client.operation.folder));
}

static void a_savepoint_may_be_deleted_just_before_a_crash(void **state)
{
    for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
        struct sim *sim = script_cluster(state, 2, 3, 1);
        struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 2, .records = 3000, NO_INTERVAL));

        sim_run_for(sim, SECOND_MS);
        assert_null(operate(job, OPERATION_SAVEPOINT, 0));
        assert_int_equal(sim->disk.fs.ops->remove(&sim->disk.fs, SIM_SAVEPOINTS, NULL), 0);
        faults[fault](job);
        script_await_end(job, JOB_FINISHED, 20 * SECOND_MS);
    }
}

/* ---- Rescaling ---- */

static void rescale_under_each_fault(void **state, uint32_t from, uint32_t to, bool shuffles)
{
    for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
        for (uint64_t steps = 0, was_over = false; !was_over; steps++) {
            struct sim *sim = script_cluster(state, 2, 3, 2);
            struct sim_job *job = script_running_job(
                sim, PLAN(.parallelism = from, .shuffles = shuffles, .records = 4000));

            sim_operate(job, OPERATION_RESCALE, to);
            run_steps(sim, steps);
            was_over = job->task_starts == 2 * (uint64_t)from;
            faults[fault](job);
            assert_null(outcome_of(job));
            assert_int_equal(job->stored.parallelism, to);
            script_await_end(job, JOB_FINISHED, 20 * SECOND_MS);
        }
    }
}

static void a_rescaling_is_exact_whatever_dies_at_whichever_step(void **state)
{
    rescale_under_each_fault(state, 2, 3, true);
    rescale_under_each_fault(state, 3, 1, false);
}

static void a_rescaled_job_is_adopted_as_it_is(void **state)
{
    struct sim *sim = script_cluster(state, 2, 2, 2);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 4));

    assert_null(operate(job, OPERATION_RESCALE, 2));
    assert_null(operate(job, OPERATION_RESCALE, 2));
    kill_leader(job);
    script_await_commits(job, 2 * SECOND_MS);
    assert_int_equal(job->task_starts, 8);
    assert_int_equal(sim_details(job).vertices.items[1].parallelism, 2);
    assert_int_equal(script_view(sim).free_slots, 2);
}

static void a_rescaling_that_cannot_be_leaves_the_job_alone(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2));

    sim_run_for(sim, 5 * SECOND_MS);
    ASSERT_CONTAINS(operate(job, OPERATION_RESCALE, 4), "would need 4, and can have 3");
    ASSERT_CONTAINS(operate(job, OPERATION_RESCALE, 9), "maximum of \"Source\", which is 8");

    /* Another job takes the slot between the request and the halt. */
    sim_operate(job, OPERATION_RESCALE, 3);
    sim_submit(sim, PLAN(.parallelism = 1));
    ASSERT_CONTAINS(outcome_of(job), "would need 3, and can have 2");
    script_await_commits(job, SECOND_MS);
    assert_int_equal(job->task_starts, 2);
}

static void a_job_that_waits_for_slots_can_be_made_to_fit(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 3, .records = 9000));

    kill_taskmanager(job);
    sim_run_for(sim, 5 * SECOND_MS);
    ASSERT_CONTAINS(sim_details(job).summary.note.ptr, "waiting for slots");
    assert_null(operate(job, OPERATION_RESCALE, 2));
    script_await_end(job, JOB_FINISHED, 10 * SECOND_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(a_stop_is_exact_whatever_dies_at_whichever_step),
        SCRIPT(so_is_one_that_drains),
        SCRIPT(a_job_goes_on_if_its_stop_loses_both_leader_and_client),
        SCRIPT(a_stop_that_cannot_be_written_leaves_the_job_running),
        SCRIPT(a_job_that_is_cancelled_with_a_savepoint_has_committed_it),
        SCRIPT(a_savepoint_may_be_deleted_just_before_a_crash),
        SCRIPT(a_rescaling_is_exact_whatever_dies_at_whichever_step),
        SCRIPT(a_rescaled_job_is_adopted_as_it_is),
        SCRIPT(a_rescaling_that_cannot_be_leaves_the_job_alone),
        SCRIPT(a_job_that_waits_for_slots_can_be_made_to_fit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
