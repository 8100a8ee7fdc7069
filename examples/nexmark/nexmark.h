/* What the queries of Nexmark.so share. docs/examples.md says what each one gives. */
#ifndef NEXMARK_H
#define NEXMARK_H

#include "events.h"

#define WINDOW_MS SKINK_SECONDS(10)

/* ---- Input ---- */

SKINK_RECORD(event_round, (int64_t, number), (int64_t, time));

/* All three kinds of event are made from the one stream of rounds, which keeps them in step. */
struct market {
    skink_stream(event_round) rounds;
    const world *world;
};

/* `events` may be SKINK_ENDLESS, and `per_second` 0 for as fast as can be. */
struct market market_open(skink_env *env, const world *w, int64_t events, double per_second);

skink_stream(person) people(const struct market *market);
skink_stream(auction) auctions(const struct market *market);
skink_stream(bid) bids(const struct market *market);

/* ---- Results ---- */

SKINK_RECORD(offer, (int64_t, auction), (int64_t, bidder), (int64_t, price), (int64_t, time),
             (skink_str, extra));
SKINK_RECORD(quote, (int64_t, auction), (int64_t, price));
SKINK_RECORD(listing, (skink_str, name), (skink_str, city), (skink_str, state), (int64_t, auction));
SKINK_RECORD(mean_price, (int64_t, category), (int64_t, until), (int64_t, sold), (int64_t, mean));
SKINK_RECORD(newcomer, (int64_t, id), (skink_str, name), (int64_t, start));

/* The bids of an auction or of a bidder in a window. */
SKINK_RECORD(tally, (int64_t, id), (int64_t, bids), (int64_t, start), (int64_t, end));

/* Where results go: to files, into a digest, or else to the terminal. */
struct output {
    const char *folder;
    bool digest;
};

void put_offers(skink_stream(offer) results, const struct output *output);
void put_quotes(skink_stream(quote) results, const struct output *output);
void put_listings(skink_stream(listing) results, const struct output *output);
void put_mean_prices(skink_stream(mean_price) results, const struct output *output);
void put_newcomers(skink_stream(newcomer) results, const struct output *output);
void put_tallies(skink_stream(tally) results, const struct output *output);

/* The same, with a digest that does not depend on where the windows were cut. */
void put_clocked_tallies(skink_stream(tally) results, const struct output *output);

/* ---- Queries ---- */

typedef void query_fn(const struct market *market, const struct output *output);

query_fn q0, q1, q2, q3, q4, q5, q7, q8, q11, q12;

/* Each bid without its channel and address. */
skink_stream(offer) offers(const struct market *market);

#endif
