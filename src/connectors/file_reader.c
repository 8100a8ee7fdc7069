#include "connectors/file_reader.h"

#include "base/limits.h"

enum { READ_BYTES = 128 << 10, SHORT_READ_BYTES = 4 << 10 };

/* Each reader of a CSV file reads all of it, so more would gain little for what they cost. */
enum { CSV_READERS_MOST = 4 };

uint32_t file_readers_most(const format_spec *format)
{
    return format->kind == FORMAT_MSGPACK ? 1
           : format->kind == FORMAT_CSV   ? CSV_READERS_MOST
                                          : UINT32_MAX;
}

int file_reader_open(struct file_reader *reader, struct fs *fs, file_share *share,
                     struct format_reader *format, struct error *error)
{
    *reader = (struct file_reader){share, format, .counts = true};
    return file_window_open(&reader->window, fs, share->path.ptr, share->size, error);
}

void file_reader_close(struct file_reader *reader)
{
    file_window_close(&reader->window);
    *reader = (struct file_reader){0};
}

bool file_reader_is_done(const struct file_reader *reader)
{
    if (reader->window.unpacker == NULL)
        return reader->share->offset >= reader->share->size;
    return reader->has_begun && reader->window.last &&
           reader->at == file_window_end(&reader->window);
}

static uint64_t split_end(uint64_t offset)
{
    return (offset / SPLIT_BYTES + 1) * SPLIT_BYTES;
}

static bool may_jump(const struct file_reader *reader)
{
    return reader->format->spec.kind != FORMAT_CSV && !reader->retraces;
}

/* The cutter has come to where an item starts, and no item of the share is left before that. */
static void arrive(struct file_reader *reader, uint64_t position)
{
    file_share *share = reader->share;

    while (share->stride > 1 && position >= split_end(share->offset))
        share->offset = split_end(share->offset) + (uint64_t)(share->stride - 1) * SPLIT_BYTES;
    if (position >= share->offset) {
        share->offset = position;
        reader->retraces = false;
    }
    reader->at = position;
    if (reader->counts) {
        share->anchor = position;
        share->passed = reader->format->cutter.passed;
    }
}

static void go_to_anchor(struct file_reader *reader)
{
    reader->counts = true;
    cutter_move(&reader->format->cutter, reader->share->passed);
    arrive(reader, reader->share->anchor);
}

void file_reader_retrace(struct file_reader *reader, skink_str item)
{
    const struct file_window *window = &reader->window;

    reader->share->offset = window->start + (size_t)(item.ptr - (const char *)window->bytes.data);
    reader->retraces = true;
    go_to_anchor(reader);
}

static int read_head(struct file_reader *reader, struct error *error)
{
    struct file_window *window = &reader->window;
    file_share *share = reader->share;
    enum head_status status;
    size_t size;

    if (file_window_fill(window, 0, window->bytes.size == 0 ? SHORT_READ_BYTES : READ_BYTES,
                         error) != 0)
        return -1;
    status =
        format_read_head(reader->format, file_window_from(window, 0), window->last, &size, error);
    if (status != HEAD_READ)
        return status == HEAD_BAD ? error_prefix(error, "cannot read \"%s\"", window->path) : 0;
    if (share->anchor <= size) {
        share->anchor = size;
        share->passed = reader->format->cutter.passed;
    }
    reader->has_begun = true;
    go_to_anchor(reader);
    return 0;
}

static int check_size(const struct file_reader *reader, uint64_t start, size_t size,
                      struct error *error)
{
    const char *unit = format_unit(&reader->format->spec);

    if (size <= LIMIT_RECORD_BYTES)
        return 0;
    error_set(error, ERROR_LIMIT,
              "the %s at byte %llu of \"%s\" is longer than the limit of %zu MiB", unit,
              (unsigned long long)start, reader->window.path, LIMIT_RECORD_BYTES / MIB);
    if (reader->format->cutter.progress.quoted)
        error_hint(error, "A quote in line %llu may lack its closing one.",
                   (unsigned long long)reader->format->cutter.passed + 1);
    return -1;
}

/* Before a jump, only the rest of the split's last line is needed. */
static int read_more(struct file_reader *reader, struct error *error)
{
    size_t kept = file_window_from(&reader->window, reader->at).len, wanted = READ_BYTES;
    uint64_t end = reader->at + kept, limit = split_end(reader->share->offset);

    if (reader->share->stride > 1 && may_jump(reader) && kept < SHORT_READ_BYTES &&
        end + wanted > limit)
        wanted = SHORT_READ_BYTES + (end < limit ? limit - end : 0);

    /* A CR at the end may be all that is left of a line that just fits. */
    if (check_size(reader, reader->at, kept - (kept > 0), error) != 0)
        return -1;
    return file_window_fill(&reader->window, reader->at, wanted, error);
}

/* Cuts the items that start before `limit`, and returns whether it has moved. */
static bool cut_until(struct file_reader *reader, uint64_t limit, struct cut *cut)
{
    size_t used = cutter_cut(&reader->format->cutter, file_window_from(&reader->window, reader->at),
                             limit - reader->at, reader->window.last, cut);

    if (used > 0)
        arrive(reader, reader->at + used);
    return used > 0;
}

int file_reader_read(struct file_reader *reader, struct cut *cut, struct error *error)
{
    const file_share *share = reader->share;
    const struct cut room = *cut;
    uint64_t start;

    cut->count = 0;
    if (!reader->has_begun)
        return read_head(reader, error);
    while (reader->at < share->offset && !file_reader_is_done(reader)) {
        struct cut others = room;

        /* The line that holds the byte before the offset is another's, or has been read. */
        if (may_jump(reader) && reader->at + 1 < share->offset) {
            reader->at = share->offset - 1;
            reader->counts = false;
            cutter_move(&reader->format->cutter, 0);
        }
        if (!cut_until(reader, share->offset, &others))
            return read_more(reader, error);
    }
    if (file_reader_is_done(reader))
        return 0;
    *cut = room;
    start = reader->at;
    if (!cut_until(reader, share->stride > 1 ? split_end(start) : UINT64_MAX, cut))
        return read_more(reader, error);
    return cut->count > 0 ? check_size(reader, start, cut->items[0].len, error) : 0;
}
