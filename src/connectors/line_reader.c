#include "connectors/line_reader.h"

#include "base/limits.h"

enum { READ_BYTES = 128 << 10, TAIL_READ_BYTES = 4 << 10 };

int line_reader_open(struct line_reader *reader, struct fs *fs, file_share *share,
                     struct error *error)
{
    *reader =
        (struct line_reader){.share = share, .file = fs->ops->open(fs, share->path.ptr, error)};
    return reader->file != NULL ? 0 : -1;
}

void line_reader_close(struct line_reader *reader)
{
    if (reader->file != NULL)
        reader->file->fs->ops->close(reader->file);
    buffer_free(&reader->bytes);
    *reader = (struct line_reader){0};
}

static uint64_t split_end(uint64_t offset)
{
    return (offset / SPLIT_BYTES + 1) * SPLIT_BYTES;
}

/* Reads on, and keeps what there is from the file's byte `from`. */
static int fill(struct line_reader *reader, uint64_t from, struct error *error)
{
    const file_share *share = reader->share;
    struct buffer *bytes = &reader->bytes;
    uint64_t end = reader->start + bytes->size, wanted = READ_BYTES;
    size_t kept;

    if (from < reader->start || from > end)
        end = from;
    buffer_consume(bytes, bytes->size - (end - from));
    reader->start = from;
    kept = bytes->size;

    /* Past the split, only the rest of its last line is needed. */
    if (share->stride > 1 && kept < TAIL_READ_BYTES && end + wanted > split_end(share->offset))
        wanted =
            TAIL_READ_BYTES + (end < split_end(share->offset) ? split_end(share->offset) - end : 0);
    if (wanted > share->size - end)
        wanted = share->size - end;
    if (reader->file->fs->ops->read(reader->file, end, wanted, bytes, error) != 0)
        return -1;
    if (bytes->size - kept < wanted)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" has shrunk below its %llu bytes while being read", share->path.ptr,
                         (unsigned long long)share->size);
    reader->has_cr =
        memchr(bytes->data + reader->scanned, '\r', bytes->size - reader->scanned) != NULL;
    return 0;
}

struct line_end {
    size_t length; /* of the line */
    size_t next;   /* where the next one starts; 0 if more bytes are needed to tell */
};

/* memchr for LF alone would run to the end of a file of CRs, again for each line. */
static const char *find_cr_or_lf(const char *from, const char *end)
{
    enum { STRETCH = 256 };

    for (; from < end; from += STRETCH) {
        size_t size = end - from < STRETCH ? (size_t)(end - from) : STRETCH;
        const char *lf = memchr(from, '\n', size);
        const char *cr = memchr(from, '\r', lf != NULL ? (size_t)(lf - from) : size);

        if (cr != NULL || lf != NULL)
            return cr != NULL ? cr : lf;
        if (size < STRETCH)
            break;
    }
    return NULL;
}

static inline struct line_end find_end(struct line_reader *reader, uint64_t from)
{
    const char *line = (const char *)reader->bytes.data + (from - reader->start);
    const char *end = (const char *)reader->bytes.data + reader->bytes.size;
    const char *fresh = line + reader->scanned;
    const char *found =
        reader->has_cr ? find_cr_or_lf(fresh, end) : memchr(fresh, '\n', (size_t)(end - fresh));
    size_t length = (size_t)((found != NULL ? found : end) - line);
    bool last = reader->start + reader->bytes.size == reader->share->size;

    reader->scanned = 0;
    if (found != NULL && (*found == '\n' || found + 1 < end))
        return (struct line_end){length, length + 1 + (*found == '\r' && found[1] == '\n')};
    if (last)
        return (struct line_end){length, (size_t)(end - line)};
    reader->scanned = length;
    return (struct line_end){length, 0};
}

/* Moves to where a line starts, or to the subtask's next split if that lies beyond this one. */
static void move_to(struct line_reader *reader, uint64_t line_start)
{
    file_share *share = reader->share;
    uint64_t end = split_end(share->offset);

    reader->at_line = line_start < end || share->stride == 1;
    share->offset =
        reader->at_line ? line_start : end + (uint64_t)(share->stride - 1) * SPLIT_BYTES;
}

static int read_byte_order_mark(struct line_reader *reader, struct error *error)
{
    const struct buffer *bytes = &reader->bytes;

    if (fill(reader, 0, error) != 0)
        return -1;
    if (bytes->size >= 2 &&
        (memcmp(bytes->data, "\xff\xfe", 2) == 0 || memcmp(bytes->data, "\xfe\xff", 2) == 0)) {
        error_set(error, ERROR_INVALID, "\"%s\" is UTF-16, not UTF-8", reader->share->path.ptr);
        return error_hint(error, "Convert it with: iconv -f UTF-16 -t UTF-8");
    }
    reader->mark_size = bytes->size >= 3 && memcmp(bytes->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    move_to(reader, reader->mark_size == reader->share->size ? reader->mark_size : 0);
    return 0;
}

/* The line that holds the byte before the offset belongs to another split, or has been read. */
static int find_first_line(struct line_reader *reader, struct error *error)
{
    uint64_t from = reader->share->offset - 1, limit = split_end(reader->share->offset);
    struct line_end end = {0};

    if (reader->share->offset == 0)
        return read_byte_order_mark(reader, error);
    while (end.next == 0 && from + end.length < limit) {
        from += end.length;
        if (fill(reader, from, error) != 0)
            return -1;
        end = find_end(reader, from);
        reader->scanned = 0;
    }
    move_to(reader, from + (end.next > 0 ? end.next : end.length));
    reader->at_line &= end.next > 0;
    return 0;
}

int line_reader_read(struct line_reader *reader, skink_str *lines, size_t *count,
                     struct error *error)
{
    file_share *share = reader->share;
    size_t most = *count;

    *count = 0;
    if (!reader->at_line)
        return find_first_line(reader, error);
    while (*count < most && reader->at_line && !line_reader_is_done(reader)) {
        struct line_end end = find_end(reader, share->offset);

        if (end.length > LIMIT_RECORD_BYTES)
            return error_set(error, ERROR_LIMIT,
                             "the line at byte %llu of \"%s\" is longer than the limit of %zu MiB",
                             (unsigned long long)share->offset, share->path.ptr,
                             LIMIT_RECORD_BYTES / MIB);
        if (end.next == 0)
            return *count > 0 ? 0 : fill(reader, share->offset, error);
        lines[(*count)++] = (skink_str){(const char *)reader->bytes.data +
                                            (share->offset - reader->start) + reader->mark_size,
                                        end.length - reader->mark_size};
        reader->mark_size = 0;
        move_to(reader, share->offset + end.next);
    }
    return 0;
}
