#include "state/key_table.h"

#include "base/pages.h"

enum {
    FIRST_SLOT_BITS = 10,
    SLOT_BITS_MAX = 32,
    SLOTS_PER_MOVE = 1 << 16, /* a fraction of a millisecond, and far more than a batch adds */
    REMOVALS_AT_ONCE = 64,
};

#define ALL_TAGS (UINT64_C(1) << 32)

static size_t index_size(unsigned bits)
{
    return sizeof(uint64_t) << bits;
}

static struct key_index index_new(unsigned bits)
{
    if (bits > SLOT_BITS_MAX)
        memory_exhausted();
    return (struct key_index){pages_new(index_size(bits), index_size(bits) >= HUGE_PAGE_SIZE),
                              bits};
}

static void index_free(struct key_index *index)
{
    pages_free(index->slots, index_size(index->bits));
    *index = (struct key_index){0};
}

static inline struct key_index index_of(const struct key_table *table, uint32_t tag)
{
    return table->indexes[tag >= table->moved_below];
}

static size_t chunk_size(const struct key_table *table)
{
    return table->entry_size << table->chunk_bits;
}

static inline size_t home_of(struct key_index index, uint32_t tag)
{
    return tag >> (32 - index.bits);
}

static inline size_t after(struct key_index index, size_t slot)
{
    return (slot + 1) & (((size_t)1 << index.bits) - 1);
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
                                .indexes = {index_new(FIRST_SLOT_BITS)},
                                .moved_below = ALL_TAGS,
                                .entry_size = align_up(entry_size, sizeof(uint64_t))};
    arc4random_buf(&table->seed, sizeof table->seed);
    table->seed |= 1;
    while (chunk_size(table) < 2 * (size_t)HUGE_PAGE_SIZE)
        table->chunk_bits++;

    /* Entry 0 is never handed out. It stands for "none", and matches no key. */
    BUFFER_PUSH(&table->chunks, char *, pages_new(chunk_size(table), false));
    key_table_entry(table, 0)->key_group = KEY_ENTRY_FREE;
}

/* With what malloc adds. */
static size_t weight_of_long(const struct key *key)
{
    return key_bytes(key).len + 2 * sizeof(size_t);
}

static void free_key(struct key_table *table, struct key_entry *entry)
{
    if (table->form == KEY_WORD || !key_is_long(key_entry_key(entry)))
        return;
    table->long_key_bytes -= weight_of_long(key_entry_key(entry));
    free((void *)key_bytes(key_entry_key(entry)).ptr);
}

size_t key_table_memory(const struct key_table *table)
{
    size_t bytes =
        table->numbered * table->entry_size + table->long_key_bytes + table->free_numbers.size;

    for (size_t i = 0; i < COUNT_OF(table->indexes); i++)
        bytes += table->indexes[i].slots != NULL ? index_size(table->indexes[i].bits) : 0;
    return bytes;
}

void key_table_free(struct key_table *table)
{
    for (uint32_t i = table->form == KEY_WORD ? 0 : table->numbered; i > 0; i--)
        free_key(table, key_table_entry(table, i));
    for (size_t i = 0; i < BUFFER_COUNT(&table->chunks, char *); i++)
        pages_free(BUFFER_ITEMS(&table->chunks, char *)[i], chunk_size(table));
    buffer_free(&table->chunks);
    buffer_free(&table->free_numbers);
    index_free(&table->indexes[0]);
    index_free(&table->indexes[1]);
    *table = (struct key_table){0};
}

/* ---- Growth ---- */

static inline bool is_growing(const struct key_table *table)
{
    return table->moved_below != ALL_TAGS;
}

/*
 * Homes come from the tags' high bits, so this reads and writes both indexes in order. The old
 * slots stay as they are, since runs that are yet to move may lead through them.
 */
