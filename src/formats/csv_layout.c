/* Which column holds which field. */
#include "base/limits.h"
#include "formats/csv.h"
#include "formats/members.h"
#include "formats/values.h"

static void add_columns(struct csv_layout *layout, const char *name, const skink_type *type,
                        size_t offset)
{
    if (type->kind != SKINK_TYPE_RECORD) {
        BUFFER_PUSH(&layout->columns, struct csv_column, *name != '\0' ? name : "value", type,
                    offset);
        layout->all_optional &= type->kind == SKINK_TYPE_OPTIONAL;
        layout->needs_value |= type->kind != SKINK_TYPE_OPTIONAL && !type_is_text(type);
        return;
    }
    for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
        add_columns(
            layout,
            arena_printf(&layout->names, "%s%s%s", name, *name != '\0' ? "." : "", field->name).ptr,
            field->type, offset + field->offset);
}

struct csv_layout *csv_layout_new(const format_spec *spec, const skink_type *type)
{
    struct csv_layout *layout = NEW(struct csv_layout);

    layout->separator = (char)(spec->separator != 0  ? spec->separator
                               : spec->decimal_comma ? ';'
                                                     : ',');
    layout->all_optional = true;
    add_columns(layout, "", type, 0);
    buffer_append(&layout->map, layout->columns.data, layout->columns.size);
    return layout;
}

void csv_layout_free(struct csv_layout *layout)
{
    if (layout == NULL)
        return;
    buffer_free(&layout->columns);
    buffer_free(&layout->map);
    buffer_free(&layout->cell);
    arena_free(&layout->names);
    free(layout);
}

/* ---- Finding the header ---- */

/* A row that may be the header. */
struct candidate {
    skink_str row;
    char separator;
    size_t end;      /* in the bytes */
    uint64_t line;   /* on which it starts */
    uint64_t passed; /* lines up to its end */
    size_t matched;
    const char *missing, *twice; /* a field that is so */
};

/* How many of the cells that are still free have the column's name. Maps one of them. */
static size_t map_column(struct csv_layout *layout, const skink_str *cells,
                         const struct csv_column *column, bool exactly)
{
    struct csv_column *map = BUFFER_ITEMS(&layout->map, struct csv_column);
    size_t count = 0;

    for (size_t i = 0; i < BUFFER_COUNT(&layout->map, struct csv_column); i++) {
        if (map[i].type == NULL &&
            (exactly ? str_is(cells[i], column->name) : name_resembles(cells[i], column->name)) &&
            count++ == 0)
            map[i] = *column;
    }
    return count;
}

static bool is_mapped(const struct csv_layout *layout, const struct csv_column *column)
{
    for (size_t i = 0; i < BUFFER_COUNT(&layout->map, struct csv_column); i++)
        if (BUFFER_ITEMS(&layout->map, struct csv_column)[i].name == column->name)
            return true;
    return false;
}

/* Makes the layout that of the row, and notes how well it fits. */
static void try_header(struct format_reader *reader, struct candidate *header)
{
    struct csv_layout *layout = reader->csv;
    const struct csv_column *columns = BUFFER_ITEMS(&layout->columns, struct csv_column);
    const char *at = header->row.ptr, *end = at + header->row.len;
    struct buffer cells = {0};
    struct csv_cell cell;

    layout->separator = header->separator;
    layout->map.size = header->matched = 0;
    while ((at = csv_take_cell(reader, at, end, &cell)) != NULL) {
        buffer_append(&cells, (skink_str[]){str_trim(cell.text)}, sizeof(skink_str));
        BUFFER_PUSH(&layout->map, struct csv_column, .type = NULL);
        if (at++ == end)
            break;
    }
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (size_t i = 0; i < BUFFER_COUNT(&layout->columns, struct csv_column); i++) {
            size_t count =
                is_mapped(layout, &columns[i])
                    ? 0
                    : map_column(layout, BUFFER_ITEMS(&cells, skink_str), &columns[i], exactly);

            header->matched += count > 0;
            if (count > 1)
                header->twice = columns[i].name;
            if (!exactly && header->missing == NULL && !is_mapped(layout, &columns[i]) &&
                columns[i].type->kind != SKINK_TYPE_OPTIONAL)
                header->missing = columns[i].name;
        }
    }
    buffer_free(&cells);
}

static bool is_header(const struct candidate *row)
{
    return row->matched > 0 && row->missing == NULL;
}

/* Of headers, the one that ends first wins, so that later bytes cannot change the choice. */
static bool is_better(const struct candidate *row, const struct candidate *best)
{
    if (best->line == 0 || is_header(row) != is_header(best))
        return best->line == 0 || is_header(row);
    return is_header(row) && row->end != best->end ? row->end < best->end
                                                   : row->matched > best->matched;
}

/* Moves on to the next row that is not blank. The row starts out with just a separator and end. */
static bool next_row(skink_str bytes, bool last, struct candidate *row)
{
    struct cutter cutter = {FORMAT_CSV, .separator = row->separator, .passed = row->passed};
    struct candidate next = {.separator = row->separator};
    struct cut cut = {&next.row, &next.line, 1};
    skink_str rest = {bytes.ptr + row->end, bytes.len - row->end};

    next.end = row->end + cutter_cut(&cutter, rest, SIZE_MAX, last, &cut);
    next.passed = cutter.passed;
    *row = next;
    return cut.count > 0;
}

