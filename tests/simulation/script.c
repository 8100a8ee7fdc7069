#include "tests/simulation/script.h"

int script_teardown(void **state)
{
    struct sim *sim = *state;
    bool sound = sim->world.violation[0] == '\0';

    if (!sound)
        print_error("%s\n", sim->world.violation);
    sim_free(sim);
    *state = NULL;
    return sound ? 0 : -1;
}

struct sim *script_cluster(void **state, int jobmanagers, int taskmanagers, int slots)
{
    struct sim *sim;

    if (*state != NULL)
        assert_int_equal(script_teardown(state), 0);
    *state = sim = sim_new((struct sim_shape){1, jobmanagers, taskmanagers, slots});
    sim_run_for(sim, 4 * SECOND_MS);
    assert_int_equal(script_view(sim).taskmanagers.len, taskmanagers);
    return sim;
}

void script_await_commits(struct sim_job *job, int64_t limit_ms)
{
    struct sim *sim = job->sim;
    int64_t deadline_ms = sim->world.now_ms + limit_ms;
    int64_t *before = ARENA_NEW(&sim->world.arena, int64_t, job->plan.parallelism);

    for (uint32_t i = 0; i < job->plan.parallelism; i++)
        before[i] = job->ledgers[i].committed;
    for (uint32_t i = 0; i < job->plan.parallelism; i++)
        AWAIT(sim, job->ledgers[i].committed > before[i], deadline_ms - sim->world.now_ms);
}

struct sim_job *script_running_job(struct sim *sim, const struct sim_plan *plan)
{
    struct sim_job *job = sim_submit(sim, plan);

    script_await_commits(job, 2 * SECOND_MS);
    return job;
}

void script_await_end(struct sim_job *job, enum job_state end, int64_t limit_ms)
{
    AWAIT(job->sim, job->client.saw_end, limit_ms);
    assert_string_equal(job_state_name(job->client.end), job_state_name(end));
}

void script_expect_no_leftovers(struct sim *sim)
{
    sim_run_for(sim, 15 * SECOND_MS);
    sim_check_leftovers(sim);
    assert_string_equal(sim->world.violation, "");
}

size_t script_count_files(struct sim_job *job, const char *below, const char *prefix)
{
    struct sim *sim = job->sim;
    const struct sim_file *folder = sim_disk_find(
        &sim->disk, arena_printf(&sim->world.arena, SIM_CHECKPOINTS "/%s%s", job->id, below).ptr);
    size_t count = 0;

    for (const struct sim_file *at = folder != NULL ? folder->children : NULL; at != NULL;
         at = at->next)
        count += strncmp(at->name, prefix, strlen(prefix)) == 0;
    return count;
}

cluster_view script_view(struct sim *sim)
{
    cluster_view view;

    assert_non_null(sim_leader(sim));
    jobmanager_cluster(sim_leader(sim)->jobmanager, &sim->world.arena, &view);
    return view;
}

struct sim_node *script_standby(struct sim *sim)
{
    jobmanager_views standbys = script_view(sim).standbys;

    assert_true(standbys.len > 0);
    return &sim->jobmanagers[strtol(standbys.items[0].address.ptr + 1, NULL, 10) - 1];
}
