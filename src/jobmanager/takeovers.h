/*
 * Times the takeover that makes this JobManager the leader, and adds it to those in the HA store.
 * It runs from the last sign of the previous leader until no job is left to reconcile.
 */
#ifndef SKINK_JOBMANAGER_TAKEOVERS_H
#define SKINK_JOBMANAGER_TAKEOVERS_H

#include "jobmanager/dispatcher.h"
#include "jobmanager/standby.h"

enum { TAKEOVERS_KEPT = 32 };

struct takeovers {
    const struct jobmanager_seams *seams;
    ha_takeovers *past; /* NULL before its first term */

    /* When the latest leader that it knew was lost, and why; or when it started itself. */
    int64_t lost_ms;
    const char *reason;
    char *previous;

    ha_takeover *pending; /* or NULL */
    int64_t pending_since_ms;
};

void takeovers_init(struct takeovers *self, const struct jobmanager_seams *seams);
void takeovers_release(struct takeovers *self);

/* After each change of the HA view, before the standby follows it. */
void takeovers_follow_view(struct takeovers *self, const struct standby *standby);

/* Its own term is over. With no standby, it will take over from itself. */
void takeovers_end_term(struct takeovers *self);

void takeovers_begin_term(struct takeovers *self, ha_epoch epoch,
                          const struct ha_contents *contents);

/* Whenever the Dispatcher of that term has become ready, or one of its jobs has changed. */
void takeovers_advance(struct takeovers *self, const struct dispatcher *dispatcher);

#endif
