/* Makes messages from a sink's records. */
#ifndef SKINK_KAFKA_ENCODER_H
#define SKINK_KAFKA_ENCODER_H

#include <skink/kafka.h>

#include "kafka/layout.h"
#include "task/task.h"

/* Stored, in the sink's state. A timestamp of 0 is the time at which it is sent. */
SKINK_OPTIONAL(nullable_bytes, skink_bytes);
SKINK_RECORD(kafka_message, (nullable_bytes, value), (nullable_bytes, key), (int64_t, timestamp),
             (skink_kafka_headers, headers));

struct part_encoder {
    struct format_writer format;
    struct buffer bytes;
};

/* All zeroes may be freed. */
struct encoder {
    struct layout layout;
    struct part_encoder value, key;
    size_t message_bytes_most;
    kafka_message messages[BATCH_RECORDS_MAX];
    size_t ends[BATCH_RECORDS_MAX];
};

int encoder_init(struct encoder *self, const kafka_layout_spec *spec, const skink_type *record,
                 size_t message_bytes_most, struct error *error);
void encoder_free(struct encoder *self);

/*
 * Fills encoder->messages, which borrow from the batch and from the encoder. It refuses what the
 * producer would, since by then a checkpoint holds the message and every restore would fail on it.
 */
int encoder_encode(struct encoder *self, const struct batch *batch, struct error *error);

#endif
