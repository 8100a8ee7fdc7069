/*
 * Values as JSON. A record is an object, a list or array is an array, an absent optional is null,
 * and bytes are a string in base64. Floating point that JSON lacks is "NaN", "Infinity" or
 * "-Infinity".
 */
#ifndef SKINK_RECORD_JSON_H
#define SKINK_RECORD_JSON_H

#include "record/record.h"

/* Appends the compact form. What is not UTF-8 in a string becomes U+FFFD. */
void record_format_json(const skink_type *type, const void *value, struct buffer *out);

/*
 * What a field is where stored data lacks it, in the arena: its .fallback, or else zeroes and the
 * fallbacks of the fields inside it.
 */
const void *field_fallback(const skink_field *field, struct arena *arena, struct error *error);

#endif
