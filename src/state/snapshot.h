/*
 * A backend as bytes. In an envelope, a header names the key and the states with their schemas, so
 * that a snapshot can be read without the job's code. Blocks follow, each with values of one state
 * and, for keyed state, of one key group.
 */
#ifndef SKINK_STATE_SNAPSHOT_H
#define SKINK_STATE_SNAPSHOT_H

#include "state/backend.h"

/* Appends nothing if there is nothing to keep. */
void snapshot_write(const struct backend *backend, bool with_keyed_state, struct buffer *out);

/*
 * Adds to an open backend, and refuses state that it does not declare with the same type. Of
 * another subtask's snapshot, only the union lists are wanted.
 */
int snapshot_read(struct backend *backend, skink_bytes snapshot, bool union_only,
                  struct error *error);

/* Checks its version and its checksum, which needs no backend. */
int snapshot_verify(skink_bytes snapshot, struct error *error);

#endif
