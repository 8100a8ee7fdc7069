/* The cluster's slots: how many each TaskManager has, and how many are in use. */
#ifndef SKINK_JOBMANAGER_SLOT_MANAGER_H
#define SKINK_JOBMANAGER_SLOT_MANAGER_H

#include "jobmanager/wakeup.h"
#include "taskmanager/rpc.h"

/* See devices.h. */
struct device {
    const offered_device *offered;
    struct slot_offer *offer;
    uint32_t used; /* by that many slots */
};

/* One TaskManager's. */
struct slot_offer {
    uint32_t slots;
    uint32_t used;  /* may pass `slots` while it stops what an earlier leader had given up */
    bool withdrawn; /* no more of them are given out */
    struct device *devices; /* by their numbers; the registration owns them */
    size_t device_count;
    uint32_t promised; /* free slots that a pool counts on while it looks for devices */
    struct slot_offer *prev, *next;
};

struct slot_manager {
    struct wakeup *more_free;
    struct slot_offer *with_free;
    uint32_t slots; /* both of the offers that are not withdrawn */
    uint32_t free;
};

static inline uint32_t slot_offer_free(const struct slot_offer *offer)
{
    return offer->withdrawn || offer->used >= offer->slots ? 0 : offer->slots - offer->used;
}

void slot_manager_add(struct slot_manager *manager, struct slot_offer *offer, uint32_t slots);

/* May be repeated. */
void slot_manager_withdraw(struct slot_manager *manager, struct slot_offer *offer);

/*
 * The tightest offer that has `wanted` slots free, or else the largest; NULL if none is free.
 * One with devices is picked only if none without has a free slot, and `last_resort`, which may be
 * NULL, only if no other has.
 */
struct slot_offer *slot_manager_pick(const struct slot_manager *manager, uint32_t wanted,
                                     const struct slot_offer *last_resort);

void slot_manager_take(struct slot_manager *manager, struct slot_offer *offer);
void slot_manager_give_back(struct slot_manager *manager, struct slot_offer *offer);

#endif
