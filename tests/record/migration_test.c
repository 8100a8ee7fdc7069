/* Stored values, read as a type that has changed. */
#include "record/migration.h"

#include "record/schema.h"
#include "record/text.h"
#include "tests/support/scene.h"

#define TYPE(scene, T) imported(scene, skink_type_of(T))

static const skink_type *imported(struct scene *scene, const skink_type *theirs)
{
    struct error error;
    const skink_type *type = type_import(theirs, &scene->arena, &error);

    REQUIRE(type != NULL, &error);
    return type;
}

/* The second of two copies as text, or else the refusal. The stored type goes through its schema.
 */
static const char *migrated(struct scene *scene, const skink_type *from, const void *value,
                            const skink_type *to)
{
    struct arena *arena = &scene->arena;
    struct buffer bytes = {0};
    struct error error;
    const struct migration *plan =
        migration_plan(schema_type(schema_of(from, arena), arena, &error), to, arena, &error);
    char *values = memset(arena_zeroed(arena, 2 * to->value_size), 0xff, 2 * to->value_size);
    skink_bytes input;
    const char *text;

    if (plan == NULL)
        return scene_printf(scene, "%s", error.message);
    record_encode(from, value, &bytes);
    record_encode(from, value, &bytes);
    input = bytes_of(arena_copy(arena, bytes.data, bytes.size), bytes.size);
    REQUIRE(migration_decode_many(plan, &input, arena, values, 2, &error) == 0, &error);
    assert_int_equal(input.len, 0);
    bytes.size = 0;
    record_format(to, values + to->value_size, &bytes);
    text = scene_printf(scene, "%s", buffer_text(&bytes));
    buffer_free(&bytes);
    return text;
}

#define MIGRATED(From, To, ...) \
    migrated(*state, TYPE(*state, From), &(From){__VA_ARGS__}, TYPE(*state, To))

SKINK_OPTIONAL(maybe_int, int32_t);
SKINK_OPTIONAL(maybe_real, double);
SKINK_ARRAY(two_ints, int32_t, 2);
SKINK_ARRAY(three_ints, int32_t, 3);
SKINK_LIST(reals, double);

static void a_type_widens_only_where_every_value_is_kept(void **state)
{
    assert_string_equal(MIGRATED(int32_t, int64_t, INT32_MIN), "-2147483648");
    assert_string_equal(MIGRATED(uint32_t, int64_t, UINT32_MAX), "4294967295");
    assert_string_equal(MIGRATED(uint8_t, float, 255), "255.0");
    assert_string_equal(MIGRATED(int32_t, double, -5), "-5.0");
    assert_string_equal(MIGRATED(float, double, 0.5F), "0.5");
    assert_string_equal(MIGRATED(int32_t, maybe_int, 4), "4");
    assert_string_equal(MIGRATED(int32_t, maybe_real, 4), "4.0");
    assert_string_equal(MIGRATED(maybe_int, maybe_real, 4, false), "null");
    assert_string_equal(MIGRATED(two_ints, reals, {1, 2}), "[1.0, 2.0]");

    assert_string_equal(MIGRATED(int64_t, int32_t, 1),
                        "it was stored as int64_t, which cannot become int32_t");
    assert_contains(MIGRATED(int32_t, uint64_t, 1), "cannot become");
    assert_contains(MIGRATED(uint64_t, int64_t, 1), "cannot become");
    assert_contains(MIGRATED(int64_t, double, 1), "cannot become");
    assert_contains(MIGRATED(int32_t, float, 1), "cannot become");
    assert_contains(MIGRATED(double, float, 1), "cannot become");
    assert_contains(MIGRATED(bool, uint8_t, true), "cannot become");
    assert_contains(MIGRATED(skink_bytes, skink_str, 0), "cannot become");
    assert_contains(MIGRATED(maybe_int, int32_t, 1, true), "optional int32_t, which cannot become");
    assert_contains(MIGRATED(two_ints, three_ints, {1, 2}), "cannot become array of 3 int32_t");
}

SKINK_RECORD(pair, (int32_t, a), (int32_t, b));
SKINK_RECORD(wider, (int64_t, a), (int64_t, c, .was = "older, b"));
SKINK_RECORD(turned, (int32_t, b), (int32_t, a));
SKINK_RECORD(reused, (int32_t, a), (int32_t, b, .fallback = "9"), (int32_t, c, .was = "b"));
SKINK_RECORD(swapped, (int32_t, a, .was = "b"), (int32_t, b, .was = "a"));
SKINK_RECORD(doubled, (int32_t, c, .was = "a"), (int32_t, d, .was = "a"));
SKINK_RECORD(other, (int32_t, x));

