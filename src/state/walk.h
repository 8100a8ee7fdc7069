/* Goes through all of a backend's keys, some at a time, wherever they are. */
#ifndef SKINK_STATE_WALK_H
#define SKINK_STATE_WALK_H

#include "state/backend.h"

/*
 * All zeroes is the start of a walk between whose steps the backend may change in any way. It
 * misses only keys that come or move meanwhile, may come to a key twice, and comes to free entries.
 */
struct walk {
    uint32_t passed; /* the number of an entry in the table */
    bool is_exact;
    bool is_on_disk;
    struct buffer keys;  /* of this step's rows */
    struct buffer first; /* where the next step begins in the store */
};

/* This one comes to each key once, but nothing else may be selected until its end. */
struct walk walk_exactly(struct backend *backend);

/* Selects the next entries to be read, and returns how many; 0 at the end. Then release them. */
size_t walk_step(struct walk *walk, struct backend *backend);

/* At any point. It is then all zeroes. */
void walk_end(struct walk *walk, struct backend *backend);

#endif
