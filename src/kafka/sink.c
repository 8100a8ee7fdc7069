/*
 * The sink. At least once, it sends as records come, and flushes at each barrier. Exactly once, it
 * keeps its messages as state, and has the background thread commit them (transactions.h).
 * That state is bounded (connectors/withheld.h).
 */
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/withheld.h"
#include "kafka/kafka.h"
#include "kafka/transactions.h"
#include "task/weighing.h"

#define PIECE_BYTES        (256 * KIB) /* of one item of the state */
#define PORTION_BYTES_MOST (32 * MIB)

/* Brokers keep a marker for 7 days, unless told otherwise. */
#define MARKER_RENEWED_AFTER_NS (600 * NS_PER_SECOND)

#define UNSEALED UINT64_MAX /* for the checkpoint of messages that no barrier has followed */

enum { PORTIONS_IN_ALLOWANCE = 4 };

struct kafka_sink {
    struct op op;
    kafka_sink_spec spec;
    struct encoder encoder;
    struct writer writer; /* exactly once, the background thread's; otherwise a mere producer */
    struct state *pending;

    struct buffer piece; /* encoded messages that the state has yet to get */
    size_t piece_count;

    struct withheld withheld;
    _Atomic size_t committing_bytes;
    int64_t marked_ns; /* when the marker was last set */
};

static int explain(const struct kafka_sink *self, struct error *error)
{
    return error_prefix(error, "cannot write to \"%s\"", self->spec.topic.ptr);
}

/* ---- In the background ---- */

struct commit_chore {
    struct chore chore;
    struct kafka_sink *sink;
    struct buffer output; /* of pending_messages, whose `encoded` it owns */
    size_t bytes;
};

static pending_output output_of(const struct commit_chore *self)
{
    return (pending_output){BUFFER_ITEMS(&self->output, pending_messages),
                            BUFFER_COUNT(&self->output, pending_messages)};
}

static int run_commit(struct chore *chore, struct error *error)
{
    struct commit_chore *self = CONTAINER_OF(chore, struct commit_chore, chore);
    struct kafka_sink *sink = self->sink;

    if (writer_commit(&sink->writer, output_of(self), error) == 0)
        return 0;
    writer_close(&sink->writer);
    explain(sink, error);
    return error_prefix(error, "%s", sink->op.label);
}

static void release_commit(struct chore *chore)
{
    struct commit_chore *self = CONTAINER_OF(chore, struct commit_chore, chore);

    for (size_t i = 0; i < output_of(self).len; i++)
        free((void *)output_of(self).items[i].encoded.ptr);
    buffer_free(&self->output);
    self->sink->committing_bytes -= self->bytes;
    task_poke(self->sink->op.task);
    free(self);
}

/* With no output it only renews the marker. */
static void add_commit(struct kafka_sink *self, struct commit_chore chore)
{
    chore.chore = (struct chore){.run = run_commit, .release = release_commit};
    chore.sink = self;
    self->committing_bytes += chore.bytes;
    self->marked_ns = clock_monotonic_ns();
    background_add(&self->op.task->background, xmemdup(&chore, sizeof chore));
}

/* ---- On the task's thread ---- */

static pending_output pending_of(const struct kafka_sink *self)
{
    return *(const pending_output *)state_value(self->pending, self->pending->own);
}

static void prepare(struct op *op)
{
    struct kafka_sink *self = (struct kafka_sink *)op;

    self->pending =
        backend_declare(&op->backend, "pending", SCOPE_WHOLE, skink_type_of(pending_output));
    if (OPERATOR_SETTINGS(op, kafka_sink_spec, &self->spec))
        record_keep(skink_type_of(kafka_sink_spec), &self->spec, &op->task->arena);
}

static int recover(struct kafka_sink *self, struct error *error)
{
    pending_output stored = pending_of(self), *restored = RECORD_CLONE(pending_output, &stored);
    int status;

    backend_list_set(&self->op.backend, self->pending, NULL, 0);
    status = output_recover(&self->op, &self->spec, *restored, error);
    free(restored);
    return status;
}

static const char *new_writer_name(const struct kafka_sink *self)
{
    struct task *task = self->op.task;
    unsigned long long unique;

    arc4random_buf(&unique, sizeof unique);
    return arena_printf(&task->arena, "%s-%s-%u-%016llx", self->spec.transaction_prefix.ptr,
                        task->host->job_id, task->subtask, unique)
        .ptr;
}

static int connect_sink(struct kafka_sink *self, struct error *error)
{
    const kafka_sink_spec *spec = &self->spec;
    struct writer *writer = &self->writer;

    if (spec->at_least_once)
        return producer_open(&writer->producer, &self->op, &spec->client, spec->topic.ptr, NULL,
                             error);
    self->marked_ns = clock_monotonic_ns();
    if (writer_open(writer, &self->op, &spec->client, spec->topic.ptr, new_writer_name(self),
                    error) != 0)
        return -1;
    log_info("%s: its transactional id is %s", self->op.label, writer->name);
    return writer_commit(writer, (pending_output){0}, error);
}