/* Returns whether it has tried as many rows as it may. */
static bool search(struct format_reader *reader, skink_str bytes, bool last, struct candidate row,
                   struct candidate *best)
{
    for (int tried = 0; tried < LIMIT_CSV_HEAD_ROWS; tried++) {
        if (is_header(&row) || !next_row(bytes, last, &row))
            return false;
        try_header(reader, &row);
        if (is_better(&row, best))
            *best = row;
    }
    return true;
}

/* Whether the row reads as a record, with something in each of the cells that must have it. */
static bool is_data(struct format_reader *reader, skink_str row)
{
    const struct buffer *columns = &reader->csv->columns;
    char *record = arena_zeroed(&reader->arena, reader->type->value_size);
    size_t filled = 0;

    reader->list_bytes = 0;
    if (!csv_read_row(reader, row, record))
        return false;
    for (size_t i = 0; i < BUFFER_COUNT(columns, struct csv_column); i++) {
        const struct csv_column *column = &BUFFER_ITEMS(columns, struct csv_column)[i];
        const char *value = record + column->offset;

        if (column->type->kind == SKINK_TYPE_STR && slice_at(value).count == 0)
            return false;
        filled +=
            column->type->kind != SKINK_TYPE_OPTIONAL || type_items(column->type, value).count > 0;
    }

    /* A title is one cell of text, which alone says nothing. */
    return filled > 1 || (filled == 1 && BUFFER_COUNT(columns, struct csv_column) == 1);
}

/* What stands above the header is dropped as a title, so it must not be a record. */
static int check_header(struct format_reader *reader, skink_str bytes, size_t start,
                        const struct candidate *header, struct error *error)
{
    struct candidate row = {.separator = header->separator, .end = start};

    if (header->twice != NULL)
        return error_set(error, ERROR_INVALID,
                         "the header on line %llu is ambiguous: it has two columns for \"%s\"",
                         (unsigned long long)header->line, header->twice);
    while (next_row(bytes, true, &row) && row.line < header->line) {
        if (is_data(reader, row.row)) {
            error_set(error, ERROR_INVALID,
                      "line %llu is ambiguous: %s stands above the header on line %llu, and may be "
                      "a title or a record",
                      (unsigned long long)row.line, SHOWN(row.row),
                      (unsigned long long)header->line);
            return error_hint(error, "Remove it, or move it below the header.");
        }
    }
    return 0;
}

static void refuse_header(const struct format_reader *reader, const struct candidate *best,
                          struct error *error)
{
    const char *first = BUFFER_ITEMS(&reader->csv->columns, struct csv_column)->name;

    if (best->matched > 0) {
        error_set(error, ERROR_INVALID, "the header on line %llu has no column \"%s\": %s",
                  (unsigned long long)best->line, best->missing, SHOWN(best->row));
        error_hint(error, "A field whose column may be missing is a SKINK_OPTIONAL.");
        return;
    }
    error_set(error, ERROR_INVALID,
              "none of its first %d rows is a header with a column \"%s\"; it starts with %s",
              LIMIT_CSV_HEAD_ROWS, best->missing != NULL ? best->missing : first, SHOWN(best->row));
    error_hint(error, "Add a header, or give the source .no_header = true. A separator other than "
                      "a comma, semicolon, tab or bar is given as .separator.");
}

static enum head_status find_header(struct format_reader *reader, skink_str bytes, bool last,
                                    size_t *size, struct error *error)
{
    const char given[] = {(char)reader->spec.separator, '\0'};
    bool is_long = bytes.len > LIMIT_CSV_HEAD_BYTES, exhausted = true;
    struct candidate best = {0};

    if (is_long)
        bytes.len = LIMIT_CSV_HEAD_BYTES;
    for (const char *separator = *given != '\0' ? given : ",;\t|"; *separator != '\0'; separator++)
        exhausted &= search(reader, bytes, last && !is_long,
                            (struct candidate){.separator = *separator, .end = *size}, &best);
    if (is_header(&best)) {
        try_header(reader, &best);
        if (check_header(reader, bytes, *size, &best, error) != 0)
            return HEAD_BAD;
        *size = best.end;
        cutter_move(&reader->cutter, best.passed);
        return HEAD_READ;
    }
    if (!last && !is_long && !exhausted)
        return HEAD_INCOMPLETE;
    if (best.line == 0 && !is_long) {
        *size = bytes.len;
        return HEAD_READ;
    }
    if (best.line == 0)
        best.row = bytes;
    refuse_header(reader, &best, error);
    return HEAD_BAD;
}

enum head_status csv_read_head(struct format_reader *reader, skink_str bytes, bool last,
                               size_t *size, struct error *error)
{
    struct csv_layout *layout = reader->csv;
    enum head_status status =
        reader->spec.no_header ? HEAD_READ : find_header(reader, bytes, last, size, error);

    reader->cutter.separator = layout->separator;
    reader->cutter.needs_value = layout->needs_value;
    reader->cutter.bare_width =
        layout->all_optional ? BUFFER_COUNT(&layout->map, struct csv_column) : 0;
    arena_reset(&reader->arena);
    return status;
}
