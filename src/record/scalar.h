/* Reading and writing the parts of a value by their description. */
#ifndef SKINK_RECORD_SCALAR_H
#define SKINK_RECORD_SCALAR_H

#include <skink/abi.h>
#include <string.h>

/* The layout that strings, bytes and lists share. */
struct slice {
    const char *items;
    size_t count;
};

static inline struct slice slice_at(const void *value)
{
    struct slice slice;

    memcpy(&slice, value, sizeof slice);
    return slice;
}

static inline void slice_put(void *value, const void *items, size_t count)
{
    memcpy(value, &(struct slice){items, count}, sizeof(struct slice));
}

/* Copies a string or bytes, and returns the end of the copy. Short ones are spared the call. */
static inline char *slice_copy(char *to, struct slice slice)
{
    const char *from = slice.items;
    size_t size = slice.count;

    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 4) {
        size_t last = size - 4, inner = size >= 8 ? 4 : 0;

        memcpy(to, from, 4);
        memcpy(to + inner, from + inner, 4);
        memcpy(to + last - inner, from + last - inner, 4);
        memcpy(to + last, from + last, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
    return to + size;
}

/* Records are mostly a few words, which two overlapping moves copy without a call. */
static inline void value_copy(void *to, const void *from, size_t size)
{
    if (size >= 16 && size <= 32) {
        memcpy(to, from, 16);
        memcpy((char *)to + size - 16, (const char *)from + size - 16, 16);
    } else if (size == 8) {
        memcpy(to, from, 8);
    } else {
        memcpy(to, from, size);
    }
}

static inline bool type_is_text(const skink_type *type)
{
    return type->kind == SKINK_TYPE_STR || type->kind == SKINK_TYPE_BYTES;
}

/* What a list, an array or an optional holds. */
static inline struct slice type_items(const skink_type *type, const void *value)
{
    if (type->kind == SKINK_TYPE_LIST)
        return slice_at(value);
    if (type->kind == SKINK_TYPE_ARRAY)
        return (struct slice){value, type->count};
    return (struct slice){value, ((const bool *)value)[type->item->value_size]};
}

static inline int64_t scalar_int(const skink_type *type, const void *value)
{
    return type->value_size == sizeof(int64_t) ? *(const int64_t *)value : *(const int32_t *)value;
}

/* Also reads a bool. */
static inline uint64_t scalar_uint(const skink_type *type, const void *value)
{
    if (type->value_size == sizeof(uint64_t))
        return *(const uint64_t *)value;
    return type->value_size == sizeof(uint32_t) ? *(const uint32_t *)value
                                                : *(const uint8_t *)value;
}

/* Any integer or bool, as 64 bits. */
static inline uint64_t scalar_bits(const skink_type *type, const void *value)
{
    return type->kind == SKINK_TYPE_INT ? (uint64_t)scalar_int(type, value)
                                        : scalar_uint(type, value);
}

static inline double scalar_real(const skink_type *type, const void *value)
{
    return type->value_size == sizeof(double) ? *(const double *)value : *(const float *)value;
}

static inline void scalar_put_real(const skink_type *type, void *value, double real)
{
    if (type->value_size == sizeof(double))
        *(double *)value = real;
    else
        *(float *)value = (float)real;
}

/* Keeps as many low bits as fit. */
static inline void scalar_put_bits(const skink_type *type, void *value, uint64_t bits)
{
    if (type->value_size == sizeof(uint64_t))
        *(uint64_t *)value = bits;
    else if (type->value_size == sizeof(uint32_t))
        *(uint32_t *)value = (uint32_t)bits;
    else
        *(uint8_t *)value = (uint8_t)bits;
}

#endif