static void fields_go_by_name_and_not_by_place(void **state)
{
    assert_string_equal(MIGRATED(pair, wider, 1, 2), "(1,2)");
    assert_string_equal(MIGRATED(pair, turned, 1, 2), "(2,1)");
    assert_string_equal(MIGRATED(pair, reused, 1, 2), "(1,9,2)");
    assert_string_equal(MIGRATED(reused, reused, 1, 2, 3), "(1,2,3)");
    assert_contains(MIGRATED(pair, swapped, 1, 2), "field \"a\": both \"a\" and \"b\" are stored");
    assert_contains(MIGRATED(pair, doubled, 1, 2),
                    "field \"d\": another field's .was names \"a\" too");
    assert_contains(MIGRATED(pair, other, 1, 2), "other has none of those fields");
}

static void values_whose_encoding_stays_are_not_converted(void **state)
{
    struct scene *scene = *state;
    struct error error;

    assert_null(
        migration_plan(TYPE(scene, pair), TYPE(scene, pair), &scene->arena, &error)->conversion);
    assert_null(
        migration_plan(TYPE(scene, pair), TYPE(scene, wider), &scene->arena, &error)->conversion);
    assert_non_null(
        migration_plan(TYPE(scene, pair), TYPE(scene, turned), &scene->arena, &error)->conversion);
}

SKINK_RECORD(filled, (int32_t, a), (bool, on, .fallback = "true"),
             (skink_str, s, .fallback = "\"x\""),
             (uint64_t, most, .fallback = "\"18446744073709551615\""),
             (double, low, .fallback = "\"-Infinity\""), (reals, some, .fallback = "[1, 2.5]"),
             (maybe_int, maybe, .fallback = "3"), (maybe_int, none),
             (pair, given, .fallback = "{\"b\": 4}"), (reused, inner), (int64_t, zero));
SKINK_RECORD(too_big, (uint8_t, n, .fallback = "256"));
SKINK_RECORD(unquoted, (skink_str, s, .fallback = "none"));

static void new_fields_take_their_fallbacks(void **state)
{
    struct scene *scene = *state;
    struct error error;

    assert_string_equal(
        MIGRATED(pair, filled, 1, 2),
        "(1,true,x,18446744073709551615,-Infinity,[1.0, 2.5],3,null,(0,4),(0,9,0),0)");
    assert_null(type_import(skink_type_of(too_big), &scene->arena, &error));
    assert_contains(error.message, "the type \"too_big\": the .fallback of the field \"n\"");
    assert_null(type_import(skink_type_of(unquoted), &scene->arena, &error));
    assert_contains(error.hint, "A string has quotes of its own");
}

SKINK_RECORD(just_a, (int32_t, a));

static const skink_type *map_entry(struct scene *scene, const skink_type *key)
{
    return type_record_of("item", &(skink_field){.name = "key", .type = key}, 1, 0, &scene->arena);
}

static void keys_never_come_to_collide(void **state)
{
    struct scene *scene = *state;
    const skink_type *stored = map_entry(scene, TYPE(scene, pair));
    struct error error;

    assert_string_equal(
        migrated(scene, stored, &(pair){1, 2}, map_entry(scene, TYPE(scene, reused))), "((1,9,2))");
    assert_contains(migrated(scene, stored, &(pair){1, 2}, map_entry(scene, TYPE(scene, just_a))),
                    "field \"key.b\": it is gone from a map's key");
    assert_int_equal(migration_check_key(TYPE(scene, pair), TYPE(scene, wider), &error), 0);
    assert_int_equal(migration_check_key(TYPE(scene, pair), TYPE(scene, turned), &error), -1);
    assert_int_equal(migration_check_key(TYPE(scene, pair), TYPE(scene, reused), &error), -1);
    assert_int_equal(migration_check_key(TYPE(scene, int32_t), TYPE(scene, maybe_int), &error), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_type_widens_only_where_every_value_is_kept),
        SCENE_TEST(fields_go_by_name_and_not_by_place),
        SCENE_TEST(values_whose_encoding_stays_are_not_converted),
        SCENE_TEST(new_fields_take_their_fallbacks),
        SCENE_TEST(keys_never_come_to_collide),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
