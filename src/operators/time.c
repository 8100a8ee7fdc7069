/* Gives records their timestamps, and makes the watermarks that follow from them. */
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "operators/operators.h"
#include "operators/udf.h"

/* An input that is silent for this long, and may not become idle, is named in the log. */
enum { SILENCE_NOTED_AFTER_S = 60 };

/* How often it looks for idle inputs if watermarks are not periodic, and for silent ones at rest.
 */
enum { IDLENESS_INTERVAL_MS = 200, REST_MS = 10000 };

/* Where one of the source's splits stands. */
struct progress {
    uint64_t serial;
    int64_t watermark;
    int64_t heard_ns; /* on the task's clock of idleness */
    bool noted;
};

struct time_op {
    struct op op;
    struct udf udf; /* if the job makes the watermarks */
    time_spec spec;
    size_t offset; /* of the field */
    const struct splits *splits;
    struct buffer progress; /* of struct progress, by the split's slot */
    int64_t closed_ms;      /* the highest watermark of a split that has been closed */
    int64_t due_ns;         /* the next periodic watermark */
    bool is_resting;        /* until a record comes or the source is polled, none can differ */
};

bool operator_accepts_timestamp(struct op *op, int64_t timestamp)
{
    if (timestamp == SKINK_NO_TIMESTAMP)
        operator_refuse(op, "it needs event time, and a record has no timestamp");
    else if (timestamp < -TIME_MOST || timestamp > TIME_MOST)
        operator_refuse(op, "the timestamp %lld is no time in milliseconds", (long long)timestamp);
    return !op->task->failed;
}

/* A batch still belongs to the source's current split, unless something on the way holds it. */
static bool follows_source(const struct op *op)
{
    while (op->spec->parent != GRAPH_NONE) {
        op = op->task->operators[op->spec->parent];
        if (op->kind->watermark != NULL && op->kind != &time_kind)
            return false;
    }
    return op->spec->inputs.len == 0;
}

static void prepare(struct op *op)
{
    static const struct splits just_one;
    struct time_op *self = (struct time_op *)op;
    struct task *task = op->task;
    skink_field field = {0};
    struct error error;

    if (!OPERATOR_SETTINGS(op, time_spec, &self->spec) ||
        (op->spec->function.name.len > 0 && !udf_prepare(&self->udf, op, &op->spec->function)))
        return;
    if (self->spec.field.len > 0 &&
        type_find_field(op->inputs[0].type, self->spec.field, &field, &error) != 0)
        operator_fail(op, &error);
    self->offset = field.offset;
    self->closed_ms = INT64_MIN;
    self->splits = follows_source(op) && self->spec.field.len > 0 ? &task->splits : &just_one;
    if (self->spec.idle_after_ms > 0 && task->operators[0]->spec->inputs.len == 0)
        task->operators[0]->outputs->spent_ns = &task->downstream_ns;
    operator_wake_at(op, 0);
}

/* NULL for a slot that holds no split. */
static struct progress *progress_of(struct time_op *self, size_t slot)
{
    const struct splits *splits = self->splits;
    uint64_t serial =
        splits->opened == 0 ? UINT64_MAX : BUFFER_ITEMS(&splits->slots, struct split)[slot].serial;
    struct progress *progress;

    while (BUFFER_COUNT(&self->progress, struct progress) <= slot)
        BUFFER_PUSH(&self->progress, struct progress, .watermark = INT64_MIN);
    progress = &BUFFER_ITEMS(&self->progress, struct progress)[slot];
    if (progress->serial != serial) {
        if (progress->watermark > self->closed_ms)
            self->closed_ms = progress->watermark;
        *progress = (struct progress){serial, INT64_MIN, self->op.task->looking_ns, false};
    }
    return serial != 0 ? progress : NULL;
}

static void note_silence(const struct time_op *self, size_t slot, struct progress *progress)
{
    char input[32] = "its input";

    if (self->splits->opened > 0)
        snprintf(input, sizeof input, "split %lld",
                 (long long)BUFFER_ITEMS(&self->splits->slots, struct split)[slot].id);
    log_warn("%s: %s has been silent for %d s, and holds event time back. If it may stay so, give "
             "skink_event_time an .idle_after_ms",
             self->op.label, input, SILENCE_NOTED_AFTER_S);
    progress->noted = true;
}

static bool is_idle(const struct time_op *self, size_t slot, struct progress *progress)
{
    int64_t silent_ns = self->op.task->looking_ns - progress->heard_ns;

    if (self->splits->none_assigned)
        return true;
    if (self->spec.idle_after_ms > 0)
        return silent_ns >= self->spec.idle_after_ms * NS_PER_MS;
    if (UNLIKELY(silent_ns >= SILENCE_NOTED_AFTER_S * NS_PER_SECOND) && !progress->noted &&
        self->spec.field.len > 0 && self->op.watermark < INT64_MAX)
        note_silence(self, slot, progress);
    return false;
}

/* The lowest of the active splits. With none, nothing is to wait for up to the highest of all. */
static void emit_watermark(struct time_op *self)
{
    size_t slots = self->splits->opened == 0 ? 1 : BUFFER_COUNT(&self->splits->slots, struct split);
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    bool any_active = false;

    if (self->splits->more_to_come)
        return;
    for (size_t slot = 0; slot < slots; slot++) {
        struct progress *progress = progress_of(self, slot);

        if (progress == NULL)
            continue;
        if (progress->watermark > highest)
            highest = progress->watermark;
        if (is_idle(self, slot, progress))
            continue;
        any_active = true;
        if (progress->watermark < lowest)
            lowest = progress->watermark;
    }
    if (self->closed_ms > highest)
        highest = self->closed_ms;
    operator_advance(&self->op, any_active ? lowest : highest,
                     self->splits->none_assigned || (!any_active && self->spec.idle_after_ms > 0));
}

