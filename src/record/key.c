#include "record/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cpu.h"
#include "record/scalar.h"
#include "record/schema.h"

#define LONG_MARK (UINT64_C(0xff) << 56)

bool type_has_float(const skink_type *type)
{
    if (type->item != NULL)
        return type_has_float(type->item);
    for (size_t i = 0; i < type->count; i++)
        if (type_has_float(type->fields[i].type))
            return true;
    return type->kind == SKINK_TYPE_FLOAT;
}

static enum key_form form_of(const skink_type *type)
{
    if (type_is_text(type))
        return KEY_TEXT;
    return type->kind <= SKINK_TYPE_UINT ? KEY_WORD : KEY_ENCODED;
}

int key_selector_init(struct key_selector *selector, const skink_type *record, skink_str fields,
                      struct arena *arena, struct error *error)
{
    skink_field *parts = ARENA_NEW(arena, skink_field, fields.len / 2 + 1);
    skink_type *view = ARENA_NEW(arena, skink_type, 1);
    skink_str path;

    *view = *record;
    view->name = "key";
    view->fields = parts;
    view->count = 0;
    while (str_cut(&fields, ',', &path)) {
        skink_field *part = &parts[view->count++];

        if (type_find_field(record, path, part, error) != 0)
            return -1;
        if (part->name == NULL || type_has_float(part->type))
            return error_set(error, ERROR_INVALID,
                             "\"" STR_FORMAT "\" cannot be a key, since it holds floating point",
                             STR_ARG(str_trim(path)));
        if (fields_overlap(parts, view->count))
            return error_set(error, ERROR_INVALID, "the key has \"" STR_FORMAT "\" twice",
                             STR_ARG(str_trim(path)));
    }
    if (view->count == 1)
        *selector = (struct key_selector){form_of(parts->type), parts->type, parts->offset, NULL};
    else
        *selector = (struct key_selector){KEY_ENCODED, view, 0, NULL};
    return 0;
}

static void compute_constant(const void *records, size_t count, void *keys)
{
    (void)records;
    memset(keys, 0, count * sizeof(int64_t));
}

struct key_selector key_selector_constant(void)
{
    return (struct key_selector){KEY_WORD, skink_type_of(int64_t), 0, compute_constant};
}

int key_selector_computed(struct key_selector *selector, const skink_type *type,
                          void (*compute)(const void *, size_t, void *), struct error *error)
{
    if (type_has_float(type))
        return error_set(error, ERROR_INVALID,
                         "a %s cannot be a key, since it holds floating point", type->name);
    *selector = (struct key_selector){form_of(type), type, 0, compute};
    return 0;
}

static inline uint64_t load32(const uint8_t *at)
{
    uint32_t word;

    memcpy(&word, at, sizeof word);
    return le32toh(word);
}

/* Lengths vary at random, so this takes overlapping loads where a copy would branch. */
BATCH_LOOP struct key key_from(const uint8_t *at, size_t length, bool wide)
{
    uint64_t low = 0, high = 0;

    if (UNLIKELY(length > KEY_SHORT_MAX))
        return (struct key){(uintptr_t)at, htole64(LONG_MARK | length)};
    if (wide) {
        uint64_t padded[WIDE_BYTES / sizeof(uint64_t)];

        wide_copy_padded(padded, at, length);
        low = padded[0];
        high = padded[1];
    } else if (length >= 4) {
        size_t last = length - 4, second = last < 4 ? last : 4, third = last < 8 ? last : 8;

        low = load32(at) | load32(at + second) << 8 * second;
        high = (load32(at + third) | load32(at + last) << 8 * (last - third)) >>
               8 * (second + 4 - third);
    } else if (length > 0) {
        low = at[0] | (uint64_t)at[length / 2] << 8 * (length / 2) |
              (uint64_t)at[length - 1] << 8 * (length - 1);
    }
    return (struct key){htole64(low), htole64(high | (uint64_t)length << 56)};
}

struct key key_of_bytes(skink_bytes bytes)
{
    return key_from(bytes.ptr, bytes.len, false);
}

