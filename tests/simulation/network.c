#include "tests/simulation/network.h"

#include <utlist.h>

enum { LATENCY_MAX_MS = 2, RETRANSMIT_MAX_MS = 1000, OPEN_TIMEOUT_MS = 10000, FIRST_PORT = 30000 };

enum packet_type { PACKET_KNOCK, PACKET_OPENED, PACKET_REFUSED, PACKET_MESSAGE, PACKET_RESET };

struct packet {
    enum packet_type type;
    uint32_t kind;
    skink_bytes body;
    int64_t arrives_ms;
    struct packet *prev, *next;
};

struct endpoint {
    struct connection connection;
    struct sim_network *network;
    struct sim_net *net; /* NULL until it is accepted */
    int machine;
    uint16_t port; /* of the end that is called */
    struct endpoint *peer;
    struct packet *inbox;
    struct sim_event delivery;
    bool opened, lost, closed;
};

struct sim_listener {
    struct listener listener;
    struct sim_net *net;
    listener_accept_fn *accept;
    void *arg;
    struct sim_listener *next;
};

static struct sim_net *net_of(struct net *net)
{
    return CONTAINER_OF(net, struct sim_net, net);
}

static void post_packet(struct endpoint *to, enum packet_type type, uint32_t kind, skink_bytes body)
{
    struct sim_world *world = to->network->world;
    struct packet *packet = SIM_NEW(world, struct packet);
    int64_t latency_ms = sim_between(world, 0, LATENCY_MAX_MS);

    *packet = (struct packet){
        .type = type, .kind = kind, .body = body, .arrives_ms = world->now_ms + latency_ms};
    if (to->inbox == NULL)
        sim_schedule(world, &to->delivery, latency_ms);
    DL_APPEND(to->inbox, packet);
}

static void post_signal(struct endpoint *to, enum packet_type type)
{
    post_packet(to, type, 0, (skink_bytes){0});
}

static void lose(struct endpoint *endpoint, enum error_code code, const char *why)
{
    struct error error;

    if (endpoint->lost || endpoint->closed)
        return;
    endpoint->lost = true;
    error_set(&error, code, "%s", why);
    endpoint->connection.handlers->lost(endpoint->connection.arg, &error);
}

static struct sim_listener *listener_for(const struct endpoint *endpoint)
{
    struct sim_listener *at;

    LL_FOREACH (endpoint->network->listeners, at)
        if (at->net->process->machine == endpoint->machine && at->listener.port == endpoint->port)
            break;
    return at;
}

static void attach(struct endpoint *endpoint, struct sim_net *net)
{
    endpoint->net = net;
    endpoint->connection.net = &net->net;
    endpoint->delivery.owner = net->process;
    net->open_connections++;
}

static void answer_knock(struct endpoint *endpoint)
{
    struct sim_listener *listener = listener_for(endpoint);

    if (listener == NULL) {
        endpoint->closed = true;
        post_signal(endpoint->peer, PACKET_REFUSED);
        return;
    }
    attach(endpoint, listener->net);
    post_signal(endpoint->peer, PACKET_OPENED);
    listener->accept(listener->arg, &endpoint->connection);
}

static void hand_over(struct endpoint *endpoint, const struct packet *packet)
{
    struct connection *connection = &endpoint->connection;
    void *borrowed;

    switch (packet->type) {
    case PACKET_KNOCK:
        answer_knock(endpoint);
        break;
    case PACKET_OPENED:
        endpoint->opened = true;
        connection->handlers->opened(connection->arg);
        break;
    case PACKET_REFUSED:
        lose(endpoint, ERROR_REFUSED, "connection refused");
        break;
    case PACKET_RESET:
        lose(endpoint, ERROR_UNAVAILABLE, "connection reset");
        break;
    case PACKET_MESSAGE:
        borrowed = xmemdup(packet->body.ptr, packet->body.len);
        connection->handlers->received(connection->arg, packet->kind,
                                       bytes_of(borrowed, packet->body.len));
        free(borrowed);
        break;
    }
}

static int64_t delay_of_first(const struct endpoint *endpoint)
{
    struct sim_world *world = endpoint->network->world;
    int64_t cut_ms = sim_cut_remaining_ms(world, endpoint->peer->machine, endpoint->machine);
    const struct sim_listener *listener = endpoint->net == NULL ? listener_for(endpoint) : NULL;

    if (cut_ms > 0)
        return cut_ms + sim_between(world, 0, RETRANSMIT_MAX_MS);
    return listener != NULL ? listener->net->process->paused_until_ms - world->now_ms : 0;
}

