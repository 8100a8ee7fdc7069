#include "tests/kafka/broker.h"

enum { TRY_MS = 2000 };

#define assert_kafka(code) assert_string_equal(rd_kafka_err2name(code), "NO_ERROR")

rd_kafka_t *broker_connect(const struct broker *broker, rd_kafka_type_t type,
                           const char *const *properties)
{
    const char *const *lists[] = {WORDS("bootstrap.servers", broker->address, "log_level", "2",
                                        "reconnect.backoff.max.ms", "200", "socket.nagle.disable",
                                        "true"),
                                  properties};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_t *client;
    char why[512];

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *at = lists[i]; *at != NULL; at += 2)
            if (rd_kafka_conf_set(conf, at[0], at[1], why, sizeof why) != RD_KAFKA_CONF_OK)
                scene_fail(why, __FILE__, __LINE__);
    client = rd_kafka_new(type, conf, why, sizeof why);
    if (client == NULL)
        scene_fail(why, __FILE__, __LINE__);
    return client;
}

/* Of a topic, or of all if it is NULL; -1 unless the broker answers and leads them all. */
static int count_partitions(struct broker *broker, const char *topic)
{
    const rd_kafka_metadata_t *all;
    bool is_ready;
    int count = 0;

    if (!process_is_alive(broker->command->process.pid))
        scene_fail(scene_read(broker->scene, broker->command->err_path), __FILE__, __LINE__);
    if (rd_kafka_metadata(broker->client, true, NULL, &all, TRY_MS) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return -1;
    is_ready = all->broker_cnt > 0;
    for (const rd_kafka_metadata_topic_t *at = all->topics; at < all->topics + all->topic_cnt; at++)
        for (int i = 0; i < at->partition_cnt && (topic == NULL || !strcmp(at->topic, topic));
             i++) {
            is_ready &= at->partitions[i].leader >= 0;
            count++;
        }
    rd_kafka_metadata_destroy(all);
    return is_ready ? count : -1;
}

static void disconnect(void *arg)
{
    struct broker *broker = arg;

    rd_kafka_destroy(broker->client);
}

static void run(struct broker *broker)
{
    broker->command = scene_start(broker->scene, NULL, broker->words);
    WAIT_UNTIL(count_partitions(broker, NULL) >= 0);
}

static const char *new_port(struct scene *scene)
{
    return scene_printf(scene, "%u", scene_port(scene));
}

struct broker *broker_start(struct scene *scene)
{
    struct broker *broker = ARENA_NEW(&scene->arena, struct broker, 1);
    const char *port = new_port(scene), *secure_port = new_port(scene);
    const char *const words[] = {scene_source(scene, "tests/kafka/broker"),
                                 scene_printf(scene, "%s/kafka", getenv("SKINK_TEST_FETCHED")),
                                 scene_path(scene, "kafka"),
                                 port,
                                 new_port(scene),
                                 secure_port,
                                 "-Xmx384m",
                                 "-XX:+UseSerialGC",
                                 "-XX:TieredStopAtLevel=1",
                                 NULL};

    *broker = (struct broker){scene, scene_printf(scene, "127.0.0.1:%s", port),
                              scene_printf(scene, "127.0.0.1:%s", secure_port),
                              scene_path(scene, "kafka/certificate.pem"),
                              .words = arena_copy(&scene->arena, words, sizeof words)};
    broker->client = broker_connect(broker, RD_KAFKA_PRODUCER, WORDS("enable.idempotence", "true"));
    scene_defer(scene, disconnect, broker);
    run(broker);
    return broker;
}

void broker_restart(struct broker *broker)
{
    process_kill(&broker->command->process);
    run(broker);
}

/* ---- Topics and groups ---- */

/* Destroys the queue. */
static void await_answer(rd_kafka_queue_t *queue)
{
    rd_kafka_event_t *answer = rd_kafka_queue_poll(queue, PATIENCE_MS);

    assert_non_null(answer);
    assert_kafka(rd_kafka_event_error(answer));
    rd_kafka_event_destroy(answer);
    rd_kafka_queue_destroy(queue);
}

/* -1 for both if the broker does not say. */
static void find_ends(struct broker *broker, const char *topic, int partition, int64_t ends[2])
{
    if (rd_kafka_query_watermark_offsets(broker->client, topic, partition, &ends[0], &ends[1],
                                         TRY_MS) != RD_KAFKA_RESP_ERR_NO_ERROR)
        ends[0] = ends[1] = -1;
}

static int64_t first_offset(struct broker *broker, const char *topic, int partition)
{
    int64_t ends[2];

    find_ends(broker, topic, partition, ends);
    return ends[0];
}

int64_t broker_end(struct broker *broker, const char *topic, int partition)
{
    int64_t ends[2];

    WAIT_UNTIL((find_ends(broker, topic, partition, ends), ends[1] >= 0));
    return ends[1];
}

/* The metadata names a leader before that serves, and a first batch that fails is overtaken. */
static void await_partitions(struct broker *broker, const char *topic, int partitions)
{
    WAIT_UNTIL(count_partitions(broker, topic) == partitions);
    for (int i = 0; i < partitions; i++)
        WAIT_UNTIL(first_offset(broker, topic, i) >= 0);
}

void broker_create(struct broker *broker, const char *topic, int partitions)
{
    rd_kafka_NewTopic_t *order = rd_kafka_NewTopic_new(topic, partitions, 1, NULL, 0);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(broker->client);

    rd_kafka_CreateTopics(broker->client, &order, 1, NULL, queue);
    rd_kafka_NewTopic_destroy(order);
    await_answer(queue);
    await_partitions(broker, topic, partitions);
}

void broker_grow(struct broker *broker, const char *topic, int partitions)
{
    rd_kafka_NewPartitions_t *order =
        rd_kafka_NewPartitions_new(topic, (size_t)partitions, NULL, 0);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(broker->client);

    rd_kafka_CreatePartitions(broker->client, &order, 1, NULL, queue);
    rd_kafka_NewPartitions_destroy(order);
    await_answer(queue);
    await_partitions(broker, topic, partitions);
}

void broker_expire(struct broker *broker, const char *topic, int partition, int64_t before)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(broker->client);
    rd_kafka_DeleteRecords_t *order;

    rd_kafka_topic_partition_list_add(list, topic, partition)->offset = before;
    order = rd_kafka_DeleteRecords_new(list);
    rd_kafka_DeleteRecords(broker->client, &order, 1, NULL, queue);
    rd_kafka_DeleteRecords_destroy(order);
    rd_kafka_topic_partition_list_destroy(list);
    await_answer(queue);
    WAIT_UNTIL(first_offset(broker, topic, partition) == before);
}

