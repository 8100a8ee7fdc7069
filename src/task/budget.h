/*
 * The managed memory of one job on one TaskManager. Nothing asks before it allocates: each task
 * weighs what it holds between steps (weighing.h), and settles its accounts in coarse chunks.
 */
#ifndef SKINK_TASK_BUDGET_H
#define SKINK_TASK_BUDGET_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"

struct charge {
    const char *holder; /* as in: operator "Sum" (subtask 1 of 2) */
    const char *use;    /* as in: state */
    size_t bytes;
};

/* One thread's. All zeroes is an empty account. */
struct account {
    struct charge charge;
    struct account *prev, *next;
};

struct budget {
    size_t slot_bytes;
    _Atomic size_t slots;
    _Atomic size_t used;

    pthread_mutex_t lock; /* guards the accounts that are charged anything */
    struct account *accounts;
};

enum { BUDGET_CHUNK = 64 << 10 };

void budget_init(struct budget *budget, size_t slot_bytes);
void budget_free(struct budget *budget);

/* The share never shrinks, so that a region's restart cannot fail another. */
void budget_hold_slots(struct budget *budget, size_t slots);

static inline size_t budget_limit(const struct budget *budget)
{
    return budget->slot_bytes * budget->slots;
}

/* Whether it has to be settled for holding that much. */
static inline bool account_is_off(const struct account *account, size_t bytes)
{
    return bytes / BUDGET_CHUNK != account->charge.bytes / BUDGET_CHUNK;
}

/* Fails, for good, if the account grows and the job is then past its share. */
int budget_settle(struct budget *budget, struct account *account, struct charge charge,
                  struct error *error);

/* An empty one needs no budget. */
void budget_close(struct budget *budget, struct account *account);

#endif