static void move_some_slots(struct key_table *table)
{
    const struct key_index old = table->indexes[1], new = table->indexes[0];
    const uint64_t from = table->moved_below,
                   most = from + ((uint64_t)SLOTS_PER_MOVE << (32 - old.bits)),
                   to = most < ALL_TAGS ? most : ALL_TAGS;
    const size_t mask = ((size_t)1 << old.bits) - 1, end = to >> (32 - old.bits);

    for (size_t i = home_of(old, (uint32_t)from); i < end || old.slots[i & mask] != 0; i++) {
        uint64_t slot = old.slots[i & mask], tag = slot >> 32;
        size_t at = home_of(new, (uint32_t)tag);

        /* One that has wrapped around counts where it would lie if the index went on. */
        if (slot == 0 || tag < from || tag >= to || i - home_of(old, (uint32_t)tag) > mask)
            continue;
        while (new.slots[at] != 0)
            at = after(new, at);
        new.slots[at] = slot;
    }
    table->moved_below = to;
    if (to == ALL_TAGS)
        index_free(&table->indexes[1]);
    else if (end * sizeof(uint64_t) % HUGE_PAGE_SIZE == 0 &&
             end * sizeof(uint64_t) > HUGE_PAGE_SIZE)
        pages_forget((char *)(old.slots + end) - HUGE_PAGE_SIZE, HUGE_PAGE_SIZE);
}

static void finish_growing(struct key_table *table)
{
    while (is_growing(table))
        move_some_slots(table);
}

/* A small table can afford a sparse index, in which fewer guesses are wrong. */
static bool has_room(const struct key_table *table, unsigned bits, size_t count)
{
    return count <= ((size_t)1 << bits) / 16 *
                        (key_table_is_small(table) && count <= SLOTS_PER_MOVE ? 4 : 9);
}

static void start_growing(struct key_table *table, size_t count)
{
    unsigned bits = table->indexes[0].bits;

    finish_growing(table);
    while (bits <= SLOT_BITS_MAX && !has_room(table, bits, count))
        bits++;
    table->indexes[1] = table->indexes[0];
    table->indexes[0] = index_new(bits);
    table->moved_below = 0;
}

void key_table_reserve(struct key_table *table, size_t count)
{
    if (!has_room(table, table->indexes[0].bits, count))
        start_growing(table, count);
    finish_growing(table);
}

/* ---- Finding ---- */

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
    const struct key_index index = index_of(table, tag);
    size_t at = home_of(index, tag);
    struct key_entry *entry;

    for (; index.slots[at] != 0; at = after(index, at)) {
        entry = key_table_entry(table, (uint32_t)index.slots[at]);
        if (index.slots[at] >> 32 == tag && holds(table, entry, key))
            return entry;
    }
    number = take_number(table);
    index.slots[at] = (uint64_t)tag << 32 | number;
    table->count++;
    entry = key_table_entry(table, number);
    entry->marks = table->new_marks;
    entry->key_group = (uint16_t)key_group_of(hash, table->key_groups);
    entry->key[0] = key->low;
    if (table->form != KEY_WORD) {
        entry->key[1] = key->high;
        if (key_is_long(key)) {
            entry->key[0] = (uintptr_t)xmemdup(key_bytes(key).ptr, key_bytes(key).len);
            table->long_key_bytes += weight_of_long(key);
        }
    }
    BUFFER_PUSH(made, struct key_entry *, entry);
    return entry;
}

/*
 * Guesses an entry from the first two slots alone. A branch on what the index holds would be
 * mispredicted, and would stall on the very miss that is to be hidden.
 */
static inline struct key_entry *guess_entry(const struct key_table *table, struct key_index index,
                                            uint32_t tag)
{
    size_t home = home_of(index, tag);
    uint64_t first = index.slots[home], second = index.slots[after(index, home)];
    uint64_t guess = second ^ ((first ^ second) & -(uint64_t)(first >> 32 == tag));

    return key_table_entry(table, (uint32_t)guess);
}

static inline __attribute__((always_inline)) void
prefetch_entries(const struct key_table *shared, const uint64_t *hashes, size_t count,
                 struct key_entry **entries, bool growing)
{
    const struct key_table table = *shared;

