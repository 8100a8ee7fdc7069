#include "mariadb/columns.h"

#include <math.h>
#include <strings.h>
#include <time.h>

#include "formats/values.h"
#include "record/schema.h"

enum { BINARY_CHARSET = 63, YEAR_MOST = 9999 };

int columns_init(struct columns *columns, mariadb_pairs pairs, const skink_type *record,
                 struct arena *arena, struct error *error)
{
    *columns = (struct columns){ARENA_NEW(arena, struct column, pairs.len), pairs.len};
    for (size_t i = 0; i < pairs.len; i++) {
        const mariadb_pair *pair = &pairs.items[i];
        skink_field field;
        bool optional;

        if (type_find_field(record, pair->field, &field, error) != 0)
            return -1;
        optional = field.type->kind == SKINK_TYPE_OPTIONAL;
        columns->items[i] =
            (struct column){.name = pair->name.ptr,
                            .field = pair->field.len > 0 ? pair->field.ptr : pair->name.ptr,
                            .type = optional ? field.type->item : field.type,
                            .offset = field.offset,
                            .optional = optional};
    }
    return 0;
}

/* ---- Types ---- */

static enum holding holding_of(const MYSQL_FIELD *column)
{
    switch (column->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
        return HOLDS_INTEGER;
    case MYSQL_TYPE_BIT:
        return HOLDS_BITS;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return column->decimals == 0 ? HOLDS_WHOLE_DECIMAL : HOLDS_DECIMAL;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
        return HOLDS_REAL;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        return HOLDS_INSTANT;
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_JSON:
        return HOLDS_TEXT;
    default:
        return column->charsetnr == BINARY_CHARSET ? HOLDS_BINARY : HOLDS_TEXT;
    }
}

/* The server compares text and a number as numbers, so that any word would find the row of 0. */
static bool agrees(const skink_type *type, enum holding holds, enum column_use use)
{
    bool is_string = type->kind == SKINK_TYPE_STR, is_real = type->kind == SKINK_TYPE_FLOAT;
    bool is_integer = !is_real && !type_is_text(type), reads = use == COLUMN_READ;

    switch (holds) {
    case HOLDS_INTEGER:
        return is_integer || (is_real && reads);
    case HOLDS_BITS:
        return is_integer;
    case HOLDS_WHOLE_DECIMAL:
        return is_integer || (is_real && reads) || (is_string && use != COLUMN_COMPARED);
    case HOLDS_DECIMAL:
        return is_real || (is_integer && !reads) || (is_string && use != COLUMN_COMPARED);
    case HOLDS_REAL:
        return is_real || (is_integer && !reads);
    case HOLDS_INSTANT:
        return type_is_int64(type) || is_string;
    case HOLDS_TEXT:
        return type_is_text(type);
    default:
        return type->kind == SKINK_TYPE_BYTES || (is_string && !reads);
    }
}

static int match(struct column *column, const MYSQL_FIELD *theirs, unsigned count,
                 enum column_use use, struct error *error)
{
    static const char *const holdings[] = {[HOLDS_INTEGER] = "integers",
                                           [HOLDS_BITS] = "bits",
                                           [HOLDS_WHOLE_DECIMAL] = "whole decimals",
                                           [HOLDS_DECIMAL] = "decimals with a fraction",
                                           [HOLDS_REAL] = "floating point",
                                           [HOLDS_INSTANT] = "dates or times",
                                           [HOLDS_TEXT] = "text",
                                           [HOLDS_BINARY] = "bytes"};
    unsigned index = 0;

    while (index < count && strcasecmp(theirs[index].name, column->name) != 0)
        index++;
    if (index == count)
        return error_set(error, ERROR_INVALID, "there is no column \"%s\" for the field \"%s\"",
                         column->name, column->field);
    column->index = index;
    column->holds = holding_of(&theirs[index]);
    column->is_unsigned = (theirs[index].flags & UNSIGNED_FLAG) != 0;
    if (!agrees(column->type, column->holds, use))
        return error_set(error, ERROR_INVALID,
                         "the column \"%s\" holds %s, and the field \"%s\" has the type %s",
                         column->name, holdings[column->holds], column->field, column->type->name);
    return 0;
}

