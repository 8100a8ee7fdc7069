/*
 * Blocking work on a helper thread, for an owner that may be gone before it is done. An errand is
 * the first member of a struct from NEW, which holds or owns all that the work touches.
 */
#ifndef SKINK_JOBMANAGER_ERRAND_H
#define SKINK_JOBMANAGER_ERRAND_H

#include "base/arena.h"
#include "base/loop.h"
#include "fs/fs.h"

struct errand {
    struct arena arena; /* freed with it */
    struct fs *fs;
    struct error error;

    const struct errand_kind *kind;
    struct errands *group; /* NULL once abandoned */
    int status;
    struct errand *prev, *next;
};

struct errand_kind {
    int (*work)(struct errand *errand);

    /* On the loop, unless abandoned. `error` is NULL if the work succeeded. */
    void (*done)(void *owner, struct errand *errand, const struct error *error);

    /* On the loop, last and always. May be NULL. */
    void (*release)(struct errand *errand);
};

/* Those of one owner. */
struct errands {
    struct loop *loop;
    struct fs *fs;
    void *owner;
    struct errand *under_way;
};

/* Takes the errand. */
void errands_start(struct errands *group, const struct errand_kind *kind, struct errand *errand);

/* The work goes on, but `done` will not be called. */
void errands_abandon(struct errands *group);

#endif
