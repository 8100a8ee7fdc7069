#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "ha/ha.h"
#include "taskmanager/taskmanager.h"
#include "tests/simulation/sim.h"

static void trace(void *arg, enum log_level level, const char *text)
{
    const struct sim_world *world = arg;

    (void)level;
    if (world->running != NULL)
        fprintf(stderr, "%7" PRId64 " m%-2d %s\n", world->now_ms, world->running->machine, text);
    else
        fprintf(stderr, "%7" PRId64 " --- %s\n", world->now_ms, text);
}

static void set(struct config *config, const char *key, const char *value)
{
    struct error error;

    CHECK(config_set(config, key, value, &error) == 0);
}

static struct config *common_config(struct sim *sim)
{
    struct config *config = config_new();
    struct arena *arena = &sim->world.arena;

    set(config, "high-availability.type", "zookeeper");
    set(config, "high-availability.storageDir", SIM_STORAGE);
    set(config, "execution.checkpointing.dir", SIM_CHECKPOINTS);
    set(config, "execution.checkpointing.interval",
        arena_printf(arena, "%d ms", SIM_INTERVAL_MS).ptr);
    set(config, "taskmanager.numberOfTaskSlots", arena_printf(arena, "%d", sim->shape.slots).ptr);
    return config;
}

static bool is_jobmanager(const struct sim_node *node)
{
    return node->machine <= node->sim->shape.jobmanagers;
}

static int node_count(const struct sim *sim)
{
    return sim->shape.jobmanagers + sim->shape.taskmanagers;
}

struct sim *sim_new(struct sim_shape shape)
{
    struct sim *sim = NEW(struct sim);
    struct config *config;

    sim->shape = shape;
    sim->world = (struct sim_world){.dice = {shape.seed}, .helper_delay_ms = 3};
    sim->network.world = &sim->world;
    log_set_level(getenv("SKINK_SIM_TRACE") != NULL ? LOG_LEVEL_DEBUG : LOG_LEVEL_OFF);
    log_set_sink(trace, &sim->world);
    sim_disk_init(&sim->disk, &sim->world);
    CHECK(fs_make_folders(&sim->disk.fs, SIM_SHARE, &(struct error){0}) == 0);
    sim->disk.removed = sim_check_files;
    sim->disk.arg = sim;
    sim_keeper_init(&sim->keeper, &sim->world, sim_check_write, sim);

    config = common_config(sim);
    sim->jobmanagers = ARENA_NEW(&sim->world.arena, struct sim_node, (size_t)node_count(sim));
    sim->taskmanagers = sim->jobmanagers + shape.jobmanagers;
    for (int i = 0; i < node_count(sim); i++) {
        struct sim_node *node = &sim->jobmanagers[i];

        *node =
            (struct sim_node){.sim = sim, .machine = i + 1, .config = config, .disk = &sim->disk};
        if (is_jobmanager(node)) {
            node->config = config_clone(config);
            set(node->config, "jobmanager.rpc.address",
                arena_printf(&sim->world.arena, "m%d", node->machine).ptr);
        } else {
            sim_host_init(node);
        }
        sim_start(node);
    }
    return sim;
}

void sim_free(struct sim *sim)
{
    log_set_level(LOG_LEVEL_OFF);
    log_set_sink(NULL, NULL);
    sim_cut_power(sim);
    sim_keeper_release(&sim->keeper);
    for (int i = 0; i <= sim->shape.jobmanagers; i++)
        config_free(sim->jobmanagers[i].config); /* the TaskManagers share one */
    for (size_t i = 0; i < BUFFER_COUNT(&sim->printers, struct sim_printer *); i++)
        buffer_free(&BUFFER_ITEMS(&sim->printers, struct sim_printer *)[i]->fates);
    buffer_free(&sim->printers);
    sim_world_free(&sim->world);
    free(sim);
}

void sim_run_for(struct sim *sim, int64_t duration_ms)
{
    int64_t limit_ms = sim->world.now_ms + duration_ms;

    while (sim_step(&sim->world, limit_ms))
        continue;
}

