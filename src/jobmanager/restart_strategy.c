#include "jobmanager/restart_strategy.h"

#include <math.h>

static bool is_within_rate(struct restart_strategy *strategy, int64_t now_ms)
{
    const struct config *config = strategy->config;
    struct buffer *recent = &strategy->recent;

    while (recent->size > 0 &&
           now_ms - BUFFER_ITEMS(recent, int64_t)[0] > config->restart_rate_interval_ms)
        buffer_consume(recent, sizeof(int64_t));
    BUFFER_PUSH(recent, int64_t, now_ms);
    return BUFFER_COUNT(recent, int64_t) <= (size_t)config->restart_rate_max_failures;
}

bool restart_strategy_allows(struct restart_strategy *strategy)
{
    const struct config *config = strategy->config;
    int64_t now_ms = loop_now_ms(strategy->loop);

    switch (config->restart_strategy) {
    case CONFIG_RESTART_FIXED_DELAY:
        return ++strategy->failures <= config->restart_fixed_attempts;
    case CONFIG_RESTART_FAILURE_RATE:
        return is_within_rate(strategy, now_ms);
    case CONFIG_RESTART_EXPONENTIAL_DELAY:
        if (now_ms - strategy->last_failure_ms >= config->restart_backoff_reset_ms) {
            strategy->failures = 0;
            strategy->backoff_ms = 0;
        }
        strategy->last_failure_ms = now_ms;
        return ++strategy->failures <= config->restart_backoff_attempts;
    default:
        return false;
    }
}

static int64_t next_backoff_ms(struct restart_strategy *strategy)
{
    const struct config *config = strategy->config;
    double most_ms = (double)config->restart_backoff_max_ms;
    double jitter;
    int32_t chance;

    strategy->backoff_ms =
        fmin(most_ms, fmax((double)config->restart_backoff_initial_ms,
                           strategy->backoff_ms * config->restart_backoff_multiplier));
    loop_random(strategy->loop, &chance, sizeof chance);
    jitter = config->restart_backoff_jitter * chance / INT32_MAX;
    return llround(fmin(most_ms, strategy->backoff_ms * (1 + jitter)));
}

int64_t restart_strategy_pause_ms(struct restart_strategy *strategy)
{
    const struct config *config = strategy->config;

    if (config->restart_strategy == CONFIG_RESTART_EXPONENTIAL_DELAY)
        return next_backoff_ms(strategy);
    return config->restart_strategy == CONFIG_RESTART_FIXED_DELAY ? config->restart_fixed_delay_ms
                                                                  : config->restart_rate_delay_ms;
}

void restart_strategy_release(struct restart_strategy *strategy)
{
    buffer_free(&strategy->recent);
}
