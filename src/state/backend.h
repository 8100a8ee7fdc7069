/*
 * All the state of one subtask of one operator. One thread owns a backend. It is in memory,
 * unless it has been given a cache (cache.h).
 *
 * Whatever its kind, a state is one owned value (owned.h) of a described type: per key, in the
 * entries of a key table (key_table.h), or once for the operator. Lists, maps, timers and windows
 * are such values too, so capture.h writes and restore.h reads them all alike. checkpoint.h says
 * how snapshots make up a checkpoint.
 *
 * Keyed state is used a batch at a time: select the batch's keys, work on their entries, release.
 * A snapshot is taken while the work goes on, so an entry that was not selected has to be touched
 * before it changes.
 */
#ifndef SKINK_STATE_BACKEND_H
#define SKINK_STATE_BACKEND_H

#include "state/checkpoint.h"
#include "state/key_table.h"
#include "state/owned.h"

/* As many as an entry has bits for: a function's own, and a few of its operator's. */
enum { BACKEND_STATES_MAX = 16 };

/* Who holds a state, and so how it is handed out again on restore. These values are stored. */
enum state_scope {
    SCOPE_KEY,       /* each key */
    SCOPE_SUBTASK,   /* each subtask, a list */
    SCOPE_UNION,     /* each subtask, a list; each gets all of them back */
    SCOPE_BROADCAST, /* each subtask, all the same */
    SCOPE_WHOLE,     /* each subtask, a list that rescaling does not take apart */
    SCOPE_POOLED,    /* each subtask, a list; after rescaling each gets all of them */
};

/* An entry's marks. */
enum {
    ENTRY_CHANGED = 1, /* since the last capture */
    ENTRY_STORED = 2,  /* a snapshot has it, so the next has to say if it goes */
    ENTRY_PASS =
        4, /* flips for new entries when a capture begins, and for the others as it has them */

    /* These matter only with a cache. */
    ENTRY_DIRTY = 8,       /* it differs from what the store has */
    ENTRY_ON_DISK = 16,    /* the store has a row for it */
    ENTRY_USED = 32,       /* since eviction last came by */
    ENTRY_BATCH_ONE = 256, /* from this bit on: the batch that last used it */
};

struct state {
    const char *name;
    enum state_scope scope;
    const skink_type *type;
    size_t offset;         /* of the value in an entry */
    uint16_t bit;          /* in the entry's `present` */
    struct key_entry *own; /* the one entry of a state that is not keyed */
    bool is_map;           /* its value begins with a struct owned_map */
    bool seldom_used;      /* by records, of late: prefetching its slices would only cost */
};

/* See journal.h. */
struct journal {
    struct rows *rows;   /* by key group; or NULL */
    size_t bytes;        /* of those */
    struct spool *older; /* or NULL */
    size_t outdated;     /* rows of the chain */
    bool is_lost;        /* so the next snapshot has to be a whole one */
};

struct backend {
    struct state states[BACKEND_STATES_MAX];
    size_t state_count;
    struct pool pool;
    struct arena types; /* for the owner's use too */

    const struct key_selector *key; /* NULL without one */
    struct key_table table;
    key_group_range groups;  /* that are this subtask's */
    struct capture *capture; /* the one under way, or NULL */
    struct journal journal;
    size_t block_size;   /* of snapshots */
    struct cache *cache; /* or NULL */

    /* For an operator whose keys name their key group, which it then also has to set itself. */
    uint16_t (*key_group_of)(const struct key_entry *entry);

    /* For an operator with sorted lists (sorted.h): gathers them, since the entry is to be encoded.
     */
    void (*gather)(struct backend *backend, struct key_entry *entry);

    /* The selected batch. */
    struct key_entry **entries;
    struct key *keys;
    uint64_t *hashes;
    size_t capacity;
    size_t batch_most; /* up to that; what should be selected at once, as large as entries are */
    struct key_scratch key_scratch;
    struct buffer maybe_empty; /* of struct key_entry * */
};

/* A zeroed backend takes declarations. The name and the type are borrowed for its life. */
struct state *backend_declare(struct backend *backend, const char *name, enum state_scope scope,
                              const skink_type *type);

/* Ends the declarations. No batch will have more than `capacity` records. */
void backend_open(struct backend *backend, const struct key_selector *key, uint32_t key_groups,
                  key_group_range groups, size_t capacity);
void backend_free(struct backend *backend);

/*
 * Fills backend->entries with one for each record, and counts them all as changed. `key` has the
 * form of the backend's.
 */
void backend_select(struct backend *backend, const struct key_selector *key, const void *records,
                    size_t record_size, size_t count);

/* The same for keys that the caller has put in backend->keys. */
void backend_select_keys(struct backend *backend, size_t count);

/* Here only those count as changed that go through state_edit, backend_clear or entry_change. */
void backend_select_to_read(struct backend *backend, const struct key_selector *key,
                            const void *records, size_t record_size, size_t count);
void backend_select_keys_to_read(struct backend *backend, size_t count);

/* Hides the cache misses of the selected entries' lists, maps and strings. */
void backend_prefetch_slices(const struct backend *backend, size_t count);

/* Puts an entry that was come by otherwise, and may be a free one, on a par with those. */
void backend_touch(struct backend *backend, struct key_entry *entry);

static inline void entry_change(struct key_entry *entry)
{
    entry->marks |= ENTRY_CHANGED | ENTRY_DIRTY;
}

/* The bytes that it holds. */
size_t backend_memory(const struct backend *backend);

size_t backend_key_count(const struct backend *backend);

/* Whether some of its keys are not in the table. */
static inline bool backend_has_spilled(const struct backend *backend)
{
    return backend_key_count(backend) > backend->table.count;
}

/*
 * Drops the entries that hold nothing, and the slices of values that were replaced. With a cache,
 * any entry may be gone afterwards.
 */
void backend_release(struct backend *backend);

static inline bool state_is_present(const struct state *state, const struct key_entry *entry)
{
    return (entry->present & state->bit) != 0;
}

/* An absent value is all zeroes. */
static inline void *state_value(const struct state *state, struct key_entry *entry)
{
    return (char *)entry + state->offset;
}

/* The value, to be changed. It is present from now on. */
static inline void *state_edit(const struct state *state, struct key_entry *entry)
{
    entry_change(entry);
    entry->present |= state->bit;
    return state_value(state, entry);
}

void backend_clear(struct backend *backend, const struct state *state, struct key_entry *entry);

/* Only frees a value that is present, and tells nobody. */
void backend_drop(struct backend *backend, const struct state *state, struct key_entry *entry);

/* For a state that is a list: an empty one takes no room. */
static inline void backend_clear_if_empty(struct backend *backend, const struct state *state,
                                          struct key_entry *entry)
{
    if (((const struct slice *)state_value(state, entry))->count == 0)
        backend_clear(backend, state, entry);
}

/* ---- A list of the subtask's, which is what most connectors keep ---- */

struct state *backend_declare_list(struct backend *backend, const char *name,
                                   const skink_type *item);

static inline struct slice state_list(const struct state *state)
{
    return slice_at(state_value(state, state->own));
}

static inline void backend_list_add(struct backend *backend, const struct state *state,
                                    const void *item)
{
    owned_append(&backend->pool, state_edit(state, state->own), state->type->item, item);
}

/* Replaces the list by copies of the items, which may be some of its own. */
void backend_list_set(struct backend *backend, const struct state *state, const void *items,
                      size_t count);

#endif
