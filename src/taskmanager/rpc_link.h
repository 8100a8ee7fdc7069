/*
 * A connection between daemons, with decoded messages and a heartbeat. An accepted link lasts as
 * long as its connection; a dialled one connects again and again until it is closed.
 */
#ifndef SKINK_TASKMANAGER_RPC_LINK_H
#define SKINK_TASKMANAGER_RPC_LINK_H

#include "base/loop.h"
#include "config/config.h"
#include "net/net.h"
#include "taskmanager/rpc.h"

struct rpc_link;

/* Each may be NULL, and may close the link. */
struct rpc_link_handlers {
    /* A dialled link has a new connection. */
    void (*opened)(void *arg);

    void (*received)(void *arg, const struct rpc_message *message);

    /* A connection has ended, or an attempt has failed. Silence ends an accepted link. */
    void (*lost)(void *arg, const struct error *why);

    /* For a dialled link, rpc_link_is_silent has changed. */
    void (*silence_changed)(void *arg);
};

struct rpc_link *rpc_link_accept_taking(struct loop *loop, const struct config *config,
                                        struct connection *connection,
                                        const struct rpc_link_handlers *handlers, void *arg);
struct rpc_link *rpc_link_dial(struct loop *loop, const struct config *config, struct net *net,
                               const char *address, const struct rpc_link_handlers *handlers,
                               void *arg);

void rpc_link_set_handlers(struct rpc_link *link, const struct rpc_link_handlers *handlers,
                           void *arg);

/* With no open connection, this does nothing. */
void rpc_link_send(struct rpc_link *link, const struct rpc_message *message);

/* Whether nothing was heard for heartbeat.timeout, on any connection. */
bool rpc_link_is_silent(const struct rpc_link *link);
int64_t rpc_link_silent_ms(const struct rpc_link *link);

/* Takes NULL. */
void rpc_link_close(struct rpc_link *link);

#endif
