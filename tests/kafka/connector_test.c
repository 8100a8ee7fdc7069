/* The source, the sink and the examples, each run on an embedded cluster against one broker. */
#include <signal.h>

#include "tests/kafka/relaying.h"

#define TO_THE_END "--end", "latest"

static void interrupt(struct scene *scene, struct command *run)
{
    process_signal(&run->process, SIGINT);
    scene_finish(scene, run);
}

/* A NULL key or value is null. */
static void send_keyed(const char *topic, int partition, const char *key, const char *value,
                       int64_t time_ms)
{
    assert_int_equal(rd_kafka_producev(broker->client, RD_KAFKA_V_TOPIC(topic),
                                       RD_KAFKA_V_PARTITION(partition),
                                       RD_KAFKA_V_KEY(key, str_of(key).len),
                                       RD_KAFKA_V_VALUE((void *)value, str_of(value).len),
                                       RD_KAFKA_V_TIMESTAMP(time_ms), RD_KAFKA_V_END),
                     0);
}

/* ---- Messages ---- */

static void show_bytes(const void *bytes, size_t size, struct buffer *out)
{
    if (bytes == NULL)
        buffer_printf(out, " null");
    else
        buffer_printf(out, " '%.*s'", (int)size, (const char *)bytes);
}

static void show_whole(const rd_kafka_message_t *message, struct buffer *out)
{
    rd_kafka_headers_t *headers;
    const char *name;
    const void *value;
    size_t size;

    buffer_printf(out, "%d @%lld", message->partition,
                  (long long)rd_kafka_message_timestamp(message, NULL));
    show_bytes(message->key, message->key_len, out);
    show_bytes(message->payload, message->len, out);
    for (size_t i = 0; rd_kafka_message_headers(message, &headers) == 0 &&
                       rd_kafka_header_get_all(headers, i, &name, &value, &size) == 0;
         i++) {
        buffer_printf(out, " %s", name);
        show_bytes(value, size, out);
    }
    buffer_printf(out, "\n");
}

/* The partitions are those that BuiltInPartitioner of Java's client 4.0 gives for 7. */
static void messages_keep_their_parts_and_go_where_java_would_put_them(void **state)
{
    static const char *const keys[] = {"", "a", "ab", "abc", "abcd", "customer-17", "grüße"};
    static const char *const values[] = {"empty", NULL, "", "3", "4", "5", "6"};
    static const char expected[] = "0 @3 'ab' ''\n"
                                   "0 @8 'ab' 'last' trace 'x' none null trace ''\n"
                                   "2 @1 '' 'empty'\n"
                                   "4 @4 'abc' '3'\n"
                                   "5 @2 'a' null\n"
                                   "5 @5 'abcd' '4'\n"
                                   "5 @7 'grüße' '6'\n"
                                   "6 @6 'customer-17' '5'\n";
    struct scene *scene = *state;
    struct command *exact, *eager;

    broker_create(broker, "parts", 1);
    broker_create(broker, "parts-exact", 7);
    broker_create(broker, "parts-eager", 7);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        send_keyed("parts", 0, keys[i], values[i], (int64_t)i + 1);
    rd_kafka_producev(broker->client, RD_KAFKA_V_TOPIC("parts"), RD_KAFKA_V_PARTITION(0),
                      RD_KAFKA_V_KEY("ab", 2), RD_KAFKA_V_VALUE("last", 4), RD_KAFKA_V_TIMESTAMP(8),
                      RD_KAFKA_V_HEADER("trace", "x", 1), RD_KAFKA_V_HEADER("none", NULL, 0),
                      RD_KAFKA_V_HEADER("trace", "", 0), RD_KAFKA_V_END);
    broker_flush(broker);
    exact = START_RELAY(scene, 2, "--job", "whole", "--from", "parts", TO_THE_END, "--to",
                        "parts-exact");
    eager = START_RELAY(scene, 1, "--job", "whole", "--from", "parts", TO_THE_END, "--to",
                        "parts-eager", "--at_least_once", "1");
    assert_prints(scene, exact, "");
    assert_prints(scene, eager, "");
    WAIT_UNTIL(count_lines(broker_read(scene, broker, "parts-exact")) == 8);
    assert_string_equal(broker_read_with(scene, broker, "parts-exact", show_whole), expected);
    assert_string_equal(broker_read_with(scene, broker, "parts-eager", show_whole), expected);
    assert_contains(RELAY(scene, 1, "--job", "whole", "--from", "parts-eager", TO_THE_END)->out,
                    "(parts-eager,5,1,5,abcd,4,[])\n");
}

