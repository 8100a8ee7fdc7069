/* ISO 8601 by hand: strptime knows no fractions, and timegm takes a lock for each call. */
#include "formats/numbers.h"

enum { MINUTE_MS = 60 * 1000, HOUR_MS = 60 * MINUTE_MS, DAY_MS = 24 * HOUR_MS };

/* Each of these takes its part off the front of the text, if it is there. */

static inline bool take_char(skink_str *text, char c)
{
    if (text->len == 0 || text->ptr[0] != c)
        return false;
    *text = (skink_str){text->ptr + 1, text->len - 1};
    return true;
}

static inline bool take_pair(skink_str *text, int most, int *number)
{
    if (text->len < 2 || !is_digit(text->ptr[0]) || !is_digit(text->ptr[1]))
        return false;
    *number = (text->ptr[0] - '0') * 10 + text->ptr[1] - '0';
    *text = (skink_str){text->ptr + 2, text->len - 2};
    return *number <= most;
}

/* Whether minutes or seconds follow, with a colon or without. */
static inline bool goes_on(skink_str *text)
{
    return take_char(text, ':') || (text->len > 0 && is_digit(text->ptr[0]));
}

static bool take_date(skink_str *text, int64_t *ms)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    enum { DAYS_BEFORE_1970 = 719528 };
    int century, year, month, day, leap_years;
    bool dashes, leap;

    if (!take_pair(text, 99, &century) || !take_pair(text, 99, &year))
        return false;
    dashes = take_char(text, '-');
    if (!take_pair(text, 12, &month) || month == 0 || take_char(text, '-') != dashes ||
        !take_pair(text, 31, &day))
        return false;
    leap = (year > 0 ? year : century) % 4 == 0;
    year += 100 * century;
    leap_years = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    *ms = (int64_t)DAY_MS * (365 * year + leap_years - DAYS_BEFORE_1970 + before[month - 1] +
                             (leap && month > 2) + day - 1);
    return day > 0 && day <= before[month] - before[month - 1] + (leap && month == 2);
}

/* A leap second counts as the one after it. */
static bool take_time(skink_str *text, int64_t *ms)
{
    int hour, minute, second = 0, weight = 100;

    if (!take_pair(text, 23, &hour) || !goes_on(text) || !take_pair(text, 59, &minute))
        return false;
    *ms += hour * HOUR_MS + minute * MINUTE_MS;
    if (!goes_on(text))
        return true;
    if (!take_pair(text, 60, &second))
        return false;
    *ms += second * 1000;
    if (!take_char(text, '.') && !take_char(text, ','))
        return true;
    for (; text->len > 0 && is_digit(text->ptr[0]); weight /= 10) {
        *ms += (text->ptr[0] - '0') * weight;
        take_char(text, text->ptr[0]);
    }
    return weight < 100;
}

bool zone_parse(skink_str text, int64_t *offset_ms)
{
    bool west = take_char(&text, '-');
    int hours, minutes = 0;

    *offset_ms = 0;
    if (!west && !take_char(&text, '+'))
        return (text.len == 1 && (text.ptr[0] | 0x20) == 'z') || str_is(text, "UTC");
    if (!take_pair(&text, 23, &hours) || (goes_on(&text) && !take_pair(&text, 59, &minutes)))
        return false;
    *offset_ms = (west ? -1 : 1) * (hours * HOUR_MS + minutes * MINUTE_MS);
    return text.len == 0;
}

bool instant_parse(skink_str text, struct instant *instant)
{
    int64_t offset_ms = 0;

    instant->has_zone = false;
    if (!take_date(&text, &instant->ms))
        return false;
    if (text.len == 0)
        return true;
    if (!(take_char(&text, 'T') || take_char(&text, ' ') || take_char(&text, 't')) ||
        !take_time(&text, &instant->ms))
        return false;
    instant->has_zone = text.len > 0;
    take_char(&text, ' ');
    if (instant->has_zone && !zone_parse(text, &offset_ms))
        return false;
    instant->ms -= offset_ms;
    return true;
}
