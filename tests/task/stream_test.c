/* Records through operators without keys: each comes out once and whole, whatever happens. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/task/numbers.h"

enum { COUNT = 4000 };

static void triple(skink_ctx *ctx, const int64_t *n, int64_t *out)
{
    (void)ctx;
    *out = *n * 3;
}
SKINK_MAP(triple, int64_t, int64_t);

static bool is_even(skink_ctx *ctx, const int64_t *n)
{
    (void)ctx;
    return *n % 2 == 0;
}
SKINK_FILTER(is_even, int64_t);

SKINK_RECORD(copy, (int64_t, of), (int32_t, index));

/* Now and then, more than a batch from one record. */
static int32_t copies_of(int64_t n)
{
    return n % 1000 == 0 ? 1300 : (int32_t)(n % 4);
}

static void repeat(skink_ctx *ctx, const int64_t *n, skink_out(copy) out)
{
    (void)ctx;
    for (int32_t i = 0; i < copies_of(*n); i++)
        skink_emit(out, *n, i);
}
SKINK_FLAT_MAP(repeat, int64_t, copy);

SKINK_API int pipeline(skink_env *env);
int pipeline(skink_env *env)
{
    skink_stream(int64_t) even = skink_filter(skink_map(NUMBERS(env, COUNT), triple), is_even);

    skink_write_text(skink_flat_map(even, repeat), "out");
    return skink_execute(env, NULL);
}

static void map_filter_and_flat_map(void **state)
{
    struct buffer expected = {0};

    for (int64_t n = 0; n < COUNT; n += 2)
        for (int32_t i = 0; i < copies_of(3 * n); i++)
            buffer_printf(&expected, "(%" PRId64 ",%d)\n", 3 * n, i);
    assert_exactly_once(*state, "pipeline", &expected);
}

SKINK_API int diamond(skink_env *env);
int diamond(skink_env *env)
{
    skink_stream(int64_t) all = NUMBERS(env, COUNT);
    skink_stream(int64_t) few = skink_from_elements(env, int64_t, ((int64_t[]){-1, -2}), 2);
    skink_stream(int64_t) tripled = skink_map(all, triple, .parallelism = 4);
    skink_stream(int64_t) even = skink_filter(all, is_even);

    skink_write_text(skink_union(skink_union(tripled, few), skink_union(even, even)), "out",
                     .parallelism = 2);
    return skink_execute(env, NULL);
}

static void fan_out_union_and_a_source_that_ends_early(void **state)
{
    struct buffer expected = {0};

    buffer_printf(&expected, "-1\n-2\n");
    for (int n = 0; n < COUNT; n++) {
        buffer_printf(&expected, "%d\n", 3 * n);
        if (n % 2 == 0)
            buffer_printf(&expected, "%d\n%d\n", n, n);
    }
    assert_exactly_once(*state, "diamond", &expected);
}

/* ---- Slices ---- */

SKINK_RECORD(texts, (skink_str, stack), (skink_str, scratch), (skink_str, formatted),
             (skink_str, literal));

static void spell(skink_ctx *ctx, const int64_t *n, skink_out(texts) out)
{
    char stack[32], *scratch = skink_alloc(ctx, sizeof stack);

    for (int i = 0; i < 2; i++) {
        snprintf(stack, sizeof stack, "s%" PRId64 ".%d", *n, i);
        snprintf(scratch, sizeof stack, "A%" PRId64 ".%d", *n, i);
        skink_emit(out, skink_str_of(stack), skink_str_of(scratch),
                   skink_str_format(ctx, "f%" PRId64, *n), skink_str_of(i == 0 ? "l" : ""));
        memset(stack, '!', sizeof stack);
        memset(scratch, '!', sizeof stack);
    }
}
SKINK_FLAT_MAP(spell, int64_t, texts);

static void *new_buffer(skink_ctx *ctx)
{
    (void)ctx;
    return xmalloc(32);
}

