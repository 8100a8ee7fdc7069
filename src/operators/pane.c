/* What a window holds, and what it emits. */
#include "operators/window.h"

static const skink_type *list_if(bool wanted, const skink_type *item, struct arena *types)
{
    return wanted && item != NULL ? type_list_of(item, types) : NULL;
}

void panes_declare(struct window_op *self)
{
    struct op *op = &self->op;
    struct arena *types = &op->backend.types;
    bool keeps = self->keeps_records;
    skink_field fields[] = {
        {.name = "start", .type = skink_type_of(int64_t)},
        {.name = "end", .type = skink_type_of(int64_t)},
        {.name = "marks", .type = skink_type_of(uint64_t)},
        {.name = "queued", .type = skink_type_of(int64_t)},
        {.name = "trigger", .type = self->trigger_type},
        {.name = "timers",
         .type = list_if(trigger_needs_timers(self), skink_type_of(pane_timer), types)},
        {.name = "accumulator", .type = keeps ? NULL : self->aggregator.type},
        {.name = "records", .type = list_if(keeps, op->inputs[0].type, types)},
        {.name = "second_records", .type = list_if(keeps, op->inputs[1].type, types)},
        {.name = "timestamps",
         .type = list_if(self->assigner.spec.evictor.kind == SKINK_BY_TIME, skink_type_of(int64_t),
                         types)},
    };
    size_t *offsets[] = {&self->trigger_at,    &self->timers_at,     &self->accumulator_at,
                         &self->records_at[0], &self->records_at[1], &self->timestamps_at};
    const skink_field *optional = fields + COUNT_OF(fields) - COUNT_OF(offsets);

    self->pane_type = type_record_of("window", fields, COUNT_OF(fields), 0, types);
    self->pane_size = self->pane_type->value_size;

    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        *offsets[i] = optional[i].type != NULL ? optional[i].offset : 0;
    self->spare = arena_zeroed(
        &op->task->arena,
        self->pane_size + (self->aggregator.type != NULL ? self->aggregator.type->value_size : 0));
    self->panes =
        backend_declare(&op->backend, "windows", SCOPE_KEY, type_list_of(self->pane_type, types));
}

void pane_keep_record(struct window_op *self, struct pane *pane, size_t input, const void *record,
                      int64_t timestamp)
{
    struct pool *pool = &self->op.backend.pool;

    owned_append(pool, pane_part(pane, self->records_at[input]), self->op.inputs[input].type,
                 record);
    if (self->timestamps_at != 0)
        owned_append(pool, pane_part(pane, self->timestamps_at), skink_type_of(int64_t),
                     &timestamp);
}

void pane_absorb(struct window_op *self, struct pane *pane, const struct pane *other)
{
    const int64_t *timestamps =
        (const int64_t *)slice_at(pane_part(other, self->timestamps_at)).items;

    if (!(other->marks & PANE_FILLED))
        return;
    if (!self->keeps_records)
        pane_merge(self, pane, pane_part(other, self->accumulator_at));
    for (size_t input = 0; input < OPERATOR_INPUTS_MAX && self->records_at[input] != 0; input++) {
        const struct slice *records = pane_part(other, self->records_at[input]);

        for (size_t i = 0; i < records->count; i++)
            pane_keep_record(self, pane, input,
                             list_item(records, self->op.inputs[input].type->value_size, i),
                             self->timestamps_at != 0 ? timestamps[i] : 0);
    }
    pane->marks |= PANE_FILLED;
}

static void purge(struct window_op *self, struct pane *pane)
{
    struct pool *pool = &self->op.backend.pool;

    for (const skink_field *field = self->pane_type->fields;
         field < self->pane_type->fields + self->pane_type->count; field++)
        if (field->offset >= (self->keeps_records ? self->records_at[0] : self->accumulator_at))
            owned_clear(pool, field->type, pane_part(pane, field->offset));
    pane->marks &= ~(uint64_t)PANE_FILLED;
}

/* ---- Evictors ---- */

struct eviction {
    struct slice *records, *timestamps; /* the second is NULL unless it evicts by time */
    const skink_type *type;
    int64_t cutoff_ms;
};

static bool is_evicted(const struct window_op *self, const struct eviction *eviction, size_t index)
{
    const struct slice *records = eviction->records;
    size_t size = eviction->type->value_size;

    if (eviction->timestamps != NULL)
        return ((const int64_t *)eviction->timestamps->items)[index] <= eviction->cutoff_ms;
    return self->evictor_delta.delta(list_item(records, size, index),
                                     list_item(records, size, records->count - 1)) >=
           self->assigner.spec.evictor.threshold;
}

