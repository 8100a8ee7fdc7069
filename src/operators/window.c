#include "operators/window.h"

#include "operators/partial.h"

static struct pane *pane_at(const struct window_op *self, const struct slice *panes, size_t index)
{
    return list_item(panes, self->pane_size, index);
}

/*
 * A pane is in the timer queue once, for its end or its clean-up. If that moves later, as a
 * session's does with every record, it is only queued anew when the old time comes.
 */
static inline void queue_pane(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    int64_t due_ms = pane->marks & PANE_AWAITS_END
                         ? pane->window.end_ms - 1
                         : assigner_cleanup_ms(&self->assigner, pane->window.end_ms);

    if ((pane->marks & PANE_QUEUED) && pane->queued_ms <= due_ms)
        return;
    pane->marks |= PANE_QUEUED;
    pane->queued_ms = due_ms;
    operator_add_timer(&self->op, self->assigner.spec.clock, due_ms,
                       (struct timer_item){entry, pane->window.start_ms});
}

/* The last that starts at or before that time, or NULL. */
static inline struct pane *pane_until(const struct window_op *self, struct key_entry *entry,
                                      int64_t time)
{
    return sorted_until(state_value(self->panes, entry), self->pane_size, time);
}

static struct pane *insert_pane(struct window_op *self, struct key_entry *entry,
                                skink_window window)
{
    struct pane *pane = sorted_insert(&self->op.backend.pool, state_edit(self->panes, entry),
                                      self->pane_size, window.start_ms);

    memset(pane, 0, self->pane_size);
    pane->window = window;
    return pane;
}

static void remove_pane(struct window_op *self, struct key_entry *entry, const struct pane *pane)
{
    if (self->timers_at != 0)
        trigger_gather_timers(self, pane);
    sorted_remove(&self->op.backend.pool, state_value(self->panes, entry), self->pane_type,
                  pane->window.start_ms);
    backend_clear_if_empty(&self->op.backend, self->panes, entry);
}

static void gather(struct backend *backend, struct key_entry *entry)
{
    struct window_op *self = CONTAINER_OF(backend, struct window_op, op.backend);
    struct slice *panes = state_value(self->panes, entry);

    sorted_gather(&backend->pool, panes, self->pane_size);
    for (size_t i = 0; self->timers_at != 0 && i < panes->count; i++)
        trigger_gather_timers(self, pane_at(self, panes, i));
}

/* A global window is never cleaned up, but needs no room while it is as good as new. */
static void settle(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    if (self->assigner.spec.kind != SKINK_WINDOW_GLOBAL)
        queue_pane(self, entry, pane);
    else if (!(pane->marks & PANE_FILLED) && trigger_is_blank(self, pane))
        remove_pane(self, entry, pane);
}

/* One record or partial, on its way into the windows of its key. */
struct arrival {
    struct key_entry *entry;
    size_t input;
    const void *record;
    int64_t timestamp;
    const struct partial *partial; /* the record, if it is one */
};

static inline void add_to_pane(struct window_op *self, const struct arrival *arrival,
                               struct pane *pane)
{
    skink_firing firing;

    if (arrival->partial != NULL)
        pane_merge(self, pane, arrival->partial + 1);
    else
        pane_add(self, pane, arrival->input, arrival->record, arrival->timestamp);

    /* The usual case by far: the trigger waits for the end, and has said so already. */
    if (self->assigner.spec.trigger.kind == SKINK_BY_TIME && (pane->marks & PANE_AWAITS_END))
        return;
    firing = trigger_on_record(self, arrival->entry, pane, arrival->record, arrival->timestamp);
    if (firing != SKINK_CONTINUE)
        pane_fire(self, arrival->entry, pane, firing);
    settle(self, arrival->entry, pane);
}

/* ---- Assigners. Each returns whether the record went into any window. ---- */

