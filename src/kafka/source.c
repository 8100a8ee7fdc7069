/*
 * The source. Its state is where it stands in each of its partitions, which are its splits. It
 * joins no group: librdkafka fetches all its partitions into one queue, which it takes batches of.
 */
#include <sys/param.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/log.h"
#include "kafka/assignment.h"
#include "kafka/decoder.h"
#include "kafka/kafka.h"
#include "kafka/scout.h"

struct partition_key {
    rd_kafka_topic_t *topic;
    int64_t number;
};

struct partition {
    struct partition_key key;
    int64_t next, end;
    int64_t first; /* of this attempt */
    int64_t split;
    bool is_fetched;
    UT_hash_handle hh;
};

struct kafka_source {
    struct op op;
    kafka_source_spec spec;
    struct state *stored;
    uint64_t stored_at; /* the checkpoint */

    struct client client;
    struct subscription subscription;
    struct scout scout;
    struct decoder decoder;
    rd_kafka_queue_t *queue, *answers;
    rd_kafka_message_t *messages[BATCH_RECORDS_MAX];

    struct partition *partitions;
    size_t fetched;                 /* of those */
    _Atomic size_t commits_awaited; /* their answers come on whichever thread serves the client */

    /* Half of what fills the queue, and what has been taken from it since the last nudge. */
    size_t nudge_count, nudge_bytes;
    size_t taken_count, taken_bytes;
};

static const char *topic_of(const struct partition *partition)
{
    return rd_kafka_topic_name(partition->key.topic);
}

static void prepare(struct op *op)
{
    struct kafka_source *self = (struct kafka_source *)op;

    self->stored =
        backend_declare(&op->backend, "partitions", SCOPE_POOLED, skink_type_of(partition_ranges));
    if (OPERATOR_SETTINGS(op, kafka_source_spec, &self->spec))
        record_keep(skink_type_of(kafka_source_spec), &self->spec, &op->task->arena);
}

static partition_ranges stored_of(const struct kafka_source *self)
{
    return *(const partition_ranges *)state_value(self->stored, self->stored->own);
}

/* ---- Partitions ---- */

static struct partition *find_partition(const struct kafka_source *self, rd_kafka_topic_t *topic,
                                        int32_t number)
{
    struct partition_key key;
    struct partition *partition;

    memset(&key, 0, sizeof key);
    key.topic = topic;
    key.number = number;
    HASH_FIND(hh, self->partitions, &key, sizeof key, partition);
    return partition;
}

static void fail_on(struct kafka_source *self, const char *topic, int32_t partition,
                    struct error *error)
{
    error_prefix(error, "cannot read partition %d of \"%s\"", partition, topic);
    operator_fail(&self->op, error);
}

static void add_partition(struct kafka_source *self, const partition_range *range)
{
    struct task *task = self->op.task;
    struct partition *partition = ARENA_NEW(&task->arena, struct partition, 1);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(self->client.handle, range->topic.ptr, NULL);
    struct error error;

    if (topic != NULL) {
        *partition = (struct partition){
            {topic, range->partition},    range->next,        range->end, range->next,
            HASH_COUNT(self->partitions), .is_fetched = false};
        HASH_ADD(hh, self->partitions, key, sizeof partition->key, partition);
    }
    if (range->next >= range->end)
        return;
    if (topic == NULL ||
        rd_kafka_consume_start_queue(topic, range->partition, range->next, self->queue) != 0) {
        client_error(&self->client, rd_kafka_last_error(), &error);
        fail_on(self, range->topic.ptr, range->partition, &error);
        return;
    }
    log_info("%s: reading partition %d of \"%s\" from offset %lld, as split %lld", self->op.label,
             range->partition, range->topic.ptr, (long long)range->next,
             (long long)partition->split);
    partition->is_fetched = true;
    self->fetched++;
    splits_select(&task->splits, partition->split);
}

static void stop_fetching(struct kafka_source *self, struct partition *partition)
{
    if (!partition->is_fetched)
        return;
    rd_kafka_consume_stop(partition->key.topic, (int32_t)partition->key.number);
    partition->is_fetched = false;
    self->fetched--;
    splits_close(&self->op.task->splits, partition->split);
}

static void take_discovered(struct op *op)
{
    struct kafka_source *self = (struct kafka_source *)op;
    partition_list *found = scout_take_found(&self->scout);

    if (found == NULL)
        return;
    for (const rd_kafka_topic_partition_t *at = found->elems; at < found->elems + found->cnt; at++)
        add_partition(self,
                      &(partition_range){str_of(at->topic), at->partition, at->offset, NO_END});
    op->task->splits.none_assigned = false;
    rd_kafka_topic_partition_list_destroy(found);
}