void broker_forget_group(struct broker *broker, const char *group)
{
    rd_kafka_DeleteGroup_t *order = rd_kafka_DeleteGroup_new(group);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(broker->client);

    rd_kafka_DeleteGroups(broker->client, &order, 1, NULL, queue);
    rd_kafka_DeleteGroup_destroy(order);
    await_answer(queue);
}

int64_t broker_group_offset(struct broker *broker, const char *group, const char *topic,
                            int partition)
{
    rd_kafka_t *consumer = broker_connect(broker, RD_KAFKA_CONSUMER, WORDS("group.id", group));
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    int64_t offset;

    rd_kafka_topic_partition_list_add(list, topic, partition);
    WAIT_UNTIL(rd_kafka_committed(consumer, list, TRY_MS) == RD_KAFKA_RESP_ERR_NO_ERROR);
    offset = list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_destroy_flags(consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return offset;
}

/* ---- Messages ---- */

static void produce(rd_kafka_t *producer, const char *topic, int partition, skink_str value)
{
    assert_kafka(rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(topic),
                                   RD_KAFKA_V_PARTITION(partition),
                                   RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_BLOCK),
                                   RD_KAFKA_V_VALUE((void *)value.ptr, value.len), RD_KAFKA_V_END));
}

void broker_flush(struct broker *broker)
{
    assert_kafka(rd_kafka_flush(broker->client, PATIENCE_MS));
}

void broker_send_to(struct broker *broker, const char *topic, int partition, const char *lines)
{
    skink_str line;

    for (skink_str rest = str_of(lines); str_cut(&rest, '\n', &line);)
        produce(broker->client, topic, partition, line);
    broker_flush(broker);
}

void broker_send(struct broker *broker, const char *topic, const char *lines)
{
    broker_send_to(broker, topic, 0, lines);
}

rd_kafka_t *broker_begin(struct broker *broker, const char *id, int timeout_ms, const char *topic,
                         const char *value)
{
    rd_kafka_t *producer = broker_connect(broker, RD_KAFKA_PRODUCER,
                                          WORDS("transactional.id", id, "transaction.timeout.ms",
                                                scene_printf(broker->scene, "%d", timeout_ms)));

    assert_null(rd_kafka_init_transactions(producer, PATIENCE_MS));
    assert_null(rd_kafka_begin_transaction(producer));
    produce(producer, topic, 0, str_of(value));
    assert_kafka(rd_kafka_flush(producer, PATIENCE_MS));
    return producer;
}

static void read_partition(rd_kafka_topic_t *topic, int partition, broker_show_fn *show,
                           struct buffer *out)
{
    bool has_ended = false;

    assert_int_equal(rd_kafka_consume_start(topic, partition, RD_KAFKA_OFFSET_BEGINNING), 0);
    while (!has_ended) {
        rd_kafka_message_t *message = rd_kafka_consume(topic, partition, PATIENCE_MS);

        assert_non_null(message);
        has_ended = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (!has_ended) {
            assert_kafka(message->err);
            show(message, out);
        }
        rd_kafka_message_destroy(message);
    }
    rd_kafka_consume_stop(topic, partition);
}

const char *broker_read_with(struct scene *scene, struct broker *broker, const char *name,
                             broker_show_fn *show)
{
    rd_kafka_t *consumer =
        broker_connect(broker, RD_KAFKA_CONSUMER,
                       WORDS("isolation.level", "read_committed", "enable.partition.eof", "true",
                             "fetch.wait.max.ms", "1", "queued.min.messages", "10000000"));
    rd_kafka_topic_t *topic = rd_kafka_topic_new(consumer, name, NULL);
    const rd_kafka_metadata_t *metadata;
    struct buffer out = {0};
    const char *text;

    WAIT_UNTIL(rd_kafka_metadata(consumer, false, topic, &metadata, TRY_MS) ==
               RD_KAFKA_RESP_ERR_NO_ERROR);
    for (int i = 0; i < metadata->topics->partition_cnt; i++)
        read_partition(topic, i, show, &out);
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(consumer);
    text = scene_printf(scene, "%s", buffer_text(&out));
    buffer_free(&out);
    return text;
}

static void show_value(const rd_kafka_message_t *message, struct buffer *out)
{
    buffer_append(out, message->payload, message->len);
    buffer_append(out, "\n", 1);
}

const char *broker_read(struct scene *scene, struct broker *broker, const char *topic)
{
    return broker_read_with(scene, broker, topic, show_value);
}
