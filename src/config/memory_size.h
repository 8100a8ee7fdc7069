/* How much managed memory a TaskManager has. */
#ifndef SKINK_CONFIG_MEMORY_SIZE_H
#define SKINK_CONFIG_MEMORY_SIZE_H

#include "config/config.h"

/* Sets taskmanager.memory.managed.size, if it is not set, and checks it. It blocks. */
int memory_size_complete(struct config *config, struct error *error);

/*
 * The lowest memory limit of the cgroups in `membership`, which is as /proc/self/cgroup, and of
 * those above them. INT64_MAX if there is none.
 */
int64_t memory_size_of_cgroup(const char *membership, const char *mount);

#endif
