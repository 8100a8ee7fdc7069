#include "formats/csv.h"
#include "formats/json.h"
#include "formats/values.h"

static ALWAYS_INLINE const char *pass_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

static skink_str undouble_quotes(struct arena *arena, skink_str text)
{
    char *first = arena_take(arena, text.len, 1), *to = first;

    for (size_t at = 0; at < text.len; at += text.ptr[at] == '"' ? 2 : 1)
        *to++ = text.ptr[at];
    return str_between(first, to);
}

static const char *take_quoted(struct format_reader *reader, const char *opening, const char *end,
                               struct csv_cell *cell)
{
    const char *closing = scan_for(opening + 1, end, '"'), *after;
    bool doubled = false;

    for (; end - closing >= 2 && closing[1] == '"'; doubled = true)
        closing = scan_for(closing + 2, end, '"');
    if (closing == end) {
        flaw_set(reader, "the quote before %s is never closed",
                 SHOWN(str_between(opening + 1, end)));
        return NULL;
    }
    *cell = (struct csv_cell){str_between(opening + 1, closing), true};
    after = pass_spaces(closing + 1, end);
    if (after < end && *after != reader->csv->separator) {
        flaw_set(reader, "%s is followed by %s after its closing quote", SHOWN(cell->text),
                 SHOWN(str_between(after, end)));
        flaw_hint(reader, "A quote inside quotes is written twice.");
        return NULL;
    }
    if (doubled)
        cell->text = undouble_quotes(&reader->arena, cell->text);
    return after;
}

const char *csv_take_cell(struct format_reader *reader, const char *at, const char *end,
                          struct csv_cell *cell)
{
    const char *first = pass_spaces(at, end), *stop;

    if (first < end && *first == '"')
        return take_quoted(reader, first, end, cell);
    stop = scan_for(first, end, reader->csv->separator);
    *cell = (struct csv_cell){.text = str_between(at, stop)};
    return stop;
}

static bool store_text(struct format_reader *reader, const skink_type *type, struct csv_cell cell,
                       void *value)
{
    skink_str text = cell.quoted || reader->spec.verbatim ? cell.text : str_trim(cell.text);

    if (cell.quoted && !reader->spec.verbatim && csv_needs_guard(text) && text.ptr[0] == '\'')
        text = (skink_str){text.ptr + 1, text.len - 1};
    return value_read(reader, type, text, value);
}

/* An empty cell is an absent optional. Only quotes make it an empty string that is present. */
static bool store_cell(struct format_reader *reader, const skink_type *type, struct csv_cell cell,
                       void *value)
{
    skink_str text = str_trim(cell.text);

    if (type->kind == SKINK_TYPE_OPTIONAL && text.len == 0 &&
        !(type_is_text(type->item) &&
          (cell.quoted || (reader->spec.verbatim && cell.text.len > 0))))
        return true;
    type = value_present(type, value);
    if (type_is_text(type))
        return store_text(reader, type, cell, value);
    return type_is_scalar(type) ? value_read(reader, type, text, value)
                                : json_read_as(reader, type, text, value);
}

/* Most cells are a bare number or ASCII word. Returns the cell's end, or NULL for any other. */
static ALWAYS_INLINE const char *read_plain_cell(const struct format_reader *reader,
                                                 const skink_type *type, const char *at,
                                                 const char *end, char separator, void *value)
{
    const char *stop = NULL;
    struct decimal number;

    if (type_is_int64(type)) {
        stop = integer_scan(at, end, value);
    } else if (type->kind == SKINK_TYPE_STR && at < end && *at != '"' && *at != ' ') {
        stop = scan_ascii_for(at, end, separator);
        *(skink_str *)value = str_between(at, stop);
        if (stop > at && stop[-1] == ' ')
            return NULL;
    } else if (type->kind == SKINK_TYPE_FLOAT && !reader->spec.decimal_comma) {
        stop = decimal_scan(at, end, '.', &number);
        if (stop != NULL && decimal_store(&number, type, value) != CONVERTED)
            return NULL;
    }
    return stop != NULL && (stop == end || *stop == separator) ? stop : NULL;
}

static const char *read_cell(struct format_reader *reader, const struct csv_column *column,
                             const char *at, const char *end, char *record)
{
    struct csv_cell cell;

    at = csv_take_cell(reader, at, end, &cell);
    if (column->type == NULL ||
        (at != NULL && store_cell(reader, column->type, cell, record + column->offset)))
        return at;
    flaw_in_field(reader, column->name);
    return NULL;
}

/* Spreadsheets leave out empty cells at the end of a row. */
static bool check_short_row(struct format_reader *reader, skink_str row, size_t cells)
{
    const struct csv_column *map = BUFFER_ITEMS(&reader->csv->map, struct csv_column);
    size_t width = BUFFER_COUNT(&reader->csv->map, struct csv_column);

    for (size_t i = cells; i < width; i++) {
        if (map[i].type != NULL && map[i].type->kind != SKINK_TYPE_OPTIONAL) {
            flaw_set(reader, "it is missing, since %s has %zu of the %zu columns", SHOWN(row),
                     cells, width);
            return flaw_in_field(reader, map[i].name);
        }
    }
    return true;
}

/* And they add them. Anything else there means that the cells have shifted. */
static bool check_long_row(struct format_reader *reader, skink_str row, const char *at)
{
    const char *end = row.ptr + row.len;
    struct csv_cell cell;

    while (at < end) {
        at = csv_take_cell(reader, at + 1, end, &cell);
        if (at == NULL)
            return false;
        if (str_trim(cell.text).len > 0) {
            flaw_set(reader, "%s has more than the %zu columns: %s is left over", SHOWN(row),
                     BUFFER_COUNT(&reader->csv->map, struct csv_column), SHOWN(cell.text));
            return flaw_hint(reader, "A cell that holds the separator needs quotes.");
        }
    }
    return true;
}

bool csv_read_row(struct format_reader *reader, skink_str row, void *record)
{
    const struct csv_column *map = BUFFER_ITEMS(&reader->csv->map, struct csv_column);
    const size_t width = BUFFER_COUNT(&reader->csv->map, struct csv_column);
    const char separator = reader->csv->separator, *at = row.ptr, *end;

    /* A message may still have its line end. */
    while (row.len > 0 && (row.ptr[row.len - 1] == '\n' || row.ptr[row.len - 1] == '\r'))
        row.len--;
    end = row.ptr + row.len;
    for (size_t i = 0;; at++) {
        const char *stop = map[i].type != NULL
                               ? read_plain_cell(reader, map[i].type, at, end, separator,
                                                 (char *)record + map[i].offset)
                               : NULL;

        at = stop != NULL ? stop : read_cell(reader, &map[i], at, end, record);
        if (at == NULL)
            return false;
        if (++i == width)
            return at == end || check_long_row(reader, row, at);
        if (at == end)
            return check_short_row(reader, row, i);
    }
}
