/* Which of a job's checkpoints are kept, and the removal of the others and of a claimed origin. */
#ifndef SKINK_JOBMANAGER_RETENTION_H
#define SKINK_JOBMANAGER_RETENTION_H

#include "jobmanager/errand.h"
#include "jobmanager/job_context.h"

struct retention {
    struct job_context *context;
    struct errands errands;
    ha_checkpoints *kept; /* as they are stored; never NULL */
    bool wants_sweep;
    bool origin_is_settled;
    bool is_failing; /* which is logged once */
};

void retention_init(struct retention *self, struct job_context *context, ha_checkpoints stored);
void retention_release(struct retention *self);

/* Both give NULL if there is none. A job that has stored a stop point only commits it and ends. */
const ha_checkpoint *checkpoints_newest(ha_checkpoints checkpoints);
const ha_checkpoint *checkpoints_stop_point(ha_checkpoints checkpoints);

static inline enum job_state checkpoint_end_state(const ha_checkpoint *stop_point)
{
    return stop_point->ends_cancelled ? JOB_CANCELED : JOB_FINISHED;
}

/* The list to store for a new checkpoint, as one block. Once that is done, it replaces `kept`. */
ha_checkpoints *retention_with(const struct retention *self, const ha_checkpoint *newest);
void retention_replace_taking(struct retention *self, ha_checkpoints *kept);

/* Sweeps if that is wanted and none is under way. Ids from `below` on may yet complete. */
void retention_advance(struct retention *self, uint64_t below);

/* Says in a result which checkpoints stay, and whether the origin is to go. It borrows them. */
void retention_settle(const struct retention *self, ha_job_result *result);

/* For an errand: removes what that result does not keep. */
int retention_clean(struct fs *fs, const ha_job_result *result, uint64_t epoch,
                    struct error *error);

#endif
