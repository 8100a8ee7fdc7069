/*
 * One seed: a random cluster runs random jobs under random faults. Then the faults stop, and every
 * job has to come to its proper end. One seed in three is calm: only the JobManagers and ZooKeeper
 * are struck, and then no task may restart and the client may miss no printed line.
 */
#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "tests/simulation/sim.h"

enum {
    STORM_MS = 12000,
    FAULT_MAX_MS = 7000,
    RECOVERY_MAX_MS = 60000,
    REST_MS = 12000, /* longer than the cleaning of files may be put off */
};

struct chaos {
    struct sim *sim;
    struct sim_world *world;
    bool calm;
    uint64_t faults;
    int64_t healed_ms;
    uint32_t slots_left;
    bool ambush; /* a fault comes just after the next write to ZooKeeper */
};

typedef void fault_fn(struct chaos *chaos);

/* Short ones, and ones around each timeout. */
static int64_t duration(struct chaos *chaos)
{
    int64_t ms = sim_between(chaos->world, 1, sim_one_in(chaos->world, 3) ? 300 : FAULT_MAX_MS);

    if (chaos->world->now_ms + ms > chaos->healed_ms)
        chaos->healed_ms = chaos->world->now_ms + ms;
    return ms;
}

static struct sim_node *some_jobmanager(struct chaos *chaos)
{
    struct sim *sim = chaos->sim;

    if (sim->elected != NULL && !sim_one_in(chaos->world, 4))
        return &sim->jobmanagers[sim->elected->machine - 1];
    return &sim->jobmanagers[sim_between(chaos->world, 0, sim->shape.jobmanagers - 1)];
}

static struct sim_node *some_taskmanager(struct chaos *chaos)
{
    struct sim *sim = chaos->sim;

    return &sim->taskmanagers[sim_between(chaos->world, 0, sim->shape.taskmanagers - 1)];
}

static struct sim_node *some_node(struct chaos *chaos)
{
    return sim_one_in(chaos->world, 2) ? some_jobmanager(chaos) : some_taskmanager(chaos);
}

static struct sim_node *some_victim(struct chaos *chaos)
{
    return chaos->calm ? some_jobmanager(chaos) : some_node(chaos);
}

static void start_again(void *arg)
{
    struct sim_node *node = arg;

    if (node->stopping)
        sim_after(&node->sim->world, NULL, 100, start_again, node);
    sim_start(node);
}

/* ---- Faults that no task may notice, when they strike a JobManager ---- */

static void kill_daemon(struct chaos *chaos)
{
    struct sim_node *node = some_victim(chaos);

    sim_kill(node);
    sim_after(chaos->world, NULL, duration(chaos), start_again, node);
}

static void stop_daemon(struct chaos *chaos)
{
    struct sim_node *node = some_victim(chaos);

    sim_stop(node);
    sim_after(chaos->world, NULL, duration(chaos), start_again, node);
}

static void pause_daemon(struct chaos *chaos)
{
    sim_pause(some_victim(chaos), duration(chaos));
}

static void step_down(struct chaos *chaos)
{
    struct sim_node *node = some_jobmanager(chaos);
    struct error error;

    if (node->process != NULL && sim_process_is_awake(node->process))
        jobmanager_step_down(node->jobmanager, &error);
}

static void restart_keeper(struct chaos *chaos)
{
    int64_t ms = duration(chaos);

    log_info("ZooKeeper is down for %" PRId64 " ms", ms);
    sim_keeper_restart(&chaos->sim->keeper, ms);
}

static void expire_session(struct chaos *chaos)
{
    struct sim_node *node = some_node(chaos);

    log_info("the session of m%d expires", node->machine);
    sim_keeper_expire(&chaos->sim->keeper, node->process);
}

static void lose_reply(struct chaos *chaos)
{
    log_info("a reply from ZooKeeper will be lost");
    chaos->sim->keeper.writes_until_lost_reply = sim_between(chaos->world, 1, 3);
}

