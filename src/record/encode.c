/* Records to msgpack. msgpack-c's pack template is five times as fast as its object API. */
#include <msgpack/pack_define.h>
#include <msgpack/timestamp.h>

#include "record/record.h"
#include "record/scalar.h"

/* The most that the template writes for a number, or ahead of a string or an array. */
enum { TOKEN_MAX = 9 };

#define msgpack_pack_inline_func(name) \
    __attribute__((unused, always_inline)) static inline int pack##name
#define msgpack_pack_user uint8_t **
#define msgpack_pack_append_buffer(cursor, bytes, size) \
    return memcpy(*(cursor), bytes, size), *(cursor) += (size), 0
#define msgpack_pack_ext pack_ext
#include <msgpack/pack_template.h>

static void encode_nested(const skink_type *type, const void *value, struct buffer *out);

/* Everything that holds no other value is handled inline. */
static inline __attribute__((always_inline)) void encode(const skink_type *type, const void *value,
                                                         struct buffer *out)
{
    uint8_t *cursor = buffer_reserve(out, TOKEN_MAX);

    if (type->kind == SKINK_TYPE_INT) {
        pack_int64(&cursor, scalar_int(type, value));
    } else if (type_is_text(type)) {
        struct slice slice = slice_at(value);

        cursor = buffer_reserve(out, TOKEN_MAX + slice.count);
        if (type->kind == SKINK_TYPE_STR)
            pack_str(&cursor, slice.count);
        else
            pack_bin(&cursor, slice.count);
        if (slice.count > 0)
            pack_str_body(&cursor, slice.items, slice.count);
    } else if (type->kind == SKINK_TYPE_UINT) {
        pack_uint64(&cursor, scalar_uint(type, value));
    } else if (type->kind == SKINK_TYPE_FLOAT) {
        if (type->value_size == sizeof(double))
            pack_double(&cursor, *(const double *)value);
        else
            pack_float(&cursor, *(const float *)value);
    } else if (type->kind == SKINK_TYPE_BOOL) {
        if (*(const bool *)value)
            pack_true(&cursor);
        else
            pack_false(&cursor);
    } else {
        encode_nested(type, value, out);
        return;
    }
    out->size = (size_t)(cursor - out->data);
}

static void encode_nil(struct buffer *out)
{
    uint8_t *cursor = buffer_reserve(out, TOKEN_MAX);

    pack_nil(&cursor);
    out->size = (size_t)(cursor - out->data);
}

static inline void encode_count(size_t count, struct buffer *out)
{
    uint8_t *cursor = buffer_reserve(out, TOKEN_MAX);

    pack_array(&cursor, count);
    out->size = (size_t)(cursor - out->data);
}

static inline __attribute__((always_inline)) void
encode_fields(const skink_type *type, const void *value, struct buffer *out)
{
    const skink_field *end = type->fields + type->count;

    encode_count(type->count, out);
    for (const skink_field *field = type->fields; field < end; field++)
        encode(field->type, (const char *)value + field->offset, out);
}

static void encode_nested(const skink_type *type, const void *value, struct buffer *out)
{
    struct slice items;

    if (type->kind == SKINK_TYPE_RECORD) {
        encode_fields(type, value, out);
        return;
    }
    items = type_items(type, value);
    if (type->kind != SKINK_TYPE_OPTIONAL)
        encode_count(items.count, out);
    else if (items.count == 0)
        encode_nil(out);
    for (size_t i = 0; i < items.count; i++)
        encode(type->item, items.items + i * type->item->value_size, out);
}

void record_encode(const skink_type *type, const void *value, struct buffer *out)
{
    if (type->kind == SKINK_TYPE_RECORD)
        encode_fields(type, value, out);
    else
        encode(type, value, out);
}

skink_bytes record_encode_in(const skink_type *type, const void *value, struct arena *arena)
{
    struct buffer encoded = {0};
    skink_bytes kept;

    record_encode(type, value, &encoded);
    kept = bytes_of(arena_copy(arena, encoded.data, encoded.size), encoded.size);
    buffer_free(&encoded);
    return kept;
}
