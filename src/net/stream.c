#include "net/stream.h"

#include <endian.h>
#include <errno.h>
#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "base/limits.h"

enum {
    /* From this size on, a TLS record of its own costs less than a copy. */
    DIRECT_PART_BYTES = 4 << 10,

    /* This much is written without waiting for the end of the turn, while it is in the cache. */
    EAGER_WRITE_BYTES = 256 << 10,

    PLAIN_READ_BYTES = 32 << 10,

    /* A frame of this size leaves in its buffer, and the next buffer starts out about as large. */
    WHOLE_FRAME_BYTES = 64 << 10,
    NEXT_BUFFER_BYTES_MOST = 1 << 20,

    /* A larger buffer is given back if it is empty after this time. */
    KEPT_BUFFER_BYTES = 40 << 10,
    TRIM_DELAY_MS = 1000,
};

struct frame_header {
    uint32_t size, kind;
};

enum stream_state { STREAM_OPENING, STREAM_OPEN, STREAM_FAILED, STREAM_CLOSED };

struct stream {
    struct connection connection;
    struct loop *loop;
    char *peer;
    enum stream_state state;
    struct timer *timer; /* by state: the deadline, the next trim, or the call of `lost` */
    struct error *failure;
    loop_fn *abandoned;
    void *abandoned_arg;

    int fd;
    enum tls_role role;
    struct event *readable, *writable;
    const struct stream_commons *commons; /* NULL without TLS */
    struct tls *tls;                      /* a server makes it when the first bytes come */

    struct buffer received; /* plaintext, from the start of a frame */
    struct buffer gathered; /* plaintext that is yet to be encrypted */
    struct buffer outgoing; /* for the socket */
    size_t written;         /* of that */

    bool reading;   /* so that a handler's close must leave the freeing to the reader */
    bool flush_due; /* `writable` will fire */
    bool blocked;   /* and only when the socket has room */
    bool trim_due;
    bool greeted;
};

static struct stream *stream_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct stream, connection);
}

static bool is_alive(const struct stream *stream)
{
    return stream->state == STREAM_OPENING || stream->state == STREAM_OPEN;
}

/* Returns false if the socket is full. */
static bool write_out(struct stream *stream)
{
    struct buffer *outgoing = &stream->outgoing;
    size_t size = outgoing->size - stream->written;
    ssize_t sent;

    if (size == 0 || stream->fd < 0)
        return true;
    sent = send(stream->fd, outgoing->data + stream->written, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN)
        return false;
    if (sent < 0) {
        /* The reader reports the end, after the messages that have already arrived. */
        shutdown(stream->fd, SHUT_RDWR);
        sent = (ssize_t)size;
    }
    stream->written += (size_t)sent;
    if (stream->written >= outgoing->size - stream->written) {
        buffer_consume(outgoing, stream->written);
        stream->written = 0;
    }
    return outgoing->size == 0;
}

static void release_socket(struct stream *stream)
{
    loop_fn *abandoned = stream->abandoned;

    stream->abandoned = NULL;
    if (abandoned != NULL)
        abandoned(stream->abandoned_arg);
    if (stream->fd < 0)
        return;
    write_out(stream);
    event_free(stream->readable);
    event_free(stream->writable);
    close(stream->fd);
    stream->fd = -1;
}

void stream_fail(struct stream *stream, const struct error *why)
{
    if (!is_alive(stream))
        return;
    stream->failure = xmemdup(why, sizeof *why);
    if (stream->state == STREAM_OPEN)
        error_prefix(stream->failure, "lost the connection to %s", stream->peer);
    else if (stream->role == TLS_CLIENT)
        error_prefix(stream->failure, "cannot connect to %s", stream->peer);
    else
        error_prefix(stream->failure, "turned away %s", stream->peer);
    stream->state = STREAM_FAILED;
    release_socket(stream);
    timer_start(stream->timer, 0);
}

static void fail_with(struct stream *stream, enum error_code code, const char *cause)
{
    struct error why;

    error_set(&why, code, "%s", cause);
    stream_fail(stream, &why);
}

static void seal(struct stream *stream, skink_bytes plaintext)
{
    struct error why;

    if (stream->state == STREAM_OPEN && plaintext.len > 0 &&
        tls_write(stream->tls, plaintext, &why) != 0)
        stream_fail(stream, &why);
}

static void seal_gathered(struct stream *stream)
{
    if (stream->state == STREAM_OPEN) {
        seal(stream, buffer_bytes(&stream->gathered));
        stream->gathered.size = 0;
    }
}

