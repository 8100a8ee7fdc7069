#include "formats/format.h"

#include "formats/csv.h"
#include "formats/json.h"
#include "formats/members.h"
#include "formats/msgpack.h"
#include "formats/values.h"
#include "record/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct {
    const char *name, *ending;
    bool (*read)(struct format_reader *reader, skink_str item, void *record);
} formats[] = {
    [FORMAT_TEXT] = {"text", "", value_read_line},
    [FORMAT_CSV] = {"csv", ".csv", csv_read_row},
    [FORMAT_JSON] = {"json", ".jsonl", json_read_item},
    [FORMAT_MSGPACK] = {"msgpack", ".msgpack", msgpack_read_item},
};

int format_find(const char *name, format_spec *spec, struct error *error)
{
    for (size_t kind = 0; kind < COUNT_OF(formats); kind++) {
        if (str_is(str_of(name), formats[kind].name)) {
            spec->kind = (uint8_t)kind;
            return 0;
        }
    }
    return error_set(error, ERROR_INVALID,
                     "the format \"%s\" is none of \"text\", \"csv\", \"json\" and \"msgpack\"",
                     name != NULL ? name : "");
}

const char *format_ending(const format_spec *spec)
{
    return formats[spec->kind].ending;
}

const char *format_unit(const format_spec *spec)
{
    return spec->kind == FORMAT_MSGPACK ? "record" : "line";
}

static bool has_too_many_fields(const skink_type *type)
{
    if (type->kind != SKINK_TYPE_RECORD)
        return type->item != NULL && has_too_many_fields(type->item);
    for (size_t i = 0; i < type->count; i++)
        if (has_too_many_fields(type->fields[i].type))
            return true;
    return type->count > MEMBERS_MOST;
}

int format_check_readable(const format_spec *spec, const skink_type *type, struct error *error)
{
    if (spec->kind == FORMAT_TEXT && (!type_is_scalar(type) || type->kind == SKINK_TYPE_BYTES))
        return error_set(error, ERROR_INVALID,
                         "text is read as a string, a number or a bool, and %s is none",
                         type->name);
    if (has_too_many_fields(type))
        return error_set(error, ERROR_LIMIT, "%s holds a record of more than %d fields", type->name,
                         MEMBERS_MOST);
    return 0;
}

/* ---- Reading ---- */

void format_reader_init(struct format_reader *reader, const format_spec *spec,
                        const skink_type *type)
{
    *reader = (struct format_reader){.spec = *spec, .type = type, .cutter.kind = spec->kind};
    if (spec->kind == FORMAT_CSV)
        reader->csv = csv_layout_new(spec, type);
}

void format_reader_free(struct format_reader *reader)
{
    arena_free(&reader->arena);
    csv_layout_free(reader->csv);
    *reader = (struct format_reader){0};
}

/* Whether the bytes start with the mark. Sets *unsure if they end before that can be told. */
static bool has_mark(skink_str bytes, const char *mark, bool *unsure)
{
    size_t size = strlen(mark);
    bool alike =
        bytes.len == 0 || memcmp(bytes.ptr, mark, bytes.len < size ? bytes.len : size) == 0;

    *unsure |= alike && bytes.len < size;
    return alike && bytes.len >= size;
}

static enum head_status read_mark(skink_str bytes, bool last, size_t *size, struct error *error)
{
    static const struct {
        const char *mark, *what, *hint;
    } foreign[] = {
        {"\xff\xfe", "UTF-16, not UTF-8", "Convert it with: iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "UTF-16, not UTF-8", "Convert it with: iconv -f UTF-16 -t UTF-8"},
        {"\x1f\x8b", "compressed with gzip", "A file is unpacked if its name ends in .gz."},
        {"\x28\xb5\x2f\xfd", "compressed with zstd",
         "A file is unpacked if its name ends in .zst."},
        {"PK\3\4", "a ZIP archive or a workbook", "Unpack it, or save it as CSV."},
    };
    bool unsure = false;

    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (has_mark(bytes, foreign[i].mark, &unsure)) {
            error_set(error, ERROR_INVALID, "it is %s", foreign[i].what);
            error_hint(error, "%s", foreign[i].hint);
            return HEAD_BAD;
        }
    }
    *size = has_mark(bytes, BYTE_ORDER_MARK, &unsure) ? strlen(BYTE_ORDER_MARK) : 0;
    return unsure && !last ? HEAD_INCOMPLETE : HEAD_READ;
}

enum head_status format_read_head(struct format_reader *reader, skink_str bytes, bool last,
                                  size_t *size, struct error *error)
{
    enum head_status status = HEAD_READ;

    *size = 0;
    cutter_move(&reader->cutter, 0);
    if (reader->spec.kind != FORMAT_MSGPACK)
        status = read_mark(bytes, last, size, error);
    if (status != HEAD_READ || reader->spec.kind != FORMAT_CSV)
        return status;
    return csv_read_head(reader, bytes.len > 0 ? bytes : str_of(""), last, size, error);
}

size_t format_read(struct format_reader *reader, const skink_str *items, size_t count,
                   void *records, size_t stride)
{
    bool is_line = reader->spec.kind == FORMAT_TEXT && reader->type->kind == SKINK_TYPE_STR;
    char *record = records;

    for (size_t i = 0; is_line && i < count; i++)
        memcpy(record + i * stride, &items[i], sizeof *items);
    for (size_t i = 0; !is_line && i < count; i++, record += stride) {
        memset(record, 0, reader->type->value_size);
        reader->list_bytes = 0;
        if (!formats[reader->spec.kind].read(reader, items[i].len > 0 ? items[i] : str_of(""),
                                             record)) {
            if (reader->flaw.field[0] != '\0')
                error_prefix(&reader->flaw.error, "field \"%s\"", reader->flaw.field);
            return i;
        }
    }
    return count;
}

/* ---- Writing ---- */

void format_writer_init(struct format_writer *writer, const format_spec *spec,
                        const skink_type *type)
{
    *writer = (struct format_writer){*spec, type, str_of(spec->kind == FORMAT_MSGPACK ? "" : "\n"),
                                     spec->kind == FORMAT_CSV ? csv_layout_new(spec, type) : NULL};
}

void format_writer_free(struct format_writer *writer)
{
    csv_layout_free(writer->csv);
    *writer = (struct format_writer){0};
}

void format_write_head(struct format_writer *writer, struct buffer *out)
{
    if (writer->spec.kind == FORMAT_CSV && !writer->spec.no_header) {
        csv_write_header(writer, out);
        put_text(out, writer->terminator);
    }
}

size_t format_write(struct format_writer *writer, const void *records, size_t count, size_t stride,
                    size_t until, struct buffer *out, size_t *ends)
{
    for (size_t i = 0; i < count; i++) {
        const char *record = (const char *)records + i * stride;

        if (writer->spec.kind == FORMAT_TEXT)
            record_format(writer->type, record, out);
        else if (writer->spec.kind == FORMAT_CSV)
            csv_write_row(writer, record, out);
        else if (writer->spec.kind == FORMAT_JSON)
            record_format_json(writer->type, record, out);
        else
            record_write_msgpack(writer->type, record, out);
        put_text(out, writer->terminator);
        if (ends != NULL)
            ends[i] = out->size;
        if (out->size >= until)
            return i + 1;
    }
    return count;
}
