/* What a window holds, and what it emits. */
#include "operators/window.h"

/*
 * What a time evictor knows of a pane's first timestamps, so that it need not look at them all for
 * each firing. It follows the pane's fields, and is not stored. All zeroes is nothing.
 */
struct known_times {
    size_t count;
    int64_t latest;
    uint64_t disorder; /* none lies further behind one that came before it */
};

static struct known_times *known_times_of(const struct window_op *self, const struct pane *pane)
{
    return pane_part(pane, self->pane_size - sizeof(struct known_times));
}

static const skink_type *list_if(bool wanted, const skink_type *item, struct arena *types)
{
    return wanted && item != NULL ? type_list_of(item, types) : NULL;
}

void panes_declare(struct window_op *self)
{
    struct op *op = &self->op;
    struct arena *types = &op->backend.types;
    bool keeps = self->keeps_records, by_time = self->assigner.spec.evictor.kind == SKINK_BY_TIME;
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
        {.name = "timestamps", .type = list_if(by_time, skink_type_of(int64_t), types)},
    };
    size_t *offsets[] = {&self->trigger_at,    &self->timers_at,     &self->accumulator_at,
                         &self->records_at[0], &self->records_at[1], &self->timestamps_at};
    const skink_field *optional = fields + COUNT_OF(fields) - COUNT_OF(offsets);

    self->pane_type = type_record_of("window", fields, COUNT_OF(fields),
                                     by_time ? sizeof(struct known_times) : 0, types);
    self->pane_size = self->pane_type->value_size;

    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        *offsets[i] = optional[i].type != NULL ? optional[i].offset : 0;
    self->spare =
        arena_zeroed(&op->task->arena,
                     self->pane_size + op->inputs[0].type->value_size +
                         (self->aggregator.type != NULL ? self->aggregator.type->value_size : 0));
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

void pane_absorb(struct window_op *self, struct pane *pane, struct pane *other)
{
    struct pool *pool = &self->op.backend.pool;

    if (!(other->marks & PANE_FILLED))
        return;
    if (!self->keeps_records)
        pane_merge(self, pane, pane_part(other, self->accumulator_at));
    for (size_t input = 0; input < OPERATOR_INPUTS_MAX && self->records_at[input] != 0; input++)
        owned_move_items(pool, pane_part(pane, self->records_at[input]),
                         pane_part(other, self->records_at[input]),
                         self->op.inputs[input].type->value_size);
    if (self->timestamps_at != 0)
        owned_move_items(pool, pane_part(pane, self->timestamps_at),
                         pane_part(other, self->timestamps_at), sizeof(int64_t));
    pane->marks |= PANE_FILLED;
}

static void purge(struct window_op *self, struct pane *pane)
{
    struct pool *pool = &self->op.backend.pool;

    for (const skink_field *field = self->pane_type->fields;
         field < self->pane_type->fields + self->pane_type->count; field++)
        if (field->offset >= (self->keeps_records ? self->records_at[0] : self->accumulator_at))
            owned_clear(pool, field->type, pane_part(pane, field->offset));
    if (self->timestamps_at != 0)
        *known_times_of(self, pane) = (struct known_times){0};
    pane->marks &= ~(uint64_t)PANE_FILLED;
}

/* ---- Evictors ---- */

struct eviction {
    struct slice *records, *timestamps; /* the second is NULL unless it evicts by time */
    const skink_type *type;
    int64_t cutoff_ms;
    const void *newest; /* for a delta */
};

static bool is_evicted(const struct window_op *self, const struct eviction *eviction, size_t index)
{
    if (eviction->timestamps != NULL)
        return ((const int64_t *)eviction->timestamps->items)[index] <= eviction->cutoff_ms;
    return self->evictor_delta.delta(
               list_item(eviction->records, eviction->type->value_size, index), eviction->newest) >=
           self->assigner.spec.evictor.threshold;
}

