/* The print sink. Its lines go to an attached client, or else to the TaskManager's stdout. */
#include "connectors/connectors.h"
#include "record/text.h"

enum { CHUNK_BYTES = 64 << 10 };

struct print {
    struct op op;
    skink_str prefix;
    struct buffer lines;
};

static void open_print(struct op *op)
{
    if (op->task->vertex->parallelism > 1)
        ((struct print *)op)->prefix =
            arena_printf(&op->task->arena, "%u> ", op->task->subtask + 1);
}

static void flush(struct op *op)
{
    struct print *self = (struct print *)op;
    struct task_host *host = op->task->host;

    if (self->lines.size == 0)
        return;
    while (!host->may_print(host) && !task_is_over(op->task))
        task_wait(op->task);
    host->print(host, &self->lines);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct print *self = (struct print *)op;

    records_format_lines(input->type, batch->records, batch->count, self->prefix, &self->lines);
    if (self->lines.size >= CHUNK_BYTES)
        flush(op);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    (void)checkpoint;
    flush(op);
}

/* Flushing on close keeps the last lines before a failure, which are the ones that people want. */
const struct op_kind print_kind = {.name = "print",
                                   .size = sizeof(struct print),
                                   .open = open_print,
                                   .process = process,
                                   .flush = flush,
                                   .snapshot = snapshot,
                                   .close = flush};
