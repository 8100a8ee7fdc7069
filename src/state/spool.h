/* A queue of snapshot blocks in a local file that has no name. */
#ifndef SKINK_STATE_SPOOL_H
#define SKINK_STATE_SPOOL_H

#include <stdio.h>

#include "state/disk.h"
#include "state/snapshot_file.h"

/* All zeroes is an empty one. */
struct spool {
    FILE *file;
    uint64_t put, taken; /* bytes */
    struct buffer encoded;
    struct arena decoded;
};

void spool_put(struct spool *spool, struct disk *disk, const snapshot_block *block);

/* False if there is none. The block lasts until the next call. */
bool spool_take(struct spool *spool, struct disk *disk, snapshot_block *block);

/* Leaves it empty. */
void spool_free(struct spool *spool);

#endif
