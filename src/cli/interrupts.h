/* Ctrl-C and its kin, held back so that `run` can put things in order before it exits. */
#ifndef SKINK_CLI_INTERRUPTS_H
#define SKINK_CLI_INTERRUPTS_H

#include <signal.h>

#include "base/loop.h"

struct interrupts {
    int fd;     /* readable while one is waiting to be taken */
    int number; /* of the last signal taken, or 0 */
    sigset_t earlier_mask;
    struct event *event;
    struct loop *loop;
};

/* For this thread and those that it starts. */
void interrupts_hold(struct interrupts *interrupts);

/* From now on each one is taken, and stops this event loop. NULL ends that. */
void interrupts_watch(struct interrupts *interrupts, struct loop *loop);

/* Takes one if it is waiting. */
void interrupts_take(struct interrupts *interrupts);

/* Keeps `number`. */
void interrupts_release(struct interrupts *interrupts);

#endif
