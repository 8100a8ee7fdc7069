/* Lookups and upserts on a server that works, and what is said when they are set up wrongly. */
#include "tests/mariadb/database.h"

#define assert_prints(run, text) assert_outcome(run, 0, text, __LINE__)
#define assert_fails(run, text)  assert_outcome(run, 1, text, __LINE__)

static void assert_outcome(const struct command *run, int status, const char *text, int line)
{
    scene_assert_status(run, status, __FILE__, line);
    scene_assert_contains(status == 0 ? run->out : run->err, text, __FILE__, line);
    assert_null(strstr(run->err, "s3cret"));
}

/* ---- Values ---- */

static void each_type_is_read_and_written_unchanged(void **state)
{
    const struct command *run;

    sql("CREATE TABLE `a``ll` (id INT PRIMARY KEY, flag BOOL, tiny TINYINT UNSIGNED, small INT, "
        "bits BIT(20), huge BIGINT UNSIGNED, single FLOAT, `real` DOUBLE, price DECIMAL(12,2), "
        "exact DECIMAL(40,10), whole DECIMAL(19), at DATETIME(3), stamp TIMESTAMP(3) NULL, day "
        "DATE, "
        "span TIME, `text` MEDIUMTEXT, `blob` BLOB, note ENUM('', 'x'), `r``a nk` BIGINT);"
        "CREATE TABLE `copy; --` LIKE `a``ll`;"
        "INSERT INTO `a``ll` VALUES "
        "(1, 1, 255, -2147483648, 66051, 18446744073709551615, 1.5, 0.1, 19.99, "
        "123456789012345678901234567890.0123456789, -9223372036854775808, '1969-12-31 "
        "23:59:59.999', "
        "'2027-01-01 05:00:00.001', '2024-02-29', '-12:00:01', 'it''s 🦎 \\\\ ?', x'00ff27', "
        "NULL, NULL),"
        "(2, 0, 0, 0, 0, 0, 16777216, -1.7976931348623157e308, -0.01, 0, 0, '9999-12-31', "
        "'2000-01-01', '1000-01-01', '0:0', '', '', '', 0),"
        "(3, 0, 1, 1, 1, 1, 1.2345678, 5e-324, 1, 1, 1, '2000-01-01', '2000-01-01', '2000-01-01', "
        "'1:1', REPEAT('é', 100000), REPEAT(x'01', 128), 'x', -1)");
    run = TABLES(*state, "--do", "copy", "--table", "a`ll", "--into", "copy; --", "--columns",
                 "rank = r`a nk", "--into-columns", "rank=r`a nk", "--count", "3");
    assert_prints(run, "(1,true,255,-2147483648,66051,18446744073709551615,1.5,0.1,19.99,"
                       "123456789012345678901234567890.0123456789,-9223372036854775808,-1,"
                       "1798761600001,2024-02-29,-12:00:01,it's 🦎 \\ ?,00ff27,null,null)\n");
    assert_int_equal(
        sql_number(
            "SELECT COUNT(*) FROM (SELECT * FROM `a``ll` INTERSECT SELECT * FROM `copy; --`) t"),
        3);
    sql("ALTER TABLE `a``ll` MODIFY tiny INT, MODIFY at DATETIME(3); "
        "UPDATE `a``ll` SET tiny = 256 WHERE id = 1");
    assert_fails(TABLES(*state, "--do", "copy", "--table", "a`ll", "--into", "copy; --",
                        "--columns", "rank = r`a nk", "--into-columns", "rank=r`a nk"),
                 "the column \"tiny\" holds 256, which does not fit the field \"tiny\"");
}

/* ---- Lookups ---- */

static void results_keep_their_order_and_no_statement_is_text(void **state)
{
    struct buffer expected = {0};
    const struct command *run;

    sql("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1; "
        "CREATE TABLE named (id BIGINT PRIMARY KEY, customer INT, name TEXT)");
    run = TABLES(*state, "--count", "500", "--keys", "100");
    for (int i = 0; i < 500; i++)
        buffer_printf(&expected, "(%d,%d,c%d)\n", i, i % 100, i % 100);
    assert_prints(run, buffer_text(&expected));
    buffer_free(&expected);
    assert_status(TABLES(*state, "--into", "named"), 0);
    sql("SET GLOBAL general_log = 0");
    assert_string_equal(
        sql("SELECT GROUP_CONCAT(DISTINCT command_type ORDER BY 1) FROM "
            "mysql.general_log WHERE user_host LIKE 'clerk%' AND command_type NOT IN "
            "('Connect', 'Close stmt', 'Reset stmt', 'Quit')"),
        "Execute,Prepare");
}

