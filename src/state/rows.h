/* Entries, encoded: as one row of the store (disk.h), or as the columns of a snapshot's block. */
#ifndef SKINK_STATE_ROWS_H
#define SKINK_STATE_ROWS_H

#include "state/snapshot_file.h"

/* Entries of one key group that are to become a block (snapshot_file.h). All zeroes is none. */
struct rows {
    size_t count;
    size_t size;
    struct buffer keys, present, values[BACKEND_STATES_MAX];
};

/* An entry with nothing present stands for the removal of its key. Returns the bytes added. */
size_t rows_add(struct rows *rows, const struct backend *backend, struct key_entry *entry);

/* The same for a row of the store. */
void rows_add_encoded(struct rows *rows, const struct backend *backend, const struct key *key,
                      skink_bytes row);

/* Leaves none. The block points into `columns`, and lasts until the rows next change. */
snapshot_block rows_take(struct rows *rows, const struct backend *backend, uint32_t key_group,
                         skink_bytes columns[BACKEND_STATES_MAX]);

/* When there are none: gives back the room that a large entry has left. */
void rows_trim(struct rows *rows, const struct backend *backend);

/* Adds a block unless there are no rows, and leaves none. */
void rows_seal(struct rows *rows, const struct backend *backend, uint32_t key_group,
               struct sealed_blocks *out);

/* Leaves none. */
void rows_free(struct rows *rows);

/* An array of them, or NULL. */
void rows_free_all(struct rows *all, size_t count);

/* Each key group fills a block of its own, so with many groups blocks have to be small. */
size_t rows_block_size(key_group_range groups, size_t bytes_in_all);

/* An entry's values as a row of the store, which no other process reads. */
void row_encode(const struct backend *backend, struct key_entry *entry, struct buffer *out);

/* Into an entry that holds nothing. */
int row_decode(struct backend *backend, skink_bytes row, struct key_entry *entry,
               struct arena *scratch, struct error *error);

#endif
