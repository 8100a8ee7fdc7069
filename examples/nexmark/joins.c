/* The queries that bring two kinds of event together. Each first drops what it does not need. */
#include "nexmark.h"

/* ---- q3: who sells in category 10, in three states ---- */

SKINK_RECORD(resident, (int64_t, id), (skink_str, name), (skink_str, city), (skink_str, state));
SKINK_RECORD(opening, (int64_t, seller), (int64_t, auction));

static void keep_local(skink_ctx *ctx, const person *in, skink_out(resident) out)
{
    static const skink_str wanted[] = {TEXT("OR"), TEXT("ID"), TEXT("CA")};

    (void)ctx;
    if (skink_str_equal(in->state, wanted[0]) || skink_str_equal(in->state, wanted[1]) ||
        skink_str_equal(in->state, wanted[2]))
        skink_emit(out, in->id, in->name, in->city, in->state);
}
SKINK_FLAT_MAP(keep_local, person, resident);

static void keep_category(skink_ctx *ctx, const auction *in, skink_out(opening) out)
{
    (void)ctx;
    if (in->category == 10)
        skink_emit(out, in->seller, in->id);
}
SKINK_FLAT_MAP(keep_category, auction, opening);

/* This join has no window, so its state grows for as long as it runs. */
SKINK_VALUE_STATE(seller, resident);
SKINK_LIST_STATE(unmatched, int64_t);

static void on_resident(skink_ctx *ctx, const resident *in, skink_out(listing) out)
{
    const int64_t *id;

    skink_state_put(ctx, seller, in);
    for (size_t i = 0; (id = skink_state_at(ctx, unmatched, i)) != NULL; i++)
        skink_emit(out, in->name, in->city, in->state, *id);
    skink_state_clear(ctx, unmatched);
}

static void on_opening(skink_ctx *ctx, const opening *in, skink_out(listing) out)
{
    const resident *known = skink_state_get(ctx, seller);

    if (known != NULL)
        skink_emit(out, known->name, known->city, known->state, in->auction);
    else
        skink_state_add(ctx, unmatched, &in->auction);
}
SKINK_CO_PROCESS(match_sellers, resident, opening, listing, on_resident, on_opening, NULL,
                 .state = {&seller, &unmatched});

void q3(const struct market *market, const struct output *output)
{
    skink_keyed(resident) locals = skink_key_by(skink_flat_map(people(market), keep_local), id);
    skink_keyed(opening) openings =
        skink_key_by(skink_flat_map(auctions(market), keep_category), seller);

    put_listings(skink_co_process(locals, openings, match_sellers), output);
}

/* ---- q4: the running mean of the winning prices in each category ---- */

/* An auction that is bid for before it exists opens within this time, or never. */
#define OPENS_WITHIN_MS SKINK_SECONDS(1)

SKINK_RECORD(lot, (int64_t, id), (int64_t, category), (int64_t, opens), (int64_t, expires));
SKINK_RECORD(timed_price, (int64_t, time), (int64_t, price));
SKINK_RECORD(contest, (lot, lot), (int64_t, highest));
SKINK_RECORD(takings, (int64_t, category), (int64_t, sold), (int64_t, sum));

static void to_lot(skink_ctx *ctx, const auction *in, lot *out)
{
    (void)ctx;
    *out = (lot){in->id, in->category, in->time, in->expires};
}
SKINK_MAP(to_lot, auction, lot);

static void to_quote(skink_ctx *ctx, const bid *in, quote *out)
{
    (void)ctx;
    *out = (quote){in->auction, in->price};
}
SKINK_MAP(to_quote, bid, quote);

/* Subtasks do not run in step, so a bid may get here before its auction. */
SKINK_VALUE_STATE(running, contest);
SKINK_LIST_STATE(early, timed_price);

static bool takes_lead(const contest *now, timed_price made)
{
    return made.price > now->highest && made.time >= now->lot.opens &&
           made.time <= now->lot.expires;
}

