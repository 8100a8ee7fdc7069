#include "task/peers.h"

#include <stdio.h>

#include "net/tcp.h"

enum { PEER_WELCOME = PEER_HELLO + 1, PEER_PARCEL, PEER_TRIGGER, PEER_PING };

enum {
    /* The other worker may still be starting, or fetching the job. */
    RETRY_FIRST_MS = 1,
    RETRY_MOST_MS = 100,

    /* Counted in ticks of this loop, so that a pause of our own is not taken for the peer's. */
    TICK_MS = 2000,
    CONNECT_TICKS_MOST = 15,
    SILENT_TICKS_MOST = 4,
};

struct peer {
    struct peers *peers;
    uint32_t index;
    struct buffer channels; /* of struct channel *, sorted by id once connecting begins */
    struct connection *connection;
    struct timer *retry;
    int64_t retry_ms;
    int silent_ticks;
    bool up;
    char trouble[128]; /* why the last try failed */
};

struct peers {
    struct task_host *host;
    const deployment_plan *plan;
    const struct peers_handlers *handlers;
    void *arg;
    struct peer **by_index; /* NULL where no channel leads */
    size_t down_count;
    struct timer *tick;
    struct buffer scratch;
};

#define FOR_EACH_PEER(peers, peer)                           \
    for (size_t at = 0; at < (peers)->plan->peers.len; at++) \
        for (struct peer *peer = (peers)->by_index[at]; peer != NULL; peer = NULL)

static const char *address_of(const struct peer *peer)
{
    return peer->peers->plan->peers.items[peer->index].ptr;
}

static void give_up(struct peer *peer, const char *cause)
{
    struct error error;

    error_set(&error, ERROR_UNAVAILABLE, "%s the TaskManager at %s: %s",
              peer->up ? "lost the data connection to" : "cannot exchange records with",
              address_of(peer), cause);
    peer->peers->handlers->lost(peer->peers->arg, &error);
}

static int compare_channels(const void *a, const void *b)
{
    return memcmp(&(*(struct channel *const *)a)->id, &(*(struct channel *const *)b)->id,
                  sizeof(channel_id));
}

static int receive_parcel(struct peer *peer, struct buffer buffer, size_t start,
                          struct error *error)
{
    struct parcel *parcel = parcel_from_wire(buffer, start, error);
    struct channel wanted, *key = &wanted, **found;

    if (parcel == NULL)
        return -1;
    wanted.id = parcel->head.channel;
    found = bsearch(&key, peer->channels.data, BUFFER_COUNT(&peer->channels, struct channel *),
                    sizeof(struct channel *), compare_channels);
    parcel->channel = found != NULL ? *found : NULL;
    if (found == NULL || !channel_can_deliver(parcel)) {
        parcel_free(parcel);
        return error_set(error, ERROR_CORRUPT, "a parcel came for an unknown channel");
    }
    channel_send(parcel);
    return 0;
}

static int receive_trigger(struct peers *peers, skink_bytes frame, struct error *error)
{
    struct arena arena = {0};
    checkpoint_trigger trigger;
    int status = record_decode(skink_type_of(checkpoint_trigger), frame, &arena, &trigger, error);

    if (status == 0)
        peers->handlers->triggered(peers->arg, &trigger);
    arena_free(&arena);
    return status;
}

static void come_up(struct peer *peer)
{
    peer->up = true;
    peer->connection->paced = true;
    peer->silent_ticks = 0;
    if (--peer->peers->down_count == 0)
        peer->peers->handlers->connected(peer->peers->arg);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct peer *peer = arg;
    struct error error;

    peer->silent_ticks = 0;
    if (kind == PEER_WELCOME && !peer->up)
        come_up(peer);
    else if ((kind == PEER_PARCEL &&
              receive_parcel(peer, (struct buffer){xmemdup(body.ptr, body.len), body.len, body.len},
                             0, &error) != 0) ||
             (kind == PEER_TRIGGER && receive_trigger(peer->peers, body, &error) != 0))
        give_up(peer, error.message);
}

static void on_received_whole(void *arg, uint32_t kind, struct buffer buffer, size_t start)
{
    struct peer *peer = arg;
    struct error error;

    peer->silent_ticks = 0;
    if (kind != PEER_PARCEL) {
        on_received(peer, kind, bytes_of(buffer.data + start, buffer.size - start));
        buffer_free(&buffer);
    } else if (receive_parcel(peer, buffer, start, &error) != 0) {
        give_up(peer, error.message);
    }
}

static void on_lost(void *arg, const struct error *why)
{
    struct peer *peer = arg;

    connection_close(peer->connection);
    peer->connection = NULL;
    if (peer->up) {
        give_up(peer, why->message);
        return;
    }
    snprintf(peer->trouble, sizeof peer->trouble, "%.*s", (int)sizeof peer->trouble - 1,
             why->message);
    timer_start(peer->retry, peer->retry_ms);
    peer->retry_ms = 2 * peer->retry_ms < RETRY_MOST_MS ? 2 * peer->retry_ms : RETRY_MOST_MS;
}

