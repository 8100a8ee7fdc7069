/* Records as text, the way Flink prints them. */
#ifndef SKINK_RECORD_TEXT_H
#define SKINK_RECORD_TEXT_H

#include "record/record.h"
#include "record/scalar.h"

static inline void put_char(struct buffer *out, char c)
{
    *buffer_reserve(out, 1) = (uint8_t)c;
    out->size++;
}

static inline void put_text(struct buffer *out, skink_str text)
{
    slice_copy((char *)buffer_reserve(out, text.len), (struct slice){text.ptr, text.len});
    out->size += text.len;
}

/*
 * A record is (a,b), a list or array [a, b], an absent optional null, and bytes are hexadecimal.
 * Floating point is written as Java does: 25.0, 1.0E7.
 */
void record_format(const skink_type *type, const void *value, struct buffer *out);

/* A line for each record, with the prefix before it. */
void records_format_lines(const skink_type *type, const void *records, size_t count,
                          skink_str prefix, struct buffer *out);

#endif
