/* How other threads reach a task. Any thread may put; only the task takes and waits. */
#ifndef SKINK_TASK_MAILBOX_H
#define SKINK_TASK_MAILBOX_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "task/deployment.h"
#include "task/parcel.h"

#define NO_DEADLINE INT64_MAX

/* All that has come since the last look. A later trigger or commit replaces an earlier one. */
struct mail {
    struct parcel *parcels;
    checkpoint_trigger *trigger; /* one block, for free() */
    uint64_t commit;
    uint64_t unhalt; /* these three are the orders of enum steering_kind */
    uint64_t abandon_from;
    bool drain;
    bool start;
    bool poke;   /* an operator has something to wake up for */
    bool resume; /* the source is to sleep no longer */
    bool sample; /* the execution wants its metrics */
};

/* Another place for a task to wait than its bell. Any thread may ring, also just before the sleep.
 */
struct sleeper {
    void (*sleep)(struct sleeper *sleeper, int64_t deadline_ns);
    void (*ring)(struct sleeper *sleeper);
};

struct mailbox {
    atomic_bool has_mail; /* all that a busy task has to watch */
    atomic_bool stopping;
    struct sleeper *sleeper; /* or NULL; the task sets it */

    sem_t bell;

    pthread_mutex_t lock; /* guards the rest */
    struct mail mail;
    bool woken;
    bool has_new_parcels; /* since the last take or wait */
    enum mailbox_rest { MAILBOX_AWAKE, MAILBOX_WAITING, MAILBOX_DOZING } rest;
};

void mailbox_init(struct mailbox *mailbox);
void mailbox_free(struct mailbox *mailbox);

/* Takes the trigger, if any. Parcels come through the second call. */
void mailbox_put(struct mailbox *mailbox, struct mail mail);
void mailbox_put_parcel(struct mailbox *mailbox, struct parcel *parcel);
void mailbox_stop(struct mailbox *mailbox);

/* Ends a wait, or the next one, without any mail: something that the task waits for has changed. */
void mailbox_wake(struct mailbox *mailbox);

struct mail mailbox_take(struct mailbox *mailbox);

/* Takes only the request for a sample, and says whether there was one. */
bool mailbox_take_sample(struct mailbox *mailbox);

/* Until a put, a stop or a wake, or that time of the monotonic clock. It may end sooner. */
void mailbox_wait(struct mailbox *mailbox, int64_t deadline_ns);

/* The same, but parcels gather without ending it. */
void mailbox_doze(struct mailbox *mailbox, int64_t deadline_ns);

#endif
