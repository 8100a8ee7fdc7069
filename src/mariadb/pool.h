/*
 * An operator's connections. Queries wait in order for one, and more are opened while some wait. A
 * query that meets trouble which may pass is repeated on another connection. Other trouble, and
 * trouble that lasts, fails the operator; no query is answered after that.
 */
#ifndef SKINK_MARIADB_POOL_H
#define SKINK_MARIADB_POOL_H

#include "mariadb/connection.h"
#include "task/task.h"

struct db_pool;

/* A user's own struct contains it. It is the pool's from db_pool_submit until `answered`. */
struct query {
    struct command command;

    /*
     * It is a transaction with a COMMIT of its own, which is then the statement that is answered.
     * So if it is given up while the server still runs it, it cannot take effect after later ones.
     */
    bool commits;

    /* May submit and free queries. */
    int (*answered)(struct query *query, MYSQL_STMT *statement, struct error *error);

    int64_t troubled_since_ns;
    struct query *prev, *next;
};

struct db_pool_options {
    const mariadb_server_spec *server; /* as for db_connection_open */
    skink_str table;                   /* for messages; empty for a job's own query */
    size_t connections;
    bool autocommit; /* for queries without a COMMIT, each of which is to see the latest rows */
};

/* Waits for the first connection. Also after a failure, the pool is for the caller to free. */
struct db_pool *db_pool_open(struct op *op, const struct db_pool_options *options);
void db_pool_free(struct db_pool *self);

/* The most that the server takes in one command. */
size_t db_pool_packet_bytes(const struct db_pool *self);

void db_pool_submit(struct db_pool *self, struct query *query);

/* Waits, in the middle of a step, until all queries are answered. False once the task is over. */
bool db_pool_drain(struct db_pool *self);

/* Runs one command that changes nothing, and waits until `look` has seen it. False as above. */
typedef int db_pool_look_fn(void *arg, MYSQL_STMT *statement, struct error *error);
bool db_pool_ask(struct db_pool *self, const struct command *command, db_pool_look_fn *look,
                 void *arg);

/* Fails the operator, naming the server and the table. */
void db_pool_fail(struct db_pool *self, const struct error *error);

#endif
