/*
 * Carries out a job's operations (operations.h), one at a time, each as a list of steps. Meanwhile
 * the checkpoint coordinator begins nothing of its own. If a region restarts before the step that
 * decides, the tasks go on and the operation is tried again.
 *
 * A plain savepoint has no pointer and no commit. The job never recovers from it, so its owner may
 * move it at once.
 *
 * A stop halts all tasks at its savepoint's barrier, and is decided when that savepoint is stored
 * as the job's stop point. Only then do sinks commit. From there on any leader restores the job
 * from that savepoint, still halted, until all have. The client learns the path after the job's
 * end.
 *
 * A rescaling halts them at a checkpoint, stops them, and has the scheduler deploy the new shape.
 * It is decided by the write of the new attempts, which holds the parallelisms too.
 */
#ifndef SKINK_JOBMANAGER_OPERATION_RUNNER_H
#define SKINK_JOBMANAGER_OPERATION_RUNNER_H

#include "jobmanager/scheduler.h"

struct operation_runner {
    struct execution_graph *graph;
    struct checkpoint_coordinator *checkpoints;
    struct scheduler *scheduler;
    struct errands errands;
    struct timer *tick; /* for deadlines */

    /* Lets go of all that rests on the job's graph, and takes up a new spec. */
    void (*reshape_taking)(void *arg, struct job_spec *spec);
    void *arg;

    struct operation *current;
    const struct step *const *step;
    bool step_has_begun;
    int64_t step_began_ms;
    uint64_t generation; /* in which the operation began */
    bool halted, drained;
    char *failure;
};

/* The owner then sets `reshape_taking` and `arg`. */
void runner_init(struct operation_runner *self, struct scheduler *scheduler);
void runner_release(struct operation_runner *self);
void runner_advance(struct operation_runner *self);

static inline bool runner_is_idle(const struct operation_runner *self)
{
    return self->current == NULL && self->errands.under_way == NULL;
}

#endif
