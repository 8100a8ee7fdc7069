/* All that the drill sees of a cluster: ZooKeeper, the leader's status and the canary's output. */
#ifndef SKINK_DRILL_OBSERVER_H
#define SKINK_DRILL_OBSERVER_H

#include "config/config.h"
#include "drill/audit.h"
#include "drill/ledger.h"
#include "ha/ha.h"
#include "rest/json.h"

struct observer {
    const struct ha_view *view;
    json_t *status;        /* the present leader's latest /cluster/status, or NULL */
    struct error trouble;  /* why there is none */
    struct audit *audit;   /* NULL until there is a canary */
    struct ledger *ledger; /* the same */
    uint64_t commits;      /* how many looks have found new output */
    bool interrupted;      /* by a signal */

    /* Called after each look. */
    loop_fn *looked;
    void *arg;

    struct senses *senses;
};

/* Both arguments must outlast it. */
struct observer *observer_new(const struct config *config,
                              const struct ha_zookeeper_settings *zookeeper, struct error *error);

/* Takes NULL. */
void observer_free(struct observer *observer);

int observer_follow_canary(struct observer *observer, const char *job_id, const char *output,
                           struct error *error);

/* From now on SIGINT, SIGTERM and SIGHUP only set `interrupted`. */
void observer_catch_signals(struct observer *observer);

/* Lets a few milliseconds pass, and takes a look. Whatever waits has to keep calling this. */
void observer_turn(struct observer *observer);

/* Since it was made. */
int64_t observer_now_ms(const struct observer *observer);

/* The item of a list in the status that has this id, or NULL. */
const json_t *observer_find(const struct observer *observer, const char *list, const char *id);

#endif
