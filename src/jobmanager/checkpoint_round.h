/*
 * Inside the checkpoint coordinator. checkpoint_round.c takes one round from its trigger to its
 * commit, and checkpoint_coordinator.c decides when there is one.
 */
#ifndef SKINK_JOBMANAGER_CHECKPOINT_ROUND_H
#define SKINK_JOBMANAGER_CHECKPOINT_ROUND_H

#include "jobmanager/checkpoint_coordinator.h"

static inline bool round_is_current(const struct checkpoint_coordinator *self,
                                    const struct checkpoint_round *round)
{
    return round->generation == self->graph->generation;
}

/* Between periodic ones, as things are now; 0 for none. */
int64_t round_interval_ms(const struct checkpoint_coordinator *self);

/* `reason` is NULL if the job is restarting or ending, which says enough. */
void round_give_up(struct checkpoint_coordinator *self, const char *reason);

void round_set_latest(struct checkpoint_coordinator *self, const ha_checkpoint *checkpoint);

/* Has one deployment commit the latest; or all, and counts their answers. */
void round_send_notice(const struct checkpoint_coordinator *self,
                       const struct deployment *deployment);
void round_announce(struct checkpoint_coordinator *self, struct checkpoint_round round);

void round_release(struct checkpoint_coordinator *self);

#endif