static void plan_trim(struct stream *stream)
{
    if (stream->state == STREAM_OPEN && !stream->trim_due &&
        (stream->received.capacity > KEPT_BUFFER_BYTES ||
         stream->gathered.capacity > KEPT_BUFFER_BYTES ||
         stream->outgoing.capacity > KEPT_BUFFER_BYTES)) {
        stream->trim_due = true;
        timer_start(stream->timer, TRIM_DELAY_MS);
    }
}

static void trim(struct stream *stream)
{
    struct buffer *buffers[] = {&stream->received, &stream->gathered, &stream->outgoing};

    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i]->size == 0)
            buffer_free(buffers[i]);
    stream->trim_due = false;
    plan_trim(stream);
}

static void flush(struct stream *stream)
{
    seal_gathered(stream);
    if (!write_out(stream)) {
        stream->flush_due = stream->blocked = true;
        event_add(stream->writable, NULL);
    }
    plan_trim(stream);
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
    struct stream *stream = arg;

    (void)fd, (void)what;
    stream->flush_due = stream->blocked = false;
    flush(stream);
}

static void plan_flush(struct stream *stream)
{
    if (stream->fd >= 0 && !stream->flush_due) {
        stream->flush_due = true;
        event_active(stream->writable, EV_WRITE, 0);
    }
}

static void queue(struct stream *stream, skink_bytes part)
{
    if (stream->state == STREAM_OPEN && stream->commons == NULL) {
        buffer_append(&stream->outgoing, part.ptr, part.len);
    } else if (stream->state == STREAM_OPEN && part.len >= DIRECT_PART_BYTES) {
        seal_gathered(stream);
        seal(stream, part);
    } else {
        if (stream->gathered.size + part.len > TLS_RECORD_BYTES)
            seal_gathered(stream);
        buffer_append(&stream->gathered, part.ptr, part.len);
    }
}

void stream_send(struct connection *connection, uint32_t kind, const skink_bytes *parts,
                 size_t count)
{
    struct stream *stream = stream_of(connection);
    size_t backlog = stream->outgoing.size - stream->written + stream->gathered.size;
    struct frame_header header;
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].len;
    if (size > LIMIT_FRAME_BYTES)
        fail_with(stream, ERROR_LIMIT, "a message for it is over the size limit");
    else if (!connection->paced && backlog + size > LIMIT_BACKLOG_BYTES)
        fail_with(stream, ERROR_LIMIT, "it does not read what is sent to it");
    if (!is_alive(stream))
        return;
    header = (struct frame_header){htole32((uint32_t)size), htole32(kind)};
    queue(stream, bytes_of(&header, sizeof header));
    for (size_t i = 0; i < count; i++)
        queue(stream, parts[i]);
    if (!stream->blocked && backlog + size >= EAGER_WRITE_BYTES)
        flush(stream);
    plan_flush(stream);
}

static void hand_over(struct stream *stream, uint32_t kind, size_t start, size_t size)
{
    struct buffer whole = stream->received;

    stream->received = (struct buffer){0};
    buffer_reserve(&stream->received,
                   (size < NEXT_BUFFER_BYTES_MOST ? size : 0) + 2 * TLS_RECORD_BYTES);
    buffer_append(&stream->received, whole.data + start + size, whole.size - start - size);
    whole.size = start + size;
    stream->connection.handlers->received_whole(stream->connection.arg, kind, whole, start);
}

static void deliver(struct stream *stream)
{
    struct buffer *received = &stream->received;
    struct frame_header header;
    size_t at = 0;

    while (stream->state == STREAM_OPEN && received->size - at >= sizeof header) {
        size_t size;

        memcpy(&header, received->data + at, sizeof header);
        size = le32toh(header.size);
        if (size > LIMIT_FRAME_BYTES)
            fail_with(stream, ERROR_LIMIT, "it sent a message over the size limit");
        if (size > LIMIT_FRAME_BYTES || size > received->size - at - sizeof header)
            break;
        if (size >= WHOLE_FRAME_BYTES && stream->connection.handlers->received_whole != NULL) {
            hand_over(stream, le32toh(header.kind), at + sizeof header, size);
            at = 0;
            continue;
        }
        stream->connection.handlers->received(stream->connection.arg, le32toh(header.kind),
                                              bytes_of(received->data + at + sizeof header, size));
        at += sizeof header + size;
    }
    /* What remains is less than one record or one plain read. */
    buffer_consume(received, at);
}

static void set_open(struct stream *stream)
{
    stream->state = STREAM_OPEN;
    timer_stop(stream->timer);
}

