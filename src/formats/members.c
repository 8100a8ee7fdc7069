#include "formats/members.h"

#include "formats/values.h"

static bool is_gap(char c)
{
    return c == '_' || c == ' ' || c == '-';
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

/* A gap at the start counts, since _id and id are often two things. */
bool name_resembles(skink_str name, const char *field)
{
    for (size_t at = 0;; at++, field++) {
        while (at > 0 && at < name.len && is_gap(name.ptr[at]))
            at++;
        while (at > 0 && is_gap(*field))
            field++;
        if (at == name.len || *field == '\0')
            return at == name.len && *field == '\0';
        if (lower_case(name.ptr[at]) != lower_case(*field))
            return false;
    }
}

int members_find(struct members *members, skink_str name, const char *value)
{
    const skink_type *type = members->type;
    uint64_t resembled = 0;

    for (size_t i = 0; name.len > 0 && i < type->count; i++) {
        const char *field = type->fields[i].name;

        if (((name.ptr[0] ^ field[0]) & ~0x20) != 0)
            continue;
        if (str_is(name, field))
            return (int)i;
        if (name_resembles(name, field))
            resembled |= UINT64_C(1) << i;
    }
    members->resembled_twice |= members->resembled & resembled;
    members->resembled |= resembled;
    for (; resembled != 0; resembled &= resembled - 1)
        members->values[__builtin_ctzll(resembled)] = value;
    return -1;
}

bool members_refuse_twice(struct format_reader *reader, const skink_field *field)
{
    flaw_set(reader, "it is ambiguous: the record gives it twice");
    return flaw_in_field(reader, field->name);
}

bool members_finish(struct format_reader *reader, const struct members *members, char *record,
                    member_read_fn *read, void *parser)
{
    for (size_t i = 0; i < members->type->count; i++) {
        const skink_field *field = &members->type->fields[i];
        uint64_t bit = (UINT64_C(1) << i) & ~members->named;

        if (members->resembled_twice & bit)
            return members_refuse_twice(reader, field);
        if ((members->resembled & bit) &&
            read(parser, members->values[i], field->type, record + field->offset) == NULL)
            return flaw_in_field(reader, field->name);
        if ((~members->resembled & bit) && field->type->kind != SKINK_TYPE_OPTIONAL)
            return flaw_missing(reader, field->name);
    }
    return true;
}