static void a_key_may_have_no_row_or_several(void **state)
{
    sql("CREATE TABLE aliases (owner INT, name TEXT, KEY (owner)); "
        "INSERT INTO aliases VALUES (0, 'a'), (2, 'b'), (2, 'b')");
#define ALIASES "--table", "aliases", "--key", "customer = owner"
    assert_fails(TABLES(*state, ALIASES), "no row has the key \"(1)\"");
    assert_prints(TABLES(*state, ALIASES, "--if-missing", "skip"), "(0,0,a)\n(2,2,b)\n(2,2,b)\n");
    assert_prints(TABLES(*state, ALIASES, "--if-missing", "keep"), "(0,0,a)\n(1,1,)\n(2,2,b)\n");
    assert_prints(TABLES(*state, ALIASES, "--nested", "1"), "((0,0),a)\n((1,1),null)\n((2,2),b)\n");
    assert_prints(TABLES(*state, "--table", "aliases", "--key", "customer = owner, id = owner",
                         "--count", "1"),
                  "(0,0,a)\n");
    assert_fails(TABLES(*state, "--select", "SELECT 'x' name FROM seq_0_to_100000", "--key", ""),
                 "more than 100000 rows");
}

static void a_job_may_bring_its_own_query(void **state)
{
    assert_prints(TABLES(*state, "--select",
                         "SELECT 7, UPPER(name) AS NAME FROM customers WHERE id = ? + ?", "--key",
                         "id, customer"),
                  "(0,0,C0)\n(1,1,C2)\n(2,2,C4)\n");
    assert_fails(TABLES(*state, "--select", "SELECT name FROM customers"),
                 "it has 0 parameters, and is given 1 fields");
    assert_fails(TABLES(*state, "--select", "SELECT ? AS other"), "there is no column \"name\"");
    assert_fails(TABLES(*state, "--select", "DO ?"), "it is no SELECT");
}

/* Each run also executes one statement to set its connection up, and one for the packet size. */
static int64_t count_queries(struct scene *scene, const char *const *flags)
{
    int64_t before = database_count("COM_STMT_EXECUTE");

    assert_status(
        scene_finish(
            scene, start_alone(scene, tables_words(scene, WORDS("-t", "local", "-p", "1"), flags))),
        0);
    return database_count("COM_STMT_EXECUTE") - before - 2;
}

#define QUERIES(scene, ...) \
    count_queries(scene, WORDS("--connections", "1", "--if-missing", "keep", __VA_ARGS__))

static void the_cache_spares_queries_within_its_limits(void **state)
{
#define ROUNDS "--count", "330", "--keys", "110"
#define HOUR   "--cache-ttl", "3600000"
    assert_int_equal(QUERIES(*state, ROUNDS), 330);
    assert_int_equal(QUERIES(*state, ROUNDS, HOUR, "--cache-rows", "110"), 110);
    assert_int_equal(QUERIES(*state, ROUNDS, HOUR, "--cache-rows", "109", "--capacity", "1"), 330);
    assert_int_equal(
        QUERIES(*state, ROUNDS, HOUR, "--cache-rows", "110", "--cache-found-only", "1"), 130);
    assert_int_equal(QUERIES(*state, "--count", "99", "--keys", "1", HOUR, "--cache-rows", "1"), 1);
    assert_int_equal(QUERIES(*state, "--keys", "1", "--capacity", "1", "--cache-rows", "9",
                             "--cache-ttl", "1", "--select", "SELECT 'x' name, ?, SLEEP(0.002)"),
                     3);
    assert_prints(TABLES(*state, "--count", "300", "--keys", "2", "--cache-rows", "2"),
                  "(298,0,c0)\n(299,1,c1)\n");
}

static void a_hundred_lookups_are_in_flight_at_once(void **state)
{
    struct command *run;

    sql("DO GET_LOCK('gate', 0)");
    run = START_TABLES(*state, "--count", "300", "--capacity", "100", "--timeout", "600000",
                       "--select",
                       "SELECT 'x' name, ?, GET_LOCK('gate', 600) + RELEASE_LOCK('gate')");
    WAIT_UNTIL(sql_number("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE "
                          "STATE = 'User lock'") == 100);
    sql("DO RELEASE_LOCK('gate')");
    assert_prints(scene_finish(*state, run), "(299,299,x)\n");
}

