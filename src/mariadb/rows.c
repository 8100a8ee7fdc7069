#include "mariadb/rows.h"

#include <math.h>

#include "base/limits.h"
#include "formats/values.h"

/* Any decimal or time fits. Longer text takes a second call. */
enum { CELL_BYTES = 128 };

/* One value of the current row. All but integers and floating point come as text. */
struct cell {
    union {
        uint64_t bits;
        double real;
        char text[CELL_BYTES];
    };
    unsigned long length;
    my_bool is_null;
};

static int refuse(const struct column *column, const char *value, struct error *error)
{
    return error_set(
        error, ERROR_INVALID,
        "the column \"%s\" holds %s, which does not fit the field \"%s\" of the type %s",
        column->name, value, column->field, column->type->name);
}

/* The server takes any number but 0 as true. */
static bool put_decimal(const struct decimal *number, const skink_type *type, void *value)
{
    if (type->kind != SKINK_TYPE_BOOL)
        return decimal_store(number, type, value) == CONVERTED;
    *(bool *)value = number->digits != 0;
    return true;
}

static int put_integer(const struct column *column, uint64_t bits, bool negative, void *value,
                       struct arena *arena, struct error *error)
{
    const struct decimal number = {.digits = negative ? -bits : bits, .negative = negative};

    if (column->type->kind == SKINK_TYPE_FLOAT)
        scalar_put_real(column->type, value, negative ? (double)(int64_t)bits : (double)bits);
    else if (!put_decimal(&number, column->type, value))
        return refuse(
            column,
            arena_printf(arena, "%s%llu", negative ? "-" : "", (unsigned long long)number.digits)
                .ptr,
            error);
    return 0;
}

static int put_text(const struct column *column, skink_str text, void *value, struct arena *arena,
                    struct error *error)
{
    struct decimal number;
    struct instant instant;
    uint64_t bits = 0;

    if (type_is_text(column->type)) {
        slice_put(value, text.ptr, text.len);
    } else if (column->holds == HOLDS_BITS) {
        for (size_t i = 0; i < text.len; i++)
            bits = bits << 8 | (uint8_t)text.ptr[i];
        return put_integer(column, bits, false, value, arena, error);
    } else if (column->holds == HOLDS_INSTANT) {
        if (!instant_parse(text, &instant))
            return refuse(column, text.ptr, error);
        *(int64_t *)value = instant.ms;
    } else if (decimal_scan(text.ptr, text.ptr + text.len, '.', &number) != text.ptr + text.len ||
               !put_decimal(&number, column->type, value)) {
        return refuse(column, text.ptr, error);
    }
    return 0;
}

static int fail_to_fetch(MYSQL_STMT *statement, struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "cannot read a row: %s",
                     mysql_stmt_error(statement));
}

static int read_cell(MYSQL_STMT *statement, const struct column *column, const struct cell *cell,
                     char *record, struct arena *arena, struct error *error)
{
    char *value = record + column->offset;
    MYSQL_BIND whole = {.buffer_type = MYSQL_TYPE_STRING, .buffer_length = cell->length + 1};

    if (cell->is_null && column->optional)
        return 0;
    if (cell->is_null) {
        refuse(column, "NULL", error);
        return error_hint(error, "Give the field a type that SKINK_OPTIONAL declares.");
    }
    if (column->optional)
        ((bool *)value)[column->type->value_size] = true;
    if (column->holds == HOLDS_INTEGER)
        return put_integer(column, cell->bits, !column->is_unsigned && (int64_t)cell->bits < 0,
                           value, arena, error);
    if (column->holds == HOLDS_REAL) {
        scalar_put_real(column->type, value, cell->real);
        return isfinite(scalar_real(column->type, value))
                   ? 0
                   : refuse(column, arena_printf(arena, "%g", cell->real).ptr, error);
    }
    whole.buffer = arena_zeroed(arena, whole.buffer_length);
    if (cell->length <= sizeof cell->text)
        memcpy(whole.buffer, cell->text, cell->length);
    else if (mysql_stmt_fetch_column(statement, &whole, column->index, 0) != 0)
        return fail_to_fetch(statement, error);
    return put_text(column, (skink_str){whole.buffer, cell->length}, value, arena, error);
}

/* Columns that no field wants are skipped. */
static int bind_cells(MYSQL_STMT *statement, struct columns columns, struct cell *cells,
                      struct arena *arena, struct error *error)
{
    MYSQL_BIND *binds = ARENA_NEW(arena, MYSQL_BIND, mysql_stmt_field_count(statement));

    for (size_t i = 0; i < mysql_stmt_field_count(statement); i++)
        binds[i].buffer_type = MYSQL_TYPE_NULL;
    for (const struct column *column = columns.items; column < columns.items + columns.count;
         column++) {
        struct cell *cell = &cells[column->index];

        binds[column->index] =
            (MYSQL_BIND){.buffer_type = column->holds == HOLDS_INTEGER ? MYSQL_TYPE_LONGLONG
                                        : column->holds == HOLDS_REAL  ? MYSQL_TYPE_DOUBLE
                                                                       : MYSQL_TYPE_STRING,
                         .buffer = cell->text,
                         .buffer_length = sizeof cell->text,
                         .length = &cell->length,
                         .is_null = &cell->is_null,
                         .is_unsigned = (my_bool)column->is_unsigned};
    }
    return mysql_stmt_bind_result(statement, binds) == 0 ? 0 : fail_to_fetch(statement, error);
}

int rows_read(MYSQL_STMT *statement, struct columns columns, const skink_type *type,
              struct arena *arena, skink_group *rows, struct error *error)
{
    struct cell *cells = ARENA_NEW(arena, struct cell, mysql_stmt_field_count(statement));
    size_t count = mysql_stmt_num_rows(statement);
    char *record;

    if (count > LIMIT_LOOKUP_ROWS)
        return error_set(error, ERROR_LIMIT, "a key has more than %d rows", LIMIT_LOOKUP_ROWS);

    /* The table may have been altered since the last time. */
    if (columns_match(columns, statement, COLUMN_READ, error) != 0 ||
        bind_cells(statement, columns, cells, arena, error) != 0)
        return -1;
    record = arena_zeroed(arena, count * type->value_size);
    *rows = (skink_group){record, count};
    for (size_t row = 0; row < count; row++, record += type->value_size) {
        int status = mysql_stmt_fetch(statement);

        if (status != 0 && status != MYSQL_DATA_TRUNCATED)
            return fail_to_fetch(statement, error);
        for (size_t i = 0; i < columns.count; i++)
            if (read_cell(statement, &columns.items[i], &cells[columns.items[i].index], record,
                          arena, error) != 0)
                return -1;
    }
    mysql_stmt_free_result(statement);
    return 0;
}
