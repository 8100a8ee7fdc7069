/* A snapshot's entries, read by its own schemas and so without the job's code. It blocks. */
#ifndef SKINK_STATE_INSPECTION_H
#define SKINK_STATE_INSPECTION_H

#include "state/snapshot_file.h"

/* A state's value for one key, or one item of a state that is not keyed. It lasts for the call. */
struct inspected_entry {
    const char *state;
    const skink_type *key_type; /* NULL if there is no key */
    const void *key;
    uint32_t key_group;
    const skink_type *type;
    const void *value;
};

struct inspection {
    struct fs *fs;
    const char *folder; /* the metadata's */
    uint32_t key_groups;
    const char *state; /* the name of the only one that is wanted, or NULL */
    int (*visit)(void *arg, const struct inspected_entry *entry, struct error *error);
    void *arg;
};

/* Holds a few key groups in memory at a time, and at least one. */
int inspect_snapshot(const struct inspection *inspection, const operator_snapshot *snapshot,
                     struct error *error);

/* The type under which a state is shown: a map is the list of its entries. */
const skink_type *inspected_type(const skink_type *stored);

#endif
