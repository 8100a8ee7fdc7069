/*
 * The way from an iteration's tail back to its head, which are the same subtask of the same slot.
 * It has no credit and no bound, so a loop cannot deadlock; the head takes new input only while
 * little is waiting here. Both ends may be on different threads.
 *
 * Jams: one head's input may pile up at another head. So a head with much waiting sends word of it
 * round, and again when that is over. Tasks pass on whether any of their channels is jammed, and a
 * head takes no new input while its tail says so.
 *
 * Checkpoints: the head stops taking when it sends a barrier, and goes on when that has come round
 * to the tail. All that is in the loop is then here, and becomes the tail's state.
 *
 * The end: once its input has ended, each head sends probes round, one at a time, which say
 * whether it has emitted since the last. Tasks join the probes of their channels. When one comes
 * back saying that no head has, the loop is empty. The heads then end event time, and probe until
 * it is empty again.
 */
#ifndef SKINK_TASK_FEEDBACK_H
#define SKINK_TASK_FEEDBACK_H

#include "task/mailbox.h"

struct probe {
    uint64_t round; /* from 1; 0 is no probe */
    bool active;
};

struct jam {
    bool is_on, was_on; /* now, and as last passed on */
    uint64_t round;     /* of the last probe that was passed on */
};

/* Some records, as one block that begins with this. */
struct feedback_chunk {
    skink_bytes records; /* an array, and its count */
    skink_bytes timestamps;
};

struct feedback_item {
    struct feedback_chunk *chunk; /* or NULL, for a probe */
    size_t size;
    struct probe probe;
    struct feedback_item *prev, *next;
};

struct feedback {
    struct mailbox *head;
    atomic_bool is_jammed;

    pthread_mutex_t lock; /* guards the rest */
    struct feedback_item *items;
    size_t size;
    uint64_t sent, returned; /* the last checkpoints of the head and of the tail */
};

void feedback_init(struct feedback *feedback, struct mailbox *head);
void feedback_free(struct feedback *feedback);

/* Takes the chunk. */
void feedback_put(struct feedback *feedback, struct feedback_item item);

/* The oldest item, unless a barrier is on its way round. `*left` is the size of what remains. */
bool feedback_take(struct feedback *feedback, struct feedback_item *item, size_t *left);

void feedback_set_jammed(struct feedback *feedback, bool is_jammed);

void feedback_barrier_sent(struct feedback *feedback, uint64_t checkpoint);

/* Shows each chunk, and lets the head go on. */
void feedback_barrier_returned(struct feedback *feedback, uint64_t checkpoint,
                               void (*visit)(void *arg, const struct feedback_chunk *chunk),
                               void *arg);

#endif
