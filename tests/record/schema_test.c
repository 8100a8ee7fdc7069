/* Types as data, and values as text. */
#include <float.h>
#include <math.h>

#include "record/schema.h"
#include "record/slices.h"
#include "record/text.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

SKINK_OPTIONAL(maybe_text, skink_str);
SKINK_LIST(notes, maybe_text);
SKINK_ARRAY(flags, bool, 2);
SKINK_RECORD(point, (int32_t, x), (uint64_t, y));
SKINK_RECORD(shape, (point, at), (notes, notes), (flags, flags), (skink_bytes, id), (float, size));

SKINK_RECORD(renamed, (int32_t, left), (uint64_t, top));
SKINK_RECORD(widened, (int64_t, x), (uint64_t, y));
SKINK_OPTIONAL(doubly_optional, maybe_text);

static void a_schema_gives_back_its_type(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;
    struct error error;
    const skink_type *type = schema_type(schema_of(skink_type_of(shape), arena), arena, &error);

    REQUIRE(type != NULL, &error);
    assert_string_equal(type->name, "shape");
    assert_true(type_matches(type, skink_type_of(shape), TYPE_SAME_LAYOUT));
    assert_true(!type->flat && type->fields[0].type->flat && type->fields[2].type->flat);

    assert_true(type_matches(skink_type_of(point), skink_type_of(renamed), TYPE_SAME_SHAPE));
    assert_false(type_matches(skink_type_of(point), skink_type_of(renamed), TYPE_SAME_FIELDS));
    assert_false(type_matches(skink_type_of(point), skink_type_of(widened), TYPE_SAME_SHAPE));

    assert_null(type_import(skink_type_of(doubly_optional), arena, &error));
    assert_contains(error.message, "doubly_optional");
}

SKINK_RECORD(label, (bool, shown), (skink_str, text));
SKINK_RECORD(labelled, (skink_bytes, id), (point, at), (label, first), (label, second));
SKINK_ARRAY(filler, int64_t, SKINKP_LISTED_WORDS - 2);
SKINK_RECORD(just_listed, (filler, filler), (label, last));
SKINK_RECORD(one_further, (bool, first), (just_listed, rest));
SKINK_RECORD(far_on, (filler, one), (filler, two), (skink_str, text));

static int listed_words(const skink_type *type, struct arena *arena)
{
    struct slice_offsets offsets = slices_locate(type, arena);
    int words = 0;

    for (size_t i = 0; i < offsets.count; i++)
        words |= 1 << offsets.items[i] / sizeof(void *);
    return words;
}

/* A slice that it missed would be emitted without its copy. */
static void the_compiler_knows_all_slices_of_a_type_or_that_it_does_not(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;

    assert_int_equal(SKINKP_SLICES(point) | SKINKP_SLICES(flags), 0);
    assert_int_equal(SKINKP_SLICES(skink_str), listed_words(skink_type_of(skink_str), arena));
    assert_int_equal(SKINKP_SLICES(labelled), listed_words(skink_type_of(labelled), arena));
    assert_int_equal(SKINKP_SLICES(just_listed), listed_words(skink_type_of(just_listed), arena));
    assert_int_equal(SKINKP_SLICES(one_further), SKINKP_UNLISTED);
    assert_int_equal(SKINKP_SLICES(far_on), SKINKP_UNLISTED);
    assert_int_equal(SKINKP_SLICES(maybe_text), SKINKP_UNLISTED);
    assert_true(SKINKP_SLICES(shape) & SKINKP_UNLISTED);
}

static void assert_parts_lie_inside(const skink_type *type)
{
    if (type->kind == SKINK_TYPE_ARRAY)
        assert_true(type->count * type->item->value_size <= type->value_size);
    if (type->kind == SKINK_TYPE_OPTIONAL)
        assert_true(type->item->value_size + sizeof(bool) <= type->value_size);
    if (type->item != NULL)
        assert_parts_lie_inside(type->item);
    for (size_t i = 0; type->kind == SKINK_TYPE_RECORD && i < type->count; i++) {
        assert_true(type->fields[i].offset + type->fields[i].type->value_size <= type->value_size);
        assert_parts_lie_inside(type->fields[i].type);
    }
}

