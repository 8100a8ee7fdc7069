/*
 * A cluster of real processes on loopback, with all its files in one folder:
 *
 *     secret, token, storage/, checkpoints/, tmp/
 *     conf/config.yaml     what all daemons and clients share
 *     NAME.log             of jobmanager-1, taskmanager-1 and so on
 *     zookeeper-1/ ...
 */
#ifndef SKINK_DRILL_SANDBOX_H
#define SKINK_DRILL_SANDBOX_H

#include "drill/ensemble.h"

#define SANDBOX_HOST "127.0.0.1"

enum { SANDBOX_DAEMONS_MAX = 16 };

enum sandbox_role { SANDBOX_JOBMANAGER, SANDBOX_TASKMANAGER };

struct sandbox_settings {
    const char *program;      /* the installed skink */
    const char *folder;       /* empty, or yet to be made */
    size_t zookeepers;        /* 0 for a cluster without HA, which has one JobManager */
    const char *const *lines; /* more for config.yaml, as "key: value"; may be NULL */
};

struct sandbox_daemon {
    enum sandbox_role role;
    const char *name;
    const char *log;
    struct port port; /* a JobManager's for REST, and a TaskManager's for data */
    struct process process;
};

struct sandbox {
    struct arena arena;
    const char *program;
    const char *folder;
    const char *const *variables; /* that point a client or a daemon to the config */
    struct ensemble *ensemble;    /* NULL without HA */
    struct port rpc;              /* of the JobManager without HA */
    struct port rest;             /* the one in config.yaml, until the first JobManager takes it */
    struct sandbox_daemon daemons[SANDBOX_DAEMONS_MAX];
    size_t daemon_count;
};

/* Writes the files, and returns when ZooKeeper serves. There is no daemon yet. */
struct sandbox *sandbox_new(const struct sandbox_settings *settings, struct error *error);

/* Kills every process and leaves the files. Takes NULL. */
void sandbox_free(struct sandbox *sandbox);

/* Both return as soon as the process exists. Only a daemon that has ended can be restarted. */
struct sandbox_daemon *sandbox_add(struct sandbox *sandbox, enum sandbox_role role,
                                   struct error *error);
int sandbox_restart(struct sandbox *sandbox, struct sandbox_daemon *daemon, struct error *error);

#endif
