/*
 * Records between workers. They are msgpack like all others, but a plain record's numbers take 2, 4
 * or 8 bytes and its lengths 1 or 4. The shortest forms would cost a mispredicted branch at each
 * end for each field, which is more than their bytes save.
 */
#ifndef SKINK_RECORD_WIRE_H
#define SKINK_RECORD_WIRE_H

#include "record/record.h"

/* Some values of an array, by their indices. */
struct picked {
    const char *values;
    const uint16_t *picks;
    size_t count;
};

/* Stops once `out` has `enough` bytes. Returns how many it has encoded, and the last one's size. */
size_t wire_encode(const skink_type *type, struct picked picked, size_t enough, struct buffer *out,
                   size_t *last_size);

/* As record_decode_many, and for the same input. Plain values are faster in any form. */
int wire_decode(const skink_type *type, skink_bytes *input, struct arena *arena, void *values,
                size_t count, struct error *error);

#endif
