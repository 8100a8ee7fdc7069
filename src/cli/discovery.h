/*
 * Finds the devices that a TaskManager offers. A child process does the looking: a resource's
 * discovery script, or else `skink devices`, so that no driver is ever loaded into a daemon.
 */
#ifndef SKINK_CLI_DISCOVERY_H
#define SKINK_CLI_DISCOVERY_H

#include "config/config.h"
#include "taskmanager/rpc.h"

/*
 * For each name in external-resources; it blocks, and returns one block for free(). A resource of
 * which less is found than was asked for is an error if `insists`, and otherwise a warning.
 */
offered_devices *discovery_run(const struct config *config, bool insists, struct error *error);

/* The body of `skink devices`: a line for each OpenCL device, with its type's number and name. */
int discovery_main(int argc, char **argv);

#endif
