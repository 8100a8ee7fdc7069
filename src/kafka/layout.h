/* Where the parts of a message lie in a record. */
#ifndef SKINK_KAFKA_LAYOUT_H
#define SKINK_KAFKA_LAYOUT_H

#include "graph/kafka_specs.h"

/* A field with no type is one that the record does not have. */
struct message_part {
    skink_field field; /* of an optional, its value */
    bool is_optional;
    bool is_raw;
};

struct layout {
    size_t record_size;
    struct message_part value, key;
    skink_field headers, timestamp, topic, partition, offset;
};

int layout_init(struct layout *self, const kafka_layout_spec *spec, const skink_type *record,
                struct error *error);

/* That of the bool which says whether an optional part is present. */
static inline size_t part_presence_offset(const struct message_part *part)
{
    return part->field.offset + part->field.type->value_size;
}

#endif
