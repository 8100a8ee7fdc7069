/*
 * A store as bytes. In an envelope, a header names the key and the states with their schemas, so
 * that a snapshot can be read without the job's code. Blocks follow, each with values of one state
 * and, for keyed state, of one key group.
 */
#ifndef SKINK_STATE_SNAPSHOT_H
#define SKINK_STATE_SNAPSHOT_H

#include "state/store.h"

/* Appends nothing if there is nothing to keep. */
void snapshot_write(const struct store *store, bool with_keyed_state, struct buffer *out);

/* Adds to an open store. Refuses state that the store does not declare with the same type. */
int snapshot_read(struct store *store, skink_bytes snapshot, struct error *error);

#endif
