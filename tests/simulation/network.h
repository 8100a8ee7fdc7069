/*
 * net/net.h in memory, after TCP's fashion: a cut delays what is sent until it heals, a dead
 * process resets its connections, and a port with no listener refuses. Machine N is host "mN".
 */
#ifndef SKINK_TESTS_SIMULATION_NETWORK_H
#define SKINK_TESTS_SIMULATION_NETWORK_H

#include "net/net.h"
#include "tests/simulation/world.h"

struct sim_network {
    struct sim_world *world;
    struct sim_listener *listeners;
    uint16_t ports_given;

    /* If set, the next message of that kind is lost, and its connection with it. */
    bool will_drop;
    uint32_t kind_to_drop;

    uint64_t messages;
    uint64_t bytes;
};

/* One process's. */
struct sim_net {
    struct net net;
    struct sim_network *network;
    struct sim_process *process;
    size_t open_connections;
};

struct sim_net *sim_net_new(struct sim_network *network, struct sim_process *process);

#endif
