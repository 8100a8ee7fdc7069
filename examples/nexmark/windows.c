/* The queries that count or rank the bids of a stretch of time. */
#include "nexmark.h"

SKINK_RECORD(vote, (int64_t, id));

static void vote_for_auction(skink_ctx *ctx, const bid *in, vote *out)
{
    (void)ctx;
    out->id = in->auction;
}
SKINK_MAP(vote_for_auction, bid, vote);

static void vote_for_bidder(skink_ctx *ctx, const bid *in, vote *out)
{
    (void)ctx;
    out->id = in->bidder;
}
SKINK_MAP(vote_for_bidder, bid, vote);

static void add_vote(int64_t *count, const vote *in)
{
    (void)in;
    ++*count;
}

static void add_count(int64_t *count, const int64_t *more)
{
    *count += *more;
}

static void emit_tally(skink_ctx *ctx, const int64_t *count, skink_out(tally) out)
{
    skink_window window = skink_current_window(ctx);

    skink_emit(out, *skink_key(ctx, int64_t), *count, window.start_ms, window.end_ms);
}
SKINK_AGGREGATE(count_votes, vote, int64_t, tally, add_vote, add_count, emit_tally,
                .key = skink_type_of(int64_t));

/*
 * For a function whose key stands for one window, and that keeps all records with the best score
 * until the window ends. Says whether this score is below the best so far, equal to it, or above.
 */
SKINK_VALUE_STATE(best, int64_t);

static inline int compare_with_best(skink_ctx *ctx, int64_t score, int64_t end_ms)
{
    const int64_t *so_far = skink_state_get(ctx, best);

    if (so_far != NULL && score <= *so_far)
        return score < *so_far ? -1 : 0;
    if (so_far == NULL)
        skink_timer_set(ctx, SKINK_EVENT_TIME, end_ms - 1);
    skink_state_put(ctx, best, &score);
    return 1;
}

/* ---- q5: the auctions with the most bids in each sliding window ---- */

SKINK_LIST_STATE(hottest, tally);

static void keep_hottest(skink_ctx *ctx, const tally *in, skink_out(tally) out)
{
    int rank = compare_with_best(ctx, in->bids, in->end);

    (void)out;
    if (rank > 0)
        skink_state_clear(ctx, hottest);
    if (rank >= 0)
        skink_state_add(ctx, hottest, in);
}

static void emit_hottest(skink_ctx *ctx, skink_timer timer, skink_out(tally) out)
{
    const tally *kept;

    (void)timer;
    for (size_t i = 0; (kept = skink_state_at(ctx, hottest, i)) != NULL; i++)
        skink_forward(out, kept);
    skink_state_clear(ctx, hottest);
    skink_state_clear(ctx, best);
}
SKINK_PROCESS(keep_hottest, tally, tally, emit_hottest, .state = {&best, &hottest});

void q5(const struct market *market, const struct output *output)
{
    skink_keyed(vote) votes = skink_key_by(skink_map(bids(market), vote_for_auction), id);
    skink_stream(tally) tallies =
        skink_aggregate(skink_slide(votes, WINDOW_MS, SKINK_SECONDS(2)), count_votes);

    put_tallies(skink_process(skink_key_by(tallies, end), keep_hottest), output);
}

/* ---- q7: the highest bids of each window ---- */

/* A window's bids compete in this many heats, which subtasks share, and the winners in a final. */
enum { HEATS = 127 };

static int64_t final_of(const offer *in)
{
    return in->time - in->time % WINDOW_MS + WINDOW_MS;
}
SKINK_KEY(final_of, offer, int64_t);

static int64_t heat_of(const offer *in)
{
    return final_of(in) + in->auction % HEATS;
}
SKINK_KEY(heat_of, offer, int64_t);

SKINK_LIST_STATE(highest, offer);

static void keep_highest(skink_ctx *ctx, const offer *in, skink_out(offer) out)
{
    int rank = compare_with_best(ctx, in->price, final_of(in));

    (void)out;
    if (rank > 0)
        skink_state_clear(ctx, highest);
    if (rank >= 0)
        skink_state_add(ctx, highest, in);
}

static void emit_highest(skink_ctx *ctx, skink_timer timer, skink_out(offer) out)
{
    const offer *kept;

    (void)timer;
    for (size_t i = 0; (kept = skink_state_at(ctx, highest, i)) != NULL; i++)
        skink_forward(out, kept);
    skink_state_clear(ctx, highest);
    skink_state_clear(ctx, best);
}
SKINK_PROCESS(keep_highest, offer, offer, emit_highest, .state = {&best, &highest});

void q7(const struct market *market, const struct output *output)
{
    skink_stream(offer) finalists =
        skink_process(skink_key_with(offers(market), heat_of), keep_highest);

    put_offers(skink_process(skink_key_with(finalists, final_of), keep_highest), output);
}

/* ---- q11: the bids in each session of a bidder ---- */

static skink_keyed(vote) by_bidder(const struct market *market)
{
    return skink_key_by(skink_map(bids(market), vote_for_bidder), id);
}

void q11(const struct market *market, const struct output *output)
{
    put_tallies(skink_aggregate(skink_session(by_bidder(market), WINDOW_MS), count_votes), output);
}

/* ---- q12: the bids of a bidder in each window of processing time ---- */

/*
 * skink_tumble would drop the windows that are open when the input ends, as Flink does. So each
 * window here has a second timer at the end of event time, and every bid is counted.
 */
SKINK_VALUE_STATE(current, tally);

static void close_window(skink_ctx *ctx, skink_timer timer, skink_out(tally) out)
{
    const tally *done = skink_state_edit(ctx, current);

    skink_forward(out, done);
    if (timer.clock == SKINK_EVENT_TIME)
        skink_timer_cancel(ctx, SKINK_PROCESSING_TIME, done->end - 1);
    else
        skink_timer_cancel(ctx, SKINK_EVENT_TIME, INT64_MAX);
    skink_state_clear(ctx, current);
}

static void count_by_clock(skink_ctx *ctx, const vote *in, skink_out(tally) out)
{
    tally *open = skink_state_edit(ctx, current);

    (void)out;
    if (open->bids++ == 0) {
        int64_t start = skink_processing_time(ctx) / WINDOW_MS * WINDOW_MS;

        *open = (tally){in->id, 1, start, start + WINDOW_MS};
        skink_timer_set(ctx, SKINK_PROCESSING_TIME, start + WINDOW_MS - 1);
        skink_timer_set(ctx, SKINK_EVENT_TIME, INT64_MAX);
    }
}
SKINK_PROCESS(count_by_clock, vote, tally, close_window, .state = {&current});

void q12(const struct market *market, const struct output *output)
{
    put_clocked_tallies(skink_process(by_bidder(market), count_by_clock), output);
}