    for (size_t i = 0; i < count; i++) {
        uint32_t tag = tag_of(&table, hashes[i]);
        struct key_index index = growing ? index_of(shared, tag) : table.indexes[0];

        prefetch(&index.slots[home_of(index, tag)]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t tag = tag_of(&table, hashes[i]);

        entries[i] = guess_entry(&table, growing ? index_of(shared, tag) : table.indexes[0], tag);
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
    size_t i = first;

    for (; i < count; i++) {
        struct key_entry *entry =
            guessed ? entries[i] : guess_entry(&table, table.indexes[0], tag_of(&table, hashes[i]));

        if (UNLIKELY(entry->key_group == KEY_ENTRY_FREE || !holds(&table, entry, &keys[i])))
            break;
        entries[i] = entry;
    }
    return i;
}

void key_table_find(struct key_table *table, const struct key *keys, size_t count, uint64_t *hashes,
                    struct key_entry **entries, struct buffer *made)
{
    bool small;

    if (!has_room(table, table->indexes[0].bits, table->count + count))
        start_growing(table, table->count + count);
    if (is_growing(table))
        move_some_slots(table);
    small = key_table_is_small(table) && !is_growing(table);
    keys_hash(table->form, keys, count, hashes);
    if (is_growing(table))
        prefetch_entries(table, hashes, count, entries, true);
    else if (!small)
        prefetch_entries(table, hashes, count, entries, false);
    for (size_t i = 0; i < count; i++) {
        i = small ? confirm_guesses(table, keys, hashes, entries, i, count, false)
                  : confirm_guesses(table, keys, hashes, entries, i, count, true);
        if (i < count)
            entries[i] = find_or_make(table, &keys[i], hashes[i], made);
    }
}

/* ---- Removing ---- */

static uint32_t tag_of_entry(const struct key_table *table, const struct key_entry *entry)
{
    struct key key = {entry->key[0], table->form == KEY_WORD ? 0 : entry->key[1]};
    uint64_t hash;

    keys_hash(table->form, &key, 1, &hash);
    return tag_of(table, hash);
}

static void remove_entry(struct key_table *table, struct key_entry *entry, uint32_t tag)
{
    const struct key_index index = index_of(table, tag);
    size_t mask = ((size_t)1 << index.bits) - 1, hole = home_of(index, tag);
    uint32_t number;

    while (index.slots[hole] >> 32 != tag ||
           key_table_entry(table, (uint32_t)index.slots[hole]) != entry)
        hole = after(index, hole);
    number = (uint32_t)index.slots[hole];

    /* Later slots of the run move back, if that keeps them at or after their home. */
    for (size_t at = after(index, hole); index.slots[at] != 0; at = after(index, at)) {
        size_t home = home_of(index, (uint32_t)(index.slots[at] >> 32));

        if (((at - home) & mask) >= ((at - hole) & mask)) {
            index.slots[hole] = index.slots[at];
            hole = at;
        }
    }
    index.slots[hole] = 0;
    table->count--;

    free_key(table, entry);
    memset(entry, 0, table->entry_size);
    entry->key_group = KEY_ENTRY_FREE;
    BUFFER_PUSH(&table->free_numbers, uint32_t, number);
}

void key_table_remove(struct key_table *table, struct key_entry *const *entries, size_t count)
{
    uint32_t tags[REMOVALS_AT_ONCE];

    for (size_t some; count > 0; entries += some, count -= some) {
        some = count < REMOVALS_AT_ONCE ? count : REMOVALS_AT_ONCE;
        for (size_t i = 0; i < some; i++) {
            struct key_index index = index_of(table, tags[i] = tag_of_entry(table, entries[i]));

            prefetch(&index.slots[home_of(index, tags[i])]);
        }
        for (size_t i = 0; i < some; i++)
            if (entries[i]->key_group != KEY_ENTRY_FREE)
                remove_entry(table, entries[i], tags[i]);
    }
}

void key_table_clear(struct key_table *table)
{
    struct key_index index;
    bool sparse;

    finish_growing(table);
    index = table->indexes[0];
    sparse = table->count < (size_t)1 << index.bits >> 5;
    FOR_EACH_ENTRY (table, entry) {
        /* Each run of slots that holds the entry is emptied to its end. */
        for (size_t at = sparse ? home_of(index, tag_of_entry(table, entry)) : 0;
             sparse && index.slots[at] != 0; at = after(index, at))
            index.slots[at] = 0;
        free_key(table, entry);
        memset(entry, 0, table->entry_size);
    }
    if (!sparse)
        memset(index.slots, 0, index_size(index.bits));
    table->count = table->numbered = 0;
    table->free_numbers.size = 0;
}
