/*
 * Real ZooKeeper servers on this machine. They need `java` in PATH, and ZooKeeper's jars where
 * Debian puts them or in $ZOOKEEPER_CLASSPATH. They do not sync their log, so they lose nothing
 * when they are killed but are no place for real data. Every call blocks.
 */
#ifndef SKINK_DRILL_ENSEMBLE_H
#define SKINK_DRILL_ENSEMBLE_H

#include "base/arena.h"
#include "drill/port.h"
#include "drill/process.h"

enum { ENSEMBLE_SERVERS_MAX = 3 };

struct ensemble_server {
    const char *folder;  /* with zoo.cfg, zookeeper.log and the data */
    const char *address; /* it answers "srvr" and "mntr" */
    struct port client, peer, election;
    struct process process;
};

struct ensemble {
    struct arena arena;
    const char *host;
    const char *quorum; /* for high-availability.zookeeper.quorum */
    size_t count;
    struct ensemble_server servers[ENSEMBLE_SERVERS_MAX];
};

/* Writes the servers' files below `folder` and starts none. `host` is an IPv4 address. */
struct ensemble *ensemble_new(const char *folder, const char *host, size_t count,
                              struct error *error);

/* Kills the servers and leaves their files. Takes NULL. */
void ensemble_free(struct ensemble *ensemble);

/* Starts each server that is not running, with the data that it had. It does not wait. */
int ensemble_start(struct ensemble *ensemble, struct error *error);

/* Whether every server answers and is part of a quorum. */
bool ensemble_is_serving(const struct ensemble *ensemble);

/* Waits for that. */
int ensemble_await(struct ensemble *ensemble, struct error *error);

/* The same question for any one server, at HOST:PORT. */
bool zookeeper_is_serving(const char *address);

#endif
