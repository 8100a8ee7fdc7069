/* A statement's rows as records. */
#ifndef SKINK_MARIADB_ROWS_H
#define SKINK_MARIADB_ROWS_H

#include "mariadb/columns.h"

/*
 * Gives an array of that type, which lies in the arena with its strings. Fields without a column
 * are zero. A value that its field cannot hold exactly is an error, but for floating point.
 */
int rows_read(MYSQL_STMT *statement, struct columns columns, const skink_type *type,
              struct arena *arena, skink_group *rows, struct error *error);

#endif
