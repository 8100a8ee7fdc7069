/*
 * How a job's tasks fall into slots and failover regions. A region is a set of tasks that are
 * connected by edges, and so restart together.
 *
 * The numbering follows from the graph alone and must never change: attempts are stored by region,
 * and TaskManagers tell the next leader, which may be of another version, their slots.
 */
#ifndef SKINK_JOBMANAGER_TOPOLOGY_H
#define SKINK_JOBMANAGER_TOPOLOGY_H

#include "graph/job_graph.h"
#include "taskmanager/rpc.h"

struct topology_task {
    uint32_t vertex;
    uint32_t subtask;
    uint32_t slot;
};

struct topology_region {
    struct topology_task *tasks; /* by vertex and subtask */
    uint32_t task_count;
    slot_list slots; /* each once */
};

struct topology_need {
    skink_str resource; /* an external one; it borrows from the graph */
    uint32_t slots;     /* that each need a device of it */
};

struct topology {
    struct topology_region *regions; /* in the order of their first tasks */
    uint32_t region_count;
    uint32_t slot_count;
    skink_str *resources; /* by slot; empty for one that needs no device */
    struct topology_need *needs;
    uint32_t need_count;
};

/* The graph is one that job_graph_open has checked. The result lives in the arena. */
int topology_build(const job_graph *graph, struct arena *arena, struct topology *topology,
                   struct error *error);

#endif
