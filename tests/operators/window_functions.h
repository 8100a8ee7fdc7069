/* The functions that the window tests apply. Each result depends on all that it was given. */
#ifndef SKINK_TESTS_OPERATORS_WINDOW_FUNCTIONS_H
#define SKINK_TESTS_OPERATORS_WINDOW_FUNCTIONS_H

#include "record/compare.h"
#include "tests/operators/events.h"
#include "tests/operators/window_model.h"

SKINK_RECORD(digest, (int64_t, count), (uint64_t, hash));
SKINK_RECORD(noted_digest, (digest, digest), (skink_str, longest));
SKINK_RECORD(outcome, (int64_t, start), (int64_t, end), (noted_digest, of));

static uint64_t hash_of(const event *in)
{
    return record_hash(skink_type_of(event), in);
}

/* ---- In order ---- */

static void add_in_order(digest *acc, const event *in)
{
    *acc = (digest){acc->count + 1, acc->hash * 31 + hash_of(in)};
}

static void emit_digest(skink_ctx *ctx, const digest *acc, skink_out(outcome) out)
{
    skink_window window = skink_current_window(ctx);

    skink_emit(out, window.start_ms, window.end_ms, {.digest = *acc});
}
SKINK_AGGREGATE(in_order, event, digest, outcome, add_in_order, NULL, emit_digest);

static void both_sides(skink_ctx *ctx, const event *a, size_t a_count, const event *b,
                       size_t b_count, skink_out(outcome) out)
{
    digest acc = {0};

    for (size_t i = 0; i < a_count + b_count; i++)
        add_in_order(&acc, i < a_count ? &a[i] : &b[i - a_count]);
    acc.count += 1000 * (int64_t)b_count;
    emit_digest(ctx, &acc, out);
}
SKINK_CO_GROUP(both_sides, event, event, outcome);

static void pair(skink_ctx *ctx, const event *a, const event *b, skink_out(outcome) out)
{
    both_sides(ctx, a, 1, b, 1, out);
}
SKINK_JOIN(pair, event, event, outcome);

static void whole(skink_ctx *ctx, const event *records, size_t count, skink_out(outcome) out)
{
    both_sides(ctx, records, count, NULL, 0, out);
}
SKINK_WINDOW(whole, event, outcome);

static void with_key(skink_ctx *ctx, const event *records, size_t count, skink_out(outcome) out)
{
    const place own = place_of(records);

    if (!record_equal(skink_type_of(place), skink_key(ctx, place), &own))
        skink_fail(ctx, "the key is not that of the records");
    whole(ctx, records, count, out);
}
SKINK_WINDOW(with_key, event, outcome, .key = skink_type_of(place));

/* It has the name of the operator's own state. */
SKINK_VALUE_STATE(windows, int64_t);

static void with_state(skink_ctx *ctx, const event *records, size_t count, skink_out(outcome) out)
{
    if (++*skink_state_edit(ctx, windows) != 1)
        skink_fail(ctx, "state that was cleared is back");
    skink_state_clear(ctx, windows);
    whole(ctx, records, count, out);
}
SKINK_WINDOW(with_state, event, outcome, .state = {&windows});

static void first_and_last(event *acc, const event *in)
{
    acc->value += in->value;
    acc->note = in->note;
}
SKINK_REDUCE(first_and_last, event);

/* ---- In any order ---- */

static void merge_flat(digest *acc, const digest *other)
{
    *acc = (digest){acc->count + other->count, acc->hash + other->hash};
}

static void add_flat(digest *acc, const event *in)
{
    merge_flat(acc, &(digest){1, hash_of(in)});
}
SKINK_AGGREGATE(flat, event, digest, outcome, add_flat, merge_flat, emit_digest);

static void merge_noted(noted_digest *acc, const noted_digest *other)
{
    skink_str a = acc->longest, b = other->longest;

    merge_flat(&acc->digest, &other->digest);
    if (b.len > a.len || (b.len == a.len && b.len > 0 && memcmp(b.ptr, a.ptr, b.len) > 0))
        acc->longest = b;
}

static void add_noted(noted_digest *acc, const event *in)
{
    merge_noted(acc, &(noted_digest){{1, hash_of(in)}, in->note});
}

static void emit_noted(skink_ctx *ctx, const noted_digest *acc, skink_out(outcome) out)
{
    skink_window window = skink_current_window(ctx);

    skink_emit(out, window.start_ms, window.end_ms, *acc);
}
SKINK_AGGREGATE(noted, event, noted_digest, outcome, add_noted, merge_noted, emit_noted);

/* ---- Gaps, deltas and a trigger ---- */

static int64_t gap(const event *in)
{
    return gap_for(in->value);
}
SKINK_GAP(gap, event);

static double delta(const event *earlier, const event *later)
{
    return delta_for(earlier->value, later->value);
}
SKINK_DELTA(delta, event);

static skink_firing moody_record(skink_ctx *ctx, noted_digest *state, const event *in)
{
    struct trigger_move move = move_for(state->digest.count, in->value);
    int64_t end = skink_current_window(ctx).end_ms;

    add_noted(state, in);
    if (move.await_end)
        skink_timer_set(ctx, *skink_params(ctx, int64_t), end == INT64_MAX ? end : end - 1);
    if (move.await_soon)
        skink_timer_set(ctx, SKINK_EVENT_TIME, skink_timestamp(ctx) + SOON_MS);
    if (move.cancel_soon)
        skink_timer_cancel(ctx, SKINK_EVENT_TIME, skink_timestamp(ctx) + SOON_MS);
    return move.firing;
}

static skink_firing moody_timer(skink_ctx *ctx, noted_digest *state, skink_timer timer)
{
    (void)ctx, (void)timer;
    return state->digest.count > 0 ? SKINK_FIRE : SKINK_CONTINUE;
}
SKINK_TRIGGER(moody, event, noted_digest, moody_record, moody_timer, merge_noted,
              .params = skink_type_of(int64_t));

#endif