static void the_pool_makes_do_with_what_the_server_allows(void **state)
{
    sql("CREATE USER few@'127.0.0.1' WITH MAX_USER_CONNECTIONS 2; "
        "GRANT SELECT ON shop.* TO few@'127.0.0.1'");
    assert_prints(TABLES(*state, "--url", database_url("few"), "--password-file",
                         scene_write_secret(*state, "empty", ""), "--count", "2000", "--keys",
                         "10"),
                  "(1999,9,c9)\n");
}

/* ---- The sink ---- */

static void the_last_version_of_each_row_stays(void **state)
{
    int64_t before;

    sql("CREATE TABLE versions (id BIGINT PRIMARY KEY AUTO_INCREMENT, number BIGINT, name "
        "LONGTEXT, "
        "other INT DEFAULT 5)");
    before = database_count("COM_COMMIT");
#define VERSIONS "--do", "write", "--into", "versions"
    assert_status(TABLES(*state, VERSIONS, "--count", "10500", "--keys", "700", "--flush-interval",
                         "3600000"),
                  0);
    assert_in_range(database_count("COM_COMMIT") - before, 11, 500);
    assert_string_equal(sql("SELECT CONCAT(COUNT(*), ' ', SUM(number = 9800 + id AND name = number "
                            "AND other = 5)) FROM versions"),
                        "700 700");

    /* More than a statement has parameters, and more than a packet holds. */
    assert_status(TABLES(*state, VERSIONS, "--count", "30000", "--batch-rows", "65535"), 0);
    assert_int_equal(sql_number("SELECT SUM(number = id) FROM versions"), 30000);
    assert_status(TABLES(*state, VERSIONS, "--count", "5", "--bytes", "1500000"), 0);
    assert_int_equal(sql_number("SELECT SUM(LENGTH(name) = 1500000) FROM versions"), 5);
    assert_fails(TABLES(*state, VERSIONS, "--bytes", "2200000"), "max_allowed_packet is 2097152");
}

static void a_table_without_a_key_is_refused_unless_allowed(void **state)
{
    sql("CREATE TABLE heap (serial INT PRIMARY KEY AUTO_INCREMENT, id INT, number INT, name TEXT, "
        "UNIQUE (id, serial), KEY (id))");
    assert_fails(TABLES(*state, "--do", "write", "--into", "heap"), "no primary or unique key");
    assert_status(TABLES(*state, "--do", "write", "--into", "heap", "--allow-duplicates", "1"), 0);
    assert_int_equal(sql_number("SELECT COUNT(*) FROM heap"), 3);
}

/* ---- Mistakes ---- */

static void what_the_server_refuses_is_named_and_not_tried_again(void **state)
{
    int64_t before = database_count("ACCESS_DENIED_ERRORS");

    assert_fails(
        TABLES(*state, "--password-file", scene_write_secret(*state, "wrong", "no s3cret")),
        "Access denied for user 'clerk'");
    assert_int_equal(database_count("ACCESS_DENIED_ERRORS"), before + 1);
    sql("CREATE TABLE odd (id BIGINT PRIMARY KEY, number TEXT, name VARCHAR(2), size INT); "
        "INSERT INTO odd (id) VALUES (0)");
    assert_fails(TABLES(*state, "--table", "absent"), "Table 'shop.absent' doesn't exist");
    assert_fails(TABLES(*state, "--columns", "name = title"), "Unknown column 'title'");
    assert_fails(
        TABLES(*state, "--table", "odd", "--columns", "name = size"),
        "the column \"size\" holds integers, and the field \"name\" has the type skink_str");
    assert_fails(TABLES(*state, "--key", "customer = name"), "the column \"name\" holds text");
    assert_fails(TABLES(*state, "--table", "odd", "--count", "1"), "\"name\" holds NULL");
    assert_fails(TABLES(*state, "--do", "write", "--into", "absent"), "table \"shop.absent\" at");
    assert_fails(TABLES(*state, "--do", "write", "--into", "odd"), "\"number\" holds text");
    assert_fails(TABLES(*state, "--do", "write", "--into", "odd", "--into-columns", "number = size",
                        "--bytes", "3"),
                 "Data too long for column 'name'");
}

