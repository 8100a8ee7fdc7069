/*
 * Records as msgpack for other programs: a record is a map by field name, where Skink's own
 * encoding (record/record.h) has an array. Both are read.
 */
#ifndef SKINK_FORMATS_MSGPACK_H
#define SKINK_FORMATS_MSGPACK_H

#include "record/record.h"

struct format_reader;

void record_write_msgpack(const skink_type *type, const void *value, struct buffer *out);

/* Takes exactly one value, into zeroed memory. Returns false with the reader's flaw set. */
bool msgpack_read_item(struct format_reader *reader, skink_str item, void *record);

/* Moves past *owed values. If the bytes end first, it returns false, and can go on from there. */
bool msgpack_pass(const char **at, const char *end, uint64_t *owed);

#endif
