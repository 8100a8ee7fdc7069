#include "record/wire.h"

#include <endian.h>

#include "record/scalar.h"

enum {
    FIXINT_LEAST = -32,
    FIXARRAY = 0x90,
    FIXARRAY_MOST = 15,
    FIXSTR = 0xa0,
    FIXSTR_MOST = 31,
    BIN8 = 0xc4,
    FLOAT64 = 0xcb,
    UINT8 = 0xcc,
    INT8 = 0xd0,
    INT16 = 0xd1,
    INT32 = 0xd2,
    INT64 = 0xd3,
    STR8 = 0xd9,
    TO_LENGTH32 = 2, /* from BIN8 or STR8 */
    TOKEN_BYTES_MOST = 9,
};

/* A plain record, laid out for the loops. */
struct plan {
    struct step {
        enum { STEP_INT64, STEP_INT32, STEP_DOUBLE, STEP_TEXT } kind;
        uint8_t marker; /* of short text */
        uint32_t offset;
    } steps[FIXARRAY_MOST];
    size_t count;
    bool is_bare; /* a single value, and no record */
};

static bool add_step(struct plan *plan, const skink_type *type, size_t offset)
{
    const bool is_wide = type->value_size == sizeof(int64_t);
    struct step *step = &plan->steps[plan->count++];

    *step = (struct step){STEP_TEXT, type->kind == SKINK_TYPE_STR ? STR8 : BIN8, (uint32_t)offset};
    if (type->kind == SKINK_TYPE_INT)
        step->kind = is_wide ? STEP_INT64 : STEP_INT32;
    else if (type->kind == SKINK_TYPE_FLOAT && is_wide)
        step->kind = STEP_DOUBLE;
    else
        return type_is_text(type);
    return true;
}

static bool make_plan(const skink_type *type, struct plan *plan)
{
    plan->count = 0;
    plan->is_bare = type->kind != SKINK_TYPE_RECORD;
    if (plan->is_bare)
        return add_step(plan, type, 0);
    for (size_t i = 0; i < type->count; i++)
        if (i == FIXARRAY_MOST || !add_step(plan, type->fields[i].type, type->fields[i].offset))
            return false;
    return true;
}

/* ---- Writing ---- */

/* Writes TOKEN_BYTES_MOST, of which the marker and `size` more count. */
static inline uint8_t *put(uint8_t *at, uint8_t marker, uint64_t bits, size_t size)
{
    *at = marker;
    memcpy(at + 1, &(uint64_t){htobe64(bits << (64 - 8 * size))}, sizeof(uint64_t));
    return at + 1 + size;
}

static inline uint8_t *put_int(uint8_t *at, int64_t number)
{
    if (number == (int16_t)number)
        return put(at, INT16, (uint64_t)number, sizeof(int16_t));
    if (number == (int32_t)number)
        return put(at, INT32, (uint64_t)number, sizeof(int32_t));
    return put(at, INT64, (uint64_t)number, sizeof(int64_t));
}

static inline void encode_plain(const struct plan *plan, const char *record, struct buffer *out)
{
    const size_t room = TOKEN_BYTES_MOST * (plan->count + 1);
    uint8_t *at = buffer_reserve(out, room);

    *at++ = (uint8_t)(FIXARRAY | plan->count);
    for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
        const void *value = record + step->offset;

        if (step->kind == STEP_INT64) {
            at = put_int(at, *(const int64_t *)value);
        } else if (step->kind == STEP_TEXT) {
            const struct slice text = slice_at(value);

            out->size = (size_t)(at - out->data);
            at = buffer_reserve(out, room + text.count);
            at = text.count <= UINT8_MAX
                     ? put(at, step->marker, text.count, sizeof(uint8_t))
                     : put(at, step->marker + TO_LENGTH32, text.count, sizeof(uint32_t));
            at = (uint8_t *)slice_copy((char *)at, text);
        } else if (step->kind == STEP_INT32) {
            at = put_int(at, *(const int32_t *)value);
        } else {
            uint64_t bits;

            memcpy(&bits, value, sizeof bits);
            at = put(at, FLOAT64, bits, sizeof bits);
        }
    }
    out->size = (size_t)(at - out->data);
}

