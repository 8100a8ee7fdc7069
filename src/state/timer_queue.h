/*
 * What is due when. It is an index and not the truth: timers and windows are keyed state, from
 * which their operator fills the queue again after a restore. So nothing is ever taken out early,
 * and whoever gets an item checks with the key's state whether it still means anything.
 *
 * It is a hierarchy of timer wheels. An item costs the same however many there are and however
 * their times are spread, and memory is only ever read and written in runs.
 */
#ifndef SKINK_STATE_TIMER_QUEUE_H
#define SKINK_STATE_TIMER_QUEUE_H

#include "state/key_table.h"
#include "state/owned.h"

struct timer_item {
    struct key_entry *entry; /* may have been freed, or reused */
    int64_t detail;          /* for the operator */
};

/* All zeroes is an empty queue. */
struct timer_queue {
    struct timer_wheels *wheels;
    struct pool chunks;
    struct slice overdue; /* a sorted list (sorted.h) of those that the wheels have turned past */
    size_t count;         /* of items */
    int64_t earliest;     /* if there is any */
};

void timer_queue_add(struct timer_queue *queue, int64_t time, struct timer_item item);

/* The earliest time. False if the queue is empty. */
static inline bool timer_queue_peek(const struct timer_queue *queue, int64_t *time)
{
    if (queue->count > 0)
        *time = queue->earliest;
    return queue->count > 0;
}

enum { TIMERS_AT_ONCE = 128 };

struct due_timers {
    int64_t time;
    size_t count;
    struct timer_item items[TIMERS_AT_ONCE];
};

/* Takes up to `most` items of the earliest time, oldest first, unless that is after `limit`. */
bool timer_queue_take(struct timer_queue *queue, int64_t limit, size_t most,
                      struct due_timers *due);

size_t timer_queue_memory(const struct timer_queue *queue);

/* Leaves it empty and usable. */
void timer_queue_free(struct timer_queue *queue);

#endif
