/* The running sum of one field. The other fields are those of the key's first record. */
#include "operators/operators.h"
#include "operators/rolling.h"
#include "record/schema.h"

struct sum {
    struct op op;
    struct rolling rolling;
    skink_field field;
};

static void prepare(struct op *op)
{
    struct sum *self = (struct sum *)op;
    struct error error;

    rolling_prepare(&self->rolling, op);
    if (type_find_field(op->input_type, op->spec->subject, &self->field, &error) != 0)
        operator_fail(op, &error);
}

/* Integers wrap around, as they do in Flink. */
static inline void add(const skink_type *type, void *total, const void *value)
{
    if (type->kind != SKINK_TYPE_FLOAT)
        scalar_put_bits(type, total, scalar_uint(type, total) + scalar_uint(type, value));
    else if (type->value_size == sizeof(double))
        *(double *)total += *(const double *)value;
    else
        *(float *)total += *(const float *)value;
}

static void process(struct op *op, const struct batch *batch)
{
    struct sum *self = (struct sum *)op;
    const skink_type type = *self->field.type;
    const size_t size = op->input_type->value_size, offset = self->field.offset;
    char *out = op->output.out.records;

    rolling_select(&self->rolling, op, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const char *record = batch->records + i * size;
        char *total = self->rolling.accumulators[i];

        if (total != NULL)
            add(&type, total + offset, record + offset);
        memcpy(out + i * size, total != NULL ? total : record, size);
    }
    link_rely_on(&op->output, batch->lasting);
    link_send_in_place(&op->output, batch->timestamps, batch->count);
    backend_release(&op->backend);
}

const struct op_kind sum_kind = {
    .name = "sum", .size = sizeof(struct sum), .prepare = prepare, .process = process};
