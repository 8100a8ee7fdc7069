/* For tail-latency: a histogram of delays that takes no new memory while it counts. */
#ifndef DELAYS_H
#define DELAYS_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NS_PER_SECOND = 1000000000, BUCKET_NS = 10000, BUCKETS = 1 << 15, PAGE_BYTES = 4096 };

struct delays {
    uint64_t counts[BUCKETS]; /* the last one has all that are longer */
};

/* NULL without memory. */
static inline void *touched_zeroes(size_t size)
{
    char *block = calloc(1, size);

    for (size_t at = 0; block != NULL && at < size; at += PAGE_BYTES)
        ((volatile char *)block)[at] = 0;
    return block;
}

static inline void delays_add(struct delays *delays, int64_t ns)
{
    delays->counts[ns / BUCKET_NS < BUCKETS ? ns / BUCKET_NS : BUCKETS - 1]++;
}

/* A line for each bucket in use: the label, its upper bound in ns, and its count. */
static inline void delays_print(const struct delays *delays, const char *label, FILE *to)
{
    for (int64_t i = 0; i < BUCKETS; i++)
        if (delays->counts[i] > 0)
            fprintf(to, "%s %" PRId64 " %" PRIu64 "\n", label, (i + 1) * BUCKET_NS,
                    delays->counts[i]);
}

#endif
