/*
 * Text, CSV, JSON Lines and msgpack, driven by a record's type, for every connector alike.
 *
 *     bytes -> cutter -> items -> reader -> records -> writer -> bytes
 *
 * An item is the bytes of one record: a line, a row, a msgpack value. A file or a socket is a
 * stream, which may have a head (format_read_head) and is then cut into items (cutter.h). A message
 * is an item as it is. Files may also be compressed (compression.h).
 *
 * Each format has its own files, and what they share is in values.h and members.h.
 */
#ifndef SKINK_FORMATS_FORMAT_H
#define SKINK_FORMATS_FORMAT_H

#include "formats/cutter.h"
#include "record/record.h"

SKINK_OPTIONAL(utc_offset, int64_t);

/* Stored, in a JobGraph. All zeroes is text. */
SKINK_RECORD(format_spec, (uint8_t, kind), /* an enum format_kind */
             (uint8_t, separator),         /* of CSV; 0 for the header's, or else a comma */
             (bool, no_header), (bool, decimal_comma), (bool, verbatim),
             (utc_offset, zone_ms) /* of times that name none */
);

/* Takes "text", "csv", "json" or "msgpack". */
int format_find(const char *name, format_spec *spec, struct error *error);

/* For the names of files: ".csv". That of text is empty. */
const char *format_ending(const format_spec *spec);

/* What a position in a stream counts: "line" or "record". */
const char *format_unit(const format_spec *spec);

/* Whether records of that type can be read. Any can be written. */
int format_check_readable(const format_spec *spec, const skink_type *type, struct error *error);

/* ---- Reading ---- */

enum { FIELD_PATH_BYTES = 160 };

/* Why an item cannot be read. */
struct flaw {
    char field[FIELD_PATH_BYTES]; /* "home.city"; empty if the whole item is at fault */
    struct error error;           /* names the field and the value, but not the place */
};

/* All zeroes may be freed. */
struct format_reader {
    format_spec spec;
    const skink_type *type;
    struct arena arena; /* for the records' lists and rewritten strings; the caller resets it */
    struct flaw flaw;
    struct cutter cutter;
    struct csv_layout *csv;
    size_t list_bytes; /* of the current record */
};

/* For a type that has passed format_check_readable. CSV's columns start in the fields' order. */
void format_reader_init(struct format_reader *reader, const format_spec *spec,
                        const skink_type *type);
void format_reader_free(struct format_reader *reader);

enum head_status { HEAD_BAD = -1, HEAD_READ, HEAD_INCOMPLETE };

/*
 * Starts on a new stream, given all of its bytes so far. Its head is a byte order mark, and CSV's
 * title and header. Once that is read, the cutter is ready for what follows its *size bytes.
 */
enum head_status format_read_head(struct format_reader *reader, skink_str bytes, bool last,
                                  size_t *size, struct error *error);

/*
 * Reads a record from each item, `stride` bytes apart, and returns how many. If that is not all of
 * them, reader->flaw tells about the next. Slices point into the items or the reader's arena.
 */
size_t format_read(struct format_reader *reader, const skink_str *items, size_t count,
                   void *records, size_t stride);

/* ---- Writing ---- */

/* All zeroes may be freed. */
struct format_writer {
    format_spec spec;
    const skink_type *type;
    skink_str terminator; /* follows each item. It starts out as a stream needs it */
    struct csv_layout *csv;
};

void format_writer_init(struct format_writer *writer, const format_spec *spec,
                        const skink_type *type);
void format_writer_free(struct format_writer *writer);

/* What a stream starts with: CSV's header. */
void format_write_head(struct format_writer *writer, struct buffer *out);

/*
 * Appends an item for each record, and returns how many: at least one, and no more once the buffer
 * holds `until` bytes. If `ends` is not NULL, it gets the buffer's size after each.
 */
size_t format_write(struct format_writer *writer, const void *records, size_t count, size_t stride,
                    size_t until, struct buffer *out, size_t *ends);

#endif
