/* Reads the JSON that record/json.h writes, and what other programs make of the same records. */
#ifndef SKINK_FORMATS_JSON_H
#define SKINK_FORMATS_JSON_H

#include "formats/format.h"
#include "record/json.h"

/* Both take exactly one value, into zeroed memory. They return false with the reader's flaw set. */
bool json_read_as(struct format_reader *reader, const skink_type *type, skink_str text,
                  void *value);
bool json_read_item(struct format_reader *reader, skink_str item, void *record);

#endif