static void cut(struct chaos *chaos, int a, int b)
{
    int64_t ms = duration(chaos);
    int64_t ways = sim_between(chaos->world, 0, 3);

    log_info("m%d %s m%d is cut for %" PRId64 " ms", a,
             ways == 0   ? "<-"
             : ways == 1 ? "->"
                         : "<->",
             b, ms);
    if (ways != 0)
        sim_cut(chaos->world, a, b, ms);
    if (ways != 1)
        sim_cut(chaos->world, b, a, ms);
}

static void cut_from_keeper(struct chaos *chaos)
{
    cut(chaos, some_victim(chaos)->machine, SIM_KEEPER_MACHINE);
}

static void cut_jobmanagers_apart(struct chaos *chaos)
{
    int machine = some_jobmanager(chaos)->machine;

    cut(chaos, machine, machine % chaos->sim->shape.jobmanagers + 1);
}

/* ---- The others ---- */

static void cut_pair(struct chaos *chaos)
{
    int machine = some_node(chaos)->machine;

    cut(chaos, machine, some_taskmanager(chaos)->machine);
}

static void isolate(struct chaos *chaos)
{
    cut(chaos, some_node(chaos)->machine, SIM_ANY_MACHINE);
}

static void drop_message(struct chaos *chaos)
{
    struct sim_network *network = &chaos->sim->network;

    network->will_drop = true;
    network->kind_to_drop = (uint32_t)sim_between(chaos->world, 0, RPC_KIND_COUNT - 1);
    log_info("a message of kind %u will be lost", network->kind_to_drop);
}

static void kill_worker(struct chaos *chaos)
{
    sim_kill_worker(some_taskmanager(chaos));
}

static void freeze_worker(struct chaos *chaos)
{
    sim_freeze_worker(some_taskmanager(chaos));
}

static void fill_disk(struct chaos *chaos)
{
    chaos->sim->disk.full_until_ms = chaos->world->now_ms + duration(chaos);
    log_info("the disk is full until %" PRId64, chaos->sim->disk.full_until_ms);
}

static void break_disk(struct chaos *chaos)
{
    chaos->sim->disk.broken_until_ms = chaos->world->now_ms + duration(chaos);
    log_info("the disk fails until %" PRId64, chaos->sim->disk.broken_until_ms);
}

static void cut_power(struct chaos *chaos)
{
    struct sim *sim = chaos->sim;

    sim_cut_power(sim);
    restart_keeper(chaos);
    for (int i = 0; i < sim->shape.jobmanagers + sim->shape.taskmanagers; i++)
        sim_after(chaos->world, NULL, duration(chaos), start_again, &sim->jobmanagers[i]);
}

static void strike(void *arg)
{
    static fault_fn *const anywhere[] = {kill_daemon,     kill_daemon,          stop_daemon,
                                         pause_daemon,    pause_daemon,         step_down,
                                         restart_keeper,  expire_session,       lose_reply,
                                         cut_from_keeper, cut_jobmanagers_apart};
    static fault_fn *const rough[] = {cut_pair,      isolate,   drop_message, kill_worker,
                                      freeze_worker, fill_disk, break_disk,   cut_power};
    struct chaos *chaos = arg;
    size_t count = COUNT_OF(anywhere) + (chaos->calm ? 0 : COUNT_OF(rough));
    size_t pick = dice_below(&chaos->world->dice, count);

    chaos->faults++;
    (pick < COUNT_OF(anywhere) ? anywhere[pick] : rough[pick - COUNT_OF(anywhere)])(chaos);
}

static void lie_in_wait(void *arg)
{
    ((struct chaos *)arg)->ambush = true;
}

/* ---- Jobs ---- */

static void cancel(void *job)
{
    sim_cancel(job);
}

struct wish {
    struct sim_job *job;
    enum operation_kind kind;
    uint32_t parallelism;
};

static void operate(void *arg)
{
    const struct wish *wish = arg;

    sim_operate(wish->job, wish->kind, wish->parallelism);
}

