/* A real Kafka broker in a scene, and a client's view of it. The suite has to list kafka.maven. */
#ifndef SKINK_TESTS_KAFKA_BROKER_H
#define SKINK_TESTS_KAFKA_BROKER_H

#include <librdkafka/rdkafka.h>

#include "tests/support/scene.h"

#define BROKER_PASSWORD "open-sesame" /* of the user "reader" */

struct broker {
    struct scene *scene;
    const char *address, *secure_address, *certificate;
    const char *const *words;
    struct command *command;
    rd_kafka_t *client; /* a producer */
};

/* Returns when it answers. A scene has room for one. */
struct broker *broker_start(struct scene *scene);

/* Kills it, and returns when it answers again. */
void broker_restart(struct broker *broker);

/* A client for rd_kafka_destroy. The properties are keys and values in turn. */
rd_kafka_t *broker_connect(const struct broker *broker, rd_kafka_type_t type,
                           const char *const *properties);

/* These return when the change can be seen. */
void broker_create(struct broker *broker, const char *topic, int partitions);
void broker_grow(struct broker *broker, const char *topic, int partitions);
void broker_expire(struct broker *broker, const char *topic, int partition, int64_t before);
void broker_forget_group(struct broker *broker, const char *group);

/* A message for each line: to the first partition, or to that one. */
void broker_send(struct broker *broker, const char *topic, const char *lines);
void broker_send_to(struct broker *broker, const char *topic, int partition, const char *lines);

/* Waits until what was given to broker->client has arrived. */
void broker_flush(struct broker *broker);

/* The offset after the last message, committed or not. */
int64_t broker_end(struct broker *broker, const char *topic, int partition);

/* Negative if the group has none. */
int64_t broker_group_offset(struct broker *broker, const char *group, const char *topic,
                            int partition);

/* What a read-committed consumer gets now, partition by partition, as `show` writes it. */
typedef void broker_show_fn(const rd_kafka_message_t *message, struct buffer *out);
const char *broker_read_with(struct scene *scene, struct broker *broker, const char *name,
                             broker_show_fn *show);

/* The values, as lines. */
const char *broker_read(struct scene *scene, struct broker *broker, const char *topic);

/* A producer whose open transaction holds that value, in the first partition. */
rd_kafka_t *broker_begin(struct broker *broker, const char *id, int timeout_ms, const char *topic,
                         const char *value);

#endif
