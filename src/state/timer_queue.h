/*
 * What is due when. It is an index and not the truth: timers and windows are keyed state, from
 * which their operator fills the queue again after a restore. So nothing is ever taken out early,
 * and whoever gets an item checks with the key's state whether it still means anything.
 *
 * Items of one millisecond share a bucket, so that the heap stays small and firing can prefetch.
 */
#ifndef SKINK_STATE_TIMER_QUEUE_H
#define SKINK_STATE_TIMER_QUEUE_H

#include "state/key_table.h"

struct timer_item {
    struct key_entry *entry; /* may have been freed, or reused */
    int64_t detail;          /* for the operator */
};

/* All zeroes is an empty queue. */
struct timer_queue {
    struct timer_bucket *by_time;
    struct timer_bucket *recent;
    struct buffer heap; /* of struct timer_bucket * */
    size_t count;       /* of items */
    size_t item_bytes;  /* that the buckets have room for */
};

void timer_queue_add(struct timer_queue *queue, int64_t time, struct timer_item item);

/* The earliest time. False if the queue is empty. */
bool timer_queue_peek(const struct timer_queue *queue, int64_t *time);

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
