/* Reading what earlier terms stored: three steps, with a wait for the round after the first two. */
#ifndef SKINK_HA_RECOVERY_H
#define SKINK_HA_RECOVERY_H

#include "ha/store.h"

/* It lives in the round, and so do the contents. */
struct recovery *recovery_list(struct round *round, const char *root);

/* The store is open for the new term. */
void recovery_read(struct recovery *recovery, const struct store *store);

/*
 * Tells the store what exists. A record that cannot be read marks only its own job as damaged.
 * Returns false if a reply was lost or the term has ended meanwhile.
 */
bool recovery_finish(struct recovery *recovery, struct store *store, struct ha_contents *contents);

#endif
