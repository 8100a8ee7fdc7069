/*
 * The module for MariaDB and MySQL. All of it runs on a task's own thread and event loop.
 *
 *     lookup.c, with row_cache.h and rows.h     sink.c
 *                   columns.h: fields as columns and parameters
 *                   pool.h: queries wait for a connection, and are repeated
 *                   connection.h: one prepared statement at a time, without blocking
 */
#ifndef SKINK_MARIADB_MODULE_H
#define SKINK_MARIADB_MODULE_H

#include "task/operator.h"

extern const skink_fn mariadb_lookup; /* for the async operator */
extern const struct op_kind mariadb_sink;

#endif