static void deliver(void *arg)
{
    struct endpoint *endpoint = arg;
    struct sim_world *world = endpoint->network->world;
    struct packet *packet = endpoint->inbox;
    int64_t delay_ms;

    if (endpoint->closed || endpoint->lost || packet == NULL)
        return;
    delay_ms = delay_of_first(endpoint);
    if (delay_ms > 0) {
        sim_schedule(world, &endpoint->delivery, delay_ms);
        return;
    }
    DL_DELETE(endpoint->inbox, packet);
    hand_over(endpoint, packet);
    if (endpoint->inbox != NULL)
        sim_schedule(world, &endpoint->delivery, endpoint->inbox->arrives_ms - world->now_ms);
}

static void on_open_timeout(void *arg)
{
    struct endpoint *endpoint = arg;

    if (!endpoint->opened)
        lose(endpoint, ERROR_UNAVAILABLE, "no answer");
}

static struct endpoint *endpoint_new(struct sim_network *network, int machine)
{
    struct endpoint *endpoint = SIM_NEW(network->world, struct endpoint);

    *endpoint = (struct endpoint){
        .network = network, .machine = machine, .delivery = {.fire = deliver, .arg = endpoint}};
    return endpoint;
}

static struct connection *sim_connect(struct net *base, const char *address)
{
    struct sim_net *net = net_of(base);
    char *colon;
    struct endpoint *near = endpoint_new(net->network, net->process->machine);
    struct endpoint *far = endpoint_new(net->network, (int)strtol(address + 1, &colon, 10));

    CHECK(address[0] == 'm' && *colon == ':');
    far->port = (uint16_t)strtol(colon + 1, NULL, 10);
    near->peer = far;
    far->peer = near;
    attach(near, net);
    post_signal(far, PACKET_KNOCK);
    sim_after(net->network->world, net->process, OPEN_TIMEOUT_MS, on_open_timeout, near);
    return &near->connection;
}

static void sim_send(struct connection *connection, uint32_t kind, const skink_bytes *parts,
                     size_t count)
{
    struct endpoint *endpoint = CONTAINER_OF(connection, struct endpoint, connection);
    struct sim_network *network = endpoint->network;
    skink_str body;

    CHECK(!endpoint->closed && count == 1);
    if (endpoint->lost || endpoint->net->process->dead)
        return;
    if (network->will_drop && kind == network->kind_to_drop) {
        network->will_drop = false;
        post_signal(endpoint->peer, PACKET_RESET);
        post_signal(endpoint, PACKET_RESET);
        return;
    }
    body = arena_str(&network->world->arena, (skink_str){(const char *)parts->ptr, parts->len});
    post_packet(endpoint->peer, PACKET_MESSAGE, kind, bytes_of(body.ptr, body.len));
    network->messages++;
    network->bytes += body.len;
}

/* What a killed process had sent last may never have left it. */
static void lose_tail(struct endpoint *peer)
{
    struct packet *packet;

    DL_FOREACH (peer->inbox, packet)
        if (packet->type == PACKET_MESSAGE && sim_one_in(peer->network->world, 2))
            packet->type = PACKET_RESET;
}

static void sim_close(struct connection *connection)
{
    struct endpoint *endpoint = CONTAINER_OF(connection, struct endpoint, connection);
    struct endpoint *peer = endpoint->peer;

    CHECK(!endpoint->closed);
    endpoint->closed = true;
    endpoint->net->open_connections--;
    if (endpoint->net->process->dead)
        lose_tail(peer);
    post_signal(peer, PACKET_RESET);
}

static struct listener *sim_listen(struct net *base, const char *host, uint16_t port,
                                   listener_accept_fn *accept, void *arg, struct error *error)
{
    struct sim_net *net = net_of(base);
    struct sim_listener *listener = SIM_NEW(net->network->world, struct sim_listener);

    (void)host, (void)error;
    if (port == 0)
        port = (uint16_t)(FIRST_PORT + net->network->ports_given++);
    *listener = (struct sim_listener){{base, port}, net, accept, arg, NULL};
    LL_PREPEND(net->network->listeners, listener);
    return &listener->listener;
}

static void sim_unlisten(struct listener *base)
{
    struct sim_listener *listener = CONTAINER_OF(base, struct sim_listener, listener);

    LL_DELETE(listener->net->network->listeners, listener);
}

struct sim_net *sim_net_new(struct sim_network *network, struct sim_process *process)
{
    static const struct net_ops ops = {sim_listen, sim_unlisten, sim_connect, sim_send, sim_close};
    struct sim_net *net = SIM_NEW(network->world, struct sim_net);

    *net = (struct sim_net){.net.ops = &ops, .network = network, .process = process};
    return net;
}
