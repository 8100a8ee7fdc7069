/*
 * `skink cluster init`, in its steps. Nothing is written until every host has answered and no
 * secret differs. A secret, a key, a zoo.cfg and a setting that exist are never replaced.
 */
#ifndef SKINK_ADMIN_INIT_H
#define SKINK_ADMIN_INIT_H

#include "admin/fleet.h"

/* ZooKeeper's customary 2888 and 3888, for any client port as for 2181. */
enum { ZOO_PEER_PORT_OFFSET = 707, ZOO_ELECTION_PORT_OFFSET = 1707 };

/* Each text is NULL if it was not given. */
struct init_options {
    const char *masters, *workers, *zookeeper, *storage, *user, *zoo_data;
    bool zoo_cfg, replace_config;
    const struct buffer *definitions; /* of const char * */
};

struct init {
    struct init_options options;
    struct fleet fleet;

    const char *folder;
    const char *config_path;
    struct config *config;       /* as it will be */
    struct buffer config_text;   /* the same */
    const char *old_fingerprint; /* of the file as it was */
    struct roster masters, workers, zookeepers;
    const char *zoo_cfg_path; /* NULL if the ensemble is somebody else's business */
    const char *user;
};

/* A name in the conf folder. */
const char *init_path(struct init *init, const char *name);

/* init_plan.c: fills in the above, and changes no file. */
int init_plan(struct init *init, struct error *error);

/* init_files.c: each prints its findings, and returns whether to go on. */
bool init_survey(struct init *init);
bool init_install(struct init *init);

/* init_checks.c: returns whether ZooKeeper is yet to be started. */
bool init_check(struct init *init);

#endif
