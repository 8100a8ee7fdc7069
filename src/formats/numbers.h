/* Numbers and times in text. None of this depends on the locale or the time zone. */
#ifndef SKINK_FORMATS_NUMBERS_H
#define SKINK_FORMATS_NUMBERS_H

#include "base/scan.h"

/* A number as it was written: digits times ten to the exponent. */
struct decimal {
    uint64_t digits;
    int64_t exponent;
    bool negative;
    bool inexact;    /* it has further digits, which are not all zero */
    bool scientific; /* it was written with an E */
    skink_str mantissa;
    int64_t written_exponent;
};

/* Adds the digits at `at` to *number, which may wrap around, and returns their end. */
static ALWAYS_INLINE const char *digits_scan(const char *at, const char *end, uint64_t *number)
{
    uint64_t sum = *number, word;

    /* Eight at once: pairs, then fours, then all. Timestamps are long. */
    if (end - at >= 8) {
        memcpy(&word, at, sizeof word);
        word ^= UINT64_C(0x3030303030303030);
        if (((word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080)) == 0) {
            word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
            word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
            sum = sum * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
            at += 8;
        }
    }
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

/* The common case: a minus or none, and up to 18 digits. Returns their end, or NULL. */
static ALWAYS_INLINE const char *integer_scan(const char *at, const char *end, int64_t *number)
{
    bool negative = at < end && *at == '-';
    const char *first = at + negative;
    uint64_t sum = 0;

    at = digits_scan(first, end, &sum);
    *number = (int64_t)(negative ? -sum : sum);
    return at > first && at - first <= 18 ? at : NULL;
}

/* A sign, digits with or without the point, and an exponent. Returns their end, or NULL. */
const char *decimal_scan(const char *at, const char *end, char point, struct decimal *number);

enum conversion { CONVERTED, NOT_WHOLE, OUT_OF_RANGE };

/* Stores it in an integer exactly, or in a float or double as the nearest. */
enum conversion decimal_store(const struct decimal *number, const skink_type *type, void *value);

/* An ISO 8601 date, with or without a time. What is below a millisecond is dropped. */
struct instant {
    int64_t ms; /* since 1970; without a zone, as if it were UTC */
    bool has_zone;
};

bool instant_parse(skink_str text, struct instant *instant);

/* Z, UTC, +01, +0100 or +01:00. */
bool zone_parse(skink_str text, int64_t *offset_ms);

#endif
