/* Records as msgpack, and the envelope around stored ones. */
#include <msgpack.h>

#include "record/envelope.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

SKINK_OPTIONAL(maybe_int, int32_t);
SKINK_RECORD(inner, (skink_str, text), (maybe_int, maybe));
SKINK_LIST(inners, inner);
SKINK_ARRAY(pair, uint8_t, 2);
SKINK_RECORD(sample, (bool, flag), (int64_t, wide), (uint64_t, natural), (uint32_t, narrow),
             (float, single), (double, real), (skink_bytes, bytes), (inners, list), (pair, pair));

/* A literal's bytes, NULs included. */
#define BYTES(literal) bytes_of(literal, sizeof(literal) - 1)

/* Of any magnitude, so that each width of the encoding comes up. */
static uint64_t any_number(struct dice *dice)
{
    uint64_t bits = dice_bits(dice) >> dice_below(dice, 64);

    return dice_below(dice, 2) == 0 ? bits : ~bits;
}

static sample any_sample(struct dice *dice, struct arena *arena)
{
    size_t count = dice_below(dice, 20);
    inner *items = ARENA_NEW(arena, inner, count);
    char *noise = ARENA_NEW(arena, char, 300);
    sample value = {.bytes = bytes_of(noise, dice_below(dice, 300)), .list = {items, count}};

    for (size_t i = 0; i < 300; i++)
        noise[i] = (char)dice_bits(dice);
    for (size_t i = 0; i < count; i++) {
        items[i].text = (skink_str){noise + i, dice_below(dice, 40)};
        items[i].maybe.present = dice_below(dice, 2) == 0;
        items[i].maybe.value = (int32_t)any_number(dice);
    }
    value.flag = dice_below(dice, 2) == 0;
    value.wide = (int64_t)any_number(dice);
    value.natural = any_number(dice);
    value.narrow = (uint32_t)any_number(dice);
    value.single = (float)value.wide / 3;
    value.real = (double)value.natural / 7;
    memcpy(value.pair.items, noise, sizeof value.pair.items);
    return value;
}

static void pack_with_the_library(const sample *value, msgpack_sbuffer *out)
{
    msgpack_packer packer;

    msgpack_packer_init(&packer, out, msgpack_sbuffer_write);
    msgpack_pack_array(&packer, 9);
    (value->flag ? msgpack_pack_true : msgpack_pack_false)(&packer);
    msgpack_pack_int64(&packer, value->wide);
    msgpack_pack_uint64(&packer, value->natural);
    msgpack_pack_uint32(&packer, value->narrow);
    msgpack_pack_float(&packer, value->single);
    msgpack_pack_double(&packer, value->real);
    msgpack_pack_bin_with_body(&packer, value->bytes.ptr, value->bytes.len);
    msgpack_pack_array(&packer, value->list.len);
    for (const inner *item = value->list.items; item < value->list.items + value->list.len;
         item++) {
        msgpack_pack_array(&packer, 2);
        msgpack_pack_str_with_body(&packer, item->text.ptr, item->text.len);
        if (item->maybe.present)
            msgpack_pack_int32(&packer, item->maybe.value);
        else
            msgpack_pack_nil(&packer);
    }
    msgpack_pack_array(&packer, 2);
    msgpack_pack_uint8(&packer, value->pair.items[0]);
    msgpack_pack_uint8(&packer, value->pair.items[1]);
}

static void assert_packs_as(const sample *value, skink_bytes expected)
{
    msgpack_sbuffer packed = {0};

    pack_with_the_library(value, &packed);
    assert_int_equal(packed.size, expected.len);
    assert_memory_equal(packed.data, expected.ptr, expected.len);
    msgpack_sbuffer_destroy(&packed);
}

static void encoding_decoding_and_cloning_agree_with_the_library(void **state)
{
    struct scene *scene = *state;
    struct dice dice = {1};
    struct error error;

    for (int i = 0; i < 1000; i++) {
        struct arena arena = {0};
        sample value = any_sample(&dice, &arena), decoded, *clone;
        skink_bytes bytes = record_encode_in(skink_type_of(sample), &value, &scene->arena);

        assert_packs_as(&value, bytes);
        REQUIRE(record_decode(skink_type_of(sample), bytes, &arena, &decoded, &error) == 0, &error);
        assert_packs_as(&decoded, bytes);
        clone = RECORD_CLONE(sample, &value);
        arena_free(&arena);
        assert_packs_as(clone, bytes);
        assert_int_equal(clone->bytes.ptr[clone->bytes.len], '\0');
        free(clone);
    }
}

