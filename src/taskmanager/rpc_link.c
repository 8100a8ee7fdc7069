#include "taskmanager/rpc_link.h"

#include <inttypes.h>

#include "taskmanager/heartbeat.h"

enum {
    REDIAL_FIRST_MS = 1,
    REDIAL_MAX_MS = 250,

    /* In heartbeat timeouts. A leader that was only paused should find its connections whole. */
    DIALLED_PATIENCE = 4,
};

struct rpc_link {
    const struct rpc_link_handlers *handlers;
    void *arg;
    struct connection *connection;
    bool open;
    bool silent;
    struct heartbeat heartbeat;

    /* Of a dialled one. */
    struct net *net;
    char *address;
    struct timer *redial;
    int64_t redial_ms;
};

static void on_lost(void *arg, const struct error *why)
{
    struct rpc_link *link = arg;
    struct error kept = *why;

    connection_close(link->connection);
    link->connection = NULL;
    link->open = false;
    if (link->redial != NULL) {
        timer_start(link->redial, link->redial_ms);
        link->redial_ms = link->redial_ms * 2 < REDIAL_MAX_MS ? link->redial_ms * 2 : REDIAL_MAX_MS;
    }
    if (link->handlers->lost != NULL)
        link->handlers->lost(link->arg, &kept);
}

static void on_opened(void *arg)
{
    struct rpc_link *link = arg;

    link->open = true;
    link->heartbeat.silent_ms = 0;
    if (link->handlers->opened != NULL)
        link->handlers->opened(link->arg);
}

static void deliver(struct rpc_link *link, enum rpc_kind kind, skink_bytes body)
{
    struct rpc_message message;
    struct arena arena = {0};
    struct error error;

    if (rpc_decode(kind, body, &arena, &message, &error) != 0) {
        error_prefix(&error, "the peer sent a faulty message");
        on_lost(link, &error);
    } else if (link->handlers->received != NULL) {
        link->handlers->received(link->arg, &message);
    }
    arena_free(&arena);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct rpc_link *link = arg;

    link->heartbeat.silent_ms = 0;
    if (kind == RPC_PING)
        rpc_link_send(link,
                      RPC(RPC_PONG)); /* so that the two ends need not agree on the interval */
    else if (kind == RPC_PONG)
        link->redial_ms = REDIAL_FIRST_MS;
    else if (kind < RPC_KIND_COUNT)
        deliver(link, kind, body);
}

static const struct connection_handlers connection_handlers = {
    .opened = on_opened, .received = on_received, .lost = on_lost};

static void on_beat(void *arg)
{
    struct rpc_link *link = arg;
    int64_t patience_ms = link->heartbeat.timeout_ms * (link->net != NULL ? DIALLED_PATIENCE : 1);
    bool silent = heartbeat_timed_out(&link->heartbeat);
    struct error error;

    if (link->open && link->heartbeat.silent_ms > patience_ms) {
        error_set(&error, ERROR_UNAVAILABLE, "no heartbeat for %" PRId64 " ms", patience_ms);
        on_lost(link, &error);
        return;
    }
    /* Falling silent in turn tells a peer whose messages are lost in one direction only. */
    if (!silent)
        rpc_link_send(link, RPC(RPC_PING));
    if (link->silent != silent) {
        link->silent = silent;
        if (link->handlers->silence_changed != NULL)
            link->handlers->silence_changed(link->arg);
    }
}

static struct rpc_link *rpc_link_new(struct loop *loop, const struct config *config,
                                     const struct rpc_link_handlers *handlers, void *arg)
{
    struct rpc_link *link = NEW(struct rpc_link);

    rpc_link_set_handlers(link, handlers, arg);
    heartbeat_start(&link->heartbeat, loop, config, on_beat, link);
    link->heartbeat.is_lasting = true;
    return link;
}

struct rpc_link *rpc_link_accept_taking(struct loop *loop, const struct config *config,
                                        struct connection *connection,
                                        const struct rpc_link_handlers *handlers, void *arg)
{
    struct rpc_link *link = rpc_link_new(loop, config, handlers, arg);

    link->connection = connection;
    link->open = true;
    connection->handlers = &connection_handlers;
    connection->arg = link;
    return link;
}

static void dial(void *arg)
{
    struct rpc_link *link = arg;

    link->connection = net_connect(link->net, link->address, &connection_handlers, link);
}

struct rpc_link *rpc_link_dial(struct loop *loop, const struct config *config, struct net *net,
                               const char *address, const struct rpc_link_handlers *handlers,
                               void *arg)
{
    struct rpc_link *link = rpc_link_new(loop, config, handlers, arg);

    link->net = net;
    link->address = xstrdup(address);
    link->redial = timer_new(loop, dial, link);
    link->redial_ms = REDIAL_FIRST_MS;
    dial(link);
    return link;
}

void rpc_link_set_handlers(struct rpc_link *link, const struct rpc_link_handlers *handlers,
                           void *arg)
{
    link->handlers = handlers;
    link->arg = arg;
}

void rpc_link_send(struct rpc_link *link, const struct rpc_message *message)
{
    struct buffer body = {0};

    if (!link->open)
        return;
    rpc_encode(message, &body);
    connection_send_parts(link->connection, message->kind, &(skink_bytes){body.data, body.size}, 1);
    buffer_free(&body);
}

bool rpc_link_is_silent(const struct rpc_link *link)
{
    return link->silent;
}

int64_t rpc_link_silent_ms(const struct rpc_link *link)
{
    return link->heartbeat.silent_ms;
}

void rpc_link_close(struct rpc_link *link)
{
    if (link == NULL)
        return;
    connection_close(link->connection);
    heartbeat_stop(&link->heartbeat);
    timer_free(link->redial);
    free(link->address);
    free(link);
}