static void remove_oldest(struct window_op *self, const struct eviction *eviction, size_t count)
{
    if (count == 0)
        return;
    owned_remove(&self->op.backend.pool, eviction->records, eviction->type, 0, count);
    if (eviction->timestamps != NULL)
        owned_remove(&self->op.backend.pool, eviction->timestamps, skink_type_of(int64_t), 0,
                     count);
}

static void swap_items(const struct slice *list, size_t size, size_t a, size_t b, void *spare)
{
    memcpy(spare, list_item(list, size, a), size);
    memcpy(list_item(list, size, a), list_item(list, size, b), size);
    memcpy(list_item(list, size, b), spare, size);
}

/* Of the first `count`, those that are due are swapped to the front. The rest keep their order. */
static void evict_among_first(struct window_op *self, const struct eviction *eviction, size_t count)
{
    size_t first_kept = count;
    void *spare = NULL;

    for (size_t i = count; i-- > 0;) {
        if (is_evicted(self, eviction, i) || --first_kept == i)
            continue;
        spare = spare != NULL ? spare : xmalloc(eviction->type->value_size + sizeof(int64_t));
        swap_items(eviction->records, eviction->type->value_size, first_kept, i, spare);
        if (eviction->timestamps != NULL)
            swap_items(eviction->timestamps, sizeof(int64_t), first_kept, i, spare);
    }
    remove_oldest(self, eviction, first_kept);
    free(spare);
}

static void evict_by_time(struct window_op *self, struct pane *pane, struct eviction *eviction)
{
    const struct slice list = slice_at(pane_part(pane, self->timestamps_at));
    const int64_t *times = (const int64_t *)list.items, span = self->assigner.spec.evictor.number;
    struct known_times *known = known_times_of(self, pane);
    size_t doubtful = 0;

    /* As in Flink, records without timestamps all stay. */
    if (list.count == 0 || times[0] == SKINK_NO_TIMESTAMP)
        return;
    for (size_t i = known->count; i < list.count; i++) {
        if (i == 0 || times[i] > known->latest)
            known->latest = times[i];
        else if ((uint64_t)known->latest - (uint64_t)times[i] > known->disorder)
            known->disorder = (uint64_t)known->latest - (uint64_t)times[i];
    }
    eviction->timestamps = pane_part(pane, self->timestamps_at);
    eviction->cutoff_ms = known->latest > INT64_MIN + span ? known->latest - span : INT64_MIN;
    while (doubtful < list.count &&
           (times[doubtful] <= eviction->cutoff_ms ||
            (uint64_t)times[doubtful] - (uint64_t)eviction->cutoff_ms <= known->disorder))
        doubtful++;
    evict_among_first(self, eviction, doubtful);

    /* After a look at them all, it may as well find out whether the disorder has passed. */
    known->count = doubtful < list.count ? eviction->records->count : 0;
    if (known->count == 0)
        known->disorder = 0;
}

/* The newest may be due itself, and would then move. */
static void evict_by_delta(struct window_op *self, struct eviction *eviction)
{
    size_t count = eviction->records->count, size = eviction->type->value_size;

    if (count == 0)
        return;
    eviction->newest = memcpy(self->spare, list_item(eviction->records, size, count - 1), size);
    evict_among_first(self, eviction, count);
}

static void evict(struct window_op *self, struct pane *pane)
{
    const policy_spec *evictor = &self->assigner.spec.evictor;
    struct eviction eviction = {pane_part(pane, self->records_at[0]),
                                .type = self->op.inputs[0].type};
    size_t count = eviction.records->count;

    if (evictor->kind == SKINK_BY_COUNT)
        remove_oldest(self, &eviction,
                      count > (size_t)evictor->number ? count - (size_t)evictor->number : 0);
    else if (evictor->kind == SKINK_BY_DELTA)
        evict_by_delta(self, &eviction);
    else
        evict_by_time(self, pane, &eviction);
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
