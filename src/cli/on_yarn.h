/* What the command line has to know of YARN before it loads the module (yarn/yarn.h). */
#ifndef SKINK_CLI_ON_YARN_H
#define SKINK_CLI_ON_YARN_H

#include "cli/verbs.h"

/* The value of -m that stands for a target. */
#define ON_YARN_CLUSTER "yarn-cluster"

/* Where this user's .yarn-properties file is, be it there or not; for the caller to free. */
char *on_yarn_properties_path(const struct config *config);

/*
 * Sets the target where "-m yarn-cluster" or an application's id implies one, or with
 * `heeds_properties` that file. It takes such a -m out of the flags.
 */
int on_yarn_choose_target(const char **flags, bool heeds_properties, struct config *config,
                          struct error *error);

verb_fn verb_yarn_session;

#endif
