/* Checkpoints and stored jobs, on storage that fails, fills up or is damaged. */
#include "tests/simulation/script.h"

static void replace_leader(struct sim *sim)
{
    sim_kill(sim_leader(sim));
    AWAIT(sim, sim_leader(sim) != NULL, SECOND_MS);
}

static void only_the_latest_checkpoint_is_kept(void **state)
{
    struct sim *sim = script_cluster(state, 2, 2, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2));

    sim_run_for(sim, MINUTE_MS);
    assert_in_range(sim_details(job).summary.checkpoints.completed, 119, 122);
    replace_leader(sim);
    script_await_commits(job, SECOND_MS);
    sim_run_for(sim, 50);
    assert_int_equal(script_count_files(job, "", "chk-"), 1);
}

static void with_checkpoints_off_the_final_one_still_commits(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 1);
    struct sim_job *job =
        sim_submit(sim, PLAN(.parallelism = 2, .records = 5000,
                             .settings = {{"execution.checkpointing.interval", "0"}}));

    script_await_end(job, JOB_FINISHED, 5200);
    assert_int_equal(sim_details(job).summary.checkpoints.completed, 1);
}

static void a_checkpoint_that_takes_too_long_is_given_up(void **state)
{
    struct sim *sim = script_cluster(state, 1, 2, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 2, .silent_checkpoint = 2,
                                     .settings = {{"execution.checkpointing.timeout", "3 s"}}));

    script_await_commits(job, 4 * SECOND_MS);
    assert_int_equal(job->stored.checkpoint, 3);
    assert_int_equal(sim_details(job).summary.checkpoints.failed, 1);
    assert_int_equal(job->task_starts, 2);
}

static void a_full_disk_fails_checkpoints_clearly_and_heals(void **state)
{
    /* It is the workers that find it full, or the JobManager. */
    for (int stateless = 0; stateless < 2; stateless++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job = script_running_job(
            sim, PLAN(.parallelism = 2, .records = 30000, .stateless = stateless));

        sim->disk.full_until_ms = sim->world.now_ms + MINUTE_MS;
        sim_run_for(sim, MINUTE_MS - 1);
        assert_int_equal(sim_details(job).summary.state, JOB_RUNNING);
        ASSERT_CONTAINS(sim_details(job).summary.note.ptr, "No space left on device");
        assert_int_equal(script_count_files(job, "", "chk-"), 1);
        script_await_end(job, JOB_FINISHED, 2 * SECOND_MS);
        assert_int_equal(job->task_starts, 2);
    }
}

static void a_full_disk_refuses_a_new_job_and_keeps_nothing_of_it(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 1));

    sim->disk.full_until_ms = INT64_MAX;
    AWAIT(sim, job->client.refusal.code == ERROR_IO, 100);
    ASSERT_CONTAINS(job->client.refusal.message, "high-availability.storageDir");
    assert_int_equal(script_view(sim).free_slots, 1);
    assert_int_equal(script_view(sim).jobs.len, 0);
}

static void a_checkpoint_folder_that_is_not_shared_is_named(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 1, .records = 10));

    sim->taskmanagers[0].disk = SIM_NEW(&sim->world, struct sim_disk);
    sim_disk_init(sim->taskmanagers[0].disk, &sim->world);
    script_await_end(job, JOB_FAILED, 3 * SECOND_MS);
    ASSERT_CONTAINS(sim_details(job).summary.note.ptr, "a folder that all machines share");
    assert_int_equal(job->ledgers[0].committed, 0);
}

static void power_may_fail_at_any_step_of_a_checkpoint(void **state)
{
    bool committed = false;

    for (uint64_t steps = 0; !committed; steps++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job =
            script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true, .records = 2000));
        int64_t before = job->ledgers[1].committed;
        uint64_t last = sim->world.fired + steps;

        AWAIT(sim, sim->world.fired == last, MINUTE_MS);
        committed = job->ledgers[0].committed > before + 100 && job->ledgers[1].committed > before;
        sim_cut_power(sim);
        for (int i = 0; i < 3; i++)
            sim_start(&sim->jobmanagers[i]);
        script_await_end(job, JOB_FINISHED, 15 * SECOND_MS);
    }
}

static void any_message_may_be_lost_around_a_checkpoint(void **state)
{
    static const enum rpc_kind kinds[] = {
        RPC_JOB,    RPC_DEPLOY,    RPC_FETCH,  RPC_PROGRAM,      RPC_REPORTS, RPC_TRIGGER, RPC_ACK,
        RPC_COMMIT, RPC_COMMITTED, RPC_OUTPUT, RPC_OUTPUT_TAKEN, RPC_STOP,    RPC_RELEASE};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job = sim_submit(
            sim, PLAN(.parallelism = 2, .shuffles = true, .records = 1200, .attached = true));

        sim->network.will_drop = true;
        sim->network.kind_to_drop = kinds[i];
        script_await_end(job, JOB_FINISHED, 5 * SECOND_MS);
        script_expect_no_leftovers(sim);
        assert_false(sim->network.will_drop);
    }
}

