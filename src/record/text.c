#include "record/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "record/scalar.h"

static inline void put_char(struct buffer *out, char c)
{
    *buffer_reserve(out, 1) = (uint8_t)c;
    out->size++;
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

/* printf would take longer than all else that a file sink does. */
static inline void put_unsigned(struct buffer *out, uint64_t number)
{
    enum { DIGITS_MAX = 20 };
    char digits[2 * DIGITS_MAX], *first = digits + DIGITS_MAX;

    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    memcpy(buffer_reserve(out, DIGITS_MAX), first, DIGITS_MAX);
    out->size += (size_t)(digits + DIGITS_MAX - first);
}

/* The fewest digits that read back as the same number, and its power of ten. */
static int shortest_digits(double number, bool single, char digits[static DBL_DECIMAL_DIG + 1])
{
    char text[40], *exponent;
    /* A subnormal number has less precision, and Java gives at least two digits. */
    int count = number < (single ? FLT_MIN : DBL_MIN) ? 2 : single ? FLT_DIG : DBL_DIG;

    for (;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, number);
        if (count == DBL_DECIMAL_DIG ||
            (single ? strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    exponent = strchr(text, 'e');
    digits[0] = text[0];
    memcpy(digits + 1, exponent - (count - 1), (size_t)count - 1);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return (int)strtol(exponent + 1, NULL, 10);
}

static void put_real(struct buffer *out, double number, bool single)
{
    char digits[DBL_DECIMAL_DIG + 1];
    int power, count;

    if (isnan(number)) {
        put_text(out, "NaN");
        return;
    }
    if (signbit(number))
        put_char(out, '-');
    if (isinf(number)) {
        put_text(out, "Infinity");
        return;
    }
    power = shortest_digits(fabs(number), single, digits);
    count = (int)strlen(digits);
    if (power >= 7 || power < -3)
        buffer_printf(out, "%c.%sE%d", digits[0], count > 1 ? digits + 1 : "0", power);
    else if (power < 0)
        buffer_printf(out, "0.%.*s%s", -power - 1, "00", digits);
    else if (count <= power + 1)
        buffer_printf(out, "%s%.*s.0", digits, power + 1 - count, "000000");
    else
        buffer_printf(out, "%.*s.%s", power + 1, digits, digits + power + 1);
}

static void put_items(const skink_type *type, const void *value, struct buffer *out)
{
    struct slice items = type_items(type, value);
    bool optional = type->kind == SKINK_TYPE_OPTIONAL;

    put_text(out, !optional ? "[" : items.count == 0 ? "null" : "");
    for (size_t i = 0; i < items.count; i++) {
        put_text(out, i > 0 ? ", " : "");
        record_format(type->item, items.items + i * type->item->value_size, out);
    }
    put_text(out, optional ? "" : "]");
}

static void put_hex(struct slice bytes, struct buffer *out)
{
    for (size_t i = 0; i < bytes.count; i++) {
        put_char(out, "0123456789abcdef"[(uint8_t)bytes.items[i] >> 4]);
        put_char(out, "0123456789abcdef"[bytes.items[i] & 15]);
    }
}

void record_format(const skink_type *type, const void *value, struct buffer *out)
{
    if (type->kind == SKINK_TYPE_STR) {
        buffer_append(out, slice_at(value).items, slice_at(value).count);
    } else if (type->kind == SKINK_TYPE_INT || type->kind == SKINK_TYPE_UINT) {
        uint64_t bits = scalar_bits(type, value);
        bool negative = type->kind == SKINK_TYPE_INT && (int64_t)bits < 0;

        if (negative)
            put_char(out, '-');
        put_unsigned(out, negative ? -bits : bits);
    } else if (type->kind == SKINK_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++) {
            put_char(out, i == 0 ? '(' : ',');
            record_format(type->fields[i].type, (const char *)value + type->fields[i].offset, out);
        }
        put_char(out, ')');
    } else if (type->kind == SKINK_TYPE_FLOAT) {
        bool single = type->value_size == sizeof(float);

        put_real(out, single ? *(const float *)value : *(const double *)value, single);
    } else if (type->kind == SKINK_TYPE_BOOL) {
        put_text(out, *(const bool *)value ? "true" : "false");
    } else if (type->kind == SKINK_TYPE_BYTES) {
        put_hex(slice_at(value), out);
    } else {
        put_items(type, value, out);
    }
}

void records_format_lines(const skink_type *type, const void *records, size_t count,
                          skink_str prefix, struct buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, prefix.ptr, prefix.len);
        record_format(type, (const char *)records + i * type->value_size, out);
        put_char(out, '\n');
    }
}
