/*
 * One clock's index of timers (timer_queue.h), for either backend. With a cache an item keeps its
 * key, since its entry may be evicted, and when there are too many in memory they move to the
 * store. Items of one time still come out in the order in which they went in.
 */
#ifndef SKINK_STATE_TIMERS_H
#define SKINK_STATE_TIMERS_H

#include "state/backend.h"
#include "state/timer_queue.h"

/* Whoever makes one sets the first two members. */
struct timers {
    struct backend *backend;
    uint8_t clock;

    struct timer_queue queue;
    size_t spilled; /* items; they are older than those in the queue */
    struct pool keys;
    uint64_t rows_made;

    /* The earliest rows have left the store again, and are here. There is one, if any is spilled.
     */
    struct buffer rows;
    size_t rows_taken;
    struct arena row_bytes;
};

void timers_add_by_key(struct timers *timers, int64_t time, struct timer_item item);

static inline void timers_add(struct timers *timers, int64_t time, struct timer_item item)
{
    if (timers->backend->cache != NULL)
        timers_add_by_key(timers, time, item);
    else
        timer_queue_add(&timers->queue, time, item);
}

static inline size_t timers_count(const struct timers *timers)
{
    return timers->queue.count + timers->spilled;
}

/* The earliest time. False if there is none. */
bool timers_peek(const struct timers *timers, int64_t *time);

/* As timer_queue_take. The items' entries count as selected, and as changed. */
bool timers_take(struct timers *timers, int64_t limit, struct due_timers *due);

size_t timers_memory(const struct timers *timers);

/* Both leave it empty. Only the first is for one that will be used again. */
void timers_clear(struct timers *timers);
void timers_free(struct timers *timers);

#endif
