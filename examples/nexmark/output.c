/*
 * Where results go. A digest is two accumulators, the number of results and the sum of their
 * hashes, so it does not depend on their order or on the subtask that got them.
 */
#include <stdlib.h>

#include "nexmark.h"

SKINK_ACCUMULATOR(result_count, SKINK_SUM, int64_t, .name = "count");
SKINK_ACCUMULATOR(result_sum, SKINK_SUM, int64_t, .name = "hashes");

/* What a subtask has not yet added to the accumulators. */
struct digest {
    int64_t count, sum;
};

static void *open_digest(skink_ctx *ctx)
{
    struct digest *digest = calloc(1, sizeof *digest);

    if (digest == NULL)
        skink_fail(ctx, "out of memory");
    return digest;
}

static void report(skink_ctx *ctx)
{
    struct digest *digest = skink_local(ctx);

    skink_accumulate(ctx, result_count, digest->count);
    skink_accumulate(ctx, result_sum, digest->sum);
    *digest = (struct digest){0};
}

static void report_for_checkpoint(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)checkpoint;
    report(ctx);
}

/* Counts a result that many times. A hash has 24 bits, which leaves the sum room. */
static inline void add(skink_ctx *ctx, int64_t times, uint64_t a, uint64_t b, uint64_t c,
                       uint64_t d)
{
    struct digest *digest = skink_local(ctx);

    digest->count += times;
    digest->sum += times * (int64_t)(mix(((a * 1000003 + b) * 1000003 + c) * 1000003 + d) >> 40);
}

/* The length of a text that is not empty, and its two ends. */
static inline uint64_t outline(skink_str text)
{
    return text.len << 16 | (uint64_t)text.ptr[0] << 8 | (uint64_t)text.ptr[text.len - 1];
}

/* Defines put_NAME. The last arguments are those of add, for the result `in`. */
#define OUTPUT(name, T, ...)                                                             \
    static void digest_##name(skink_ctx *ctx, const T *in)                               \
    {                                                                                    \
        add(ctx, __VA_ARGS__);                                                           \
    }                                                                                    \
    SKINK_SINK(digest_##name, T, .open = open_digest, .snapshot = report_for_checkpoint, \
               .finish = report, .close = free);                                         \
    void put_##name(skink_stream(T) results, const struct output *output)                \
    {                                                                                    \
        if (output->digest)                                                              \
            skink_add_sink(results, digest_##name);                                      \
        else if (output->folder != NULL)                                                 \
            skink_write_text(results, output->folder);                                   \
        else                                                                             \
            skink_print(results);                                                        \
    }

OUTPUT(offers, offer, 1, in->auction, in->bidder, in->price, in->time + (outline(in->extra) << 32))
OUTPUT(quotes, quote, 1, in->auction, in->price, 0, 0)
OUTPUT(listings, listing, 1, outline(in->name), outline(in->city), outline(in->state), in->auction)
OUTPUT(mean_prices, mean_price, 1, in->category, in->until, in->sold, in->mean)
OUTPUT(newcomers, newcomer, 1, in->id, outline(in->name), in->start, 0)
OUTPUT(tallies, tally, 1, in->id, in->bids, in->start, in->end)
OUTPUT(clocked_tallies, tally, in->bids, in->id, in->start % WINDOW_MS, in->end - in->start, 0)
