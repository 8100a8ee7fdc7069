/* The JSON parser and writer, against jansson. */
#include <jansson.h>

#include "base/base64.h"
#include "formats/json_syntax.h"
#include "record/compare.h"
#include "tests/formats/samples.h"

SKINK_RECORD(trade, (int64_t, t), (skink_str, user_id), (maybe_number, id));

#define JSON(T, text) READ(T, text, .kind = FORMAT_JSON)

/* jansson's idea of a value. It has no integer above INT64_MAX. */
static json_t *tree_of(const skink_type *type, const char *value)
{
    struct slice items = type->item != NULL ? type_items(type, value) : (struct slice){0};
    struct buffer text = {0};
    json_t *tree;

    switch (type->kind) {
    case SKINK_TYPE_RECORD:
        tree = json_object();
        for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
            json_object_set_new(tree, field->name, tree_of(field->type, value + field->offset));
        return tree;
    case SKINK_TYPE_LIST:
    case SKINK_TYPE_ARRAY:
        tree = json_array();
        for (size_t i = 0; i < items.count; i++)
            json_array_append_new(tree,
                                  tree_of(type->item, items.items + i * type->item->value_size));
        return tree;
    case SKINK_TYPE_OPTIONAL:
        return items.count > 0 ? tree_of(type->item, value) : json_null();
    case SKINK_TYPE_STR:
        return json_stringn(slice_at(value).items, slice_at(value).count);
    case SKINK_TYPE_BYTES:
        base64_encode(*(const skink_bytes *)value, &text);
        tree = json_string(buffer_text(&text));
        buffer_free(&text);
        return tree;
    case SKINK_TYPE_FLOAT:
        return json_real(scalar_real(type, value));
    case SKINK_TYPE_BOOL:
        return json_boolean(*value);
    default:
        return json_integer((json_int_t)scalar_bits(type, value));
    }
}

static everything record_for_jansson(struct dice *dice, struct arena *arena)
{
    everything record = any_record(dice, arena);

    record.large >>= 1;
    return record;
}

static void jansson_reads_what_skink_writes(void **state)
{
    struct scene *scene = *state;
    struct dice dice = {1};

    for (int i = 0; i < 2000; i++) {
        everything record = record_for_jansson(&dice, &scene->arena);
        struct buffer text = {0};
        json_t *expected, *found;

        record.at = (corner){{0.5F, (float)i}}; /* the digits of other floats mean other doubles */
        expected = tree_of(skink_type_of(everything), (const char *)&record);
        record_format_json(skink_type_of(everything), &record, &text);
        found = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
        if (!json_equal(found, expected))
            fail_msg("jansson differs on %s", buffer_text(&text));
        json_decref(expected);
        json_decref(found);
        buffer_free(&text);
    }
}

/* In any of jansson's styles, and with members that the record lacks. */
static void dump(struct dice *dice, const everything *record, struct buffer *text)
{
    json_t *tree = tree_of(skink_type_of(everything), (const char *)record);
    char *dumped;

    json_object_set_new(tree, "extra", json_deep_copy(tree));
    dumped = json_dumps(tree, dice_bits(dice) & (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS |
                                                 JSON_ESCAPE_SLASH | JSON_INDENT(1)));
    text->size = 0;
    buffer_printf(text, "%s", dumped);
    free(dumped);
    json_decref(tree);
}

static void skink_reads_what_jansson_writes(void **state)
{
    struct scene *scene = *state;
    struct format_reader reader;
    struct buffer text = {0};
    struct dice dice = {2};

    format_reader_init(&reader, &(format_spec){.kind = FORMAT_JSON}, skink_type_of(everything));
    for (int i = 0; i < 2000; i++) {
        everything record = record_for_jansson(&dice, &scene->arena), found;

        dump(&dice, &record, &text);
        REQUIRE(format_read(&reader, (skink_str[]){text_in(&text)}, 1, &found, 0) == 1,
                &reader.flaw.error);
        if (!record_equal(reader.type, &record, &found))
            fail_msg("misread: %s", buffer_text(&text));
    }
    format_reader_free(&reader);
    buffer_free(&text);
}

/* Valid JSON that jansson cannot hold. */
static bool is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode") != NULL;
}

