#include "kafka/layout.h"

#include "record/schema.h"

static int find(const skink_type *record, skink_str name, skink_field *field, struct error *error)
{
    return name.len > 0 ? type_find_field(record, name, field, error) : 0;
}

static int find_part(const skink_type *record, const kafka_part_spec *spec,
                     struct message_part *part, struct error *error)
{
    if (find(record, spec->field, &part->field, error) != 0)
        return -1;
    part->is_raw = spec->raw;
    part->is_optional = part->field.type != NULL && part->field.type->kind == SKINK_TYPE_OPTIONAL;
    if (part->is_optional)
        part->field.type = part->field.type->item;
    return 0;
}

int layout_init(struct layout *self, const kafka_layout_spec *spec, const skink_type *record,
                struct error *error)
{
    *self = (struct layout){record->value_size, .value.field.type = record};
    if (find_part(record, &spec->value, &self->value, error) != 0 ||
        find_part(record, &spec->key, &self->key, error) != 0 ||
        find(record, spec->headers, &self->headers, error) != 0 ||
        find(record, spec->timestamp, &self->timestamp, error) != 0 ||
        find(record, spec->topic, &self->topic, error) != 0 ||
        find(record, spec->partition, &self->partition, error) != 0)
        return -1;
    return find(record, spec->offset, &self->offset, error);
}