static inline bool assign_aligned(struct window_op *self, const struct arrival *arrival,
                                  int64_t time)
{
    const struct slice *panes = state_value(self->panes, arrival->entry);
    int64_t size = self->assigner.spec.size_ms,
            start = assigner_latest_start(&self->assigner, time);
    bool any = false;

    /* The latest first, as in Flink. Once one is late, so are the rest. */
    for (; start + size > time && !assigner_is_late(&self->assigner, start + size);
         start -= self->assigner.spec.step_ms) {
        struct pane *pane = sorted_find(panes, self->pane_size, start);

        add_to_pane(self, arrival,
                    pane != NULL
                        ? pane
                        : insert_pane(self, arrival->entry, (skink_window){start, start + size}));
        any = true;
    }
    return any;
}

/* Makes one session of all that the window touches, of which `last` is the last. */
static struct pane *merge_sessions(struct window_op *self, struct key_entry *entry,
                                   struct pane *last, skink_window window)
{
    struct slice *panes = state_value(self->panes, entry);
    const skink_window last_window = last->window;
    struct pane *pane = last;

    if (last_window.start_ms > window.start_ms) {
        pane = pane_until(self, entry, window.start_ms);
        if (pane == NULL || pane->window.end_ms < window.start_ms) {
            pane = sorted_after(panes, self->pane_size, window.start_ms);
            sorted_bring_forward(panes, self->pane_size, pane->window.start_ms, window.start_ms);
        }
    }
    pane->window.end_ms = last_window.end_ms > window.end_ms ? last_window.end_ms : window.end_ms;
    window = pane->window;
    for (bool is_whole = pane == last; !is_whole; pane = pane_until(self, entry, window.start_ms)) {
        struct pane *other = sorted_after(panes, self->pane_size, window.start_ms);

        is_whole = other->window.start_ms == last_window.start_ms;
        pane_absorb(self, pane, other);
        trigger_absorb(self, entry, pane, other);
        remove_pane(self, entry, other);
    }
    trigger_follow_growth(self, entry, pane);
    return pane;
}

/* Sessions that merely touch merge too. They never overlap, so they are sorted by their ends as
 * well. */
static bool assign_session(struct window_op *self, const struct arrival *arrival, int64_t time)
{
    int64_t gap = self->gap.measure != NULL ? self->gap.measure(NULL, arrival->record, 0)
                                            : self->assigner.spec.size_ms;
    skink_window window;
    struct pane *pane;

    if (gap <= 0 || gap > TIME_MOST) {
        operator_refuse(&self->op, "\"%s\" gave a gap of %lld ms, and it must be above 0",
                        self->gap.name, (long long)gap);
        return true;
    }
    window =
        (skink_window){time, (arrival->partial != NULL ? arrival->partial->last_ms : time) + gap};
    pane = pane_until(self, arrival->entry, window.end_ms);
    if (pane == NULL || pane->window.end_ms < time) {
        if (assigner_is_late(&self->assigner, window.end_ms))
            return false;
        pane = insert_pane(self, arrival->entry, window);
    } else if (pane->window.start_ms > time || pane->window.end_ms < window.end_ms) {
        pane = merge_sessions(self, arrival->entry, pane, window);
    }
    add_to_pane(self, arrival, pane);
    return true;
}

static void assign_global(struct window_op *self, const struct arrival *arrival)
{
    const struct slice *panes = state_value(self->panes, arrival->entry);

    add_to_pane(self, arrival,
                panes->count > 0
                    ? pane_at(self, panes, 0)
                    : insert_pane(self, arrival->entry, (skink_window){INT64_MIN, INT64_MAX}));
}

static void assign_by_time(struct window_op *self, const struct arrival *arrival)
{
    int64_t time;

    if (!assigner_time(&self->assigner, arrival->timestamp, &time) ||
        (self->assigner.spec.kind == SKINK_WINDOW_ALIGNED ? assign_aligned(self, arrival, time)
                                                          : assign_session(self, arrival, time)))
        return;
    if (arrival->partial != NULL)
        partial_skip(&self->assigner, arrival->partial, time);
    else
        assigner_skip(&self->assigner, arrival->input, arrival->record, time);
}

