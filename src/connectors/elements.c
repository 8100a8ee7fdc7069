/* A source of the elements that the job listed when it was built. */
#include "connectors/connectors.h"

struct elements {
    struct op op;
    struct state *emitted;
    struct slice items;
    uint64_t next;
};

static void prepare(struct op *op)
{
    struct elements *self = (struct elements *)op;
    const skink_type list = {.name = "list of elements",
                             .kind = SKINK_TYPE_LIST,
                             .value_size = sizeof self->items,
                             .item = op->output_type};
    struct error error;

    self->emitted = backend_declare(&op->backend, "emitted", SKINK_STATE_OPERATOR_LIST,
                                    skink_type_of(uint64_t));
    if (record_decode(&list, op->spec->params, &op->task->arena, &self->items, &error) != 0)
        operator_fail(op, &error);
}

static void open_elements(struct op *op)
{
    struct elements *self = (struct elements *)op;

    if (state_list_count(self->emitted) > 0)
        self->next = *(uint64_t *)state_list_at(self->emitted, 0);
}

static skink_status poll_elements(struct op *op)
{
    struct elements *self = (struct elements *)op;
    struct lasting slices = {op->spec->params.ptr, op->spec->params.len, &op->task->constants};
    size_t left = self->items.count - self->next;
    size_t count = left < op->task->capacity ? left : op->task->capacity;

    if (left == 0)
        return SKINK_END;
    link_send(&op->output,
              &(struct batch){self->items.items + self->next * op->output_type->value_size,
                              op->task->no_timestamps, count, &slices});
    self->next += count;
    return SKINK_MORE;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct elements *self = (struct elements *)op;

    (void)checkpoint;
    backend_list_clear(&op->backend, self->emitted);
    backend_list_add(&op->backend, self->emitted, &self->next);
    backend_release(&op->backend);
}

const struct op_kind elements_kind = {.name = "elements",
                                      .size = sizeof(struct elements),
                                      .prepare = prepare,
                                      .open = open_elements,
                                      .poll = poll_elements,
                                      .snapshot = snapshot};