static void show_keyed(const rd_kafka_message_t *message, struct buffer *out)
{
    show_bytes(message->key, message->key_len, out);
    show_bytes(message->payload, message->len, out);
}

static void keys_and_values_have_formats_and_dead_letters(void **state)
{
    static const char *const topics[] = {"orders", "orders-msgpack", "orders-csv"};
    struct scene *scene = *state;
    struct command *strict, *lenient;

    for (size_t i = 0; i < COUNT_OF(topics); i++)
        broker_create(broker, topics[i], i == 0 ? 2 : 1);
    send_keyed("orders", 1, "7",
               "{\"time\": \"1970-01-01T00:00:01Z\", \"item\": \"a,b\", \"count\": 2}\n", 0);
    send_keyed("orders", 1, "8", "{\"time\": 5, \"item\": \"c\", \"count\": \"many\"}", 0);
    send_keyed("orders", 1, "nine", "{\"time\": 5, \"item\": \"d\", \"count\": 3}", 0);
    send_keyed("orders", 1, "10", NULL, 0);
    send_keyed("orders", 1, "11", "{\"time\": 6, \"item\": \"e\", \"count\": 4}", 0);
    broker_flush(broker);
    strict = START_RELAY(scene, 1, "--job", "orders", "--from", "orders", TO_THE_END);
    lenient = RELAY(scene, 1, "--job", "orders", "--from", "orders", TO_THE_END, "--dead-letters",
                    "1", "--to", "orders-msgpack", "--out", "msgpack", "--at_least_once", "1");
    assert_refused(scene, strict, "offset 1 of partition 1 of \"orders\": field \"count\"");
    assert_contains(strict->err, "many");
    assert_status(lenient, 0);
    assert_int_equal(count_lines(printed(scene, lenient)), 3);
    assert_contains(lenient->out, "(orders,1,1,count,field \"count\"");
    assert_contains(lenient->out, "(orders,1,2,,the key: ");
    assert_contains(lenient->out, "(orders,1,3,,the value is null");

    assert_status(RELAY(scene, 1, "--job", "orders", "--from", "orders-msgpack", "--in", "msgpack",
                        TO_THE_END, "--to", "orders-csv", "--out", "csv", "--at_least_once", "1"),
                  0);
    assert_string_equal(broker_read_with(scene, broker, "orders-csv", show_keyed),
                        " '7' '1000,\"a,b\",2' '11' '6,e,4'");
}

/* ---- What is read ---- */