static void prefetch_records(const struct window_op *self, const struct pane *pane, size_t input)
{
    owned_prefetch(pane_part(pane, self->records_at[input]),
                   self->op.inputs[input].type->value_size);
}

/* Each pass follows a pointer that the one before has fetched. */
static void prefetch_batch(const struct window_op *self, size_t input, const struct batch *batch)
{
    struct key_entry *const *entries = self->op.backend.entries;

    for (size_t i = 0; i < batch->count; i++)
        owned_prefetch(state_value(self->panes, entries[i]), self->pane_size);
    for (size_t i = 0; self->keeps_records && i < batch->count; i++) {
        const struct slice *panes = state_value(self->panes, entries[i]);

        if (panes->count > 0 && !sorted_is_tree(panes))
            prefetch_records(self, pane_at(self, panes, panes->count - 1), input);
    }
}

/*
 * Most records of a tumbling window go to their key's newest pane, whose trigger is just waiting
 * for the end. Adds those from `first` on, and returns the index of the first that is another case.
 */
static size_t add_to_newest_panes(struct window_op *self, const struct batch *batch, size_t first)
{
    const struct aggregator aggregator = self->aggregator;
    const struct state panes = *self->panes;
    struct key_entry *const *entries = self->op.backend.entries;
    const size_t record_size = self->op.inputs[0].type->value_size, pane_size = self->pane_size;
    const size_t accumulator_at = self->accumulator_at, count = batch->count;
    const uint64_t waiting = PANE_FILLED | PANE_AWAITS_END;
    const int64_t *timestamps = batch->timestamps;
    const char *records = batch->records;
    size_t i = first;

    for (; i < count; i++) {
        const struct slice *list = state_value(&panes, entries[i]);
        const struct pane *pane = list->count > 0 && !sorted_is_tree(list)
                                      ? list_item(list, pane_size, list->count - 1)
                                      : NULL;

        if (pane == NULL || (pane->marks & waiting) != waiting ||
            timestamps[i] < pane->window.start_ms || timestamps[i] >= pane->window.end_ms)
            break;
        aggregator_add(&aggregator, pane_part(pane, accumulator_at), false,
                       records + i * record_size);
    }
    return i;
}

