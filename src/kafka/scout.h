/* A source's second thread, for the calls that wait for a broker while the source is reading. */
#ifndef SKINK_KAFKA_SCOUT_H
#define SKINK_KAFKA_SCOUT_H

#include "kafka/partitions.h"

/* All zeroes may be stopped. */
struct scout {
    const struct subscription *subscription;
    partition_list *known; /* the thread's */
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t bell;
    partition_list *found; /* or NULL */
    bool is_nudged, is_stopping;
};

/* Takes the partitions that exist. Unless the source has an end, it looks for further ones. */
void scout_start_with(struct scout *self, const struct subscription *subscription,
                      partition_list *known);
void scout_stop(struct scout *self);

/* New partitions with their earliest offsets, to destroy; or NULL. The task is poked for them. */
partition_list *scout_take_found(struct scout *self);

/*
 * librdkafka 2.0 stops fetching when its queue is full, and looks again only after a second or
 * when the connection has something else to do. This gives it that.
 */
void scout_nudge(struct scout *self);

#endif
