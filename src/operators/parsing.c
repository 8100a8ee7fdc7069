/* What a job's functions need to take a line of text apart. */
#include <errno.h>
#include <math.h>
#include <skink.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/str.h"

skink_str skink_str_cut(skink_str *rest, char separator)
{
    skink_str field = *rest;

    str_cut(rest, separator, &field);
    return field;
}

static bool is_among(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

skink_str skink_str_trim(skink_str s, const char *bytes)
{
    while (s.len > 0 && is_among(s.ptr[s.len - 1], bytes))
        s.len--;
    while (s.len > 0 && is_among(s.ptr[0], bytes))
        s = (skink_str){s.ptr + 1, s.len - 1};
    return s;
}

bool skink_str_equal(skink_str a, skink_str b)
{
    return str_equal(a, b);
}

/* Checking the bytes keeps out what libc would take too: spaces, hexadecimal, "nan" and "inf". */
static bool copy_number(skink_str s, const char *bytes, char copy[static LIMIT_NUMBER_BYTES + 1])
{
    if (s.len == 0 || s.len > LIMIT_NUMBER_BYTES)
        return false;
    memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return strspn(copy, bytes) == s.len;
}

static int refuse(skink_ctx *ctx, skink_str s, const char *wanted)
{
    bool is_long = s.len > LIMIT_NUMBER_BYTES;

    skink_fail(ctx, "\"%.*s%s\" is not %s", is_long ? LIMIT_NUMBER_BYTES : (int)s.len,
               s.len > 0 ? s.ptr : "", is_long ? "..." : "", wanted);
    return 0;
}

int64_t skink_str_to_int(skink_ctx *ctx, skink_str s)
{
    char copy[LIMIT_NUMBER_BYTES + 1], *end;

    if (copy_number(s, "+-0123456789", copy)) {
        long long number;

        errno = 0;
        number = strtoll(copy, &end, 10);
        if (*end == '\0' && errno == 0)
            return number;
    }
    return refuse(ctx, s, "a whole number of 64 bits");
}

double skink_str_to_real(skink_ctx *ctx, skink_str s)
{
    char copy[LIMIT_NUMBER_BYTES + 1], *end;

    if (copy_number(s, "+-0123456789.eE", copy)) {
        double number = strtod(copy, &end);

        if (*end == '\0' && isfinite(number))
            return number;
    }
    return refuse(ctx, s, "a number");
}
