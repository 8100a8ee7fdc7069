/* The lines of a file, or of all files below a folder. Its state is what it has left to read. */
#include "connectors/connectors.h"
#include "connectors/line_reader.h"

struct text_source {
    struct op op;
    struct state *unread;
    struct buffer shares; /* of file_share */
    size_t current;
    struct line_reader reader;
};

static void prepare(struct op *op)
{
    ((struct text_source *)op)->unread =
        backend_declare_list(&op->backend, "unread", skink_type_of(file_share));
}

static void open_source(struct op *op)
{
    struct text_source *self = (struct text_source *)op;
    struct task *task = op->task;
    struct error error;

    for (size_t i = 0; i < state_list(self->unread).count; i++) {
        file_share share = ((const file_share *)state_list(self->unread).items)[i];

        share.path = arena_str(&task->arena, share.path);
        buffer_append(&self->shares, &share, sizeof share);
    }
    if (!task_is_restored(task) &&
        file_shares_list(task->host->fs, op->spec->subject.ptr, task->subtask,
                         task->vertex->parallelism, &task->arena, &self->shares, &error) != 0)
        connector_fail_to_open(op, &error);
}

static skink_status poll_lines(struct op *op)
{
    struct text_source *self = (struct text_source *)op;
    struct line_reader *reader = &self->reader;
    size_t count = op->task->capacity;
    struct lasting text;
    struct error error;

    if (self->current == BUFFER_COUNT(&self->shares, file_share))
        return SKINK_END;
    splits_select(&op->task->splits, (int64_t)self->current);
    op->task->splits.more_to_come = self->current + 1 < BUFFER_COUNT(&self->shares, file_share);
    if (reader->file == NULL &&
        line_reader_open(reader, op->task->host->fs,
                         BUFFER_ITEMS(&self->shares, file_share) + self->current, &error) != 0) {
        connector_fail_to_open(op, &error);
        return SKINK_MORE;
    }
    if (line_reader_read(reader, op->outputs->out.records, &count, &error) != 0) {
        operator_fail(op, &error);
        return SKINK_MORE;
    }
    text = (struct lasting){reader->bytes.data, reader->bytes.size, &op->task->constants};
    link_send(op->outputs,
              &(struct batch){op->outputs->out.records, op->task->no_timestamps, count, &text});
    if (line_reader_is_done(reader)) {
        line_reader_close(reader);
        splits_close(&op->task->splits, (int64_t)self->current++);
    }
    return SKINK_MORE;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct text_source *self = (struct text_source *)op;

    (void)checkpoint;
    backend_list_set(&op->backend, self->unread,
                     self->shares.data + self->current * sizeof(file_share),
                     BUFFER_COUNT(&self->shares, file_share) - self->current);
}

static void close_source(struct op *op)
{
    struct text_source *self = (struct text_source *)op;

    line_reader_close(&self->reader);
    buffer_free(&self->shares);
}

const struct op_kind text_source_kind = {.name = "text-source",
                                         .size = sizeof(struct text_source),
                                         .prepare = prepare,
                                         .open = open_source,
                                         .poll = poll_lines,
                                         .snapshot = snapshot,
                                         .close = close_source};