static void open_sink(struct op *op)
{
    struct kafka_sink *self = (struct kafka_sink *)op;
    struct error error;

    self->withheld.portion_bytes =
        MIN(task_buffer_allowance(op->task) / PORTIONS_IN_ALLOWANCE + 1, PORTION_BYTES_MOST);
    if (recover(self, &error) != 0) {
        operator_fail(op, &error);
    } else if (connect_sink(self, &error) != 0 ||
               encoder_init(
                   &self->encoder, &self->spec.layout, op->inputs[0].type,
                   (size_t)client_number(&self->writer.producer.client, "message.max.bytes"),
                   &error) != 0) {
        explain(self, &error);
        client_fail_to_open(op, &error);
    }
}

static void regulate(struct op *op)
{
    struct kafka_sink *self = (struct kafka_sink *)op;
    size_t committing = self->committing_bytes;

    op->buffered = self->piece.capacity + committing;
    withheld_regulate(&self->withheld, op, committing);
}

static void store_piece(struct kafka_sink *self)
{
    if (self->piece_count > 0)
        backend_list_add(&self->op.backend, self->pending,
                         &(pending_messages){UNSEALED, str_of(self->writer.name), self->spec.topic,
                                             self->piece_count, buffer_bytes(&self->piece)});
    self->piece.size = self->piece_count = 0;
}

static void hold(struct kafka_sink *self, size_t count)
{
    size_t before = self->piece.size;

    for (size_t i = 0; i < count; i++)
        record_encode(skink_type_of(kafka_message), &self->encoder.messages[i], &self->piece);
    self->piece_count += count;
    self->withheld.unsealed_bytes += self->piece.size - before;
    if (self->piece.size >= PIECE_BYTES)
        store_piece(self);
    regulate(&self->op);
}

static void fail(struct kafka_sink *self, struct error *error)
{
    explain(self, error);
    operator_fail(&self->op, error);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct kafka_sink *self = (struct kafka_sink *)op;
    struct error error;

    (void)input;
    if (encoder_encode(&self->encoder, batch, &error) != 0 ||
        (self->spec.at_least_once &&
         producer_send(&self->writer.producer, self->encoder.messages, batch->count, &error) != 0))
        fail(self, &error);
    else if (!self->spec.at_least_once)
        hold(self, batch->count);
}

static void seal(struct kafka_sink *self, uint64_t checkpoint)
{
    struct slice all;

    store_piece(self);
    all = state_list(self->pending);
    for (size_t i = 0; i < all.count; i++) {
        pending_messages *pending = list_item(&all, sizeof *pending, i);

        pending->checkpoint = MIN(pending->checkpoint, checkpoint);
    }
    withheld_seal(&self->withheld, &self->op);
    if (all.count > 0 && clock_monotonic_ns() - self->marked_ns >= MARKER_RENEWED_AFTER_NS)
        add_commit(self, (struct commit_chore){0});
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct kafka_sink *self = (struct kafka_sink *)op;
    struct error error;

    if (!self->spec.at_least_once)
        seal(self, checkpoint);
    else if (producer_flush(&self->writer.producer, &error) != 0)
        fail(self, &error);
    regulate(op);
}

/*
 * The output leaves the state at once: no later snapshot is reported unless its chore succeeds.
 * It goes a piece at a time, so that each copy takes the room of the piece before.
 */
static void commit(struct op *op, uint64_t checkpoint)
{
    struct kafka_sink *self = (struct kafka_sink *)op;
    struct commit_chore due = {0};

    while (pending_of(self).len > 0 && pending_of(self).items->checkpoint <= checkpoint) {
        const pending_messages *first = pending_of(self).items;
        const skink_bytes encoded = first->encoded;

        BUFFER_PUSH(&due.output, pending_messages, .checkpoint = first->checkpoint,
                    .count = first->count,
                    .encoded = bytes_of(xmemdup(encoded.ptr, encoded.len), encoded.len));
        due.bytes += encoded.len;
        owned_remove(&op->backend.pool, state_edit(self->pending, self->pending->own),
                     skink_type_of(pending_messages), 0, 1);
        pool_collect(&op->backend.pool);
    }
    if (due.output.size == 0)
        return;
    add_commit(self, due);
    self->withheld.sealed_bytes -= due.bytes;
    regulate(op);
}

static void close_sink(struct op *op)
{
    struct kafka_sink *self = (struct kafka_sink *)op;

    writer_close(&self->writer);
    encoder_free(&self->encoder);
    buffer_free(&self->piece);
}

const struct op_kind kafka_sink_kind = {.name = "kafka/sink",
                                        .size = sizeof(struct kafka_sink),
                                        .prepare = prepare,
                                        .open = open_sink,
                                        .process = process,
                                        .wake = regulate,
                                        .snapshot = snapshot,
                                        .commit = commit,
                                        .close = close_sink};
