/* Commands for other hosts. */
#ifndef SKINK_ADMIN_REMOTE_H
#define SKINK_ADMIN_REMOTE_H

#include "base/arena.h"
#include "config/config.h"

/*
 * The words that run `words` on a plain host: themselves if it is this machine, and otherwise ssh
 * with env.ssh.opts. $SKINK_CONF_DIR goes along. Both lists end with NULL.
 */
const char *const *remote_command(const struct config *config, const char *host,
                                  const char *const *words, struct arena *arena);

#endif