int columns_match(struct columns columns, MYSQL_STMT *statement, enum column_use use,
                  struct error *error)
{
    for (size_t i = 0; i < columns.count; i++)
        if (match(&columns.items[i], mariadb_stmt_fetch_fields(statement),
                  mysql_stmt_field_count(statement), use, error) != 0)
            return -1;
    return 0;
}

/* ---- SQL ---- */

void sql_put_name(struct buffer *sql, const char *name)
{
    buffer_append(sql, "`", 1);
    for (; *name != '\0'; name++)
        buffer_append(sql, *name == '`' ? "``" : name, 1 + (*name == '`'));
    buffer_append(sql, "`", 1);
}

void sql_put_columns(struct buffer *sql, struct columns columns, const char *pattern,
                     const char *separator)
{
    for (size_t i = 0; i < columns.count; i++) {
        buffer_append(sql, separator, i > 0 ? strlen(separator) : 0);
        for (const char *at = pattern; *at != '\0'; at++)
            if (*at == '%')
                sql_put_name(sql, columns.items[i].name);
            else
                buffer_append(sql, at, 1);
    }
}

/* ---- Parameters ---- */

static bool put_time(int64_t ms, MYSQL_TIME *time)
{
    time_t seconds = ms / 1000 - (ms % 1000 < 0);
    struct tm parts;

    if (gmtime_r(&seconds, &parts) == NULL || parts.tm_year < -1900 ||
        parts.tm_year > YEAR_MOST - 1900)
        return false;
    *time = (MYSQL_TIME){.year = (unsigned)(parts.tm_year + 1900),
                         .month = (unsigned)parts.tm_mon + 1,
                         .day = (unsigned)parts.tm_mday,
                         .hour = (unsigned)parts.tm_hour,
                         .minute = (unsigned)parts.tm_min,
                         .second = (unsigned)parts.tm_sec,
                         .second_part = (unsigned long)(ms - seconds * 1000) * 1000,
                         .time_type = MYSQL_TIMESTAMP_DATETIME};
    return true;
}

static int bind_value(const struct column *column, const char *value, MYSQL_BIND *bind,
                      MYSQL_TIME *time, struct error *error)
{
    const skink_type *type = column->type;
    bool wide = type->value_size == sizeof(int64_t);

    *bind = (MYSQL_BIND){.buffer = (void *)value};
    if (column->optional && !((const bool *)value)[type->value_size]) {
        bind->buffer_type = MYSQL_TYPE_NULL;
    } else if (type_is_text(type)) {
        struct slice text = slice_at(value);

        /* Without a buffer, the library would send NULL. */
        bind->buffer_type = type->kind == SKINK_TYPE_STR ? MYSQL_TYPE_STRING : MYSQL_TYPE_BLOB;
        bind->buffer = (void *)(text.count > 0 ? text.items : "");
        bind->buffer_length = text.count;
    } else if (type->kind == SKINK_TYPE_FLOAT) {
        bind->buffer_type = wide ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_FLOAT;
        if (!isfinite(scalar_real(type, value)))
            return error_set(error, ERROR_INVALID, "the field \"%s\" is %g, which no column holds",
                             column->field, scalar_real(type, value));
    } else if (column->holds == HOLDS_INSTANT) {
        *bind = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DATETIME, .buffer = time};
        if (!put_time(scalar_int(type, value), time))
            return error_set(error, ERROR_INVALID,
                             "the field \"%s\" is %lld ms, which is outside the years 0 to %d",
                             column->field, (long long)scalar_int(type, value), YEAR_MOST);
    } else {
        bind->buffer_type = wide                    ? MYSQL_TYPE_LONGLONG
                            : type->value_size == 1 ? MYSQL_TYPE_TINY
                                                    : MYSQL_TYPE_LONG;
        bind->is_unsigned = (my_bool)(type->kind != SKINK_TYPE_INT);
    }
    return 0;
}

int parameters_bind(struct columns columns, const void *record, MYSQL_BIND *parameters,
                    MYSQL_TIME *times, struct error *error)
{
    for (size_t i = 0; i < columns.count; i++)
        if (bind_value(&columns.items[i], (const char *)record + columns.items[i].offset,
                       &parameters[i], &times[i], error) != 0)
            return -1;
    return 0;
}

size_t parameters_bytes(const MYSQL_BIND *parameters, size_t count)
{
    size_t bytes = PARAMETER_BYTES * (count + 1);

    for (size_t i = 0; i < count; i++)
        bytes += parameters[i].buffer_length;
    return bytes;
}
