/* Hosts and HOST:PORT addresses as text. An IPv6 host has brackets only inside an address. */
#ifndef SKINK_NET_ADDRESS_H
#define SKINK_NET_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct addrinfo;

/* Both results are for the caller to free. The second is the host. */
char *address_join(const char *host, uint16_t port);
char *address_split(const char *address, uint16_t *port, struct error *error);

/* Both judge the text alone: "localhost" is loopback, and no other name is either. */
bool address_is_loopback(const char *host);
bool address_is_ipv6(const char *host);

/* Stream addresses for freeaddrinfo. With a name, this may block. */
struct addrinfo *address_resolve(const char *host, uint16_t port, struct error *error);

/* The same without blocking, for an IP address or "localhost"; NULL for any other host. */
struct addrinfo *address_resolve_at_once(const char *host, uint16_t port);

/* Whether the host resolves to loopback or to an address of this machine. This may block. */
bool address_is_own(const char *host);

/* This machine's IP address on the route to `host`, for the caller to free. Sends no packet. */
char *address_towards(const char *host, struct error *error);

#endif
