/* JSON straight into a record, in one pass and with no tree in between. */
#include "formats/json.h"
#include "formats/json_syntax.h"
#include "formats/members.h"

static const char *read_other(void *arg, const char *at, const skink_type *type, void *value);

/* Plain strings and integers, which are most values, cost no call. */
static ALWAYS_INLINE const char *read_value(struct json_parser *parser, const char *at,
                                            const skink_type *type, void *value)
{
    if (type->kind == SKINK_TYPE_STR && syntax_peek(parser, at) == '"')
        return syntax_string(parser, at, value);
    if (type_is_int64(type)) {
        const char *next = integer_scan(at, parser->end, value);
        char after = next != NULL ? syntax_peek(parser, next) : '\0';

        if ((after == ',' || after == '}') && (at[*at == '-'] != '0' || next == at + 1))
            return next;
    }
    return read_other(parser, at, type, value);
}

/* Where the value starts if "name": stands at `at`, and otherwise NULL. */
static ALWAYS_INLINE const char *after_name(const struct json_parser *parser, const char *at,
                                            const char *name)
{
    const char *end = parser->end;

    if (at == end || *at++ != '"')
        return NULL;
    for (; *name != '\0'; at++, name++)
        if (at == end || *at != *name)
            return NULL;
    return end - at >= 2 && memcmp(at, "\":", 2) == 0 ? syntax_space(parser, at + 2) : NULL;
}

/* *next is the field that is likely to come, since most objects have them in order. */
static ALWAYS_INLINE const char *read_member(struct json_parser *parser, const char *at,
                                             struct members *members, size_t *next, char *record)
{
    const skink_field *fields = members->type->fields;
    size_t index = *next;
    const char *value =
        index < members->type->count ? after_name(parser, at, fields[index].name) : NULL;

    if (value == NULL) {
        skink_str name = {0};
        int found;

        value = syntax_name(parser, at, &name);
        if (value == NULL)
            return NULL;
        found = members_find(members, name, value);
        if (found < 0)
            return syntax_value(parser, value, 0);
        index = (size_t)found;
    }
    *next = index + 1;
    if (!members_take(parser->reader, members, index))
        return NULL;
    at = read_value(parser, value, fields[index].type, record + fields[index].offset);
    if (at == NULL)
        flaw_in_field(parser->reader, fields[index].name);
    return at;
}

static const char *read_object(struct json_parser *parser, const char *at, const skink_type *type,
                               char *record)
{
    struct members members;
    size_t next = 0;
    bool more;

    members_begin(&members, type);
    for (at = syntax_open(parser, at, '}', &more); more;) {
        at = read_member(parser, at, &members, &next, record);
        if (at == NULL || (at = syntax_next(parser, at, '}', &more)) == NULL)
            return NULL;
    }
    return members_are_complete(&members) ||
                   members_finish(parser->reader, &members, record, read_other, parser)
               ? at
               : NULL;
}

/* Doubles a list's room. */
static char *grow_list(struct format_reader *reader, const skink_type *item, const char *items,
                       size_t *room)
{
    size_t size = *room * item->value_size;
    char *grown;

    reader->list_bytes -= size;
    *room = *room > 0 ? 2 * *room : 4;
    grown = value_new_items(reader, item, *room);
    return grown != NULL ? memcpy(grown, items, size) : NULL;
}

static const char *read_array(struct json_parser *parser, const char *at, const skink_type *type,
                              void *value)
{
    bool is_list = type->kind == SKINK_TYPE_LIST, more;
    size_t count = 0, room = is_list ? 0 : type->count;
    char *items = value;

    for (at = syntax_open(parser, at, ']', &more); more; count++) {
        if (is_list && count == room &&
            (items = grow_list(parser->reader, type->item, items, &room)) == NULL)
            return NULL;
        at = count < room
                 ? read_other(parser, at, type->item, items + count * type->item->value_size)
                 : syntax_value(parser, at, 0);
        if (at == NULL)
            flaw_in_item(parser->reader, count);
        if (at == NULL || (at = syntax_next(parser, at, ']', &more)) == NULL)
            return NULL;
    }
    if (is_list)
        slice_put(value, count > 0 ? items : NULL, count);
    return is_list || value_check_count(parser->reader, type, count) ? at : NULL;
}

/* As in Flink, a number may stand for a string, and a string for a number. */
static const char *read_number(struct json_parser *parser, const char *at, const skink_type *type,
                               void *value)
{
    struct decimal number;
    const char *next = syntax_number(parser, at, &number);

    if (next == NULL)
        return NULL;
    if (type->kind == SKINK_TYPE_STR)
        *(skink_str *)value = str_between(at, next);
    else if (!value_store_number(parser->reader, type, &number, str_between(at, next), value))
        return NULL;
    return next;
}

static const char *read_other(void *arg, const char *at, const skink_type *type, void *value)
{
    struct json_parser *parser = arg;
    char first = syntax_peek(parser, at);
    const char *next;
    skink_str text = {0};

    if (first == 'n' && type->kind == SKINK_TYPE_OPTIONAL)
        return syntax_value(parser, at, 0);
    type = value_present(type, value);
    if ((is_digit(first) || first == '-') && (type_is_number(type) || type->kind == SKINK_TYPE_STR))
        return read_number(parser, at, type, value);
    if (first == '{' && type->kind == SKINK_TYPE_RECORD)
        return read_object(parser, at, type, value);
    if (first == '[' && type->item != NULL)
        return read_array(parser, at, type, value);
    if (first == '"') {
        next = syntax_string(parser, at, &text);
        return next != NULL && value_read(parser->reader, type, text, value) ? next : NULL;
    }
    next = syntax_value(parser, at, 0);
    if (next != NULL && type->kind == SKINK_TYPE_BOOL && (first == 't' || first == 'f')) {
        *(bool *)value = first == 't';
        return next;
    }
    if (next != NULL)
        flaw_mismatch(parser->reader, type, first == 'n' ? "null" : SHOWN(str_between(at, next)));
    return NULL;
}

bool json_read_as(struct format_reader *reader, const skink_type *type, skink_str text, void *value)
{
    struct json_parser parser = {reader, text.ptr, text.ptr + text.len};
    const char *at = read_other(&parser, syntax_space(&parser, text.ptr), type, value);

    if (at == NULL)
        return false;
    at = syntax_space(&parser, at);
    return at == parser.end || syntax_refuse(&parser, at, "nothing more") != NULL;
}

bool json_read_item(struct format_reader *reader, skink_str item, void *record)
{
    if (json_read_as(reader, reader->type, item, record))
        return true;
    item = str_trim(item);
    if (reader->type->kind == SKINK_TYPE_RECORD &&
        (str_is(item, "{") || (item.len > 0 && item.ptr[0] == '[')))
        flaw_hint(reader, "JSON Lines has one whole object on each line. An array of them is "
                          "converted with: jq -c '.[]'");
    return false;
}