static void shuffle_texts(skink_ctx *ctx, const texts *in, texts *out)
{
    char *reused = skink_local(ctx);

    memcpy(reused, in->stack.ptr, in->stack.len);
    *out = (texts){
        in->literal, in->formatted, skink_str_lower(ctx, in->scratch), {reused, in->stack.len}};
}
SKINK_MAP(shuffle_texts, texts, texts, .open = new_buffer, .close = free);

SKINK_API int borrowed(skink_env *env);
int borrowed(skink_env *env)
{
    skink_write_text(skink_map(skink_flat_map(NUMBERS(env, COUNT), spell), shuffle_texts), "out");
    return skink_execute(env, NULL);
}

static void slices_of_the_stack_and_of_reused_buffers_are_copied(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++)
        buffer_printf(&expected, "(l,f%d,a%d.0,s%d.0)\n(,f%d,a%d.1,s%d.1)\n", n, n, n, n, n, n);
    assert_exactly_once(*state, "borrowed", &expected);
}

SKINK_OPTIONAL(maybe_text, skink_str);
SKINK_LIST(weights, double);
SKINK_RECORD(part, (uint8_t, tag), (maybe_text, note), (weights, weights));
SKINK_LIST(parts, part);
SKINK_ARRAY(two_texts, skink_str, 2);
SKINK_RECORD(rich, (int64_t, n), (parts, parts), (two_texts, names));

/* All that the record points to lies in here. */
struct rich_parts {
    char text[24];
    double weights[3];
    part parts[4];
};

static rich rich_of(int64_t n, struct rich_parts *room)
{
    skink_str text = {room->text, (size_t)snprintf(room->text, sizeof room->text, "%" PRId64, n)};

    for (size_t i = 0; i < COUNT_OF(room->weights); i++)
        room->weights[i] = (double)n / (double)(i + 1);
    for (size_t i = 0; i < COUNT_OF(room->parts); i++)
        room->parts[i] = (part){(uint8_t)(n + i), {text, (n + i) % 2 == 0}, {room->weights, i}};
    return (rich){n, {room->parts, (size_t)n % 5}, {{text, {text.ptr, 1}}}};
}

static void enrich(skink_ctx *ctx, const int64_t *n, skink_out(rich) out)
{
    struct rich_parts room;
    rich record = rich_of(*n, &room);

    (void)ctx;
    skink_forward(out, &record);
    explicit_bzero(&room, sizeof room);
}
SKINK_FLAT_MAP(enrich, int64_t, rich);

static void pass_rich(skink_ctx *ctx, const rich *in, rich *out)
{
    (void)ctx;
    *out = *in;
}
SKINK_MAP(pass_rich, rich, rich);

static void check_rich(skink_ctx *ctx, const rich *found, int64_t *out)
{
    struct rich_parts room;
    rich expected = rich_of(found->n, &room);
    struct arena arena = {0};
    skink_bytes a = record_encode_in(skink_type_of(rich), found, &arena);
    skink_bytes b = record_encode_in(skink_type_of(rich), &expected, &arena);

    if (a.len != b.len || memcmp(a.ptr, b.ptr, a.len) != 0)
        skink_fail(ctx, "record %" PRId64 " has changed", found->n);
    arena_free(&arena);
    *out = found->n;
}
SKINK_MAP(check_rich, rich, int64_t);

SKINK_API int nested(skink_env *env);
int nested(skink_env *env)
{
    skink_stream(rich) made = skink_map(skink_flat_map(NUMBERS(env, COUNT), enrich), pass_rich);

    skink_write_text(skink_map(skink_key_by(made, names), check_rich), "out");
    return skink_execute(env, NULL);
}

static void expect_numbers(struct buffer *expected)
{
    for (int n = 0; n < COUNT; n++)
        buffer_printf(expected, "%d\n", n);
}

