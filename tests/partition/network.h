/*
 * Machines as network namespaces, each joined by a cable of its own to a router that can drop
 * packets. The test's process is the router. Nothing here has a way to any other network.
 */
#ifndef SKINK_TESTS_PARTITION_NETWORK_H
#define SKINK_TESTS_PARTITION_NETWORK_H

#include "tests/support/scene.h"

struct network {
    struct scene *scene;
    int router; /* its namespace */
    size_t machine_count;
};

struct machine {
    struct network *network;
    int namespace;
    const char *host;
};

/*
 * A group set-up for cmocka. It moves the process into network and mount namespaces of its own, by
 * way of a user namespace if it lacks the privilege, and fails if the system allows neither.
 */
int network_isolate(void **state);

struct network *network_new(struct scene *scene);
struct machine *network_add_machine(struct network *network);

/* Sockets and processes that are made between these two calls are the machine's. */
void machine_enter(const struct machine *machine);
void machine_leave(const struct machine *machine);

/* Packets vanish, and nobody is told: in one direction, or in both. */
void network_drop(const struct machine *from, const struct machine *to);
void network_cut(const struct machine *one, const struct machine *other);
void network_heal(struct network *network);

#endif
