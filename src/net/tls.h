/*
 * TLS 1.3 with a pre-shared key and an ephemeral key exchange, between buffers. It touches no
 * socket, so that its caller can move many records with one system call.
 */
#ifndef SKINK_NET_TLS_H
#define SKINK_NET_TLS_H

#include "net/tcp.h"

enum { TLS_RECORD_BYTES = 16 << 10 };

enum tls_role { TLS_CLIENT, TLS_SERVER };

enum tls_step {
    TLS_FAILED = -1,
    TLS_STARVED,  /* all input is used up */
    TLS_OPENED,   /* the peer has proved the key; comes once, before any plaintext */
    TLS_RECEIVED, /* a record's plaintext has been appended */
};

struct tls_context;
struct tls;

struct tls_context *tls_context_new(const struct internal_key *key, struct error *error);

/* Takes NULL. Its sessions go first. */
void tls_context_free(struct tls_context *context);

/* Whatever has to go to the peer is appended to `output`, also an alert after a failure. */
struct tls *tls_new(struct tls_context *context, enum tls_role role, struct buffer *output);
void tls_free(struct tls *tls);

/*
 * Takes bytes from the peer off *input. Call it until it starves; a client also calls it once with
 * no input, to begin. A peer without the key is ERROR_DENIED.
 */
enum tls_step tls_advance(struct tls *tls, skink_bytes *input, struct buffer *plaintext,
                          struct error *error);

/* Only after TLS_OPENED. */
int tls_write(struct tls *tls, skink_bytes plaintext, struct error *error);

#endif
