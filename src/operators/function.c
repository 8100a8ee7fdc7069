/* Runs a function that takes whole batches, or is polled, and keeps the timers that it sets. */
#include "operators/operators.h"
#include "operators/udf.h"
#include "state/sorted.h"

/* A cancelled timer stays in the queue. With this many and more than live ones, it is rebuilt. */
enum { STALE_TIMERS_LEAST = 4096 };

struct function_op {
    struct op op;
    struct udf udf;
    struct state *timers[CLOCK_COUNT]; /* each key's, sorted */
    size_t cancelled[CLOCK_COUNT];
    size_t asked[CLOCK_COUNT]; /* how often this batch has set or cancelled one */
};

/* Returns whether that has changed anything. */
static bool update_timer(struct function_op *self, struct key_entry *entry, skink_timer timer,
                         bool wanted)
{
    const struct state *state = self->timers[timer.clock];
    struct backend *backend = &self->op.backend;
    struct slice *times = state_value(state, entry);

    if (wanted) {
        if (sorted_find(times, sizeof(int64_t), timer.at_ms) != NULL)
            return false;
        sorted_insert(&backend->pool, state_edit(state, entry), sizeof(int64_t), timer.at_ms);
        return true;
    }
    if (!sorted_remove(&backend->pool, times, state->type->item, timer.at_ms))
        return false;
    entry_change(entry);
    backend_clear_if_empty(backend, state, entry);
    return true;
}

static void set_timer(struct udf *udf, skink_timer timer, bool wanted)
{
    struct function_op *self = CONTAINER_OF(udf, struct function_op, udf);
    struct key_entry *entry = udf_entry(udf);

    self->asked[timer.clock]++;
    if ((wanted && operator_ignores_new_timers(&self->op)) ||
        !update_timer(self, entry, timer, wanted))
        return;
    if (wanted)
        operator_add_timer(&self->op, timer.clock, timer.at_ms, (struct timer_item){entry, 0});
    else
        self->cancelled[timer.clock]++;
}

static void gather_timers(struct backend *backend, struct key_entry *entry)
{
    const struct function_op *self = CONTAINER_OF(backend, struct function_op, op.backend);

    for (size_t clock = 0; clock < CLOCK_COUNT; clock++)
        sorted_gather(&backend->pool, state_value(self->timers[clock], entry), sizeof(int64_t));
}

static void queue_timers(struct op *op, struct key_entry *entry)
{
    gather_timers(&op->backend, entry);
    for (size_t clock = 0; clock < CLOCK_COUNT; clock++) {
        const struct slice *times = state_value(((struct function_op *)op)->timers[clock], entry);

        for (size_t i = 0; i < times->count; i++)
            operator_add_timer(op, clock, ((const int64_t *)times->items)[i],
                               (struct timer_item){entry, 0});
    }
}

static void rebuild_queues(struct function_op *self)
{
    for (size_t clock = 0; clock < CLOCK_COUNT; clock++) {
        timers_clear(&self->op.timers[clock]);
        self->cancelled[clock] = 0;
    }
    udfs_visit_keys(&self->op, queue_timers);
}

/* On disk, stale timers cost less and a walk costs more. */
static void drop_stale_timers(struct function_op *self)
{
    const struct op *op = &self->op;
    size_t stale = self->cancelled[0] + self->cancelled[1];

    if (stale > STALE_TIMERS_LEAST &&
        2 * stale > timers_count(&op->timers[0]) + timers_count(&op->timers[1]) &&
        (backend_has_spilled(&op->backend) ? stale / 16 > backend_key_count(&op->backend)
                                           : 4 * stale > op->backend.table.numbered))
        rebuild_queues(self);
}

static void on_timers(struct op *op, skink_clock clock, const struct due_timers *due)
{
    struct function_op *self = (struct function_op *)op;
    const skink_timer timer = {due->time, clock};

    udfs_enter(op, NULL);
    for (size_t i = 0; i < due->count; i++)
        owned_prefetch(state_value(self->timers[clock], due->items[i].entry), sizeof(int64_t));
    for (size_t i = 0; i < due->count; i++) {
        if (!update_timer(self, due->items[i].entry, timer, false)) {
            self->cancelled[clock] -= self->cancelled[clock] > 0;
            continue;
        }
        udf_focus(&self->udf, due->items[i].entry,
                  clock == SKINK_EVENT_TIME ? due->time : SKINK_NO_TIMESTAMP);
        self->udf.function.fn.on_timer(&self->udf.ctx, timer, &op->outputs->out);
    }
    udfs_leave(op);
}

static void prepare(struct op *op)
{
    static const char *const names[] = {"event-time timers", "processing-time timers"};
    struct function_op *self = (struct function_op *)op;

    if (!udf_prepare(&self->udf, op, &op->spec->function) || self->udf.function.fn.on_timer == NULL)
        return;
    self->udf.set_timer = set_timer;
    op->backend.gather = gather_timers;
    for (size_t i = 0; i < CLOCK_COUNT; i++)
        self->timers[i] = backend_declare(&op->backend, names[i], SCOPE_KEY,
                                          type_list_of(skink_type_of(int64_t), &op->backend.types));
}

static void open_function(struct op *op)
{
    struct function_op *self = (struct function_op *)op;

    if (self->timers[0] != NULL)
        rebuild_queues(self);
    udfs_open(op);
}

static skink_status poll_source(struct op *op)
{
    struct udf *udf = op->udfs;
    skink_status status;

    udfs_enter(op, NULL);
    status = udf->function.fn.poll(&udf->ctx, &op->outputs->out);
    udfs_leave(op);
    return status;
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    const skink_batch theirs = {batch->records, batch->timestamps, batch->count};
    struct udf *udf = op->udfs;
    const skink_fn *fn = &udf->function.fn;

    udf_select(udf, input, batch);

    /* Its state could not be fetched. */
    if (UNLIKELY(op->task->failed))
        return;
    (input->index == 0 ? fn->process : fn->process_second)(&udf->ctx, &theirs, &op->outputs->out);
    if (fn->kind == SKINK_FN_MAP || fn->kind == SKINK_FN_CO_MAP)
        link_send_in_place(op->outputs, batch->timestamps, batch->count);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct function_op *self = (struct function_op *)op;

    memset(self->asked, 0, sizeof self->asked);
    udfs_process(op, input, batch, process_piece);
    for (size_t clock = 0; clock < CLOCK_COUNT && self->timers[0] != NULL; clock++)
        self->timers[clock]->seldom_used = 4 * self->asked[clock] < batch->count;
    drop_stale_timers(self);
}

const struct op_kind function_kind = {.name = "function",
                                      .size = sizeof(struct function_op),
                                      .prepare = prepare,
                                      .open = open_function,
                                      .poll = poll_source,
                                      .process = process,
                                      .on_timers = on_timers,
                                      UDF_HOOKS};
