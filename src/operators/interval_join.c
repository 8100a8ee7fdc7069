/*
 * Pairs each record with those of the other input that have its key and lie within the bounds.
 * Each side keeps its records, sorted by time, for as long as a partner can still come.
 */
#include "operators/operators.h"
#include "operators/udf.h"
#include "state/sorted.h"

struct side {
    const struct state *kept;   /* a list of (timestamp, record) */
    int64_t lower_ms, upper_ms; /* of a partner's time, from this side's */
};

struct interval_join {
    struct op op;
    struct udf udf;
    struct side sides[OPERATOR_INPUTS_MAX];
};

static size_t item_size(const struct side *side)
{
    return side->kept->type->item->value_size;
}

static int64_t lifetime_ms(const struct side *side)
{
    return side->upper_ms > 0 ? side->upper_ms : 0;
}

static void gather(struct backend *backend, struct key_entry *entry)
{
    const struct interval_join *self = CONTAINER_OF(backend, struct interval_join, op.backend);

    for (const struct side *side = self->sides; side < self->sides + OPERATOR_INPUTS_MAX; side++)
        sorted_gather(&backend->pool, state_value(side->kept, entry), item_size(side));
}

static void prepare(struct op *op)
{
    static const char *const names[] = {"first input", "second input"};
    struct interval_join *self = (struct interval_join *)op;
    struct arena *types = &op->backend.types;
    interval_spec spec;

    if (!OPERATOR_SETTINGS(op, interval_spec, &spec) ||
        !udf_prepare(&self->udf, op, &op->spec->function))
        return;
    op->backend.gather = gather;
    self->sides[0] = (struct side){NULL, spec.lower_ms, spec.upper_ms};
    self->sides[1] = (struct side){NULL, -spec.upper_ms, -spec.lower_ms};
    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++)
        self->sides[i].kept =
            backend_declare(&op->backend, names[i], SCOPE_KEY,
                            type_list_of(type_stamped(op->inputs[i].type, types), types));
}

static void await_expiry(struct interval_join *self, size_t side, struct key_entry *entry,
                         int64_t timestamp)
{
    operator_add_timer(&self->op, SKINK_EVENT_TIME, timestamp + lifetime_ms(&self->sides[side]),
                       (struct timer_item){entry, (int64_t)side});
}

static void requeue(struct op *op, struct key_entry *entry)
{
    struct interval_join *self = (struct interval_join *)op;

    for (size_t side = 0; side < OPERATOR_INPUTS_MAX; side++) {
        const struct slice *kept = state_value(self->sides[side].kept, entry);

        for (size_t i = 0; i < kept->count; i++)
            await_expiry(self, side, entry,
                         *(const int64_t *)list_item(kept, item_size(&self->sides[side]), i));
    }
}

static void open_join(struct op *op)
{
    udfs_visit_keys(op, requeue);
    udfs_open(op);
}

/* A record that has just come. */
struct arrival {
    struct interval_join *self;
    size_t side;
    struct key_entry *entry;
    const void *record;
    int64_t timestamp;
};

static void pair_with(void *arg, struct slice partners)
{
    const struct arrival *ours = arg;
    size_t size = item_size(&ours->self->sides[1 - ours->side]);
    struct udf *udf = &ours->self->udf;
    skink_group pair[2];

    pair[ours->side] = (skink_group){ours->record, 1};
    for (size_t i = 0; i < partners.count; i++) {
        const int64_t *partner = list_item(&partners, size, i);

        pair[1 - ours->side] = (skink_group){partner + 1, 1};
        udf_focus(udf, ours->entry, *partner > ours->timestamp ? *partner : ours->timestamp);
        udf->function.fn.apply(&udf->ctx, pair[0], pair[1], &udf->op->outputs->out);
    }
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct interval_join *self = (struct interval_join *)op;
    const struct side *side = &self->sides[input->index], *other = &self->sides[1 - input->index];

    backend_select(&op->backend, &input->key, batch->records, input->type->value_size,
                   batch->count);
    backend_prefetch_slices(&op->backend, batch->count);
    for (size_t i = 0; i < batch->count && operator_accepts_timestamp(op, batch->timestamps[i]);
         i++) {
        const char *record = batch->records + i * input->type->value_size;
        struct key_entry *entry = op->backend.entries[i];
        int64_t timestamp = batch->timestamps[i], *item;

        if (timestamp < op->watermark) {
            op->late_records++;
            continue;
        }
        item = sorted_insert(&op->backend.pool, state_edit(side->kept, entry), item_size(side),
                             timestamp);
        owned_copy(&op->backend.pool, input->type, item + 1, record);
        await_expiry(self, input->index, entry, timestamp);
        sorted_visit(state_value(other->kept, entry), item_size(other), timestamp + side->lower_ms,
                     timestamp + side->upper_ms, pair_with,
                     &(struct arrival){self, input->index, entry, record, timestamp});
    }
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

static void on_timers(struct op *op, skink_clock clock, const struct due_timers *due)
{
    struct interval_join *self = (struct interval_join *)op;

    (void)clock;
    for (size_t i = 0; i < due->count; i++) {
        const struct side *side = &self->sides[due->items[i].detail];

        owned_prefetch(state_value(side->kept, due->items[i].entry), item_size(side));
    }
    for (size_t i = 0; i < due->count; i++) {
        const struct side *side = &self->sides[due->items[i].detail];

        sorted_remove_until(&op->backend.pool, state_value(side->kept, due->items[i].entry),
                            side->kept->type->item, due->time - lifetime_ms(side));
        backend_clear_if_empty(&op->backend, side->kept, due->items[i].entry);
    }
    backend_release(&op->backend);
}

const struct op_kind interval_join_kind = {.name = "interval-join",
                                           .size = sizeof(struct interval_join),
                                           .prepare = prepare,
                                           .open = open_join,
                                           .process = process,
                                           .on_timers = on_timers,
                                           UDF_HOOKS};