static void lists_optionals_and_arrays_arrive_whole(void **state)
{
    struct buffer expected = {0};

    expect_numbers(&expected);
    assert_exactly_once(*state, "nested", &expected);
}

/* ---- Large records ---- */

SKINK_ARRAY(slab, uint8_t, 1100);
SKINK_RECORD(large, (int64_t, n), (slab, slab), (skink_bytes, blob));

static size_t blob_size(int64_t n)
{
    return n % 1500 == 7 ? 3 << 20 : n % 100 == 0 ? 70000 : (size_t)n % 9;
}

static void inflate(skink_ctx *ctx, const int64_t *n, large *out)
{
    out->n = *n;
    out->slab.items[sizeof out->slab - 1] = (uint8_t)*n;
    out->blob = bytes_of(memset(skink_alloc(ctx, blob_size(*n)), (uint8_t)*n, blob_size(*n)),
                         blob_size(*n));
}
SKINK_MAP(inflate, int64_t, large);

static void deflate(skink_ctx *ctx, const large *in, int64_t *out)
{
    skink_bytes blob = in->blob;

    if (blob.len != blob_size(in->n) || in->slab.items[sizeof in->slab - 1] != (uint8_t)in->n ||
        (blob.len > 0 &&
         (blob.ptr[0] != (uint8_t)in->n || memcmp(blob.ptr, blob.ptr + 1, blob.len - 1) != 0)))
        skink_fail(ctx, "record %" PRId64 " has changed", in->n);
    *out = in->n;
}
SKINK_MAP(deflate, large, int64_t);

SKINK_API int bulky(skink_env *env);
int bulky(skink_env *env)
{
    skink_write_text(skink_map(skink_key_by(skink_map(NUMBERS(env, COUNT), inflate), n), deflate),
                     "out");
    return skink_execute(env, NULL);
}

static void records_larger_than_any_window_arrive_whole(void **state)
{
    struct buffer expected = {0};

    expect_numbers(&expected);
    assert_exactly_once(*state, "bulky", &expected);
}

/* ---- Event time ---- */

static void check_time(skink_ctx *ctx, const copy *in, copy *out)
{
    if (skink_timestamp(ctx) != in->of || skink_watermark(ctx) >= in->of)
        skink_fail(ctx, "record %" PRId64 " has the time %" PRId64 " at the watermark %" PRId64,
                   in->of, skink_timestamp(ctx), skink_watermark(ctx));
    *out = *in;
}

static void check_last_watermark(skink_ctx *ctx)
{
    if (skink_watermark(ctx) != INT64_MAX)
        skink_fail(ctx, "the input ends at the watermark %" PRId64, skink_watermark(ctx));
}
SKINK_MAP(check_time, copy, copy, .finish = check_last_watermark);

SKINK_API int timed(skink_env *env);
int timed(skink_env *env)
{
    skink_stream(copy) copies = skink_flat_map(skink_filter(NUMBERS(env, COUNT), is_even), repeat);
    skink_stream(copy) once = skink_map(skink_key_by(copies, of), check_time);

    skink_write_text(skink_map(once, check_time, .parallelism = 2), "out");
    return skink_execute(env, NULL);
}

static void timestamps_travel_and_no_watermark_overtakes_a_record(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n += 2)
        for (int32_t i = 0; i < copies_of(n); i++)
            buffer_printf(&expected, "(%d,%d)\n", n, i);
    assert_exactly_once(*state, "timed", &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(map_filter_and_flat_map),
        SCENE_TEST(fan_out_union_and_a_source_that_ends_early),
        SCENE_TEST(slices_of_the_stack_and_of_reused_buffers_are_copied),
        SCENE_TEST(lists_optionals_and_arrays_arrive_whole),
        SCENE_TEST(records_larger_than_any_window_arrive_whole),
        SCENE_TEST(timestamps_travel_and_no_watermark_overtakes_a_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
