/* The TCP connection of the socket source or sink, and its count of retries. */
#ifndef SKINK_CONNECTORS_SOCKET_CLIENT_H
#define SKINK_CONNECTORS_SOCKET_CLIENT_H

#include "graph/specs.h"
#include "task/task.h"

/* All zeroes is a client that is not connected. */
struct socket_client {
    struct op *op;
    socket_spec spec;
    const char *address; /* for messages */
    int fd;              /* non-blocking */
    bool connected;
    bool has_connected;
    int64_t retried;
    int64_t retry_ns; /* when to connect again */
};

void socket_client_prepare(struct socket_client *client, struct op *op);

/* Waits in the middle of a step. A failure is dealt with as by socket_client_lose. */
bool socket_client_connect(struct socket_client *client);

/*
 * Disconnects, and sets the time of the retry. With none left it returns false, and fails the task
 * unless `why` is NULL.
 */
bool socket_client_lose(struct socket_client *client, struct error *why);

void socket_client_close(struct socket_client *client);

#endif
