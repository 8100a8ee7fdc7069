/* The two ends of an iteration. task/feedback.h says how they work together. */
#include "operators/operators.h"
#include "record/schema.h"

enum {
    BACKLOG_BYTES_MOST = 256 << 10, /* with this much feedback waiting, the head takes no input */
    JAM_BYTES = 2 << 20,            /* with this much no head does, until half has gone */
};

/* ---- The head: passes on its input and the feedback ---- */

struct head {
    struct op op;
    uint64_t round; /* of the last probe sent */
    bool probing;   /* that one is on its way */
    bool active;    /* it has emitted since */
    bool drained;   /* the loop has been empty once in this attempt, so time has ended */
};

static void open_head(struct op *op)
{
    op->stays = !op->ended;
    ((struct head *)op)->active = true;
}

static void pass_on(struct op *op, const struct op_input *input, const struct batch *batch)
{
    (void)input;
    ((struct head *)op)->active = true;
    link_send(op->outputs, batch);
}

static void emit_chunk(struct op *op, const struct feedback_item *item)
{
    const struct feedback_chunk *chunk = item->chunk;
    const struct lasting block = {chunk, item->size, &op->task->constants};
    size_t count = chunk->records.len, size = op->outputs->type->value_size;

    /* The tail's batches may be longer than ours. */
    for (size_t done = 0, most = op->task->capacity; done < count; done += most)
        pass_on(op, NULL,
                &(struct batch){(const char *)chunk->records.ptr + done * size,
                                (const int64_t *)chunk->timestamps.ptr + done,
                                count - done < most ? count - done : most, &block});
}

/* Records that are still going round would be late after the end of time, so that has to wait. */
static void pass_watermark(struct op *op, int64_t ms, bool idle)
{
    if (ms != INT64_MAX)
        operator_advance(op, ms, idle);
}

/* The end of time fires timers, which may fill the loop again. So it has to be empty twice. */
static void take_probe(struct head *self, struct probe probe)
{
    if (!probe.active && self->drained) {
        self->op.stays = false;
        return;
    }
    self->probing = false;
    if (!probe.active) {
        self->drained = self->active = true;
        operator_advance(&self->op, INT64_MAX, false);
    }
}

/* One item a step, so that credit and mail are looked at in between. */
static void wake_head(struct op *op)
{
    struct head *self = (struct head *)op;
    struct feedback_item item;
    size_t backlog;

    if (feedback_take(op->task->feedback, &item, &backlog)) {
        if (item.chunk != NULL)
            emit_chunk(op, &item);
        else
            take_probe(self, item.probe);
        free(item.chunk);
        operator_wake_at(op, 0);
    }

    op->buffered = backlog;
    op->task->jam.is_on = backlog > (op->task->jam.is_on ? JAM_BYTES / 2 : JAM_BYTES);

    /* A barrier comes as input too, and must not wait for a loop that never drains. */
    op->full =
        (backlog > BACKLOG_BYTES_MOST || op->task->feedback->is_jammed) && !op->task->aligning;
    if (op->task->input_ended && op->stays && !self->probing) {
        op->task->probe = (struct probe){++self->round, self->active};
        self->probing = true;
        self->active = false;
    }
}

static void snapshot_head(struct op *op, uint64_t checkpoint)
{
    feedback_barrier_sent(op->task->feedback, checkpoint);
}

const struct op_kind iteration_head_kind = {.name = "iteration-head",
                                            .size = sizeof(struct head),
                                            .open = open_head,
                                            .process = pass_on,
                                            .watermark = pass_watermark,
                                            .wake = wake_head,
                                            .snapshot = snapshot_head};

/* ---- The tail: hands its input back ---- */

struct tail {
    struct op op;
    const struct state *in_flight; /* a list of chunks, filled only for a snapshot */
};

static void prepare_tail(struct op *op)
{
    struct arena *types = &op->backend.types;
    skink_field fields[] = {
        {.name = "records", .type = type_list_of(op->inputs[0].type, types)},
        {.name = "timestamps", .type = type_list_of(skink_type_of(int64_t), types)}};

    ((struct tail *)op)->in_flight =
        backend_declare(&op->backend, "in flight", SCOPE_WHOLE,
                        type_list_of(type_record_of("chunk", fields, 2, 0, types), types));
}

static void feed_back(struct tail *self, const struct feedback_chunk *chunk)
{
    const skink_type *type = self->in_flight->type->item;

    feedback_put(self->op.task->feedback,
                 (struct feedback_item){.chunk = record_clone(type, chunk),
                                        .size = type->value_size + slices_size(type, chunk)});
}

static void forget_snapshot(struct op *op)
{
    const struct state *in_flight = ((struct tail *)op)->in_flight;

    if (state_list(in_flight).count > 0)
        backend_list_set(&op->backend, in_flight, NULL, 0);
}

static void open_tail(struct op *op)
{
    struct tail *self = (struct tail *)op;
    struct slice chunks = state_list(self->in_flight);

    for (size_t i = 0; i < chunks.count; i++)
        feed_back(self, (const struct feedback_chunk *)chunks.items + i);
}

static void process_tail(struct op *op, const struct op_input *input, const struct batch *batch)
{
    (void)input;
    feed_back((struct tail *)op,
              &(struct feedback_chunk){bytes_of(batch->records, batch->count),
                                       bytes_of(batch->timestamps, batch->count)});
}

static void return_probe(struct op *op, struct probe probe)
{
    feedback_put(op->task->feedback, (struct feedback_item){.probe = probe});
}

static void return_jam(struct op *op, bool is_on)
{
    feedback_set_jammed(op->task->feedback, is_on);
}

static void keep_chunk(void *arg, const struct feedback_chunk *chunk)
{
    struct tail *self = arg;

    backend_list_add(&self->op.backend, self->in_flight, chunk);
}

static void snapshot_tail(struct op *op, uint64_t checkpoint)
{
    forget_snapshot(op);
    feedback_barrier_returned(op->task->feedback, checkpoint, keep_chunk, op);
}

const struct op_kind iteration_tail_kind = {.name = "iteration-tail",
                                            .size = sizeof(struct tail),
                                            .prepare = prepare_tail,
                                            .open = open_tail,
                                            .process = process_tail,
                                            .probe = return_probe,
                                            .jam = return_jam,
                                            .flush = forget_snapshot,
                                            .snapshot = snapshot_tail};
