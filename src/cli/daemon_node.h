/*
 * Coordinators joined to the real loop, network, storage and HA services. A daemon's node has a
 * JobManager or a TaskManager, and the embedded cluster's has both.
 */
#ifndef SKINK_CLI_DAEMON_NODE_H
#define SKINK_CLI_DAEMON_NODE_H

#include "base/transcript.h"
#include "config/secret.h"
#include "deploy/child.h"
#include "rest/office.h"
#include "taskmanager/rpc.h"

struct node {
    struct config *config;
    struct cluster_keys keys;
    struct loop *loop;
    struct net *net;
    struct fs *fs;

    struct ha *contender;
    struct rest_server *rest;
    struct jobmanager *jobmanager;
    bool is_dedicated; /* to one job or application */
    struct rest_office office;
    struct resource_driver *driver;
    struct prometheus_port *reporter;
    struct relay *relays[TRANSCRIPT_COUNT];
    struct child_files entry_files; /* their ends, for entry functions to write to */

    struct ha *follower;
    struct worker_host *host;
    const char *own_program; /* if set, the host is a thread host for this file */
    struct taskmanager *taskmanager;
    loop_fn *dismissed; /* as in its seams */
    void *dismissed_arg;
    char *modules;
    offered_devices *devices; /* discovered when the TaskManager is added, unless they are set */
};

/*
 * The node is zeroes before, but for `own_program`, `is_dedicated` and `dismissed`. It needs
 * node_close whatever fails. Takes the config.
 */
int node_open_taking(struct node *node, struct config *config, struct error *error);

int node_add_jobmanager(struct node *node, struct error *error);

/* Without ZooKeeper it follows the node's own JobManager, if there is one. */
int node_add_taskmanager(struct node *node, struct error *error);

/* Waits for the workers' processes and for offloaded work. */
void node_close(struct node *node);

#endif
