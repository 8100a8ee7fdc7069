/* The slots that a worker's tasks take, which decide its share of managed memory. */
#ifndef SKINK_WORKER_SLOTS_H
#define SKINK_WORKER_SLOTS_H

#include "graph/job_graph.h"
#include "task/deployment.h"

/* Appends those of the plan's local tasks. */
void slots_add(struct buffer *slots, const job_graph *graph, const deployment_plan *plan);

/* Sorts them, and counts each once. */
size_t slots_count(struct buffer *slots);

#endif