/* A rescaling stays within slots that are set aside for the job, so that all jobs can run. */
static void plan_operations(struct chaos *chaos, struct sim_job *job)
{
    static const enum operation_kind kinds[] = {
        OPERATION_RESCALE,   OPERATION_RESCALE,    OPERATION_RESCALE,
        OPERATION_SAVEPOINT, OPERATION_CHECKPOINT, OPERATION_FULL_CHECKPOINT,
        OPERATION_STOP,      OPERATION_STOP,       OPERATION_DRAIN};
    struct sim_world *world = chaos->world;
    uint32_t spare = (uint32_t)sim_between(world, 0, chaos->slots_left < 2 ? chaos->slots_left : 2);

    chaos->slots_left -= spare;
    for (int64_t i = sim_between(world, 1, 4); i > 0; i--) {
        struct wish *wish = SIM_NEW(world, struct wish);

        wish->job = job;
        wish->kind = kinds[dice_below(&world->dice, COUNT_OF(kinds))];
        wish->parallelism = (uint32_t)sim_between(world, 1, job->plan.parallelism + spare);
        sim_after(world, NULL, sim_between(world, 0, STORM_MS / 2), operate, wish);
    }
}

static void submit(void *arg)
{
    struct chaos *chaos = arg;
    struct sim_world *world = chaos->world;
    struct sim_plan plan = {
        .settings = {{"restart-strategy.exponential-delay.max-backoff", "3 s"}}};
    struct sim_job *job;

    if (chaos->slots_left == 0)
        return;
    plan.parallelism =
        (uint32_t)sim_between(world, 1, chaos->slots_left < 4 ? chaos->slots_left : 4);
    chaos->slots_left -= plan.parallelism;
    plan.shuffles = sim_one_in(world, 2);
    plan.attached = sim_one_in(world, 2);
    plan.records = sim_one_in(world, 4) ? 0 : sim_between(world, 1, STORM_MS);
    plan.program_bytes = (size_t)sim_between(world, 0, 1);
    if (!chaos->calm && sim_one_in(world, 3)) {
        plan.bug = (enum sim_bug)sim_between(world, SIM_SEGFAULTS, SIM_NEVER_STOPS);
        plan.bug_count = plan.bug != SIM_NEVER_STOPS ? (int)sim_between(world, 1, 2) : 0;
        plan.bug_after_ms = sim_between(world, 0, 3000);
    }
    if (sim_one_in(world, 3)) {
        plan.settings[1][0] = "execution.checkpointing.num-retained";
        plan.settings[1][1] = "3";
        plan.settings[2][0] = "execution.checkpointing.externalized-checkpoint-retention";
        plan.settings[2][1] = "RETAIN_ON_CANCELLATION";
    }
    job = sim_submit(chaos->sim, &plan);
    job->client.persistent = true;
    if (sim_one_in(world, 2))
        plan_operations(chaos, job);
    if (sim_one_in(world, 6)) {
        job->client.may_be_cancelled = true;
        sim_after(world, NULL, sim_between(world, 0, STORM_MS / 2), cancel, job);
    }
}

/* ---- The verdict ---- */

static bool has_recovered(const struct sim *sim, int64_t since_ms)
{
    const struct sim_job *job;

    DL_FOREACH (sim->jobs, job)
        if (!job->client.saw_end && (job->plan.records > 0 || job->last_commit_ms <= since_ms))
            return false;
    return true;
}

static void judge_job(const struct chaos *chaos, struct sim_job *job)
{
    struct sim_world *world = chaos->world;
    enum job_state end = job->stored.end;

    sim_require(world,
                end == JOB_FINISHED || (end == JOB_CANCELED && job->client.may_be_cancelled) ||
                    (end == JOB_FAILED && job->plan.bug == SIM_FAILS_FOR_GOOD),
                "job %s is %s without cause", job->id, job_state_name(end));
    if (world->violation[0] == '\0')
        sim_require(world, sim_details(job).summary.state == end, "the end of job %s has changed",
                    job->id);
    sim_require(world,
                end != JOB_FINISHED || job->stored.stop_point == NULL ||
                    (str_is(str_of(job->client.operation.folder), job->stored.stop_point) &&
                     sim_output_ends_at(job, job->stored.stop_point)),
                "job %s was stopped, and its client has no savepoint to go on from exactly",
                job->id);
    if (!chaos->calm)
        return;
    sim_require(world, job->interruptions == 0 || job->client.operation.restarts_tasks,
                "job %s noticed a fault of the JobManagers", job->id);
    sim_require(world, end != JOB_FINISHED || sim_count_lines(job, 0) == 0,
                "job %s: printed lines were lost", job->id);
    sim_require(world,
                end != JOB_FINISHED || !job->plan.attached ||
                    sim_count_lines(job, SIM_LINE_ON_STDOUT) == 0,
                "job %s: its client missed printed lines", job->id);
}

