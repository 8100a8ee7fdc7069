/*
 * msgpack to records. msgpack-c's unpack template calls back for each token, and the callbacks
 * store it straight into the struct, with no object tree in between.
 */
#include <assert.h>
#include <msgpack/unpack.h>
#include <msgpack/unpack_define.h>

#include "base/limits.h"
#include "record/record.h"
#include "record/scalar.h"

enum { REFUSED = -1 };

/* One byte can stand for a whole item of a list, so what lists may take is tied to the input. */
#define LIST_BYTES_FREE     LIMIT_RECORD_BYTES
#define LIST_BYTES_PER_BYTE 32

/* An open msgpack array. With neither an item nor a field left, its tokens are skipped. */
struct frame {
    char *base;
    const skink_type *item;
    const skink_field *field, *fields_end;
    size_t tokens_left;
};

struct decoder {
    struct frame *top;
    struct arena *arena;
    size_t items_left; /* each takes a byte of input, so a count cannot claim more */
    size_t list_bytes_left;
};

struct place {
    const skink_type *type; /* NULL to skip */
    char *value;
};

static inline struct place next_place(struct decoder *decoder)
{
    struct frame *frame = decoder->top;
    struct place place = {0};

    while (UNLIKELY(frame->tokens_left == 0))
        decoder->top = --frame;
    frame->tokens_left--;
    if (frame->field != frame->fields_end) {
        place = (struct place){frame->field->type, frame->base + frame->field->offset};
        frame->field++;
    } else if (frame->item != NULL) {
        place = (struct place){frame->item, frame->base};
        frame->base += frame->item->value_size;
    }
    return place;
}

/* The place for a token other than nil. */
static inline struct place next_value(struct decoder *decoder)
{
    struct place place = next_place(decoder);

    if (place.type != NULL && UNLIKELY(place.type->kind == SKINK_TYPE_OPTIONAL)) {
        place.type = place.type->item;
        place.value[place.type->value_size] = true;
    }
    return place;
}

static inline int take_integer(struct decoder *decoder, uint64_t bits, bool negative)
{
    struct place place = next_value(decoder);

    if (place.type == NULL)
        return 0;
    if (LIKELY(place.type->kind == SKINK_TYPE_INT && place.type->value_size == sizeof(int64_t))) {
        *(int64_t *)place.value = (int64_t)bits;
        return negative == ((int64_t)bits < 0) ? 0 : REFUSED;
    }
    if (place.type->kind == SKINK_TYPE_INT ? negative != ((int64_t)bits < 0)
                                           : negative || place.type->kind != SKINK_TYPE_UINT)
        return REFUSED;
    scalar_put_bits(place.type, place.value, bits);
    return scalar_bits(place.type, place.value) == bits ? 0 : REFUSED;
}

static inline int take_exactly(struct decoder *decoder, int64_t kind, const void *value,
                               size_t size)
{
    struct place place = next_value(decoder);

    if (place.type == NULL)
        return 0;
    if (place.type->kind != kind || place.type->value_size != size)
        return REFUSED;
    memcpy(place.value, value, size);
    return 0;
}

static int open_list(struct decoder *decoder, struct place place, struct frame *frame)
{
    size_t count = frame->tokens_left, size = count * place.type->item->value_size;

    if (count > decoder->items_left || size > decoder->list_bytes_left)
        return REFUSED;
    decoder->items_left -= count;
    decoder->list_bytes_left -= size;
    frame->item = place.type->item;
    frame->base = count > 0 ? arena_zeroed(decoder->arena, size) : NULL;
    slice_put(place.value, frame->base, count);
    return 0;
}

static inline int take_array(struct decoder *decoder, size_t count)
{
    struct place place = next_value(decoder);
    struct frame *frame = ++decoder->top;

    *frame = (struct frame){.base = place.value, .tokens_left = count};
    if (place.type == NULL)
        return 0;
    if (place.type->kind == SKINK_TYPE_RECORD) {
        frame->field = place.type->fields;
        frame->fields_end = frame->field + place.type->count;
        return 0;
    }
    if (place.type->kind == SKINK_TYPE_LIST)
        return open_list(decoder, place, frame);
    frame->item = place.type->item;
    return place.type->kind == SKINK_TYPE_ARRAY && count == place.type->count ? 0 : REFUSED;
}

