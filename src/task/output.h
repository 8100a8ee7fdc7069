/* One task's end of an outgoing edge: it partitions batches, and fills a parcel per channel. */
#ifndef SKINK_TASK_OUTPUT_H
#define SKINK_TASK_OUTPUT_H

#include "task/channel.h"
#include "task/operator.h"

struct output;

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

/* Sends what is waiting, on the channels that have credit. `idle` says that the task has no input.
 */
void output_flush(struct output *output, bool idle);

/* Sends all that is waiting and then the event, on every channel. */
void output_broadcast(struct output *output, enum parcel_kind kind, uint64_t value);

/*
 * A consumer's kind may have an operator that gets the edge's records first, and sends fewer on. It
 * begins with this struct, and has no state: its `finish` hook has to let go of all that it holds.
 */
struct combiner {
    struct op op;
    struct output *output;
};

/* For a combiner. Each consumer says with its credit whether it does, so an older one gets none. */
bool output_takes_partials(const struct output *output);

/* `partials` describes the batch, or is NULL for the edge's own records. */
void output_send(struct output *output, const struct batch *batch, const struct op_input *partials);
void output_set_watermark(struct output *output, int64_t ms, bool idle);

#endif
