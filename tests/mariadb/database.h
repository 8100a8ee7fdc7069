/* The one MariaDB server that a program's tests share, and running bench/jobs/tables.c on it. */
#ifndef SKINK_TESTS_MARIADB_DATABASE_H
#define SKINK_TESTS_MARIADB_DATABASE_H

#include "tests/cli/probing.h"

#define PASSWORD "it's \"a\" s3cret; really"

/*
 * For cmocka's group. The user "clerk" has that password. The table customers(id, name) has the
 * rows from (0, "c0") to (99, "c99"). The server offers TLS with database_file("server.crt").
 */
int database_setup(void **state);
int database_teardown(void **state);

void database_kill(void);
void database_start(bool with_tls);
void database_signal(int signal);

const char *database_file(const char *name);
const char *database_url(const char *user);

/* Runs statements as the administrator. Returns the last one's first value, or "". */
const char *sql(const char *statements);
int64_t sql_number(const char *statement);

/* How often the server has done something since it started, such as "COM_STMT_EXECUTE". */
int64_t database_count(const char *status);

/* Makes NAME.crt and NAME.key among the server's files, for an address. */
void database_make_certificate(const char *name, const char *address);

/* `skink run` and the options, the job with the clerk's URL and password, and the flags. */
const char *const *tables_words(struct scene *scene, const char *const *options,
                                const char *const *flags);

#define START_TABLES(scene, ...) \
    start_alone(scene, tables_words(scene, WORDS("-t", "local", "-p", "1"), WORDS(__VA_ARGS__)))
#define TABLES(scene, ...) scene_finish(scene, START_TABLES(scene, __VA_ARGS__))

#endif