static void unseal(struct stream *stream, skink_bytes input)
{
    enum tls_step step = TLS_RECEIVED;
    struct error why;

    if (stream->tls == NULL)
        stream->tls = tls_new(stream->commons->tls, TLS_SERVER, &stream->outgoing);
    while (step != TLS_STARVED && is_alive(stream)) {
        step = tls_advance(stream->tls, &input, &stream->received, &why);
        if (step == TLS_FAILED) {
            stream_fail(stream, &why);
        } else if (step == TLS_RECEIVED) {
            deliver(stream);
        } else if (step == TLS_OPENED) {
            set_open(stream);
            if (stream->connection.handlers->opened != NULL)
                stream->connection.handlers->opened(stream->connection.arg);
        }
    }
    if (stream->outgoing.size > 0 || stream->gathered.size > 0) {
        stream->greeted = true;
        plan_flush(stream);
    }
}

static void read_in(struct stream *stream)
{
    bool plain = stream->commons == NULL;
    uint8_t *space =
        plain ? buffer_reserve(&stream->received, PLAIN_READ_BYTES) : stream->commons->ciphertext;
    ssize_t size = recv(stream->fd, space, plain ? PLAIN_READ_BYTES : STREAM_READ_BYTES, 0);
    char text[128];

    if (size == 0) {
        fail_with(stream, ERROR_UNAVAILABLE, "the peer closed it");
    } else if (size < 0) {
        if (errno != EAGAIN)
            fail_with(stream, ERROR_UNAVAILABLE, strerror_r(errno, text, sizeof text));
    } else if (plain) {
        stream->received.size += (size_t)size;
        deliver(stream);
    } else {
        unseal(stream, bytes_of(space, (size_t)size));
    }
}

static void destroy(struct stream *stream)
{
    tls_free(stream->tls);
    timer_free(stream->timer);
    buffer_free(&stream->received);
    buffer_free(&stream->gathered);
    buffer_free(&stream->outgoing);
    free(stream->failure);
    free(stream->peer);
    free(stream);
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
    struct stream *stream = arg;

    (void)fd, (void)what;
    stream->reading = true;
    read_in(stream);
    stream->reading = false;
    if (stream->state == STREAM_CLOSED)
        destroy(stream);
    else
        plan_trim(stream);
}

static void on_timer(void *arg)
{
    struct stream *stream = arg;

    if (stream->state == STREAM_OPENING) {
        fail_with(stream, ERROR_UNAVAILABLE, "it did not answer in time");
    } else if (stream->state == STREAM_OPEN) {
        trim(stream);
    } else {
        struct error why = *stream->failure;

        stream->connection.handlers->lost(stream->connection.arg, &why);
    }
}

void stream_close(struct connection *connection)
{
    struct stream *stream = stream_of(connection);

    seal_gathered(stream);
    stream->state = STREAM_CLOSED;
    release_socket(stream);
    if (!stream->reading)
        destroy(stream);
}

struct stream *stream_new(struct net *net, struct loop *loop, const char *peer)
{
    struct stream *stream = NEW(struct stream);

    *stream = (struct stream){.connection.net = net, .loop = loop, .peer = xstrdup(peer), .fd = -1};
    stream->timer = timer_new(loop, on_timer, stream);
    timer_start(stream->timer, LIMIT_STRANGER_MS);
    return stream;
}

struct connection *stream_connection(struct stream *stream)
{
    return &stream->connection;
}

bool stream_is_greeted(const struct stream *stream)
{
    return stream->greeted;
}

void stream_await(struct stream *stream, loop_fn *abandoned, void *arg)
{
    stream->abandoned = abandoned;
    stream->abandoned_arg = arg;
}

static void attach(struct stream *stream, int fd)
{
    struct event_base *base = event_loop_base(stream->loop);

    CHECK(stream->state == STREAM_OPENING && stream->fd < 0);
    stream->abandoned = NULL;
    stream->fd = fd;
    stream->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, stream);
    stream->writable = event_new(base, fd, EV_WRITE, on_writable, stream);
    CHECK(stream->readable != NULL && stream->writable != NULL);
    if (event_add(stream->readable, NULL) != 0)
        fail_with(stream, ERROR_UNAVAILABLE, "its socket cannot be watched");
}

void stream_start_tls(struct stream *stream, int fd, const struct stream_commons *commons,
                      enum tls_role role, skink_bytes preamble)
{
    stream->commons = commons;
    stream->role = role;
    attach(stream, fd);
    buffer_append(&stream->outgoing, preamble.ptr, preamble.len);
    if (role == TLS_CLIENT) {
        stream->tls = tls_new(commons->tls, TLS_CLIENT, &stream->outgoing);
        unseal(stream, bytes_of(NULL, 0));
    }
}

void stream_start_plain(struct stream *stream, int fd)
{
    attach(stream, fd);
    if (is_alive(stream))
        set_open(stream);
}
