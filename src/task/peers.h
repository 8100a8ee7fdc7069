/*
 * A deployment's connections to the other workers of its region: one to each that it shares a
 * channel with, made by whichever comes first in the plan. A connection belongs to one attempt, so
 * nothing from another attempt can reach its channels. All but peers_post is for the loop's thread.
 */
#ifndef SKINK_TASK_PEERS_H
#define SKINK_TASK_PEERS_H

#include "task/channel.h"
#include "task/host.h"

/* The first message on a connection, from the worker that made it. */
SKINK_RECORD(peer_hello, (deployment_id, deployment), (uint32_t, from));
enum { PEER_HELLO = 1 };

struct peers_handlers {
    void (*connected)(void *arg); /* to all */
    void (*triggered)(void *arg, const checkpoint_trigger *trigger);
    void (*lost)(void *arg, const struct error *error);
};

struct peers *peers_new(struct task_host *host, const deployment_plan *plan,
                        const struct peers_handlers *handlers, void *arg);

/* Once no task can post any more, and all posts have run. */
void peers_free(struct peers *peers);

/* Routes a borrowed channel, whose other end is in the worker with that index in the plan. */
void peers_add_channel(struct peers *peers, uint32_t index, struct channel *channel);

/* After the last channel has been added. */
void peers_connect(struct peers *peers);
bool peers_are_connected(const struct peers *peers);

/* Takes a connection on which `from` has said hello. */
void peers_accept(struct peers *peers, uint32_t from, struct connection *connection);

void peers_send_trigger(struct peers *peers, const checkpoint_trigger *trigger);

/* No handler is called afterwards, and parcels are dropped. */
void peers_close(struct peers *peers);

/* Takes a list of parcels to the other ends of their channels. For any thread. */
void peers_post(struct parcel *list);

#endif
