/* The source. Skink counts the rounds, keeps the count in checkpoints, and deals them out. */
#include <stdlib.h>

#include "nexmark.h"

enum { WATERMARK_EVERY_MS = 200, WATERMARK_LAG_MS = 4000 };

static void make_round(skink_ctx *ctx, int64_t number, event_round *out)
{
    (void)ctx;
    *out = (event_round){number, time_of(number)};
}
SKINK_GENERATOR(make_round, event_round);

/* These follow event time, which may pass a thousand times as fast as the clock. */
static int64_t watermark_after(skink_ctx *ctx, const event_round *in)
{
    (void)ctx;
    return in->time - in->time % WATERMARK_EVERY_MS - WATERMARK_LAG_MS;
}
SKINK_WATERMARKS(watermark_after, event_round);

struct market market_open(skink_env *env, const world *w, int64_t events, double per_second)
{
    int64_t count = events > 0 ? (events - 1) / ROUND_EVENTS + 1 : events;
    skink_stream(event_round) rounds =
        skink_generate(env, make_round, count, .per_second = per_second / ROUND_EVENTS);

    return (struct market){
        skink_event_time(rounds, time, .watermarks = skink_watermarks(watermark_after)), w};
}

#define IN_WORLD(w) .params = skink_value(world, w->seed, w->letters, w->digits, w->coarse, w->fine)

static void make_person(skink_ctx *ctx, const event_round *in, person *out)
{
    *out = person_of(skink_params(ctx, world), in->number);
}
SKINK_MAP(make_person, event_round, person, .params = skink_type_of(world));

skink_stream(person) people(const struct market *market)
{
    return skink_map(market->rounds, make_person, IN_WORLD(market->world));
}

static void make_auctions(skink_ctx *ctx, const event_round *in, skink_out(auction) out)
{
    const world *w = skink_params(ctx, world);

    for (int64_t i = 0; i < ROUND_AUCTIONS; i++) {
        auction made = auction_of(w, in->number, i);

        skink_forward(out, &made);
    }
}
SKINK_FLAT_MAP(make_auctions, event_round, auction, .params = skink_type_of(world));

skink_stream(auction) auctions(const struct market *market)
{
    return skink_flat_map(market->rounds, make_auctions, IN_WORLD(market->world));
}

static void *open_draws(skink_ctx *ctx)
{
    struct draw *draws = malloc(DRAWS * sizeof *draws);

    if (draws != NULL)
        draws_init(draws, skink_params(ctx, world));
    else
        skink_fail(ctx, "out of memory");
    return draws;
}

static void make_bids(skink_ctx *ctx, const event_round *in, skink_out(bid) out)
{
    const struct bidding round = bidding_of(skink_params(ctx, world), skink_local(ctx), in->number);

    for (int64_t i = 0; i < ROUND_BIDS; i++) {
        bid made = bid_of(round, i);

        skink_forward(out, &made);
    }
}
SKINK_FLAT_MAP(make_bids, event_round, bid, .params = skink_type_of(world), .open = open_draws,
               .close = free);

skink_stream(bid) bids(const struct market *market)
{
    return skink_flat_map(market->rounds, make_bids, IN_WORLD(market->world));
}
