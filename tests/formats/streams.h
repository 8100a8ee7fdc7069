/* Whole streams through a format, for the tests and the fuzzer. */
#ifndef SKINK_TESTS_FORMATS_STREAMS_H
#define SKINK_TESTS_FORMATS_STREAMS_H

#include "formats/format.h"
#include "record/json.h"

SKINK_RECORD(place, (skink_str, city), (int32_t, zip));
SKINK_LIST(places, place);
SKINK_ARRAY(corner, float, 2);
SKINK_OPTIONAL(maybe_text, skink_str);
SKINK_OPTIONAL(maybe_number, int64_t);
SKINK_OPTIONAL(maybe_place, place);
SKINK_RECORD(everything, (skink_str, name), (int64_t, id), (double, price), (bool, ok),
             (uint8_t, small), (uint64_t, large), (skink_bytes, blob), (place, home),
             (places, visited), (corner, at), (maybe_text, note), (maybe_number, count),
             (maybe_place, work));

/* What is parsed lies in a block of just its size, so that a sanitizer sees a read past it. */
static inline skink_str exact_copy(const char *bytes, size_t size)
{
    char *copy = xmalloc(size > 0 ? size : 1);

    return (skink_str){size > 0 ? memcpy(copy, bytes, size) : copy, size};
}

static inline void report_item(struct format_reader *reader, skink_str item, uint64_t position,
                               struct buffer *report)
{
    void *record = xmalloc(reader->type->value_size);

    item = exact_copy(item.ptr, item.len);
    if (format_read(reader, &item, 1, record, 0) == 1)
        record_format_json(reader->type, record, report);
    else
        buffer_printf(report, "! %llu: %s", (unsigned long long)position,
                      reader->flaw.error.message);
    buffer_append(report, "\n", 1);
    arena_reset(&reader->arena);
    free((char *)item.ptr);
    free(record);
}

/* The bytes arrive `step` at a time. Appends a line for each item: its JSON, or "! 7: its flaw". */
static inline void report_stream(const format_spec *spec, const skink_type *type, skink_str bytes,
                                 size_t step, struct buffer *report)
{
    enum head_status head = HEAD_INCOMPLETE;
    struct format_reader reader;
    struct error error;
    size_t start = 0, end = 0, used = 0;

    format_reader_init(&reader, spec, type);
    do {
        skink_str have, item;
        uint64_t position;
        struct cut cut = {&item, &position, 1};

        if (used == 0)
            end = bytes.len - end > step ? end + step : bytes.len;
        have = exact_copy(bytes.ptr + start, end - start);
        if (head == HEAD_READ) {
            used = cutter_cut(&reader.cutter, have, SIZE_MAX, end == bytes.len, &cut);
            if (cut.count > 0)
                report_item(&reader, item, position, report);
        } else if ((head = format_read_head(&reader, have, end == bytes.len, &used, &error)) !=
                   HEAD_READ) {
            used = 0;
        }
        start += used;
        free((char *)have.ptr);
    } while (head != HEAD_BAD && start < bytes.len);
    if (head == HEAD_BAD)
        buffer_printf(report, "! %s\n", error.message);
    format_reader_free(&reader);
}

static inline void write_stream(const format_spec *spec, const skink_type *type,
                                const void *records, size_t count, struct buffer *out)
{
    struct format_writer writer;

    format_writer_init(&writer, spec, type);
    format_write_head(&writer, out);
    format_write(&writer, records, count, type->value_size, SIZE_MAX, out, NULL);
    format_writer_free(&writer);
}

static inline skink_str text_in(struct buffer *buffer)
{
    return (skink_str){buffer_text(buffer), buffer->size};
}

/* Whether a record that was read from an item is read again from what is written for it. */
static inline bool survives_rewriting(const format_spec *spec, const skink_type *type,
                                      skink_str item)
{
    struct buffer written = {0}, first = {0}, second = {0};
    void *record = xmalloc(type->value_size);
    struct format_reader reader;
    bool same;

    format_reader_init(&reader, spec, type);
    if (format_read(&reader, &item, 1, record, 0) == 1) {
        record_format_json(type, record, &first);
        buffer_append(&first, "\n", 1);
        write_stream(spec, type, record, 1, &written);
        report_stream(spec, type, text_in(&written), SIZE_MAX, &second);
    }
    same = str_equal(text_in(&first), text_in(&second));
    format_reader_free(&reader);
    buffer_free(&written);
    buffer_free(&first);
    buffer_free(&second);
    free(record);
    return same;
}

/* What must hold for any bytes: how they arrive makes no difference, and rewriting loses nothing.
 */
static inline bool bears_any_input(enum format_kind kind, const skink_type *type, skink_str bytes)
{
    const format_spec spec = {.kind = (uint8_t)kind};
    struct buffer whole = {0}, piecemeal = {0};
    bool same;

    report_stream(&spec, type, bytes, SIZE_MAX, &whole);
    report_stream(&spec, type, bytes, 1 + bytes.len / 16, &piecemeal);

    /* With more rows to go by, a file that has no header may be refused in other words. */
    same = str_equal(text_in(&whole), text_in(&piecemeal)) ||
           (strncmp(buffer_text(&whole), "! ", 2) == 0 && whole.data[2] > '9' &&
            strncmp(buffer_text(&piecemeal), "! ", 2) == 0);
    buffer_free(&whole);
    buffer_free(&piecemeal);
    return same && survives_rewriting(&spec, type, bytes);
}

#endif