static void on_lot(skink_ctx *ctx, const lot *in, skink_out(takings) out)
{
    contest now = {*in, 0};
    const timed_price *made;

    (void)out;
    for (size_t i = 0; (made = skink_state_at(ctx, early, i)) != NULL; i++)
        if (takes_lead(&now, *made))
            now.highest = made->price;
    skink_state_clear(ctx, early);
    skink_state_put(ctx, running, &now);
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->expires);
}

static void on_quote(skink_ctx *ctx, const quote *in, skink_out(takings) out)
{
    const contest *now = skink_state_get(ctx, running);
    timed_price made = {skink_timestamp(ctx), in->price};

    (void)out;
    if (now == NULL) {
        if (skink_state_count(ctx, early) == 0)
            skink_timer_set(ctx, SKINK_EVENT_TIME, made.time + OPENS_WITHIN_MS);
        skink_state_add(ctx, early, &made);
    } else if (takes_lead(now, made)) {
        skink_state_edit(ctx, running)->highest = made.price;
    }
}

static void on_expiry(skink_ctx *ctx, skink_timer timer, skink_out(takings) out)
{
    const contest *now = skink_state_get(ctx, running);

    if (now == NULL) {
        skink_state_clear(ctx, early);
    } else if (timer.at_ms == now->lot.expires) {
        if (now->highest > 0)
            skink_emit(out, now->lot.category, 1, now->highest);
        skink_state_clear(ctx, running);
    }
}
SKINK_CO_PROCESS(find_winners, lot, quote, takings, on_lot, on_quote, on_expiry,
                 .state = {&running, &early});

static void add_takings(takings *total, const takings *more)
{
    total->sold += more->sold;
    total->sum += more->sum;
}
SKINK_REDUCE(add_takings, takings);

static void to_mean(skink_ctx *ctx, const takings *in, mean_price *out)
{
    *out = (mean_price){in->category, skink_timestamp(ctx) + 1, in->sold, in->sum / in->sold};
}
SKINK_MAP(to_mean, takings, mean_price);

/* A mean after each auction would depend on the order of arrival. One for each second does not. */
void q4(const struct market *market, const struct output *output)
{
    skink_keyed(lot) lots = skink_key_by(skink_map(auctions(market), to_lot), id);
    skink_keyed(quote) quotes = skink_key_by(skink_map(bids(market), to_quote), auction);
    skink_keyed(takings) won = skink_key_by(skink_co_process(lots, quotes, find_winners), category);
    skink_stream(takings) each_second =
        skink_reduce(skink_tumble(won, SKINK_SECONDS(1)), add_takings);
    skink_stream(takings) so_far = skink_reduce(skink_key_by(each_second, category), add_takings);

    put_mean_prices(skink_map(so_far, to_mean), output);
}

/* ---- q8: who registers and opens an auction in the same window ---- */

SKINK_RECORD(member, (int64_t, id), (skink_str, name));
SKINK_RECORD(vendor, (int64_t, id));

static void to_member(skink_ctx *ctx, const person *in, member *out)
{
    (void)ctx;
    *out = (member){in->id, in->name};
}
SKINK_MAP(to_member, person, member);

static void to_vendor(skink_ctx *ctx, const auction *in, vendor *out)
{
    (void)ctx;
    out->id = in->seller;
}
SKINK_MAP(to_vendor, auction, vendor);

static void if_both(skink_ctx *ctx, const member *members, size_t member_count,
                    const vendor *vendors, size_t vendor_count, skink_out(newcomer) out)
{
    (void)vendors;
    if (member_count > 0 && vendor_count > 0)
        skink_emit(out, members->id, members->name, skink_current_window(ctx).start_ms);
}
SKINK_CO_GROUP(if_both, member, vendor, newcomer);

void q8(const struct market *market, const struct output *output)
{
    skink_keyed(member) members = skink_key_by(skink_map(people(market), to_member), id);
    skink_keyed(vendor) vendors = skink_key_by(skink_map(auctions(market), to_vendor), id);

    put_newcomers(skink_co_group(skink_tumble(members, WINDOW_MS), vendors, if_both), output);
}
