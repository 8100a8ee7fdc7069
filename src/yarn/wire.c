#include "yarn/wire.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    VARINT_MORE = 0x80,
    VARINT_BITS = 7,
    EPOCH_SHIFT = 40, /* a container's number has the ResourceManager's epoch above this bit */
    DIGITS_MOST = 18,
    HEAD_BYTES = 200,
    TAIL_BYTES = 500,
};

void message_append(struct buffer *out, const void *message)
{
    size_t size = protobuf_c_message_get_packed_size(message), rest = size;

    for (; rest >= VARINT_MORE; rest >>= VARINT_BITS)
        BUFFER_PUSH(out, uint8_t, (uint8_t)(rest | VARINT_MORE));
    BUFFER_PUSH(out, uint8_t, (uint8_t)rest);
    out->size += protobuf_c_message_pack(message, buffer_reserve(out, size));
}

static void *copy_of(const ProtobufCMessage *message)
{
    uint8_t *packed = xmalloc(protobuf_c_message_get_packed_size(message) + 1);
    void *copy = protobuf_c_message_unpack(message->descriptor, NULL,
                                           protobuf_c_message_pack(message, packed), packed);

    free(packed);
    return copy;
}

/* protobuf-c reads a field number of 0 in a padded form, but not as it then writes it. */
void *message_take(skink_bytes *rest, const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message;
    const uint8_t *start;
    void *copy;
    uint64_t size = 0;
    size_t used = 0;

    do {
        if (used == rest->len || used * VARINT_BITS > 32)
            return NULL;
        size |= (uint64_t)(rest->ptr[used] & (VARINT_MORE - 1)) << used * VARINT_BITS;
    } while (rest->ptr[used++] & VARINT_MORE);
    if (size > rest->len - used)
        return NULL;
    start = rest->ptr + used;
    *rest = bytes_of(start + size, rest->len - used - size);
    message = protobuf_c_message_unpack(type, NULL, size, start);
    copy = message != NULL ? copy_of(message) : NULL;
    message_free(message);
    return copy;
}

void *message_clone(const void *message)
{
    void *clone = copy_of(message);

    CHECK(clone != NULL);
    return clone;
}

void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

/* Takes `prefix` and the number after it. */
static bool take_number(const char **text, const char *prefix, int64_t most, int64_t *number)
{
    size_t digits;

    if (strncmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    digits = strspn(*text, "0123456789");
    *number = strtoll(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits <= DIGITS_MOST && *number <= most;
}

static bool take_application(const char **text, ApplicationId *id)
{
    int64_t cluster, number;

    if (!take_number(text, "_", INT64_MAX, &cluster) || !take_number(text, "_", INT32_MAX, &number))
        return false;
    *id = *MESSAGE(ApplicationId, application_id, .number = (int32_t)number, .cluster = cluster);
    return true;
}

void application_id_format(const ApplicationId *id, char text[YARN_ID_BYTES])
{
    snprintf(text, YARN_ID_BYTES, "application_%" PRId64 "_%04d", id->cluster, id->number);
}

bool application_id_parse(const char *text, ApplicationId *id)
{
    const char *rest = text + strcspn(text, "_");

    return str_is((skink_str){text, (size_t)(rest - text)}, "application") &&
           take_application(&rest, id) && *rest == '\0';
}

void container_id_format(const ContainerId *id, char text[YARN_ID_BYTES])
{
    const ApplicationId *application = id->attempt->application;
    char epoch[16] = "";

    if (id->number >> EPOCH_SHIFT > 0)
        snprintf(epoch, sizeof epoch, "_e%02d", (int)(id->number >> EPOCH_SHIFT));
    snprintf(text, YARN_ID_BYTES, "container%s_%" PRId64 "_%04d_%02d_%06" PRId64, epoch,
             application->cluster, application->number, id->attempt->number,
             id->number & ((INT64_C(1) << EPOCH_SHIFT) - 1));
}

ContainerId *container_id_parse(const char *text, struct arena *arena)
{
    ApplicationId *application = ARENA_NEW(arena, ApplicationId, 1);
    const char *rest = text + strcspn(text, "_");
    int64_t epoch = 0, attempt, number;

    if (!str_is((skink_str){text, (size_t)(rest - text)}, "container") ||
        (strncmp(rest, "_e", 2) == 0 &&
         !take_number(&rest, "_e", INT64_MAX >> EPOCH_SHIFT, &epoch)) ||
        !take_application(&rest, application) || !take_number(&rest, "_", INT32_MAX, &attempt) ||
        !take_number(&rest, "_", (INT64_C(1) << EPOCH_SHIFT) - 1, &number) || *rest != '\0')
        return NULL;
    return NEW_MESSAGE(arena, ContainerId, container_id,
                       NEW_MESSAGE(arena, AttemptId, attempt_id, application, (int32_t)attempt),
                       epoch << EPOCH_SHIFT | number);
}

/* Each run of blanks becomes one space, and so does what is not ASCII, which a cut could break. */
static void append_words(struct buffer *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] > ' ' && text[i] <= '~')
            BUFFER_PUSH(out, char, text[i]);
        else if (out->size > 0 && out->data[out->size - 1] != ' ')
            BUFFER_PUSH(out, char, ' ');
}

void diagnostics_condense(const char *diagnostics, struct buffer *out)
{
    size_t length = strlen(diagnostics);

    while (length > 0 && isspace((unsigned char)diagnostics[length - 1]))
        length--;
    if (length <= HEAD_BYTES + TAIL_BYTES) {
        append_words(out, diagnostics, length);
        return;
    }
    append_words(out, diagnostics, HEAD_BYTES);
    buffer_printf(out, " [...] ");
    append_words(out, diagnostics + length - TAIL_BYTES, TAIL_BYTES);
}
