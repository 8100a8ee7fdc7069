/* The records that a TCP server sends. It has no state, since they cannot be asked for again. */
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "connectors/connectors.h"
#include "connectors/intake.h"
#include "connectors/socket_client.h"
#include "task/task_loop.h"

enum { READ_BYTES = 64 << 10 };

struct socket_source {
    struct op op;
    struct socket_client client;
    struct intake intake;

    /* Each connection is a stream of its own. */
    struct buffer bytes;
    size_t start;   /* of the next item */
    bool has_begun; /* its head has been read */
    bool is_over;   /* the server has closed it */
};

static void prepare(struct op *op)
{
    socket_client_prepare(&((struct socket_source *)op)->client, op);
}

static void open_source(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;

    intake_init(&self->intake, op, &self->client.spec.format);
    self->intake.format.cutter.delimiter = self->client.spec.delimiter;
}

/* Returns whether it has got any further in the bytes that it has. */
static bool take_bytes(struct socket_source *self)
{
    struct format_reader *format = &self->intake.format;
    skink_str rest;
    enum head_status status;
    struct error error;
    size_t used;

    if (self->start == self->bytes.size)
        return false;
    rest =
        (skink_str){(const char *)self->bytes.data + self->start, self->bytes.size - self->start};
    if (self->has_begun) {
        used =
            cutter_cut(&format->cutter, rest, SIZE_MAX, self->is_over, intake_room(&self->intake));
        self->start += used;
        intake_send(&self->intake, &self->bytes, self->client.address);
        return used > 0;
    }
    status = format_read_head(format, rest, self->is_over, &used, &error);
    self->has_begun = status == HEAD_READ;
    self->start = self->has_begun ? used : 0;
    if (status == HEAD_BAD) {
        error_prefix(&error, "cannot read from \"%s\"", self->client.address);
        operator_fail(&self->op, &error);
    }
    return status != HEAD_INCOMPLETE;
}

/* What is left when a connection breaks is only part of an item. */
static skink_status end_connection(struct socket_source *self, int number)
{
    struct error error;

    if (number != 0)
        error_system(&error, number, "cannot read from \"%s\"", self->client.address);
    if (number != 0 && self->bytes.size > 0)
        log_warn("%s: %zu bytes of an unfinished record are lost with the connection",
                 self->op.label, self->bytes.size);
    self->bytes.size = self->start = 0;
    self->has_begun = self->is_over = false;
    return socket_client_lose(&self->client, number != 0 ? &error : NULL) || number != 0
               ? SKINK_MORE
               : SKINK_END;
}

static skink_status read_more(struct socket_source *self)
{
    ssize_t got;

    buffer_consume(&self->bytes, self->start);
    self->start = 0;
    if (self->bytes.size > LIMIT_RECORD_BYTES + self->client.spec.delimiter.len) {
        operator_refuse(&self->op, "a %s from \"%s\" is longer than the limit of %zu MiB",
                        format_unit(&self->client.spec.format), self->client.address,
                        LIMIT_RECORD_BYTES / MIB);
        return SKINK_MORE;
    }
    got = read(self->client.fd, buffer_reserve(&self->bytes, READ_BYTES), READ_BYTES);
    self->is_over = got == 0;
    if (got >= 0)
        self->bytes.size += (size_t)got;
    else if (errno == EAGAIN || errno == EINTR)
        task_loop_watch(self->op.task, self->client.fd);
    else
        return end_connection(self, errno);
    return SKINK_MORE;
}

static skink_status poll_socket(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;

    if (!self->client.connected &&
        (op->task->now_ns < self->client.retry_ns || !socket_client_connect(&self->client))) {
        op->task->resume_ns = self->client.retry_ns;
        return SKINK_MORE;
    }
    if (take_bytes(self))
        return SKINK_MORE;
    return self->is_over ? end_connection(self, 0) : read_more(self);
}

static void close_source(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;

    socket_client_close(&self->client);
    intake_free(&self->intake);
    buffer_free(&self->bytes);
}

const struct op_kind socket_source_kind = {.name = "socket-source",
                                           .size = sizeof(struct socket_source),
                                           .prepare = prepare,
                                           .open = open_source,
                                           .poll = poll_socket,
                                           .close = close_source};
