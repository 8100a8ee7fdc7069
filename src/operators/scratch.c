/* Scratch memory and strings for a job's functions. */
#include <skink.h>
#include <stdio.h>

#include "operators/udf.h"

static void *take(struct udf *self, struct arena *arena, size_t size, size_t alignment)
{
    if (size > LIMIT_SCRATCH_BYTES || arena->retired + arena->used + size > LIMIT_SCRATCH_BYTES) {
        udf_misused(self, 0, "%zu more bytes of scratch memory are past the limit of %zu MiB", size,
                    LIMIT_SCRATCH_BYTES / MIB);
        return NULL;
    }
    return arena_take(arena, size, alignment);
}

void *skink_alloc(skink_ctx *ctx, size_t size)
{
    struct udf *self = udf_of(ctx);

    return take(self, &self->scratch, size, _Alignof(max_align_t));
}

static char *new_string(skink_ctx *ctx, size_t length)
{
    struct udf *self = udf_of(ctx);
    char *text = take(self, &self->strings, length + 1, 1);

    self->lasting_strings.base = self->strings.base;
    self->lasting_strings.size = self->strings.capacity;
    if (text != NULL)
        text[length] = '\0';
    return text;
}

/* Sixteen bytes at a time, with the compiler's portable vectors. */
typedef uint8_t block __attribute__((vector_size(16)));

skink_str skink_str_lower(skink_ctx *ctx, skink_str s)
{
    char *lower = new_string(ctx, s.len);
    size_t i = 0;

    if (lower == NULL)
        return str_of("");
    for (; i + sizeof(block) <= s.len; i += sizeof(block)) {
        block bytes;

        memcpy(&bytes, s.ptr + i, sizeof bytes);
        bytes |= (block)(bytes - 'A' < 26) & ('a' - 'A');
        memcpy(lower + i, &bytes, sizeof bytes);
    }
    for (; i < s.len; i++)
        lower[i] = (char)(s.ptr[i] | ((uint8_t)(s.ptr[i] - 'A') < 26) * ('a' - 'A'));
    return (skink_str){lower, s.len};
}

skink_str skink_str_format(skink_ctx *ctx, const char *format, ...)
{
    char first_try[256], *text = NULL;
    va_list arguments;
    int length;

    va_start(arguments, format);
    length = vsnprintf(first_try, sizeof first_try, format, arguments);
    va_end(arguments);
    if (length >= 0)
        text = new_string(ctx, (size_t)length);
    else
        skink_fail(ctx, "skink_str_format cannot format \"%s\"", format);
    if (text == NULL)
        return str_of("");
    if ((size_t)length < sizeof first_try)
        return (skink_str){memcpy(text, first_try, (size_t)length), (size_t)length};
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return (skink_str){text, (size_t)length};
}

static inline bool is_word_byte(char c)
{
    return ((uint8_t)((c | ('a' - 'A')) - 'a') < 26) | ((uint8_t)(c - '0') < 10) | (c == '_');
}

/* The length of the word at the start. A loop over its bytes would mispredict its end. */
static inline size_t word_length(const char *text, size_t size)
{
    size_t length = 0;

    for (; length + sizeof(block) <= size; length += sizeof(block)) {
        uint64_t others[2];
        block bytes;

        memcpy(&bytes, text + length, sizeof bytes);
        bytes = ~(block)(((bytes | ('a' - 'A')) - 'a' < 26) | (bytes - '0' < 10) | (bytes == '_'));
        memcpy(others, &bytes, sizeof others);
        if ((others[0] | others[1]) != 0) {
            size_t half = others[0] == 0;

            return length + half * 8 + (size_t)__builtin_ctzll(le64toh(others[half])) / 8;
        }
    }
    while (length < size && is_word_byte(text[length]))
        length++;
    return length;
}

bool skink_str_next_word(skink_str *rest, skink_str *word)
{
    size_t start = 0, end;

    while (start < rest->len && !is_word_byte(rest->ptr[start]))
        start++;
    if (start == rest->len) {
        rest->len = 0;
        return false;
    }
    end = start + word_length(rest->ptr + start, rest->len - start);
    *word = (skink_str){rest->ptr + start, end - start};
    *rest = (skink_str){rest->ptr + end, rest->len - end};
    return true;
}

skink_str skink_str_of(const char *c_string)
{
    return str_of(c_string);
}