/* Workers take layouts from an uploaded graph. */
static void a_damaged_schema_is_refused_or_sound(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;
    skink_bytes schema = schema_of(skink_type_of(shape), arena);
    uint8_t *damaged = arena_copy(arena, schema.ptr, schema.len);
    size_t refused = 0;
    struct error error;

    for (size_t at = 0; at < schema.len; at++) {
        for (damaged[at] = 0; damaged[at] < 18; damaged[at]++) {
            const skink_type *type = schema_type(bytes_of(damaged, schema.len), arena, &error);

            refused += type == NULL;
            if (type != NULL)
                assert_parts_lie_inside(type);
        }
        damaged[at] = schema.ptr[at];
    }
    assert_true(refused > schema.len);
}

static void structs_of_other_versions_are_imported_unless_they_say_more(void **state)
{
    size_t ours[3], older[] = {16, 7, 99}, newer[] = {32, 7, 8, 0};
    struct error error;

    (void)state;
    assert_int_equal(abi_import(ours, sizeof ours, older, &error), 0);
    assert_true(ours[1] == 7 && ours[2] == 0);
    assert_int_equal(abi_import(ours, sizeof ours, newer, &error), 0);
    assert_int_equal(ours[2], 8);
    newer[3] = 1;
    assert_int_equal(abi_import(ours, sizeof ours, newer, &error), -1);
}

static const char *text_of(struct scene *scene, const skink_type *type, const void *value)
{
    struct buffer out = {0};
    const char *text;

    record_format(type, value, &out);
    text = scene_printf(scene, "%s", buffer_text(&out));
    buffer_free(&out);
    return text;
}

#define assert_text(T, expected, ...) \
    assert_string_equal(text_of(*state, skink_type_of(T), &(T){__VA_ARGS__}), expected)

static void records_print_as_in_flink(void **state)
{
    const maybe_text items[] = {{str_of("a"), true}, {{0}, false}};

    assert_text(shape, "((-2147483648,18446744073709551615),[a, null],[true, false],00ff,0.1)",
                {INT32_MIN, UINT64_MAX}, {items, 2}, {{true, false}}, bytes_of("\0\xff", 2), 0.1F);
    assert_text(shape, "((0,0),[],[false, false],,0.0)", .size = 0);
    assert_text(int64_t, "-9223372036854775808", INT64_MIN);
}

static void floating_point_prints_as_in_java(void **state)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {
        {-0.0, "-0.0"},
        {25, "25.0"},
        {1234567.125, "1234567.125"},
        {9999999, "9999999.0"},
        {1e6, "1000000.0"},
        {1e7, "1.0E7"},
        {12345678.9, "1.23456789E7"},
        {1700000000100, "1.7000000001E12"},
        {999999999999999.875, "9.999999999999999E14"},
        {1e15, "1.0E15"},
        {0.001, "0.001"},
        {0.00099, "9.9E-4"},
        {0.1 + 0.2, "0.30000000000000004"},
        {DBL_MAX, "1.7976931348623157E308"},
        {DBL_TRUE_MIN, "4.9E-324"},
        {-INFINITY, "-Infinity"},
        {NAN, "NaN"},
    };
    struct dice dice = {4};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(double, cases[i].text, cases[i].number);
    assert_text(float, "1.6777216E7", 16777216.0F);
    assert_text(float, "3.4028235E38", FLT_MAX);
    assert_text(float, "1.4E-45", FLT_TRUE_MIN);
    for (int i = 0; i < 2000; i++) {
        double number = ldexp((double)dice_bits(&dice), (int)dice_below(&dice, 80) - 100);

        assert_true(strtod(text_of(*state, skink_type_of(double), &number), NULL) == number);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_schema_gives_back_its_type),
        SCENE_TEST(the_compiler_knows_all_slices_of_a_type_or_that_it_does_not),
        SCENE_TEST(a_damaged_schema_is_refused_or_sound),
        cmocka_unit_test(structs_of_other_versions_are_imported_unless_they_say_more),
        SCENE_TEST(records_print_as_in_flink),
        SCENE_TEST(floating_point_prints_as_in_java),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
