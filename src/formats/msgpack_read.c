#include <math.h>
#include <stdio.h>

#include "formats/members.h"
#include "formats/msgpack.h"
#include "formats/msgpack_token.h"
#include "formats/values.h"

/* Its functions return the end of what they took, or NULL with the reader's flaw set. */
struct msgpack_parser {
    struct format_reader *reader;
    const char *end;
};

static const char *read_value(void *arg, const char *at, const skink_type *type, void *value);

bool msgpack_pass(const char **at, const char *end, uint64_t *owed)
{
    while (*owed > 0) {
        struct token token;
        const char *next = token_take(*at, end, &token);

        if (next == NULL)
            return false;
        *at = next;
        *owed += token.number * (token.kind == TOKEN_MAP ? 2 : token.kind == TOKEN_ARRAY) - 1;
    }
    return true;
}

static const char *cut_short(const struct msgpack_parser *parser)
{
    flaw_set(parser->reader, "the msgpack is cut short");
    return NULL;
}

static const char *pass_values(const struct msgpack_parser *parser, const char *at, uint64_t count)
{
    return msgpack_pass(&at, parser->end, &count) ? at : cut_short(parser);
}

/* ---- Scalars ---- */

static double real_of(const struct token *token)
{
    uint32_t bits = (uint32_t)token->number;
    float single;
    double real;

    memcpy(&single, &bits, sizeof single);
    memcpy(&real, &token->number, sizeof real);
    return token->kind == TOKEN_FLOAT ? single : real;
}

static const char *describe(const struct token *token, struct shown *shown)
{
    static const char *const names[] = {
        [TOKEN_UNUSED] = "the byte 0xc1", [TOKEN_NIL] = "null",  [TOKEN_BOOL] = "a bool",
        [TOKEN_ARRAY] = "an array",       [TOKEN_MAP] = "a map", [TOKEN_EXTENSION] = "an extension",
    };

    if (token->kind == TOKEN_STRING || token->kind == TOKEN_BYTES)
        show_text(token->body, shown);
    else if (token->kind == TOKEN_FLOAT || token->kind == TOKEN_DOUBLE)
        snprintf(shown->text, sizeof shown->text, "%.17g", real_of(token));
    else if (token->kind == TOKEN_SIGNED)
        snprintf(shown->text, sizeof shown->text, "%lld", (long long)token->number);
    else if (token->kind == TOKEN_UNSIGNED)
        snprintf(shown->text, sizeof shown->text, "%llu", (unsigned long long)token->number);
    else
        return names[token->kind];
    return shown->text;
}

static enum conversion store_number(const struct token *token, const skink_type *type, void *value)
{
    bool negative = token->kind == TOKEN_SIGNED && (int64_t)token->number < 0;
    struct decimal number = {negative ? -token->number : token->number, .negative = negative};
    double real = real_of(token);

    if (token->kind == TOKEN_SIGNED || token->kind == TOKEN_UNSIGNED)
        return decimal_store(&number, type, value);
    if (type->kind == SKINK_TYPE_FLOAT) {
        scalar_put_real(type, value, real);
        return isfinite(real) && !isfinite(scalar_real(type, value)) ? OUT_OF_RANGE : CONVERTED;
    }
    if (real != trunc(real))
        return NOT_WHOLE;
    if (fabs(real) >= 0x1p64)
        return OUT_OF_RANGE;
    number = (struct decimal){(uint64_t)fabs(real), .negative = real < 0};
    return decimal_store(&number, type, value);
}

/* The extension of type -1: seconds; or 30 bits of nanoseconds and 34 of seconds; or 32 and 64. */
static bool store_timestamp(skink_str body, int64_t *ms)
{
    const char *bytes = body.ptr + 1;
    size_t size = body.len - 1;
    uint64_t seconds, ns = 0;

    if ((int8_t)body.ptr[0] != -1 || (size != 4 && size != 8 && size != 12))
        return false;
    seconds = size == 12 ? big_endian(bytes + 4, 8) : big_endian(bytes, size);
    if (size > 4)
        ns = big_endian(bytes, 4) >> (size == 8 ? 2 : 0);
    if (size == 8)
        seconds &= (UINT64_C(1) << 34) - 1;
    return ns < 1000000000 && !__builtin_mul_overflow((int64_t)seconds, 1000, ms) &&
           !__builtin_add_overflow(*ms, ns / 1000000, ms);
}

