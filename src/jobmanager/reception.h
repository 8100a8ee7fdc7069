/*
 * The JobManager's RPC port. A caller's first message says what it is: a TaskManager, which waits
 * here until a term is ready for it; a standby; or a TaskManager that complains of another
 * leader.
 */
#ifndef SKINK_JOBMANAGER_RECEPTION_H
#define SKINK_JOBMANAGER_RECEPTION_H

#include "jobmanager/dispatcher.h"

struct reception;

/* `complaints_changed` runs when reception_count_complaints may give another answer. */
struct reception *reception_new(const struct jobmanager_seams *seams, loop_fn *complaints_changed,
                                void *arg, struct error *error);

/* Closes the port, and then the links. Takes NULL. */
void reception_free(struct reception *reception);

uint16_t reception_port(const struct reception *reception);

/* Welcomes TaskManagers into a term. NULL ends that, and sends away those that were welcomed. */
void reception_set_term(struct reception *reception, struct dispatcher *dispatcher);

/* Tells the standbys, soon, how many TaskManagers the term has. */
void reception_update_census(struct reception *reception);

uint64_t reception_count_complaints(const struct reception *reception, ha_epoch epoch);

#endif
