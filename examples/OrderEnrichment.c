/*
 * Reads orders from Kafka, completes each with its customer from MariaDB, and writes them on.
 *
 *     --database URL         mariadb://USER@HOST/DATABASE, with a table customers(id, name,
 * country)
 *     --password-file FILE
 *     --brokers HOST:PORT    default: localhost:9092
 *     --topic NAME           of orders in JSON. Default: orders
 *     --end POSITION         such as "latest". Default: none
 *     --output-topic NAME    default: completed-orders
 *     --output-table NAME    upserts them there instead
 */
#include <skink.h>

SKINK_OPTIONAL(maybe_str, skink_str);
SKINK_RECORD(order, (int64_t, id), (int64_t, customer), (double, amount));

/* The last two come from the table. They are optional, so an unknown customer's order goes on. */
SKINK_RECORD(completed_order, (int64_t, id), (int64_t, customer), (double, amount),
             (maybe_str, name), (maybe_str, country));

int skink_main(skink_env *env)
{
    const char *brokers = skink_arg(env, "brokers", "localhost:9092");
    const char *database = skink_arg(env, "database", NULL);
    const char *password_file = skink_arg_optional(env, "password-file");
    const char *table = skink_arg_optional(env, "output-table");
    skink_stream(order) orders =
        skink_read_kafka(env, order, "json", brokers, skink_arg(env, "topic", "orders"),
                         .uid = "orders", .end = skink_arg_optional(env, "end"));
    skink_stream(completed_order) completed = skink_lookup_mariadb(
        orders, completed_order, database, "customers", "customer = id", .uid = "customers",
        .password_file = password_file, .cache_rows = 10000);

    if (table != NULL)
        skink_write_mariadb(skink_key_by(completed, id), database, table,
                            .password_file = password_file);
    else
        skink_write_kafka(completed, "json", brokers,
                          skink_arg(env, "output-topic", "completed-orders"), .uid = "completed",
                          .key_field = "id");
    return skink_execute(env, "Order enrichment");
}
