/* The tar archive that each container unpacks. It is laid out as an installed prefix. */
#ifndef SKINK_YARN_BUNDLE_H
#define SKINK_YARN_BUNDLE_H

#include "base/buffer.h"

/* Each appends. A name is a relative path. */
int bundle_add(struct buffer *bundle, const char *name, skink_bytes bytes, struct error *error);
int bundle_add_file(struct buffer *bundle, const char *name, const char *path, struct error *error);

/*
 * This program, its modules and its dashboard, and the libraries that those and `job` need, except
 * for glibc's own. `job` is a path or NULL, and is not loaded.
 */
int bundle_add_skink(struct buffer *bundle, const char *job, struct error *error);

void bundle_finish(struct buffer *bundle);

#endif