static bool store_scalar(struct format_reader *reader, const struct token *token,
                         const skink_type *type, void *value)
{
    bool has_text = token->kind == TOKEN_STRING || token->kind == TOKEN_BYTES;
    struct shown shown;

    if (type_is_int64(type) && (token->kind == TOKEN_SIGNED ||
                                (token->kind == TOKEN_UNSIGNED && token->number <= INT64_MAX))) {
        *(int64_t *)value = (int64_t)token->number;
        return true;
    }
    if (has_text && type->kind == SKINK_TYPE_BYTES) {
        slice_put(value, token->body.ptr, token->body.len);
        return true;
    }
    if (has_text)
        return value_read(reader, type, token->body, value);
    if (token->kind >= TOKEN_UNSIGNED && token->kind <= TOKEN_DOUBLE && type_is_number(type)) {
        enum conversion result = store_number(token, type, value);

        return result == CONVERTED ||
               flaw_conversion(reader, type, result, describe(token, &shown));
    }
    if (token->kind == TOKEN_BOOL && type->kind == SKINK_TYPE_BOOL) {
        *(bool *)value = token->number != 0;
        return true;
    }
    if (token->kind == TOKEN_EXTENSION && type_is_int64(type) &&
        store_timestamp(token->body, value))
        return true;
    return flaw_mismatch(reader, type, describe(token, &shown));
}

/* ---- What holds other values ---- */

static const char *read_field(struct msgpack_parser *parser, const char *at,
                              struct members *members, size_t index, char *record)
{
    const skink_field *field = &members->type->fields[index];

    if (!members_take(parser->reader, members, index))
        return NULL;
    at = read_value(parser, at, field->type, record + field->offset);
    if (at == NULL)
        flaw_in_field(parser->reader, field->name);
    return at;
}

static inline bool is_named(const skink_field *field, skink_str name)
{
    size_t at = 0;

    while (at < name.len && field->name[at] != '\0' && field->name[at] == name.ptr[at])
        at++;
    return at == name.len && field->name[at] == '\0';
}

/* Most often the pair at a place is for the field at that place. */
static const char *read_pair(struct msgpack_parser *parser, const char *at, struct members *members,
                             size_t place, char *record)
{
    const skink_type *type = members->type;
    struct token key;
    const char *value = token_take(at, parser->end, &key);
    int index = -1;

    if (value != NULL && key.kind == TOKEN_STRING)
        index = place < type->count && is_named(&type->fields[place], key.body)
                    ? (int)place
                    : members_find(members, key.body, value);
    return index >= 0 ? read_field(parser, value, members, (size_t)index, record)
                      : pass_values(parser, at, 2);
}

static const char *read_record(struct msgpack_parser *parser, const char *at, struct token token,
                               const skink_type *type, char *record)
{
    struct members members;

    members_begin(&members, type);
    for (size_t i = 0; at != NULL && i < token.number; i++) {
        if (token.kind == TOKEN_MAP)
            at = read_pair(parser, at, &members, i, record);
        else if (i < type->count)
            at = read_field(parser, at, &members, i, record);
        else
            at = pass_values(parser, at, 1);
    }
    return at != NULL && (members_are_complete(&members) ||
                          members_finish(parser->reader, &members, record, read_value, parser))
               ? at
               : NULL;
}

static const char *read_items(struct msgpack_parser *parser, const char *at, size_t count,
                              const skink_type *type, void *value)
{
    char *items = value;

    if (count > (size_t)(parser->end - at))
        return cut_short(parser);
    if (type->kind == SKINK_TYPE_ARRAY && !value_check_count(parser->reader, type, count))
        return NULL;
    if (type->kind == SKINK_TYPE_LIST && count > 0) {
        items = value_new_items(parser->reader, type->item, count);
        if (items == NULL)
            return NULL;
        slice_put(value, items, count);
    }
    for (size_t i = 0; at != NULL && i < count; i++) {
        at = read_value(parser, at, type->item, items + i * type->item->value_size);
        if (at == NULL)
            flaw_in_item(parser->reader, i);
    }
    return at;
}

static const char *read_value(void *arg, const char *at, const skink_type *type, void *value)
{
    struct msgpack_parser *parser = arg;
    struct token token;

    at = token_take(at, parser->end, &token);
    if (at == NULL)
        return cut_short(parser);
    if (token.kind == TOKEN_NIL && type->kind == SKINK_TYPE_OPTIONAL)
        return at;
    type = value_present(type, value);
    if (type->kind == SKINK_TYPE_RECORD && (token.kind == TOKEN_MAP || token.kind == TOKEN_ARRAY))
        return read_record(parser, at, token, type, value);
    if (type->item != NULL && token.kind == TOKEN_ARRAY)
        return read_items(parser, at, token.number, type, value);
    return store_scalar(parser->reader, &token, type, value) ? at : NULL;
}

bool msgpack_read_item(struct format_reader *reader, skink_str item, void *record)
{
    struct msgpack_parser parser = {reader, item.ptr + item.len};
    const char *at = read_value(&parser, item.ptr, reader->type, record);

    return at != NULL && (at == parser.end ||
                          flaw_set(reader, "the msgpack has %td bytes too many", parser.end - at));
}
