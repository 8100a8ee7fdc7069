/*
 * Async I/O. Records and watermarks stand in one queue, in the order of their arrival, until they
 * are emitted; a checkpoint is a copy of it. Those past the capacity wait at its end, and the task
 * takes no input meanwhile, but still fires timers and flushes.
 */
#include <math.h>
#include <skink.h>
#include <utlist.h>

#include "base/clock.h"
#include "graph/specs.h"
#include "operators/operators.h"
#include "operators/request.h"
#include "operators/udf.h"
#include "task/task_loop.h"

enum {
    /* One step of the chain may bring any number of records. Past these, the step itself waits. */
    WAITING_MOST = 4 * BATCH_RECORDS_MAX,
    WAITING_BYTES_MOST = 16 << 20,

    ABANDONED_MOST = 1 << 20,
};

/* Stored: a timestamp and a list of one record, or a watermark and an empty list. */
struct queued {
    int64_t time_ms;
    struct slice record;
};

struct async_op {
    struct op op;
    struct udf udf;
    async_spec spec;
    struct state *stored;
    struct desk *desk;
    bool has_loop;

    skink_request *queue;
    skink_request *first_waiting; /* no record before it waits; NULL if none does */
    skink_request *retries;       /* by their time */
    size_t waiting, waiting_bytes;
    int64_t begun; /* and not yet emitted */
    size_t abandoned;
    uint64_t watermarks_queued, watermarks_passed;
};

/* A step may take long, so its start will not do; but in a test that time may run ahead. */
static int64_t read_clock_ns(const struct async_op *self)
{
    int64_t now_ns = clock_monotonic_ns();

    return now_ns > self->op.task->now_ns ? now_ns : self->op.task->now_ns;
}

/* ---- Into the queue ---- */

static void queue_record(struct async_op *self, const void *record, int64_t timestamp)
{
    skink_request *request = desk_take(self->desk, record);

    request->stage = REQUEST_WAITING;
    request->time_ms = timestamp;
    request->epoch = self->watermarks_queued;
    request->retried = 0;
    DL_APPEND(self->queue, request);
    if (self->first_waiting == NULL)
        self->first_waiting = request;
    self->waiting++;
    self->waiting_bytes += request->input.size;
}

/* Behind a record. One that follows another replaces it, so they never outnumber the records. */
static void queue_watermark(struct async_op *self, int64_t ms, bool idle)
{
    skink_request *last = self->queue->prev;

    if (last->stage != REQUEST_WATERMARK) {
        last = desk_take(self->desk, NULL);
        last->stage = REQUEST_WATERMARK;
        last->time_ms = ms;
        DL_APPEND(self->queue, last);
        self->watermarks_queued++;
    }
    if (ms > last->time_ms)
        last->time_ms = ms;
    last->idle = idle;
}

/* ---- Out of it ---- */

static void leave_queue(struct async_op *self, skink_request *request)
{
    DL_DELETE(self->queue, request);
    self->begun -= request->stage != REQUEST_WATERMARK;
    if (request->stage == REQUEST_CALLED)
        request->stage = REQUEST_ABANDONED;
    else
        desk_recycle(self->desk, request);
}

static void emit_results(struct async_op *self, skink_request *request)
{
    struct link *link = self->op.outputs;

    for (size_t i = 0; i < request->count; i++)
        link_emit(link, request->output.data + i * link->type->value_size, request->time_ms);
    leave_queue(self, request);
}

static void pass_watermark(struct async_op *self)
{
    skink_request *next;

    operator_advance(&self->op, self->queue->time_ms, self->queue->idle);
    leave_queue(self, self->queue);
    self->watermarks_passed++;
    for (skink_request *request = self->queue;
         self->spec.unordered && request != NULL && request->stage != REQUEST_WATERMARK &&
         request->stage != REQUEST_WAITING;
         request = next) {
        next = request->next;
        if (request->stage == REQUEST_DONE)
            emit_results(self, request);
    }
}

static void emit_front(struct async_op *self)
{
    while (self->queue != NULL) {
        if (self->queue->stage == REQUEST_DONE)
            emit_results(self, self->queue);
        else if (self->queue->stage == REQUEST_WATERMARK)
            pass_watermark(self);
        else
            return;
    }
}

/* ---- Calls and answers ---- */

static void call(struct async_op *self, skink_request *request)
{
    request->stage = REQUEST_CALLED;
    desk_lend(self->desk, request);
    udf_focus(&self->udf, NULL, request->time_ms);
    self->udf.function.fn.request(&self->udf.ctx, request->input.data, request);
}

