#include "formats/bucket.h"

#include <time.h>
#include <xxhash.h>

#include "base/scan.h"
#include "record/schema.h"
#include "record/text.h"

/* A name may have 255 bytes. No conversion of two bytes gives more than 16. */
enum { NAME_BYTES_MOST = 200, PATTERN_BYTES_MOST = 64, TIME_BYTES_MOST = 8 * PATTERN_BYTES_MOST };

/* Only conversions that give digits, in any locale. */
static int check_pattern(const char *pattern, struct error *error)
{
    const char *wrong = strlen(pattern) > PATTERN_BYTES_MOST ? "is longer than 64 bytes" : NULL;

    for (const char *at = pattern; wrong == NULL; at++) {
        if ((at == pattern || at[-1] == '/') && strchr("._/", *at) != NULL)
            wrong = "has a name that is empty, or hidden by a . or _ at its start";
        else if (*at == '%' && (*++at == '\0' || strchr("YymdjHMSFGV", *at) == NULL))
            wrong = "has a conversion other than %Y %y %m %d %j %H %M %S %F %G %V";
        else if (*at == '\0')
            break;
    }
    if (wrong == NULL && strchr(pattern, '%') == NULL)
        wrong = "has no conversion";
    if (wrong == NULL)
        return 0;
    error_set(error, ERROR_INVALID, ".bucket_time \"%s\" %s", pattern, wrong);
    return error_hint(error, "It is a pattern for strftime, such as \"%%Y-%%m-%%d--%%H\".");
}

int bucket_namer_init(struct bucket_namer *namer, const skink_type *type, skink_str pattern,
                      skink_str fields, struct error *error)
{
    *namer = (struct bucket_namer){.pattern = pattern.len > 0 ? str_dup(pattern) : NULL};
    for (skink_str path; str_cut(&fields, ',', &path);) {
        skink_field field;

        if (type_find_field(type, str_trim(path), &field, error) != 0)
            return error_prefix(error, ".bucket_by");
        field.name = arena_str(&namer->paths, str_trim(path)).ptr;
        buffer_append(&namer->fields, &field, sizeof field);
    }
    return namer->pattern != NULL ? check_pattern(namer->pattern, error) : 0;
}

void bucket_namer_free(struct bucket_namer *namer)
{
    free(namer->pattern);
    buffer_free(&namer->fields);
    buffer_free(&namer->name);
    buffer_free(&namer->value);
    arena_free(&namer->paths);
    *namer = (struct bucket_namer){0};
}

static void put_time(struct bucket_namer *namer, int64_t time_ms)
{
    time_t second = time_ms / 1000 - (time_ms % 1000 < 0);
    struct tm parts;

    if (namer->time_size == 0 || second != namer->second) {
        namer->second = second;
        namer->name.size = 0;
        put_char(&namer->name, '/');
        CHECK(gmtime_r(&second, &parts) != NULL);
        namer->time_size = 1 + strftime((char *)buffer_reserve(&namer->name, TIME_BYTES_MOST),
                                        TIME_BYTES_MOST, namer->pattern, &parts);
    }
    namer->name.size = namer->time_size;
}

static bool is_plain(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' || c == '_' ||
           c == '.';
}

/* Writes %XX for all that is not a letter, a digit or one of -_. and returns whether it all fit. */
static bool put_escaped(struct buffer *name, size_t start, skink_str text)
{
    for (size_t at = 0, size; at<text.len; at += size> 0 ? size : 1) {
        const char *c = text.ptr + at;
        bool hides = name->size == start && (*c == '_' || *c == '.');

        if (name->size - start >= NAME_BYTES_MOST)
            return false;
        size = utf8_size(c, text.ptr + text.len);
        if (size > 1 || (is_plain(*c) && !hides))
            put_text(name, (skink_str){c, size});
        else
            buffer_printf(name, "%%%02X", (uint8_t)*c);
    }
    return true;
}

/* A value that is too long is cut, and told apart by its hash. */
static void put_field(struct bucket_namer *namer, const skink_field *field, const char *record)
{
    struct buffer *name = &namer->name, *value = &namer->value;
    size_t start = name->size + 1;

    value->size = 0;
    record_format(field->type, record + field->offset, value);
    put_char(name, '/');
    put_escaped(name, start, str_of(field->name));
    put_char(name, '=');
    if (!put_escaped(name, start, (skink_str){(const char *)value->data, value->size}))
        buffer_printf(name, "~%016llx", (unsigned long long)XXH3_64bits(value->data, value->size));
}

skink_str bucket_name(struct bucket_namer *namer, const void *record, int64_t time_ms)
{
    if (namer->pattern != NULL)
        put_time(namer, time_ms);
    else
        namer->name.size = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&namer->fields, skink_field); i++)
        put_field(namer, &BUFFER_ITEMS(&namer->fields, skink_field)[i], record);
    return (skink_str){(const char *)namer->name.data, namer->name.size};
}
