/* Leaving a job with a checkpoint in the middle of its input. */
#ifndef SKINK_TESTS_UPGRADES_SAVING_H
#define SKINK_TESTS_UPGRADES_SAVING_H

#include <skink.h>

#include "tests/task/rig.h"

static inline void take_checkpoint(struct rig *rig)
{
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
}

static inline void deploy(struct rig *rig)
{
    if (!rig_deploy(rig))
        scene_fail(rig->failure, __FILE__, __LINE__);
}

static inline void poll_and_save(struct rig *rig, int64_t polls)
{
    deploy(rig);
    rig_poll(rig, polls);
    take_checkpoint(rig);
    rig_stop(rig);
}

static inline void upgrade(struct rig *rig, const struct rig_plan *plan)
{
    const char *refusal = rig_upgrade(rig, plan);

    if (refusal != NULL)
        scene_fail(refusal, __FILE__, __LINE__);
}

static inline const char *refusal_of(struct rig *rig, const struct rig_plan *plan)
{
    const char *refusal = rig_upgrade(rig, plan);

    assert_non_null(refusal);
    return refusal;
}

#define JOB(name)                       \
    SKINK_API int name(skink_env *env); \
    int name(skink_env *env)

#endif
