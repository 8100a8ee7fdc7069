#include "jobmanager/errand.h"

#include <utlist.h>

static void work(void *arg)
{
    struct errand *errand = arg;

    errand->status = errand->kind->work(errand);
}

static void finish(void *arg)
{
    struct errand *errand = arg;
    struct errands *group = errand->group;

    if (group != NULL) {
        DL_DELETE(group->under_way, errand);
        errand->kind->done(group->owner, errand, errand->status != 0 ? &errand->error : NULL);
    }
    if (errand->kind->release != NULL)
        errand->kind->release(errand);
    arena_free(&errand->arena);
    free(errand);
}

void errands_start(struct errands *group, const struct errand_kind *kind, struct errand *errand)
{
    errand->fs = group->fs;
    errand->kind = kind;
    errand->group = group;
    DL_APPEND(group->under_way, errand);
    loop_offload(group->loop, work, finish, errand);
}

void errands_abandon(struct errands *group)
{
    struct errand *errand;

    DL_FOREACH (group->under_way, errand)
        errand->group = NULL;
    group->under_way = NULL;
}
