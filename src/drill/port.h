/* TCP ports for servers that must come back at the same address after they were killed. */
#ifndef SKINK_DRILL_PORT_H
#define SKINK_DRILL_PORT_H

#include "base/buffer.h"

/* All zeroes is none. */
struct port {
    uint16_t number;
    int claim;
};

/*
 * Finds a free port below the range that the kernel gives to outgoing connections. Until it is
 * released, no other caller in this network namespace gets it.
 */
int port_reserve(struct port *port, struct error *error);
void port_release(struct port *port);

/* A connected socket, or -1. Calls on it block, but give up after a second of silence. */
int port_connect(const char *host, uint16_t number);

/* Sends `question` to HOST:PORT, and appends all that comes back until the peer closes. */
void port_ask(const char *address, const char *question, struct buffer *answer);

#endif
