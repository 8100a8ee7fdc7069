#include "record/json.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <openssl/crypto.h>

#include "record/scalar.h"
#include "record/text.h"

/* ---- Writing ---- */

static void put(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

/* The length of the character that the bytes begin with, or 0 if that is not well formed. */
static size_t utf8_length(const uint8_t *bytes, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t point = bytes[0] & (0xffU >> length);

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || length > left)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    return point < least[length] || point > 0x10ffff || point >> 11 == 0xd800 >> 11 ? 0 : length;
}

static void put_string(struct slice text, struct buffer *out)
{
    const uint8_t *bytes = (const uint8_t *)text.items;

    put(out, "\"");
    for (size_t at = 0, length; at<text.count; at += length> 0 ? length : 1) {
        length = utf8_length(bytes + at, text.count - at);
        if (length == 0)
            put(out, "\\ufffd");
        else if (bytes[at] < ' ' || bytes[at] == 0x7f)
            buffer_printf(out, "\\u%04x", bytes[at]);
        else if (bytes[at] == '"' || bytes[at] == '\\')
            buffer_printf(out, "\\%c", bytes[at]);
        else
            buffer_append(out, bytes + at, length);
    }
    put(out, "\"");
}

static void put_fields(const skink_type *type, const char *value, struct buffer *out)
{
    put(out, "{");
    for (size_t i = 0; i < type->count; i++) {
        const skink_field *field = &type->fields[i];

        put(out, i > 0 ? "," : "");
        put_string((struct slice){field->name, strlen(field->name)}, out);
        put(out, ":");
        record_format_json(field->type, value + field->offset, out);
    }
    put(out, "}");
}

static void put_items(const skink_type *type, const void *value, struct buffer *out)
{
    struct slice items = type_items(type, value);
    bool optional = type->kind == SKINK_TYPE_OPTIONAL;

    put(out, !optional ? "[" : items.count == 0 ? "null" : "");
    for (size_t i = 0; i < items.count; i++) {
        put(out, i > 0 ? "," : "");
        record_format_json(type->item, items.items + i * type->item->value_size, out);
    }
    put(out, optional ? "" : "]");
}

static bool needs_quotes(const skink_type *type, const void *value)
{
    if (type->kind != SKINK_TYPE_FLOAT)
        return type->kind == SKINK_TYPE_BYTES;
    return !isfinite(type->value_size == sizeof(double) ? *(const double *)value
                                                        : *(const float *)value);
}

void record_format_json(const skink_type *type, const void *value, struct buffer *out)
{
    if (type->kind == SKINK_TYPE_STR) {
        put_string(slice_at(value), out);
    } else if (type->kind == SKINK_TYPE_RECORD) {
        put_fields(type, value, out);
    } else if (type->item != NULL) {
        put_items(type, value, out);
    } else {
        const char *quote = needs_quotes(type, value) ? "\"" : "";

        put(out, quote);
        record_format(type, value, out);
        put(out, quote);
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

    if (type->value_size == sizeof(double))
        *(double *)value = real;
    else
        *(float *)value = (float)real;
    return json_is_number(json) != needs_quotes(type, value);
}

static bool take_text(const skink_type *type, const json_t *json, void *value, struct arena *arena)
{
    size_t size = json_string_length(json);
    char *copy;

    if (!json_is_string(json))
        return false;
    copy = arena_copy(arena, json_string_value(json), size + 1);
    if (type->kind == SKINK_TYPE_BYTES &&
        !OPENSSL_hexstr2buf_ex((uint8_t *)copy, size, &size, json_string_value(json), '\0'))
        return false;
    slice_put(value, copy, size);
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
