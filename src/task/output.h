/* One task's end of an outgoing edge: it partitions batches, and fills a parcel per channel. */
#ifndef SKINK_TASK_OUTPUT_H
#define SKINK_TASK_OUTPUT_H

#include "graph/job_graph.h"
#include "task/batch.h"
#include "task/channel.h"

struct output;
struct task;

/* `channels` lead to the edge's consumers, in order, and are borrowed. */
struct output *output_new(struct task *task, const graph_edge *edge, const skink_type *type,
                          struct channel *const *channels, size_t count, struct error *error);
void output_free(struct output *output);

struct receiver *output_receiver(struct output *output);

/*
 * Whether each channel has credit left. If not, the task should take no more input. What it is
 * in the middle of may overdraw; past a second window, the task waits inside the receiver.
 */
bool output_has_credit(struct output *output);

/* Sends what is waiting, on the channels that have credit. */
void output_flush(struct output *output);

/* Sends all that is waiting and then the event, on every channel. */
void output_broadcast(struct output *output, enum parcel_kind kind, uint64_t value);

#endif