static inline int take_nil(struct decoder *decoder)
{
    struct place place = next_place(decoder);

    return place.type == NULL || place.type->kind == SKINK_TYPE_OPTIONAL ? 0 : REFUSED;
}

static inline int take_signed(struct decoder *decoder, int64_t number)
{
    return take_integer(decoder, (uint64_t)number, number < 0);
}

#define TAKE(decoder, kind, type, ...) \
    take_exactly(decoder, kind, &(type){__VA_ARGS__}, sizeof(type))

/* The template's callbacks. Its objects are unused. */
#define on_uint8(d, n, o)            take_integer(d, n, false)
#define on_uint16(d, n, o)           take_integer(d, n, false)
#define on_uint32(d, n, o)           take_integer(d, n, false)
#define on_uint64(d, n, o)           take_integer(d, n, false)
#define on_int8(d, n, o)             take_signed(d, n)
#define on_int16(d, n, o)            take_signed(d, n)
#define on_int32(d, n, o)            take_signed(d, n)
#define on_int64(d, n, o)            take_signed(d, n)
#define on_float(d, x, o)            TAKE(d, SKINK_TYPE_FLOAT, float, x)
#define on_double(d, x, o)           TAKE(d, SKINK_TYPE_FLOAT, double, x)
#define on_nil(d, o)                 take_nil(d)
#define on_true(d, o)                TAKE(d, SKINK_TYPE_BOOL, bool, true)
#define on_false(d, o)               TAKE(d, SKINK_TYPE_BOOL, bool, false)
#define on_str(d, base, at, size, o) TAKE(d, SKINK_TYPE_STR, struct slice, at, size)
#define on_bin(d, base, at, size, o) TAKE(d, SKINK_TYPE_BYTES, struct slice, at, size)
#define on_ext(d, base, at, size, o) REFUSED
#define on_array(d, count, o)        take_array(d, count)
#define on_array_item(d, c, o)       0
#define on_map(d, count, o)          REFUSED
#define on_map_item(d, c, k, o)      REFUSED

typedef struct {
} nothing;

#define on_root(d)                        ((nothing){})
#define msgpack_unpack_struct(name)       struct unpack##name
#define msgpack_unpack_func(result, name) __attribute__((unused)) static inline result unpack##name
#define msgpack_unpack_callback(name)     on##name
#define msgpack_unpack_object             nothing
#define msgpack_unpack_user               struct decoder
#include <msgpack/unpack_template.h>

/* With all callbacks inlined, the decoder can live in registers. */
__attribute__((flatten)) int record_decode_many(const skink_type *type, skink_bytes *input,
                                                struct arena *arena, void *values, size_t count,
                                                struct error *error)
{
    struct frame frames[MSGPACK_EMBED_STACK_SIZE + 2];
    struct unpack_context context;
    size_t used = 0;

    if (count == 0)
        return 0;
    memset(values, 0, count * type->value_size);
    frames[0] = (struct frame){.base = values, .item = type, .tokens_left = count};
    context.user = (struct decoder){frames, arena, input->len,
                                    LIST_BYTES_FREE + LIST_BYTES_PER_BYTE * input->len};
    for (size_t i = 0; i < count; i++) {
        int status = 0;

        unpack_init(&context);
        if (used < input->len)
            status = unpack_execute(&context, (const char *)input->ptr, input->len, &used);
        if (status == 0)
            return error_set(error, ERROR_CORRUPT, "an encoded %s is cut short", type->name);
        if (status < 0)
            return error_set(error, ERROR_CORRUPT,
                             "byte %zu of an encoded %s does not fit its type", used, type->name);
    }
    *input = (skink_bytes){input->ptr + used, input->len - used};
    return 0;
}

int record_decode(const skink_type *type, skink_bytes input, struct arena *arena, void *value,
                  struct error *error)
{
    if (record_decode_many(type, &input, arena, value, 1, error) != 0)
        return -1;
    if (input.len > 0)
        return error_set(error, ERROR_CORRUPT, "an encoded %s has %zu bytes too many", type->name,
                         input.len);
    return 0;
}
