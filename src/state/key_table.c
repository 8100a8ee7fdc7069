#include "state/key_table.h"

#include "base/cpu.h"
#include "base/pages.h"

enum {
    FIRST_SLOT_BITS = 10,
    SLOT_BITS_MAX = 32,
    AT_ONCE_BITS = 16,        /* an index up to this size moves in one go */
    SLOTS_PER_MOVE = 1 << 16, /* a fraction of a millisecond */
    SLOTS_PER_KEY = 8,        /* with 2, a move would end just as the next has to begin */
    SLOTS_LEAST = 1 << 7,
    BUSY_KEYS = 256, /* a batch this large shows a backlog */
    REMOVALS_AT_ONCE = 64,
};

#define ALL_TAGS     (UINT64_C(1) << 32)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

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

static inline uint64_t stir(uint64_t bits)
{
    bits *= GOLDEN_RATIO;
    return bits ^ bits >> 32;
}

/* Cheaper than the key's own hash, which only a new entry needs, for its key group. */
static inline uint32_t tag_of_words(const uint64_t seeds[2], uint64_t low, uint64_t high, bool both)
{
    uint64_t bits = stir(low ^ seeds[0]);

    return (uint32_t)((both ? stir(bits * seeds[1] + high) : bits) * seeds[1] >> 32);
}

static inline uint32_t tag_of(const struct key_table *table, const struct key *key)
{
    if (table->form == KEY_WORD)
        return tag_of_words(table->seeds, key->low, 0, false);
    return tag_of_words(table->seeds, key_is_long(key) ? key_hash(KEY_TEXT, key) : key->low,
                        key->high, true);
}

BATCH_LOOP void tag_all(const struct key_table *table, const struct key *restrict keys,
                        size_t count, uint64_t *restrict tags)
{
    const uint64_t seeds[] = {table->seeds[0], table->seeds[1]};
    uint64_t highs = 0;

    if (table->form == KEY_WORD) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            tags[i] = tag_of_words(seeds, keys[i].low, 0, false);
        return;
    }
#pragma omp simd reduction(| : highs)
    for (size_t i = 0; i < count; i++) {
        tags[i] = tag_of_words(seeds, keys[i].low, keys[i].high, true);
        highs |= keys[i].high;
    }
    for (size_t i = 0; key_is_long(&(struct key){0, highs}) && i < count; i++)
        tags[i] = tag_of(table, &keys[i]);
}

WIDE static void tag_all_wide(const struct key_table *table, const struct key *keys, size_t count,
                              uint64_t *tags)
{
    tag_all(table, keys, count, tags);
}

