/*
 * Time, chance and helper threads, as a coordinator sees them. event_loop.h implements this on
 * libevent, and the simulation with a seed. Only the loop's own thread may call it, except
 * loop_post. No callback ever runs inside the call that asked for it.
 */
#ifndef SKINK_BASE_LOOP_H
#define SKINK_BASE_LOOP_H

#include <stddef.h>
#include <stdint.h>

typedef void loop_fn(void *arg);

/* An implementation's own structs begin with these two. */
struct loop {
    const struct loop_ops *ops;
};

struct timer {
    struct loop *loop;
};

struct loop_ops {
    int64_t (*now_ms)(struct loop *loop);
    int64_t (*wall_ms)(struct loop *loop);
    void (*random)(struct loop *loop, void *bytes, size_t size);
    struct timer *(*timer_new)(struct loop *loop, loop_fn *fire, void *arg);
    void (*timer_start)(struct timer *timer, int64_t delay_ms);
    void (*timer_stop)(struct timer *timer);
    void (*timer_free)(struct timer *timer);
    void (*post)(struct loop *loop, loop_fn *call, void *arg);
    void (*offload)(struct loop *loop, loop_fn *work, loop_fn *done, void *arg);
};

/* Monotonic. */
static inline int64_t loop_now_ms(struct loop *loop)
{
    return loop->ops->now_ms(loop);
}

/* Since 1970; for display only. */
static inline int64_t loop_wall_ms(struct loop *loop)
{
    return loop->ops->wall_ms(loop);
}

static inline void loop_random(struct loop *loop, void *bytes, size_t size)
{
    loop->ops->random(loop, bytes, size);
}

/* Runs `call` on the loop, after those posted earlier. Any thread may post. */
static inline void loop_post(struct loop *loop, loop_fn *call, void *arg)
{
    loop->ops->post(loop, call, arg);
}

/*
 * Runs `work`, which may block, on a helper thread, and then `done` on the loop. Neither can be
 * called off, so `arg` must own what they touch. Several may run at once, in any order.
 */
static inline void loop_offload(struct loop *loop, loop_fn *work, loop_fn *done, void *arg)
{
    loop->ops->offload(loop, work, done, arg);
}

static inline struct timer *timer_new(struct loop *loop, loop_fn *fire, void *arg)
{
    return loop->ops->timer_new(loop, fire, arg);
}

/* Fires once. Starting it again replaces the earlier deadline. */
static inline void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer->loop->ops->timer_start(timer, delay_ms);
}

/*
 * Starts it for the multiple of the interval that is nearest to one interval from now. Periodic
 * timers so fire together, and an idle process wakes once for all of them.
 */
static inline void timer_start_in_step(struct timer *timer, int64_t interval_ms)
{
    int64_t now_ms = loop_now_ms(timer->loop), due_ms = now_ms + interval_ms + interval_ms / 2;

    timer_start(timer, due_ms - due_ms % interval_ms - now_ms);
}

static inline void timer_stop(struct timer *timer)
{
    timer->loop->ops->timer_stop(timer);
}

/* Takes NULL, and may be called while the timer fires. */
static inline void timer_free(struct timer *timer)
{
    if (timer != NULL)
        timer->loop->ops->timer_free(timer);
}

#endif
