/*
 * Keeps a cluster that has a driver at the size which its jobs need. Slots are all alike, so the
 * need is one number, and it is worked out afresh each time: nothing adds up over failures.
 */
#ifndef SKINK_JOBMANAGER_PROVISIONER_H
#define SKINK_JOBMANAGER_PROVISIONER_H

#include "jobmanager/dispatcher.h"
#include "jobmanager/resource_driver.h"
#include "jobmanager/slot_pool.h"

/* Tells the driver what is wanted, and hands back TaskManagers that have been idle for long. */
void provisioner_review(struct dispatcher *dispatcher);

void provisioner_note_registered(struct dispatcher *dispatcher, struct registration *taskmanager);
void provisioner_note_lost(struct dispatcher *dispatcher, const struct registration *taskmanager);

/* Whether a new job that has waited so long for its slots may expect TaskManagers yet to start. */
bool provisioner_expects_slots(const struct dispatcher *dispatcher, uint32_t needed,
                               int64_t waited_ms);

/* ERROR_LIMIT unless the pool's job could have what that shape needs, counting what it has. */
int provisioner_check_reach(const struct jobmanager_seams *seams, const struct slot_pool *pool,
                            const struct topology *topology, struct error *error);

/* Tells each TaskManager to exit, now and whenever one registers. */
void provisioner_dismiss_all(struct dispatcher *dispatcher);

#endif
