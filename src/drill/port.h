/* TCP ports for servers that must come back at the same address after they were killed. */
#ifndef SKINK_DRILL_PORT_H
#define SKINK_DRILL_PORT_H

#include <stdint.h>

#include "base/error.h"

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

/* A blocking socket that is connected to an IPv4 address, or -1. No call on it waits over 1 s. */
int port_connect(const char *host, uint16_t number);

#endif
