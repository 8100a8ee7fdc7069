#include "record/envelope.h"

#include <endian.h>
#include <xxhash.h>

enum { MAGIC_SIZE = 4, HEAD_SIZE = 8, TAIL_SIZE = 8 };

size_t envelope_begin(const struct envelope_format *format, struct buffer *out)
{
    size_t start = out->size;

    buffer_append(out, format->magic, MAGIC_SIZE);
    BUFFER_PUSH(out, uint32_t, htole32(format->version));
    return start;
}

void envelope_end(size_t start, struct buffer *out)
{
    BUFFER_PUSH(out, uint64_t, htole64(XXH3_64bits(out->data + start, out->size - start)));
}

void envelope_seal(const struct envelope_format *format, const void *value, struct buffer *out)
{
    size_t start = envelope_begin(format, out);

    record_encode(format->type, value, out);
    envelope_end(start, out);
}

int envelope_body(const struct envelope_format *format, skink_bytes input, skink_bytes *body,
                  struct error *error)
{
    uint32_t version;
    uint64_t checksum;

    if (input.len < HEAD_SIZE + TAIL_SIZE)
        return error_set(error, ERROR_CORRUPT, "the %s is cut short at %zu bytes", format->what,
                         input.len);
    if (memcmp(input.ptr, format->magic, MAGIC_SIZE) != 0)
        return error_set(error, ERROR_CORRUPT, "it is no %s", format->what);
    memcpy(&version, input.ptr + MAGIC_SIZE, sizeof version);
    if (le32toh(version) > format->version)
        return error_set(error, ERROR_CORRUPT,
                         "the %s has format version %u, and this Skink reads up to version %u",
                         format->what, le32toh(version), format->version);
    memcpy(&checksum, input.ptr + input.len - TAIL_SIZE, sizeof checksum);
    if (le64toh(checksum) != XXH3_64bits(input.ptr, input.len - TAIL_SIZE))
        return error_set(error, ERROR_CORRUPT, "the %s is damaged: its checksum does not match",
                         format->what);
    *body = (skink_bytes){input.ptr + HEAD_SIZE, input.len - HEAD_SIZE - TAIL_SIZE};
    return 0;
}

void *envelope_open(const struct envelope_format *format, skink_bytes input, struct error *error)
{
    struct arena arena = {0};
    void *value = arena_zeroed(&arena, format->type->value_size), *copy = NULL;
    skink_bytes body = {0};

    if (envelope_body(format, input, &body, error) == 0 &&
        record_decode(format->type, body, &arena, value, error) == 0)
        copy = record_clone(format->type, value);
    arena_free(&arena);
    return copy;
}
