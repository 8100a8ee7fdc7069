/* Which errors of the server and its library will recur. */
#ifndef SKINK_MARIADB_FAILURE_H
#define SKINK_MARIADB_FAILURE_H

#include "base/error.h"

/* ERROR_INVALID if it is known to be permanent, and otherwise ERROR_UNAVAILABLE. Returns -1. */
int failure_set(struct error *error, unsigned number, const char *sqlstate, const char *message);

#endif
