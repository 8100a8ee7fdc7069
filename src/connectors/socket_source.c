/* The lines that a TCP server sends. It has no state, since they cannot be asked for again. */
#include <errno.h>
#include <unistd.h>

#include "connectors/connectors.h"
#include "connectors/socket_client.h"
#include "task/task_loop.h"

enum { READ_BYTES = 64 << 10 };

struct socket_source {
    struct op op;
    struct socket_client client;
    struct buffer bytes;
    size_t start;   /* of the next line */
    size_t scanned; /* no delimiter begins between the start and this */
};

static void prepare(struct op *op)
{
    socket_client_prepare(&((struct socket_source *)op)->client, op);
}

static void send_lines(struct socket_source *self, const skink_str *lines, size_t count)
{
    const struct lasting text = {self->bytes.data, self->bytes.size, &self->op.task->constants};

    link_send(self->op.outputs,
              &(struct batch){(const char *)lines, self->op.task->no_timestamps, count, &text});
}

static bool cut_line(struct socket_source *self, skink_str *line)
{
    const skink_str delimiter = self->client.spec.delimiter;
    const char *text = (const char *)self->bytes.data, *end;
    size_t unscanned = self->bytes.size - self->scanned;

    if (unscanned < delimiter.len)
        return false;
    end = memmem(text + self->scanned, unscanned, delimiter.ptr, delimiter.len);
    if (end == NULL) {
        self->scanned = self->bytes.size - (delimiter.len - 1);
        return false;
    }
    *line = (skink_str){text + self->start, (size_t)(end - text) - self->start};
    line->len -= line->len > 0 && end[-1] == '\r' && str_is(delimiter, "\n");
    self->start = self->scanned = (size_t)(end - text) + delimiter.len;
    return true;
}

/* What is left is a line if the server has closed, and only part of one if the connection broke. */
static skink_status end_connection(struct socket_source *self, int number)
{
    struct error error;

    if (number != 0)
        error_system(&error, number, "cannot read from \"%s\"", self->client.address);
    else if (self->bytes.size > 0)
        send_lines(self, &(skink_str){(const char *)self->bytes.data, self->bytes.size}, 1);
    self->bytes.size = self->scanned = 0;
    return socket_client_lose(&self->client, number != 0 ? &error : NULL) || number != 0
               ? SKINK_MORE
               : SKINK_END;
}

static skink_status read_more(struct socket_source *self)
{
    ssize_t got;

    buffer_consume(&self->bytes, self->start);
    self->scanned -= self->start;
    self->start = 0;
    if (self->scanned > LIMIT_RECORD_BYTES) {
        operator_refuse(&self->op, "a line from \"%s\" is longer than the limit of %zu MiB",
                        self->client.address, LIMIT_RECORD_BYTES / MIB);
        return SKINK_MORE;
    }
    got = read(self->client.fd, buffer_reserve(&self->bytes, READ_BYTES), READ_BYTES);
    if (got > 0)
        self->bytes.size += (size_t)got;
    else if (got < 0 && (errno == EAGAIN || errno == EINTR))
        task_loop_watch(self->op.task, self->client.fd);
    else
        return end_connection(self, got < 0 ? errno : 0);
    return SKINK_MORE;
}

static skink_status poll_socket(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;
    skink_str *lines = op->outputs->out.records;
    size_t count = 0;

    if (!self->client.connected &&
        (op->task->now_ns < self->client.retry_ns || !socket_client_connect(&self->client))) {
        op->task->resume_ns = self->client.retry_ns;
        return SKINK_MORE;
    }
    while (count < op->task->stride && cut_line(self, &lines[count]))
        count++;
    if (count == 0)
        return read_more(self);
    op->task->polled = count;
    send_lines(self, lines, count);
    return SKINK_MORE;
}

static void close_source(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;

    socket_client_close(&self->client);
    buffer_free(&self->bytes);
}

const struct op_kind socket_source_kind = {.name = "socket-source",
                                           .size = sizeof(struct socket_source),
                                           .prepare = prepare,
                                           .poll = poll_socket,
                                           .close = close_source};
