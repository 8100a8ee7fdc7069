/* Chooses which of an edge's consumers, its lanes, get each record of a batch. */
#ifndef SKINK_TASK_PARTITIONER_H
#define SKINK_TASK_PARTITIONER_H

#include "graph/job_graph.h"
#include "record/key.h"
#include "task/batch.h"

struct op_input;
struct task;

/* The indices of one lane's records, in their order. */
struct picks {
    const uint16_t *items;
    size_t count;
};

struct partitioner {
    struct picks *picks; /* by lane */

    struct task *task;
    const skink_type *type;
    uint32_t kind;
    size_t lane_count;
    size_t next_lane;
    uint32_t *lanes;  /* by record */
    uint16_t *sorted; /* what the picks point into */

    struct key_selector key;
    struct key *keys;
    uint64_t *hashes;
    struct key_scratch key_scratch;
    skink_fn custom;
    uint64_t dice;
};

int partitioner_init(struct partitioner *self, struct task *task, const graph_edge *edge,
                     const skink_type *type, size_t lane_count, struct error *error);
void partitioner_free(struct partitioner *self);

/* Sets the picks. `partials` is NULL for the edge's own records. A job's partitioner may fail the
 * task. */
void partitioner_sort(struct partitioner *self, const struct batch *batch,
                      const struct op_input *partials);

#endif