size_t wire_encode(const skink_type *type, struct picked picked, size_t enough, struct buffer *out,
                   size_t *last_size)
{
    const size_t size = type->value_size;
    size_t done = 0, before = out->size;
    struct plan plan;
    const bool is_plain = make_plan(type, &plan) && !plan.is_bare;

    for (; done < picked.count && out->size < enough; done++) {
        before = out->size;
        if (is_plain)
            encode_plain(&plan, picked.values + picked.picks[done] * size, out);
        else
            record_encode(type, picked.values + picked.picks[done] * size, out);
    }
    *last_size = out->size - before;
    return done;
}

/* ---- Reading. Each returns where the next token is, or NULL for what it does not expect. ---- */

/* The eight bytes after a marker. */
static inline uint64_t bits_at(const uint8_t *at)
{
    uint64_t bits;

    memcpy(&bits, at + 1, sizeof bits);
    return be64toh(bits);
}

/* The other forms, which snapshots have. */
static inline const uint8_t *take_shortest_int(const uint8_t *at, int64_t *number)
{
    size_t size;

    *number = *at < 0x80 ? *at : *at - 0x100;
    if (*number >= FIXINT_LEAST)
        return at + 1;
    if (*at < UINT8 || *at > INT8)
        return NULL;
    if (*at == INT8) {
        *number = (int64_t)bits_at(at) >> 56;
        return at + 1 + sizeof(int8_t);
    }
    size = (size_t)1 << (*at - UINT8);
    *number = (int64_t)(bits_at(at) >> (64 - 8 * size));
    return *number >= 0 ? at + 1 + size : NULL;
}

static inline const uint8_t *take_int(const uint8_t *at, int64_t *number)
{
    const int64_t bits = (int64_t)bits_at(at);

    if (*at == INT16) {
        *number = bits >> 48;
        return at + 1 + sizeof(int16_t);
    }
    if (*at == INT32) {
        *number = bits >> 32;
        return at + 1 + sizeof(int32_t);
    }
    *number = bits;
    return *at == INT64 ? at + 1 + sizeof(int64_t) : take_shortest_int(at, number);
}

static inline const uint8_t *take_text(const uint8_t *at, const uint8_t *end, uint8_t marker,
                                       void *value)
{
    size_t length = at[1];

    if (LIKELY(*at == marker)) {
        at += 1 + sizeof(uint8_t);
    } else if (*at == marker + TO_LENGTH32) {
        length = bits_at(at) >> 32;
        at += 1 + sizeof(uint32_t);
    } else if (marker == STR8 && (*at & ~FIXSTR_MOST) == FIXSTR) {
        length = *at++ & FIXSTR_MOST;
    } else {
        return NULL;
    }
    slice_put(value, at, length);
    return length <= (size_t)(end - at) ? at + length : NULL;
}

static inline const uint8_t *take_record(const struct plan *plan, const uint8_t *at,
                                         const uint8_t *end, char *record)
{
    if (!plan->is_bare && (at == end || *at++ != (FIXARRAY | plan->count)))
        return NULL;
    for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
        void *value = record + step->offset;
        int64_t number;

        if (UNLIKELY(end - at < TOKEN_BYTES_MOST))
            return NULL;
        if (step->kind == STEP_INT64) {
            at = take_int(at, value);
        } else if (step->kind == STEP_TEXT) {
            at = take_text(at, end, step->marker, value);
        } else if (step->kind == STEP_INT32) {
            at = take_int(at, &number);
            *(int32_t *)value = (int32_t)number;
            at = number == (int32_t)number ? at : NULL;
        } else {
            memcpy(value, &(uint64_t){bits_at(at)}, sizeof(double));
            at = *at == FLOAT64 ? at + 1 + sizeof(double) : NULL;
        }
        if (UNLIKELY(at == NULL))
            return NULL;
    }
    return at;
}

/* The general decoder takes over at the input's last bytes, and at whatever is odd. */
int wire_decode(const skink_type *type, skink_bytes *input, struct arena *arena, void *values,
                size_t count, struct error *error)
{
    const size_t size = type->value_size;
    size_t done = 0;
    struct plan plan;

    if (input->len > 0 && make_plan(type, &plan)) {
        const uint8_t *at = input->ptr, *end = at + input->len, *next;

        memset(values, 0, count * size);
        for (; done < count &&
               (next = take_record(&plan, at, end, (char *)values + done * size)) != NULL;
             done++)
            at = next;
        *input = bytes_of(at, (size_t)(end - at));
    }
    return record_decode_many(type, input, arena, (char *)values + done * size, count - done,
                              error);
}
