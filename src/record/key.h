/*
 * Keys, their hash and their key group. The last two decide where stored state belongs, so they
 * must never change. They depend on values alone: not on padding, widths or byte order.
 *
 * A key that is one integer is a word, and its hash is XXH3 of its eight little-endian bytes.
 * Any other is a run of bytes: those of the one string, or else the fields as a msgpack array.
 * Up to 15 bytes are padded with zeroes to 15 and followed by their number; the hash is XXH3 of
 * those 16, or of a longer key's own bytes.
 */
#ifndef SKINK_RECORD_KEY_H
#define SKINK_RECORD_KEY_H

#include <endian.h>

#include "record/record.h"

enum key_form { KEY_WORD, KEY_TEXT, KEY_ENCODED };
enum { KEY_SHORT_MAX = 15 };

/*
 * A word is `low` alone. A short key is held here, padded as for its hash. A long one has its
 * address in `low`, and its length in `high` below a top byte of ones.
 */
struct key {
    uint64_t low, high; /* little-endian */
};

struct key_selector {
    enum key_form form;

    /* The key, seen at `offset` in a record. Several fields form a record that skips the others. */
    const skink_type *type;
    size_t offset;

    /* Or the job's function that gives the keys of a batch, as an array of that type. */
    void (*compute)(const void *records, size_t count, void *keys);
};

/* The one key that all records of a window without a key share. */
struct key_selector key_selector_constant(void);

int key_selector_computed(struct key_selector *selector, const skink_type *type,
                          void (*compute)(const void *, size_t, void *), struct error *error);

/* `fields` are paths with commas between. Refuses floating point, whose equality is treacherous. */
int key_selector_init(struct key_selector *selector, const skink_type *record, skink_str fields,
                      struct arena *arena, struct error *error);

struct key_scratch {
    struct buffer computed, encoded;
};

static inline void key_scratch_free(struct key_scratch *scratch)
{
    buffer_free(&scratch->computed);
    buffer_free(&scratch->encoded);
}

/* Long keys point into the records' slices, or into `scratch` until its next use. */
void keys_extract(const struct key_selector *selector, const void *records, size_t record_size,
                  size_t count, struct key *keys, struct key_scratch *scratch);
void keys_hash(enum key_form form, const struct key *keys, size_t count, uint64_t *hashes);
uint64_t key_hash(enum key_form form, const struct key *key);

/* Writes the key as a value of `type`, which has the shape of the selector's. */
void key_to_value(enum key_form form, const struct key *key, const skink_type *type, void *value,
                  struct arena *arena);

/* Whether any part of it is floating point. */
bool type_has_float(const skink_type *type);

struct key key_of_bytes(skink_bytes bytes);

static inline bool key_is_long(const struct key *key)
{
    return le64toh(key->high) >> 56 > KEY_SHORT_MAX;
}

/* Not for words. */
static inline skink_bytes key_bytes(const struct key *key)
{
    if (key_is_long(key))
        return bytes_of((const void *)(uintptr_t)key->low, le64toh(key->high) << 8 >> 8);
    return bytes_of(key, le64toh(key->high) >> 56);
}

static inline uint32_t key_group_of(uint64_t hash, uint32_t key_groups)
{
    return (uint32_t)((hash >> 32) * key_groups >> 32);
}

/* Each subtask owns a run of key groups. */
static inline uint32_t key_group_owner(uint32_t key_group, uint32_t key_groups,
                                       uint32_t parallelism)
{
    return key_group * parallelism / key_groups;
}

/* The same with no division for each key. It is exact for up to 2^15 key groups. */
enum { OWNER_FACTOR_BITS = 45 };

static inline uint64_t key_group_owner_factor(uint32_t key_groups, uint32_t parallelism)
{
    return ((UINT64_C(1) << OWNER_FACTOR_BITS) / key_groups + 1) * parallelism;
}

static inline uint32_t key_group_owner_by(uint32_t key_group, uint64_t factor)
{
    return (uint32_t)(key_group * factor >> OWNER_FACTOR_BITS);
}

#endif
