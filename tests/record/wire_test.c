/* Records between workers: the quick loops agree with the general codec, in both directions. */
#include "record/wire.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

SKINK_RECORD(plain, (int64_t, wide), (skink_str, text), (int32_t, narrow), (double, real),
             (skink_bytes, bytes));
SKINK_RECORD(other, (plain, inner), (bool, flag));

enum { COUNT = 40, NOISE_BYTES = 70000 };

static int64_t any_number(struct dice *dice)
{
    uint64_t bits = dice_bits(dice) >> dice_below(dice, 64);

    return (int64_t)(dice_below(dice, 2) == 0 ? bits : ~bits);
}

static plain any_plain(struct dice *dice, size_t length_most)
{
    static char noise[NOISE_BYTES] = "some text";
    const size_t lengths[] = {0, 1, 255, 256, dice_below(dice, length_most)};

    return (plain){any_number(dice),
                   {noise, lengths[dice_below(dice, COUNT_OF(lengths))]},
                   (int32_t)any_number(dice),
                   (double)any_number(dice) / 7,
                   bytes_of(noise + 1, lengths[dice_below(dice, COUNT_OF(lengths))])};
}

static struct picked all_of(const void *values, size_t count)
{
    static uint16_t picks[COUNT];

    for (size_t i = 0; i < COUNT; i++)
        picks[i] = (uint16_t)i;
    return (struct picked){values, picks, count};
}

static struct buffer shortest_form(const skink_type *type, const char *values, size_t count)
{
    struct buffer out = {0};

    for (size_t i = 0; i < count; i++)
        record_encode(type, values + i * type->value_size, &out);
    return out;
}

/*
 * Both decoders take it, and give the same, or both refuse it. Returns the values in their shortest
 * form, or nothing. The copy has just that size, so that a sanitizer sees any read past its end.
 */
static struct buffer decode_both_ways(const skink_type *type, const uint8_t *data, size_t size,
                                      size_t count)
{
    void *exact = memcpy(xmalloc(size), data, size), *values = xmalloc(count * type->value_size);
    skink_bytes rest = bytes_of(exact, size), general_rest = rest;
    struct buffer quick = {0}, general = {0};
    struct arena arena = {0};
    struct error error;

    if (wire_decode(type, &rest, &arena, values, count, &error) == 0)
        quick = shortest_form(type, values, count);
    if (record_decode_many(type, &general_rest, &arena, values, count, &error) == 0) {
        general = shortest_form(type, values, count);
        assert_int_equal(rest.len, general_rest.len);
    }
    assert_int_equal(quick.size, general.size);
    assert_memory_equal(quick.data, general.data, general.size);
    buffer_free(&general);
    arena_free(&arena);
    free(values);
    free(exact);
    return quick;
}

static void assert_round_trip(const skink_type *type, const void *values)
{
    struct buffer shortest = shortest_form(type, values, COUNT), sent = {0};
    const struct buffer *forms[] = {&sent, &shortest};
    size_t last_size;

    assert_int_equal(wire_encode(type, all_of(values, COUNT), SIZE_MAX, &sent, &last_size), COUNT);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buffer got = decode_both_ways(type, forms[i]->data, forms[i]->size, COUNT);

        assert_int_equal(got.size, shortest.size);
        assert_memory_equal(got.data, shortest.data, shortest.size);
        buffer_free(&got);
    }
    buffer_free(&sent);
    buffer_free(&shortest);
}

static void either_decoder_reads_what_either_encoder_writes(void **state)
{
    struct dice dice = {1};
    plain plains[COUNT];
    other others[COUNT];
    int64_t numbers[COUNT];
    skink_str texts[COUNT];

    (void)state;
    for (int round = 0; round < 50; round++) {
        for (size_t i = 0; i < COUNT; i++) {
            plains[i] = any_plain(&dice, NOISE_BYTES);
            others[i] = (other){plains[i], i % 2 == 0};
            numbers[i] = plains[i].wide;
            texts[i] = plains[i].text;
        }
        assert_round_trip(skink_type_of(int64_t), numbers);
        assert_round_trip(skink_type_of(skink_str), texts);
        assert_round_trip(skink_type_of(plain), plains);
        assert_round_trip(skink_type_of(other), others);
    }
}

static void encoding_stops_at_the_record_that_makes_enough(void **state)
{
    const plain values[] = {{.wide = 1}, {.wide = 2, .text = {"abc", 3}}, {.wide = 3}};
    const size_t empty_size = 1 + 3 + 2 + 3 + 9 + 2;
    struct buffer sent = {0};
    size_t last_size;

    (void)state;
    assert_int_equal(
        wire_encode(skink_type_of(plain), all_of(values, 3), empty_size + 1, &sent, &last_size), 2);
    assert_int_equal(last_size, empty_size + 3);
    assert_int_equal(sent.size, 2 * empty_size + 3);
    buffer_free(&sent);
}

static void cut_and_damaged_input_is_judged_alike(void **state)
{
    struct dice dice = {2};

    (void)state;
    for (int round = 0; round < 20; round++) {
        const plain values[] = {any_plain(&dice, 9), any_plain(&dice, 9), any_plain(&dice, 9)};
        struct buffer sent = {0}, got;
        size_t last_size;

        wire_encode(skink_type_of(plain), all_of(values, 3), SIZE_MAX, &sent, &last_size);
        for (size_t at = 0; at < sent.size; at++) {
            const uint8_t kept = sent.data[at];

            assert_int_equal(decode_both_ways(skink_type_of(plain), sent.data, at, 3).size, 0);
            sent.data[at] = (uint8_t)(0xc0 + dice_below(&dice, 32));
            got = decode_both_ways(skink_type_of(plain), sent.data, sent.size, 3);
            sent.data[at] = kept;
            buffer_free(&got);
        }
        buffer_free(&sent);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_decoder_reads_what_either_encoder_writes),
        cmocka_unit_test(encoding_stops_at_the_record_that_makes_enough),
        cmocka_unit_test(cut_and_damaged_input_is_judged_alike),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
