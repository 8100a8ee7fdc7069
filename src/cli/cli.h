/*
 * The `skink` program. cli.c has the table of verbs, and arguments.c that of flags. The verbs that
 * talk to a cluster (verbs.h) do so through a session (session.h); daemon.h and embedded.h start
 * the cluster's own processes.
 */
#ifndef SKINK_CLI_CLI_H
#define SKINK_CLI_CLI_H

#include <skink/abi.h>

/* Returns the exit status. It is exported for the program alone, and no part of the job API. */
SKINK_API int skinkp_cli_main(int argc, char **argv);

#endif
