/*
 * The part of a capture that is on the disk. A later row of a key replaces an earlier one, so
 * blocks leave in this order: the store's, as it was at the barrier, for the key groups that are
 * written whole; the journal's for the others; and then those of the table. When the table's come
 * too early or too fast, they wait on the disk as well.
 */
#ifndef SKINK_STATE_REPLAY_H
#define SKINK_STATE_REPLAY_H

#include "state/rows.h"
#include "state/spool.h"

/* All zeroes has nothing to give. */
struct replay {
    struct backend *backend;
    key_group_range whole;
    struct store_cursor *cursor;
    struct rows rows; /* from the cursor */
    uint32_t key_group;
    struct spool spool;
    uint64_t journal_end; /* in the spool */
};

/* Takes the contents of the journal's spool, which may be NULL. */
void replay_begin(struct replay *replay, struct backend *backend, key_group_range whole,
                  struct spool *journal);

static inline bool replay_is_over(const struct replay *replay)
{
    return replay->cursor == NULL && replay->spool.taken == replay->spool.put;
}

/* Puts a block at the end. */
void replay_add(struct replay *replay, const snapshot_block *block);

/* Goes through about that many bytes. */
void replay_step(struct replay *replay, size_t bytes, struct sealed_blocks *out);

void replay_free(struct replay *replay);

#endif
