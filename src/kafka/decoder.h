/* Makes a source's records from messages, and sends them on. */
#ifndef SKINK_KAFKA_DECODER_H
#define SKINK_KAFKA_DECODER_H

#include "kafka/client.h"
#include "kafka/layout.h"

/* All zeroes may be freed. */
struct decoder {
    struct op *op;
    struct layout layout;
    struct format_reader value, key;
    struct arena headers;
};

int decoder_init(struct decoder *self, struct op *source, const kafka_layout_spec *spec,
                 struct error *error);
void decoder_free(struct decoder *self);

/* At most a batch. One that cannot be read becomes a dead letter, or fails the task. */
void decoder_send(struct decoder *self, rd_kafka_message_t *const *messages, size_t count);

#endif
