/* Sends each record as a line to a TCP server. One that does not read holds the task back. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "connectors/connectors.h"
#include "connectors/socket_client.h"
#include "record/text.h"
#include "task/task_loop.h"

enum { CHUNK_BYTES = 64 << 10 };

struct socket_sink {
    struct op op;
    struct socket_client client;
    struct buffer lines;
    struct buffer starts; /* of size_t, one for each line */
};

static void prepare(struct op *op)
{
    socket_client_prepare(&((struct socket_sink *)op)->client, op);
}

/* A new connection must not begin in the middle of a line. */
static size_t start_of_line(const struct socket_sink *self, size_t at)
{
    const size_t *starts = BUFFER_ITEMS(&self->starts, size_t);
    size_t line = BUFFER_COUNT(&self->starts, size_t) - 1;

    while (starts[line] > at)
        line--;
    return starts[line];
}

/* Returns where to go on. */
static size_t send_from(struct socket_sink *self, size_t at)
{
    struct socket_client *client = &self->client;
    ssize_t sent = send(client->fd, self->lines.data + at, self->lines.size - at, MSG_NOSIGNAL);
    struct error error;

    if (sent >= 0)
        return at + (size_t)sent;
    if (errno == EAGAIN || errno == EINTR) {
        task_loop_await_writable(self->op.task, client->fd, NO_DEADLINE);
        return at;
    }
    error_system(&error, errno, "cannot write to \"%s\"", client->address);
    socket_client_lose(client, &error);
    return start_of_line(self, at);
}

/* The first call connects even with nothing to send, so that a wrong address shows at once. */
static void flush(struct op *op)
{
    struct socket_sink *self = (struct socket_sink *)op;
    struct socket_client *client = &self->client;

    for (size_t at = 0;
         (at < self->lines.size || !client->has_connected) && !task_is_over(op->task);) {
        if (client->connected)
            at = send_from(self, at);
        else if (clock_monotonic_ns() < client->retry_ns)
            mailbox_wait(&op->task->mailbox, client->retry_ns);
        else
            socket_client_connect(client);
    }
    self->lines.size = self->starts.size = 0;
    client->retried = 0;
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct socket_sink *self = (struct socket_sink *)op;
    const skink_str delimiter = self->client.spec.delimiter;

    for (size_t i = 0; i < batch->count; i++) {
        BUFFER_PUSH(&self->starts, size_t, self->lines.size);
        record_format(input->type, batch->records + i * input->type->value_size, &self->lines);
        buffer_append(&self->lines, delimiter.ptr, delimiter.len);
    }
    if (self->lines.size >= CHUNK_BYTES)
        flush(op);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    (void)checkpoint;
    flush(op);
}

static void close_sink(struct op *op)
{
    struct socket_sink *self = (struct socket_sink *)op;

    socket_client_close(&self->client);
    buffer_free(&self->lines);
    buffer_free(&self->starts);
}

const struct op_kind socket_sink_kind = {.name = "socket-sink",
                                         .size = sizeof(struct socket_sink),
                                         .prepare = prepare,
                                         .process = process,
                                         .flush = flush,
                                         .finish = flush,
                                         .snapshot = snapshot,
                                         .close = close_sink};
