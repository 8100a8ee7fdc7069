/*
 * The defaults that depend on the machine, filled in as a daemon starts: the host at which others
 * reach it, and the folder for checkpoints. Both calls block. ERROR_UNAVAILABLE says that DNS or
 * the network is not there yet, and the call may be repeated.
 */
#ifndef SKINK_CONFIG_MACHINE_H
#define SKINK_CONFIG_MACHINE_H

#include "config/config.h"

int machine_complete_jobmanager(struct config *config, struct error *error);
int machine_complete_taskmanager(struct config *config, struct error *error);

#endif