static void a_source_starts_and_ends_where_it_is_told(void **state)
{
    static const struct {
        const char *start, *end, *lines;
    } cases[] = {
        {"earliest", "latest", "a\nb\nc\nx\ny\n"},  {"latest", "latest", ""},
        {"1970-01-01T00:00:02Z", "3000", "b\ny\n"}, {"2500", "9000", "c\n"},
        {"range:0=2", "range:1=1", "c\nx\n"},       {"group", "latest", "b\nc\n"},
        {"earliest", "group", "a\nx\ny\n"},
    };
    struct scene *scene = *state;
    struct command *runs[COUNT_OF(cases)];

    broker_create(broker, "range", 3);
    for (int64_t i = 0; i < 5; i++)
        send_keyed("range", i / 3, NULL, WORDS("a", "b", "c", "x", "y")[i], (i % 3 + 1) * 1000);
    broker_flush(broker);
    assert_prints(scene,
                  START_RELAY(scene, 2, "--from", "range", "--start", "group", "--end", "range:0=1",
                              "--group", "g"),
                  "a\nx\ny\n");
    WAIT_UNTIL(broker_group_offset(broker, "g", "range", 0) == 1);
    WAIT_UNTIL(broker_group_offset(broker, "g", "range", 1) == 2);

    /* The last two have a group, and commit to it. So they take turns, from the end. */
    for (size_t i = 0; i < COUNT_OF(cases) - 2; i++)
        runs[i] = START_RELAY(scene, 2, "--from", "range", "--start", cases[i].start, "--end",
                              cases[i].end);
    for (size_t i = COUNT_OF(cases); i-- > COUNT_OF(cases) - 2;)
        runs[i] = RELAY(scene, 1, "--from", "range", "--start", cases[i].start, "--end",
                        cases[i].end, "--group", "g");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_prints(scene, runs[i], cases[i].lines);
}

static void aborted_messages_are_not_read_and_hold_no_end_up(void **state)
{
    struct scene *scene = *state;
    rd_kafka_t *producer;

    broker_create(broker, "aborted", 1);
    broker_send(broker, "aborted", "kept\n");
    producer = broker_begin(broker, "doubter", PATIENCE_MS, "aborted", "dropped");
    assert_null(rd_kafka_abort_transaction(producer, PATIENCE_MS));
    rd_kafka_destroy(producer);
    WAIT_UNTIL(broker_end(broker, "aborted", 0) == 3);
    assert_prints(scene, START_RELAY(scene, 1, "--from", "aborted", "--end", "aborted:0=3"),
                  "kept\n");
}

static void new_topics_and_partitions_are_read_from_their_beginning(void **state)
{
    struct scene *scene = *state;
    struct command *run;

    broker_create(broker, "logs-a", 1);
    broker_create(broker, "logs-a.old", 1);
    broker_send(broker, "logs-a", "before\n");
    run = START_RELAY(scene, 3, "--from", "logs-[a-z]", "--pattern", "1", "--start", "latest",
                      "--discovery_interval_ms", "100", "--group", "logs");
    WAIT_UNTIL(broker_group_offset(broker, "logs", "logs-a", 0) == 1);
    broker_send(broker, "logs-a.old", "other\n");
    broker_send(broker, "logs-a", "after\n");
    broker_create(broker, "logs-b", 1);
    broker_send(broker, "logs-b", "new topic\n");
    broker_grow(broker, "logs-a", 2);
    broker_send_to(broker, "logs-a", 1, "new partition\n");
    WAIT_UNTIL(count_lines(printed(scene, run)) >= 3);
    assert_string_equal(printed(scene, run), "after\nnew partition\nnew topic\n");
    interrupt(scene, run);
}

