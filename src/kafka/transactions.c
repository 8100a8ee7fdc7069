#include "kafka/transactions.h"

#include "base/clock.h"
#include "base/log.h"

enum step { STEP_INIT, STEP_BEGIN, STEP_MARK, STEP_COMMIT };

static rd_kafka_topic_partition_list_t *marker_place(const struct writer *self)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(self->producer.topic), 0);
    return list;
}

static rd_kafka_error_t *send_marker(struct writer *self)
{
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata_new(self->name);
    rd_kafka_topic_partition_list_t *list = marker_place(self);
    rd_kafka_error_t *failure;

    list->elems->offset = (int64_t)self->marker;
    failure = rd_kafka_send_offsets_to_transaction(self->producer.client.handle, list, group,
                                                   CLIENT_CALL_MS);
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_consumer_group_metadata_destroy(group);
    return failure;
}

static rd_kafka_error_t *try_step(struct writer *self, enum step step)
{
    rd_kafka_t *handle = self->producer.client.handle;

    switch (step) {
    case STEP_INIT:
        return rd_kafka_init_transactions(handle, CLIENT_CALL_MS);
    case STEP_BEGIN:
        return rd_kafka_begin_transaction(handle);
    case STEP_MARK:
        return send_marker(self);
    default:
        return rd_kafka_commit_transaction(handle, CLIENT_CALL_MS);
    }
}

/* A call that has timed out goes on where it was when it is made again. */
static int take_step(struct writer *self, enum step step, struct error *error)
{
    struct client *client = &self->producer.client;
    int64_t began_ns = clock_monotonic_ns();
    rd_kafka_error_t *failure;

    while ((failure = try_step(self, step)) != NULL) {
        bool is_retriable = rd_kafka_error_is_retriable(failure);

        client_error(client, rd_kafka_error_code(failure), error);
        if (!is_retriable)
            error_set(error, error->code, "%s", rd_kafka_error_string(failure));
        rd_kafka_error_destroy(failure);
        if (!is_retriable || !client_may_retry(client, began_ns, error))
            return -1;
    }
    return 0;
}

int writer_open(struct writer *self, struct op *op, const kafka_client_spec *spec,
                const char *topic, const char *name, struct error *error)
{
    self->name = name;
    if (producer_open(&self->producer, op, spec, topic, name, error) != 0)
        return -1;
    return take_step(self, STEP_INIT, error);
}

/* A transaction that is left open holds consumers up until it is fenced or times out. */
void writer_close(struct writer *self)
{
    if (self->in_transaction)
        rd_kafka_error_destroy(
            rd_kafka_abort_transaction(self->producer.client.handle, CLIENT_CALL_MS));
    self->in_transaction = false;
    producer_close(&self->producer);
}

static int send_pending(struct writer *self, const pending_messages *pending, struct error *error)
{
    kafka_message *messages = NEW_ARRAY(kafka_message, BATCH_RECORDS_MAX);
    skink_bytes rest = pending->encoded;
    struct arena headers = {0};
    int status = 0;

    for (size_t left = pending->count, count; status == 0 && left > 0; left -= count) {
        count = left < BATCH_RECORDS_MAX ? left : BATCH_RECORDS_MAX;
        status = record_decode_many(skink_type_of(kafka_message), &rest, &headers, messages, count,
                                    error);
        if (status == 0)
            status = producer_send(&self->producer, messages, count, error);
    }
    arena_free(&headers);
    free(messages);
    return status;
}

int writer_commit(struct writer *self, pending_output output, struct error *error)
{
    if (take_step(self, STEP_BEGIN, error) != 0)
        return -1;
    self->in_transaction = true;
    for (size_t i = 0; i < output.len; i++) {
        if (send_pending(self, &output.items[i], error) != 0)
            return -1;
        self->marker = output.items[i].checkpoint;
    }
    if (take_step(self, STEP_MARK, error) != 0 || producer_flush(&self->producer, error) != 0 ||
        take_step(self, STEP_COMMIT, error) != 0)
        return -1;
    self->in_transaction = false;
    return 0;
}

/* ---- After a restore ---- */

/* Negative if there is none. A consumer of committed messages waits for a commit under way. */
static int read_marker(const struct writer *self, const kafka_client_spec *spec, int64_t *marker,
                       struct error *error)
{
    const struct property fixed[] = {{"group.id", self->name},
                                     {"isolation.level", "read_committed"},
                                     {"enable.auto.commit", "false"},
                                     {0}};
    rd_kafka_topic_partition_list_t *list;
    int64_t began_ns = clock_monotonic_ns();
    struct client reader;
    int status;

    if (client_open(&reader, self->producer.client.op,
                    &(struct client_plan){RD_KAFKA_CONSUMER, spec, NULL, fixed}, error) != 0)
        return -1;
    do {
        list = marker_place(self);
        status = client_check_answer(
            &reader, rd_kafka_committed(reader.handle, list, CLIENT_CALL_MS), list, error);
        *marker = list->elems->offset;
        rd_kafka_topic_partition_list_destroy(list);
    } while (status != 0 && client_may_retry(&reader, began_ns, error));
    client_close(&reader);
    return status;
}

static int refuse_unconfirmed(const struct writer *self, struct error *error)
{
    error_set(error, ERROR_INVALID,
              "Kafka has no offset of the group \"%s\", so it is unknown whether that was done",
              self->name);
    return error_hint(error, "It has expired or was deleted, or these are other brokers. Give the "
                             "sink .unconfirmed = \"write\" to risk repeats, or \"skip\" if the "
                             "job had stopped cleanly.");
}

/* All of the output is that writer's, in the order of its checkpoints. */
static int commit_rest(struct writer *self, const kafka_sink_spec *spec, pending_output output,
                       struct error *error)
{
    int64_t marker;

    if (read_marker(self, &spec->client, &marker, error) != 0)
        return -1;
    if (marker < 0 && spec->unconfirmed == UNCONFIRMED_FAIL)
        return refuse_unconfirmed(self, error);
    if (marker < 0 && spec->unconfirmed == UNCONFIRMED_SKIP)
        return 0;
    while (output.len > 0 && (int64_t)output.items->checkpoint <= marker)
        output = (pending_output){output.items + 1, output.len - 1};
    if (output.len == 0)
        return 0;
    log_info("%s: sending the output of checkpoint %llu, which had not been committed",
             self->producer.client.op->label,
             (unsigned long long)output.items[output.len - 1].checkpoint);
    return writer_commit(self, output, error);
}

int output_recover(struct op *op, const kafka_sink_spec *spec, pending_output restored,
                   struct error *error)
{
    for (size_t from = 0, end = 0; from < restored.len; from = end) {
        const pending_messages *first = &restored.items[from];
        struct writer *writer = NEW(struct writer);
        bool done;

        while (end < restored.len && str_equal(restored.items[end].writer, first->writer))
            end++;
        done = writer_open(writer, op, &spec->client, first->topic.ptr, first->writer.ptr, error) ==
                   0 &&
               commit_rest(writer, spec, (pending_output){first, end - from}, error) == 0;
        writer_close(writer);
        free(writer);
        if (!done)
            return error_prefix(error, "cannot commit the restored output to \"%s\"",
                                first->topic.ptr);
    }
    return 0;
}
