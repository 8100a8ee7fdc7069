/*
 * What an administrator does to a cluster's znodes. Every call blocks, waits out a lost
 * connection, and may be repeated after a failure. A `name` is a path below the cluster's znode,
 * and "" is that znode itself.
 */
#ifndef SKINK_HA_ZOOKEEPER_ADMIN_H
#define SKINK_HA_ZOOKEEPER_ADMIN_H

#include "ha/ha.h"
#include "ha/layout.h"

struct zookeeper_admin;

/* Waits that long for a session. With `server`, it asks only that one of the quorum. */
struct zookeeper_admin *zookeeper_admin_open(const struct ha_zookeeper_settings *settings,
                                             const char *server, int64_t patience_ms,
                                             struct error *error);

/* Takes NULL. */
void zookeeper_admin_close(struct zookeeper_admin *admin);

const char *zookeeper_admin_root(const struct zookeeper_admin *admin);

/* What the server has granted. */
int64_t zookeeper_admin_session_timeout_ms(struct zookeeper_admin *admin);

/* The session has this one too from now on. */
void zookeeper_admin_add_credential(struct zookeeper_admin *admin, const char *credential);

/* Makes what is missing of the cluster's znode and its folders. The first leader adds the epoch. */
int zookeeper_admin_lay_out(struct zookeeper_admin *admin, struct error *error);

/* Opens all of the cluster's znodes to the session's credentials, and closes them to all others. */
int zookeeper_admin_claim(struct zookeeper_admin *admin, struct error *error);

/* Fails with ERROR_EXISTS while a JobManager has a session. */
int zookeeper_admin_require_no_jobmanager(struct zookeeper_admin *admin, struct error *error);

/* A znode that is missing has no children. */
int zookeeper_admin_list(struct zookeeper_admin *admin, const char *name, struct arena *arena,
                         str_list *children, struct error *error);

/* As envelope_open. A znode that is missing is ERROR_NOT_FOUND. */
void *zookeeper_admin_read(struct zookeeper_admin *admin, const char *name,
                           const struct envelope_format *format, struct error *error);

/* With all below it. The cluster's znode stays, empty, if the one above is another's. */
int zookeeper_admin_remove(struct zookeeper_admin *admin, const char *name, struct error *error);

#endif
