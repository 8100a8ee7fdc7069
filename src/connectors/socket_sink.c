/* Sends records to a TCP server. One that does not read holds the task back. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "connectors/connectors.h"
#include "connectors/socket_client.h"
#include "task/task_loop.h"

enum { CHUNK_BYTES = 64 << 10 };

struct socket_sink {
    struct op op;
    struct socket_client client;
    struct format_writer format;
    struct buffer items;
    struct buffer ends; /* of size_t, one for each item */
    struct buffer head; /* what each connection starts with */
    size_t head_sent;
};

static void prepare(struct op *op)
{
    socket_client_prepare(&((struct socket_sink *)op)->client, op);
}

static void open_sink(struct op *op)
{
    struct socket_sink *self = (struct socket_sink *)op;

    format_writer_init(&self->format, &self->client.spec.format, op->inputs->type);
    if (self->client.spec.delimiter.len > 0)
        self->format.terminator = self->client.spec.delimiter;
    format_write_head(&self->format, &self->head);
}

static size_t start_of_item(const struct socket_sink *self, size_t at)
{
    const size_t *ends = BUFFER_ITEMS(&self->ends, size_t);
    size_t item = BUFFER_COUNT(&self->ends, size_t);

    while (item > 0 && ends[item - 1] > at)
        item--;
    return item > 0 ? ends[item - 1] : 0;
}

/* Sends some of the bytes from *at on, unless the connection is lost. */
static void send_from(struct socket_sink *self, const struct buffer *bytes, size_t *at)
{
    struct socket_client *client = &self->client;
    ssize_t sent = send(client->fd, bytes->data + *at, bytes->size - *at, MSG_NOSIGNAL);
    struct error error;

    if (sent >= 0) {
        *at += (size_t)sent;
    } else if (errno == EAGAIN || errno == EINTR) {
        task_loop_await_writable(self->op.task, client->fd, NO_DEADLINE);
    } else {
        error_system(&error, errno, "cannot write to \"%s\"", client->address);
        socket_client_lose(client, &error);
    }
}

/* The first call connects even with nothing to send, so that a wrong address shows at once. */
static void flush(struct op *op)
{
    struct socket_sink *self = (struct socket_sink *)op;
    struct socket_client *client = &self->client;

    for (size_t at = 0;
         (at < self->items.size || !client->has_connected) && !task_is_over(op->task);) {
        if (client->connected && self->head_sent < self->head.size) {
            send_from(self, &self->head, &self->head_sent);
        } else if (client->connected) {
            send_from(self, &self->items, &at);
        } else if (clock_monotonic_ns() < client->retry_ns) {
            mailbox_wait(&op->task->mailbox, client->retry_ns);
        } else if (socket_client_connect(client)) {
            /* A new connection must not begin in the middle of an item. */
            self->head_sent = 0;
            at = start_of_item(self, at);
        }
    }
    self->items.size = self->ends.size = 0;
    client->retried = 0;
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct socket_sink *self = (struct socket_sink *)op;
    size_t *ends = (size_t *)(void *)buffer_reserve(&self->ends, batch->count * sizeof *ends);

    format_write(&self->format, batch->records, batch->count, input->type->value_size, SIZE_MAX,
                 &self->items, ends);
    self->ends.size += batch->count * sizeof *ends;
    if (self->items.size >= CHUNK_BYTES)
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
    buffer_free(&self->items);
    buffer_free(&self->ends);
    buffer_free(&self->head);
    format_writer_free(&self->format);
}

const struct op_kind socket_sink_kind = {.name = "socket-sink",
                                         .size = sizeof(struct socket_sink),
                                         .prepare = prepare,
                                         .open = open_sink,
                                         .process = process,
                                         .flush = flush,
                                         .finish = flush,
                                         .snapshot = snapshot,
                                         .close = close_sink};