/* ---- Opening ---- */

static void on_messages(rd_kafka_t *handle, void *task)
{
    (void)handle;
    task_resume(task);
}

static int open_client(struct kafka_source *self, struct error *error)
{
    /* The end of a partition and other requests wait for the fetch before them. */
    static const struct property defaults[] = {
        {"fetch.wait.max.ms", "100"}, {"queued.max.messages.kbytes", "32768"}, {0}};
    const kafka_source_spec *spec = &self->spec;
    const struct property fixed[] = {
        {"group.id", spec->group.len > 0 ? spec->group.ptr : NULL},
        {"auto.offset.reset", spec->skip_expired ? "earliest" : "error"},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"enable.partition.eof", "true"},
        {0}};
    struct client *client = &self->client;

    if (client_open(client, &self->op,
                    &(struct client_plan){RD_KAFKA_CONSUMER, &spec->client, defaults, fixed},
                    error) != 0)
        return -1;
    self->nudge_count = (size_t)client_number(client, "queued.min.messages") / 2;
    self->nudge_bytes = (size_t)client_number(client, "queued.max.messages.kbytes") * 1000 / 2;
    self->answers = rd_kafka_queue_get_main(client->handle);
    self->queue = rd_kafka_queue_new(client->handle);
    rd_kafka_queue_cb_event_enable(self->queue, on_messages, self->op.task);
    return subscription_init(&self->subscription, client, spec, error);
}

static void open_source(struct op *op)
{
    struct kafka_source *self = (struct kafka_source *)op;
    partition_ranges *ranges = NULL;
    partition_list *known;
    struct error error;

    if (decoder_init(&self->decoder, op, &self->spec.layout, &error) != 0 ||
        open_client(self, &error) != 0 ||
        (ranges = assignment_find(&self->subscription, stored_of(self), &error)) == NULL) {
        error_prefix(&error, "cannot read \"%s\"", op->spec->subject.ptr);
        client_fail_to_open(op, &error);
        return;
    }
    known = rd_kafka_topic_partition_list_new((int)ranges->len);
    for (const partition_range *at = ranges->items; at < ranges->items + ranges->len; at++) {
        add_partition(self, at);
        rd_kafka_topic_partition_list_add(known, at->topic.ptr, at->partition);
    }
    op->task->splits.none_assigned = ranges->len == 0;
    scout_start_with(&self->scout, &self->subscription, known);
    free(ranges);
}

/* ---- Reading ---- */

static void fail_on_event(struct kafka_source *self, const struct partition *partition,
                          const rd_kafka_message_t *event)
{
    struct error error;

    if (event->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && partition != NULL) {
        error_set(&error, ERROR_INVALID, "offset %lld has expired, or lies beyond its end",
                  (long long)partition->next);
        error_hint(&error, "Its messages are lost to this job. With .skip_expired the source goes "
                           "on from the earliest that is left.");
    } else {
        error_set(&error, ERROR_IO, "%s", rd_kafka_message_errstr(event));
    }
    if (partition != NULL)
        fail_on(self, topic_of(partition), event->partition, &error);
    else
        operator_fail(&self->op, &error);
}

/* Returns how many of them it has dealt with: the first, and those of its kind that follow. */
static size_t take_run(struct kafka_source *self, rd_kafka_message_t *const *messages, size_t most)
{
    const rd_kafka_message_t *first = messages[0];
    struct partition *partition = find_partition(self, first->rkt, first->partition);
    size_t count = 0;

    if (partition != NULL && !partition->is_fetched)
        return 1;
    if (partition == NULL || (first->err != RD_KAFKA_RESP_ERR_NO_ERROR &&
                              first->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        fail_on_event(self, partition, first);
        return 1;
    }
    while (count < most && messages[count]->err == RD_KAFKA_RESP_ERR_NO_ERROR &&
           messages[count]->rkt == first->rkt && messages[count]->partition == first->partition &&
           messages[count]->offset < partition->end)
        count++;
    if (count > 0) {
        splits_select(&self->op.task->splits, partition->split);
        decoder_send(&self->decoder, messages, count);
    }

    /* What is no message to read still shows that all before it has come. */
    partition->next =
        count > 0 ? messages[count - 1]->offset + 1 : MIN(first->offset, partition->end);
    if (partition->next >= partition->end)
        stop_fetching(self, partition);
    return MAX(count, 1);
}

static void release_messages(struct kafka_source *self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        self->taken_bytes += self->messages[i]->len;
        rd_kafka_message_destroy(self->messages[i]);
    }
    self->taken_count += count;
    if (self->taken_count >= self->nudge_count || self->taken_bytes >= self->nudge_bytes) {
        self->taken_count = self->taken_bytes = 0;
        scout_nudge(&self->scout);
    }
}