static void raise_to(struct progress *progress, int64_t watermark)
{
    if (watermark > progress->watermark)
        progress->watermark = watermark;
}

/* Returns the latest. */
static int64_t stamp(struct time_op *self, const struct batch *batch, int64_t *timestamps)
{
    size_t size = self->op.inputs[0].type->value_size;
    int64_t latest = INT64_MIN;

    if (self->spec.field.len == 0) {
        latest = task_wall_ms(self->op.task);
        if (latest <= self->op.watermark &&
            self->op.watermark < TIME_MOST) /* the clock was set back */
            latest = self->op.watermark + 1;
        for (size_t i = 0; i < batch->count; i++)
            timestamps[i] = latest;
        return latest;
    }
    for (size_t i = 0; i < batch->count; i++) {
        timestamps[i] = *(const int64_t *)(batch->records + i * size + self->offset);
        latest = timestamps[i] > latest ? timestamps[i] : latest;
    }
    return latest;
}

/* Each watermark of the job's follows the record that it came from. */
static void punctuate(struct time_op *self, struct progress *progress, struct batch rest)
{
    size_t size = self->op.inputs[0].type->value_size;

    for (size_t i = 0; i < rest.count;) {
        int64_t watermark;

        udf_focus(&self->udf, NULL, rest.timestamps[i]);
        watermark = self->udf.function.fn.measure(&self->udf.ctx, rest.records + i++ * size, 0);
        if (watermark <= progress->watermark && i < rest.count)
            continue;
        link_send(self->op.outputs,
                  &(struct batch){rest.records, rest.timestamps, i, rest.lasting});
        rest = (struct batch){rest.records + i * size, rest.timestamps + i, rest.count - i,
                              rest.lasting};
        i = 0;
        raise_to(progress, watermark);
        emit_watermark(self);
        progress = progress_of(self, self->splits->current);
    }
    udfs_leave(&self->op);
}

static int64_t interval_ns(const struct time_op *self)
{
    int64_t ms = self->op.task->host->graph->watermark_interval_ms;

    return (ms > 0 ? ms : IDLENESS_INTERVAL_MS) * NS_PER_MS;
}

/* The next watermark is due when it would have been without the rest. */
static void end_rest(struct time_op *self)
{
    int64_t late_ns = self->op.task->now_ns - self->due_ns;

    self->is_resting = false;
    if (late_ns >= 0)
        self->due_ns += (late_ns / interval_ns(self) + 1) * interval_ns(self);
    operator_wake_at(&self->op, self->due_ns);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct time_op *self = (struct time_op *)op;
    const struct batch stamped = {batch->records, op->outputs->out.timestamps, batch->count,
                                  batch->lasting};
    int64_t latest = stamp(self, batch, op->outputs->out.timestamps);
    struct progress *progress = progress_of(self, self->splits->current);

    (void)input;
    if (progress == NULL) {
        operator_refuse(op, "the source emitted a record with no split selected");
        return;
    }
    if (!operator_accepts_timestamp(op, latest))
        return;
    if (self->is_resting)
        end_rest(self);
    progress->heard_ns = op->task->looking_ns;
    operator_advance(op, op->watermark, false);
    if (op->udfs != NULL) {
        punctuate(self, progress, stamped);
        return;
    }
    link_send(op->outputs, &stamped);
    raise_to(progress, latest - self->spec.out_of_order_ms - 1);
    /* A small input would otherwise have late records, which differ with the source's pace. */
    if (op->task->host->graph->watermark_interval_ms == 0 && !task_is_cut_short(op->task))
        emit_watermark(self);
}

static void wake(struct op *op)
{
    struct time_op *self = (struct time_op *)op;
    bool follows_clock = self->spec.field.len == 0 && op->udfs == NULL;
    int64_t now_ns = op->task->now_ns;

    if (self->is_resting && now_ns < self->due_ns + REST_MS * NS_PER_MS) {
        end_rest(self);
        return;
    }
    if (now_ns >= self->due_ns) {
        if (follows_clock)
            raise_to(progress_of(self, 0), task_wall_ms(op->task) - self->spec.out_of_order_ms - 1);
        emit_watermark(self);
        self->due_ns = now_ns + interval_ns(self);
        self->is_resting = !follows_clock && (self->spec.idle_after_ms == 0 || op->idle);
        op->task->wakes_after_poll |= self->is_resting;
    }
    operator_wake_at(op, self->due_ns + (self->is_resting ? REST_MS * NS_PER_MS : 0));
}

/* Of the input's watermarks, only the end of time still counts. */
static void watermark(struct op *op, int64_t ms, bool idle)
{
    if (ms == INT64_MAX)
        operator_advance(op, ms, idle);
}

/* Only the watermark is restored, so it must not lag behind the records that the checkpoint has. */
static void snapshot(struct op *op, uint64_t checkpoint)
{
    emit_watermark((struct time_op *)op);
    udfs_snapshot(op, checkpoint);
}

static void close_time(struct op *op)
{
    udfs_close(op);
    buffer_free(&((struct time_op *)op)->progress);
}

const struct op_kind time_kind = {.name = "time",
                                  .size = sizeof(struct time_op),
                                  .prepare = prepare,
                                  .open = udfs_open,
                                  .process = process,
                                  .watermark = watermark,
                                  .wake = wake,
                                  .finish = udfs_finish,
                                  .snapshot = snapshot,
                                  .commit = udfs_commit,
                                  .close = close_time};
