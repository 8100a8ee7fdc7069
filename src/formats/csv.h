/*
 * Records as CSV (RFC 4180). Each field is a column, and a record inside a record gives columns
 * such as home.city. A list, an array or an optional record is JSON in one cell.
 */
#ifndef SKINK_FORMATS_CSV_H
#define SKINK_FORMATS_CSV_H

#include "formats/format.h"

struct csv_column {
    const char *name;
    const skink_type *type; /* NULL in the map, for a column that no field has */
    size_t offset;
};

struct csv_layout {
    char separator;
    struct buffer columns; /* of struct csv_column: the record's */
    struct buffer map;     /* the same, for each cell of the input's rows */
    bool all_optional;
    bool needs_value; /* some column is neither optional nor text */
    struct arena names;
    struct buffer cell; /* being written */
};

struct csv_layout *csv_layout_new(const format_spec *spec, const skink_type *type);
void csv_layout_free(struct csv_layout *layout);

/* As format_read_head, after a byte order mark of *size bytes. */
enum head_status csv_read_head(struct format_reader *reader, skink_str bytes, bool last,
                               size_t *size, struct error *error);

struct csv_cell {
    skink_str text; /* in the row, or in the reader's arena */
    bool quoted;
};

/* Returns the separator after the cell or the row's end; or NULL with the reader's flaw set. */
const char *csv_take_cell(struct format_reader *reader, const char *at, const char *end,
                          struct csv_cell *cell);

/* Into zeroed memory. Returns false with the reader's flaw set. */
bool csv_read_row(struct format_reader *reader, skink_str row, void *record);

/* Neither ends the line. */
void csv_write_header(struct format_writer *writer, struct buffer *out);
void csv_write_row(struct format_writer *writer, const void *record, struct buffer *out);

/*
 * Whether the text is written with an apostrophe before it: if a spreadsheet would run it as a
 * formula, or if it is such a text behind apostrophes of its own. So the reader can undo it.
 */
static inline bool csv_needs_guard(skink_str text)
{
    size_t at = 0;

    while (at < text.len && (text.ptr[at] == '\'' || (uint8_t)text.ptr[at] <= ' '))
        at++;
    return at < text.len && (text.ptr[at] == '=' || text.ptr[at] == '+' || text.ptr[at] == '-' ||
                             text.ptr[at] == '@');
}

#endif