static skink_status poll_messages(struct op *op)
{
    struct kafka_source *self = (struct kafka_source *)op;
    struct task *task = op->task;
    size_t count;

    if (self->fetched == 0 && self->spec.end.kind != KAFKA_NOWHERE)
        return SKINK_END;
    count = (size_t)rd_kafka_consume_batch_queue(self->queue, 0, self->messages, task->stride);
    for (size_t done = 0; done < count && !task->failed;)
        done += take_run(self, self->messages + done, count - done);
    release_messages(self, count);
    task->polled = count;
    if (count == 0) {
        rd_kafka_poll(self->client.handle, 0);
        task->resume_ns = task->now_ns + NS_PER_SECOND;
    }
    return SKINK_MORE;
}

/* ---- Checkpoints ---- */

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct kafka_source *self = (struct kafka_source *)op;

    self->stored_at = checkpoint;
    backend_list_set(&op->backend, self->stored, NULL, 0);
    for (const struct partition *at = self->partitions; at != NULL; at = at->hh.next)
        backend_list_add(
            &op->backend, self->stored,
            &(partition_range){str_of(topic_of(at)), (int32_t)at->key.number, at->next, at->end});
}

/* The group's offsets are for monitoring. No restore needs them, so a failure is only logged. */
static void on_committed(rd_kafka_t *handle, rd_kafka_resp_err_t code, partition_list *list,
                         void *arg)
{
    struct kafka_source *self = arg;

    (void)handle;
    for (int i = 0; list != NULL && i < list->cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++)
        code = list->elems[i].err;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        log_warn("%s: cannot commit offsets to the group \"%s\": %s", self->op.label,
                 self->spec.group.ptr, rd_kafka_err2str(code));
    self->commits_awaited--;
}

static void commit(struct op *op, uint64_t checkpoint)
{
    struct kafka_source *self = (struct kafka_source *)op;
    partition_ranges ranges = stored_of(self);
    partition_list *list;
    rd_kafka_resp_err_t code;

    rd_kafka_poll(self->client.handle, 0);
    if (self->spec.group.len == 0 || ranges.len == 0 || checkpoint != self->stored_at)
        return;
    list = rd_kafka_topic_partition_list_new((int)ranges.len);
    for (const partition_range *at = ranges.items; at < ranges.items + ranges.len; at++) {
        char *topic = str_dup(at->topic);

        rd_kafka_topic_partition_list_add(list, topic, at->partition)->offset = at->next;
        free(topic);
    }
    self->commits_awaited++;
    code = rd_kafka_commit_queue(self->client.handle, list, self->answers, on_committed, self);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        on_committed(self->client.handle, code, list, self);
    rd_kafka_topic_partition_list_destroy(list);
}

static void close_source(struct op *op)
{
    enum { ANSWER_WAIT_MS = 5 };
    struct kafka_source *self = (struct kafka_source *)op;
    int64_t until_ns = clock_monotonic_ns() + CLIENT_CALL_MS * NS_PER_MS;

    scout_stop(&self->scout);
    while (self->commits_awaited > 0 && clock_monotonic_ns() < until_ns)
        rd_kafka_poll(self->client.handle, ANSWER_WAIT_MS);
    for (struct partition *at = self->partitions; at != NULL; at = at->hh.next) {
        stop_fetching(self, at);
        rd_kafka_topic_destroy(at->key.topic);
    }
    HASH_CLEAR(hh, self->partitions);
    if (self->queue != NULL) {
        rd_kafka_queue_cb_event_enable(self->queue, NULL, NULL);
        rd_kafka_queue_destroy(self->queue);
        rd_kafka_queue_destroy(self->answers);
    }
    client_close(&self->client);
    subscription_free(&self->subscription);
    decoder_free(&self->decoder);
}

/* Of what it had left at its start. */
static double progress(const struct op *op)
{
    const struct kafka_source *self = (const struct kafka_source *)op;
    double done = 0, whole = 0;

    if (self->spec.end.kind == KAFKA_NOWHERE)
        return -1;
    for (const struct partition *at = self->partitions; at != NULL; at = at->hh.next) {
        done += (double)MAX(at->next - at->first, 0);
        whole += (double)MAX(at->end - at->first, 0);
    }
    return whole > 0 ? done / whole : 1;
}

const struct op_kind kafka_source_kind = {.name = "kafka/source",
                                          .size = sizeof(struct kafka_source),
                                          .prepare = prepare,
                                          .open = open_source,
                                          .poll = poll_messages,
                                          .wake = take_discovered,
                                          .snapshot = snapshot,
                                          .commit = commit,
                                          .close = close_source,
                                          .progress = progress};
