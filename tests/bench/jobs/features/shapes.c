/* Records and keys of each shape, through a keyed exchange and into a count for each key. */
#include <stdlib.h>
#include <string.h>

#include "features.h"

SKINK_VALUE_STATE(seen, int64_t);

/* make_T turns an event into a T, from which `value` gets the event's value back. */
#define SHAPE(T, value, ...)                                                                    \
    static void count_##T(skink_ctx *ctx, const T *in, int64_t *out)                            \
    {                                                                                           \
        *out = ++*skink_state_edit(ctx, seen) + (int64_t)(value);                               \
    }                                                                                           \
    SKINK_MAP(count_##T, T, int64_t, .state = {&seen});                                         \
    CASE(as_##T, skink_map(skink_key_by(skink_flat_map(in, make_##T, WITH(size)), __VA_ARGS__), \
                           count_##T))

static MODEL(rank_and_value, ++key->count + in->value);

/* A name of `size` bytes, from 5 to 64, that ends in the number. */
static skink_str name_of(char room[64], int64_t number, int64_t size)
{
    memset(room, 'k', 64);
    for (int64_t i = 0; i < 5; i++)
        room[size - 1 - i] = (char)('a' + (number >> 4 * i & 15));
    return (skink_str){room, (size_t)size};
}

SKINK_ARRAY(three_bytes, uint8_t, 3);
SKINK_ARRAY(seven_bytes, uint8_t, 7);
SKINK_RECORD(tiny, (three_bytes, key), (seven_bytes, rest));

static void make_tiny(skink_ctx *ctx, const event *in, skink_out(tiny) out)
{
    (void)ctx;
    skink_emit(out, {{(uint8_t)in->key, (uint8_t)(in->key >> 8), (uint8_t)(in->key >> 16)}},
               {{(uint8_t)in->value, (uint8_t)(in->value >> 8)}});
}
SKINK_FLAT_MAP(make_tiny, event, tiny, TAKES_SIZE);
SHAPE(tiny, in->rest.items[0] + 256 * in->rest.items[1], key);

SKINK_RECORD(named, (skink_str, name), (int64_t, value));

static void make_named(skink_ctx *ctx, const event *in, skink_out(named) out)
{
    char room[64];

    skink_emit(out, name_of(room, in->key, size_of(ctx)), in->value);
}
SKINK_FLAT_MAP(make_named, event, named, TAKES_SIZE);
SHAPE(named, in->value, name);

SKINK_RECORD(paired, (int64_t, shop), (int32_t, shelf), (int64_t, value));

static void make_paired(skink_ctx *ctx, const event *in, skink_out(paired) out)
{
    (void)ctx;
    skink_emit(out, in->key / 100, (int32_t)(in->key % 100), in->value);
}
SKINK_FLAT_MAP(make_paired, event, paired, TAKES_SIZE);
SHAPE(paired, in->value, shop, shelf);

SKINK_RECORD(place, (skink_str, city), (int32_t, zip));
SKINK_LIST(labels, skink_str);
SKINK_OPTIONAL(maybe_score, double);
SKINK_RECORD(nested, (place, home), (labels, tags), (maybe_score, score));

static void make_nested(skink_ctx *ctx, const event *in, skink_out(nested) out)
{
    char room[64];
    const skink_str city = name_of(room, in->key / 100, size_of(ctx));
    const skink_str tags[] = {{room, 4}, {room, 7}, city};

    skink_emit(out, {city, (int32_t)(in->key % 100)}, {tags, 3}, {(double)in->value, true});
}
SKINK_FLAT_MAP(make_nested, event, nested, TAKES_SIZE);
SHAPE(nested, in->score.value, home.city, home.zip);

SKINK_RECORD(blob, (int64_t, key), (skink_bytes, bytes));

static void *open_room(skink_ctx *ctx)
{
    return calloc(1, (size_t)size_of(ctx));
}

static void make_blob(skink_ctx *ctx, const event *in, skink_out(blob) out)
{
    uint8_t *room = skink_local(ctx);

    room[0] = (uint8_t)in->value;
    room[size_of(ctx) - 1] = (uint8_t)(in->value >> 8);
    skink_emit(out, in->key, {room, (size_t)size_of(ctx)});
}
SKINK_FLAT_MAP(make_blob, event, blob, TAKES_SIZE, .open = open_room, .close = free);

static int64_t value_in(const blob *in)
{
    return in->bytes.ptr[0] + 256 * in->bytes.ptr[in->bytes.len - 1];
}
SHAPE(blob, value_in(in), key);

/* ---- Large records that operators hold ---- */

SKINK_VALUE_STATE(latest, blob);

static void keep_blob(skink_ctx *ctx, const blob *in, int64_t *out)
{
    skink_state_put(ctx, latest, in);
    *out = value_in(skink_state_get(ctx, latest));
}
SKINK_MAP(keep_blob, blob, int64_t, .state = {&latest});

static void each_blob(skink_ctx *ctx, const blob *in, size_t count, skink_out(int64_t) out)
{
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        skink_emit(out, value_in(&in[i]));
}
SKINK_WINDOW(each_blob, blob, int64_t);

static void ask_for_blob(skink_ctx *ctx, const blob *in, skink_promise(int64_t) promise)
{
    (void)ctx;
    skink_resolve(promise, value_in(in));
}
SKINK_ASYNC(ask_for_blob, blob, int64_t);

#define BLOBS skink_flat_map(in, make_blob, WITH(size))

CASE(blobs_in_state, skink_map(skink_key_by(BLOBS, key), keep_blob));
CASE(blobs_in_windows, skink_apply(skink_count_window(skink_key_by(BLOBS, key), 1), each_blob));
CASE(blobs_in_flight, skink_async(BLOBS, ask_for_blob));

/* Inside one worker, and between two TaskManagers. */
#define BOTH_WAYS(name, build, near, far, ...)                                            \
    {name, build, rank_and_value, near, __VA_ARGS__, .parallel_source = true},            \
    {                                                                                     \
        name "-remote", build, rank_and_value, far, __VA_ARGS__, .parallel_source = true, \
                                                                 .remote = true           \
    }

const struct feature shape_features[] = {
    BOTH_WAYS("record-10-bytes", as_tiny, 20 * MILLION, 10 * MILLION, 0),
    BOTH_WAYS("record-nested", as_nested, 6 * MILLION, 4 * MILLION, 10),
    BOTH_WAYS("record-1-mb", as_blob, 4000, 2000, MILLION),
    BOTH_WAYS("key-string", as_named, 20 * MILLION, 12 * MILLION, 10),
    BOTH_WAYS("key-long-string", as_named, 12 * MILLION, 8 * MILLION, 40),
    BOTH_WAYS("key-composite", as_paired, 20 * MILLION, 12 * MILLION, 0),
    BOTH_WAYS("key-skewed-string", as_named, 20 * MILLION, 12 * MILLION, 10, .spread = SKEWED),
    {"record-1-mb-in-state", blobs_in_state, its_value, .events = 3000, MILLION, 16,
     .parallel_source = true},
    {"record-1-mb-in-window", blobs_in_windows, its_value, .events = 3000, MILLION, 16,
     .parallel_source = true},
    {"record-1-mb-async", blobs_in_flight, its_value, .events = 3000, MILLION,
     .parallel_source = true},
    {0},
};
