#include "mariadb/pool.h"

#include <event2/event.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "mariadb/columns.h"
#include "task/task_loop.h"

enum { PAUSE_FIRST_MS = 50, PAUSE_MOST_MS = 2000, ABANDONED_MOST_S = 3600 };

struct member {
    struct db_pool *pool;
    struct db_connection *connection;
    enum {
        MEMBER_CONNECTING,
        MEMBER_SETTING_UP,
        MEMBER_IDLE,
        MEMBER_RUNNING,
        MEMBER_COMMITTING
    } stage;
    struct query *query;
    struct member *prev, *next;
    struct member *next_idle;
};

struct db_pool {
    struct op *op;
    struct db_pool_options options;
    char *place, *session;
    size_t packet_bytes;

    struct member *members, *idle;
    size_t size, ready; /* how many there are, and how many of them are set up */
    struct query *queue;
    size_t waiting, unanswered;

    struct event *pause; /* no connection is opened while it is pending */
    int64_t pause_ms;    /* the last one; 0 unless it has been in trouble since it last connected */
    bool patient;
};

void db_pool_fail(struct db_pool *self, const struct error *error)
{
    struct error named = *error;

    error_prefix(&named, "%s", self->place);
    operator_fail(self->op, &named);
}

/* ---- Trouble ---- */

static void requeue(struct db_pool *self, struct query *query)
{
    DL_PREPEND(self->queue, query);
    self->waiting++;
}

static void drop(struct db_pool *self, struct member *member)
{
    DL_DELETE(self->members, member);
    self->size--;
    self->ready -= member->stage >= MEMBER_IDLE;
    db_connection_free(member->connection);
    free(member);
}

static void start_pause(struct db_pool *self, const struct error *why)
{
    if (evtimer_pending(self->pause, NULL))
        return;
    if (self->pause_ms == 0)
        log_warn("%s: %s; trying again", self->place, why->message);
    self->pause_ms = self->pause_ms == 0 ? PAUSE_FIRST_MS : MIN(self->pause_ms * 2, PAUSE_MOST_MS);
    evtimer_add(self->pause,
                &((struct timeval){self->pause_ms / 1000, self->pause_ms % 1000 * 1000}));
}

/* `held_up` is NULL if no query suffers from it, as when the server allows no more connections. */
static void meet_trouble(struct db_pool *self, struct query *held_up, struct error error)
{
    int64_t now_ns = clock_monotonic_ns(), for_ms = self->options.server->retry_for_ms;

    if (held_up != NULL && held_up->troubled_since_ns == 0)
        held_up->troubled_since_ns = now_ns;
    if (error.retry == RETRY_NEVER) {
        db_pool_fail(self, &error);
    } else if (!self->patient) {
        error.retry = RETRY_SOME;
        db_pool_fail(self, &error);
    } else if (held_up != NULL && now_ns - held_up->troubled_since_ns >= for_ms * NS_PER_MS) {
        error_prefix(&error, "gave up after trying for %lld ms", (long long)for_ms);
        db_pool_fail(self, &error);
    } else {
        start_pause(self, &error);
    }
}

static void fail_to_open(struct db_pool *self, const struct error *error)
{
    meet_trouble(self, self->ready == 0 ? self->queue : NULL, *error);
}

/* The idle connections go with one that had worked, since they are likely to be lost as well. */
static void lose(struct db_pool *self, struct member *member, const struct error *error)
{
    struct query *query = member->query;

    drop(self, member);
    if (query == NULL) {
        fail_to_open(self, error);
        return;
    }
    while ((member = self->idle) != NULL) {
        self->idle = member->next_idle;
        drop(self, member);
    }
    requeue(self, query);
    meet_trouble(self, query, *error);
}

/* ---- Queries and connections ---- */

static void on_done(void *arg, MYSQL_STMT *statement, const struct error *error);

static void add_member(struct db_pool *self)
{
    struct member *member = NEW(struct member);
    struct error error;

    member->pool = self;
    member->connection = db_connection_open(task_loop_base(self->op->task), self->options.server,
                                            on_done, member, &error);
    if (member->connection == NULL) {
        free(member);
        fail_to_open(self, &error);
        return;
    }
    DL_APPEND(self->members, member);
    self->size++;
}

/* The pool at most doubles at a time, so a server that is away or full gets a single attempt. */
static bool wants_member(const struct db_pool *self)
{
    size_t opening = self->size - self->ready;

    return opening < self->waiting && self->size < self->options.connections &&
           opening < (self->ready > 0 && self->pause_ms == 0 ? self->ready : 1) &&
           !evtimer_pending(self->pause, NULL);
}

static void dispatch(struct db_pool *self)
{
    while (self->queue != NULL && self->idle != NULL && !task_is_over(self->op->task)) {
        struct member *member = self->idle;

        self->idle = member->next_idle;
        member->query = self->queue;
        DL_DELETE(self->queue, member->query);
        self->waiting--;
        member->stage = MEMBER_RUNNING;
        db_connection_run(member->connection, &member->query->command);
    }
    while (wants_member(self) && !task_is_over(self->op->task))
        add_member(self);
}

static void release(struct db_pool *self, struct member *member, MYSQL_STMT *statement)
{
    struct query *query = member->query;
    struct error error;

    member->query = NULL;
    if (query != NULL) {
        self->unanswered--;
        if (query->answered(query, statement, &error) != 0)
            db_pool_fail(self, &error);
    } else {
        self->ready++;
        if (self->pause_ms > 0)
            log_info("%s: connected again", self->place);
        self->pause_ms = 0;
    }
    member->stage = MEMBER_IDLE;
    LL_PREPEND2(self->idle, member, next_idle);
}

