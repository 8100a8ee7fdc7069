#include "kafka/partitions.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

int subscription_init(struct subscription *self, struct client *client,
                      const kafka_source_spec *spec, struct error *error)
{
    *self = (struct subscription){.client = client, .spec = spec};
    if (spec->pattern.len == 0)
        return 0;
    if (regcomp(&self->pattern, spec->pattern.ptr, REG_EXTENDED | REG_NOSUB) != 0)
        return error_set(error, ERROR_INVALID, "\"%s\" is no pattern", spec->pattern.ptr);
    self->has_pattern = true;
    return 0;
}

void subscription_free(struct subscription *self)
{
    if (self->has_pattern)
        regfree(&self->pattern);
}

/* A pattern leaves out Kafka's own topics, as Java's consumer does. */
static bool has_topic(const struct subscription *self, const char *topic)
{
    for (size_t i = 0; i < self->spec->topics.len; i++)
        if (str_is(self->spec->topics.items[i], topic))
            return true;
    return self->has_pattern && strncmp(topic, "__", 2) != 0 &&
           regexec(&self->pattern, topic, 0, NULL, 0) == 0;
}

/* A checkpoint's partitions stay with their subtask, so this must never change. */
bool subtask_owns(const struct task *task, const char *topic, int32_t partition)
{
    uint64_t first = XXH3_64bits(topic, strlen(topic)) % task->vertex->parallelism;

    return (first + (uint64_t)partition) % task->vertex->parallelism == task->subtask;
}

bool subscription_has(const struct subscription *self, const char *topic, int32_t partition)
{
    return subtask_owns(self->client->op->task, topic, partition) && has_topic(self, topic);
}

/* Of that topic, or of all. */
static int add_partitions(const struct subscription *self, const char *name, partition_list *list,
                          struct error *error)
{
    struct client *client = self->client;
    rd_kafka_topic_t *only = name != NULL ? rd_kafka_topic_new(client->handle, name, NULL) : NULL;
    const rd_kafka_metadata_t *metadata = client_metadata(client, only, error);

    if (only != NULL)
        rd_kafka_topic_destroy(only);
    if (metadata == NULL)
        return -1;
    for (const rd_kafka_metadata_topic_t *topic = metadata->topics;
         topic < metadata->topics + metadata->topic_cnt; topic++) {
        if (!has_topic(self, topic->topic))
            continue;
        for (int32_t partition = 0; partition < topic->partition_cnt; partition++)
            if (subtask_owns(client->op->task, topic->topic, partition))
                rd_kafka_topic_partition_list_add(list, topic->topic, partition);
    }
    rd_kafka_metadata_destroy(metadata);
    return 0;
}

static bool is_repeated(str_list topics, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (str_equal(topics.items[i], topics.items[index]))
            return true;
    return false;
}

partition_list *subscription_list(const struct subscription *self, struct error *error)
{
    partition_list *list = rd_kafka_topic_partition_list_new(0);
    str_list topics = self->spec->topics;
    int status = self->has_pattern ? add_partitions(self, NULL, list, error) : 0;

    for (size_t i = 0; status == 0 && i < topics.len; i++) {
        CHECK(topics.items[i].ptr != NULL);
        if (!is_repeated(topics, i))
            status = add_partitions(self, topics.items[i].ptr, list, error);
    }
    if (status == 0)
        return list;
    rd_kafka_topic_partition_list_destroy(list);
    return NULL;
}

/* ---- Offsets. A partition whose offset is negative has none yet. ---- */

/* For those partitions. The earliest and the latest are times of their own in Kafka's protocol. */
static int ask_by_time(struct client *client, int64_t time, partition_list *list,
                       struct error *error)
{
    partition_list *asked = rd_kafka_topic_partition_list_new(list->cnt);
    int status = 0;

    for (const rd_kafka_topic_partition_t *at = list->elems; at < list->elems + list->cnt; at++)
        if (at->offset < 0)
            rd_kafka_topic_partition_list_add(asked, at->topic, at->partition)->offset = time;
    if (asked->cnt > 0)
        status = client_check_answer(
            client, rd_kafka_offsets_for_times(client->handle, asked, CLIENT_CALL_MS), asked,
            error);
    for (int i = 0, answer = 0; status == 0 && i < list->cnt; i++)
        if (list->elems[i].offset < 0)
            list->elems[i].offset = asked->elems[answer++].offset;
    rd_kafka_topic_partition_list_destroy(asked);
    return status;
}

static void take_given(kafka_offsets given, partition_list *list)
{
    for (const kafka_offset *at = given.items; at < given.items + given.len; at++)
        rd_kafka_topic_partition_list_set_offset(list, at->topic.ptr, at->partition, at->offset);
}

int partitions_locate(struct client *client, const kafka_position *position,
                      enum kafka_position_kind fallback, partition_list *list, struct error *error)
{
    bool is_earliest = position->kind == KAFKA_EARLIEST ||
                       (fallback == KAFKA_EARLIEST &&
                        (position->kind == KAFKA_GROUP || position->kind == KAFKA_OFFSETS));

    if (list->cnt == 0)
        return 0;
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = RD_KAFKA_OFFSET_INVALID;
        list->elems[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    take_given(position->offsets, list);
    if (position->kind == KAFKA_GROUP &&
        client_check_answer(client, rd_kafka_committed(client->handle, list, CLIENT_CALL_MS), list,
                            error) != 0)
        return -1;
    if ((position->kind == KAFKA_TIME &&
         ask_by_time(client, position->time_ms, list, error) != 0) ||
        ask_by_time(client, is_earliest ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END, list,
                    error) != 0)
        return -1;
    for (int i = 0; i < list->cnt; i++)
        if (list->elems[i].offset < 0)
            return client_error(client, RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, error);
    return 0;
}
