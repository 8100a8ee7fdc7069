/*
 * What `cluster init` checks from each host. A probe has any of:
 *
 *     settings   from probe_settings: what this host's config has to agree on
 *     ports      [{"role", "port"}]: each must be free, or held by a daemon of that role
 *     connect    HOST:PORT addresses that must accept a connection
 *     mark       paths of files to make
 *     find       paths of such files, which must be seen here, in folders that can be written
 *     unmark     paths of such files to remove
 *
 * Files are touched as the daemons' user, since shared storage often treats root as nobody.
 */
#ifndef SKINK_ADMIN_PROBE_H
#define SKINK_ADMIN_PROBE_H

#include <pwd.h>

#include "config/config.h"
#include "rest/json.h"

json_t *probe_settings(const struct config *config);

/* Appends {"check", "text"} to `problems` for each. The check is the member that it is about. */
int probe_run(const json_t *probe, const struct passwd *user, json_t *problems,
              struct error *error);

#endif