static void extract_encoded(const skink_type *type, const char *at, size_t stride, size_t count,
                            struct key *keys, struct buffer *scratch)
{
    size_t start = 0;

    /* The buffer may move as it grows, so addresses are taken afterwards. */
    scratch->size = 0;
    for (size_t i = 0; i < count; i++, at += stride) {
        record_encode(type, at, scratch);
        keys[i].low = scratch->size;
    }
    for (size_t i = 0; i < count; i++) {
        size_t end = keys[i].low;

        keys[i] = key_from(scratch->data + start, end - start, false);
        start = end;
    }
}

BATCH_LOOP void extract_texts(const char *at, size_t stride, size_t count, struct key *keys,
                              bool wide)
{
    for (size_t i = 0; i < count; i++, at += stride)
        keys[i] = key_from((const uint8_t *)slice_at(at).items, slice_at(at).count, wide);
}

WIDE static void extract_texts_wide(const char *at, size_t stride, size_t count, struct key *keys)
{
    extract_texts(at, stride, count, keys, true);
}

void keys_extract(const struct key_selector *selector, const void *records, size_t record_size,
                  size_t count, struct key *keys, struct key_scratch *scratch)
{
    const char *at = (const char *)records + selector->offset;
    const skink_type type = *selector->type;

    if (selector->compute != NULL) {
        record_size = type.value_size;
        at = (const char *)buffer_reserve(&scratch->computed, count * record_size);
        selector->compute(records, count, scratch->computed.data);
    }
    if (selector->form == KEY_ENCODED) {
        extract_encoded(&type, at, record_size, count, keys, &scratch->encoded);
    } else if (selector->form == KEY_TEXT && cpu_is_wide()) {
        extract_texts_wide(at, record_size, count, keys);
    } else if (selector->form == KEY_TEXT) {
        extract_texts(at, record_size, count, keys, false);
    } else if (type.value_size == sizeof(uint64_t)) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++, at += record_size)
            keys[i].low = htole64(*(const uint64_t *)at);
    } else {
        for (size_t i = 0; i < count; i++, at += record_size)
            keys[i].low = htole64(scalar_bits(&type, at));
    }
}

__attribute__((noinline)) static uint64_t hash_long(const struct key *key)
{
    return XXH3_64bits(key_bytes(key).ptr, key_bytes(key).len);
}

static inline uint64_t hash_of(const struct key *key, bool word)
{
    if (word)
        return XXH3_64bits(&key->low, sizeof key->low);
    return UNLIKELY(key_is_long(key)) ? hash_long(key) : XXH3_64bits(key, sizeof *key);
}

__attribute__((flatten)) uint64_t key_hash(enum key_form form, const struct key *key)
{
    return hash_of(key, form == KEY_WORD);
}

BATCH_LOOP void hash_all(enum key_form form, const struct key *restrict keys, size_t count,
                         uint64_t *restrict hashes)
{
    if (form == KEY_WORD) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            hashes[i] = hash_of(&keys[i], true);
    } else {
        for (size_t i = 0; i < count; i++)
            hashes[i] = hash_of(&keys[i], false);
    }
}

WIDE static void hash_all_wide(enum key_form form, const struct key *keys, size_t count,
                               uint64_t *hashes)
{
    hash_all(form, keys, count, hashes);
}

__attribute__((flatten)) void keys_hash(enum key_form form, const struct key *keys, size_t count,
                                        uint64_t *hashes)
{
    if (cpu_is_wide())
        hash_all_wide(form, keys, count, hashes);
    else
        hash_all(form, keys, count, hashes);
}

void key_to_value(enum key_form form, const struct key *key, const skink_type *type, void *value,
                  struct arena *arena)
{
    struct error error;

    if (form == KEY_WORD)
        scalar_put_bits(type, value, le64toh(key->low));
    else if (form == KEY_TEXT)
        slice_put(value, key_bytes(key).ptr, key_bytes(key).len);
    else
        CHECK(record_decode(type, key_bytes(key), arena, value, &error) == 0);
}
