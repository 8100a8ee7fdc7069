/* Chooses which of an edge's consumers, its lanes, get each record of a batch. */
#ifndef SKINK_TASK_PARTITIONER_H
#define SKINK_TASK_PARTITIONER_H

#include "graph/job_graph.h"
#include "record/key.h"
#include "task/batch.h"

struct task;

struct partitioner {
    uint16_t *picks;  /* for each lane, BATCH_RECORDS_MAX apart: the indices of its records */
    uint32_t *counts; /* of those; the owner zeroes them before the next batch */

    struct task *task;
    const skink_type *type;
    uint32_t kind;
    size_t lane_count;
    size_t next_lane;

    struct key_selector key;
    uint16_t *lane_of_group;
    struct key *keys;
    uint64_t *hashes;
    struct key_scratch key_scratch;
    skink_fn custom;
    uint64_t dice;
};

int partitioner_init(struct partitioner *self, struct task *task, const graph_edge *edge,
                     const skink_type *type, size_t lane_count, struct error *error);
void partitioner_free(struct partitioner *self);

/* Fills in the picks and their counts. A job's own partitioner may fail the task. */
void partitioner_sort(struct partitioner *self, const struct batch *batch);

#endif
