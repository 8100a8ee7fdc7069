/*
 * Frames on one socket, with or without TLS: the connection behind tcp.h.
 *
 * What is sent during one turn of the loop leaves in one system call at the end of that turn. Small
 * parts are gathered into one TLS record, and large ones are encrypted from where they lie. A
 * message that arrives is handed over in the buffer into which it was decrypted.
 */
#ifndef SKINK_NET_STREAM_H
#define SKINK_NET_STREAM_H

#include "net/tls.h"

/* What one read may bring: two frames of records, which still fit the cache. */
enum { STREAM_READ_BYTES = 256 << 10 };

/* What the streams of one net have in common. */
struct stream_commons {
    struct tls_context *tls;
    uint8_t *ciphertext; /* STREAM_READ_BYTES; nothing stays in it between two reads */
};

struct stream;

/* It takes messages at once, and is lost unless it opens in time. `peer` is for messages. */
struct stream *stream_new(struct net *net, struct loop *loop, const char *peer);
struct connection *stream_connection(struct stream *stream);

/* Until the stream starts: `abandoned` runs if it fails or is closed, inside the call that does. */
void stream_await(struct stream *stream, loop_fn *abandoned, void *arg);

/* Both take a connected, non-blocking socket. The preamble goes out first, in the clear. */
void stream_start_tls(struct stream *stream, int fd, const struct stream_commons *commons,
                      enum tls_role role, skink_bytes preamble);
void stream_start_plain(struct stream *stream, int fd);

/* Whether a server has had a good first message, so that one more from the client opens it. */
bool stream_is_greeted(const struct stream *stream);

/* Closes the socket; `lost` follows from the loop. Only the first failure counts. */
void stream_fail(struct stream *stream, const struct error *why);

/* For struct net_ops. */
void stream_send(struct connection *connection, uint32_t kind, const skink_bytes *parts,
                 size_t count);
void stream_close(struct connection *connection);

#endif
