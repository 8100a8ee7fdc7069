#include "formats/numbers.h"

#include <math.h>

#include "base/buffer.h"
#include "record/scalar.h"

enum { SAFE_DIGITS = 19, FIVES_MOST = 27 };

/* Far beyond any double, however many digits come before it. */
#define EXPONENT_MOST INT64_C(1000000000000)

/* Keeps the leading digits that fit. */
static void take_many_digits(struct decimal *number)
{
    const char *end = number->mantissa.ptr + number->mantissa.len;
    bool full = false;

    number->digits = 0;
    for (const char *at = number->mantissa.ptr; at < end; at++) {
        uint64_t digit = (uint64_t)(*at - '0');

        if (!is_digit(*at))
            continue;
        full = full || number->digits > (UINT64_MAX - digit) / 10;
        if (!full)
            number->digits = number->digits * 10 + digit;
        number->exponent += full;
        number->inexact |= full && digit != 0;
    }
}

static const char *take_exponent(const char *at, const char *end, struct decimal *number)
{
    bool negative = at < end && *at == '-';
    const char *first = at + (negative || (at < end && *at == '+'));
    int64_t exponent = 0;

    for (at = first; at < end && is_digit(*at); at++)
        if (exponent < EXPONENT_MOST)
            exponent = exponent * 10 + (*at - '0');
    number->exponent += negative ? -exponent : exponent;
    number->scientific = true;
    return at > first ? at : NULL;
}

const char *decimal_scan(const char *at, const char *end, char point, struct decimal *number)
{
    bool negative = at < end && *at == '-';
    const char *first = at + (negative || (at < end && *at == '+'));
    uint64_t digits = 0;
    ptrdiff_t count, decimals = 0;

    at = digits_scan(first, end, &digits);
    count = at - first;
    if (at < end && *at == point) {
        const char *fraction = at + 1;

        at = digits_scan(fraction, end, &digits);
        decimals = at - fraction;
    }
    if (count + decimals == 0)
        return NULL;
    *number = (struct decimal){digits, -decimals, negative, .mantissa = str_between(first, at)};
    if (at < end && (*at | 0x20) == 'e')
        at = take_exponent(at + 1, end, number);
    number->written_exponent = number->exponent;
    if (UNLIKELY(count + decimals > SAFE_DIGITS))
        take_many_digits(number);
    return at;
}

static enum conversion store_integer(const struct decimal *number, const skink_type *type,
                                     void *value)
{
    uint64_t size = number->digits, bits;
    int64_t exponent = size != 0 ? number->exponent : 0;

    if (number->inexact)
        return exponent > 0 ? OUT_OF_RANGE : NOT_WHOLE;
    for (; exponent < 0; exponent++, size /= 10)
        if (size % 10 != 0)
            return NOT_WHOLE;
    for (; exponent > 0; exponent--)
        if (__builtin_mul_overflow(size, 10, &size))
            return OUT_OF_RANGE;
    bits = number->negative ? -size : size;
    if (size != 0 && number->negative != (type->kind == SKINK_TYPE_INT && (int64_t)bits < 0))
        return OUT_OF_RANGE;
    scalar_put_bits(type, value, bits);
    return scalar_bits(type, value) == bits ? CONVERTED : OUT_OF_RANGE;
}

/*
 * Ten to the k is five to the k and a shift, so one division gives over 60 exact bits. The lowest
 * also tells whether any follow, which is all that rounding needs to know.
 */
static double divide_exactly(uint64_t digits, int decimals, bool single)
{
    uint64_t divisor = 1, quotient;
    __uint128_t dividend;
    int up = __builtin_clzll(digits) + 63, down;

    for (int i = 0; i < decimals; i++)
        divisor *= 5;
    down = __builtin_clzll(divisor);
    divisor <<= down;
    dividend = (__uint128_t)digits << up;
    quotient = (uint64_t)(dividend / divisor);
    quotient |= (__uint128_t)quotient * divisor != dividend;
    return ldexp(single ? (float)quotient : (double)quotient, down - up - decimals);
}

/* Without a point, the text means the same in every locale. */
static double convert_by_libc(const struct decimal *number, bool single)
{
    struct buffer text = {0};
    double real;

    for (size_t i = 0; i < number->mantissa.len; i++)
        buffer_append(&text, number->mantissa.ptr + i, is_digit(number->mantissa.ptr[i]));
    buffer_printf(&text, "e%lld", (long long)number->written_exponent);
    real = single ? strtof(buffer_text(&text), NULL) : strtod(buffer_text(&text), NULL);
    buffer_free(&text);
    return real;
}

static double nearest_real(const struct decimal *number, bool single)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t decimals = -number->exponent;

    if (number->digits == 0)
        return 0;
    if (number->inexact || decimals < 0 || decimals > FIVES_MOST)
        return convert_by_libc(number, single);

    /* Both are exact doubles, so the division is all that rounds. */
    if (!single && number->digits >> 53 == 0 && decimals < (int64_t)COUNT_OF(powers))
        return (double)number->digits / powers[decimals];
    return divide_exactly(number->digits, (int)decimals, single);
}

enum conversion decimal_store(const struct decimal *number, const skink_type *type, void *value)
{
    double real;

    if (type->kind != SKINK_TYPE_FLOAT)
        return store_integer(number, type, value);
    real = nearest_real(number, type->value_size == sizeof(float));
    scalar_put_real(type, value, number->negative ? -real : real);
    return isfinite(real) ? CONVERTED : OUT_OF_RANGE;
}
