/* What passes from one operator of a chain to the next. */
#ifndef SKINK_TASK_BATCH_H
#define SKINK_TASK_BATCH_H

#include <skink/abi.h>

/* Few enough to stay in the cache from operator to operator, and enough to pay for the calls. */
enum { BATCH_RECORDS_MAX = 512 };

/* A list of stretches of memory that stay unchanged for as long as a batch is being processed. */
struct lasting {
    const void *base;
    size_t size;
    const struct lasting *next;
};

struct batch {
    const char *records;
    const int64_t *timestamps; /* one per record, never NULL */
    size_t count;
    const struct lasting *lasting; /* where its slices are likely to lie; may be NULL */
};

/*
 * An operator's input, or an output to other tasks. Watermarks never fall. An idle sender holds
 * no watermark back, until it says otherwise.
 */
struct receiver {
    void (*take)(struct receiver *receiver, const struct batch *batch);
    void (*watermark)(struct receiver *receiver, int64_t ms, bool idle);
};

#endif
