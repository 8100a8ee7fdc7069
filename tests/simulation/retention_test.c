/* When checkpoints are taken, which are kept, and what goes with them. */
#include "jobmanager/checkpoint_files.h"
#include "tests/simulation/script.h"

#define KEY(name) "execution.checkpointing." name

static size_t count_checkpoints(struct sim_job *job)
{
    return script_count_files(job, "", "chk-");
}

static size_t count_shared(struct sim_job *job)
{
    return script_count_files(job, "/shared", "");
}

/* Until the next checkpoint is complete, and the sweep after it is done. */
static void await_sweep(struct sim_job *job)
{
    uint64_t before = job->stored.checkpoint;

    AWAIT(job->sim, job->stored.checkpoint > before, 10 * SECOND_MS);
    sim_run_for(job->sim, 100);
}

/* The checker sees that none goes too early. */
static void shared_files_go_with_their_last_checkpoint_across_takeovers(void **state)
{
    struct sim *sim = script_cluster(state, 2, 1, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 1, .settings = {{KEY("num-retained"), "3"}}));

    for (int i = 0; i < 20; i++) {
        struct sim_node *leader = sim_leader(sim);

        sim_run_for(sim, 2 * SECOND_MS + 37 * i);
        sim_kill(leader);
        sim_start(leader);
        for (int k = 0; k < 3; k++)
            await_sweep(job);
        assert_int_equal(count_checkpoints(job), 3);
        assert_in_range(count_shared(job), SIM_CHAIN_MAX + 1, SIM_CHAIN_MAX + 2);
    }
    assert_int_equal(job->task_starts, 1);
}

static void nothing_is_deleted_while_retained_metadata_cannot_be_read(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 1, .settings = {{KEY("num-retained"), "4"}}));
    size_t shared;

    for (int i = 0; i < 9; i++)
        await_sweep(job);
    shared = count_shared(job);
    sim_disk_find(&sim->disk, job->stored.metadata)->bytes[20] ^= 1;
    for (int i = 0; i < 3; i++)
        await_sweep(job);
    assert_int_equal(count_checkpoints(job), 4 + 3);
    assert_int_equal(count_shared(job), shared + 2);

    /* Then it is no longer retained. */
    await_sweep(job);
    assert_int_equal(count_checkpoints(job), 4);
}

static void a_damaged_checkpoint_is_not_passed_over_for_an_older_one(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 1, .settings = {{KEY("num-retained"), "2"}}));
    uint8_t *byte;

    await_sweep(job);
    byte = &sim_disk_find(&sim->disk, job->stored.metadata)->bytes[20];
    *byte ^= 1;
    sim_kill_worker(sim_host_of(job));
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(job->task_starts, 1);
    assert_int_equal(count_checkpoints(job), 2);
    *byte ^= 1;
    script_await_commits(job, 2 * MINUTE_MS);
}

static struct sim_job *ended_job(void **state, const char *retention, enum job_state end)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job =
        sim_submit(sim, PLAN(.parallelism = 1, .records = 5000, .bug = SIM_FAILS_FOR_GOOD,
                             .bug_count = end == JOB_FAILED, .bug_after_ms = 3000,
                             .settings = {{KEY("num-retained"), "2"},
                                          {KEY("externalized-checkpoint-retention"), retention}}));

    sim_run_for(sim, 2800);
    if (end == JOB_CANCELED)
        sim_cancel(job);
    script_await_end(job, end, 5 * SECOND_MS);
    script_expect_no_leftovers(sim);
    return job;
}