static void wrong_options_are_refused_before_the_job_runs(void **state)
{
    const char *const *urls = WORDS(
        "mariadb://clerk:s3cret@127.0.0.1/shop", "clerk:s3cret@127.0.0.1",
        "mysql://clerk@127.0.0.1/shop?password=s3cret", "mariadb://127.0.0.1/shop",
        "mariadb://clerk@/shop", "mariadb://clerk@127.0.0.1:0/shop", "mariadb://clerk@127.0.0.1");

    for (; *urls != NULL; urls++)
        assert_fails(TABLES(*state, "--url", *urls), "must have the form mariadb://USER@HOST");
    assert_fails(TABLES(*state, "--key", "client = id"), "has no field \"client\"");
    assert_fails(TABLES(*state, "--key", "customer ="), "FIELD = COLUMN");
    assert_fails(TABLES(*state, "--columns", "name = a, name = b"), "names a field twice");
    assert_fails(TABLES(*state, "--if-missing", "drop"), "\"skip\" or \"keep\"");
    assert_fails(TABLES(*state, "--cache-ttl", "5"), "without .cache_rows");
    assert_fails(TABLES(*state, "--capacity", "-1"), ".capacity is -1");
}

static void a_password_file_must_exist_and_be_private(void **state)
{
    const char *path = scene_write_secret(*state, "public", PASSWORD);

    assert_status(RUN(*state, "chmod", "644", path), 0);
    assert_fails(TABLES(*state, "--password-file", path), "other users can read");
    assert_fails(TABLES(*state, "--password-file", "absent"), "absent\": No such file");
}

static void tls_verifies_both_sides(void **state)
{
    const char *own = database_file("server.crt"), *url = database_url("guarded");
    const char *by_name = scene_printf(*state, "mariadb://clerk@localhost%s", strrchr(url, ':'));

    database_make_certificate("stranger", "127.0.0.1");
    assert_prints(TABLES(*state, "--ca-file", own, "--select",
                         ("SELECT VARIABLE_VALUE name, ? FROM information_schema.SESSION_STATUS "
                          "WHERE VARIABLE_NAME = 'SSL_VERSION'")),
                  "(2,2,TLSv1.");
    assert_fails(TABLES(*state, "--ca-file", database_file("stranger.crt")), "TLS/SSL error");
    assert_fails(TABLES(*state, "--tls", "1"), "TLS/SSL error");
    assert_prints(TABLES(*state, "--url", by_name), "(2,2,c2)");
    assert_fails(TABLES(*state, "--url", by_name, "--ca-file", own), "TLS/SSL error");

    sql("CREATE USER guarded@'127.0.0.1' REQUIRE X509; GRANT SELECT ON shop.* TO "
        "guarded@'127.0.0.1'");
#define GUARDED \
    "--url", url, "--password-file", scene_write_secret(*state, "empty", ""), "--ca-file", own
    assert_fails(TABLES(*state, GUARDED), "Access denied");
    assert_prints(TABLES(*state, GUARDED, "--certificate-file", own, "--key-file",
                         database_file("server.key")),
                  "(2,2,c2)");
    database_kill();
    database_start(false);
    assert_fails(TABLES(*state, "--ca-file", own), "the server does not support it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_type_is_read_and_written_unchanged),
        SCENE_TEST(results_keep_their_order_and_no_statement_is_text),
        SCENE_TEST(a_key_may_have_no_row_or_several),
        SCENE_TEST(a_job_may_bring_its_own_query),
        SCENE_TEST(the_cache_spares_queries_within_its_limits),
        SCENE_TEST(a_hundred_lookups_are_in_flight_at_once),
        SCENE_TEST(the_pool_makes_do_with_what_the_server_allows),
        SCENE_TEST(the_last_version_of_each_row_stays),
        SCENE_TEST(a_table_without_a_key_is_refused_unless_allowed),
        SCENE_TEST(what_the_server_refuses_is_named_and_not_tried_again),
        SCENE_TEST(wrong_options_are_refused_before_the_job_runs),
        SCENE_TEST(a_password_file_must_exist_and_be_private),
        SCENE_TEST(tls_verifies_both_sides),
    };

    return cmocka_run_group_tests(tests, database_setup, database_teardown);
}
