/* Snapshots back into a backend, at any parallelism. */
#ifndef SKINK_STATE_RESTORE_H
#define SKINK_STATE_RESTORE_H

#include "state/snapshot_file.h"

/* What one subtask is to get of its operator's snapshots. The backend has its key groups. */
struct restore {
    struct backend *backend; /* is open */
    struct fs *fs;
    const char *folder; /* the metadata's */
    uint32_t subtask, parallelism;
    bool may_drop; /* states that the backend does not declare */

    /* Asked before each block of keyed state, if set. The rest is skipped after a no. */
    bool (*goes_on)(void *arg);
    void *arg;

    bool edited;                        /* a result: its states are not quite the snapshots' */
    uint64_t dealt[BACKEND_STATES_MAX]; /* items of each list so far, to all subtasks */
};

/*
 * Adds the subtask's share of one snapshot. Every subtask has to go through them all in one order.
 *
 *     keyed state      by key group
 *     a list           its own; after rescaling, the items are dealt out in turn
 *     a union list     all
 *     broadcast state  that of one subtask
 *     a whole list     those whose subtask's index is its own, modulo the parallelism
 *     a pooled list    its own; after rescaling, all
 */
int restore_snapshot(struct restore *restore, const operator_snapshot *snapshot,
                     struct error *error);

#endif
