#include "record/compare.h"

#include <xxhash.h>

#include "record/scalar.h"

/* The bytes of a number, a string or bytes. */
static struct slice bytes_in(const skink_type *type, const void *value)
{
    return type_is_text(type) ? slice_at(value) : (struct slice){value, type->value_size};
}

bool record_equal(const skink_type *type, const void *a, const void *b)
{
    struct slice x, y;
    size_t i = 0;

    if (type->kind == SKINK_TYPE_RECORD) {
        while (i < type->count &&
               record_equal(type->fields[i].type, (const char *)a + type->fields[i].offset,
                            (const char *)b + type->fields[i].offset))
            i++;
        return i == type->count;
    }
    if (type->item == NULL) {
        x = bytes_in(type, a);
        y = bytes_in(type, b);
        return x.count == y.count && (x.count == 0 || memcmp(x.items, y.items, x.count) == 0);
    }
    x = type_items(type, a);
    y = type_items(type, b);
    while (i < x.count && x.count == y.count &&
           record_equal(type->item, x.items + i * type->item->value_size,
                        y.items + i * type->item->value_size))
        i++;
    return i == x.count && i == y.count;
}

static uint64_t hash_onto(uint64_t hash, const skink_type *type, const char *value)
{
    struct slice parts;

    if (type->kind == SKINK_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            hash = hash_onto(hash, type->fields[i].type, value + type->fields[i].offset);
        return hash;
    }
    if (type->item == NULL) {
        parts = bytes_in(type, value);
        return XXH3_64bits_withSeed(parts.items, parts.count, hash);
    }
    parts = type_items(type, value);
    for (size_t i = 0; i < parts.count; i++)
        hash = hash_onto(hash, type->item, parts.items + i * type->item->value_size);
    return hash + parts.count;
}

uint64_t record_hash(const skink_type *type, const void *value)
{
    return hash_onto(0, type, value);
}
