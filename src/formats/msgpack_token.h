/*
 * One token of msgpack. msgpack-c can only parse whole values, and allocates what a count claims
 * before it has seen the items, so it can neither say which field is wrong nor be given any input.
 */
#ifndef SKINK_FORMATS_MSGPACK_TOKEN_H
#define SKINK_FORMATS_MSGPACK_TOKEN_H

#include <endian.h>

#include "base/scan.h"

enum token_kind {
    TOKEN_UNUSED, /* the one tag that means nothing */
    TOKEN_NIL,
    TOKEN_BOOL,
    TOKEN_UNSIGNED,
    TOKEN_SIGNED,
    TOKEN_FLOAT,
    TOKEN_DOUBLE,
    TOKEN_ARRAY,
    TOKEN_MAP,
    TOKEN_STRING,
    TOKEN_BYTES,
    TOKEN_EXTENSION,
};

struct token {
    enum token_kind kind;
    uint64_t number; /* its bits, or its count of items, pairs or bytes */
    skink_str body;  /* of the last three kinds; an extension's begins with its type */
};

static inline uint64_t big_endian(const char *bytes, size_t size)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

/* The same without a loop, whose end would be mispredicted, if the input has bytes to spare. */
static inline uint64_t big_endian_before(const char *bytes, size_t size, const char *end)
{
    uint64_t word;

    if (size == 0 || (size_t)(end - bytes) < sizeof word)
        return big_endian(bytes, size);
    memcpy(&word, bytes, sizeof word);
    return be64toh(word) >> 8 * (sizeof word - size);
}

/* Returns its end, or NULL if it is cut short. */
static ALWAYS_INLINE const char *token_take(const char *at, const char *end, struct token *token)
{
    /* From tag 0xc0 on: the number is in so many bytes after the tag, or else fixed. */
    static const struct {
        uint8_t kind, width, fixed;
    } tags[] = {
        {TOKEN_NIL, 0, 0},        {TOKEN_UNUSED, 0, 0},    {TOKEN_BOOL, 0, 0},
        {TOKEN_BOOL, 0, 1},       {TOKEN_BYTES, 1, 0},     {TOKEN_BYTES, 2, 0},
        {TOKEN_BYTES, 4, 0},      {TOKEN_EXTENSION, 1, 0}, {TOKEN_EXTENSION, 2, 0},
        {TOKEN_EXTENSION, 4, 0},  {TOKEN_FLOAT, 4, 0},     {TOKEN_DOUBLE, 8, 0},
        {TOKEN_UNSIGNED, 1, 0},   {TOKEN_UNSIGNED, 2, 0},  {TOKEN_UNSIGNED, 4, 0},
        {TOKEN_UNSIGNED, 8, 0},   {TOKEN_SIGNED, 1, 0},    {TOKEN_SIGNED, 2, 0},
        {TOKEN_SIGNED, 4, 0},     {TOKEN_SIGNED, 8, 0},    {TOKEN_EXTENSION, 0, 1},
        {TOKEN_EXTENSION, 0, 2},  {TOKEN_EXTENSION, 0, 4}, {TOKEN_EXTENSION, 0, 8},
        {TOKEN_EXTENSION, 0, 16}, {TOKEN_STRING, 1, 0},    {TOKEN_STRING, 2, 0},
        {TOKEN_STRING, 4, 0},     {TOKEN_ARRAY, 2, 0},     {TOKEN_ARRAY, 4, 0},
        {TOKEN_MAP, 2, 0},        {TOKEN_MAP, 4, 0},
    };
    uint8_t tag;

    if (at == end)
        return NULL;
    tag = (uint8_t)*at++;
    if (tag < 0x80 || tag >= 0xe0) {
        *token = (struct token){TOKEN_SIGNED, .number = (uint64_t)(int64_t)(int8_t)tag};
    } else if (tag < 0xa0) {
        *token = (struct token){tag < 0x90 ? TOKEN_MAP : TOKEN_ARRAY, .number = tag & 0x0f};
    } else if (tag < 0xc0) {
        *token = (struct token){TOKEN_STRING, .number = tag & 0x1f};
    } else {
        size_t width = tags[tag - 0xc0].width;

        if ((size_t)(end - at) < width)
            return NULL;
        *token = (struct token){tags[tag - 0xc0].kind, .number = tags[tag - 0xc0].fixed +
                                                                 big_endian_before(at, width, end)};
        if (token->kind == TOKEN_SIGNED && width < sizeof(uint64_t) && (int8_t)*at < 0)
            token->number -= UINT64_C(1) << 8 * width;
        at += width;
    }
    if (token->kind < TOKEN_STRING)
        return at;
    token->body = (skink_str){at, token->number + (token->kind == TOKEN_EXTENSION)};
    return (size_t)(end - at) >= token->body.len ? at + token->body.len : NULL;
}

#endif
