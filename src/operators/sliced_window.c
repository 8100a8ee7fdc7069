/*
 * Sliding windows of an aggregate that can merge. A record is added to one slice, a step long,
 * instead of to size / step windows, and a window merges its slices when it ends. This is for the
 * default trigger with no lateness, and gives what window.c would.
 */
#include "operators/partial.h"
#include "operators/udf.h"
#include "state/sorted.h"

/* One key's state. A slice is its start, and then an accumulator. */
struct key_slices {
    struct slice slices; /* sorted (sorted.h) */
    int64_t next_end_ms; /* of the next window to fire */
};

struct sliced_window {
    struct op op;
    struct assigner assigner;
    struct udf udf;
    struct aggregator aggregator;
    const struct state *state;
    const skink_type *slice_type;
    void *total; /* room for an accumulator */
};

static void gather(struct backend *backend, struct key_entry *entry)
{
    const struct sliced_window *self = CONTAINER_OF(backend, struct sliced_window, op.backend);
    struct key_slices *key = state_value(self->state, entry);

    sorted_gather(&backend->pool, &key->slices, self->slice_type->value_size);
}

static void prepare(struct op *op)
{
    struct sliced_window *self = (struct sliced_window *)op;
    struct arena *types = &op->backend.types;
    skink_field fields[] = {{.name = "slices"},
                            {.name = "next_end", .type = skink_type_of(int64_t)}};

    if (!assigner_prepare(&self->assigner, op) ||
        !aggregator_of_operator(&self->aggregator, &self->udf, op, &self->assigner.spec.fold))
        return;
    partials_invite(&self->assigner, &self->aggregator, &self->udf.function.opts);
    op->backend.gather = gather;
    self->total = arena_zeroed(types, self->aggregator.type->value_size);
    self->slice_type = type_stamped(self->aggregator.type, types);
    fields[0].type = type_list_of(self->slice_type, types);
    self->state = backend_declare(&op->backend, "slices", SCOPE_KEY,
                                  type_record_of("slices", fields, COUNT_OF(fields), 0, types));
}

static void queue_key(struct op *op, struct key_entry *entry)
{
    const struct sliced_window *self = (struct sliced_window *)op;
    const struct key_slices *key = state_value(self->state, entry);

    operator_add_timer(op, self->assigner.spec.clock, key->next_end_ms - 1,
                       (struct timer_item){entry, 0});
}

static void await_end(struct sliced_window *self, struct key_entry *entry, int64_t end_ms)
{
    ((struct key_slices *)state_edit(self->state, entry))->next_end_ms = end_ms;
    queue_key(&self->op, entry);
}

static void open_windows(struct op *op)
{
    udfs_visit_keys(op, queue_key);
    udfs_open(op);
}

/* Of the windows that hold the slice, the first may have fired already. */
static int64_t first_open_end(const struct assigner *assigner, int64_t start)
{
    int64_t end_ms = start + assigner->spec.step_ms;

    if (assigner_is_late(assigner, end_ms))
        return assigner_floor(assigner, assigner->op->watermark + 1) + assigner->spec.step_ms;
    return end_ms;
}

static void add(struct sliced_window *self, struct key_entry *entry, int64_t start,
                const void *record, const struct partial *partial)
{
    struct key_slices *key = state_value(self->state, entry);
    size_t size = self->slice_type->value_size;
    int64_t *slice = sorted_find(&key->slices, size, start);
    bool is_new = slice == NULL;

    if (UNLIKELY(is_new)) {
        int64_t end_ms = first_open_end(&self->assigner, start);

        if (key->slices.count == 0 || end_ms < key->next_end_ms)
            await_end(self, entry, end_ms);
        slice = memset(sorted_insert(&self->op.backend.pool, &key->slices, size, start), 0, size);
        *slice = start;
    }
    if (partial != NULL)
        aggregator_merge(&self->aggregator, slice + 1, is_new, partial + 1);
    else
        aggregator_add(&self->aggregator, slice + 1, is_new, record);
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct sliced_window *self = (struct sliced_window *)op;
    struct assigner *assigner = &self->assigner;
    size_t size = input->type->value_size;
    bool partials = partials_arrive(input, batch);
    int64_t time;

    assigner->now_ms = task_wall_ms(op->task);
    backend_select(&op->backend, &input->key, batch->records, size, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        owned_prefetch(state_value(self->state, op->backend.entries[i]),
                       self->slice_type->value_size);
    for (size_t i = 0; i < batch->count && assigner_time(assigner, batch->timestamps[i], &time);
         i++) {
        int64_t start = assigner_latest_start(assigner, time);
        const void *record = batch->records + i * size;

        if (!assigner_is_late(assigner, start + assigner->spec.size_ms))
            add(self, op->backend.entries[i], start, record, partials ? record : NULL);
        else if (partials)
            partial_skip(assigner, record, time);
        else
            assigner_skip(assigner, 0, record, time);
    }
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

struct merging {
    struct sliced_window *self;
    bool is_first;
};

static void merge_slices(void *arg, struct slice run)
{
    struct merging *merging = arg;
    struct sliced_window *self = merging->self;
    size_t size = self->slice_type->value_size;

    for (size_t i = 0; i < run.count; i++)
        aggregator_merge(&self->aggregator, self->total, i == 0 && merging->is_first,
                         (int64_t *)list_item(&run, size, i) + 1);
    merging->is_first = false;
}

/* Each slice that is left starts inside the window or after it, and the first one inside. */
static void fire(struct sliced_window *self, struct key_entry *entry, struct key_slices *key)
{
    const window_spec *spec = &self->assigner.spec;
    const skink_window window = {key->next_end_ms - spec->size_ms, key->next_end_ms};
    struct pool *pool = &self->op.backend.pool;
    int64_t first_start;

    sorted_visit(&key->slices, self->slice_type->value_size, INT64_MIN, window.end_ms - 1,
                 merge_slices, &(struct merging){self, true});
    udf_focus(&self->udf, entry, window.end_ms - 1);
    self->udf.window = &window;
    aggregator_emit(&self->aggregator, self->total, self->op.outputs);
    self->udf.window = NULL;
    owned_clear(pool, self->aggregator.type, self->total);

    sorted_remove_until(pool, &key->slices, self->slice_type, window.start_ms);
    if (key->slices.count == 0) {
        backend_clear(&self->op.backend, self->state, entry);
        return;
    }
    first_start = *(const int64_t *)sorted_first(&key->slices);
    await_end(self, entry,
              (first_start > window.end_ms ? first_start : window.end_ms) + spec->step_ms);
}

static void on_timers(struct op *op, skink_clock clock, const struct due_timers *due)
{
    struct sliced_window *self = (struct sliced_window *)op;

    (void)clock;
    udfs_enter(op, NULL);
    for (size_t i = 0; i < due->count; i++)
        owned_prefetch(state_value(self->state, due->items[i].entry), self->slice_type->value_size);
    for (size_t i = 0; i < due->count; i++) {
        struct key_slices *key = state_value(self->state, due->items[i].entry);

        if (key->slices.count > 0 && key->next_end_ms - 1 == due->time)
            fire(self, due->items[i].entry, key);
    }
    udfs_leave(op);
}

const struct op_kind sliced_window_kind = {.name = "sliced-window",
                                           .size = sizeof(struct sliced_window),
                                           .combiner = &window_combiner_kind,
                                           .prepare = prepare,
                                           .open = open_windows,
                                           .process = process,
                                           .on_timers = on_timers,
                                           UDF_HOOKS};
