/*
 * One subtask's keys, each with an entry of fixed size that holds all its keyed state.
 *
 * Entries lie densely in chunks and never move. An open-addressing index of 8-byte slots leads to
 * them, so that growth moves slots alone, and a few at each lookup. Keys are looked up a batch at
 * a time, which lets the cache misses of both steps overlap.
 */
#ifndef SKINK_STATE_KEY_TABLE_H
#define SKINK_STATE_KEY_TABLE_H

#include "record/key.h"

enum { KEY_ENTRY_FREE = UINT16_MAX };

/* The key follows (a word in 8 bytes, any other in 16), and then the payload. */
struct key_entry {
    uint32_t marks;     /* for the owner */
    uint16_t key_group; /* or KEY_ENTRY_FREE */
    uint16_t present;   /* for the owner: a bit for each state that holds something */
    uint64_t key[];
};

struct key_index {
    uint64_t *slots; /* a key's tag above its entry's number; 0 is empty */
    unsigned bits;
};

struct key_table {
    enum key_form form;
    uint32_t key_groups;
    uint64_t seeds[2]; /* random, so that nobody can pick keys that crowd the index */
    size_t count;

    uint32_t new_marks; /* what an entry is made with */
    bool guesses_badly; /* did the last lookup, as for new keys */

    /* While it grows, tags from `moved_below` on are still in the second, which is the old one. */
    struct key_index indexes[2];
    uint64_t moved_below;

    size_t entry_size;
    unsigned chunk_bits;
    struct buffer chunks;       /* of char * */
    uint32_t numbered;          /* entries 1 to this have been handed out */
    struct buffer free_numbers; /* a stack of uint32_t */
    size_t long_key_bytes;
};

static inline size_t key_table_payload_offset(enum key_form form)
{
    return sizeof(struct key_entry) + (form == KEY_WORD ? sizeof(uint64_t) : sizeof(struct key));
}

/* `entry_size` includes the header and the key. A zeroed table may be freed. */
void key_table_init(struct key_table *table, enum key_form form, size_t entry_size,
                    uint32_t key_groups);
void key_table_free(struct key_table *table);

/* Removes all entries, in time proportional to their number. */
void key_table_clear(struct key_table *table);

/*
 * Finds the entry of each key. One that is missing is made, with a zeroed payload, and is also
 * pushed on `made`. `scratch` has room for `count` values.
 */
void key_table_find(struct key_table *table, const struct key *keys, size_t count,
                    uint64_t *scratch, struct key_entry **entries, struct buffer *made);

/* Whether it is likely to stay in the cache, so that prefetching would only cost. */
static inline bool key_table_is_small(const struct key_table *table)
{
    return table->numbered * table->entry_size <= 512 << 10;
}

size_t key_table_memory(const struct key_table *table);

/* Makes room for that many entries in all, at once. */
void key_table_reserve(struct key_table *table, size_t count);

/* An entry may be listed twice. */
void key_table_remove(struct key_table *table, struct key_entry *const *entries, size_t count);

/* `number` lies between 1 and table->numbered. The entry may be a free one. */
static inline struct key_entry *key_table_entry(const struct key_table *table, uint32_t number)
{
    char *chunk = BUFFER_ITEMS(&table->chunks, char *)[number >> table->chunk_bits];

    return (struct key_entry *)(chunk +
                                (number & ((1U << table->chunk_bits) - 1)) * table->entry_size);
}

/* Each entry that has been handed out, free ones included: they have nothing present. */
#define FOR_EACH_ENTRY(table, entry)                                 \
    for (uint32_t number = 1; number <= (table)->numbered; number++) \
        for (struct key_entry *entry = key_table_entry(table, number); entry != NULL; entry = NULL)

static inline const struct key *key_entry_key(const struct key_entry *entry)
{
    return (const struct key *)entry->key;
}

#endif
