/*
 * Setting a cluster up, and keeping it: `skink cluster init`, `rotate-secret`, `rotate-token` and
 * `wipe`, and `skink host`, which the init scripts and those verbs run on each machine.
 *
 * Skink and its conf folder have the same paths on every host. fleet.h lists the hosts, and asks
 * each through ssh (remote.h), where agent.h answers. init.h is `cluster init`. All of it blocks.
 */
#ifndef SKINK_ADMIN_ADMIN_H
#define SKINK_ADMIN_ADMIN_H

#include "cli/verbs.h"

/* It gets no config, since it may be making the first. */
verb_fn verb_cluster_init;

verb_fn verb_cluster_rotate_secret, verb_cluster_rotate_token, verb_cluster_wipe;

/* Its first argument is its name. Returns the exit status. */
int admin_host_main(int argc, char **argv);

#endif