static void time_waits_for_each_partition_that_is_not_idle(void **state)
{
    struct scene *scene = *state;
    struct command *runs[3];

    broker_create(broker, "timed", 2);
    broker_send_to(broker, "timed", 0, "100,a,1\n5000,a,1\n");
    runs[0] =
        START_RELAY(scene, 1, "--job", "windows", "--from", "timed", "--idle_after_ms", "300");
    runs[1] = START_RELAY(scene, 1, "--job", "windows", "--from", "timed", "--group", "one");

    /* One of its subtasks has no partition. */
    runs[2] = START_RELAY(scene, 3, "--job", "windows", "--from", "timed", "--group", "three");
    WAIT_UNTIL(strcmp(printed(scene, runs[0]), "(100,a,1)\n") == 0);

    /* Each checkpoint brings the watermark up to date. */
    WAIT_UNTIL(broker_group_offset(broker, "one", "timed", 0) == 2);
    WAIT_UNTIL(broker_group_offset(broker, "three", "timed", 0) == 2);
    broker_send_to(broker, "timed", 1, "200,a,10\n1000,a,1\n");
    for (size_t i = 1; i < COUNT_OF(runs); i++) {
        WAIT_UNTIL(count_lines(printed(scene, runs[i])) > 0);
        assert_string_equal(printed(scene, runs[i]), "(100,a,11)\n");
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        interrupt(scene, runs[i]);
}

/* ---- What is held ---- */

static void show_number(const rd_kafka_message_t *message, struct buffer *out)
{
    const char *text = message->payload;

    buffer_printf(out, "%.*s\n", (int)((const char *)memchr(text, ' ', message->len) - text), text);
}

static void output_beyond_the_memory_asks_for_its_own_checkpoints(void **state)
{
    enum { COUNT = 40000 };
    struct scene *scene = *state;
    const char *text;

    broker_create(broker, "flood", 1);
    assert_status(
        scene_finish(scene,
                     start_alone(scene, relay_words(scene,
                                                    WORDS("-t", "local", "-p", "1",
                                                          "-Dtaskmanager.memory.managed.size=64m",
                                                          "-Dexecution.checkpointing.interval=0"),
                                                    WORDS("--job", "flood", "--count", "40000",
                                                          "--width", "2000", "--to", "flood")))),
        0);
    WAIT_UNTIL(count_lines(text = broker_read_with(scene, broker, "flood", show_number)) >= COUNT);
    for (long i = 0; i < COUNT; i++)
        assert_int_equal(strtol(text, (char **)&text, 10), i);
    assert_string_equal(text, "\n");
}

/* ---- Trouble ---- */

static const char *secure(struct scene *scene, const char *password, const char *authority)
{
    return scene_printf(scene,
                        "# As the operator gave them.\r\nsecurity.protocol = sasl_ssl\r\n"
                        "sasl.mechanism=PLAIN\nsasl.username=reader\nsasl.password=%s\n%s%s\n",
                        password, authority != NULL ? "ssl.ca.location=" : "",
                        authority != NULL ? authority : "");
}

#define START_SECURE(scene, ...)                                                              \
    START_RELAY(scene, 1, "--brokers", broker->secure_address, "--from", "vault", TO_THE_END, \
                __VA_ARGS__)

static void tls_and_sasl_admit_only_those_who_know_each_other(void **state)
{
    struct scene *scene = *state;
    const char *right = secure(scene, BROKER_PASSWORD, broker->certificate);
    struct command *runs[4];

    broker_create(broker, "vault", 1);
    broker_create(broker, "vault-copy", 1);
    broker_send(broker, "vault", "gold\n");
    scene_write_secret(scene, "kafka.properties", right);
    runs[0] = START_SECURE(scene, "--to", "vault-copy", "--properties_file", "kafka.properties");
    runs[1] = START_SECURE(scene, "--properties", scene_printf(scene, "%sdebug=all", right));
    runs[2] = START_SECURE(scene, "--properties",
                           secure(scene, BROKER_PASSWORD "-street", broker->certificate));
    runs[3] = START_SECURE(scene, "--properties", secure(scene, BROKER_PASSWORD, NULL));
    assert_prints(scene, runs[0], "");
    assert_prints(scene, runs[1], "gold\n");
    assert_refused(scene, runs[2], "Invalid username or password");
    assert_refused(scene, runs[3], "certificate verify failed");
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_null(strstr(runs[i]->err, BROKER_PASSWORD));
    WAIT_UNTIL(strcmp(broker_read(scene, broker, "vault-copy"), "gold\n") == 0);
}

static void a_mistake_ends_the_job_and_is_named(void **state)
{
    struct scene *scene = *state;
    const struct {
        const char *flag, *value, *why;
    } cases[] = {
        {"--from", "absent", "topic \"absent\": Broker: Unknown topic"},
        {"--to", "absent", "cannot write to \"absent\""},
        {"--brokers", scene_printf(scene, "127.0.0.1:%u", scene_port(scene)), "Connection refused"},
        {"--from", "a b", "must be 1 to 249 letters"},
        {"--start", "2027-01-31T08:00", "a time with its zone"},
        {"--start", "group", "needs a .group"},
        {"--start", "sound:1=0", "partition 1 of \"sound\", which is not among"},
        {"--start", "sound:0=9", "offset 9 has expired, or lies beyond"},
        {"--properties", "fetch.wait.ms=1", "line 1 of .properties: No such configuration"},
        {"--properties", "\nsasl.password", "line 2 of .properties: it is not of the form"},
        {"--properties", "auto.offset.reset=latest", "cannot be set: use .start"},
        {"--properties_file", "absent", "No such file"},
    };
    struct command *runs[COUNT_OF(cases)];

    broker_create(broker, "sound", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        runs[i] = START_RELAY(scene, 1, "--from", "sound", cases[i].flag, cases[i].value);
    assert_refused(scene, START_RELAY(scene, 1, "--from", "a(", "--pattern", "1"), "is no pattern");
    assert_refused(scene,
                   START_RELAY(scene, 1, "--job", "orders", "--from", "sound", "--in", "raw"),
                   "\"raw\" is for skink_bytes and skink_str");
    assert_refused(scene,
                   START_RELAY(scene, 1, "--job", "flood", "--width", "1000000", "--to", "sound"),
                   "and message.max.bytes is 1000000");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(scene, runs[i], cases[i].why);
}

/* ---- The examples ---- */

static struct command *start_example(struct scene *scene, const char *name, const char *flag,
                                     const char *value)
{
    return start_alone(scene, WORDS("run", "-t", "local", "-p", "2",
                                    "-Dexecution.checkpointing.interval=100ms", name, "--brokers",
                                    broker->address, "--kafka-topic", "events", flag, value));
}

static void the_state_machines_follow_events_in_flinks_encoding(void **state)
{
    static const char wrong[] = {1, 0, 0, (char)200, 5, 0, 0, 0};
    struct scene *scene = *state;
    struct command *machines, *generator;

    broker_create(broker, "events", 1);
    machines = start_example(scene, "StateMachineExample.so", "--backend", "hashmap");
    WAIT_UNTIL(broker_group_offset(broker, "stateMachineExample", "events", 0) == 0);
    generator = start_example(scene, "KafkaEventsGeneratorJob.so", "--rps", "20000");
    WAIT_UNTIL(broker_group_offset(broker, "stateMachineExample", "events", 0) > 5000);
    rd_kafka_producev(broker->client, RD_KAFKA_V_TOPIC("events"),
                      RD_KAFKA_V_VALUE((void *)wrong, sizeof wrong), RD_KAFKA_V_END);
    broker_flush(broker);
    WAIT_UNTIL(count_lines(printed(scene, machines)) > 0);
    assert_string_equal(printed(scene, machines), "ALERT 200.0.0.1 : Initial -> f\n");
    interrupt(scene, generator);
    interrupt(scene, machines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(messages_keep_their_parts_and_go_where_java_would_put_them),
        SCENE_TEST(keys_and_values_have_formats_and_dead_letters),
        SCENE_TEST(a_source_starts_and_ends_where_it_is_told),
        SCENE_TEST(aborted_messages_are_not_read_and_hold_no_end_up),
        SCENE_TEST(new_topics_and_partitions_are_read_from_their_beginning),
        SCENE_TEST(time_waits_for_each_partition_that_is_not_idle),
        SCENE_TEST(output_beyond_the_memory_asks_for_its_own_checkpoints),
        SCENE_TEST(tls_and_sasl_admit_only_those_who_know_each_other),
        SCENE_TEST(a_mistake_ends_the_job_and_is_named),
        SCENE_TEST(the_state_machines_follow_events_in_flinks_encoding),
    };

    return cmocka_run_group_tests(tests, start_broker, stop_broker);
}
