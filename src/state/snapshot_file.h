/*
 * One file of a snapshot: blocks of values, and then their index. Each is an envelope of its own,
 * so that a file is written and read in pieces, and a reader takes only its own key groups. The
 * metadata has the checksum of the index, and the index those of the blocks.
 */
#ifndef SKINK_STATE_SNAPSHOT_FILE_H
#define SKINK_STATE_SNAPSHOT_FILE_H

#include "fs/fs.h"
#include "state/backend.h"

SKINK_LIST(block_columns, skink_bytes);

/*
 * Rows of one key group, in columns of msgpack values. A row replaces all earlier ones of its key.
 * The states that are not keyed have blocks with values alone, and a list may go on in the next.
 * This record is stored.
 */
SKINK_RECORD(snapshot_block, (uint32_t, key_group), (uint64_t, count),
             (skink_bytes, keys),    /* an integer for a word, and otherwise the key's bytes */
             (skink_bytes, present), /* a bit for each state that the row has; 0 removes the key */
             (block_columns, values) /* for each state, those of the rows that have it */
);

/* Blocks on their way to a file. All zeroes is none. */
struct sealed_blocks {
    struct buffer bytes;
    struct buffer index;
    uint64_t state_sizes[BACKEND_STATES_MAX];
};

void sealed_blocks_add(struct sealed_blocks *blocks, const snapshot_block *block);
void sealed_blocks_free(struct sealed_blocks *blocks);

/* Whoever makes one sets the first group of members. No file is made until it is needed. */
struct snapshot_writer {
    struct fs *fs;
    const char *folder, *name;
    size_t held_most; /* up to that size it needs no file */

    struct sealed_blocks held;
    struct fs_file *file;
    uint64_t written;
};

int snapshot_writer_add(struct snapshot_writer *writer, const struct sealed_blocks *blocks,
                        struct error *error);

/*
 * Makes it durable, and describes it but for `keyed` and `whole`. The path is the bare name. The
 * description points into the writer.
 */
int snapshot_writer_finish(struct snapshot_writer *writer, size_t state_count, snapshot_file *file,
                           struct error *error);

/* A file that was not finished stays, for whoever cleans its folder. */
void snapshot_writer_free(struct snapshot_writer *writer);

static inline bool snapshot_file_is_shared(const snapshot_file *file)
{
    return file->path.len > strlen(CHECKPOINT_SHARED_PREFIX) &&
           memcmp(file->path.ptr, CHECKPOINT_SHARED_PREFIX, strlen(CHECKPOINT_SHARED_PREFIX)) == 0;
}

/* The shared folder that lies beside a checkpoint's own, for the caller to free. */
char *snapshot_shared_folder(const char *folder);

/* Of one that is not held in the metadata, whose folder this is. For the caller to free. */
char *snapshot_file_path(const char *folder, const snapshot_file *file, struct error *error);

struct block_visitor {
    bool (*wants)(void *arg, uint32_t key_group);                              /* NULL for all */
    int (*visit)(void *arg, const snapshot_block *block, struct error *error); /* or NULL */
    void *arg;
};

/* Checks the blocks that are wanted, and shows them in order. `folder` is the metadata's. */
int snapshot_file_read(struct fs *fs, const char *folder, const snapshot_file *file,
                       const struct block_visitor *visitor, struct error *error);

/* Checks each version and checksum in all its files. */
int snapshot_verify(struct fs *fs, const char *folder, const operator_snapshot *snapshot,
                    struct error *error);

#endif
