/* A source of the elements that the job listed when it was built. */
#include "connectors/connectors.h"
#include "record/schema.h"

struct elements {
    struct op op;
    struct state *emitted;
    struct slice items;
    uint64_t next;
};

static void prepare(struct op *op)
{
    struct elements *self = (struct elements *)op;

    self->emitted = backend_declare_list(&op->backend, "emitted", skink_type_of(uint64_t));
    operator_settings(op, type_list_of(op->outputs->type, &op->task->arena), &self->items);
}

static void open_elements(struct op *op)
{
    struct elements *self = (struct elements *)op;

    if (state_list(self->emitted).count > 0)
        self->next = *(const uint64_t *)state_list(self->emitted).items;
    if (self->next > self->items.count)
        operator_refuse(op, "it had emitted %llu elements, and now has only %zu",
                        (unsigned long long)self->next, self->items.count);
}

static skink_status poll_elements(struct op *op)
{
    struct elements *self = (struct elements *)op;

    size_t left = self->items.count - self->next;
    size_t count = left < op->task->stride ? left : op->task->stride;

    if (left == 0)
        return SKINK_END;
    op->task->polled = count;
    link_send(op->outputs,
              &(struct batch){self->items.items + self->next * op->outputs->type->value_size,
                              op->task->no_timestamps, count, &op->task->constants});
    self->next += count;
    return SKINK_MORE;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct elements *self = (struct elements *)op;

    (void)checkpoint;
    backend_list_set(&op->backend, self->emitted, &self->next, 1);
}

static double progress(const struct op *op)
{
    const struct elements *self = (const struct elements *)op;

    return self->items.count > 0 ? (double)self->next / (double)self->items.count : 1;
}

const struct op_kind elements_kind = {.name = "elements",
                                      .size = sizeof(struct elements),
                                      .prepare = prepare,
                                      .open = open_elements,
                                      .poll = poll_elements,
                                      .snapshot = snapshot,
                                      .progress = progress};
