/* The queries that look at one bid at a time. */
#include "nexmark.h"

/* ---- q0: every bid ---- */

static void to_offer(skink_ctx *ctx, const bid *in, offer *out)
{
    (void)ctx;
    *out = (offer){in->auction, in->bidder, in->price, in->time, in->extra};
}
SKINK_MAP(to_offer, bid, offer);

skink_stream(offer) offers(const struct market *market)
{
    return skink_map(bids(market), to_offer);
}

void q0(const struct market *market, const struct output *output)
{
    put_offers(offers(market), output);
}

/* ---- q1: every bid, in another currency ---- */

static void to_euros(skink_ctx *ctx, const bid *in, offer *out)
{
    (void)ctx;
    *out = (offer){in->auction, in->bidder, in->price * 908 / 1000, in->time, in->extra};
}
SKINK_MAP(to_euros, bid, offer);

void q1(const struct market *market, const struct output *output)
{
    put_offers(skink_map(bids(market), to_euros), output);
}

/* ---- q2: the bids for some auctions ---- */

static void quote_if_watched(skink_ctx *ctx, const bid *in, skink_out(quote) out)
{
    (void)ctx;
    if (in->auction % 123 == 0)
        skink_emit(out, in->auction, in->price);
}
SKINK_FLAT_MAP(quote_if_watched, bid, quote);

void q2(const struct market *market, const struct output *output)
{
    put_quotes(skink_flat_map(bids(market), quote_if_watched), output);
}
