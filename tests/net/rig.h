/* Two ends of the real network on one loop, and raw sockets with which to play a faulty peer. */
#ifndef SKINK_TESTS_NET_RIG_H
#define SKINK_TESTS_NET_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/event_loop.h"
#include "net/tcp.h"

/* The owner of a connection. It keeps all that arrives, as frames in the order of the host. */
struct end {
    struct connection *connection;
    bool opened, lost;
    bool close_on_message;
    struct error why;
    size_t messages;
    struct buffer transcript;
};

struct rig {
    struct loop *loop;
    struct internal_key key;
    struct net *net;
    struct listener *listener;
    char *address;
    struct end client, server; /* the latter takes the next connection that is accepted */
};

extern const struct connection_handlers end_handlers;

int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

void rig_turn(struct rig *rig);

/* Fails the test if the wait has taken too long. */
void rig_turn_since(struct rig *rig, int64_t began_ms);

#define RIG_AWAIT(rig, condition)                                    \
    for (int64_t began_ms = loop_now_ms((rig)->loop); !(condition);) \
    rig_turn_since(rig, began_ms)

void rig_accept(void *end, struct connection *connection);
void rig_dial(struct rig *rig, const char *address);

/* Connects the client to the server, and waits until both know. */
void rig_connect(struct rig *rig);

/* Blocking sockets on loopback. */
int raw_connect(uint16_t port);
int raw_bind(uint16_t *port);

/* Discards what has arrived, and tells whether the peer has closed. */
bool raw_is_closed(int fd);

void transcript_note(struct buffer *transcript, uint32_t kind, skink_bytes body);

#endif
