/*
 * A task's input. It turns the parcels of all channels into batches and one watermark, aligns
 * barriers, and grants credit at the pace at which the task gets through its input.
 */
#ifndef SKINK_TASK_INPUT_GATE_H
#define SKINK_TASK_INPUT_GATE_H

#include "task/channel.h"

struct input_gate;
struct task;

enum gate_event {
    GATE_EMPTY,   /* nothing can be done until more parcels come */
    GATE_WORKED,  /* a batch or a watermark went to the receiver */
    GATE_ALIGNED, /* every channel has delivered the expected barrier */
    GATE_ENDED,   /* every channel has ended */
};

/* Leads the task's input channels to its first operator. */
struct input_gate *input_gate_new(struct task *task);
void input_gate_free(struct input_gate *gate);

/* The credit that it has granted, which bounds the parcels on their way to it. */
size_t input_gate_memory(const struct input_gate *gate);

/* Takes a list of parcels. */
void input_gate_add(struct input_gate *gate, struct parcel *parcels);

/* Does about a millisecond of work at most, unless one record takes longer. */
enum gate_event input_gate_step(struct input_gate *gate);

/*
 * Comes before the checkpoint's first barrier. It ends any earlier alignment, which some channel
 * may skip; barriers of earlier checkpoints are dropped from now on.
 */
void input_gate_expect(struct input_gate *gate, const checkpoint_trigger *trigger);

int64_t input_gate_watermark(const struct input_gate *gate);

/* The watermark of each edge that leads to it. */
input_figures_list input_gate_measure(const struct input_gate *gate, struct arena *arena);

#endif
