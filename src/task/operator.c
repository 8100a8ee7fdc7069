#include "task/operator.h"

#include "base/clock.h"
#include "graph/function.h"
#include "module/module.h"
#include "task/caching.h"
#include "task/holding.h"
#include "task/poison.h"
#include "task/task.h"

/* The wall clock may be set while a timer waits, so it is looked at again this often. */
enum { TIMER_WAIT_MOST_MS = 1000 };

/* ---- Time ---- */

static void fire(struct op *op, skink_clock clock, int64_t limit)
{
    struct due_timers due;

    while (timers_count(&op->timers[clock]) > 0 && !task_is_over(op->task) &&
           timers_take(&op->timers[clock], limit, &due))
        OPERATOR_CALL(op, on_timers, op, clock, &due);
}

void operator_fire_event_timers(struct op *op)
{
    fire(op, SKINK_EVENT_TIME, op->watermark);
}

/* In batch mode time stands still until the input ends, and then runs out on both clocks. */
void operator_advance(struct op *op, int64_t watermark, bool idle)
{
    bool batch_mode = op->task->host->graph->batch_mode;

    if ((watermark <= op->watermark && idle == op->idle) || (batch_mode && watermark != INT64_MAX))
        return;
    op->idle = idle;
    if (watermark > op->watermark)
        op->watermark = watermark;
    operator_fire_event_timers(op);
    if (batch_mode)
        fire(op, SKINK_PROCESSING_TIME, INT64_MAX);
    for (size_t i = 0; i < op->output_count; i++)
        link_send_watermark(&op->outputs[i], op->watermark, idle);
}

void operator_wake_at(struct op *op, int64_t ns)
{
    if (ns < op->wake_ns)
        op->wake_ns = ns;
    if (ns < op->task->wake_ns)
        op->task->wake_ns = ns;
}

/* Timers that were dropped at the end of the input are still in a checkpoint, and stay dropped. */
static bool minds_wall_clock(const struct op *op)
{
    return !op->task->host->graph->batch_mode && !op->ended;
}

/* As in Flink, a timer fires once its millisecond is over. */
static void await_first_timer(struct op *op)
{
    int64_t first_ms, now_ms;

    if (!minds_wall_clock(op) || !timers_peek(&op->timers[SKINK_PROCESSING_TIME], &first_ms))
        return;
    now_ms = task_wall_ms(op->task);
    first_ms = first_ms < now_ms                        ? 0
               : first_ms - now_ms < TIMER_WAIT_MOST_MS ? first_ms - now_ms + 1
                                                        : TIMER_WAIT_MOST_MS;
    operator_wake_at(op, clock_monotonic_ns() + first_ms * NS_PER_MS);
}

void operator_add_timer(struct op *op, skink_clock clock, int64_t at_ms, struct timer_item item)
{
    int64_t first_ms = 0;
    bool is_first = clock == SKINK_PROCESSING_TIME &&
                    (!timers_peek(&op->timers[clock], &first_ms) || at_ms < first_ms);

    timers_add(&op->timers[clock], at_ms, item);
    if (is_first)
        await_first_timer(op);
}

void operator_wake(struct op *op)
{
    op->wake_ns = NO_DEADLINE;
    if (timers_count(&op->timers[SKINK_PROCESSING_TIME]) > 0 && minds_wall_clock(op))
        fire(op, SKINK_PROCESSING_TIME, task_wall_ms(op->task) - 1);
    OPERATOR_CALL(op, wake, op);
    await_first_timer(op);
}

/* ---- Input ---- */

static void process(const struct op_input *input, const struct batch *batch)
{
    OPERATOR_CALL(input->op, process, input->op, input, batch);
}

static void deliver(const struct op_input *input, const struct batch *batch)
{
    if (UNLIKELY(input->op->task->host->graph->poison))
        poison_deliver(input, batch, process);
    else
        process(input, batch);
}

static void take(struct receiver *receiver, const struct batch *batch)
{
    const struct op_input *input = CONTAINER_OF(receiver, struct op_input, receiver);

    if (UNLIKELY(input->op->ended))
        operator_refuse(input->op, "it had finished before the savepoint, and now has more input. "
                                   "To start it anew, give it a new .uid and run with -n");
    else if (input->held == NULL || !holding_takes(input, batch))
        deliver(input, batch);
}

static void take_watermark(struct receiver *receiver, int64_t ms, bool idle)
{
    struct op *op = CONTAINER_OF(receiver, struct op_input, receiver)->op;

    if (ms == INT64_MAX)
        holding_release(op, deliver);
    if (op->kind->watermark != NULL)
        OPERATOR_CALL(op, watermark, op, ms, idle);
    else
        operator_advance(op, ms, idle);
}

/* ---- Life ---- */

int operator_key(struct task *task, const graph_key *key, const skink_type *type,
                 struct key_selector *selector, struct error *error)
{
    skink_fn fn;

    if (key->fields.len > 0)
        return key_selector_init(selector, type, key->fields, &task->arena, error);
    *selector = key_selector_constant();
    if (key->function.len == 0)
        return 0;
    if (program_import_fn(task->host->program, key->function, &fn, &task->arena, error) != 0)
        return -1;
    return key_selector_computed(selector, fn.out, fn.keys, error);
}

