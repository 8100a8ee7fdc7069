/*
 * What the parsers share: scalars from text, lists of unknown length, and flaws. A function that
 * returns false or NULL has set the reader's flaw.
 */
#ifndef SKINK_FORMATS_VALUES_H
#define SKINK_FORMATS_VALUES_H

#include "formats/format.h"
#include "formats/numbers.h"
#include "record/scalar.h"

static inline bool type_is_scalar(const skink_type *type)
{
    return type->kind != SKINK_TYPE_RECORD && type->item == NULL;
}

static inline bool type_is_number(const skink_type *type)
{
    return type->kind == SKINK_TYPE_INT || type->kind == SKINK_TYPE_UINT ||
           type->kind == SKINK_TYPE_FLOAT;
}

static inline bool type_is_int64(const skink_type *type)
{
    return type->kind == SKINK_TYPE_INT && type->value_size == sizeof(int64_t);
}

/* Marks an optional as present, and returns the type of what it holds. */
static inline const skink_type *value_present(const skink_type *type, void *value)
{
    for (; type->kind == SKINK_TYPE_OPTIONAL; type = type->item)
        ((bool *)value)[type->item->value_size] = true;
    return type;
}

/* A number, a time for an int64_t, a bool, UTF-8 for a string, or base64 for bytes. */
bool value_read(struct format_reader *reader, const skink_type *type, skink_str text, void *value);

/* An item of the text format. */
bool value_read_line(struct format_reader *reader, skink_str line, void *record);

/* `text` is how the number was written. */
bool value_store_number(struct format_reader *reader, const skink_type *type,
                        const struct decimal *number, skink_str text, void *value);

/* Zeroed room in the reader's arena for that many items of a list. */
char *value_new_items(struct format_reader *reader, const skink_type *item, size_t count);

/* Whether an array has as many items as its type. */
bool value_check_count(struct format_reader *reader, const skink_type *type, size_t count);

/* ---- Flaws. All return false. ---- */

bool flaw_set(struct format_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
bool flaw_hint(struct format_reader *reader, const char *hint);

/* `what` is the value that was found, as it is to be shown. */
bool flaw_mismatch(struct format_reader *reader, const skink_type *type, const char *what);
bool flaw_conversion(struct format_reader *reader, const skink_type *type, enum conversion result,
                     const char *what);
bool flaw_missing(struct format_reader *reader, const char *field);

/* Each caller adds the step that led to the flaw, from the inside out. */
bool flaw_in_field(struct format_reader *reader, const char *name);
bool flaw_in_item(struct format_reader *reader, size_t index);

/* Text from outside, fit for a message: in quotes, cut short, and with odd bytes as \xNN. */
struct shown {
    char text[200];
};

struct shown *show_text(skink_str text, struct shown *shown);

#define SHOWN(bytes) (show_text(bytes, &(struct shown){0})->text)

#endif
