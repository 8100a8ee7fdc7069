/* Flink's .yarn-properties-USER, which names the user's session. It holds no credential. */
#ifndef SKINK_YARN_PROPERTIES_H
#define SKINK_YARN_PROPERTIES_H

#include "config/config.h"

/* With those of the config's settings that it takes to find the session. */
int properties_write(const char *path, const struct config *config, const char *application_id,
                     struct error *error);

/* Sets yarn.application.id, and those settings unless they are set. */
int properties_read(const char *path, struct config *config, struct error *error);

/* Unless it names another session by now. */
void properties_remove(const char *path, const char *application_id);

#endif
