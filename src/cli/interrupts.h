/*
 * Ctrl-C and its kin, held back so that `run` can put things in order before it exits. A thread
 * takes each signal, and passes it to every thread that is following a job. Once none is, the
 * signal has its usual effect: at once, or after a moment in which the entry function may return.
 */
#ifndef SKINK_CLI_INTERRUPTS_H
#define SKINK_CLI_INTERRUPTS_H

#include <stdbool.h>

#include "base/loop.h"

/* No signal, but the word that a job need not be followed any more. */
enum { INTERRUPT_RELEASE = -1 };

struct signals;

/* A debugger needs SIGINT left alone, and a JobManager's child has nothing to put in order. */
enum signals_spared { SPARE_NONE, SPARE_SIGINT, SPARE_ALL };

/* For this thread and those that it starts. */
struct signals *signals_hold(enum signals_spared spared);
/* Returns the first that came, or 0. Takes NULL. */
int signals_release(struct signals *signals);
/* As if it had come from outside. For any thread. */
void signals_send(struct signals *signals, int number);

/* One follower's share. */
struct interrupts {
    int fd;     /* readable while one is waiting to be taken */
    int number; /* of the last one taken, or 0 */
    int write_fd;
    struct signals *signals;
    struct event *event;
    struct loop *loop;
    struct interrupts *prev, *next;
};

/* It gets those that came before, too. */
void interrupts_open(struct interrupts *interrupts, struct signals *signals);
/* Its thread has nothing left to put in order. */
void interrupts_retire(struct interrupts *interrupts);
void interrupts_close(struct interrupts *interrupts);

/* To this one alone. For any thread. */
void interrupts_send(const struct interrupts *interrupts, int number);

/* From now on each one is taken, and stops this event loop. NULL ends that. */
void interrupts_watch(struct interrupts *interrupts, struct loop *loop);
/* Takes one if it is waiting. */
void interrupts_take(struct interrupts *interrupts);

#endif
