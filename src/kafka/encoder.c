#include "kafka/encoder.h"

/* What a message takes on the wire beside its parts, and a header beside its own, at most. */
enum { MESSAGE_FRAME_BYTES = 128, HEADER_FRAME_BYTES = 10 };

static void init_part(struct part_encoder *self, const struct message_part *part,
                      const kafka_part_spec *spec)
{
    if (part->field.type == NULL || part->is_raw)
        return;
    format_writer_init(&self->format, &spec->format, part->field.type);
    self->format.terminator = (skink_str){0};
    buffer_reserve(&self->bytes, 1);
}

int encoder_init(struct encoder *self, const kafka_layout_spec *spec, const skink_type *record,
                 size_t message_bytes_most, struct error *error)
{
    self->message_bytes_most = message_bytes_most;
    if (layout_init(&self->layout, spec, record, error) != 0)
        return -1;
    init_part(&self->value, &self->layout.value, &spec->value);
    init_part(&self->key, &self->layout.key, &spec->key);
    return 0;
}

void encoder_free(struct encoder *self)
{
    format_writer_free(&self->value.format);
    format_writer_free(&self->key.format);
    buffer_free(&self->value.bytes);
    buffer_free(&self->key.bytes);
}

static bool is_present(const struct message_part *part, const char *record)
{
    return !part->is_optional || record[part_presence_offset(part)];
}

/* The value of an absent optional may be anything, so it is not looked at. */
static void format_part(struct encoder *self, struct part_encoder *encoder,
                        const struct message_part *part, const struct batch *batch)
{
    size_t size = self->layout.record_size, step = part->is_optional ? 1 : batch->count;

    encoder->bytes.size = 0;
    for (size_t i = 0; i < batch->count; i += step) {
        const char *record = batch->records + i * size;

        self->ends[i] = encoder->bytes.size;
        if (is_present(part, record))
            format_write(&encoder->format, record + part->field.offset, step, size, SIZE_MAX,
                         &encoder->bytes, self->ends + i);
    }
}

/* `member` is the part's offset in a kafka_message. */
static void encode_part(struct encoder *self, struct part_encoder *encoder,
                        const struct message_part *part, const struct batch *batch, size_t member)
{
    size_t start = 0;

    if (part->field.type == NULL)
        return;
    if (!part->is_raw)
        format_part(self, encoder, part, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const char *record = batch->records + i * self->layout.record_size;
        nullable_bytes *to = (void *)((char *)&self->messages[i] + member);

        *to = (nullable_bytes){.present = is_present(part, record)};
        if (to->present && part->is_raw) {
            memcpy(&to->value, record + part->field.offset, sizeof to->value);
        } else if (to->present) {
            to->value = bytes_of(encoder->bytes.data + start, self->ends[i] - start);
            start = self->ends[i];
        }
    }
}

static int check(const struct encoder *self, const kafka_message *message, struct error *error)
{
    size_t size = MESSAGE_FRAME_BYTES + message->value.value.len + message->key.value.len;

    for (size_t i = 0; i < message->headers.len; i++) {
        const skink_kafka_header *header = &message->headers.items[i];

        size += HEADER_FRAME_BYTES + header->name.len +
                (header->value.present ? header->value.value.len : 0);
    }
    if (UNLIKELY(size > self->message_bytes_most)) {
        error_set(error, ERROR_LIMIT, "a message has %zu bytes, and message.max.bytes is %zu", size,
                  self->message_bytes_most);
        return error_hint(error, "Raise it in .properties, and max.message.bytes of the topic.");
    }
    if (UNLIKELY(message->timestamp < 0))
        return error_set(error, ERROR_INVALID,
                         "the timestamp %lld is negative, which Kafka refuses",
                         (long long)message->timestamp);
    return 0;
}

int encoder_encode(struct encoder *self, const struct batch *batch, struct error *error)
{
    const struct layout *layout = &self->layout;

    encode_part(self, &self->value, &layout->value, batch, offsetof(kafka_message, value));
    encode_part(self, &self->key, &layout->key, batch, offsetof(kafka_message, key));
    for (size_t i = 0; i < batch->count; i++) {
        const char *record = batch->records + i * layout->record_size;
        kafka_message *message = &self->messages[i];

        if (layout->headers.type != NULL)
            memcpy(&message->headers, record + layout->headers.offset, sizeof message->headers);
        if (layout->timestamp.type != NULL)
            memcpy(&message->timestamp, record + layout->timestamp.offset, sizeof(int64_t));
        if (check(self, message, error) != 0)
            return -1;
    }
    return 0;
}