static int read_types(struct op *op, struct error *error)
{
    const graph_operator *spec = op->spec;
    struct arena *arena = &op->task->arena;

    if (spec->inputs.len > OPERATOR_INPUTS_MAX)
        return error_set(error, ERROR_INVALID, "it has %zu inputs", spec->inputs.len);
    for (size_t i = 0; i < spec->inputs.len; i++) {
        const graph_input *described = &spec->inputs.items[i];
        struct op_input *input = &op->inputs[i];

        *input = (struct op_input){
            {take, take_watermark}, op, i, .type = schema_type(described->schema, arena, error)};
        if (input->type == NULL ||
            (described->key.keyed &&
             operator_key(op->task, &described->key, input->type, &input->key, error) != 0))
            return -1;
    }
    op->outputs = ARENA_NEW(arena, struct link, spec->outputs.len + 1);
    for (; op->output_count < spec->outputs.len; op->output_count++) {
        op->outputs[op->output_count].type =
            schema_type(spec->outputs.items[op->output_count].schema, arena, error);
        if (op->outputs[op->output_count].type == NULL)
            return -1;
    }
    return 0;
}

static const struct op_kind *find_kind(struct task *task, skink_str name, struct error *error)
{
    const struct op_kind *kind;

    if (module_of(name).len > 0)
        return module_find(name, error);
    kind = task->host->find_kind(name);
    if (kind == NULL)
        error_set(error, ERROR_INVALID, "this Skink has no operator of the kind \"%s\"", name.ptr);
    return kind;
}

static struct op *new_of_kind(struct task *task, const graph_operator *spec,
                              const struct op_kind *kind, struct error *error)
{
    struct op *op = arena_zeroed(&task->arena, kind->size);

    op->kind = kind;
    op->spec = spec;
    op->task = task;
    op->label = arena_printf(&task->arena, OPERATOR_LABEL_START "%u of %u)", spec->name.ptr,
                             task->subtask + 1, task->vertex->parallelism)
                    .ptr;
    for (size_t i = 0; i < CLOCK_COUNT; i++)
        op->timers[i] = (struct timers){&op->backend, .clock = (uint8_t)i};
    op->watermark = INT64_MIN;
    op->wake_ns = NO_DEADLINE;
    return read_types(op, error) == 0 ? op : NULL;
}

struct op *operator_new(struct task *task, const graph_operator *spec, struct error *error)
{
    const struct op_kind *kind = find_kind(task, spec->kind, error);

    return kind != NULL ? new_of_kind(task, spec, kind, error) : NULL;
}

int operator_new_combiner(struct task *task, const graph_operator *consumer, struct op **combiner,
                          struct error *error)
{
    const struct op_kind *kind = task->host->find_kind(consumer->kind);

    *combiner = NULL;
    if (kind == NULL || kind->combiner == NULL || consumer->inputs.len != 1)
        return 0;
    *combiner = new_of_kind(task, consumer, kind->combiner, error);
    return *combiner != NULL ? 0 : -1;
}

void operator_declare(struct op *op)
{
    op->state_key = op->inputs[0].key.type != NULL ? &op->inputs[0].key : NULL;
    OPERATOR_CALL(op, prepare, op);
    holding_prepare(op);
}

void operator_prepare(struct op *op)
{
    const struct task *task = op->task;
    uint32_t key_groups = task->host->graph->key_groups;

    operator_declare(op);
    backend_open(&op->backend, op->state_key, key_groups,
                 key_groups_of(task->subtask, task->vertex->parallelism, key_groups),
                 task->capacity);
    operator_choose_backend(op);
}

void operator_free(struct op *op)
{
    op->task->place = op->label;
    if (op->kind->close != NULL)
        op->kind->close(op);
    op->task->place = NULL;
    backend_free(&op->backend);
    snapshot_chain_free(&op->chain);
    for (size_t i = 0; i < CLOCK_COUNT; i++)
        timers_free(&op->timers[i]);
    for (size_t i = 0; i < op->output_count; i++)
        link_free(&op->outputs[i]);
}

bool operator_settings(struct op *op, const skink_type *type, void *value)
{
    struct arena *arena = &op->task->arena;
    struct error error;

    if (record_decode(type, op->spec->settings, arena, value, &error) != 0) {
        operator_fail(op, &error);
        return false;
    }
    slices_move(type, value, arena_zeroed(arena, slices_size(type, value)));
    return true;
}

void operator_fail(struct op *op, const struct error *error)
{
    struct error named = *error;

    error_prefix(&named, "%s", op->label);
    task_fail(op->task, &named);
}

void operator_refuse(struct op *op, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    operator_fail(op, &error);
}

struct link *operator_side(struct op *op, const char *name)
{
    for (size_t i = 1; i < op->output_count; i++)
        if (str_is(op->spec->outputs.items[i].name, name))
            return &op->outputs[i];
    return NULL;
}

void operator_flush_links(struct op *op)
{
    for (size_t i = 0; i < op->output_count; i++)
        if (op->outputs[i].out.count > 0)
            link_flush(&op->outputs[i]);
}