static bool tumbles_plainly(const struct window_op *self)
{
    const window_spec *spec = &self->assigner.spec;

    return spec->kind == SKINK_WINDOW_ALIGNED && spec->size_ms == spec->step_ms &&
           spec->clock == SKINK_EVENT_TIME && spec->trigger.kind == SKINK_BY_TIME &&
           !self->keeps_records;
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct window_op *self = (struct window_op *)op;
    bool partials = partials_arrive(input, batch), plain = !partials && tumbles_plainly(self);

    self->assigner.now_ms = task_wall_ms(op->task);
    backend_select(&op->backend, &input->key, batch->records, input->type->value_size,
                   batch->count);
    if (!key_table_is_small(&op->backend.table))
        prefetch_batch(self, input->index, batch);
    for (size_t i = 0; (i = plain ? add_to_newest_panes(self, batch, i) : i) < batch->count; i++) {
        const void *record = batch->records + i * input->type->value_size;
        const struct arrival arrival = {op->backend.entries[i], input->index, record,
                                        batch->timestamps[i], partials ? record : NULL};

        if (self->assigner.spec.kind == SKINK_WINDOW_GLOBAL)
            assign_global(self, &arrival);
        else
            assign_by_time(self, &arrival);
    }
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

/* ---- Timers ---- */

/* A session only grows, so the start that it had when it was queued still lies in it. */
static struct pane *find_pane(const struct window_op *self, struct timer_item item)
{
    return pane_until(self, item.entry, item.detail);
}

static void on_timer(struct window_op *self, struct key_entry *entry, struct pane *pane,
                     skink_timer timer)
{
    bool own_clock =
        self->assigner.spec.kind != SKINK_WINDOW_GLOBAL && timer.clock == self->assigner.spec.clock;
    bool is_over =
        own_clock && timer.at_ms == assigner_cleanup_ms(&self->assigner, pane->window.end_ms);

    if (own_clock && pane->queued_ms == timer.at_ms)
        pane->marks &= ~(uint64_t)PANE_QUEUED;
    if (trigger_take_timer(self, pane, timer) || is_over)
        pane_fire(self, entry, pane, trigger_on_timer(self, entry, pane, timer));
    if (is_over)
        remove_pane(self, entry, pane);
    else
        settle(self, entry, pane);
}

static void on_timers(struct op *op, skink_clock clock, const struct due_timers *due)
{
    struct window_op *self = (struct window_op *)op;

    udfs_enter(op, NULL);
    self->assigner.now_ms = task_wall_ms(op->task);
    for (size_t i = 0; i < due->count; i++)
        owned_prefetch(state_value(self->panes, due->items[i].entry), self->pane_size);
    for (size_t i = 0; self->keeps_records && i < due->count; i++) {
        const struct pane *pane = find_pane(self, due->items[i]);

        for (size_t input = 0;
             pane != NULL && input < OPERATOR_INPUTS_MAX && self->records_at[input] != 0; input++)
            prefetch_records(self, pane, input);
    }
    for (size_t i = 0; i < due->count; i++) {
        struct pane *pane = find_pane(self, due->items[i]);

        if (pane != NULL)
            on_timer(self, due->items[i].entry, pane, (skink_timer){due->time, clock});
    }
    udfs_leave(op);
}

/* ---- Setting up ---- */

static bool import(struct op *op, skink_str name, skink_fn *fn)
{
    struct error error;

    if (name.len > 0 &&
        program_import_fn(op->task->host->program, name, fn, &op->task->arena, &error) != 0)
        operator_fail(op, &error);
    return !op->task->failed;
}

static void prepare(struct op *op)
{
    struct window_op *self = (struct window_op *)op;
    const window_spec *spec = &self->assigner.spec;

    if (!assigner_prepare(&self->assigner, op) ||
        !aggregator_of_operator(&self->aggregator, &self->function, op, &spec->fold) ||
        !trigger_prepare(self) || !import(op, spec->gap_function, &self->gap) ||
        !import(op, spec->evictor.function.name, &self->evictor_delta))
        return;
    self->keeps_records = self->aggregator.type == NULL || spec->evictor.kind != 0;
    op->backend.gather = gather;
    panes_declare(self);
    partials_invite(&self->assigner, &self->aggregator, &self->function.function.opts);
}

static void requeue(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    if (pane->marks & PANE_QUEUED)
        operator_add_timer(&self->op, self->assigner.spec.clock, pane->queued_ms,
                           (struct timer_item){entry, pane->window.start_ms});
    trigger_requeue(self, entry, pane);
}

static void requeue_panes(struct op *op, struct key_entry *entry)
{
    struct window_op *self = (struct window_op *)op;
    const struct slice *panes = state_value(self->panes, entry);

    for (size_t i = 0; i < panes->count; i++)
        requeue(self, entry, pane_at(self, panes, i));
}

static void open_windows(struct op *op)
{
    udfs_visit_keys(op, requeue_panes);
    udfs_open(op);
}

const struct op_kind window_kind = {.name = "window",
                                    .size = sizeof(struct window_op),
                                    .combiner = &window_combiner_kind,
                                    .prepare = prepare,
                                    .open = open_windows,
                                    .process = process,
                                    .on_timers = on_timers,
                                    UDF_HOOKS};
