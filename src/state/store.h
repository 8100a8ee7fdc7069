/*
 * All the state of one subtask of one operator, in memory. Keyed state lives in the entries of a
 * key table (key_table.h), and operator state in lists. snapshot.h writes it out and reads it
 * back, and checkpoint.h says how snapshots make up a checkpoint. One thread owns a store.
 *
 * Keyed state is used a batch at a time: select the batch's keys, work on their entries, release.
 */
#ifndef SKINK_STATE_STORE_H
#define SKINK_STATE_STORE_H

#include "state/key_table.h"

enum { STORE_STATES_MAX = SKINK_STATES_MAX };

struct state {
    const char *name;
    int64_t kind;
    const skink_type *type;

    /* Keyed: where the value lies in an entry. The block that holds its slices, if any, follows. */
    size_t offset;
    uint16_t bit;

    /* An operator list. */
    struct buffer items;
    struct buffer blocks; /* of void *: the slices of the items */
};

struct store {
    struct state states[STORE_STATES_MAX];
    size_t state_count;
    const struct key_selector *key; /* NULL without one */
    struct key_table table;

    /* The selected batch. */
    struct key_entry **entries;
    struct key *keys;
    uint64_t *hashes;
    size_t capacity;
    struct buffer key_scratch;
    struct buffer maybe_empty; /* of struct key_entry * */
    struct buffer garbage;     /* of void *: slices that records in the batch may still point to */
};

/* A zeroed store takes declarations. The name and the type are borrowed for its life. */
struct state *store_declare(struct store *store, const char *name, int64_t kind,
                            const skink_type *type);

/* Ends the declarations. No batch will have more than `capacity` records. */
void store_open(struct store *store, const struct key_selector *key, uint32_t key_groups,
                size_t capacity);
void store_free(struct store *store);

/* Fills store->entries with one for each record, or for each of the first store->keys. */
void store_select(struct store *store, const void *records, size_t record_size, size_t count);
void store_select_keys(struct store *store, size_t count);

/* Drops the entries that hold nothing, and the slices of replaced values. */
void store_release(struct store *store);

static inline void *state_value(const struct state *state, struct key_entry *entry)
{
    return (char *)entry + state->offset;
}

static inline bool state_is_present(const struct state *state, const struct key_entry *entry)
{
    return (entry->present & state->bit) != 0;
}

/* Stores a deep copy. The value may be, or point into, the one that it replaces. */
void store_put(struct store *store, const struct state *state, struct key_entry *entry,
               const void *value);

/* An absent value is all zeroes. */
void store_clear(struct store *store, const struct state *state, struct key_entry *entry);

static inline size_t state_list_count(const struct state *state)
{
    return state->items.size / state->type->value_size;
}

static inline void *state_list_at(const struct state *state, size_t index)
{
    return state->items.data + index * state->type->value_size;
}

/* Adds a deep copy. Items may move, but until store_release what they were is still readable. */
void store_list_add(struct store *store, struct state *state, const void *value);
void store_list_clear(struct store *store, struct state *state);

#endif
