#include "kafka/assignment.h"

#include "base/clock.h"

/* One try. The two lists have the same partitions, in the same order. */
struct attempt {
    const struct subscription *subscription;
    partition_list *starts, *ends;
};

static bool has_offset(const partition_list *list, const char *topic, int32_t partition)
{
    return rd_kafka_topic_partition_list_find(list, topic, partition) != NULL;
}

/* One that was mistyped would leave its partition to the fallback. */
static int check_given(const struct attempt *self, const char *option, kafka_offsets given,
                       struct error *error)
{
    for (const kafka_offset *at = given.items; at < given.items + given.len; at++)
        if (subtask_owns(self->subscription->client->op->task, at->topic.ptr, at->partition) &&
            !has_offset(self->starts, at->topic.ptr, at->partition))
            return error_set(error, ERROR_INVALID,
                             "%s names partition %d of \"%s\", which is not among its partitions",
                             option, at->partition, at->topic.ptr);
    return 0;
}

/*
 * What is new since a checkpoint is read whole. Before the first, "latest" has to mean the same
 * to each attempt, and only the time of the submission is left to go by.
 */
static kafka_position start_of(const struct op *op, kafka_position start)
{
    const deployment_plan *plan = op->task->plan;

    if (op->restored)
        return (kafka_position){.kind = KAFKA_EARLIEST};
    if (start.kind == KAFKA_LATEST && plan->id.attempt > 1)
        return (kafka_position){.kind = KAFKA_TIME, .time_ms = plan->submitted_ms};
    return start;
}

static int locate(struct attempt *self, struct error *error)
{
    const kafka_source_spec *spec = self->subscription->spec;
    struct client *client = self->subscription->client;
    kafka_position start = start_of(client->op, spec->start);

    self->starts = subscription_list(self->subscription, error);
    if (self->starts == NULL || check_given(self, ".start", start.offsets, error) != 0 ||
        check_given(self, ".end", spec->end.offsets, error) != 0 ||
        partitions_locate(client, &start, KAFKA_EARLIEST, self->starts, error) != 0)
        return -1;
    if (spec->end.kind == KAFKA_NOWHERE)
        return 0;
    self->ends = rd_kafka_topic_partition_list_copy(self->starts);
    return partitions_locate(client, &spec->end, KAFKA_LATEST, self->ends, error);
}

/*
 * A restored partition keeps its place, even if the brokers no longer know it, and its end, unless
 * the job has been edited to have none or to have one.
 */
static partition_ranges *merge(const struct attempt *self, partition_ranges restored)
{
    const partition_list *starts = self->starts;
    partition_range *all = NEW_ARRAY(partition_range, (size_t)starts->cnt + restored.len + 1);
    partition_ranges *merged;
    size_t count = 0;

    for (const rd_kafka_topic_partition_t *at = starts->elems; (int)count < starts->cnt; at++) {
        all[count] =
            (partition_range){str_of(at->topic), at->partition, at->offset,
                              self->ends != NULL ? self->ends->elems[count].offset : NO_END};
        count++;
    }
    for (const partition_range *old = restored.items; old < restored.items + restored.len; old++) {
        const rd_kafka_topic_partition_t *same;
        partition_range *range;

        if (!subscription_has(self->subscription, old->topic.ptr, old->partition))
            continue;
        same = rd_kafka_topic_partition_list_find(starts, old->topic.ptr, old->partition);
        range = same != NULL ? &all[same - starts->elems] : &all[count++];
        *range = (partition_range){old->topic, old->partition, old->next,
                                   self->ends == NULL                   ? NO_END
                                   : old->end == NO_END && same != NULL ? range->end
                                                                        : old->end};
    }
    merged = RECORD_CLONE(partition_ranges, &((partition_ranges){all, count}));
    free(all);
    return merged;
}

partition_ranges *assignment_find(const struct subscription *subscription,
                                  partition_ranges restored, struct error *error)
{
    partition_ranges *stored = RECORD_CLONE(partition_ranges, &restored), *found = NULL;
    int64_t began_ns = clock_monotonic_ns();

    do {
        struct attempt attempt = {.subscription = subscription};

        if (locate(&attempt, error) == 0)
            found = merge(&attempt, *stored);
        if (attempt.starts != NULL)
            rd_kafka_topic_partition_list_destroy(attempt.starts);
        if (attempt.ends != NULL)
            rd_kafka_topic_partition_list_destroy(attempt.ends);
    } while (found == NULL && client_may_retry(subscription->client, began_ns, error));
    free(stored);
    return found;
}
