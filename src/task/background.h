/*
 * A task's second thread, for what may wait on a disk. Chores run one at a time and in order, so a
 * checkpoint is acknowledged only after the syncs and commits that were asked for before it. After
 * one has failed, the rest are dropped.
 */
#ifndef SKINK_TASK_BACKGROUND_H
#define SKINK_TASK_BACKGROUND_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* A chore's own struct begins with this one. */
struct chore {
    int (*run)(struct chore *chore, struct error *error);
    void (*release)(struct chore *chore); /* whether it ran or not */
    struct chore *prev, *next;
};

typedef void background_failed_fn(void *arg, const struct error *error);

struct background {
    background_failed_fn *failed; /* called on the background thread */
    void *arg;
    bool started;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t bell;
    struct chore *chores;
    bool closing;
};

void background_init(struct background *background, background_failed_fn *failed, void *arg);

/* Takes the chore. Only the task's thread may add, and finish. */
void background_add(struct background *background, struct chore *chore);

/* Waits for all chores, and frees. */
void background_finish(struct background *background);

#endif
