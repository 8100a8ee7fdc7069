/* Reduce, aggregate, sum and the like on a keyed stream: the key's result so far, for each record.
 */
#include "operators/aggregator.h"
#include "operators/operators.h"
#include "operators/udf.h"

struct rolling {
    struct op op;
    struct udf udf;
    struct aggregator aggregator;
    const struct state *accumulator;
    const struct state *latest; /* in batch mode: the timestamp for the one result */
    void **accumulators;        /* of the batch's records; NULL for a key's first */
};

static void prepare(struct op *op)
{
    struct rolling *self = (struct rolling *)op;
    fold_spec fold = {0};

    if ((op->spec->function.name.len == 0 && !OPERATOR_SETTINGS(op, fold_spec, &fold)) ||
        !aggregator_of_operator(&self->aggregator, &self->udf, op, &fold))
        return;
    self->accumulator =
        backend_declare(&op->backend, "accumulator", SCOPE_KEY, self->aggregator.type);
    if (op->task->host->graph->batch_mode)
        self->latest =
            backend_declare(&op->backend, "latest timestamp", SCOPE_KEY, skink_type_of(int64_t));
    self->accumulators = ARENA_NEW(&op->task->arena, void *, op->task->capacity);
}

void skink_raw_accumulate(skink_ctx *ctx, const void *value)
{
    struct rolling *self = CONTAINER_OF(udf_of(ctx), struct rolling, udf);

    owned_assign(&self->op.backend.pool, self->accumulator->type, self->accumulators[ctx->at],
                 value);
}

/* The job's own loop does the batch. The results point into state, which lasts until it is over. */
static void reduce_all(struct rolling *self, const struct batch *batch)
{
    const struct state state = *self->accumulator;
    struct key_entry *const *entries = self->op.backend.entries;
    void **accumulators = self->accumulators;

    for (size_t i = 0; i < batch->count; i++) {
        accumulators[i] = state_value(&state, entries[i]);
        if (UNLIKELY(!state_is_present(&state, entries[i]))) {
            owned_copy(&self->op.backend.pool, state.type, state_edit(&state, entries[i]),
                       batch->records + i * state.type->value_size);
            accumulators[i] = NULL;
        }
    }
    self->aggregator.fn->reduce(&self->udf.ctx,
                                &(skink_batch){batch->records, batch->timestamps, batch->count},
                                accumulators, &self->op.outputs->out);
    link_send_in_place(self->op.outputs, batch->timestamps, batch->count);
}

static void *add(struct rolling *self, const struct op_input *input, const struct batch *batch,
                 size_t index)
{
    struct key_entry *entry = self->op.backend.entries[index];
    bool first = !state_is_present(self->accumulator, entry);
    void *acc = state_edit(self->accumulator, entry);

    aggregator_add(&self->aggregator, acc, first, batch->records + index * input->type->value_size);
    return acc;
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct rolling *self = (struct rolling *)op;
    const skink_fn *fn = self->aggregator.fn;
    size_t size = input->type->value_size;

    backend_select(&op->backend, &input->key, batch->records, size, batch->count);
    if (self->latest != NULL) {
        for (size_t i = 0; i < batch->count; i++) {
            add(self, input, batch, i);
            *(int64_t *)state_edit(self->latest, op->backend.entries[i]) = batch->timestamps[i];
        }
    } else if (fn == NULL) {
        for (size_t i = 0; i < batch->count; i++)
            value_copy((char *)op->outputs->out.records + i * size, add(self, input, batch, i),
                       size);
        link_send_in_place(op->outputs, batch->timestamps, batch->count);
    } else if (fn->reduce != NULL) {
        reduce_all(self, batch);
    } else {
        for (size_t i = 0; i < batch->count; i++) {
            udf_focus(&self->udf, op->backend.entries[i], batch->timestamps[i]);
            aggregator_emit(&self->aggregator, add(self, input, batch, i), op->outputs);
        }
    }
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

static void emit_total(struct op *op, struct key_entry *entry)
{
    struct rolling *self = (struct rolling *)op;

    udf_focus(&self->udf, entry, *(const int64_t *)state_value(self->latest, entry));
    aggregator_emit(&self->aggregator, state_value(self->accumulator, entry), op->outputs);
}

static void watermark(struct op *op, int64_t ms, bool idle)
{
    struct rolling *self = (struct rolling *)op;

    if (self->latest != NULL && ms == INT64_MAX && op->watermark != INT64_MAX)
        udfs_visit_keys(op, emit_total);
    operator_advance(op, ms, idle);
}

const struct op_kind rolling_kind = {.name = "rolling",
                                     .size = sizeof(struct rolling),
                                     .prepare = prepare,
                                     .open = udfs_open,
                                     .process = process,
                                     .watermark = watermark,
                                     UDF_HOOKS};
