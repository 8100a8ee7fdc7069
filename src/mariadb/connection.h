/* One connection, which runs one prepared statement at a time on an event loop. */
#ifndef SKINK_MARIADB_CONNECTION_H
#define SKINK_MARIADB_CONNECTION_H

#include <mysql.h>

#include "graph/mariadb_specs.h"

struct event_base;
struct db_connection;

/* What it points to must last until it is done. */
struct command {
    const char *sql;
    MYSQL_BIND *parameters;
    size_t parameter_count;
    bool describes; /* it is only prepared */
};

/*
 * Runs from the loop, never inside one of these calls, and may start the next command or free the
 * connection. After an error, it must free it. The statement, which is NULL after opening, holds
 * all of its rows.
 */
typedef void db_connection_done_fn(void *arg, MYSQL_STMT *statement, const struct error *error);

/* The spec is borrowed, and its strings end in NUL. Looking up the host's name blocks. */
struct db_connection *db_connection_open(struct event_base *base, const mariadb_server_spec *server,
                                         db_connection_done_fn *done, void *arg,
                                         struct error *error);

void db_connection_run(struct db_connection *self, const struct command *command);

/* At any time. The server rolls back what is not committed. */
void db_connection_free(struct db_connection *self);

#endif
