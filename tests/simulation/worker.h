/* A simulated worker, between its host (host.c) and the model of what it runs (model.c). */
#ifndef SKINK_TESTS_SIMULATION_WORKER_H
#define SKINK_TESTS_SIMULATION_WORKER_H

#include "tests/simulation/sim.h"

struct sim_worker {
    struct worker_handle handle;
    const struct worker_handlers *handlers;
    void *arg;
    struct sim_node *node;
    struct sim_process *process; /* the TaskManager's, with which it pauses and dies */
    struct sim_job *job;
    uint32_t parallelism; /* of the graph that it was started with */
    struct model *models;
    struct sim_printer *printer;
    int64_t unacknowledged;
    bool started, frozen, closed;
    int signal; /* that has killed it */
    struct sim_worker *prev, *next;
};

static inline struct sim_world *world_of(const struct sim_worker *worker)
{
    return worker->process->world;
}

static inline bool sim_worker_is_working(const struct sim_worker *worker)
{
    return !worker->frozen && !worker->closed && worker->signal == 0;
}

/* After as long as a worker takes to start, restore, snapshot or stop. */
void sim_worker_soon(struct sim_worker *worker, loop_fn *fire, void *arg);

void sim_worker_send(struct sim_worker *worker, uint32_t kind, skink_bytes body);
void sim_worker_die(struct sim_worker *worker, int signal);

/* ---- Between a worker and its models ---- */

union worker_order {
    deployment_plan plan;
    deployment_id id;
    checkpoint_trigger trigger;
    checkpoint_notice notice;
    deployment_steering steering;
    uint64_t taken;
};

/* To its TaskManager. */
void sim_worker_say(struct sim_worker *worker, uint32_t kind, const skink_type *type,
                    const void *value);

void models_obey(struct sim_worker *worker, uint32_t kind, const union worker_order *order);

/* Their peers lose the connection. */
void models_break(struct sim_worker *worker);

#endif
