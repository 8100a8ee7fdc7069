#include <stdio.h>

#include "formats/values.h"

bool flaw_set(struct format_reader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&reader->flaw.error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    reader->flaw.field[0] = '\0';
    return false;
}

bool flaw_hint(struct format_reader *reader, const char *hint)
{
    error_hint(&reader->flaw.error, "%s", hint);
    return false;
}

static const char *wanted_for(const skink_type *type)
{
    switch (type->kind) {
    case SKINK_TYPE_BOOL:
        return "true or false";
    case SKINK_TYPE_INT:
    case SKINK_TYPE_UINT:
        return type_is_int64(type) ? "a whole number or an ISO 8601 time" : "a whole number";
    case SKINK_TYPE_FLOAT:
        return "a number";
    case SKINK_TYPE_STR:
        return "a string";
    case SKINK_TYPE_BYTES:
        return "bytes in base64";
    case SKINK_TYPE_RECORD:
        return "a record with named fields";
    default:
        return "a list";
    }
}

#define MAY_BE_ABSENT "A field that may have no value is a SKINK_OPTIONAL."

bool flaw_mismatch(struct format_reader *reader, const skink_type *type, const char *what)
{
    flaw_set(reader, "%s is not %s", what, wanted_for(type));
    return (strcmp(what, "null") == 0 || strcmp(what, "\"\"") == 0) &&
           flaw_hint(reader, MAY_BE_ABSENT);
}

bool flaw_conversion(struct format_reader *reader, const skink_type *type, enum conversion result,
                     const char *what)
{
    return result == NOT_WHOLE ? flaw_set(reader, "%s is not a whole number", what)
                               : flaw_set(reader, "%s is out of the range of %s", what, type->name);
}

bool flaw_missing(struct format_reader *reader, const char *field)
{
    flaw_set(reader, "it is missing");
    flaw_hint(reader, MAY_BE_ABSENT);
    return flaw_in_field(reader, field);
}

bool flaw_in_field(struct format_reader *reader, const char *name)
{
    char *field = reader->flaw.field;
    char *path = xprintf("%s%s%s", name, field[0] == '\0' || field[0] == '[' ? "" : ".", field);

    snprintf(field, sizeof reader->flaw.field, "%s", path);
    free(path);
    return false;
}

bool flaw_in_item(struct format_reader *reader, size_t index)
{
    char step[sizeof "[18446744073709551615]"];

    snprintf(step, sizeof step, "[%zu]", index);
    return flaw_in_field(reader, step);
}

/* Controls, and what looks like a space or like nothing. */
static bool is_unseen(skink_str character)
{
    uint8_t first = (uint8_t)character.ptr[0];

    return first < ' ' || first == 0x7f || (first == 0xc2 && (uint8_t)character.ptr[1] <= 0xa0) ||
           str_is(character, "\xef\xbb\xbf") || str_is(character, "\xe2\x80\xaf");
}

struct shown *show_text(skink_str text, struct shown *shown)
{
    const char *full = shown->text + sizeof shown->text - sizeof "\\x00...\"";
    char *to = stpcpy(shown->text, "\"");
    size_t at = 0;

    while (at < text.len && to <= full) {
        skink_str character = {text.ptr + at, utf8_size(text.ptr + at, text.ptr + text.len)};

        if (character.len == 0 || is_unseen(character)) {
            to += snprintf(to, sizeof "\\x00", "\\x%02x", (uint8_t)text.ptr[at++]);
        } else {
            to = mempcpy(to, character.ptr, character.len);
            at += character.len;
        }
    }
    stpcpy(to, at < text.len ? "...\"" : "\"");
    return shown;
}
