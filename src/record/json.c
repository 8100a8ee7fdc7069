#include "record/json.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>

#include "base/base64.h"
#include "base/scan.h"
#include "record/text.h"

/* ---- Writing ---- */

/* Writes the character at `at`, which scan_json_text has stopped at, and returns its end. */
static const char *write_special(const char *at, const char *end, struct buffer *out)
{
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    const char *known = memchr(plain, *at, sizeof plain - 1);
    size_t size = utf8_size(at, end);

    if (known != NULL)
        put_text(out, (skink_str){(char[]){'\\', escaped[known - plain]}, 2});
    else if (size == 1)
        buffer_printf(out, "\\u%04x", (unsigned)*at);
    else
        put_text(out, size > 0 ? (skink_str){at, size} : str_of("\\ufffd"));
    return at + (size > 0 ? size : 1);
}

static void write_text(skink_str text, struct buffer *out)
{
    const char *at = text.len > 0 ? text.ptr : "", *end = at + text.len;

    put_char(out, '"');
    while (at < end) {
        const char *special = scan_json_text(at, end);

        put_text(out, str_between(at, special));
        at = special < end ? write_special(special, end, out) : end;
    }
    put_char(out, '"');
}

/* The names of fields are identifiers, and need no escapes. */
static void write_fields(const skink_type *type, const char *value, struct buffer *out)
{
    put_char(out, '{');
    for (size_t i = 0; i < type->count; i++) {
        const skink_field *field = &type->fields[i];

        put_text(out, i > 0 ? (skink_str){",\"", 2} : (skink_str){"\"", 1});
        put_text(out, str_of(field->name));
        put_text(out, (skink_str){"\":", 2});
        record_format_json(field->type, value + field->offset, out);
    }
    put_char(out, '}');
}

static void write_items(const skink_type *type, struct slice items, struct buffer *out)
{
    put_char(out, '[');
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            put_char(out, ',');
        record_format_json(type, items.items + i * type->value_size, out);
    }
    put_char(out, ']');
}

void record_format_json(const skink_type *type, const void *value, struct buffer *out)
{
    if (type->kind == SKINK_TYPE_STR) {
        write_text(*(const skink_str *)value, out);
    } else if (type->kind == SKINK_TYPE_RECORD) {
        write_fields(type, value, out);
    } else if (type->kind == SKINK_TYPE_LIST || type->kind == SKINK_TYPE_ARRAY) {
        write_items(type->item, type_items(type, value), out);
    } else if (type->kind == SKINK_TYPE_OPTIONAL && type_items(type, value).count > 0) {
        record_format_json(type->item, value, out);
    } else if (type->kind == SKINK_TYPE_BYTES) {
        put_char(out, '"');
        base64_encode(*(const skink_bytes *)value, out);
        put_char(out, '"');
    } else if (type->kind == SKINK_TYPE_FLOAT && !isfinite(scalar_real(type, value))) {
        put_char(out, '"');
        record_format(type, value, out);
        put_char(out, '"');
    } else {
        record_format(type, value, out);
    }
}

/* ---- Reading, into zeroed memory. Each returns whether the JSON is a value of the type. ---- */

static bool take(const skink_type *type, const json_t *json, char *value, struct arena *arena);

/* jansson has no integer above INT64_MAX, so those come as strings. */
static bool take_integer(const skink_type *type, const json_t *json, void *value)
{
    const char *digits = json_string_value(json);
    uint64_t bits = (uint64_t)json_integer_value(json);
    bool is_signed = type->kind == SKINK_TYPE_INT;

    if (digits != NULL && digits[0] != '\0' && digits[strspn(digits, "0123456789")] == '\0') {
        errno = 0;
        bits = strtoull(digits, NULL, 10);
        if (errno != 0 || is_signed)
            return false;
    } else if (!json_is_integer(json) || (!is_signed && (int64_t)bits < 0)) {
        return false;
    }
    scalar_put_bits(type, value, bits);
    return scalar_bits(type, value) == bits;
}

