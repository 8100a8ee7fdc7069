/*
 * What the chain of snapshots has yet to be told of entries that have left the table: the removals
 * of keys and, with a cache, the changed entries that were evicted. Each key group's are in order.
 */
#ifndef SKINK_STATE_JOURNAL_H
#define SKINK_STATE_JOURNAL_H

#include "state/rows.h"
#include "state/spool.h"

/* For backend->journal. The entry is about to leave. */
void journal_add(struct backend *backend, struct key_entry *entry);

/* Leaves it all zeroes. */
void journal_free(struct journal *journal, uint32_t key_groups);

#endif
