/* A call that runs soon, once, however often it is asked for meanwhile. */
#ifndef SKINK_JOBMANAGER_WAKEUP_H
#define SKINK_JOBMANAGER_WAKEUP_H

#include <stdbool.h>

#include "base/loop.h"

struct wakeup {
    struct timer *timer;
    bool due;
    loop_fn *call;
    void *arg;
};

static inline void wakeup_fire(void *arg)
{
    struct wakeup *wakeup = arg;

    wakeup->due = false;
    wakeup->call(wakeup->arg);
}

static inline void wakeup_init(struct wakeup *wakeup, struct loop *loop, loop_fn *call, void *arg)
{
    *wakeup = (struct wakeup){timer_new(loop, wakeup_fire, wakeup), false, call, arg};
}

/* Starting the timer again would let steady traffic put the call off for ever. */
static inline void wakeup_ring(struct wakeup *wakeup)
{
    if (!wakeup->due)
        timer_start(wakeup->timer, 0);
    wakeup->due = true;
}

/* May be called in the call. */
static inline void wakeup_release(struct wakeup *wakeup)
{
    timer_free(wakeup->timer);
}

#endif
