/* Sends messages to one topic, in order. One thread at a time uses it, and its calls block. */
#ifndef SKINK_KAFKA_PRODUCER_H
#define SKINK_KAFKA_PRODUCER_H

#include "kafka/client.h"
#include "kafka/encoder.h"

/* All zeroes may be closed. */
struct producer {
    struct client client;
    rd_kafka_topic_t *topic;
    int flags; /* of each message */
    rd_kafka_message_t batch[BATCH_RECORDS_MAX];
};

/*
 * Returns once a broker knows the topic. With a transactional id, which may be NULL, the values
 * that it is given must last until they are flushed or it is closed.
 */
int producer_open(struct producer *self, struct op *op, const kafka_client_spec *spec,
                  const char *topic, const char *transactional_id, struct error *error);

/* Drops what it has yet to send. */
void producer_close(struct producer *self);

/* Takes at most a batch, and waits while its queue is full. */
int producer_send(struct producer *self, const kafka_message *messages, size_t count,
                  struct error *error);

/* Waits until the brokers have all. */
int producer_flush(struct producer *self, struct error *error);

#endif
