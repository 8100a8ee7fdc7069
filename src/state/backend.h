/*
 * All the state of one subtask of one operator, in memory. Keyed state lives in the entries of a
 * key table (key_table.h), and operator state in lists. snapshot.h writes it out and reads it
 * back, and checkpoint.h says how snapshots make up a checkpoint. One thread owns a backend.
 *
 * Keyed state is used a batch at a time: select the batch's keys, work on their entries, release.
 */
#ifndef SKINK_STATE_BACKEND_H
#define SKINK_STATE_BACKEND_H

#include "state/key_table.h"

enum { BACKEND_STATES_MAX = SKINK_STATES_MAX };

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

struct backend {
    struct state states[BACKEND_STATES_MAX];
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

/* A zeroed backend takes declarations. The name and the type are borrowed for its life. */
struct state *backend_declare(struct backend *backend, const char *name, int64_t kind,
                              const skink_type *type);

/* Ends the declarations. No batch will have more than `capacity` records. */
void backend_open(struct backend *backend, const struct key_selector *key, uint32_t key_groups,
                  size_t capacity);
void backend_free(struct backend *backend);

/* Fills backend->entries with one for each record, or for each of the first backend->keys. */
void backend_select(struct backend *backend, const void *records, size_t record_size, size_t count);
void backend_select_keys(struct backend *backend, size_t count);

/* Drops the entries that hold nothing, and the slices of replaced values. */
void backend_release(struct backend *backend);

static inline void *state_value(const struct state *state, struct key_entry *entry)
{
    return (char *)entry + state->offset;
}

static inline bool state_is_present(const struct state *state, const struct key_entry *entry)
{
    return (entry->present & state->bit) != 0;
}

/* Stores a deep copy. The value may be, or point into, the one that it replaces. */
void backend_put(struct backend *backend, const struct state *state, struct key_entry *entry,
                 const void *value);

/* An absent value is all zeroes. */
void backend_clear(struct backend *backend, const struct state *state, struct key_entry *entry);

static inline size_t state_list_count(const struct state *state)
{
    return state->items.size / state->type->value_size;
}

static inline void *state_list_at(const struct state *state, size_t index)
{
    return state->items.data + index * state->type->value_size;
}

/* Adds a deep copy. Items may move, but until backend_release what they were is still readable. */
void backend_list_add(struct backend *backend, struct state *state, const void *value);
void backend_list_clear(struct backend *backend, struct state *state);

#endif
