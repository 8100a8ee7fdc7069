/*
 * A TaskManager's way to the leader. It dials whoever the HA store names, refuses an outdated
 * epoch, and complains to the next standby for as long as the leader is silent.
 */
#ifndef SKINK_TASKMANAGER_LEADER_LINK_H
#define SKINK_TASKMANAGER_LEADER_LINK_H

#include "taskmanager/rpc.h"
#include "taskmanager/taskmanager.h"

struct leader_link;

struct leader_link_handlers {
    /* The callee registers. `new_store`: this leader knows nothing of what earlier ones began. */
    void (*welcomed)(void *arg, bool new_store);

    void (*received)(void *arg, const struct rpc_message *message);

    /* No leader was heard for taskmanager.registration.timeout. */
    void (*cut_off)(void *arg);
};

/* Starts following through `seams->ha`, which must not call back once the link is freed. */
struct leader_link *leader_link_new(const struct taskmanager_seams *seams,
                                    const struct leader_link_handlers *handlers, void *arg);
void leader_link_free(struct leader_link *self);

/* Dropped unless a leader has welcomed us. */
void leader_link_send(struct leader_link *self, const struct rpc_message *message);

bool leader_link_is_in_touch(const struct leader_link *self);

#endif
