/* Short ways to write and start the jobs of this suite. */
#ifndef SKINK_TESTS_CONNECTORS_JOBS_H
#define SKINK_TESTS_CONNECTORS_JOBS_H

#include <skink.h>

#include "tests/task/rig.h"

/* An entry function of those statements. */
#define JOB(name, ...)                    \
    SKINK_API int name(skink_env *env);   \
    int name(skink_env *env)              \
    {                                     \
        __VA_ARGS__;                      \
        return skink_execute(env, #name); \
    }

#define RIG(scene, ...) rig_new(scene, &(struct rig_plan){.entry = __VA_ARGS__})

/* Deploys it, and lets its sources be polled as often as they like. */
static inline struct rig *set_going(struct rig *rig)
{
    if (!rig_deploy(rig))
        scene_fail(rig->failure, __FILE__, __LINE__);
    rig->polls = RIG_UNLIMITED;
    return rig;
}

static inline int64_t polls_used(struct rig *rig)
{
    return RIG_UNLIMITED - rig->polls;
}

static inline void take_checkpoint(struct rig *rig)
{
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
}

static inline bool has_printed(struct rig *rig, const char *text)
{
    if (rig->failure != NULL)
        scene_fail(rig->failure, __FILE__, __LINE__);
    return strstr(buffer_text(&rig->printed), text) != NULL;
}

#endif