static void remove_records(struct window_op *self, const struct eviction *eviction, size_t index,
                           size_t count)
{
    if (count == 0)
        return;
    owned_remove(&self->op.backend.pool, eviction->records, eviction->type, index, count);
    if (eviction->timestamps != NULL)
        owned_remove(&self->op.backend.pool, eviction->timestamps, skink_type_of(int64_t), index,
                     count);
}

static void swap_items(const struct slice *list, size_t size, size_t a, size_t b, void *spare)
{
    memcpy(spare, list_item(list, size, a), size);
    memcpy(list_item(list, size, a), list_item(list, size, b), size);
    memcpy(list_item(list, size, b), spare, size);
}

/* The oldest go cheaply. Any others are swapped to the end, which keeps the order of the rest. */
static void evict_where_due(struct window_op *self, const struct eviction *eviction)
{
    size_t count = eviction->records->count, kept = 0;
    void *spare = NULL;

    while (kept < count && is_evicted(self, eviction, kept))
        kept++;
    remove_records(self, eviction, 0, kept);
    count -= kept;
    kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_evicted(self, eviction, i))
            continue;
        if (kept < i) {
            spare = spare != NULL ? spare : xmalloc(eviction->type->value_size + sizeof(int64_t));
            swap_items(eviction->records, eviction->type->value_size, kept, i, spare);
            if (eviction->timestamps != NULL)
                swap_items(eviction->timestamps, sizeof(int64_t), kept, i, spare);
        }
        kept++;
    }
    remove_records(self, eviction, kept, count - kept);
    free(spare);
}

static void evict(struct window_op *self, struct pane *pane)
{
    const policy_spec *evictor = &self->assigner.spec.evictor;
    struct eviction eviction = {pane_part(pane, self->records_at[0]), NULL, self->op.inputs[0].type,
                                INT64_MIN};
    size_t count = eviction.records->count;

    if (evictor->kind == SKINK_BY_COUNT) {
        remove_records(self, &eviction, 0,
                       count > (size_t)evictor->number ? count - (size_t)evictor->number : 0);
    } else if (evictor->kind == SKINK_BY_DELTA) {
        evict_where_due(self, &eviction);
    } else {
        const int64_t *timestamps =
            (const int64_t *)slice_at(pane_part(pane, self->timestamps_at)).items;

        /* As in Flink, records without timestamps all stay. */
        if (count == 0 || timestamps[0] == SKINK_NO_TIMESTAMP)
            return;
        for (size_t i = 0; i < count; i++)
            if (timestamps[i] > INT64_MIN + evictor->number &&
                timestamps[i] - evictor->number > eviction.cutoff_ms)
                eviction.cutoff_ms = timestamps[i] - evictor->number;
        eviction.timestamps = pane_part(pane, self->timestamps_at);
        evict_where_due(self, &eviction);
    }
    if (eviction.records->count == 0)
        pane->marks &= ~(uint64_t)PANE_FILLED;
}

/* ---- Firing ---- */

static skink_group records_of(const struct window_op *self, const struct pane *pane, size_t input)
{
    struct slice records = self->records_at[input] != 0
                               ? slice_at(pane_part(pane, self->records_at[input]))
                               : (struct slice){0};

    return (skink_group){records.items, records.count};
}

static void fold_and_emit(struct window_op *self, skink_group records)
{
    const struct aggregator *aggregator = &self->aggregator;

    memset(self->spare, 0, aggregator->type->value_size);
    for (size_t i = 0; i < records.count; i++)
        aggregator_add(aggregator, self->spare, i == 0,
                       (const char *)records.items + i * self->op.inputs[0].type->value_size);
    aggregator_emit(aggregator, self->spare, self->op.outputs);
    owned_clear(aggregator->pool, aggregator->type, self->spare);
}

static void emit(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    struct udf *function = &self->function;

    udf_focus(function, entry, pane_last_ms(pane));
    function->window = &pane->window;
    if (!self->keeps_records)
        aggregator_emit(&self->aggregator, pane_part(pane, self->accumulator_at), self->op.outputs);
    else if (self->aggregator.type != NULL)
        fold_and_emit(self, records_of(self, pane, 0));
    else
        function->function.fn.apply(&function->ctx, records_of(self, pane, 0),
                                    records_of(self, pane, 1), &self->op.outputs->out);
}

void pane_fire(struct window_op *self, struct key_entry *entry, struct pane *pane,
               skink_firing firing)
{
    bool evicts = self->assigner.spec.evictor.kind != 0;

    if ((firing & SKINK_FIRE) && (pane->marks & PANE_FILLED)) {
        if (evicts && !self->assigner.spec.evict_after)
            evict(self, pane);
        if (pane->marks & PANE_FILLED)
            emit(self, entry, pane);
        if (evicts && self->assigner.spec.evict_after)
            evict(self, pane);
    }
    if ((firing & SKINK_PURGE) || ((firing & SKINK_FIRE) && self->assigner.spec.purge))
        purge(self, pane);
}
