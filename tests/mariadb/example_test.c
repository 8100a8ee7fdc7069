/* OrderEnrichment, between a real broker and a real database. */
#include "tests/kafka/broker.h"
#include "tests/mariadb/database.h"

#define ENRICH(scene, broker, ...)                                                   \
    ALONE(scene, "run", "-t", "local", "-p", "2", "OrderEnrichment.so", "--brokers", \
          (broker)->address, "--end", "latest", "--database", database_url("clerk"), \
          "--password-file", database_file("password"), __VA_ARGS__)

static void orders_are_completed_into_a_topic_or_a_table(void **state)
{
    struct scene *scene = *state;
    struct broker *broker = broker_start(scene);

    sql("ALTER TABLE customers ADD country CHAR(2); UPDATE customers SET country = 'NZ' WHERE id = "
        "7;"
        "CREATE TABLE completed (id BIGINT PRIMARY KEY, customer BIGINT, amount DECIMAL(9,2), "
        "name TEXT, country TEXT)");
    broker_create(broker, "orders", 1);
    broker_create(broker, "completed-orders", 1);
    broker_send(broker, "orders",
                "{\"id\":1,\"customer\":7,\"amount\":9.5}\n"
                "{\"id\":2,\"customer\":500,\"amount\":0.25}\n");

    assert_status(ENRICH(scene, broker, "--output-table", "completed"), 0);
    assert_string_equal(
        sql("SELECT GROUP_CONCAT(CONCAT_WS(' ', id, customer, amount, name, country) "
            "ORDER BY id) FROM completed"),
        "1 7 9.50 c7 NZ,2 500 0.25");

    assert_status(ENRICH(scene, broker, NULL), 0);
    WAIT_UNTIL(strstr(broker_read(scene, broker, "completed-orders"), "500") != NULL);
    assert_string_equal(
        broker_read(scene, broker, "completed-orders"),
        "{\"id\":1,\"customer\":7,\"amount\":9.5,\"name\":\"c7\",\"country\":\"NZ\"}\n"
        "{\"id\":2,\"customer\":500,\"amount\":0.25,\"name\":null,\"country\":null}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENE_TEST(orders_are_completed_into_a_topic_or_a_table)};

    return cmocka_run_group_tests(tests, database_setup, database_teardown);
}
