#include "taskmanager/heartbeat.h"

static void on_interval(void *arg)
{
    struct heartbeat *heartbeat = arg;

    heartbeat->silent_ms += heartbeat->interval_ms;
    (heartbeat->is_lasting ? timer_start_in_step : timer_start)(heartbeat->timer,
                                                                heartbeat->interval_ms);
    heartbeat->beat(heartbeat->arg);
}

void heartbeat_start(struct heartbeat *heartbeat, struct loop *loop, const struct config *config,
                     loop_fn *beat, void *arg)
{
    *heartbeat = (struct heartbeat){.timer = timer_new(loop, on_interval, heartbeat),
                                    .beat = beat,
                                    .arg = arg,
                                    .interval_ms = config->heartbeat_interval_ms,
                                    .timeout_ms = config->heartbeat_timeout_ms};
    timer_start(heartbeat->timer, heartbeat->interval_ms);
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
    timer_free(heartbeat->timer);
    *heartbeat = (struct heartbeat){0};
}
