/*
 * Encodes a backend as it was at one moment, while its operator goes on changing it.
 *
 * To begin costs next to nothing. Each entry is then encoded once: when a pass in short steps comes
 * to it, or just before it is touched, whichever is first. All of this is on the backend's thread.
 */
#ifndef SKINK_STATE_CAPTURE_H
#define SKINK_STATE_CAPTURE_H

#include "state/replay.h"

struct capture {
    struct sealed_blocks out; /* for the owner to take away at any time */
    bool has_changes;
    bool has_stray_key; /* one that belongs to another subtask */

    struct backend *backend;
    key_group_range
        whole;         /* of the other key groups it takes only what has changed since the last */
    struct rows *rows; /* by key group */
    struct replay replay;
    size_t encoded;        /* bytes, in this step */
    uint32_t passed, last; /* numbers of entries */
    uint32_t closed;       /* key groups, after the pass */
    bool is_stepping;
};

/* Of the keyed state. The one before must have come to its end, since it has to flip every mark. */
void capture_begin(struct capture *capture, struct backend *backend, key_group_range whole);

/* A fraction of a millisecond's work, unless one entry takes longer. Returns whether it is over. */
bool capture_step(struct capture *capture);

size_t capture_memory(const struct capture *capture);

/* Also for one that is not over, if the backend is about to go. */
void capture_free(struct capture *capture);

/* For the backend: they are about to change. */
void capture_entries(struct capture *capture, struct key_entry *const *entries, size_t count);

/* How far the states that are not keyed have been taken. All zeroes is their start. */
struct unkeyed_place {
    size_t state, item;
};

/*
 * Adds their next block, or nothing if they are all absent, and returns whether more is left. A
 * long list takes several blocks. They must not change until the last.
 */
bool capture_unkeyed(const struct backend *backend, struct unkeyed_place *place,
                     struct sealed_blocks *out);

/* Fills in the key's schema and count, and the states. */
void capture_describe(const struct backend *backend, struct arena *arena,
                      operator_snapshot *snapshot);

/* Adds all of the state at once, held in the snapshot and not on a disk. It lives in the arena. */
void capture_all(struct backend *backend, struct arena *arena, operator_snapshot *snapshot);

#endif
