/* Which partitions a source subtask reads, and between which offsets. These calls block. */
#ifndef SKINK_KAFKA_PARTITIONS_H
#define SKINK_KAFKA_PARTITIONS_H

#include <regex.h>

#include "kafka/client.h"

#define NO_END INT64_MAX

typedef rd_kafka_topic_partition_list_t partition_list;

/* Any thread may use it. All zeroes may be freed. */
struct subscription {
    struct client *client;
    const kafka_source_spec *spec;
    regex_t pattern;
    bool has_pattern;
};

int subscription_init(struct subscription *self, struct client *client,
                      const kafka_source_spec *spec, struct error *error);
void subscription_free(struct subscription *self);

/* That follows from the names alone, so all subtasks agree. */
bool subtask_owns(const struct task *task, const char *topic, int32_t partition);

/* Whether it is of one of the topics, and this subtask's. */
bool subscription_has(const struct subscription *subscription, const char *topic,
                      int32_t partition);

/* Those that exist now, for the caller to destroy. One try. */
partition_list *subscription_list(const struct subscription *self, struct error *error);

/*
 * Sets the offset of each partition to that of the position. `fallback`, which is KAFKA_EARLIEST
 * or KAFKA_LATEST, is for those that a group or a list of offsets lacks. One try.
 */
int partitions_locate(struct client *client, const kafka_position *position,
                      enum kafka_position_kind fallback, partition_list *list, struct error *error);

#endif