void sim_start(struct sim_node *node)
{
    struct sim *sim = node->sim;
    struct loop *loop;
    struct error error;

    if (node->process != NULL)
        return;
    log_info("m%d starts", node->machine);
    node->process = sim_process_new(&sim->world, node->machine);
    loop = &node->process->loop;
    node->net = sim_net_new(&sim->network, node->process);
    node->ha = ha_new_taking(loop, sim_keeper_connect(&sim->keeper, node->process), SIM_ZNODE);
    if (is_jobmanager(node)) {
        node->jobmanager =
            jobmanager_new(&(struct jobmanager_seams){loop, &node->net->net, &sim->disk.fs,
                                                      node->ha, .config = node->config},
                           "rest:1", &error);
        CHECK(node->jobmanager != NULL);
    } else {
        node->taskmanager = taskmanager_new(&(struct taskmanager_seams){
            loop, &node->net->net, node->ha, &node->host, .config = node->config});
    }
}

/* If the process is dead already, nothing that this does reaches another. */
static void tear_down(void *arg)
{
    struct sim_node *node = arg;
    struct sim *sim = node->sim;

    sim_drop_clients(node);
    jobmanager_free(node->jobmanager);
    taskmanager_free(node->taskmanager);
    ha_free(node->ha);
    sim->disk.is_fading = node->process->dead;
    sim->disk.calls_left = sim_between(&sim->world, 0, 12);
    node->process->dead = true;
    sim_process_drain(node->process);
    sim->disk.is_fading = false;
    CHECK(node->net->open_connections == 0 && node->workers == NULL);
    node->process = NULL;
    node->jobmanager = NULL;
    node->taskmanager = NULL;
    node->stopping = false;
}

void sim_kill(struct sim_node *node)
{
    if (node->process == NULL)
        return;
    log_info("m%d is killed", node->machine);
    node->process->dead = true;
    tear_down(node);
}

static void on_stopped(void *arg)
{
    struct sim_node *node = arg;

    if (!node->process->dead)
        sim_after(&node->sim->world, node->process, 0, tear_down, node);
}

void sim_stop(struct sim_node *node)
{
    if (node->process == NULL || node->stopping || !sim_process_is_awake(node->process))
        return;
    log_info("m%d is told to stop", node->machine);
    node->stopping = true;
    if (node->jobmanager != NULL)
        jobmanager_stop(node->jobmanager, on_stopped, node);
    else
        taskmanager_stop(node->taskmanager, on_stopped, node);
}

void sim_pause(struct sim_node *node, int64_t duration_ms)
{
    if (node->process == NULL || !sim_process_is_awake(node->process))
        return;
    log_info("m%d is paused for %" PRId64 " ms", node->machine, duration_ms);
    node->process->paused_until_ms = node->sim->world.now_ms + duration_ms;
}

void sim_cut_power(struct sim *sim)
{
    for (int i = 0; i < node_count(sim); i++)
        sim_kill(&sim->jobmanagers[i]);
    sim_disk_cut_power(&sim->disk);
}

struct sim_node *sim_leader(struct sim *sim)
{
    struct sim_node *node;

    if (sim->elected == NULL || sim->elected->dead)
        return NULL;
    node = &sim->jobmanagers[sim->elected->machine - 1];
    return jobmanager_role(node->jobmanager) == JOBMANAGER_LEADER ? node : NULL;
}

struct sim_job *sim_find_job(struct sim *sim, const char *id)
{
    struct sim_job *job;

    DL_FOREACH (sim->jobs, job)
        if (strncmp(job->id, id, JOB_ID_LENGTH) == 0)
            break;
    CHECK(job != NULL);
    return job;
}

job_details sim_details(struct sim_job *job)
{
    struct sim_node *leader = sim_leader(job->sim);
    job_details details;
    struct error error;

    CHECK(leader != NULL);
    CHECK(jobmanager_job(leader->jobmanager, job->id, &job->sim->world.arena, &details, &error) ==
          0);
    return details;
}