static void assert_same_verdict(struct format_reader *reader, skink_str text)
{
    struct json_parser parser = {reader, text.ptr, text.ptr + text.len};
    const char *end = syntax_value(&parser, syntax_space(&parser, text.ptr), 0);
    bool is_valid = end != NULL && syntax_space(&parser, end) == parser.end;
    json_error_t error;
    json_t *tree = json_loadb(text.ptr, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    json_t *name = json_object_get(tree, "name");
    everything record;
    bool is_read = format_read(reader, &text, 1, &record, 0) == 1;

    /* jansson overlooks a NUL after a number or a word. */
    if (memchr(text.ptr, '\0', text.len) != NULL)
        assert_false(is_valid);
    else if (is_valid != (tree != NULL) && (tree != NULL || !is_beyond_jansson(&error)))
        fail_msg("jansson differs on " STR_FORMAT, STR_ARG(text));
    assert_true(is_valid || !is_read);
    if (is_read && json_is_string(name))
        assert_true(
            str_equal(record.name, (skink_str){json_string_value(name), json_string_length(name)}));
    if (is_read && json_is_number(json_object_get(tree, "price")))
        assert_true(record.price == json_number_value(json_object_get(tree, "price")));
    json_decref(tree);
}

static void both_refuse_the_same_damage(void **state)
{
    struct scene *scene = *state;
    struct buffer whole = {0}, text = {0};
    struct format_reader reader;
    struct dice dice = {3};

    format_reader_init(&reader, &(format_spec){.kind = FORMAT_JSON}, skink_type_of(everything));
    for (int i = 0; i < 20000; i++) {
        skink_str copy;

        if (i % 50 == 0)
            dump(&dice, (everything[]){record_for_jansson(&dice, &scene->arena)}, &whole);
        text.size = 0;
        buffer_append(&text, whole.data, whole.size);
        damage(&dice, &text);
        copy = exact_copy(buffer_text(&text), text.size);
        assert_same_verdict(&reader, copy);
        free((char *)copy.ptr);
        arena_reset(&reader.arena);
    }
    format_reader_free(&reader);
    buffer_free(&whole);
    buffer_free(&text);
}

static void members_are_matched_as_people_name_them(void **state)
{
    const char *expected = "{\"t\":1,\"user_id\":\"7\",\"id\":null}\n";

    assert_string_equal(JSON(trade, "\xef\xbb\xbf{\"t\":1,\"user_id\":\"7\"}\r\n \r\n"), expected);
    assert_string_equal(JSON(trade, " { \"userId\" : 7, \"T\":1.0, \"_id\":{}, \"id\":null } "),
                        expected);
    assert_string_equal(JSON(trade, "{\"T\":[],\"\\u0074\":\"1\",\"user_id\":\"7\"}"), expected);
    assert_string_equal(JSON(trade, "{\"t\":\"1970-01-01T00:00:00.001Z\",\"user_id\":\"7\"}"),
                        expected);
}

static void a_flaw_names_its_field_and_value(void **state)
{
    char deep[1000] = "{\"x\":";

    assert_string_equal(JSON(trade, "\n{\"t\":1}"), "! 2: field \"user_id\": it is missing\n");
    assert_contains(JSON(trade, "{\"t\":null}"), "field \"t\": null is not a whole number");
    assert_contains(JSON(trade, "{\"t\":1,\"t\":2}"), "field \"t\": it is ambiguous");
    assert_contains(JSON(trade, "{\"t\":1,\"USER_ID\":\"\",\"userId\":\"\"}"), "it is ambiguous");
    assert_contains(JSON(trade, "{\"t\":01}"), "the JSON has \"01}\" at byte 6");
    assert_contains(JSON(trade, "{\"user_id\":\"\\ud83d\"}"), "has half a character");
    assert_contains(JSON(trade, "[{\"t\":1}]"), "is not a record");
    assert_contains(JSON(everything, "{\"visited\":[{\"city\":\"\",\"zip\":1},{\"zip\":true}]}"),
                    "field \"visited[1].zip\": \"true\" is not a whole number");
    assert_contains(JSON(everything, "{\"at\":[1,2,3]}"), "it has 3 items instead of 2");
    assert_contains(JSON(everything, "{\"blob\":\"a=a=\"}"), "is not bytes in base64");
    memset(strchr(deep, '\0'), '[', sizeof deep - 1 - strlen(deep));
    assert_contains(JSON(trade, deep), "nests deeper than the limit of 512");
}

static void what_is_not_utf8_is_written_as_a_replacement(void **state)
{
    struct buffer text = {0};

    (void)state;
    record_format_json(skink_type_of(skink_str), &(skink_str){"a\xe9\0\xc3\xa9\xed\xa0", 7}, &text);
    assert_string_equal(buffer_text(&text), "\"a\\ufffd\\u0000\xc3\xa9\\ufffd\\ufffd\"");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(jansson_reads_what_skink_writes),
        SCENE_TEST(skink_reads_what_jansson_writes),
        SCENE_TEST(both_refuse_the_same_damage),
        SCENE_TEST(members_are_matched_as_people_name_them),
        SCENE_TEST(a_flaw_names_its_field_and_value),
        cmocka_unit_test(what_is_not_utf8_is_written_as_a_replacement),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
