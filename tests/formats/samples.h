/* Seeded records that are as awkward as can be, and short ways to see what a text reads as. */
#ifndef SKINK_TESTS_FORMATS_SAMPLES_H
#define SKINK_TESTS_FORMATS_SAMPLES_H

#include <math.h>

#include "record/scalar.h"
#include "tests/base/dice.h"
#include "tests/formats/streams.h"
#include "tests/support/scene.h"

#define PICK(dice, array) (array)[dice_below(dice, COUNT_OF(array))]

static inline skink_str any_text(struct dice *dice, struct arena *arena)
{
    static const char *const pieces[] = {"a",
                                         "word",
                                         " ",
                                         ",",
                                         ";",
                                         "\t",
                                         "\"",
                                         "\n",
                                         "\r",
                                         "\\",
                                         "'",
                                         "=",
                                         "-1",
                                         "\xc3\xa9",
                                         "\xef\xbb\xbf",
                                         "\xf0\x9f\x98\x80",
                                         "/",
                                         "\x01",
                                         "@",
                                         "|",
                                         "id",
                                         "null",
                                         "more than sixteen bytes"};
    skink_str text = str_of("");

    for (uint64_t left = dice_below(dice, 6); left > 0; left--)
        text = arena_printf(arena, "%s%s", text.ptr, PICK(dice, pieces));
    return text;
}

/* Any finite bits, or a few digits as people have them. */
static inline double any_real(struct dice *dice, bool single)
{
    uint64_t bits = dice_bits(dice);
    double real;
    float small;

    memcpy(&real, &bits, sizeof real);
    memcpy(&small, &bits, sizeof small);
    if (dice_below(dice, 2) == 0 || !isfinite(real) || !isfinite(small))
        return (double)((int64_t)bits >> dice_below(dice, 64)) /
               pow(10, (double)dice_below(dice, 20));
    return single ? small : real;
}

/* Fills zeroed memory. */
static inline void any_value(struct dice *dice, const skink_type *type, char *value,
                             struct arena *arena)
{
    size_t count = type->kind == SKINK_TYPE_ARRAY ? type->count : 0;

    if (type->kind == SKINK_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            any_value(dice, type->fields[i].type, value + type->fields[i].offset, arena);
    } else if (type->kind == SKINK_TYPE_LIST) {
        count = dice_below(dice, 8) == 0 ? 17 : dice_below(dice, 3);
        slice_put(value, arena_zeroed(arena, count * type->item->value_size), count);
        value = (char *)slice_at(value).items;
    } else if (type->kind == SKINK_TYPE_OPTIONAL) {
        count = dice_below(dice, 2);
        value[type->item->value_size] = (char)count;
    } else if (type_is_text(type)) {
        skink_str text = any_text(dice, arena);

        slice_put(value, text.ptr, text.len);
    } else if (type->kind == SKINK_TYPE_FLOAT) {
        scalar_put_real(type, value, any_real(dice, type->value_size == sizeof(float)));
    } else if (type->kind != SKINK_TYPE_ARRAY) {
        uint64_t bits = (uint64_t)((int64_t)dice_bits(dice) >> dice_below(dice, 64));

        scalar_put_bits(type, value, type->kind == SKINK_TYPE_BOOL ? bits & 1 : bits);
    }
    for (size_t i = 0; i < count; i++)
        any_value(dice, type->item, value + i * type->item->value_size, arena);
}

static inline everything any_record(struct dice *dice, struct arena *arena)
{
    everything record = {0};

    any_value(dice, skink_type_of(everything), (char *)&record, arena);
    return record;
}

/* Replaces, drops or repeats a byte, or cuts the text short. */
static inline void damage(struct dice *dice, struct buffer *text)
{
    static const char bytes[] = "\"\\{}[]:,;0-+.eEnu \n\r\t\0\x80\xc0\xc1\xdd\xed\xff";
    size_t at = dice_below(dice, text->size), how = dice_below(dice, 8);

    buffer_reserve(text, 1);
    if (how < 4) {
        text->data[at] = (uint8_t)PICK(dice, bytes);
    } else if (how < 6) {
        memmove(text->data + at + 1, text->data + at, text->size++ - at);
    } else if (how == 6 && text->size > 1) {
        memmove(text->data + at, text->data + at + 1, --text->size - at);
    } else {
        text->size = at + 1;
    }
}

/* The report of report_stream, which must not depend on how the bytes arrive. */
static inline const char *read_bytes_as(struct scene *scene, format_spec spec,
                                        const skink_type *type, skink_str bytes)
{
    struct buffer report = {0};
    const char *reports[2];

    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        report_stream(&spec, type, bytes, i == 0 ? SIZE_MAX : 1, &report);
        reports[i] = scene_printf(scene, "%s", buffer_text(&report));
        buffer_free(&report);
    }
    assert_string_equal(reports[0], reports[1]);
    return reports[0];
}

/* In a SCENE_TEST. What follows the text are the members of a format_spec. */
#define READ(T, text, ...)                                              \
    read_bytes_as(*state, (format_spec){__VA_ARGS__}, skink_type_of(T), \
                  (skink_str){text, sizeof(text) - 1})

#endif
