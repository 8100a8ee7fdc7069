#include "mariadb/connection.h"

#include <event2/event.h>
#include <sys/socket.h>

#include "base/limits.h"
#include "config/secret.h"
#include "fs/fs.h"
#include "mariadb/failure.h"

/* The library runs each call on a stack of its own, OpenSSL and the resolver included. */
enum { STACK_BYTES = 256 << 10 };

/* Those by which a server does not get the password itself, unless it is encrypted. */
#define DISCREET_LOGINS \
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec"

struct prepared {
    MYSQL_STMT *handle;
    char *sql;
};

struct db_connection {
    const mariadb_server_spec *server;
    db_connection_done_fn *done;
    void *arg;
    MYSQL *mysql;
    char *password;
    struct event *event;

    struct prepared latest, previous; /* enough for a statement and its COMMIT */
    struct command command;
    enum { CONNECTING, PREPARING, EXECUTING, STORING } call;
    bool suspended, timed_out;
    MYSQL *connected; /* the result of connecting */
    int failed;       /* and that of the other calls */
};

/* ---- Calls that wait ---- */

static void on_event(evutil_socket_t fd, short what, void *arg);

/* Takes the status of a call. One that is over is followed up from the loop too. */
static void await(struct db_connection *self, int status)
{
    int64_t ms = self->server->timeout_ms;
    short what = (short)((status & MYSQL_WAIT_READ ? EV_READ : 0) |
                         (status & MYSQL_WAIT_WRITE ? EV_WRITE : 0));

    self->suspended = status != 0;
    event_assign(self->event, event_get_base(self->event),
                 self->suspended ? mysql_get_socket(self->mysql) : -1, what, on_event, self);
    if (!self->suspended ||
        event_add(self->event, &(struct timeval){ms / 1000, ms % 1000 * 1000}) != 0)
        event_active(self->event, EV_TIMEOUT, 0);
}

static int resume(struct db_connection *self, int ready)
{
    switch (self->call) {
    case CONNECTING:
        return mysql_real_connect_cont(&self->connected, self->mysql, ready);
    case PREPARING:
        return mysql_stmt_prepare_cont(&self->failed, self->latest.handle, ready);
    case EXECUTING:
        return mysql_stmt_execute_cont(&self->failed, self->latest.handle, ready);
    default:
        return mysql_stmt_store_result_cont(&self->failed, self->latest.handle, ready);
    }
}

/* A call frees what it holds only by running to its end. Connecting tries the next address. */
static int interrupt(struct db_connection *self)
{
    shutdown(mysql_get_socket(self->mysql), SHUT_RDWR);
    return resume(self, MYSQL_WAIT_TIMEOUT);
}

static void fail(struct db_connection *self)
{
    MYSQL_STMT *handle = self->latest.handle;
    struct error error;

    if (self->timed_out)
        error_set(&error, ERROR_UNAVAILABLE, "the server has not answered for %lld ms",
                  (long long)self->server->timeout_ms);
    else if (self->call != CONNECTING && mysql_stmt_errno(handle) != 0)
        failure_set(&error, mysql_stmt_errno(handle), mysql_stmt_sqlstate(handle),
                    mysql_stmt_error(handle));
    else
        failure_set(&error, mysql_errno(self->mysql), mysql_sqlstate(self->mysql),
                    mysql_error(self->mysql));
    if (self->call == CONNECTING)
        error_prefix(&error, "cannot connect");
    self->done(self->arg, NULL, &error);
}

static void execute(struct db_connection *self)
{
    MYSQL_STMT *handle = self->latest.handle;

    CHECK(mysql_stmt_param_count(handle) == self->command.parameter_count);
    self->call = EXECUTING;
    self->failed = mysql_stmt_bind_param(handle, self->command.parameters) != 0;
    await(self, self->failed ? 0 : mysql_stmt_execute_start(&self->failed, handle));
}

static void follow_up(struct db_connection *self)
{
    MYSQL_STMT *handle = self->latest.handle;

    if (self->call == CONNECTING ? self->connected == NULL : self->failed != 0) {
        fail(self);
    } else if (self->call == PREPARING && !self->command.describes) {
        execute(self);
    } else if (self->call == EXECUTING && mysql_stmt_field_count(handle) > 0) {
        self->call = STORING;
        await(self, mysql_stmt_store_result_start(&self->failed, handle));
    } else {
        self->done(self->arg, handle, NULL);
    }
}

