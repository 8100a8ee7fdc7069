/* A record's fields as columns: their names in SQL, which types agree, and values as parameters. */
#ifndef SKINK_MARIADB_COLUMNS_H
#define SKINK_MARIADB_COLUMNS_H

#include <mysql.h>

#include "graph/mariadb_specs.h"

/* What a column holds. */
enum holding {
    HOLDS_UNKNOWN,
    HOLDS_INTEGER,
    HOLDS_BITS,
    HOLDS_WHOLE_DECIMAL,
    HOLDS_DECIMAL,
    HOLDS_REAL,
    HOLDS_INSTANT,
    HOLDS_TEXT,
    HOLDS_BINARY,
};

enum column_use { COLUMN_READ, COLUMN_WRITTEN, COLUMN_COMPARED };

struct column {
    const char *name;
    const char *field;
    const skink_type *type; /* of the value, also inside an optional */
    size_t offset;
    bool optional;

    /* From columns_match. */
    enum holding holds;
    bool is_unsigned;
    unsigned index;
};

struct columns {
    struct column *items;
    size_t count;
};

/* The pairs' strings end in NUL, and are borrowed. */
int columns_init(struct columns *columns, mariadb_pairs pairs, const skink_type *record,
                 struct arena *arena, struct error *error);

/* Finds each by name among a statement's columns, and refuses a type that would change values. */
int columns_match(struct columns columns, MYSQL_STMT *statement, enum column_use use,
                  struct error *error);

void sql_put_name(struct buffer *sql, const char *name);

/* For each column the pattern, with its quoted name in place of each %. */
void sql_put_columns(struct buffer *sql, struct columns columns, const char *pattern,
                     const char *separator);

/* One for each column. They point into the record, or into `times`, which has room for as many. */
int parameters_bind(struct columns columns, const void *record, MYSQL_BIND *parameters,
                    MYSQL_TIME *times, struct error *error);

/* No less than they take in a command: their strings, and this much for each and for its head. */
enum { PARAMETER_BYTES = 16 };
size_t parameters_bytes(const MYSQL_BIND *parameters, size_t count);

#endif
