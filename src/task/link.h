/* An operator's output: records collect in it, and go as a batch to each receiver. */
#ifndef SKINK_TASK_LINK_H
#define SKINK_TASK_LINK_H

#include "record/slices.h"
#include "task/batch.h"

struct task;

struct link {
    skink_link out; /* the part that a job's code writes to */
    struct task *task;
    const skink_type *type;
    struct buffer receivers;       /* of struct receiver * */
    const struct lasting *lasting; /* slices in here need no copy */
    struct arena copies;           /* the others */
    size_t copied;                 /* in all */
    uint64_t sent;                 /* records, in all */
    int64_t *spent_ns;             /* if set, the time that its receivers take is added here */
};

void link_init(struct link *link, struct task *task, const skink_type *type);
void link_free(struct link *link);
void link_add_receiver(struct link *link, struct receiver *receiver);

/* Says what will last until the link is next flushed. It must be empty. */
void link_rely_on(struct link *link, const struct lasting *lasting);

/* Hands a batch on, past the link's own. Nothing is handed on once the task has failed. */
void link_send(struct link *link, const struct batch *batch);

/* Hands on `count` records that were written in place, with the timestamps of their inputs. */
void link_send_in_place(struct link *link, const int64_t *timestamps, size_t count);

/* Adds one record, whose slices are copied unless they last. */
void link_emit(struct link *link, const void *record, int64_t timestamp);

void link_flush(struct link *link);

/* Flushes first. */
void link_send_watermark(struct link *link, int64_t ms, bool idle);

#endif