/* Returns when the job has been set aside for some time. */
static struct sim_job *take_over_without_storage(void **state, int64_t outage_ms)
{
    struct sim *sim = script_cluster(state, 2, 3, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2, .shuffles = true));

    sim->disk.broken_until_ms = sim->world.now_ms + outage_ms;
    replace_leader(sim);
    sim_run_for(sim, 30 * SECOND_MS);
    assert_int_equal(sim_details(job).summary.state, JOB_SUSPENDED);
    ASSERT_CONTAINS(sim_details(job).summary.note.ptr, "Input/output error");
    assert_int_equal(sim_details(job).summary.checkpoints.latest_id, job->stored.checkpoint);
    assert_int_equal(script_view(sim).free_slots, 1);
    return job;
}

static void storage_that_is_away_during_a_takeover_restarts_nothing(void **state)
{
    struct sim_job *job = take_over_without_storage(state, MINUTE_MS);

    script_await_commits(job, MINUTE_MS);
    assert_int_equal(job->task_starts, 2);
    assert_int_equal(script_view(job->sim).free_slots, 1);
}

static void what_befalls_a_job_while_its_files_are_away_is_made_good(void **state)
{
    static void (*const faults[])(struct sim_node *) = {sim_kill_worker, sim_kill, sim_stop};

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct sim_job *job = take_over_without_storage(state, MINUTE_MS);

        faults[i](sim_host_of(job));
        script_await_commits(job, MINUTE_MS);
        assert_int_equal(job->task_starts, 4);
    }
}

static void a_job_whose_files_stay_away_gives_up_its_slots(void **state)
{
    for (int cancelled = 0; cancelled < 2; cancelled++) {
        struct sim_job *job = take_over_without_storage(state, 10 * MINUTE_MS);

        if (cancelled)
            sim_cancel(job);
        AWAIT(job->sim, sim_host_of(job) == NULL, cancelled ? SECOND_MS : 5 * MINUTE_MS);
        assert_int_equal(script_view(job->sim).free_slots, 3);
        if (!cancelled)
            script_await_commits(job, 6 * MINUTE_MS);
    }
}

static void a_checkpoint_that_cannot_be_read_now_is_tried_until_it_can(void **state)
{
    struct sim *sim = script_cluster(state, 1, 3, 1);
    struct sim_job *job = script_running_job(sim, PLAN(.parallelism = 2, .records = 5000));

    sim->disk.broken_until_ms = sim->world.now_ms + MINUTE_MS;
    sim_kill(sim_host_of(job));
    script_await_end(job, JOB_FINISHED, 3 * MINUTE_MS);
    assert_true(sim_details(job).summary.restarts > 5);
}

static void damage_znode(struct sim_job *job)
{
    struct sim *sim = job->sim;
    znode_op op = {ZNODE_SET, arena_printf(&sim->world.arena, SIM_ZNODE "/jobs/%s", job->id),
                   ZNODE_ANY_VERSION, bytes_of("rubbish", strlen("rubbish"))};

    free(memory_session_apply(sim->keeper.inspector,
                              &(znode_request){.kind = ZNODE_MULTI, .ops = {&op, 1}}));
}

static void a_damaged_job_is_set_aside_and_can_be_cancelled_while_the_others_run(void **state)
{
    for (int in_file = 0; in_file < 2; in_file++) {
        struct sim *sim = script_cluster(state, 2, 1, 3);
        struct sim_job *jobs[3];

        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            jobs[i] = script_running_job(sim, PLAN(.parallelism = 1));
        if (in_file)
            sim_disk_find(&sim->disk, jobs[1]->stored.program)->bytes[0] ^= 1;
        else
            damage_znode(jobs[1]);
        replace_leader(sim);
        for (size_t i = 0; i < COUNT_OF(jobs); i += 2) {
            script_await_commits(jobs[i], SECOND_MS);
            assert_int_equal(jobs[i]->task_starts, 1);
        }
        assert_int_equal(sim_details(jobs[1]).summary.state, JOB_SUSPENDED);
        assert_true(sim_details(jobs[1]).summary.note.len > 0);
        assert_null(sim_host_of(jobs[1]));

        sim_cancel(jobs[1]);
        script_await_end(jobs[1], JOB_CANCELED, SECOND_MS);
        sim_run_for(sim, 5 * SECOND_MS);
        assert_null(sim_disk_find(&sim->disk, jobs[1]->stored.program));
        assert_non_null(sim_disk_find(&sim->disk, jobs[1]->stored.metadata));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(only_the_latest_checkpoint_is_kept),
        SCRIPT(with_checkpoints_off_the_final_one_still_commits),
        SCRIPT(a_checkpoint_that_takes_too_long_is_given_up),
        SCRIPT(a_full_disk_fails_checkpoints_clearly_and_heals),
        SCRIPT(a_full_disk_refuses_a_new_job_and_keeps_nothing_of_it),
        SCRIPT(a_checkpoint_folder_that_is_not_shared_is_named),
        SCRIPT(power_may_fail_at_any_step_of_a_checkpoint),
        SCRIPT(any_message_may_be_lost_around_a_checkpoint),
        SCRIPT(storage_that_is_away_during_a_takeover_restarts_nothing),
        SCRIPT(what_befalls_a_job_while_its_files_are_away_is_made_good),
        SCRIPT(a_job_whose_files_stay_away_gives_up_its_slots),
        SCRIPT(a_checkpoint_that_cannot_be_read_now_is_tried_until_it_can),
        SCRIPT(a_damaged_job_is_set_aside_and_can_be_cancelled_while_the_others_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
