/* What travels through a channel: some records with their watermarks, or one event. */
#ifndef SKINK_TASK_PARCEL_H
#define SKINK_TASK_PARCEL_H

#include "record/record.h"

enum parcel_kind {
    PARCEL_RECORDS,
    PARCEL_BARRIER,
    PARCEL_END, /* of the records; barriers still follow */

    /*
     * Of an iteration (feedback.h): twice its round, plus 1 if it is active. One that repeats the
     * last round, or 0, says instead whether there is a jam.
     */
    PARCEL_PROBE,
    PARCEL_CREDIT, /* the only kind that goes from consumer to producer */
};

enum { PARCEL_MARKS_MAX = 32 };

SKINK_RECORD(channel_id, (uint32_t, edge), (uint32_t, producer), (uint32_t, consumer));

/* A watermark that follows the parcel's first `after` records. */
SKINK_RECORD(parcel_mark, (uint32_t, after), (int64_t, watermark), (bool, idle));
SKINK_LIST(parcel_marks, parcel_mark);

SKINK_RECORD(parcel_head, (channel_id, channel), (uint32_t, kind),
             (uint32_t, count), /* of records */
             (uint64_t, cost),  /* the credit that they use; or, of a credit, the window */
             (uint64_t, value), /* a barrier's checkpoint, a probe, or all the credit so far */
             (bool, timed),     /* the records have timestamps */
             (parcel_marks, marks),
             (bool, narrow), /* on the wire, they are 32-bit distances from `earliest` */
             (int64_t, earliest),
             (bool,
              partials)); /* the records are a combiner's; of a credit, that those are welcome */

/*
 * Inside a worker, records are plain structs whose slices point into `bytes`. Between workers,
 * `bytes` holds them as msgpack and there is no `records`.
 */
struct parcel {
    struct parcel *prev, *next;
    struct channel *channel;
    parcel_head head;
    char *records;
    int64_t *timestamps;
    struct buffer bytes;
    size_t encoded_at;     /* where in them the msgpack starts */
    parcel_mark only_mark; /* few have more, and those are in a block of their own */
};

struct parcel *parcel_new(struct channel *channel, enum parcel_kind kind);
void parcel_add_mark(struct parcel *parcel, parcel_mark mark); /* up to PARCEL_MARKS_MAX */
void parcel_free(struct parcel *parcel);
void parcels_free(struct parcel *list);

/* On the wire: the head as msgpack, the timestamps in little-endian bytes, the records. */
enum { PARCEL_PARTS = 3 };
void parcel_to_wire(struct parcel *parcel, struct buffer *scratch, skink_bytes parts[PARCEL_PARTS]);

/* Takes a buffer whose bytes from `start` are the frame. The result has no channel yet. */
struct parcel *parcel_from_wire(struct buffer buffer, size_t start, struct error *error);

#endif