/* Returns whether there were any. */
static bool begin_waiting(struct async_op *self)
{
    int64_t before = self->begun;

    while (self->first_waiting != NULL && self->begun < self->spec.capacity &&
           !task_is_over(self->op.task)) {
        skink_request *request = self->first_waiting, *next = request->next;

        self->first_waiting = next != NULL && next->stage == REQUEST_WATERMARK ? next->next : next;
        self->waiting--;
        self->waiting_bytes -= request->input.size;
        self->begun++;
        request->deadline_ns = self->spec.timeout_ms > 0
                                   ? read_clock_ns(self) + self->spec.timeout_ms * NS_PER_MS
                                   : NO_DEADLINE;
        call(self, request);
    }
    return self->begun > before;
}

static void plan_retry(struct async_op *self, skink_request *request)
{
    const async_spec *spec = &self->spec;
    double factor = fmin(pow(spec->retry_multiplier, (double)request->retried++), SPAN_MOST_MS);
    double delay_ms = fmin((double)spec->retry_delay_ms * factor, (double)spec->retry_max_delay_ms);
    skink_request *earlier = self->retries != NULL ? self->retries->prev_retry : NULL;

    request->stage = REQUEST_TO_RETRY;
    request->retry_ns = read_clock_ns(self) + (int64_t)(delay_ms * NS_PER_MS);
    while (earlier != NULL && earlier->retry_ns > request->retry_ns)
        earlier = earlier != self->retries ? earlier->prev_retry : NULL;
    DL_APPEND_ELEM2(self->retries, earlier, request, prev_retry, next_retry);
}

static void retry_due(struct async_op *self, int64_t now_ns)
{
    while (self->retries != NULL && self->retries->retry_ns <= now_ns &&
           !task_is_over(self->op.task)) {
        skink_request *request = self->retries;

        DL_DELETE2(self->retries, request, prev_retry, next_retry);
        call(self, request);
    }
}

static void take_answer(struct async_op *self, skink_request *request)
{
    const async_spec *spec = &self->spec;
    bool unwanted = request->answer == ANSWER_REJECTED ||
                    (request->answer == ANSWER_RESULTS && request->count == 0 && spec->retry_empty);

    if (request->stage == REQUEST_ABANDONED) {
        self->abandoned--;
        desk_recycle(self->desk, request);
    } else if (unwanted && (spec->retries == SKINK_ENDLESS || request->retried < spec->retries)) {
        plan_retry(self, request);
    } else if (request->answer != ANSWER_RESULTS && request->retried > 0) {
        skink_fail(&self->udf.ctx, "after %lld attempts: %s", (long long)request->retried + 1,
                   buffer_text(&request->output));
    } else if (request->answer != ANSWER_RESULTS) {
        skink_fail(&self->udf.ctx, "%s", buffer_text(&request->output));
    } else {
        request->stage = REQUEST_DONE;
        if (spec->unordered && request->epoch == self->watermarks_passed)
            emit_results(self, request);
    }
}

static void take_answers(struct async_op *self)
{
    for (skink_request *request = desk_collect(self->desk), *next; request != NULL;
         request = next) {
        next = request->next_at_desk;
        take_answer(self, request);
    }
    emit_front(self);
}

/* ---- Timeouts: all are equally long, so the first in the queue is the first to be over ---- */

static int64_t first_deadline_ns(const struct async_op *self)
{
    return self->queue != NULL && self->queue != self->first_waiting ? self->queue->deadline_ns
                                                                     : NO_DEADLINE;
}

static void time_out(struct async_op *self, skink_request *request)
{
    const skink_batch record = {request->input.data, &request->time_ms, 1};
    skink_batch_fn *on_timeout = self->udf.function.fn.process;
    skink_ctx *ctx = &self->udf.ctx;

    udf_focus(&self->udf, NULL, request->time_ms);
    if (on_timeout != NULL)
        on_timeout(ctx, &record, &self->op.outputs->out);
    else if (request->stage == REQUEST_TO_RETRY && request->answer == ANSWER_REJECTED)
        skink_fail(ctx, "a request has timed out after %lld ms; its last attempt failed: %s",
                   (long long)self->spec.timeout_ms, buffer_text(&request->output));
    else
        skink_fail(ctx, "a request has timed out after %lld ms", (long long)self->spec.timeout_ms);
    if (request->stage == REQUEST_TO_RETRY)
        DL_DELETE2(self->retries, request, prev_retry, next_retry);
    else if (++self->abandoned > ABANDONED_MOST)
        skink_fail(ctx,
                   "more than %d requests have timed out, and their promises were never settled",
                   ABANDONED_MOST);
    leave_queue(self, request);
}

static void time_out_due(struct async_op *self, int64_t now_ns)
{
    if (first_deadline_ns(self) > now_ns)
        return;

    /* An answer that came while the task was busy elsewhere is not late. */
    task_loop_turn(self->op.task);
    take_answers(self);
    while (first_deadline_ns(self) <= now_ns && !task_is_over(self->op.task)) {
        time_out(self, self->queue);
        emit_front(self);
    }
}

