/* A listening TCP socket on an event loop. */
#ifndef SKINK_NET_ACCEPTOR_H
#define SKINK_NET_ACCEPTOR_H

#include "base/error.h"
#include "base/loop.h"

struct acceptor;

/* Takes a non-blocking socket that closes on exec. It must not free the acceptor. */
typedef void acceptor_fn(void *arg, int fd);

/* Port 0 takes any free one. Looking up a host name blocks, so this is for a process's start. */
struct acceptor *acceptor_new(struct loop *loop, const char *host, uint16_t port,
                              acceptor_fn *accepted, void *arg, struct error *error);
uint16_t acceptor_port(const struct acceptor *acceptor);

/* Takes NULL. */
void acceptor_free(struct acceptor *acceptor);

#endif