static void what_an_ended_job_leaves_follows_its_retention(void **state)
{
    static const struct {
        const char *retention;
        size_t left[3]; /* when failed, cancelled and finished */
    } cases[] = {{"DELETE_ON_CANCELLATION", {2, 0, 0}},
                 {"RETAIN_ON_CANCELLATION", {2, 2, 0}},
                 {"NO_EXTERNALIZED_CHECKPOINTS", {0, 0, 0}}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (enum job_state end = JOB_FAILED; end <= JOB_FINISHED; end++)
            assert_int_equal(count_checkpoints(ended_job(state, cases[i].retention, end)),
                             cases[i].left[end - JOB_FAILED]);
}

static void disposing_of_one_retained_checkpoint_spares_the_other(void **state)
{
    struct sim_job *job = ended_job(state, "RETAIN_ON_CANCELLATION", JOB_CANCELED);
    struct sim *sim = job->sim;
    const char *folders[2];
    struct error error;

    for (uint64_t i = 0; i < 2; i++)
        folders[i] = arena_printf(&sim->world.arena, SIM_CHECKPOINTS "/%s/chk-%d-1", job->id,
                                  (int)(job->stored.checkpoint - i))
                         .ptr;
    job->stored.needed = sim_files_of(sim, folders[1]);
    assert_int_equal(checkpoint_dispose(&sim->disk.fs, folders[0], 1, &error), -1);
    assert_int_equal(checkpoint_dispose(&sim->disk.fs, folders[0], 0, &error), 0);
    script_expect_no_leftovers(sim);
    job->stored.needed.len = 0;
    assert_int_equal(checkpoint_dispose(&sim->disk.fs, folders[1], 0, &error), 0);
    assert_null(sim_disk_find(&sim->disk, SIM_CHECKPOINTS)->children);
}

static void a_job_with_an_earlier_one_s_id_must_go_on_from_its_checkpoint(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job = sim_submit(sim, PLAN(.parallelism = 1));
    ha_job_record record = {.checkpoint_folder =
                                arena_printf(&sim->world.arena, SIM_CHECKPOINTS "/%s", job->id)};
    static const char *const files[] = {"chk-9-1/_metadata", "chk-10-1/_metadata",
                                        "chk-11-1/unfinished"};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        skink_str path =
            arena_printf(&sim->world.arena, "%s/%s", record.checkpoint_folder.ptr, files[i]);

        assert_int_equal(fs_write_file(&sim->disk.fs, path.ptr, bytes_of("x", 1), &error), 0);
    }
    AWAIT(sim, job->client.refusal.code == ERROR_INVALID, SECOND_MS);
    ASSERT_CONTAINS(job->client.refusal.message, "/chk-10-1\"");
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(count_checkpoints(job), COUNT_OF(files));

    record.origin.checkpoint = 9;
    assert_int_equal(checkpoint_check_folder(&sim->disk.fs, &record, &error), -1);
    record.origin.checkpoint = 10;
    assert_int_equal(checkpoint_check_folder(&sim->disk.fs, &record, &error), 0);
}

static void the_pause_counts_from_the_end_of_a_checkpoint(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 1);
    struct sim_job *job =
        script_running_job(sim, PLAN(.parallelism = 1, .settings = {{KEY("min-pause"), "2 s"}}));

    sim_run_for(sim, MINUTE_MS);
    assert_in_range(sim_details(job).summary.checkpoints.completed, 29, 30);
    sim_operate(job, OPERATION_CHECKPOINT, 0);
    AWAIT(sim, sim_details(job).summary.checkpoints.in_progress > 0, 10);
}

static void one_failure_more_than_is_tolerable_fails_the_job(void **state)
{
    static const char *const strategies[] = {"none", "exponential-delay"};

    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        struct sim *sim = script_cluster(state, 1, 2, 1);
        struct sim_job *job = script_running_job(
            sim, PLAN(.parallelism = 2, .settings = {{KEY("tolerable-failed-checkpoints"), "2"},
                                                     {"restart-strategy.type", strategies[i]}}));

        /* Two in a row, twice. */
        for (uint64_t failed = 2; failed <= 4; failed += 2) {
            sim->disk.full_until_ms = sim->world.now_ms + 2 * SIM_INTERVAL_MS + 100;
            script_await_commits(job, 2 * SECOND_MS);
            assert_int_equal(sim_details(job).summary.checkpoints.failed, failed);
        }
        assert_int_equal(sim_details(job).failures.len, 0);
        sim->disk.full_until_ms = sim->world.now_ms + 3 * SIM_INTERVAL_MS + 100;
        if (i == 0)
            script_await_end(job, JOB_FAILED, 2 * SECOND_MS);
        else
            script_await_commits(job, 3 * SECOND_MS);
        assert_int_equal(job->task_starts, i == 0 ? 2 : 4);
        ASSERT_CONTAINS(sim_details(job).failures.items[0].message.ptr,
                        "tolerable-failed-checkpoints allows: cannot write");
    }
}

static void only_checkpoints_are_at_least_once(void **state)
{
    struct sim *sim = script_cluster(state, 1, 1, 2);
    struct sim_job *exact = script_running_job(sim, PLAN(.parallelism = 1));
    struct sim_job *job = script_running_job(
        sim, PLAN(.parallelism = 1, .settings = {{KEY("mode"), "AT_LEAST_ONCE"}}));

    sim_operate(job, OPERATION_STOP, 0);
    script_await_end(job, JOB_FINISHED, SECOND_MS);
    assert_int_equal(job->inexact_checkpoints, 1);
    assert_int_equal(exact->inexact_checkpoints, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(shared_files_go_with_their_last_checkpoint_across_takeovers),
        SCRIPT(nothing_is_deleted_while_retained_metadata_cannot_be_read),
        SCRIPT(a_damaged_checkpoint_is_not_passed_over_for_an_older_one),
        SCRIPT(what_an_ended_job_leaves_follows_its_retention),
        SCRIPT(disposing_of_one_retained_checkpoint_spares_the_other),
        SCRIPT(a_job_with_an_earlier_one_s_id_must_go_on_from_its_checkpoint),
        SCRIPT(the_pause_counts_from_the_end_of_a_checkpoint),
        SCRIPT(only_checkpoints_are_at_least_once),
        SCRIPT(one_failure_more_than_is_tolerable_fails_the_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