/* The copy has just that size, so that a sanitizer sees any read past its end. */
static bool decodes(const skink_type *type, skink_bytes bytes)
{
    void *exact = xmalloc(bytes.len), *value = xmalloc(type->value_size);
    struct arena arena = {0};
    struct error error;
    bool decoded;

    memcpy(exact, bytes.ptr, bytes.len);
    decoded = record_decode(type, bytes_of(exact, bytes.len), &arena, value, &error) == 0;
    if (decoded)
        free(record_clone(type, value));
    else
        assert_int_equal(error.code, ERROR_CORRUPT);
    arena_free(&arena);
    free(value);
    free(exact);
    return decoded;
}

static void truncation_is_refused_and_noise_is_harmless(void **state)
{
    struct scene *scene = *state;
    struct dice dice = {2};

    for (int i = 0; i < 10; i++) {
        sample value = any_sample(&dice, &scene->arena);
        skink_bytes bytes = record_encode_in(skink_type_of(sample), &value, &scene->arena);
        uint8_t *noisy = arena_copy(&scene->arena, bytes.ptr, bytes.len);

        for (size_t at = 0; at < bytes.len; at++) {
            assert_false(decodes(skink_type_of(sample), bytes_of(bytes.ptr, at)));
            noisy[at] = (uint8_t)(0x80 + dice_below(&dice, 0x60));
            decodes(skink_type_of(sample), bytes_of(noisy, bytes.len));
            noisy[at] = bytes.ptr[at];
        }
    }
}

SKINK_ARRAY(megabyte, uint8_t, 1 << 20);
SKINK_RECORD(heavy, (megabyte, bytes));
SKINK_LIST(heavies, heavy);

static void what_does_not_fit_the_type_is_refused(void **state)
{
    const struct {
        const skink_type *type;
        skink_bytes fits, does_not;
    } cases[] = {
        {skink_type_of(uint8_t), BYTES("\xcd\x00\xff"), BYTES("\xcd\x01\x00")},
        {skink_type_of(int32_t), BYTES("\xce\x7f\xff\xff\xff"), BYTES("\xce\x80\0\0\0")},
        {skink_type_of(int32_t), BYTES("\xd2\x80\0\0\0"), BYTES("\xd3\xff\xff\xff\xff\x7f\0\0\0")},
        {skink_type_of(int64_t), BYTES("\xff"), BYTES("\xcf\x80\0\0\0\0\0\0\0")},
        {skink_type_of(uint64_t), BYTES("\xd0\x01"), BYTES("\xff")},
        {skink_type_of(bool), BYTES("\xc3"), BYTES("\x01")},
        {skink_type_of(float), BYTES("\xca\0\0\0\0"), BYTES("\xcb\0\0\0\0\0\0\0\0")},
        {skink_type_of(skink_str), BYTES("\xa1x"), BYTES("\xc4\x01x")},
        {skink_type_of(skink_str), BYTES("\xa0"), BYTES("\xdb\xff\xff\xff\xffx")},
        {skink_type_of(maybe_int), BYTES("\xc0"), BYTES("\x90")},
        {skink_type_of(int32_t), BYTES("\x01"), BYTES("\xc0")},
        {skink_type_of(int32_t), BYTES("\x01"), BYTES("\x01\x01")},
        {skink_type_of(pair), BYTES("\x92\x01\x02"), BYTES("\x93\x01\x02\x03")},
        {skink_type_of(inner), BYTES("\x90"), BYTES("\x80")},
        {skink_type_of(inners), BYTES("\xdd\0\0\0\x01\x90"), BYTES("\xdd\xff\xff\xff\xff\x90")},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!decodes(cases[i].type, cases[i].fits) || decodes(cases[i].type, cases[i].does_not))
            fail_msg("case %zu", i);
}

