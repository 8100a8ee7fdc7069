#include "state/key_table.h"

#include "base/pages.h"

enum { FIRST_SLOT_BITS = 10, SLOT_BITS_MAX = 32 };

static size_t index_size(unsigned bits)
{
    return sizeof(uint64_t) << bits;
}

static size_t chunk_size(const struct key_table *table)
{
    return table->entry_size << table->chunk_bits;
}

static inline size_t home_of(const struct key_table *table, uint32_t tag)
{
    return tag >> (32 - table->slot_bits);
}

static inline size_t after(const struct key_table *table, size_t slot)
{
    return (slot + 1) & (((size_t)1 << table->slot_bits) - 1);
}

static inline uint32_t tag_of(const struct key_table *table, uint64_t hash)
{
    return (uint32_t)(hash * table->seed >> 32);
}

void key_table_init(struct key_table *table, enum key_form form, size_t entry_size,
                    uint32_t key_groups)
{
    *table = (struct key_table){.form = form,
                                .key_groups = key_groups,
                                .slots = pages_new(index_size(FIRST_SLOT_BITS), false),
                                .slot_bits = FIRST_SLOT_BITS,
                                .entry_size = align_up(entry_size, sizeof(uint64_t))};
    arc4random_buf(&table->seed, sizeof table->seed);
    table->seed |= 1;
    while (chunk_size(table) < 2 * (size_t)HUGE_PAGE_SIZE)
        table->chunk_bits++;

    /* Entry 0 is never handed out. It stands for "none", and matches no key. */
    BUFFER_PUSH(&table->chunks, char *, pages_new(chunk_size(table), false));
    key_table_entry(table, 0)->key_group = KEY_ENTRY_FREE;
}

static void free_key(const struct key_table *table, struct key_entry *entry)
{
    if (table->form != KEY_WORD && key_is_long(key_entry_key(entry)))
        free((void *)key_bytes(key_entry_key(entry)).ptr);
}

void key_table_free(struct key_table *table)
{
    for (uint32_t i = table->form == KEY_WORD ? 0 : table->numbered; i > 0; i--)
        free_key(table, key_table_entry(table, i));
    for (size_t i = 0; i < BUFFER_COUNT(&table->chunks, char *); i++)
        pages_free(BUFFER_ITEMS(&table->chunks, char *)[i], chunk_size(table));
    buffer_free(&table->chunks);
    buffer_free(&table->free_numbers);
    pages_free(table->slots, index_size(table->slot_bits));
    *table = (struct key_table){0};
}

void key_table_clear(struct key_table *table)
{
    bool sparse = table->count < (size_t)1 << table->slot_bits >> 5;

    FOR_EACH_ENTRY (table, entry) {
        /* Each run of slots that holds the entry is emptied to its end. */
        for (size_t at = home_of(table, entry->tag); sparse && table->slots[at] != 0;
             at = after(table, at))
            table->slots[at] = 0;
        free_key(table, entry);
        memset(entry, 0, table->entry_size);
    }
    if (!sparse)
        memset(table->slots, 0, index_size(table->slot_bits));
    table->count = table->numbered = 0;
    table->free_numbers.size = 0;
}

/* Homes come from the tags' high bits, so this reads and writes both indexes in order. */
static void grow_index(struct key_table *table)
{
    uint64_t *old = table->slots;
    unsigned old_bits = table->slot_bits++;
    size_t size = index_size(table->slot_bits);

    if (table->slot_bits > SLOT_BITS_MAX)
        memory_exhausted();
    table->slots = pages_new(size, size >= HUGE_PAGE_SIZE);
    for (size_t i = 0; i < (size_t)1 << old_bits; i++) {
        size_t at = home_of(table, (uint32_t)(old[i] >> 32));

        if (old[i] == 0)
            continue;
        while (table->slots[at] != 0)
            at = after(table, at);
        table->slots[at] = old[i];
    }
    pages_free(old, index_size(old_bits));
}

static uint32_t take_number(struct key_table *table)
{
    enum { AHEAD = 8 };
    const uint32_t *free_numbers = BUFFER_ITEMS(&table->free_numbers, uint32_t);
    size_t count = BUFFER_COUNT(&table->free_numbers, uint32_t);
    uint32_t number;

    if (count > AHEAD)
        prefetch(key_table_entry(table, free_numbers[count - 1 - AHEAD]));
    if (count > 0) {
        table->free_numbers.size -= sizeof(uint32_t);
        return free_numbers[count - 1];
    }
    number = ++table->numbered;
    if (number >> table->chunk_bits == BUFFER_COUNT(&table->chunks, char *))
        BUFFER_PUSH(&table->chunks, char *, pages_new(chunk_size(table), true));
    return number;
}

