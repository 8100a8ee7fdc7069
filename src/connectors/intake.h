/* How a source turns items into records, and what becomes of one that cannot be read. */
#ifndef SKINK_CONNECTORS_INTAKE_H
#define SKINK_CONNECTORS_INTAKE_H

#include "formats/format.h"
#include "task/task.h"

/* Where an item came from. */
struct item_place {
    const char *origin; /* a path, an address or a topic */
    int64_t partition;  /* -1 for none */
    const char *unit;   /* of the position: "line", "offset" */
    int64_t position;
};

/*
 * Emits a dead letter, which the source flushes before its poll ends. If the job takes none, it
 * fails the job for good instead, and returns false.
 */
bool intake_reject(struct op *source, const struct item_place *place, skink_str item,
                   const struct flaw *flaw);

/* For a source that cuts a stream. All zeroes may be freed. */
struct intake {
    struct op *op;
    struct format_reader format;
    struct cut cut;
};

void intake_init(struct intake *intake, struct op *source, const format_spec *spec);
void intake_free(struct intake *intake);

/* Room for the items of one step. */
struct cut *intake_room(struct intake *intake);

/*
 * Sends on the items that were cut into that room from `bytes`, and returns how many it has dealt
 * with. With no origin their positions are not known, so it stops before one that it cannot read.
 */
size_t intake_send(struct intake *intake, const struct buffer *bytes, const char *origin);

#endif
