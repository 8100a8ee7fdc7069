#include "record/text.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

/* The last `count` of eight digits. Each step halves the lanes of one word, and divides them all.
 */
static inline void put_few_digits(struct buffer *out, uint64_t number, size_t count)
{
    uint64_t lanes = number / 10000 | number % 10000 << 32;
    uint64_t high = lanes * 10486 >> 20 & UINT64_C(0x0000007f0000007f);

    lanes = high | (lanes - 100 * high) << 16;
    high = lanes * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    lanes = high | (lanes - 10 * high) << 8 | UINT64_C(0x3030303030303030);
    lanes = htole64(lanes >> 8 * (8 - count));
    memcpy(buffer_reserve(out, sizeof lanes), &lanes, sizeof lanes);
    out->size += count;
}

static const uint64_t powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                         1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                         1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* Writes that many digits, with zeroes first. printf would take longer than all else in a sink. */
static inline void put_digits(struct buffer *out, uint64_t number, size_t count)
{
    if (count > 16) {
        put_few_digits(out, number / powers_of_ten[16], count - 16);
        number %= powers_of_ten[16];
        count = 16;
    }
    if (count > 8) {
        put_few_digits(out, number / powers_of_ten[8], count - 8);
        number %= powers_of_ten[8];
        count = 8;
    }
    put_few_digits(out, number, count);
}

/* 1233 / 4096 is about the logarithm of 2. */
static inline void put_unsigned(struct buffer *out, uint64_t number)
{
    size_t least = (size_t)(64 - __builtin_clzll(number | 1)) * 1233 >> 12;

    put_digits(out, number, least + ((number | 1) >= powers_of_ten[least]));
}

/*
 * A number from 0.001 on that has bits for a fraction, in whole-number arithmetic. Decimals are
 * added until the nearest such decimal is less than half the way to the next number of that
 * precision.
 */
static void put_plain_real(struct buffer *out, double number, bool single)
{
    int exponent, precision = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    uint64_t bits = (uint64_t)(frexp(number, &exponent) * (double)(UINT64_C(1) << precision));
    int shift = precision - exponent;
    uint64_t one = UINT64_C(1) << shift, rest = bits & (one - 1), step = 1, decimals = 0;
    size_t count = 0;

    do {
        __uint128_t tenfold = (__uint128_t)rest * 10;

        decimals = decimals * 10 + (uint64_t)(tenfold >> shift);
        rest = (uint64_t)tenfold & (one - 1);
        step *= 10;
        count++;
    } while (2 * rest >= step && 2 * (one - rest) >= step);
    put_unsigned(out, bits >> shift);
    put_char(out, '.');
    put_digits(out, decimals + (2 * rest + decimals % 2 > one), count);
}

/* Moves the point of the plain form to behind its first digit. */
static void put_large_double(struct buffer *out, double number)
{
    size_t start = out->size, power = 0;
    uint8_t *text;

    put_plain_real(out, number, false);
    text = out->data + start;
    while (text[power + 1] != '.')
        power++;
    memmove(text + 2, text + 1, power);
    text[1] = '.';
    while (out->size > start + strlen("1.0") && out->data[out->size - 1] == '0')
        out->size--;
    put_char(out, 'E');
    put_unsigned(out, power);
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
    int power;

    if (isnan(number)) {
        put_text(out, str_of("NaN"));
        return;
    }
    if (signbit(number))
        put_char(out, '-');
    if (isinf(number)) {
        put_text(out, str_of("Infinity"));
        return;
    }
    number = fabs(number);
    if (number == 0 || (number >= 1e-3 && number < 1e7)) {
        put_plain_real(out, number, single);
        return;
    }
    if (!single && number >= 1e7 && number < 1e15) {
        put_large_double(out, number);
        return;
    }
    power = shortest_digits(number, single, digits);
    buffer_printf(out, "%c.%sE%d", digits[0], digits[1] != '\0' ? digits + 1 : "0", power);
}

static void put_items(const skink_type *type, const void *value, struct buffer *out)
{
    struct slice items = type_items(type, value);
    bool optional = type->kind == SKINK_TYPE_OPTIONAL;

    put_text(out, str_of(!optional ? "[" : items.count == 0 ? "null" : ""));
    for (size_t i = 0; i < items.count; i++) {
        put_text(out, str_of(i > 0 ? ", " : ""));
        record_format(type->item, items.items + i * type->item->value_size, out);
    }
    put_text(out, str_of(optional ? "" : "]"));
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
        put_text(out, *(const skink_str *)value);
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
        put_real(out, scalar_real(type, value), type->value_size == sizeof(float));
    } else if (type->kind == SKINK_TYPE_BOOL) {
        put_text(out, str_of(*(const bool *)value ? "true" : "false"));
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
