/*
 * The MariaDB connector, for its tests and benchmark. A flag stands for each option.
 *
 *     --do lookup   orders, completed from --table or by --select; printed unless --quiet, or
 * --into
 *     --do write    versions of --keys rows, written --into a table
 *     --do copy     rows with a column of each type, from --table --into another
 */
#include <skink.h>

SKINK_OPTIONAL(maybe_str, skink_str);
SKINK_OPTIONAL(maybe_int, int64_t);
SKINK_RECORD(shape, (int64_t, keys), (int64_t, bytes));
SKINK_RECORD(order, (int64_t, id), (int64_t, customer));
SKINK_RECORD(named_order, (int64_t, id), (int64_t, customer), (skink_str, name));
SKINK_RECORD(nested_order, (order, whole), (maybe_str, name));
SKINK_RECORD(version, (int64_t, id), (int64_t, number), (skink_str, name));
SKINK_RECORD(everything, (int64_t, id), (bool, flag), (uint8_t, tiny), (int32_t, small),
             (uint32_t, bits), (uint64_t, huge), (float, single), (double, real), (double, price),
             (skink_str, exact), (int64_t, whole), (int64_t, at), (int64_t, stamp),
             (skink_str, day), (skink_str, span), (skink_str, text), (skink_bytes, blob),
             (maybe_str, note), (maybe_int, rank));

static void make_order(skink_ctx *ctx, int64_t index, order *out)
{
    *out = (order){index, index % skink_params(ctx, shape)->keys};
}
SKINK_GENERATOR(make_order, order, .params = skink_type_of(shape));

static void make_version(skink_ctx *ctx, int64_t index, version *out)
{
    const shape *wanted = skink_params(ctx, shape);

    *out = (version){index % wanted->keys, index,
                     skink_str_format(ctx, "%0*lld", (int)wanted->bytes, (long long)index)};
}
SKINK_GENERATOR(make_version, version, .params = skink_type_of(shape));

static void discard(skink_ctx *ctx, const named_order *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(discard, named_order);

#define TEXT(flag)   skink_arg_optional(env, flag)
#define NUMBER(flag) skink_arg_int(env, flag, 0)

#define SERVER                                                                                \
    .password_file = TEXT("password-file"), .tls = NUMBER("tls"), .ca_file = TEXT("ca-file"), \
    .certificate_file = TEXT("certificate-file"), .key_file = TEXT("key-file"),               \
    .timeout_ms = NUMBER("timeout"), .retry_for_ms = NUMBER("retry-for")

#define LOOKUP                                                                       \
    SERVER, .columns = TEXT("columns"), .if_missing = TEXT("if-missing"),            \
            .capacity = NUMBER("capacity"), .connections = NUMBER("connections"),    \
            .cache_rows = NUMBER("cache-rows"), .cache_ttl_ms = NUMBER("cache-ttl"), \
            .cache_found_only = NUMBER("cache-found-only")

#define WRITE                                                                    \
    SERVER, .columns = TEXT("into-columns"), .batch_rows = NUMBER("batch-rows"), \
            .flush_interval_ms = NUMBER("flush-interval"),                       \
            .allow_duplicates = NUMBER("allow-duplicates")

#define GENERATE(function)                                                                         \
    skink_generate(                                                                                \
        env, function, skink_arg_int(env, "count", 3), .per_second = (double)NUMBER("per-second"), \
        .params = skink_value(shape, skink_arg_int(env, "keys", INT64_MAX), NUMBER("bytes")))

static void look_up(skink_env *env, const char *url)
{
    const char *table = skink_arg(env, "table", "customers"), *select = TEXT("select");
    const char *key = skink_arg(env, "key", "customer = id");
    skink_stream(order) orders = GENERATE(make_order);
    skink_stream(named_order) named;

    if (NUMBER("nested")) {
        skink_print(skink_lookup_mariadb(orders, nested_order, url, table, key, LOOKUP));
        return;
    }
    named = select != NULL ? skink_query_mariadb(orders, named_order, url, select, key, LOOKUP)
                           : skink_lookup_mariadb(orders, named_order, url, table, key, LOOKUP);
    if (TEXT("into") != NULL)
        skink_write_mariadb(named, url, TEXT("into"), WRITE);
    else if (NUMBER("quiet"))
        skink_add_sink(named, discard);
    else
        skink_print(named);
}

static void copy(skink_env *env, const char *url)
{
    skink_stream(everything) rows =
        skink_lookup_mariadb(skink_from_sequence(env, 1, skink_arg_int(env, "count", 1)),
                             everything, url, TEXT("table"), "id", LOOKUP);

    skink_write_mariadb(rows, url, TEXT("into"), WRITE);
    skink_print(rows);
}

int skink_main(skink_env *env)
{
    skink_str what = skink_str_of(skink_arg(env, "do", "lookup"));
    const char *url = skink_arg(env, "url", NULL);

    if (skink_str_equal(what, skink_str_of("write")))
        skink_write_mariadb(GENERATE(make_version), url, TEXT("into"), WRITE);
    else if (skink_str_equal(what, skink_str_of("copy")))
        copy(env, url);
    else
        look_up(env, url);
    return skink_execute(env, "tables");
}
