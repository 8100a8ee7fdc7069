#include "tests/mariadb/database.h"

#include <mysql.h>

static struct scene *home;
static struct command *server;
static uint16_t port;
static MYSQL *admin;

const char *database_file(const char *name)
{
    return scene_path(home, name);
}

const char *database_url(const char *user)
{
    return scene_printf(home, "mariadb://%s@127.0.0.1:%u/shop", user, port);
}

const char *sql(const char *statements)
{
    const char *value = "";
    int status = mysql_query(admin, statements);

    for (; status == 0; status = mysql_next_result(admin)) {
        MYSQL_RES *result = mysql_store_result(admin);
        MYSQL_ROW row = result != NULL ? mysql_fetch_row(result) : NULL;

        value = row != NULL && row[0] != NULL ? scene_printf(home, "%s", row[0]) : "";
        mysql_free_result(result);
    }
    if (mysql_errno(admin) != 0)
        scene_fail(mysql_error(admin), __FILE__, __LINE__);
    return value;
}

int64_t sql_number(const char *statement)
{
    return strtoll(sql(statement), NULL, 10);
}

int64_t database_count(const char *status)
{
    return sql_number(scene_printf(
        home,
        "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = '%s'",
        status));
}

static bool log_in(void)
{
    if (process_wait(&server->process, 0))
        scene_fail(scene_read(home, server->err_path), __FILE__, __LINE__);
    mysql_close(admin);
    admin = mysql_init(NULL);
    mysql_options(admin, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    return mysql_real_connect(admin, "127.0.0.1", "admin", "", "shop", port, NULL,
                              CLIENT_MULTI_STATEMENTS) != NULL;
}

/* Its defaults are ones that would spoil values. A commit outlasts a kill, though not the machine.
 */
void database_start(bool with_tls)
{
    const char *certificate = database_file("server.crt");

    server = scene_start(home, NULL,
                         WORDS(scene_source(home, "tests/mariadb/server"), home->folder,
                               scene_printf(home, "%u", port), "--debug-no-sync",
                               "--sql-mode=", "--default-time-zone=+05:00",
                               "--max-allowed-packet=2M", "--innodb-flush-log-at-trx-commit=2",
                               scene_printf(home, "--ssl-ca=%s", certificate),
                               scene_printf(home, "--ssl-cert=%s", certificate),
                               scene_printf(home, "--ssl-key=%s", database_file("server.key")),
                               with_tls ? "--ssl" : "--skip-ssl"));
    WAIT_UNTIL(log_in());
}

void database_kill(void)
{
    process_kill(&server->process);
}

void database_signal(int signal)
{
    process_signal(&server->process, signal);
}

void database_make_certificate(const char *name, const char *address)
{
    assert_status(
        RUN(home, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", scene_printf(home, "/CN=%s", name), "-addext",
            scene_printf(home, "subjectAltName=IP:%s", address), "-keyout",
            scene_printf(home, "%s.key", name), "-out", scene_printf(home, "%s.crt", name)),
        0);
}

int database_setup(void **state)
{
    (void)state;
    if (scene_setup((void **)&home) != 0)
        return -1;
    port = scene_port(home);
    scene_write_secret(home, "password", PASSWORD "\r\n");
    database_make_certificate("server", "127.0.0.1");
    database_start(true);
    sql("CREATE USER clerk@'127.0.0.1' IDENTIFIED BY 'it''s \"a\" s3cret; really';"
        "GRANT SELECT, INSERT, UPDATE ON shop.* TO clerk@'127.0.0.1';"
        "CREATE TABLE customers (id BIGINT PRIMARY KEY, name VARCHAR(20));"
        "INSERT INTO customers SELECT seq, CONCAT('c', seq) FROM seq_0_to_99");
    return 0;
}

int database_teardown(void **state)
{
    (void)state;
    mysql_close(admin);
    return scene_teardown((void **)&home);
}

const char *const *tables_words(struct scene *scene, const char *const *options,
                                const char *const *flags)
{
    struct buffer words = {0};
    const char *const *kept;

    process_append_words(&words, WORDS("run"));
    process_append_words(&words, options);
    process_append_words(&words, WORDS(scene_built(scene, "tests/mariadb/.libs/tables.so"), "--url",
                                       database_url("clerk"), "--password-file",
                                       database_file("password")));
    process_append_words(&words, flags);
    BUFFER_PUSH(&words, const char *, NULL);
    kept = arena_copy(&scene->arena, words.data, words.size);
    buffer_free(&words);
    return kept;
}