static const struct connection_handlers connection_handlers = {
    .received = on_received, .lost = on_lost, .received_whole = on_received_whole};

static void dial(void *arg)
{
    struct peer *peer = arg;
    const struct task_host *host = peer->peers->host;
    const deployment_plan *plan = peer->peers->plan;

    peer->connection = tcp_connect_with_preamble(host->net, address_of(peer),
                                                 bytes_of(host->job_id, strlen(host->job_id)),
                                                 &connection_handlers, peer);
    CONNECTION_SEND(peer->connection, PEER_HELLO, peer_hello,
                    &((peer_hello){plan->id, plan->self}));
}

/* Both TaskManagers may reach the leader and not each other, which only this would notice. */
static void on_tick(void *arg)
{
    struct peers *peers = arg;

    timer_start_in_step(peers->tick, TICK_MS);
    FOR_EACH_PEER (peers, peer) {
        if (++peer->silent_ticks > (peer->up ? SILENT_TICKS_MOST : CONNECT_TICKS_MOST)) {
            give_up(peer,
                    peer->up || peer->trouble[0] == '\0' ? "it does not answer" : peer->trouble);
            return;
        }
        if (peer->up)
            connection_send_parts(peer->connection, PEER_PING, NULL, 0);
    }
}

struct peers *peers_new(struct task_host *host, const deployment_plan *plan,
                        const struct peers_handlers *handlers, void *arg)
{
    struct peers *peers = NEW(struct peers);

    *peers = (struct peers){.host = host,
                            .plan = plan,
                            .handlers = handlers,
                            .arg = arg,
                            .by_index = NEW_ARRAY(struct peer *, plan->peers.len),
                            .tick = timer_new(host->loop, on_tick, peers)};
    return peers;
}

void peers_add_channel(struct peers *peers, uint32_t index, struct channel *channel)
{
    struct peer *peer = peers->by_index[index];

    if (peer == NULL) {
        peer = peers->by_index[index] = NEW(struct peer);
        *peer = (struct peer){.peers = peers,
                              .index = index,
                              .retry = timer_new(peers->host->loop, dial, peer),
                              .retry_ms = RETRY_FIRST_MS};
        peers->down_count++;
    }
    channel->peer = peer;
    BUFFER_PUSH(&peer->channels, struct channel *, channel);
}

void peers_connect(struct peers *peers)
{
    FOR_EACH_PEER (peers, peer) {
        qsort(peer->channels.data, BUFFER_COUNT(&peer->channels, struct channel *),
              sizeof(struct channel *), compare_channels);
        if (peers->plan->self < peer->index)
            dial(peer);
        timer_start(peers->tick, TICK_MS);
    }
}

bool peers_are_connected(const struct peers *peers)
{
    return peers->down_count == 0;
}

void peers_accept(struct peers *peers, uint32_t from, struct connection *connection)
{
    struct peer *peer = from < peers->plan->self ? peers->by_index[from] : NULL;

    if (peer == NULL || peer->up) {
        connection_close(connection);
        return;
    }
    peer->connection = connection;
    connection->handlers = &connection_handlers;
    connection->arg = peer;
    connection_send_parts(connection, PEER_WELCOME, NULL, 0);
    come_up(peer);
}

void peers_send_trigger(struct peers *peers, const checkpoint_trigger *trigger)
{
    FOR_EACH_PEER (peers, peer)
        if (peer->connection != NULL)
            CONNECTION_SEND(peer->connection, PEER_TRIGGER, checkpoint_trigger, trigger);
}

void peers_close(struct peers *peers)
{
    timer_stop(peers->tick);
    FOR_EACH_PEER (peers, peer) {
        timer_stop(peer->retry);
        connection_close(peer->connection);
        peer->connection = NULL;
    }
}

void peers_free(struct peers *peers)
{
    peers_close(peers);
    FOR_EACH_PEER (peers, peer) {
        timer_free(peer->retry);
        buffer_free(&peer->channels);
        free(peer);
    }
    timer_free(peers->tick);
    buffer_free(&peers->scratch);
    free(peers->by_index);
    free(peers);
}

static void send_parcels(void *list)
{
    for (struct parcel *parcel = list; parcel != NULL; parcel = parcel->next) {
        struct peer *peer = parcel->channel->peer;
        skink_bytes parts[PARCEL_PARTS];

        if (peer->connection == NULL)
            continue;
        parcel_to_wire(parcel, &peer->peers->scratch, parts);
        connection_send_parts(peer->connection, PEER_PARCEL, parts, PARCEL_PARTS);
    }
    parcels_free(list);
}

void peers_post(struct parcel *list)
{
    loop_post(list->channel->peer->peers->host->loop, send_parcels, list);
}