/* ---- The operator ---- */

static int64_t next_due_ns(const struct async_op *self)
{
    int64_t due_ns = first_deadline_ns(self);

    return self->retries != NULL && self->retries->retry_ns < due_ns ? self->retries->retry_ns
                                                                     : due_ns;
}

static void tell_task(struct async_op *self)
{
    self->op.full = self->first_waiting != NULL;
    self->op.owes = self->queue != NULL;
    operator_wake_at(&self->op, next_due_ns(self));
}

/* Does all that can be done without waiting. */
static void work(struct op *op)
{
    struct async_op *self = (struct async_op *)op;
    bool began;

    do {
        udfs_enter(op, NULL);
        take_answers(self);
        if (next_due_ns(self) != NO_DEADLINE) {
            int64_t now_ns = read_clock_ns(self);

            time_out_due(self, now_ns);
            retry_due(self, now_ns);
        }
        began = begin_waiting(self);
        udfs_leave(op);
    } while (began);
    tell_task(self);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct async_op *self = (struct async_op *)op;

    for (size_t i = 0; i < batch->count; i++)
        queue_record(self, batch->records + i * input->type->value_size, batch->timestamps[i]);
    work(op);
    while ((self->waiting > WAITING_MOST || self->waiting_bytes > WAITING_BYTES_MOST) &&
           !task_is_over(op->task)) {
        /* A wait for credit may have used up the ring that came with an answer. */
        if (!desk_has_answers(self->desk))
            mailbox_wait(&op->task->mailbox, next_due_ns(self));
        work(op);
    }
}

static void watermark(struct op *op, int64_t ms, bool idle)
{
    struct async_op *self = (struct async_op *)op;

    if (self->queue != NULL)
        queue_watermark(self, ms, idle);
    else
        operator_advance(op, ms, idle);
}

static void prepare(struct op *op)
{
    struct async_op *self = (struct async_op *)op;
    struct arena *types = &op->backend.types;
    skink_field fields[] = {{.name = "time_ms", .type = skink_type_of(int64_t)},
                            {.name = "record", .type = type_list_of(op->inputs[0].type, types)}};

    self->stored = backend_declare(
        &op->backend, "in flight", SCOPE_WHOLE,
        type_list_of(type_record_of("queued", fields, COUNT_OF(fields), 0, types), types));
    if (OPERATOR_SETTINGS(op, async_spec, &self->spec) &&
        udf_prepare(&self->udf, op, &op->spec->function))
        self->desk = desk_new(op);
}

static void open_async(struct op *op)
{
    struct async_op *self = (struct async_op *)op;
    struct slice restored = state_list(self->stored);

    for (size_t i = 0; i < restored.count; i++) {
        const struct queued *queued = (const struct queued *)restored.items + i;

        if (queued->record.count > 0)
            queue_record(self, queued->record.items, queued->time_ms);
        else if (self->queue != NULL && !op->rescaled)
            queue_watermark(self, queued->time_ms, false);
    }
    udfs_open(op);

    /* Queued watermarks spoke for another share of the input. A gate sends its own again. */
    if (op->rescaled && op->spec->parent != GRAPH_NONE)
        watermark(op, op->task->operators[op->spec->parent]->watermark, false);
    operator_wake_at(op, 0);
    op->owes = self->queue != NULL;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct async_op *self = (struct async_op *)op;

    udfs_snapshot(op, checkpoint);
    backend_list_set(&op->backend, self->stored, NULL, 0);
    for (const skink_request *request = self->queue; request != NULL; request = request->next) {
        const struct slice record = {(const char *)request->input.data,
                                     request->stage != REQUEST_WATERMARK};

        backend_list_add(&op->backend, self->stored, &(struct queued){request->time_ms, record});
    }
}

static void close_async(struct op *op)
{
    struct async_op *self = (struct async_op *)op;

    udfs_close(op);
    desk_close(self->desk, self->has_loop);
}

const struct op_kind async_kind = {.name = "async",
                                   .size = sizeof(struct async_op),
                                   .prepare = prepare,
                                   .open = open_async,
                                   .process = process,
                                   .watermark = watermark,
                                   .wake = work,
                                   .finish = udfs_finish,
                                   .snapshot = snapshot,
                                   .commit = udfs_commit,
                                   .close = close_async};

struct event_base *skink_event_base(skink_ctx *ctx)
{
    struct udf *udf = udf_of(ctx);

    if (udf->function.fn.request != NULL)
        CONTAINER_OF(udf, struct async_op, udf)->has_loop = true;
    else
        udf_misused(udf, 0, "skink_event_base is for async functions only");
    return task_loop_base(udf->op->task);
}
