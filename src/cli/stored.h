/* The savepoint or checkpoint that a `skink state` verb was given. */
#ifndef SKINK_CLI_STORED_H
#define SKINK_CLI_STORED_H

#include <jansson.h>

#include "cli/verbs.h"
#include "state/metadata.h"

struct stored {
    const struct invocation *invocation;
    struct fs *fs;
    const char *folder;
    checkpoint_metadata *metadata;
    struct arena arena;
};

typedef int stored_fn(struct stored *stored, struct error *error);

/* Reads the metadata, does the verb's work, and returns the exit status. */
int stored_run(const struct invocation *invocation, stored_fn *work);

/* Writes it to stdout, and takes it. */
void stored_print_json(json_t *value);

#endif
