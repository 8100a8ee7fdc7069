#include "kafka/producer.h"

#include "base/clock.h"

enum { QUEUE_WAIT_MS = 1, FLUSH_WAIT_MS = 100 };

static int await_topic(struct producer *self, struct error *error)
{
    int64_t began_ns = clock_monotonic_ns();
    const rd_kafka_metadata_t *metadata;

    while ((metadata = client_metadata(&self->client, self->topic, error)) == NULL)
        if (!client_may_retry(&self->client, began_ns, error))
            return -1;
    rd_kafka_metadata_destroy(metadata);
    return 0;
}

int producer_open(struct producer *self, struct op *op, const kafka_client_spec *spec,
                  const char *topic, const char *transactional_id, struct error *error)
{
    /*
     * librdkafka's thread spins while a partition has a request in flight and a message that has
     * lingered for its time. A transaction ends with a flush, so there a longer time adds no
     * latency. With many partitions a full queue waits for it, so it cannot be long.
     */
    const struct property defaults[] = {{"linger.ms", transactional_id != NULL ? "20" : NULL},
                                        {"partitioner", "murmur2_random"}, /* Java's */
                                        {"enable.idempotence", "true"},
                                        {"allow.auto.create.topics", "true"},
                                        {"queue.buffering.max.kbytes", "32768"},
                                        {0}};
    const struct property fixed[] = {
        {"delivery.report.only.error", "true"}, {"transactional.id", transactional_id}, {0}};

    self->flags = transactional_id != NULL ? 0 : RD_KAFKA_MSG_F_COPY;
    if (client_open(&self->client, op,
                    &(struct client_plan){RD_KAFKA_PRODUCER, spec, defaults, fixed}, error) != 0)
        return -1;
    self->topic = rd_kafka_topic_new(self->client.handle, topic, NULL);
    if (self->topic == NULL)
        return client_error(&self->client, rd_kafka_last_error(), error);
    return await_topic(self, error);
}

void producer_close(struct producer *self)
{
    if (self->topic != NULL)
        rd_kafka_topic_destroy(self->topic);
    self->topic = NULL;
    if (self->client.handle != NULL) {
        rd_kafka_purge(self->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(self->client.handle, 0);
    }
    client_close(&self->client);
}

/* To librdkafka only a NULL is null. It does not write to what it is given. */
static void *pointer_of(skink_bytes bytes, bool present)
{
    return !present ? NULL : bytes.len > 0 ? (void *)bytes.ptr : "";
}

static bool is_plain(const kafka_message *message)
{
    return message->headers.len == 0 && message->timestamp == 0;
}

/* Each of these two returns how many it has queued, and sets *code if it was stopped. */

static size_t queue_plain(struct producer *self, const kafka_message *messages, size_t most,
                          rd_kafka_resp_err_t *code)
{
    size_t count = 0, queued = 0;

    for (const kafka_message *at = messages; count < most && is_plain(at); at++)
        self->batch[count++] =
            (rd_kafka_message_t){.payload = pointer_of(at->value.value, at->value.present),
                                 .len = at->value.value.len,
                                 .key = pointer_of(at->key.value, at->key.present),
                                 .key_len = at->key.value.len};
    if ((size_t)rd_kafka_produce_batch(self->topic, RD_KAFKA_PARTITION_UA, self->flags, self->batch,
                                       (int)count) == count)
        return count;

    /* Once the queue is full, it refuses all the rest. */
    while (self->batch[queued].err == RD_KAFKA_RESP_ERR_NO_ERROR)
        queued++;
    *code = self->batch[queued].err;
    return queued;
}

/* The call for batches takes neither headers nor timestamps. */
static size_t queue_one(struct producer *self, const kafka_message *message,
                        rd_kafka_resp_err_t *code)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(message->headers.len);

    for (size_t i = 0; i < message->headers.len; i++) {
        const skink_kafka_header *header = &message->headers.items[i];

        rd_kafka_header_add(headers, header->name.len > 0 ? header->name.ptr : "",
                            (ssize_t)header->name.len,
                            pointer_of(header->value.value, header->value.present),
                            header->value.present ? (ssize_t)header->value.value.len : 0);
    }
    *code = rd_kafka_producev(
        self->client.handle, RD_KAFKA_V_RKT(self->topic), RD_KAFKA_V_MSGFLAGS(self->flags),
        RD_KAFKA_V_VALUE(pointer_of(message->value.value, message->value.present),
                         message->value.value.len),
        RD_KAFKA_V_KEY(pointer_of(message->key.value, message->key.present),
                       message->key.value.len),
        RD_KAFKA_V_TIMESTAMP(message->timestamp), RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    if (*code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return 1;
    rd_kafka_headers_destroy(headers);
    return 0;
}

/* A commit is still carried out after the order to stop, unless the brokers keep it waiting. */
static int check_waiting(struct producer *self, int64_t since_ns, struct error *error)
{
    if (client_is_stopping(&self->client) &&
        clock_monotonic_ns() - since_ns > CLIENT_CALL_MS * NS_PER_MS)
        return client_error(&self->client, RD_KAFKA_RESP_ERR__TIMED_OUT, error);
    return 0;
}

int producer_send(struct producer *self, const kafka_message *messages, size_t count,
                  struct error *error)
{
    int64_t began_ns = clock_monotonic_ns();

    for (size_t done = 0; done < count;) {
        rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
        bool is_full;

        done += is_plain(&messages[done]) ? queue_plain(self, messages + done, count - done, &code)
                                          : queue_one(self, &messages[done], &code);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            continue;
        is_full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
        if (client_serve(&self->client, is_full ? QUEUE_WAIT_MS : 0, error) != 0 ||
            check_waiting(self, began_ns, error) != 0)
            return -1;
        if (!is_full)
            return client_error(&self->client, code, error);
    }
    return client_serve(&self->client, 0, error);
}

/* It ends, since each message is given up after message.timeout.ms. */
int producer_flush(struct producer *self, struct error *error)
{
    int64_t began_ns = clock_monotonic_ns();

    while (rd_kafka_flush(self->client.handle, FLUSH_WAIT_MS) != RD_KAFKA_RESP_ERR_NO_ERROR)
        if (client_serve(&self->client, 0, error) != 0 || check_waiting(self, began_ns, error) != 0)
            return -1;
    return client_serve(&self->client, 0, error);
}
