/*
 * The way from one subtask to another, as far as this worker sees it.
 *
 * The consumer grants credit: a running total of what the producer may have sent. Whatever is sent
 * is accepted, so a channel that is slow or blocked by a barrier never holds up a connection that
 * it shares with others.
 */
#ifndef SKINK_TASK_CHANNEL_H
#define SKINK_TASK_CHANNEL_H

#include "graph/job_graph.h"
#include "task/mailbox.h"

enum {
    /* Until its consumer has measured its own pace, a channel holds one step of its producer. */
    CHANNEL_FIRST_WINDOW = 1,

    /* A window is smaller only at the start, or if each record takes its consumer very long. */
    CHANNEL_NARROW_WINDOW = 1 << 10,
};

struct channel {
    channel_id id;
    const graph_edge *edge;
    struct mailbox *producer; /* either is NULL if that end is in another worker */
    struct mailbox *consumer;
    struct peer *peer; /* that worker */
    size_t lane;       /* its place among the consumer's inputs */
    _Atomic uint64_t credit;
    _Atomic uint64_t window;
    _Atomic bool takes_partials;
};

/* Takes the parcel towards its channel's consumer, or a credit towards the producer. */
void channel_send(struct parcel *parcel);

/* The same for a list of one deployment's. Those for other workers cost the loop one wake-up. */
void channel_send_all(struct parcel *list);

/* Whether this worker has the end for which the parcel is meant. */
bool channel_can_deliver(const struct parcel *parcel);

#endif
