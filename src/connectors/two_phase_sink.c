/*
 * Runs a job's two-phase commit sink. A checkpoint pre-commits the open transaction, begins the
 * next, and lists both. A restore commits those listed as pre-committed and aborts the open one.
 */
#include "connectors/connectors.h"
#include "operators/udf.h"

struct two_phase_sink {
    struct op op;
    struct udf udf;
    struct state *pending; /* each a checkpoint, and the transaction that waits for it */
    struct state *open;    /* none or one, but for a restore after rescaling */
    void *draft;           /* what the job's code changes, to be copied from */
};

static void call(struct two_phase_sink *self, skink_phase phase, const void *transaction)
{
    self->udf.function.fn.transact(&self->udf.ctx, phase, (void *)transaction, NULL);
}

static size_t transaction_size(const struct two_phase_sink *self)
{
    return self->open->type->item->value_size;
}

static void *edit_open(struct two_phase_sink *self)
{
    return memcpy(self->draft, state_list(self->open).items, transaction_size(self));
}

static void keep_draft(struct two_phase_sink *self)
{
    owned_assign(&self->op.backend.pool, self->open->type->item,
                 (void *)state_list(self->open).items, self->draft);
}

static void begin(struct two_phase_sink *self)
{
    call(self, SKINK_PHASE_BEGIN, memset(self->draft, 0, transaction_size(self)));
    if (!self->op.task->failed)
        backend_list_add(&self->op.backend, self->open, self->draft);
    udfs_leave(&self->op);
}

static void pre_commit(struct two_phase_sink *self, int64_t checkpoint)
{
    int64_t *stamped = (int64_t *)self->draft - 1;

    call(self, SKINK_PHASE_PRE_COMMIT, edit_open(self));
    keep_draft(self);
    if (!self->op.task->failed) {
        *stamped = checkpoint;
        backend_list_add(&self->op.backend, self->pending, stamped);
        backend_list_set(&self->op.backend, self->open, NULL, 0);
    }
    udfs_leave(&self->op);
}

static void commit_until(struct two_phase_sink *self, int64_t checkpoint)
{
    struct slice all = state_list(self->pending);
    size_t size = self->pending->type->item->value_size,
           due = list_count_until(&all, size, checkpoint);

    for (size_t i = 0; i < due && !self->op.task->failed; i++) {
        call(self, SKINK_PHASE_COMMIT, (const int64_t *)list_item(&all, size, i) + 1);
        udfs_leave(&self->op);
    }
    if (due > 0)
        backend_list_set(&self->op.backend, self->pending, list_item(&all, size, due),
                         all.count - due);
}

static void abort_open(struct two_phase_sink *self)
{
    struct slice open = state_list(self->open);

    for (size_t i = 0; i < open.count; i++)
        call(self, SKINK_PHASE_ABORT, list_item(&open, transaction_size(self), i));
    backend_list_set(&self->op.backend, self->open, NULL, 0);
}

static void prepare(struct op *op)
{
    struct two_phase_sink *self = (struct two_phase_sink *)op;
    struct arena *types = &op->backend.types;
    const skink_type *stamped;

    if (!udf_prepare(&self->udf, op, &op->spec->function))
        return;
    stamped = type_stamped(self->udf.function.fn.acc, types);
    self->pending = backend_declare(&op->backend, "pending transactions", SCOPE_WHOLE,
                                    type_list_of(stamped, types));
    self->open = backend_declare(&op->backend, "open transaction", SCOPE_WHOLE,
                                 type_list_of(self->udf.function.fn.acc, types));
    self->draft = (int64_t *)arena_zeroed(&op->task->arena, stamped->value_size) + 1;
}

static void open_sink(struct op *op)
{
    struct two_phase_sink *self = (struct two_phase_sink *)op;

    udfs_open(op);
    commit_until(self, INT64_MAX);
    if (!op->task->failed)
        abort_open(self);
    if (!op->task->failed && !op->ended)
        begin(self);
}

static void write_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct two_phase_sink *self = (struct two_phase_sink *)op;
    const skink_batch theirs = {batch->records, batch->timestamps, batch->count};

    udf_select(&self->udf, input, batch);
    self->udf.function.fn.transact(&self->udf.ctx, SKINK_PHASE_WRITE, edit_open(self), &theirs);
    keep_draft(self);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, write_piece);
}

/* Once the input has ended no transaction is begun, so none is left open when the job is done. */
static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct two_phase_sink *self = (struct two_phase_sink *)op;

    udfs_snapshot(op, checkpoint);
    if (!op->task->failed && state_list(self->open).count > 0)
        pre_commit(self, (int64_t)checkpoint);
    if (!op->task->failed && !op->ended)
        begin(self);
}

static void commit(struct op *op, uint64_t checkpoint)
{
    commit_until((struct two_phase_sink *)op, (int64_t)checkpoint);
    udfs_commit(op, checkpoint);
}

/* What is pre-committed stays, since its checkpoint may have completed. */
static void close_sink(struct op *op)
{
    struct two_phase_sink *self = (struct two_phase_sink *)op;

    if (self->udf.opened)
        abort_open(self);
    udfs_close(op);
}

const struct op_kind two_phase_sink_kind = {.name = "two-phase-sink",
                                            .size = sizeof(struct two_phase_sink),
                                            .prepare = prepare,
                                            .open = open_sink,
                                            .process = process,
                                            .wake = udfs_wake,
                                            .finish = udfs_finish,
                                            .snapshot = snapshot,
                                            .commit = commit,
                                            .close = close_sink};
