#include "formats/values.h"

#include <math.h>
#include <strings.h>

#include "base/base64.h"
#include "base/limits.h"

static bool is_word(skink_str text, const char *word)
{
    return text.len == strlen(word) && strncasecmp(text.ptr, word, text.len) == 0;
}

bool value_store_number(struct format_reader *reader, const skink_type *type,
                        const struct decimal *number, skink_str text, void *value)
{
    enum conversion result = decimal_store(number, type, value);

    return result == CONVERTED || flaw_conversion(reader, type, result, SHOWN(text));
}

/* Two ways in which a spreadsheet writes a whole number so that it reads as another. */
static bool check_whole_cell(struct format_reader *reader, const struct decimal *number,
                             skink_str text)
{
    enum { DIGITS_SHOWN = 11 }; /* a spreadsheet rounds a number that has more */
    int64_t decimals = -number->exponent;

    if (!number->scientific && decimals == 3 && number->mantissa.len <= strlen("100.000") &&
        number->mantissa.ptr[0] != '0') {
        flaw_set(reader, "%s is ambiguous: it may have decimals or a mark for thousands",
                 SHOWN(text));
        return flaw_hint(reader, "Save whole numbers without either.");
    }
    if (decimals < 0 && number->mantissa.len > 1 && memchr(text.ptr, '+', text.len) != NULL &&
        log10((double)number->digits) + (double)number->exponent >= DIGITS_SHOWN) {
        flaw_set(reader, "%s may have lost its last digits in a spreadsheet", SHOWN(text));
        return flaw_hint(reader, "Format the column as a number without decimals.");
    }
    return true;
}

static bool read_instant(struct format_reader *reader, struct instant instant, skink_str text,
                         int64_t *ms)
{
    if (!instant.has_zone && !reader->spec.zone_ms.present) {
        flaw_set(reader, "%s is ambiguous: it has no time zone", SHOWN(text));
        return flaw_hint(reader, "End it with Z or an offset, or give the source a .time_zone, "
                                 "such as \"UTC\" or \"+01:00\".");
    }
    *ms = instant.ms - (instant.has_zone ? 0 : reader->spec.zone_ms.value);
    return true;
}

static bool read_unusual_real(skink_str text, const skink_type *type, void *value)
{
    bool negative = text.len > 0 && text.ptr[0] == '-';
    size_t sign = negative || (text.len > 0 && text.ptr[0] == '+');
    skink_str word = {text.ptr + sign, text.len - sign};

    scalar_put_real(type, value, is_word(word, "nan") ? NAN : negative ? -INFINITY : INFINITY);
    return is_word(word, "nan") || is_word(word, "inf") || is_word(word, "infinity");
}

static bool read_number(struct format_reader *reader, const skink_type *type, skink_str text,
                        void *value)
{
    const char *end = text.ptr + text.len;
    bool is_cell = reader->spec.kind == FORMAT_CSV, is_real = type->kind == SKINK_TYPE_FLOAT;
    struct decimal number;
    struct instant instant;

    if (decimal_scan(text.ptr, end, reader->spec.decimal_comma ? ',' : '.', &number) == end)
        return (is_real || !is_cell || check_whole_cell(reader, &number, text)) &&
               value_store_number(reader, type, &number, text, value);
    if (type_is_int64(type) && instant_parse(text, &instant))
        return read_instant(reader, instant, text, value);
    if (is_real && read_unusual_real(text, type, value))
        return true;
    flaw_mismatch(reader, type, SHOWN(text));
    if (is_cell && decimal_scan(text.ptr, end, ',', &number) == end)
        flaw_hint(reader, "If the comma marks decimals, give the source .decimal_comma = true. "
                          "Marks for thousands are not read.");
    return false;
}

bool value_read(struct format_reader *reader, const skink_type *type, skink_str text, void *value)
{
    if (type->kind == SKINK_TYPE_STR) {
        *(skink_str *)value = text;
        if (reader->spec.verbatim || utf8_is_valid(text))
            return true;
        flaw_set(reader, "%s is not UTF-8", SHOWN(text));
        return flaw_hint(reader, "Save it as UTF-8, or convert it with iconv.");
    }
    if (type->kind == SKINK_TYPE_BOOL) {
        *(bool *)value = is_word(text, "true") || is_word(text, "1");
        if (*(bool *)value || is_word(text, "false") || is_word(text, "0"))
            return true;
    } else if (type->kind == SKINK_TYPE_BYTES) {
        if (base64_decode_in(text, &reader->arena, value))
            return true;
    } else if (type_is_scalar(type)) {
        return read_number(reader, type, text, value);
    }
    return flaw_mismatch(reader, type, SHOWN(text));
}

bool value_read_line(struct format_reader *reader, skink_str line, void *record)
{
    return value_read(reader, reader->type, str_trim(line), record);
}

char *value_new_items(struct format_reader *reader, const skink_type *item, size_t count)
{
    if (count > (LIMIT_RECORD_BYTES - reader->list_bytes) / item->value_size) {
        flaw_set(reader, "the record's lists take more than the limit of %zu MiB",
                 LIMIT_RECORD_BYTES / MIB);
        return NULL;
    }
    reader->list_bytes += count * item->value_size;
    return arena_zeroed(&reader->arena, count * item->value_size);
}

bool value_check_count(struct format_reader *reader, const skink_type *type, size_t count)
{
    return count == type->count ||
           flaw_set(reader, "it has %zu items instead of %zu", count, type->count);
}
