/*
 * The cluster's secret and the REST token. Each is one line in a file. A file that the config names
 * must exist; otherwise it lies in the user's state folder and is made on first use, so that
 * processes which race for it agree. These calls block.
 */
#ifndef SKINK_CONFIG_SECRET_H
#define SKINK_CONFIG_SECRET_H

#include "base/buffer.h"
#include "config/config.h"
#include "net/tcp.h"

/* What derives from the secret. No part tells anything about another. */
struct cluster_keys {
    struct internal_key internal;
    char zookeeper[sizeof "skink:" + 64]; /* "skink:PASSWORD", for the digest scheme */
};

int secret_load_keys(const struct config *config, struct cluster_keys *keys, struct error *error);

/* Printable ASCII without spaces, for the caller to free. */
char *secret_load_token(const struct config *config, struct error *error);

/* The same, of the Prometheus reporter, whose file has no default. */
char *secret_load_metrics_token(const struct config *config, struct error *error);

/* Where each is kept, be it there or not; for the caller to free. */
char *secret_path(const struct config *config, struct error *error);
char *secret_token_path(const struct config *config, struct error *error);

/* A hash of the line in such a file's contents, which tells nothing of a random one. */
enum { SECRET_FINGERPRINT_BYTES = 65 };
void secret_fingerprint(const struct buffer *file, char text[SECRET_FINGERPRINT_BYTES]);

/* Refuses a file that other users can read or change. One that is missing is left to its reader. */
int secret_check_private(const char *path, struct error *error);

/* Writes a random secret or token that only the owner can read, unless the file exists. */
int secret_make_file(const char *path, struct error *error);

#endif
