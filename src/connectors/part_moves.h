/* What becomes of the file sink's complete parts. Any thread may make these calls, which block. */
#ifndef SKINK_CONNECTORS_PART_MOVES_H
#define SKINK_CONNECTORS_PART_MOVES_H

#include <skink/types.h>

#include "fs/fs.h"

/* Stored: a part that is complete, and belongs to the output once that checkpoint is. */
SKINK_RECORD(pending_part, (uint64_t, checkpoint), (skink_str, name), (skink_str, folder),
             (skink_str, bucket) /* below the folder, with a slash before it; or empty */
);
SKINK_LIST(pending_parts, pending_part);

enum part_move {
    PARTS_STAY,   /* under their hidden names */
    PARTS_SAVE,   /* to names that no restart removes */
    PARTS_COMMIT, /* into their buckets, each of which gets its own in order */
};

/* Their names are durable afterwards. It may be repeated. Each string has a NUL after it. */
int parts_move(struct fs *fs, enum part_move move, pending_parts parts, struct error *error);

#endif
