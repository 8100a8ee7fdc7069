/*
 * Reads --from and writes --to, or prints. The connectors' options are flags of the same names, and
 * --job says what the records are.
 */
#include <skink.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TEXT(option)   .option = skink_arg_optional(env, #option)
#define NUMBER(option) .option = skink_arg_int(env, #option, 0)

#define READ(T, format, ...)                                                                      \
    skink_read_kafka(env, T, format, skink_arg(env, "brokers", NULL),                             \
                     skink_arg(env, "from", NULL), .uid = "in", TEXT(properties),                 \
                     TEXT(properties_file), TEXT(start), TEXT(end), TEXT(group), NUMBER(pattern), \
                     NUMBER(discovery_interval_ms), NUMBER(skip_expired), __VA_ARGS__)

#define WRITE(stream, format, ...)                                                            \
    (skink_arg_optional(env, "to") == NULL                                                    \
         ? skink_print(stream)                                                                \
         : skink_write_kafka(stream, format, skink_arg(env, "brokers", NULL),                 \
                             skink_arg(env, "to", NULL), .uid = "out", TEXT(properties),      \
                             TEXT(properties_file), NUMBER(at_least_once), TEXT(unconfirmed), \
                             __VA_ARGS__))

/* ---- lines, whole: messages as they are ---- */

SKINK_OPTIONAL(maybe_text, skink_str);
SKINK_RECORD(message, (skink_str, topic), (int64_t, partition), (int64_t, offset), (int64_t, time),
             (maybe_text, key), (maybe_text, value), (skink_kafka_headers, headers));

#define PARTS                                                               \
    .key_field = "key", .value_field = "value", .headers_field = "headers", \
    .timestamp_field = "time"

static void relay_lines(skink_env *env)
{
    skink_stream(skink_str) lines = READ(skink_str, "text", .name = "lines");

    WRITE(lines, "text", .key_field = NULL);
}

static void relay_whole(skink_env *env)
{
    skink_stream(message) messages = READ(message, "raw", PARTS, .topic_field = "topic",
                                          .partition_field = "partition", .offset_field = "offset");

    WRITE(messages, "raw", PARTS);
}

/* ---- orders, windows: formats and event time ---- */

SKINK_RECORD(order, (int64_t, time), (skink_str, item), (int64_t, count));
SKINK_RECORD(keyed_order, (int64_t, customer), (order, order));

static void relay_orders(skink_env *env)
{
    skink_stream(keyed_order) orders =
        READ(keyed_order, skink_arg(env, "in", "json"), .key_field = "customer",
             .value_field = skink_arg(env, "value_field", "order"));

    if (skink_arg_int(env, "dead-letters", 0))
        skink_print(skink_dead_letters(orders));
    WRITE(orders, skink_arg(env, "out", "json"), .key_field = "customer", .value_field = "order");
}

static void sum_windows(skink_env *env)
{
    skink_stream(order) orders = READ(order, "csv", .name = "orders");
    skink_stream(order) timed = skink_event_time(orders, time, NUMBER(idle_after_ms));

    skink_print(skink_sum(skink_tumble(skink_key_by(timed, item), 1000), count));
}

/* ---- tally: each number with how many of its key have come, so that any repeat or loss shows ----
 */

enum { KEYS = 7 };

SKINK_RECORD(tally, (int64_t, number), (int64_t, key), (int64_t, count));

static void key_number(skink_ctx *ctx, const int64_t *number, tally *out)
{
    (void)ctx;
    *out = (tally){*number, *number % KEYS, 0};
}
SKINK_MAP(key_number, int64_t, tally);

SKINK_VALUE_STATE(seen, int64_t);

/* While the file "hold" exists, no commit reaches the sink, which follows in the chain. */
static void await_order(skink_ctx *ctx, uint64_t checkpoint)
{
    FILE *answer;

    (void)ctx, (void)checkpoint;
    if (access("hold", F_OK) == 0 && (answer = fopen("held", "w")) != NULL) {
        fprintf(answer, "%d\n", getpid());
        fclose(answer);
    }
    while (access("hold", F_OK) == 0)
        usleep(1000);
}

static void count_number(skink_ctx *ctx, const tally *in, tally *out)
{
    const int64_t *before = skink_state_get(ctx, seen);

    *out = (tally){in->number, in->key, before != NULL ? *before + 1 : 1};
    skink_state_put(ctx, seen, &out->count);
}
SKINK_MAP(count_number, tally, tally, .state = {&seen}, .commit = await_order);

static void tally_numbers(skink_env *env)
{
    skink_stream(tally) keyed = skink_map(READ(int64_t, "text", .name = "numbers"), key_number);
    skink_stream(tally) counted = skink_map(skink_key_by(keyed, key), count_number, .uid = "count");

    WRITE(counted, "csv", .key_field = "key");
}

/* ---- flood: --count numbers, each --width wide ---- */

static void pad_number(skink_ctx *ctx, const int64_t *number, skink_str *out)
{
    *out = skink_str_format(ctx, "%-*lld", (int)*skink_params(ctx, int64_t), (long long)*number);
}
SKINK_MAP(pad_number, int64_t, skink_str, .params = skink_type_of(int64_t));

static void flood(skink_env *env)
{
    skink_stream(int64_t) numbers = skink_from_sequence(env, 0, skink_arg_int(env, "count", 1) - 1);
    skink_stream(skink_str) lines =
        skink_map(skink_rebalance(numbers), pad_number,
                  .params = skink_value(int64_t, skink_arg_int(env, "width", 1)));

    WRITE(lines, "raw", .key_field = NULL);
}

int skink_main(skink_env *env)
{
    static const struct {
        const char *name;
        void (*build)(skink_env *env);
    } jobs[] = {{"lines", relay_lines},   {"whole", relay_whole},   {"orders", relay_orders},
                {"windows", sum_windows}, {"tally", tally_numbers}, {"flood", flood}};
    const char *name = skink_arg(env, "job", "lines");

    for (size_t i = 0; i < sizeof jobs / sizeof jobs[0]; i++)
        if (strcmp(jobs[i].name, name) == 0)
            jobs[i].build(env);
    return skink_execute(env, name);
}