static void judge(struct chaos *chaos)
{
    struct sim *sim = chaos->sim;
    int64_t calm_since_ms = sim->world.now_ms;
    uint64_t elections;
    struct sim_job *job;

    sim_require(&sim->world, SIM_RUN_UNTIL(sim, has_recovered(sim, calm_since_ms), RECOVERY_MAX_MS),
                "a job made no progress after the faults had stopped");
    DL_FOREACH (sim->jobs, job) {
        if (job->plan.records == 0 && !job->client.saw_end) {
            job->client.may_be_cancelled = true;
            sim_cancel(job);
        }
    }
    sim_require(&sim->world, SIM_RUN_UNTIL(sim, has_recovered(sim, INT64_MAX), RECOVERY_MAX_MS),
                "a job could not be cancelled");
    sim_run_for(sim, REST_MS / 2);
    elections = sim->elections;
    sim_run_for(sim, REST_MS / 2);
    sim_require(&sim->world, sim->elections == elections && sim_leader(sim) != NULL,
                "leadership did not come to rest");
    DL_FOREACH (sim->jobs, job)
        judge_job(chaos, job);
    sim_check_leftovers(sim);
}

static void storm(struct chaos *chaos)
{
    struct sim *sim = chaos->sim;
    struct sim_world *world = chaos->world;
    uint64_t writes = 0;

    for (int64_t i = sim_between(world, 1, 3); i > 0; i--)
        sim_after(world, NULL, sim_between(world, 0, STORM_MS / 2), submit, chaos);
    for (int64_t i = sim_between(world, 2, 30); i > 0; i--) {
        loop_fn *fault = sim_one_in(world, 2) ? strike : lie_in_wait;

        sim_after(world, NULL, sim_between(world, 0, STORM_MS), fault, chaos);
    }
    while (sim_step(world, STORM_MS)) {
        if (chaos->ambush && sim->keeper.writes > writes) {
            chaos->ambush = false;
            sim_after(world, NULL, sim_between(world, 0, 2 * world->helper_delay_ms), strike,
                      chaos);
        }
        writes = sim->keeper.writes;
    }
    sim_run_for(sim, 2 * world->helper_delay_ms);
    sim->network.will_drop = false;
    sim->keeper.writes_until_lost_reply = 0;
    if (chaos->healed_ms > world->now_ms)
        sim_run_for(sim, chaos->healed_ms - world->now_ms);
}

struct sim_outcome sim_chaos(uint64_t seed, enum sim_sabotage sabotage, bool judges_output_only)
{
    struct dice dice = {~seed};
    struct sim_shape shape = {.seed = seed};
    struct sim_outcome outcome;
    struct chaos chaos;
    struct sim *sim;

    shape.jobmanagers = 1 + (int)dice_below(&dice, 3);
    shape.taskmanagers = 1 + (int)dice_below(&dice, 4);
    shape.slots = 1 + (int)dice_below(&dice, 3);
    sim = sim_new(shape);
    sim->keeper.sabotage = sabotage;
    sim->judges_output_only = judges_output_only;
    sim->world.helper_delay_ms = dice_below(&dice, 2) == 0 ? 3 : 150;
    chaos = (struct chaos){.sim = sim,
                           .world = &sim->world,
                           .calm = seed % 3 == 0,
                           .slots_left = (uint32_t)(shape.taskmanagers * shape.slots)};
    storm(&chaos);
    judge(&chaos);

    outcome = (struct sim_outcome){.fingerprint = sim->world.fingerprint,
                                   .events = sim->world.fired,
                                   .faults = chaos.faults,
                                   .elections = sim->elections,
                                   .simulated_ms = sim->world.now_ms};
    memcpy(outcome.violation, sim->world.violation, sizeof outcome.violation);
    sim_free(sim);
    return outcome;
}
