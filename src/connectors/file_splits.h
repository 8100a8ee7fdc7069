/*
 * Which subtask reads what. A file is cut into splits of a fixed size, and an item belongs to the
 * split in which it starts. The splits go to the subtasks in turn, from one that the file's name
 * picks. So subtasks agree without asking each other, even if they list the input at other times.
 * A compressed file is one split, and its positions count the bytes that it unpacks to.
 */
#ifndef SKINK_CONNECTORS_FILE_SPLITS_H
#define SKINK_CONNECTORS_FILE_SPLITS_H

#include "fs/fs.h"
#include "record/record.h"

enum { SPLIT_BYTES = 1 << 20 };

/* Stored: what one subtask has left to read of one file. */
SKINK_RECORD(file_share, (skink_str, path),
             (uint64_t, size),   /* when it was listed; what is added later is not read */
             (uint64_t, offset), /* the next item is the first that starts here or later */
             (uint32_t, stride), /* after the split with that offset come every stride-th */
             (uint64_t, anchor), /* an item starts here, at the offset or before it */
             (uint64_t, passed)  /* lines or values before the anchor */
);

/* The subtask that has a file's first split. */
uint32_t file_first_reader(skink_str path, uint32_t parallelism);

/*
 * Appends the subtask's shares of a file, or of all the files below a folder, ordered by path. As
 * in Flink, names in a folder that start with '.' or '_' are passed over. Up to `readers_most`
 * subtasks share a file.
 */
int file_shares_list(struct fs *fs, const char *path, uint32_t subtask, uint32_t parallelism,
                     uint32_t readers_most, struct arena *paths, struct buffer *shares,
                     struct error *error);

#endif
