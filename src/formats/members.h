/*
 * Matching names from outside to a record's fields. The exact name wins. Without it, letter case
 * does not count, nor do spaces, dashes and underscores inside: "User ID" is user_id.
 */
#ifndef SKINK_FORMATS_MEMBERS_H
#define SKINK_FORMATS_MEMBERS_H

#include "formats/format.h"

enum { MEMBERS_MOST = 64 };

bool name_resembles(skink_str name, const char *field);

/* The members of one JSON object or msgpack map so far. Each mask has a bit for each field. */
struct members {
    const skink_type *type;
    uint64_t named, resembled, resembled_twice;
    const char *values[MEMBERS_MOST]; /* where those of the resembled ones start */
};

static inline void members_begin(struct members *members, const skink_type *type)
{
    members->type = type;
    members->named = members->resembled = members->resembled_twice = 0;
}

/* The index of the field with just that name. Otherwise -1, and the caller skips the value. */
int members_find(struct members *members, skink_str name, const char *value);

bool members_refuse_twice(struct format_reader *reader, const skink_field *field);

/* Notes that the field's value follows. It is a flaw if it had one. */
static inline bool members_take(struct format_reader *reader, struct members *members, size_t index)
{
    bool is_new = (members->named >> index & 1) == 0;

    members->named |= UINT64_C(1) << index;
    return is_new || members_refuse_twice(reader, &members->type->fields[index]);
}

static inline bool members_are_complete(const struct members *members)
{
    size_t count = members->type->count;

    return count == 0 || members->named == UINT64_MAX >> (MEMBERS_MOST - count);
}

/* A parser's way to read a value that starts at `at`. Returns its end, or NULL with a flaw. */
typedef const char *member_read_fn(void *parser, const char *at, const skink_type *type,
                                   void *value);

/* After the last member: reads the fields that were only resembled, and refuses missing ones. */
bool members_finish(struct format_reader *reader, const struct members *members, char *record,
                    member_read_fn *read, void *parser);

#endif