static void a_few_bytes_cannot_claim_much_memory_or_stack(void **state)
{
    uint8_t bytes[3 + 4096];

    (void)state;
    memset(bytes, 0x90, sizeof bytes);
    memcpy(bytes, (uint8_t[]){0xdc, 0x10, 0x00}, 3);
    assert_false(decodes(skink_type_of(heavies), bytes_of(bytes, sizeof bytes)));

    /* An unknown third field of arrays within arrays. */
    memset(bytes, 0x91, sizeof bytes - 1);
    memcpy(bytes, (uint8_t[]){0x93, 0xa0, 0xc0}, 3);
    assert_false(decodes(skink_type_of(inner), bytes_of(bytes, sizeof bytes)));
}

SKINK_RECORD(older, (int32_t, id));
SKINK_RECORD(newer, (int32_t, id), (inners, added), (int64_t, also));
SKINK_LIST(olders, older);
SKINK_LIST(newers, newer);

static void a_record_may_grow_at_its_end(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;
    const inner added[] = {{str_of("a"), {1, true}}, {str_of("b"), {0}}};
    newers grown = {(newer[]){{1, {added, 2}, 5}, {2, {0}, 6}}, 2};
    struct error error;
    skink_bytes bytes = record_encode_in(skink_type_of(newers), &grown, arena);
    olders plain;

    REQUIRE(record_decode(skink_type_of(olders), bytes, arena, &plain, &error) == 0, &error);
    assert_true(plain.len == 2 && plain.items[0].id == 1 && plain.items[1].id == 2);

    bytes = record_encode_in(skink_type_of(olders), &plain, arena);
    REQUIRE(record_decode(skink_type_of(newers), bytes, arena, &grown, &error) == 0, &error);
    assert_true(grown.len == 2 && grown.items[1].id == 2);
    assert_true(grown.items[0].added.len == 0 && grown.items[0].also == 0);
}

static const struct envelope_format format = {"TEST", 2, "test record", skink_type_of(inner)};

/* These bytes are on users' disks. */
static const char sealed[] = "TEST\2\0\0\0\x92\xa2hi\x07"
                             "\x24\xe3\x5f\x30\x90\x75\x58\x9d";

static void an_envelope_has_a_fixed_layout(void **state)
{
    struct buffer out = {0};
    struct error error;
    inner *opened = envelope_open(&format, BYTES(sealed), &error);

    (void)state;
    REQUIRE(opened != NULL, &error);
    assert_string_equal(opened->text.ptr, "hi");
    buffer_append(&out, "before", 6);
    envelope_seal(&format, opened, &out);
    assert_int_equal(out.size, 6 + BYTES(sealed).len);
    assert_memory_equal(out.data + 6, sealed, BYTES(sealed).len);
    buffer_free(&out);
    free(opened);
}

static void any_damage_to_an_envelope_is_found(void **state)
{
    struct envelope_format earlier = format, later = format;
    size_t size = BYTES(sealed).len;
    struct error error;
    inner *opened;

    (void)state;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        uint8_t damaged[sizeof sealed];

        memcpy(damaged, sealed, size);
        damaged[bit / 8] ^= 1 << bit % 8;
        assert_null(envelope_open(&format, bytes_of(damaged, size), &error));
        assert_int_equal(error.code, ERROR_CORRUPT);
        assert_null(envelope_open(&format, bytes_of(sealed, bit / 8), &error));
        assert_contains(error.message, "test record");
    }
    earlier.version--;
    assert_null(envelope_open(&earlier, BYTES(sealed), &error));
    assert_contains(error.message, "format version 2");
    later.version++;
    opened = envelope_open(&later, BYTES(sealed), &error);
    assert_non_null(opened);
    free(opened);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(encoding_decoding_and_cloning_agree_with_the_library),
        SCENE_TEST(truncation_is_refused_and_noise_is_harmless),
        cmocka_unit_test(what_does_not_fit_the_type_is_refused),
        cmocka_unit_test(a_few_bytes_cannot_claim_much_memory_or_stack),
        SCENE_TEST(a_record_may_grow_at_its_end),
        cmocka_unit_test(an_envelope_has_a_fixed_layout),
        cmocka_unit_test(any_damage_to_an_envelope_is_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
