/*
 * One job's slots, by their numbers in its topology, and the TaskManagers that they are on. Regions
 * may share a slot, and hold it while they use it. A slot that nobody holds stays in the pool, so
 * that a region restarts where it was, until the pool is trimmed.
 */
#ifndef SKINK_JOBMANAGER_SLOT_POOL_H
#define SKINK_JOBMANAGER_SLOT_POOL_H

#include "jobmanager/resource_manager.h"
#include "jobmanager/topology.h"

/* The job's share of one TaskManager. When its last slot goes, the TaskManager is released. */
struct lease {
    uint64_t id; /* the TaskManager's */
    struct registration *taskmanager;
    uint32_t slot_count;
    UT_hash_handle hh;

    bool retiring; /* for the JobMaster: its worker has yet to exit */

    /* For the execution graph. */
    bool knows_job;
    struct deployment *deployments;
    struct deployment *newest; /* while a region is being deployed, its part here */
};

struct pool_slot {
    struct lease *lease; /* NULL while the job lacks this slot */
    uint32_t holders;
    skink_str resource;    /* of which it needs a device; usually empty */
    struct device *device; /* while it has a lease */
};

struct slot_pool {
    struct slot_manager *manager;
    const char *job_id;
    struct pool_slot *slots;
    uint32_t count;
    uint32_t lacking;
    struct lease *leases;
    const struct slot_offer *shunned; /* only ever compared */
};

/* It borrows from the topology's graph. */
void slot_pool_init(struct slot_pool *pool, struct slot_manager *manager, const char *job_id,
                    const struct topology *topology);

/* Gives nothing back and tells nobody: it is for the end of a term, or after a last trim. */
void slot_pool_release(struct slot_pool *pool);

struct lease *slot_pool_lease(const struct slot_pool *pool, const struct registration *taskmanager);

/* How many it could have: those that are free, and its own on TaskManagers that are staying. */
uint32_t slot_pool_reach(const struct slot_pool *pool);

/* Whether slot_pool_fill would succeed now. */
bool slot_pool_can_fill(struct slot_pool *pool);

/* Gets all slots that are lacking, on few TaskManagers; or none. */
bool slot_pool_fill(struct slot_pool *pool);

/* Gets those of these slots that are lacking and holds them all; or does neither. */
bool slot_pool_hold(struct slot_pool *pool, slot_list slots);

/* Holds slots and devices that an earlier leader gave the job. NULL if one is known to be
 * elsewhere. */
struct lease *slot_pool_adopt(struct slot_pool *pool, struct registration *taskmanager,
                              slot_list slots, device_grants grants);

void slot_pool_let_go(struct slot_pool *pool, slot_list slots);

/* Whether each is there, on a TaskManager that is staying. */
bool slot_pool_is_sound(const struct slot_pool *pool, slot_list slots);

/* Gives back the slots that nobody holds: all, or those on TaskManagers that are leaving. */
void slot_pool_trim(struct slot_pool *pool, bool leaving_only);

/*
 * If the other TaskManagers have room, gives back the slots on this one that nobody holds, and
 * takes from it last until the next call. 0 names none.
 */
void slot_pool_shun(struct slot_pool *pool, uint64_t taskmanager);

/* Its TaskManager is gone. Frees the lease. */
void slot_pool_lose(struct slot_pool *pool, struct lease *lease);

#endif
