/*
 * Hadoop's RPC to one service, a call at a time, on an event loop. The channel connects when it has
 * to, and repeats a call at each of the service's addresses in turn until one that is active has
 * answered. So every call must be safe to repeat.
 */
#ifndef SKINK_YARN_CHANNEL_H
#define SKINK_YARN_CHANNEL_H

#include "base/loop.h"
#include "yarn/wire.h"

struct channel;

/*
 * `protocol` is a constant, and what follows "org.apache.hadoop.yarn.api.". `addresses` has
 * HOST:PORT with commas between. A NULL user is for a channel that will get a token.
 */
struct channel *channel_new(struct loop *loop, const char *protocol, const char *addresses,
                            const char *user);

/* Calls nothing back. Takes NULL. */
void channel_free(struct channel *channel);

/* It is copied, and used from the next call on. No call may be under way. */
void channel_set_token(struct channel *channel, const Token *token);

/*
 * Takes the answer, for message_free, or gets NULL and the cause. It may free the channel.
 *
 *     ERROR_UNAVAILABLE   no active server has answered in time
 *     ERROR_NOT_FOUND     it does not know the application, or the master as registered
 *     ERROR_EXISTS        the master is registered already
 *     ERROR_FENCED        it does not know the attempt, or its token
 */
typedef void channel_done_fn(void *arg, void *answer, const struct error *error);

struct channel_call {
    const char *method;
    const void *request;
    const ProtobufCMessageDescriptor *answer;
    int64_t patience_ms;
};

/* It replaces a call that is under way. `done` never runs inside it. */
void channel_call(struct channel *channel, const struct channel_call *call, channel_done_fn *done,
                  void *arg);

/* Forgets the call that is under way, if any. */
void channel_abandon(struct channel *channel);

#endif
