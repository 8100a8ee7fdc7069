/* Finding bytes, sixteen at a time. No function here reads at or past `end`. */
#ifndef SKINK_BASE_SCAN_H
#define SKINK_BASE_SCAN_H

#include "base/check.h"
#include "base/str.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is the lowest");

/* The compiler makes of these what the processor has, such as SSE2 or NEON. */
typedef signed char byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

/* Of 4 to 15 bytes: their first eight and their last eight, or else four of each, twice. */
static ALWAYS_INLINE byte_vector both_ends_of(const char *at, const char *end)
{
    uint64_t first, last;
    uint32_t front, back;

    if (end - at >= 8) {
        memcpy(&first, at, sizeof first);
        memcpy(&last, end - sizeof last, sizeof last);
    } else {
        memcpy(&front, at, sizeof front);
        memcpy(&back, end - sizeof back, sizeof back);
        first = front | (uint64_t)front << 32;
        last = back | (uint64_t)back << 32;
    }
    return (byte_vector)(word_vector){first, last};
}

/* Each of the two words of hits stands for the bytes at its own place. */
static ALWAYS_INLINE const char *first_hit(word_vector hits, const char *low, const char *high)
{
    return hits[0] != 0 ? low + __builtin_ctzll(hits[0]) / 8 : high + __builtin_ctzll(hits[1]) / 8;
}

/* The body of a function of `at` and `end`. `test` is about `c`: a vector, or a single byte. */
#define SCAN_FOR(test)                                                                       \
    for (; end - at >= 16; at += 16) {                                                       \
        byte_vector c;                                                                       \
        word_vector hits;                                                                    \
                                                                                             \
        memcpy(&c, at, sizeof c);                                                            \
        hits = (word_vector)(test);                                                          \
        if ((hits[0] | hits[1]) != 0)                                                        \
            return first_hit(hits, at, at + 8);                                              \
    }                                                                                        \
    if (end - at >= 4) {                                                                     \
        byte_vector c = both_ends_of(at, end);                                               \
        word_vector hits = (word_vector)(test);                                              \
                                                                                             \
        return (hits[0] | hits[1]) != 0 ? first_hit(hits, at, end - (end - at >= 8 ? 8 : 4)) \
                                        : end;                                               \
    }                                                                                        \
    for (; at < end; at++) {                                                                 \
        signed char c = (signed char)*at;                                                    \
                                                                                             \
        if (test)                                                                            \
            break;                                                                           \
    }                                                                                        \
    return at

/* Each of these returns `end` if there is no such byte. */

static ALWAYS_INLINE const char *scan_for(const char *at, const char *end, signed char wanted)
{
    SCAN_FOR(c == wanted);
}

/* That byte, or one that is not ASCII. */
static ALWAYS_INLINE const char *scan_ascii_for(const char *at, const char *end, signed char wanted)
{
    SCAN_FOR((c == wanted) | (c < 0));
}

/* That byte, CR or LF. */
static ALWAYS_INLINE const char *scan_line_for(const char *at, const char *end, signed char wanted)
{
    SCAN_FOR((c == '\n') | (c == '\r') | (c == wanted));
}

/* What would end a bare cell, here or in a spreadsheet that expects another separator. */
static ALWAYS_INLINE const char *scan_cell_for(const char *at, const char *end,
                                               signed char separator)
{
    SCAN_FOR((c == '\n') | (c == '\r') | (c == '"') | (c == separator) | (c == ',') | (c == ';') |
             (c == '\t'));
}

/* A quote, a backslash, a control character, or a byte that is not ASCII. */
static ALWAYS_INLINE const char *scan_json_text(const char *at, const char *end)
{
    SCAN_FOR((c == '"') | (c == '\\') | (c < ' '));
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline skink_str str_between(const char *from, const char *to)
{
    return (skink_str){from, (size_t)(to - from)};
}

/* The size of the character at `at`, which is before `end`; 0 if it is not valid UTF-8. */
static inline size_t utf8_size(const char *at, const char *end)
{
    const uint8_t *bytes = (const uint8_t *)at;
    size_t size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;

    /* The second byte's range keeps out overlong forms, surrogates and what is past U+10FFFF. */
    uint8_t least = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t most = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || (size_t)(end - at) < size || bytes[1] < least ||
        bytes[1] > most)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static inline bool utf8_is_valid(skink_str text)
{
    for (size_t at = 0, size; at < text.len; at += size) {
        const char *end = text.ptr + text.len, *next = scan_ascii_for(text.ptr + at, end, -1);

        if (next == end)
            break;
        at = (size_t)(next - text.ptr);
        size = utf8_size(next, end);
        if (size == 0)
            return false;
    }
    return true;
}

#endif
