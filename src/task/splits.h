/*
 * The splits that a source subtask is reading: files, partitions. Each has its own order in time,
 * so an operator in the source's chain that makes watermarks keeps one for each.
 */
#ifndef SKINK_TASK_SPLITS_H
#define SKINK_TASK_SPLITS_H

#include "base/buffer.h"

struct split {
    int64_t id;
    uint64_t serial; /* tells apart those that use the slot in turn; 0 once it is closed */
};

/* All zeroes is a source that has named no split, and so counts as one. */
struct splits {
    struct buffer slots; /* of struct split */
    size_t current;      /* the slot of the records being emitted */
    uint64_t opened;
    bool more_to_come;  /* splits with records are waiting, so no watermark can be given yet */
    bool none_assigned; /* it has nothing to read, and so holds no watermark back */
};

/* Opens it if it is not open. The source's link must be empty. */
void splits_select(struct splits *splits, int64_t id);
void splits_close(struct splits *splits, int64_t id);

#endif
