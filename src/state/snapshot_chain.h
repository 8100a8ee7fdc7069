/*
 * The chain of files that holds one subtask's keyed state (checkpoint.h), and what the next one is
 * to have. Key groups are written whole in turn, as fast as older rows go out of date, and fast
 * enough to bound the chain's length. So no checkpoint has to write all of a large state.
 *
 * The task's thread plans, and its background thread adds the files in the same order.
 */
#ifndef SKINK_STATE_SNAPSHOT_CHAIN_H
#define SKINK_STATE_SNAPSHOT_CHAIN_H

#include <stdatomic.h>

#include "state/capture.h"

/* All zeroes is an empty chain. */
struct snapshot_chain {
    char *folder;   /* the shared one that its files lie in */
    uint32_t next;  /* key group to write whole */
    double overdue; /* key groups that should have been */
    bool grew;      /* the last capture found changes; for its owner to set */

    snapshot_files *files; /* the background thread's; one block, or NULL */
    _Atomic uint64_t size;
};

/* Goes on from a snapshot that has just been restored as it is. `folder` is its metadata's. */
void snapshot_chain_resume(struct snapshot_chain *chain, const char *folder,
                           const operator_snapshot *snapshot);

/*
 * The key groups that the next file is to have whole. Without a shared folder that is all, and so
 * it is for the file after that: a self-contained snapshot may make the chain's files garbage.
 */
key_group_range snapshot_chain_plan(struct snapshot_chain *chain, const struct backend *backend,
                                    const char *shared_folder);

/* Drops the files that no longer count for any of the subtask's key groups. */
void snapshot_chain_add(struct snapshot_chain *chain, key_group_range groups,
                        const snapshot_file *file);

/* There is no keyed state, or a file could not be written. The next will have all. */
void snapshot_chain_break(struct snapshot_chain *chain);

void snapshot_chain_free(struct snapshot_chain *chain);

/* The index of the oldest of a snapshot's files that counts for a key group. */
size_t snapshot_chain_start(snapshot_files files, uint32_t key_group);

#endif
