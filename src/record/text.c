#include "record/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* Writes that many digits, with zeroes first. printf would take longer than all else in a sink. */
static inline void put_digits(struct buffer *out, uint64_t number, size_t count)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint8_t *first = buffer_reserve(out, count);

    out->size += count;
    for (; count >= 2; count -= 2, number /= 100)
        memcpy(first + count - 2, pairs + 2 * (number % 100), 2);
    if (count > 0)
        *first = (uint8_t)('0' + number);
}

static inline void put_unsigned(struct buffer *out, uint64_t number)
{
    enum { DIGITS_MAX = 20 };
    size_t count = 1;

    for (uint64_t power = 10; count < DIGITS_MAX && number >= power; power *= 10)
        count++;
    put_digits(out, number, count);
}

/*
 * A number from 0.001 up to ten million, in whole-number arithmetic. Decimals are added until the
 * nearest such decimal is less than half the way to the next number of that precision.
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
