/*
 * A job's regions and their deployments, as the leader knows them. This is the mechanism; the
 * scheduler decides. Counts are kept as things change, so that an event costs the same in a job of
 * any size.
 */
#ifndef SKINK_JOBMANAGER_EXECUTION_GRAPH_H
#define SKINK_JOBMANAGER_EXECUTION_GRAPH_H

#include "jobmanager/job_context.h"
#include "jobmanager/slot_pool.h"

/* A region goes round from WAITING. A recovered one enters at RECONCILING. */
enum region_state {
    REGION_WAITING,     /* for slots */
    REGION_STORING,     /* it holds them, and its new attempt is being stored */
    REGION_RECONCILING, /* TaskManagers have yet to report parts of its stored attempt */
    REGION_DEPLOYED,
    REGION_STOPPING,
    REGION_STOPPED, /* and backing off */
    REGION_STATE_COUNT,
};

struct region {
    uint32_t index;
    enum region_state state;
    const struct topology_region *shape;
    struct deployment *deployments;
    int64_t entered[REGION_STATE_COUNT]; /* when it last did, on the wall clock */

    /* For the scheduler. */
    size_t adopted_slots;
    uint32_t own_failures; /* attempts that failed in the job's own code */
    uint32_t blamed_attempt;
};

struct deployment_key {
    uint64_t taskmanager;
    uint64_t region;
};

struct deployment {
    struct deployment_key key;
    deployment_id id;
    struct region *region;
    struct lease *lease;
    struct buffer slots;         /* of uint32_t; it holds them */
    enum deployment_state state; /* up to ENDED; the rest shows in its region */
    uint32_t peer;               /* its place in the plan */
    int64_t progressed;          /* when it reached that state, on the wall clock */

    /* For the checkpoint coordinator: the checkpoints that it owes an answer for, or 0. */
    uint64_t owes_ack;
    uint64_t owes_commit;

    struct deployment *region_prev, *region_next;
    struct deployment *lease_prev, *lease_next;
    UT_hash_handle hh;
};

struct execution_graph {
    struct job_context *context;
    struct slot_pool pool;
    struct region *regions;
    uint32_t *attempts; /* of each region: the latest that is stored, or being stored */
    uint32_t region_count;
    uint32_t regions_in[REGION_STATE_COUNT];
    struct deployment *deployments;
    uint32_t deployments_in[DEPLOYMENT_ENDED + 1];
    uint64_t generation; /* rises whenever a region is stopped */
};

/* `attempts` are those stored: none, or one for each region. */
void execution_graph_init(struct execution_graph *graph, struct job_context *context,
                          struct slot_manager *slots, ha_attempts attempts);
void execution_graph_release(struct execution_graph *graph);

void region_move(struct execution_graph *graph, struct region *region, enum region_state state);

/*
 * For the context's new spec, when no deployment is left. The slots go back, which ends the job's
 * workers and so their old graph. All regions wait, and their attempts go on above all earlier
 * ones.
 */
void execution_graph_reshape(struct execution_graph *graph);

/* Takes over the region's hold on its slots. The last two are as in a deployment_plan. */
void region_deploy(struct execution_graph *graph, struct region *region, skink_str restore_from,
                   bool halted);

/* Records one that a TaskManager runs already. NULL if its slots are known to be elsewhere. */
struct deployment *deployment_adopt(struct execution_graph *graph, struct region *region,
                                    struct registration *taskmanager,
                                    const rpc_held_deployment *held);

/* Does nothing unless the region is RECONCILING or DEPLOYED. */
void region_stop(struct execution_graph *graph, struct region *region);

void execution_graph_stop(struct execution_graph *graph);

void deployment_steer(const struct execution_graph *graph, const struct deployment *deployment,
                      enum steering_kind kind, uint64_t checkpoint);
void execution_graph_steer(const struct execution_graph *graph, enum steering_kind kind,
                           uint64_t checkpoint);

/* NULL for an outdated attempt. */
struct deployment *deployment_find(const struct execution_graph *graph,
                                   const struct registration *taskmanager, deployment_id id);

void deployment_progress(struct execution_graph *graph, struct deployment *deployment,
                         enum deployment_state state);

/* It has stopped, or is out of reach. */
void deployment_remove(struct execution_graph *graph, struct deployment *deployment);

/* Whether every task is running or has ended. */
static inline bool execution_graph_is_whole(const struct execution_graph *graph)
{
    return graph->regions_in[REGION_DEPLOYED] == graph->region_count &&
           graph->deployments_in[DEPLOYMENT_STARTING] == 0;
}

static inline bool execution_graph_has_ended(const struct execution_graph *graph)
{
    return execution_graph_is_whole(graph) && graph->deployments_in[DEPLOYMENT_RUNNING] == 0;
}

/* The region's deployment that holds the slot, or NULL. */
const struct deployment *deployment_in_slot(const struct execution_graph *graph,
                                            const struct region *region, uint32_t slot);

#endif
