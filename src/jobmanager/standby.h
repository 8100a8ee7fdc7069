/*
 * A standby's watch on the leader. Replacing a leader is always safe, since the epoch fences
 * it; this decides when it is wise, without waiting for the leader's session to expire:
 *
 * - A connection to it that had worked is gone, and a new one is refused. The process is dead.
 * - Most TaskManagers say that they cannot reach it. It is frozen, or cut off from them.
 *
 * Silence alone decides nothing, since the standby may be the one that is cut off. And both rules
 * need this standby to have reached that very leader, so two that cannot reach each other never
 * trade places.
 */
#ifndef SKINK_JOBMANAGER_STANDBY_H
#define SKINK_JOBMANAGER_STANDBY_H

#include "ha/ha.h"
#include "jobmanager/jobmanager.h"
#include "taskmanager/rpc_link.h"

/* The owner sets `seams`, and zeroes the rest. */
struct standby {
    const struct jobmanager_seams *seams;
    struct rpc_link *link; /* NULL unless this is a standby and there is a leader */
    ha_epoch epoch;
    bool has_reached;
    bool has_census;

    int refusals;
    uint64_t census;     /* the TaskManagers that the leader last said it has */
    uint64_t complaints; /* those that say they cannot reach it */
    int64_t broken_ms;   /* when its connection broke; 0 while that holds */
    const char *reason;  /* why it has moved */
};

/* After each change of the HA view. */
void standby_follow_view(struct standby *standby);

void standby_set_complaints(struct standby *standby, uint64_t count);

/* When the leader was last known to be well, and what has become of it if its term is over now. */
int64_t standby_last_sign_ms(const struct standby *standby, const char **fate);

/* Ends the watch, until the next standby_follow_view. */
void standby_stop(struct standby *standby);

#endif
