#include "kafka/decoder.h"

#include <skink/kafka.h>

#include "connectors/intake.h"

static void init_reader(struct format_reader *reader, const struct message_part *part,
                        const kafka_part_spec *spec)
{
    if (part->field.type != NULL && !part->is_raw)
        format_reader_init(reader, &spec->format, part->field.type);
}

int decoder_init(struct decoder *self, struct op *source, const kafka_layout_spec *spec,
                 struct error *error)
{
    self->op = source;
    if (layout_init(&self->layout, spec, source->outputs->type, error) != 0)
        return -1;
    init_reader(&self->value, &self->layout.value, &spec->value);
    init_reader(&self->key, &self->layout.key, &spec->key);
    return 0;
}

void decoder_free(struct decoder *self)
{
    format_reader_free(&self->value);
    format_reader_free(&self->key);
    arena_free(&self->headers);
}

static void put(char *record, const skink_field *field, const void *value)
{
    if (field->type != NULL)
        memcpy(record + field->offset, value, field->type->value_size);
}

/* Producers that were given lines often leave their ends on. Text keeps them. */
static skink_str item_of(const struct format_reader *reader, skink_str bytes)
{
    while (reader->spec.kind == FORMAT_CSV && bytes.len > 0 &&
           (bytes.ptr[bytes.len - 1] == '\n' || bytes.ptr[bytes.len - 1] == '\r'))
        bytes.len--;
    return bytes;
}

static bool read_part(const struct message_part *part, struct format_reader *reader,
                      skink_str bytes, char *record)
{
    if (part->field.type == NULL || (part->is_optional && bytes.ptr == NULL))
        return true;
    if (part->is_optional)
        record[part_presence_offset(part)] = true;
    if (part->is_raw) {
        put(record, &part->field, &bytes);
        return true;
    }
    bytes = item_of(reader, bytes);
    return format_read(reader, &bytes, 1, record + part->field.offset, 0) == 1;
}

static bool read_headers(struct decoder *self, const rd_kafka_message_t *message,
                         skink_kafka_headers *list)
{
    rd_kafka_headers_t *theirs;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &theirs);
    skink_kafka_header *items;

    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return code == RD_KAFKA_RESP_ERR__NOENT;
    items = ARENA_NEW(&self->headers, skink_kafka_header, rd_kafka_header_cnt(theirs));
    *list = (skink_kafka_headers){items, rd_kafka_header_cnt(theirs)};
    for (size_t i = 0; i < list->len; i++) {
        const char *name;
        const void *value;
        size_t size;

        rd_kafka_header_get_all(theirs, i, &name, &value, &size);
        items[i] = (skink_kafka_header){str_of(name), {bytes_of(value, size), value != NULL}};
    }
    return true;
}

static void read_place(const struct layout *layout, const rd_kafka_message_t *message, char *record)
{
    if (layout->topic.type != NULL) {
        skink_str topic = str_of(rd_kafka_topic_name(message->rkt));

        put(record, &layout->topic, &topic);
    }
    if (layout->timestamp.type != NULL)
        put(record, &layout->timestamp, &(int64_t){rd_kafka_message_timestamp(message, NULL)});
    put(record, &layout->partition, &(int64_t){message->partition});
    put(record, &layout->offset, &message->offset);
}

static void reject(struct decoder *self, const rd_kafka_message_t *message, const struct flaw *flaw)
{
    intake_reject(self->op,
                  &(struct item_place){rd_kafka_topic_name(message->rkt), message->partition,
                                       "offset", message->offset},
                  (skink_str){message->payload, message->len}, flaw);
}

/* Returns what is wrong with it, or NULL. */
static struct flaw *read_message(struct decoder *self, const rd_kafka_message_t *message,
                                 char *record)
{
    const struct layout *layout = &self->layout;

    memset(record, 0, layout->record_size);
    if (!read_part(&layout->value, &self->value, (skink_str){message->payload, message->len},
                   record)) {
        if (message->payload == NULL)
            error_set(&self->value.flaw.error, ERROR_INVALID,
                      "the value is null, and only an optional type can take that");
        return &self->value.flaw;
    }
    if (!read_part(&layout->key, &self->key, (skink_str){message->key, message->key_len}, record)) {
        error_prefix(&self->key.flaw.error, message->key != NULL ? "the key" : "the key is null");
        return &self->key.flaw;
    }
    if (layout->headers.type != NULL &&
        !read_headers(self, message, (void *)(record + layout->headers.offset))) {
        self->value.flaw.field[0] = '\0';
        error_set(&self->value.flaw.error, ERROR_INVALID, "its headers are damaged");
        return &self->value.flaw;
    }
    read_place(layout, message, record);
    return NULL;
}

static void reset(struct arena *arena)
{
    if (arena->used > 0)
        arena_reset(arena);
}

void decoder_send(struct decoder *self, rd_kafka_message_t *const *messages, size_t count)
{
    struct task *task = self->op->task;
    struct link *link = self->op->outputs;
    char *records = link->out.records;
    size_t made = 0;

    for (size_t i = 0; i < count && !task->failed; i++) {
        const rd_kafka_message_t *message = messages[i];
        const struct flaw *flaw =
            read_message(self, message, records + made * self->layout.record_size);

        if (flaw == NULL)
            made++;
        else
            reject(self, message, flaw);
    }
    link_send(link, &(struct batch){records, task->no_timestamps, made, &task->constants});
    operator_flush_links(self->op);
    reset(&self->value.arena);
    reset(&self->key.arena);
    reset(&self->headers);
}
