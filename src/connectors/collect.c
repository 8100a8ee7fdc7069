/* The sink of skink_collect, with one subtask. graph/collected.h says how it is exactly-once. */
#include "connectors/connectors.h"
#include "connectors/withheld.h"
#include "graph/collected.h"
#include "worker/worker.h"

enum {
    CHUNK_BYTES = 64 << 10,
    PORTION_BYTES = 32 << 20, /* it is the client that holds them */
};

/* Stored: how far the stream of that job has come, and its last bytes. */
SKINK_RECORD(collected_tail, (skink_str, job_id), (uint64_t, end), (skink_bytes, bytes));

struct barrier {
    uint64_t checkpoint;
    uint64_t end;
};

struct collect {
    struct op op;
    struct state *stored;
    uint64_t collector;
    struct buffer unsent;
    struct buffer sent; /* the last of it */
    size_t last_chunk_size;
    uint64_t end, committed;
    struct buffer barriers; /* of the checkpoints that may yet complete */
    struct withheld withheld;
    bool said_last;
};

static void send_chunk(struct collect *self, skink_bytes bytes)
{
    const struct task *task = self->op.task;
    struct buffer encoded = {0};

    self->said_last = self->op.ended && self->unsent.size == 0 && self->committed == self->end;
    record_encode(skink_type_of(collected_chunk),
                  &(collected_chunk){self->collector, task->plan->id.attempt, self->end - bytes.len,
                                     bytes, self->committed, self->said_last},
                  &encoded);
    task->host->collect(task->host, &encoded);
}

/* When the last chunk left, less than a window was unconfirmed. */
static skink_bytes maybe_unconfirmed(const struct collect *self)
{
    size_t size = WORKER_OUTPUT_WINDOW + self->last_chunk_size;

    return size < self->sent.size ? bytes_of(self->sent.data + self->sent.size - size, size)
                                  : buffer_bytes(&self->sent);
}

static void send_and_keep(struct collect *self, skink_bytes bytes)
{
    size_t needed;

    send_chunk(self, bytes);
    buffer_append(&self->sent, bytes.ptr, bytes.len);
    self->last_chunk_size = bytes.len;
    needed = maybe_unconfirmed(self).len;
    if (self->sent.size > 2 * needed)
        buffer_consume(&self->sent, self->sent.size - needed);
}

static void prepare(struct op *op)
{
    struct collect *self = (struct collect *)op;

    self->stored = backend_declare_list(&op->backend, "tail", skink_type_of(collected_tail));
    self->withheld.portion_bytes = PORTION_BYTES;
    OPERATOR_SETTINGS(op, uint64_t, &self->collector);
}

/* A job that starts from another's savepoint has another client, and so a new stream. */
static void open_collect(struct op *op)
{
    struct collect *self = (struct collect *)op;
    const collected_tail *tail = (const collected_tail *)state_list(self->stored).items;

    if (state_list(self->stored).count == 0 || !str_is(tail->job_id, op->task->host->job_id))
        return;
    self->end = self->committed = tail->end;
    send_and_keep(self, tail->bytes);
}

static void regulate(struct op *op)
{
    withheld_regulate(&((struct collect *)op)->withheld, op, 0);
}

static void flush(struct op *op)
{
    struct collect *self = (struct collect *)op;
    struct task_host *host = op->task->host;

    if (self->unsent.size == 0)
        return;
    while (!host->may_print(host) && !task_is_over(op->task))
        task_wait(op->task);
    if (!task_is_over(op->task)) {
        self->end += self->unsent.size;
        self->withheld.unsealed_bytes += self->unsent.size;
        send_and_keep(self, buffer_bytes(&self->unsent));
    }
    self->unsent.size = 0;
    regulate(op);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct collect *self = (struct collect *)op;

    for (size_t i = 0; i < batch->count; i++) {
        record_encode(input->type, (const char *)batch->records + i * input->type->value_size,
                      &self->unsent);
        if (self->unsent.size >= CHUNK_BYTES)
            flush(op);
    }
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct collect *self = (struct collect *)op;

    flush(op);
    backend_list_set(
        &op->backend, self->stored,
        &(collected_tail){str_of(op->task->host->job_id), self->end, maybe_unconfirmed(self)}, 1);
    if (self->end > self->committed)
        BUFFER_PUSH(&self->barriers, struct barrier, checkpoint, self->end);
    withheld_seal(&self->withheld, op);
    regulate(op);
}

static void commit(struct op *op, uint64_t checkpoint)
{
    struct collect *self = (struct collect *)op;
    const struct barrier *barriers = BUFFER_ITEMS(&self->barriers, struct barrier);
    uint64_t before = self->committed;
    size_t due = 0;

    while (due < BUFFER_COUNT(&self->barriers, struct barrier) &&
           barriers[due].checkpoint <= checkpoint)
        self->committed = barriers[due++].end;
    if (due > 0)
        buffer_consume(&self->barriers, due * sizeof *barriers);
    if (due > 0 || (op->ended && !self->said_last))
        send_chunk(self, (skink_bytes){0});
    self->withheld.sealed_bytes -= self->committed - before;
    regulate(op);
}

static void close_collect(struct op *op)
{
    struct collect *self = (struct collect *)op;

    buffer_free(&self->unsent);
    buffer_free(&self->sent);
    buffer_free(&self->barriers);
}

const struct op_kind collect_kind = {.name = "collect",
                                     .size = sizeof(struct collect),
                                     .prepare = prepare,
                                     .open = open_collect,
                                     .process = process,
                                     .wake = regulate,
                                     .flush = flush,
                                     .finish = flush,
                                     .snapshot = snapshot,
                                     .commit = commit,
                                     .close = close_collect};
