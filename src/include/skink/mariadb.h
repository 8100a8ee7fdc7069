/*
 * Tables in MariaDB and MySQL. `url` is "mariadb://USER@HOST:PORT/DATABASE", and holds no password.
 * A field stands for the column of its name, and an optional for one that may be NULL. Options of
 * all calls, beside an operator's own; the files are those of each TaskManager:
 *
 *     .columns            "FIELD = COLUMN, ..." where the two names differ
 *     .password_file      its first line is the password
 *     .tls                encrypts, and verifies the server's certificate and name
 *     .ca_file            whom to trust, in place of the system's authorities; implies .tls
 *     .certificate_file   the client's own, with its .key_file; implies .tls
 *     .timeout_ms         a server that is silent for this long is asked anew; by default 30 s
 *     .retry_for_ms       trouble that lasts this long fails the task; by default 60 s
 */
#ifndef SKINK_MARIADB_H
#define SKINK_MARIADB_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

/*
 * Gives an Out for each row that has a record's key: "FIELD = COLUMN, ...", or one name where both
 * agree. A field of Out is copied from the record if that has one of its name or is of its type,
 * and otherwise comes from the row. Further options (skink_mariadb_lookup_opts):
 *
 *     .if_missing         "fail", "skip" or "keep" a record without a row. By default it is kept if
 *                         all fields from the row are optional, and otherwise fails the job
 *     .capacity           lookups that a subtask has begun and not yet emitted; by default 100
 *     .connections        of a subtask, at most; by default .capacity if that is given, or else 16
 *     .unordered          results leave as they come, but never across a watermark
 *     .cache_rows         how many a subtask keeps; by default none
 *     .cache_ttl_ms       for how long; by default 60 s
 *     .cache_found_only   a key without a row is asked for again
 */
#define skink_lookup_mariadb(/* stream, Out, url, table, key */...) \
    SKINKP_LOOKUP_MARIADB(skink_raw_lookup_mariadb, __VA_ARGS__, )

/* The same for the rows of a SELECT. `fields` are "FIELD, ...", one for each ? in it. */
#define skink_query_mariadb(/* stream, Out, url, select, fields */...) \
    SKINKP_LOOKUP_MARIADB(skink_raw_query_mariadb, __VA_ARGS__, )

/*
 * Inserts each record, or updates the row that has its primary or unique key. A checkpoint
 * completes only when all before it is committed. Further options (skink_mariadb_write_opts):
 *
 *     .batch_rows          in one transaction, at most; by default 1000
 *     .flush_interval_ms   how long a record waits for more; by default 100
 *     .allow_duplicates    takes a table without such a key, where a restart repeats rows
 */
#define skink_write_mariadb(/* stream, url, table */...) SKINKP_WRITE_MARIADB(__VA_ARGS__, )

/* ---- How it is done ---- */

#define SKINKP_MARIADB                     \
    const char *columns SKINKP_0;          \
    const char *password_file SKINKP_0;    \
    int64_t tls SKINKP_0;                  \
    const char *ca_file SKINKP_0;          \
    const char *certificate_file SKINKP_0; \
    const char *key_file SKINKP_0;         \
    int64_t timeout_ms SKINKP_0;           \
    int64_t retry_for_ms SKINKP_0

typedef struct skink_mariadb_lookup_opts {
    SKINKP_OPERATOR;
    SKINKP_MARIADB;
    const char *if_missing SKINKP_0;
    int64_t capacity SKINKP_0;
    int64_t connections SKINKP_0;
    int64_t unordered SKINKP_0;
    int64_t cache_rows SKINKP_0;
    int64_t cache_ttl_ms SKINKP_0;
    int64_t cache_found_only SKINKP_0;
} skink_mariadb_lookup_opts;

typedef struct skink_mariadb_write_opts {
    SKINKP_OPERATOR;
    SKINKP_MARIADB;
    int64_t batch_rows SKINKP_0;
    int64_t flush_interval_ms SKINKP_0;
    int64_t allow_duplicates SKINKP_0;
} skink_mariadb_write_opts;

SKINK_API skink_node *skink_raw_lookup_mariadb(skink_node *, const skink_type *, const char *url,
                                               const char *table, const char *key,
                                               const skink_mariadb_lookup_opts *);
SKINK_API skink_node *skink_raw_query_mariadb(skink_node *, const skink_type *, const char *url,
                                              const char *select, const char *fields,
                                              const skink_mariadb_lookup_opts *);
SKINK_API void skink_raw_write_mariadb(skink_node *, const char *url, const char *table,
                                       const skink_mariadb_write_opts *);

#define SKINKP_LOOKUP_MARIADB(call, s, Out, url, from, key, ...)                               \
    ((skink_stream(Out))call(SKINKP_NODE(SKINKP_UNWINDOWED, s), skink_type_of(Out), url, from, \
                             key, SKINKP_OPTS_OF(skink_mariadb_lookup_opts, __VA_ARGS__)))

#define SKINKP_WRITE_MARIADB(s, url, table, ...)                           \
    skink_raw_write_mariadb(SKINKP_NODE(SKINKP_UNWINDOWED, s), url, table, \
                            SKINKP_OPTS_OF(skink_mariadb_write_opts, __VA_ARGS__))

SKINKP_END_DECLS

#endif
