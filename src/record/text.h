/* Records as text, the way Flink prints them. */
#ifndef SKINK_RECORD_TEXT_H
#define SKINK_RECORD_TEXT_H

#include "record/record.h"

/*
 * A record is (a,b), a list or array [a, b], an absent optional null, and bytes are hexadecimal.
 * Floating point is written as Java does: 25.0, 1.0E7.
 */
void record_format(const skink_type *type, const void *value, struct buffer *out);

/* A line for each record, with the prefix before it. */
void records_format_lines(const skink_type *type, const void *records, size_t count,
                          skink_str prefix, struct buffer *out);

#endif