/* An answer that came while the task was busy elsewhere is not late. */
static void on_event(evutil_socket_t fd, short what, void *arg)
{
    struct db_connection *self = arg;
    int ready = (what & EV_READ ? MYSQL_WAIT_READ : 0) | (what & EV_WRITE ? MYSQL_WAIT_WRITE : 0);
    int status = 0;

    (void)fd;
    self->timed_out = self->suspended && ready == 0;
    if (self->suspended)
        status = self->timed_out ? interrupt(self) : resume(self, ready);
    self->suspended = false;
    if (status != 0)
        await(self, status);
    else
        follow_up(self);
}

static bool holds(const struct prepared *prepared, const char *sql)
{
    return prepared->sql != NULL && strcmp(prepared->sql, sql) == 0;
}

void db_connection_run(struct db_connection *self, const struct command *command)
{
    struct prepared *latest = &self->latest, other = self->previous;

    self->command = *command;
    if (!holds(latest, command->sql)) {
        self->previous = *latest;
        *latest = other;
    }
    if (holds(latest, command->sql) && !command->describes) {
        execute(self);
        return;
    }
    if (latest->handle == NULL && (latest->handle = mysql_stmt_init(self->mysql)) == NULL)
        memory_exhausted();
    free(latest->sql);
    latest->sql = xstrdup(command->sql);
    self->call = PREPARING;
    await(self, mysql_stmt_prepare_start(&self->failed, latest->handle, latest->sql,
                                         strlen(latest->sql)));
}

/* ---- Opening and closing ---- */

/* It is read for each connection, so that it can be replaced while the job runs. */
static char *read_password(skink_str path, struct error *error)
{
    struct buffer file = {0};
    char *password = NULL;

    if (path.len == 0)
        return xstrdup("");
    if (secret_check_private(path.ptr, error) == 0 &&
        fs_read_file(fs_local(), path.ptr, LIMIT_SECRET_FILE_BYTES, &file, error) == 0) {
        const char *text = buffer_text(&file);

        password = xmemdup(text, strcspn(text, "\r\n"));
    } else {
        error_prefix(error, ".password_file");
    }
    if (file.size > 0)
        explicit_bzero(file.data, file.size);
    buffer_free(&file);
    return password;
}

static int set_path(MYSQL *mysql, enum mysql_option option, skink_str path)
{
    return path.len > 0 ? mysql_options(mysql, option, path.ptr) : 0;
}

/* Only verifying makes the library refuse a server that offers no TLS. */
static void set_options(MYSQL *mysql, const mariadb_server_spec *server)
{
    const my_bool tls = (my_bool)server->tls;

    if (mysql_options(mysql, MYSQL_OPT_NONBLOCK, &(size_t){STACK_BYTES}) != 0 ||
        mysql_options(mysql, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP}) != 0 ||
        mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0}) != 0 ||
        mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4") != 0 ||
        mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &tls) != 0 ||
        mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &tls) != 0 ||
        (!tls && mysql_options(mysql, MARIADB_OPT_RESTRICTED_AUTH, DISCREET_LOGINS) != 0) ||
        set_path(mysql, MYSQL_OPT_SSL_CA, server->ca_file) != 0 ||
        set_path(mysql, MYSQL_OPT_SSL_CERT, server->certificate_file) != 0 ||
        set_path(mysql, MYSQL_OPT_SSL_KEY, server->key_file) != 0)
        memory_exhausted();
}

struct db_connection *db_connection_open(struct event_base *base, const mariadb_server_spec *server,
                                         db_connection_done_fn *done, void *arg,
                                         struct error *error)
{
    struct db_connection *self;
    char *password;

    if (server->key_file.len > 0 && secret_check_private(server->key_file.ptr, error) != 0) {
        error_prefix(error, ".key_file");
        return NULL;
    }
    if ((password = read_password(server->password_file, error)) == NULL)
        return NULL;
    self = NEW(struct db_connection);
    *self =
        (struct db_connection){.server = server, .done = done, .arg = arg, .password = password};
    self->mysql = mysql_init(NULL);
    self->event = event_new(base, -1, 0, on_event, self);
    if (self->mysql == NULL || self->event == NULL)
        memory_exhausted();
    set_options(self->mysql, server);
    await(self, mysql_real_connect_start(&self->connected, self->mysql, server->host.ptr,
                                         server->user.ptr, password, server->database.ptr,
                                         server->port, NULL, 0));
    return self;
}

static void forget(struct prepared *prepared)
{
    if (prepared->handle != NULL)
        mysql_stmt_close(prepared->handle);
    free(prepared->sql);
}

/* Statements are closed after their connection, when that takes no exchange with the server. */
void db_connection_free(struct db_connection *self)
{
    event_free(self->event);
    while (self->suspended)
        self->suspended = interrupt(self) != 0;
    mysql_close(self->mysql);
    forget(&self->latest);
    forget(&self->previous);
    explicit_bzero(self->password, strlen(self->password));
    free(self->password);
    free(self);
}