static inline bool holds(const struct key_table *table, const struct key_entry *entry,
                         const struct key *key)
{
    if (table->form == KEY_WORD)
        return entry->key[0] == key->low;
    if (LIKELY(!key_is_long(key)))
        return entry->key[0] == key->low && entry->key[1] == key->high;
    return entry->key[1] == key->high &&
           memcmp(key_bytes(key_entry_key(entry)).ptr, key_bytes(key).ptr, key_bytes(key).len) == 0;
}

static struct key_entry *find_or_make(struct key_table *table, const struct key *key, uint64_t hash,
                                      struct buffer *made)
{
    uint32_t tag = tag_of(table, hash), number;
    size_t at = home_of(table, tag);
    struct key_entry *entry;

    for (; table->slots[at] != 0; at = after(table, at)) {
        entry = key_table_entry(table, (uint32_t)table->slots[at]);
        if (table->slots[at] >> 32 == tag && holds(table, entry, key))
            return entry;
    }
    number = take_number(table);
    table->slots[at] = (uint64_t)tag << 32 | number;
    table->count++;
    entry = key_table_entry(table, number);
    entry->tag = tag;
    entry->key_group = (uint16_t)key_group_of(hash, table->key_groups);
    entry->key[0] = key->low;
    if (table->form != KEY_WORD) {
        entry->key[1] = key->high;
        if (key_is_long(key))
            entry->key[0] = (uintptr_t)xmemdup(key_bytes(key).ptr, key_bytes(key).len);
    }
    BUFFER_PUSH(made, struct key_entry *, entry);
    return entry;
}

/*
 * Guesses an entry from the first two slots alone. A branch on what the index holds would be
 * mispredicted, and would stall on the very miss that is to be hidden.
 */
static inline struct key_entry *guess_entry(const struct key_table *table, uint64_t hash)
{
    uint32_t tag = tag_of(table, hash);
    size_t home = home_of(table, tag);
    uint64_t first = table->slots[home], second = table->slots[after(table, home)];
    uint64_t guess = second ^ ((first ^ second) & -(uint64_t)(first >> 32 == tag));

    return key_table_entry(table, (uint32_t)guess);
}

static void prefetch_entries(const struct key_table *shared, const uint64_t *hashes, size_t count,
                             struct key_entry **entries)
{
    const struct key_table table = *shared;

    for (size_t i = 0; i < count; i++)
        prefetch(&table.slots[home_of(&table, tag_of(&table, hashes[i]))]);
    for (size_t i = 0; i < count; i++) {
        entries[i] = guess_entry(&table, hashes[i]);
        prefetch(entries[i]);
        prefetch((char *)entries[i] + table.entry_size - 1);
    }
}

/* Confirms guesses from `first` on, or makes them as it goes. Returns where one was wrong. */
static inline __attribute__((always_inline)) size_t
confirm_guesses(const struct key_table *shared, const struct key *keys, const uint64_t *hashes,
                struct key_entry **entries, size_t first, size_t count, bool guessed)
{
    const struct key_table table = *shared;
    const struct key_entry *none = key_table_entry(&table, 0);
    size_t i = first;

    for (; i < count; i++) {
        struct key_entry *entry = guessed ? entries[i] : guess_entry(&table, hashes[i]);

        if (UNLIKELY(entry == none || !holds(&table, entry, &keys[i])))
            break;
        entries[i] = entry;
    }
    return i;
}

void key_table_find(struct key_table *table, const struct key *keys, size_t count, uint64_t *hashes,
                    struct key_entry **entries, struct buffer *made)
{
    bool small = key_table_is_small(table);

    /* A small table can afford a sparse index, in which fewer guesses are wrong. */
    while (table->count + count > (size_t)1 << (table->slot_bits - (small ? 2 : 1)))
        grow_index(table);
    keys_hash(table->form, keys, count, hashes);
    if (!small)
        prefetch_entries(table, hashes, count, entries);
    for (size_t i = 0; i < count; i++) {
        i = small ? confirm_guesses(table, keys, hashes, entries, i, count, false)
                  : confirm_guesses(table, keys, hashes, entries, i, count, true);
        if (i < count)
            entries[i] = find_or_make(table, &keys[i], hashes[i], made);
    }
}

void key_table_remove(struct key_table *table, struct key_entry *entry)
{
    size_t mask = ((size_t)1 << table->slot_bits) - 1, hole = home_of(table, entry->tag);
    uint32_t number;

    while (key_table_entry(table, (uint32_t)table->slots[hole]) != entry)
        hole = after(table, hole);
    number = (uint32_t)table->slots[hole];

    /* Later slots of the run move back, if that keeps them at or after their home. */
    for (size_t at = after(table, hole); table->slots[at] != 0; at = after(table, at)) {
        size_t home = home_of(table, (uint32_t)(table->slots[at] >> 32));

        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = 0;
    table->count--;

    free_key(table, entry);
    memset(entry, 0, table->entry_size);
    entry->key_group = KEY_ENTRY_FREE;
    BUFFER_PUSH(&table->free_numbers, uint32_t, number);
}