static bool take_real(const skink_type *type, const json_t *json, void *value)
{
    skink_str word = str_of(json_string_value(json));
    double real = str_is(word, "NaN")         ? NAN
                  : str_is(word, "Infinity")  ? INFINITY
                  : str_is(word, "-Infinity") ? -INFINITY
                                              : json_number_value(json);

    scalar_put_real(type, value, real);
    return json_is_number(json) == (isfinite(scalar_real(type, value)) != 0);
}

static bool take_text(const skink_type *type, const json_t *json, void *value, struct arena *arena)
{
    skink_str text = {json_string_value(json), json_string_length(json)};

    if (!json_is_string(json))
        return false;
    if (type->kind == SKINK_TYPE_BYTES)
        return base64_decode_in(text, arena, value);
    *(skink_str *)value = arena_str(arena, text);
    return true;
}

static bool take_items(const skink_type *type, const json_t *json, char *value, struct arena *arena)
{
    size_t count = type->kind == SKINK_TYPE_ARRAY ? type->count : json_array_size(json);
    size_t size = type->item->value_size;
    char *items = value;

    if (json != NULL && (!json_is_array(json) || json_array_size(json) != count))
        return false;
    if (type->kind == SKINK_TYPE_LIST && count > 0) {
        items = arena_zeroed(arena, count * size);
        slice_put(value, items, count);
    }
    for (size_t i = 0; i < count; i++)
        if (!take(type->item, json_array_get(json, i), items + i * size, arena))
            return false;
    return true;
}

static bool take_fallback(const skink_field *field, char *value, struct arena *arena)
{
    json_t *json = NULL;
    bool fits;

    if (str_of(field->fallback).len > 0) {
        json = json_loads(field->fallback, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);
        if (json == NULL)
            return false;
    }
    fits = take(field->type, json, value, arena);
    json_decref(json);
    return fits;
}

static bool take_fields(const skink_type *type, const json_t *json, char *value,
                        struct arena *arena)
{
    size_t given = 0;

    for (const skink_field *field = type->fields; field < type->fields + type->count; field++) {
        const json_t *member = json_object_get(json, field->name);

        given += member != NULL;
        if (!(member != NULL ? take(field->type, member, value + field->offset, arena)
                             : take_fallback(field, value + field->offset, arena)))
            return false;
    }
    return json == NULL || (json_is_object(json) && json_object_size(json) == given);
}

/* With no JSON, only the fallbacks of fields are filled in. */
static bool take(const skink_type *type, const json_t *json, char *value, struct arena *arena)
{
    if (type->kind == SKINK_TYPE_RECORD)
        return take_fields(type, json, value, arena);
    if (type->kind == SKINK_TYPE_ARRAY || type->kind == SKINK_TYPE_LIST)
        return take_items(type, json, value, arena);
    if (json == NULL)
        return true;
    switch (type->kind) {
    case SKINK_TYPE_OPTIONAL:
        value[type->item->value_size] = (char)!json_is_null(json);
        return json_is_null(json) || take(type->item, json, value, arena);
    case SKINK_TYPE_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json);
    case SKINK_TYPE_FLOAT:
        return take_real(type, json, value);
    default:
        return type_is_text(type) ? take_text(type, json, value, arena)
                                  : take_integer(type, json, value);
    }
}

const void *field_fallback(const skink_field *field, struct arena *arena, struct error *error)
{
    char *value = arena_zeroed(arena, field->type->value_size);

    if (take_fallback(field, value, arena))
        return value;
    error_set(error, ERROR_INVALID, "the .fallback of the field \"%s\" is no JSON for %s: %s",
              field->name, field->type->name, field->fallback);
    if (field->type->kind == SKINK_TYPE_STR)
        error_hint(error, "A string has quotes of its own: .fallback = \"\\\"none\\\"\".");
    return NULL;
}