static void on_done(void *arg, MYSQL_STMT *statement, const struct error *error)
{
    struct member *member = arg;
    struct db_pool *self = member->pool;

    if (task_is_over(self->op->task))
        return;
    if (error != NULL) {
        lose(self, member, error);
    } else if (member->stage == MEMBER_CONNECTING) {
        member->stage = MEMBER_SETTING_UP;
        db_connection_run(member->connection, &(struct command){.sql = self->session});
    } else if (member->stage == MEMBER_RUNNING && member->query->commits) {
        member->stage = MEMBER_COMMITTING;
        db_connection_run(member->connection, &(struct command){.sql = "COMMIT"});
    } else {
        release(self, member, statement);
    }
    dispatch(self);
}

static void on_pause_end(evutil_socket_t fd, short what, void *self)
{
    (void)fd, (void)what;
    dispatch(self);
}

/* A server that gets too much closes the connection, which would look like trouble that passes. */
void db_pool_submit(struct db_pool *self, struct query *query)
{
    size_t bytes = parameters_bytes(query->command.parameters, query->command.parameter_count);
    struct error error;

    if (bytes > self->packet_bytes) {
        error_set(&error, ERROR_LIMIT,
                  "a record takes %zu bytes, and the server's max_allowed_packet is %zu", bytes,
                  self->packet_bytes);
        db_pool_fail(self, &error);
    }
    query->troubled_since_ns = 0;
    DL_APPEND(self->queue, query);
    self->waiting++;
    self->unanswered++;
    dispatch(self);
}

/* ---- Waiting ---- */

bool db_pool_drain(struct db_pool *self)
{
    while (self->unanswered > 0 && !task_is_over(self->op->task))
        task_wait(self->op->task);
    return !task_is_over(self->op->task);
}

struct question {
    struct query query;
    db_pool_look_fn *look;
    void *arg;
};

static int on_answer(struct query *query, MYSQL_STMT *statement, struct error *error)
{
    const struct question *question = CONTAINER_OF(query, struct question, query);

    return question->look(question->arg, statement, error);
}

/* Once the task is over, the pool never looks at its queries again. */
bool db_pool_ask(struct db_pool *self, const struct command *command, db_pool_look_fn *look,
                 void *arg)
{
    struct question question = {{.command = *command, .answered = on_answer}, look, arg};

    if (!task_is_over(self->op->task))
        db_pool_submit(self, &question.query);
    return db_pool_drain(self);
}

/* ---- Opening and closing ---- */

/*
 * Whatever the server's defaults: times are UTC, a value that does not fit is an error, and a key
 * of 0 is a key. One row past the limit shows that there are too many. A transaction whose client
 * has vanished would keep its locks for hours, and MariaDB and MySQL each have their way to end it.
 */
static char *session_sql(const struct db_pool_options *options)
{
    static const char common[] =
        "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'";
    int seconds = (int)MIN(options->server->timeout_ms / 1000 + 1, ABANDONED_MOST_S);

    if (options->autocommit)
        return xprintf("%s, autocommit = 1, sql_select_limit = %d", common, LIMIT_LOOKUP_ROWS + 1);
    return xprintf("%s, autocommit = 0 /*M!100300 , idle_write_transaction_timeout = %d */ "
                   "/*!50700 , wait_timeout = %d */",
                   common, seconds, seconds);
}

static int take_packet_bytes(void *arg, MYSQL_STMT *statement, struct error *error)
{
    uint64_t bytes = 0;
    MYSQL_BIND bind = {.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &bytes, .is_unsigned = true};

    if (mysql_stmt_bind_result(statement, &bind) != 0 || mysql_stmt_fetch(statement) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "the server tells no max_allowed_packet");
    ((struct db_pool *)arg)->packet_bytes = bytes;
    return 0;
}

struct db_pool *db_pool_open(struct op *op, const struct db_pool_options *options)
{
    const mariadb_server_spec *server = options->server;
    struct db_pool *self = NEW(struct db_pool);
    bool of_table = options->table.len > 0;

    /* A job that has never got anywhere more likely has a wrong address than bad luck. */
    *self = (struct db_pool){.op = op,
                             .options = *options,
                             .packet_bytes = SIZE_MAX,
                             .patient = task_is_restored(op->task)};
    self->place =
        xprintf("%s \"%s%s" STR_FORMAT "\" at %s, port %u", of_table ? "table" : "the query on",
                server->database.ptr, of_table ? "." : "", STR_ARG(options->table),
                server->host.ptr, server->port);
    self->session = session_sql(options);
    if ((self->pause = evtimer_new(task_loop_base(op->task), on_pause_end, self)) == NULL)
        memory_exhausted();
    db_pool_ask(self, &(struct command){.sql = "SELECT @@max_allowed_packet"}, take_packet_bytes,
                self);
    self->patient = true;
    return self;
}

size_t db_pool_packet_bytes(const struct db_pool *self)
{
    return self->packet_bytes;
}

void db_pool_free(struct db_pool *self)
{
    struct member *member, *next;

    if (self == NULL)
        return;
    DL_FOREACH_SAFE (self->members, member, next) {
        db_connection_free(member->connection);
        free(member);
    }
    event_free(self->pause);
    free(self->place);
    free(self->session);
    free(self);
}