void key_table_init(struct key_table *table, enum key_form form, size_t entry_size,
                    uint32_t key_groups)
{
    *table = (struct key_table){.form = form,
                                .key_groups = key_groups,
                                .indexes = {index_new(FIRST_SLOT_BITS)},
                                .moved_below = ALL_TAGS,
                                .entry_size = align_up(entry_size, sizeof(uint64_t))};
    arc4random_buf(table->seeds, sizeof table->seeds);
    table->seeds[1] |= 1;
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
static void move_slots(struct key_table *table, size_t count)
{
    const struct key_index old = table->indexes[1], new = table->indexes[0];
    const uint64_t from = table->moved_below, most = from + ((uint64_t)count << (32 - old.bits)),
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

/*
 * The pages of a large index are new, and slow to come by. So it moves at the pace of the records,
 * and those pauses lie far apart. Behind a backlog it hurries, since keys are slower to find while
 * it moves. No move crosses the end of a huge page of the old index.
 */
static size_t slots_to_move(const struct key_table *table, size_t keys)
{
    size_t moved = home_of(table->indexes[1], (uint32_t)table->moved_below);
    size_t count =
        keys >= BUSY_KEYS ? SLOTS_PER_MOVE : align_up(keys * SLOTS_PER_KEY + 1, SLOTS_LEAST);
    size_t most = SLOTS_PER_MOVE - moved % SLOTS_PER_MOVE;

    return table->indexes[1].bits <= AT_ONCE_BITS || count > most ? most : count;
}

static void finish_growing(struct key_table *table)
{
    while (is_growing(table))
        move_slots(table, SLOTS_PER_MOVE);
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

static inline bool holds(const struct key_entry *entry, const struct key *key, bool words)
{
    if (words)
        return entry->key[0] == key->low;
    if (LIKELY(!key_is_long(key)))
        return entry->key[0] == key->low && entry->key[1] == key->high;
    return entry->key[1] == key->high &&
           memcmp(key_bytes(key_entry_key(entry)).ptr, key_bytes(key).ptr, key_bytes(key).len) == 0;
}

static inline struct key_entry *find_or_make(struct key_table *table, const struct key *key,
                                             uint32_t tag, struct buffer *made, bool words)
{
    const struct key_index index = index_of(table, tag);
    size_t at = home_of(index, tag);
    struct key_entry *entry;
    uint32_t number;

    for (; index.slots[at] != 0; at = after(index, at)) {
        if (index.slots[at] >> 32 != tag)
            continue;
        entry = key_table_entry(table, (uint32_t)index.slots[at]);
        if (holds(entry, key, words))
            return entry;
    }
    number = take_number(table);
    index.slots[at] = (uint64_t)tag << 32 | number;
    table->count++;
    entry = key_table_entry(table, number);
    entry->marks = table->new_marks;
    entry->key_group = table->key_groups > 1
                           ? (uint16_t)key_group_of(key_hash(table->form, key), table->key_groups)
                           : 0;
    entry->key[0] = key->low;
    if (!words) {
        entry->key[1] = key->high;
        if (key_is_long(key)) {
            entry->key[0] = (uintptr_t)xmemdup(key_bytes(key).ptr, key_bytes(key).len);
            table->long_key_bytes += weight_of_long(key);
        }
    }
    BUFFER_PUSH(made, struct key_entry *, entry);
    return entry;
}

/* One call of key_table_find. */
struct search {
    const struct key *keys;
    size_t count;
    struct key_entry **entries;
    uint64_t *tags;
};

/* Nearly always the slot of that tag. A branch between the two would often be mispredicted. */
static inline size_t likely_slot(struct key_index index, uint32_t tag)
{
    size_t home = home_of(index, tag);

    return (home + (index.slots[home] >> 32 != tag)) & (((size_t)1 << index.bits) - 1);
}

/* All that is looked at is in the cache, and in the first chunk. */
static void guess_in_small(const struct key_table *table, struct search search)
{
    const struct key_index index = table->indexes[0];
    const size_t entry_size = table->entry_size;
    char *const chunk = (char *)key_table_entry(table, 0);

#pragma GCC unroll 2
    for (size_t i = 0; i < search.count; i++) {
        uint32_t number = (uint32_t)index.slots[likely_slot(index, (uint32_t)search.tags[i])];

        search.entries[i] = (struct key_entry *)(chunk + number * entry_size);
    }
}

static inline bool is_taken_by_another(uint64_t slot, uint32_t tag)
{
    return (slot >> 32 ^ tag) * (uint32_t)slot != 0;
}

/* With `many_new`, one branch stands for both outcomes, since neither is likely. */
BATCH_LOOP size_t slot_or_gap(struct key_index index, uint32_t tag, bool many_new)
{
    const size_t home = home_of(index, tag);
    size_t at = many_new ? after(index, home - !is_taken_by_another(index.slots[home], tag))
                         : likely_slot(index, tag);

    while (UNLIKELY(many_new ? is_taken_by_another(index.slots[at], tag)
                             : index.slots[at] >> 32 != tag && index.slots[at] != 0))
        at = after(index, at);
    return at;
}

/* Each pass fetches what the next one reads. */
BATCH_LOOP void guess_in_large(const struct key_table *shared, struct search search, bool growing,
                               bool many_new)
{
    const struct key_table table = *shared;

    for (size_t i = 0; i < search.count; i++) {
        const uint32_t tag = (uint32_t)search.tags[i];
        const struct key_index index = growing ? index_of(shared, tag) : table.indexes[0];

        prefetch(&index.slots[home_of(index, tag)]);
        prefetch(&index.slots[home_of(index, tag)] + 1);
    }
    for (size_t i = 0; i < search.count; i++) {
        const uint32_t tag = (uint32_t)search.tags[i];
        const struct key_index index = growing ? index_of(shared, tag) : table.indexes[0];

        search.entries[i] =
            key_table_entry(&table, (uint32_t)index.slots[slot_or_gap(index, tag, many_new)]);
        prefetch(search.entries[i]);
        prefetch((char *)search.entries[i] + table.entry_size - 1);
    }
}

/* Keeps the tags of the wrong guesses, each below its index, and returns their number. */
BATCH_LOOP size_t sift_guesses(const struct key_entry *none, struct search search, bool words)
{
    size_t wrong = 0;

    for (size_t i = 0; i < search.count; i++)
        if (UNLIKELY(search.entries[i] == none ||
                     !holds(search.entries[i], &search.keys[i], words)))
            search.tags[wrong++] = i << 32 | search.tags[i];
    return wrong;
}

/* The same for words with no branch, which is faster where many keys are new. */
static size_t sift_many(const struct key_entry *none, struct search search)
{
    size_t wrong = 0;

    for (size_t i = 0; i < search.count; i++) {
        search.tags[wrong] = i << 32 | search.tags[i];
        wrong += (search.entries[i] == none) | !holds(search.entries[i], &search.keys[i], true);
    }
    return wrong;
}

/* Short passes let the processor have many keys under way. Inlined, they would lack registers. */
__attribute__((noinline)) static size_t guess(const struct key_table *table, struct search search)
{
    const struct key_entry *none = key_table_entry(table, 0);

    if (is_growing(table))
        guess_in_large(table, search, true, true);
    else if (key_table_is_small(table))
        guess_in_small(table, search);
    else if (table->guesses_badly)
        guess_in_large(table, search, false, true);
    else
        guess_in_large(table, search, false, false);
    if (table->form != KEY_WORD)
        return sift_guesses(none, search, false);
    return table->guesses_badly ? sift_many(none, search) : sift_guesses(none, search, true);
}

void key_table_find(struct key_table *table, const struct key *keys, size_t count,
                    uint64_t *scratch, struct key_entry **entries, struct buffer *made)
{
    size_t wrong;

    if (!has_room(table, table->indexes[0].bits, table->count + count))
        start_growing(table, table->count + count);
    if (is_growing(table))
        move_slots(table, slots_to_move(table, count));
    if (cpu_is_wide())
        tag_all_wide(table, keys, count, scratch);
    else
        tag_all(table, keys, count, scratch);
    wrong = guess(table, (struct search){keys, count, entries, scratch});
    table->guesses_badly = wrong > count / 16;
    for (size_t i = 0; i < wrong; i++) {
        const size_t at = scratch[i] >> 32;

        entries[at] =
            find_or_make(table, &keys[at], (uint32_t)scratch[i], made, table->form == KEY_WORD);
    }
}

/* ---- Removing ---- */

static uint32_t tag_of_entry(const struct key_table *table, const struct key_entry *entry)
{
    return tag_of(table, key_entry_key(entry));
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
