/*
 * Pairs each record with those of the other input that have its key and lie within the bounds.
 * Each side keeps its records, sorted by time, for as long as a partner can still come.
 */
#include "operators/operators.h"
#include "operators/udf.h"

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

static void prepare(struct op *op)
{
    static const char *const names[] = {"first input", "second input"};
    struct interval_join *self = (struct interval_join *)op;
    struct arena *types = &op->backend.types;
    interval_spec spec;

    if (!OPERATOR_SETTINGS(op, interval_spec, &spec) ||
        !udf_prepare(&self->udf, op, &op->spec->function))
        return;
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

static void pair_up(struct interval_join *self, size_t side, struct key_entry *entry,
                    const void *record, int64_t timestamp)
{
    const struct side *ours = &self->sides[side], *theirs = &self->sides[1 - side];
    const struct slice *partners = state_value(theirs->kept, entry);
    size_t first = list_count_until(partners, item_size(theirs), timestamp + ours->lower_ms - 1);
    size_t end = list_count_until(partners, item_size(theirs), timestamp + ours->upper_ms);
    skink_group pair[2];

    pair[side] = (skink_group){record, 1};
    for (size_t i = first; i < end; i++) {
        const int64_t *partner = list_item(partners, item_size(theirs), i);

        pair[1 - side] = (skink_group){partner + 1, 1};
        udf_focus(&self->udf, entry, *partner > timestamp ? *partner : timestamp);
        self->udf.function.fn.apply(&self->udf.ctx, pair[0], pair[1], &self->op.outputs->out);
    }
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct interval_join *self = (struct interval_join *)op;
    const struct side *side = &self->sides[input->index];

    backend_select(&op->backend, &input->key, batch->records, input->type->value_size,
                   batch->count);
    for (size_t i = 0; i < batch->count && operator_accepts_timestamp(op, batch->timestamps[i]);
         i++) {
        const char *record = batch->records + i * input->type->value_size;
        struct key_entry *entry = op->backend.entries[i];
        int64_t timestamp = batch->timestamps[i], *item;
        struct slice *kept;

        if (timestamp < op->watermark) {
            op->late_records++;
            continue;
        }
        kept = state_edit(side->kept, entry);
        item = owned_insert(&op->backend.pool, kept, item_size(side),
                            list_count_until(kept, item_size(side), timestamp));
        *item = timestamp;
        owned_copy(&op->backend.pool, input->type, item + 1, record);
        await_expiry(self, input->index, entry, timestamp);
        pair_up(self, input->index, entry, record, timestamp);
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
        struct slice *kept = state_value(side->kept, due->items[i].entry);
        size_t expired = list_count_until(kept, item_size(side), due->time - lifetime_ms(side));

        if (expired > 0)
            owned_remove(&op->backend.pool, kept, side->kept->type->item, 0, expired);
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
