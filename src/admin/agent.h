/*
 * `skink host agent`: reads one request from stdin, does its part on this machine, and writes the
 * reply as a line. Both are JSON. A request from another version is refused. Its members, each of
 * which may be absent, are acted on in this order:
 *
 *     user       who runs the daemons, and owns private files and new folders
 *     survey     paths. The reply's `fingerprints` has one for each file that is there
 *     folders    paths to make
 *     files      from agent_file. The reply's `written` and `kept` list their paths
 *     remove     paths
 *     probe      see probe.h. The reply has `problems`
 *
 * A request that fails is answered with `error` and `hint`.
 */
#ifndef SKINK_ADMIN_AGENT_H
#define SKINK_ADMIN_AGENT_H

#include "base/limits.h"
#include "rest/json.h"

#define AGENT_MESSAGE_BYTES_MAX (16 * MIB)
#define AGENT_FILE_BYTES_MAX    MIB

int agent_main(void);

enum agent_file_flag {
    FILE_PRIVATE = 1,   /* only the daemons' user may read it */
    FILE_REPLACE = 2,   /* even if it is there with other contents */
    FILE_IS_CONFIG = 4, /* one that sets nothing, such as the sample, is replaced */
};

/* An item of `files`. Its member `replaces` may name the fingerprint of contents that can go. */
json_t *agent_file(const char *path, skink_bytes contents, unsigned flags);

/* The same, with the contents of a file of this machine. */
json_t *agent_file_from(const char *path, const char *source, unsigned flags, struct error *error);

/* Appends a file of this machine. Returns 1 if it is there, and 0 if it is not. */
int agent_read_if_there(const char *path, struct buffer *contents, struct error *error);

/* How many keys a config file sets; -1 if it cannot be parsed. */
int agent_count_settings(const char *path, skink_bytes contents);

#endif
