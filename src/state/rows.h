/* Entries of one key group, encoded, that are to become a block (snapshot_file.h). */
#ifndef SKINK_STATE_ROWS_H
#define SKINK_STATE_ROWS_H

#include "state/snapshot_file.h"

/* All zeroes is none. */
struct rows {
    size_t count;
    size_t size;
    struct buffer keys, present, values[BACKEND_STATES_MAX];
};

/* An entry with nothing present stands for the removal of its key. Returns the bytes added. */
size_t rows_add(struct rows *rows, const struct backend *backend, struct key_entry *entry);

/* Adds a block unless there are no rows, and leaves none. */
void rows_seal(struct rows *rows, const struct backend *backend, uint32_t key_group,
               struct sealed_blocks *out);

/* Leaves none. */
void rows_free(struct rows *rows);

/* An array of them, or NULL. */
void rows_free_all(struct rows *all, size_t count);

#endif
