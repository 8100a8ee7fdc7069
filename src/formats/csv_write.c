#include "base/base64.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "formats/values.h"
#include "record/text.h"

/* Quotes keep an empty string apart from an absent one, and spaces or a byte order mark as text. */
static ALWAYS_INLINE bool needs_quotes(skink_str text, char separator)
{
    return text.len == 0 || (uint8_t)text.ptr[0] <= ' ' || (uint8_t)text.ptr[0] == 0xef ||
           text.ptr[text.len - 1] == ' ' ||
           scan_cell_for(text.ptr, text.ptr + text.len, separator) < text.ptr + text.len;
}

static ALWAYS_INLINE void write_text(skink_str text, char separator, bool guard, struct buffer *out)
{
    if (!guard && !needs_quotes(text, separator)) {
        put_text(out, text);
        return;
    }
    put_text(out, (skink_str){"\"'", 1 + guard});
    for (size_t at = 0, size; at < text.len; at += size) {
        const char *end = text.ptr + text.len, *quote = scan_for(text.ptr + at, end, '"');

        size = (size_t)(quote - text.ptr) - at + (quote < end);
        put_text(out, (skink_str){text.ptr + at, size});
        if (quote < end)
            put_char(out, '"');
    }
    put_char(out, '"');
}

/* What has to be put together before it can be quoted. */
static skink_str render(struct buffer *cell, const skink_type *type, const void *value)
{
    char *point;

    cell->size = 0;
    if (type->kind == SKINK_TYPE_BYTES) {
        base64_encode(*(const skink_bytes *)value, cell);
    } else if (type->kind == SKINK_TYPE_FLOAT) {
        record_format(type, value, cell);
        point = memchr(cell->data, '.', cell->size);
        if (point != NULL)
            *point = ',';
    } else {
        record_format_json(type, value, cell);
    }
    return (skink_str){(const char *)cell->data, cell->size};
}

static ALWAYS_INLINE void write_cell(struct format_writer *writer, const skink_type *type,
                                     const void *value, struct buffer *out)
{
    skink_str text;

    for (; type->kind == SKINK_TYPE_OPTIONAL; type = type->item)
        if (type_items(type, value).count == 0)
            return;
    if (type->kind == SKINK_TYPE_STR) {
        text = *(const skink_str *)value;
    } else if (type->kind == SKINK_TYPE_FLOAT ? !writer->spec.decimal_comma
                                              : type_is_scalar(type) && !type_is_text(type)) {
        record_format(type, value, out);
        return;
    } else {
        text = render(&writer->csv->cell, type, value);
    }
    write_text(text, writer->csv->separator,
               type_is_text(type) && !writer->spec.verbatim && csv_needs_guard(text), out);
}

void csv_write_header(struct format_writer *writer, struct buffer *out)
{
    const struct csv_column *columns = BUFFER_ITEMS(&writer->csv->columns, struct csv_column);

    for (size_t i = 0; i < BUFFER_COUNT(&writer->csv->columns, struct csv_column); i++) {
        if (i > 0)
            put_char(out, writer->csv->separator);
        put_text(out, str_of(columns[i].name));
    }
}

void csv_write_row(struct format_writer *writer, const void *record, struct buffer *out)
{
    const struct csv_column *columns = BUFFER_ITEMS(&writer->csv->columns, struct csv_column);
    const size_t width = BUFFER_COUNT(&writer->csv->columns, struct csv_column);

    for (size_t i = 0; i < width; i++) {
        if (i > 0)
            put_char(out, writer->csv->separator);
        write_cell(writer, columns[i].type, (const char *)record + columns[i].offset, out);
    }
}
