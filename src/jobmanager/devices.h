/*
 * The devices of external resources, such as GPUs. A slot in which an operator with a .resource
 * runs has one device of its TaskManager for as long as the job has the slot. A device serves a
 * bounded number of slots.
 */
#ifndef SKINK_JOBMANAGER_DEVICES_H
#define SKINK_JOBMANAGER_DEVICES_H

#include "jobmanager/slot_pool.h"

/* The least used one that has room on a TaskManager with a free slot, or NULL. */
struct device *devices_pick(const struct slot_pool *pool, skink_str resource);

/*
 * Whether the pool could have the devices that the topology needs, counting those that it has.
 * With `seams`, which may be NULL, so do those of the TaskManagers that a driver can yet start.
 */
int devices_check(const struct slot_pool *pool, const struct topology *topology,
                  const struct jobmanager_seams *seams, struct error *error);

/* How many slots of a TaskManager with this config can have the resource. */
uint32_t devices_slots_of_each(const struct config *config, skink_str resource);

#endif
