/* Whether a job is tried again after a failure, and when: Flink's four strategies. */
#ifndef SKINK_JOBMANAGER_RESTART_STRATEGY_H
#define SKINK_JOBMANAGER_RESTART_STRATEGY_H

#include "base/buffer.h"
#include "base/loop.h"
#include "config/config.h"

/* The owner sets the first two, and zeroes the rest. */
struct restart_strategy {
    struct loop *loop;
    const struct config *config;
    int64_t failures;
    int64_t last_failure_ms;
    double backoff_ms;
    struct buffer recent; /* of int64_t: the times of failures within the interval */
};

/* Counts a failure. False if it is one too many. */
bool restart_strategy_allows(struct restart_strategy *strategy);

/* The pause before a retry that is not immediate. Each call may lengthen the next. */
int64_t restart_strategy_pause_ms(struct restart_strategy *strategy);

void restart_strategy_release(struct restart_strategy *strategy);

#endif
