/*
 * Measures a peer's silence. It counts its own beats and not the clock, so that a process that was
 * itself paused or starved reads what has arrived before it blames anyone.
 */
#ifndef SKINK_TASKMANAGER_HEARTBEAT_H
#define SKINK_TASKMANAGER_HEARTBEAT_H

#include "base/loop.h"
#include "config/config.h"

/* All zeroes is one that is stopped. */
struct heartbeat {
    struct timer *timer;
    loop_fn *beat;
    void *arg;
    int64_t interval_ms;
    int64_t timeout_ms;
    int64_t silent_ms; /* the owner zeroes it whenever it hears the peer */
    bool is_lasting;   /* the owner may set it, to have the beats fall in step with all others */
};

/* `beat` runs at every interval, and may stop the heartbeat. */
void heartbeat_start(struct heartbeat *heartbeat, struct loop *loop, const struct config *config,
                     loop_fn *beat, void *arg);
void heartbeat_stop(struct heartbeat *heartbeat);

static inline bool heartbeat_timed_out(const struct heartbeat *heartbeat)
{
    return heartbeat->silent_ms > heartbeat->timeout_ms;
}

#endif
