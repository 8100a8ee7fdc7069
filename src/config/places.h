/* Where this installation and this user keep their files. Each result is for the caller to free. */
#ifndef SKINK_CONFIG_PLACES_H
#define SKINK_CONFIG_PLACES_H

#include <stdbool.h>

#include "base/error.h"

char *places_executable(struct error *error);

/* `relative` under the prefix that this program runs from, such as "lib/skink/examples". */
char *places_installed(const char *relative, struct error *error);

/* The installed conf folder. */
char *places_conf_folder(struct error *error);

/* $SKINK_CONF_DIR, or else the installed one. */
char *places_conf_folder_in_use(struct error *error);

/* The config file in that folder, which need not exist, and whether it is flink-conf.yaml. */
char *places_config_file(const char *folder, bool *is_legacy);

/*
 * `name` in the state folder, which is made if need be, and which only this user can enter:
 * $XDG_STATE_HOME/skink, ~/.local/state/skink or, for a user without a home, /tmp/skink-UID.
 */
char *places_state(const char *name, struct error *error);

#endif
