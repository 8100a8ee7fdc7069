#include "formats/cutter.h"

#include "base/scan.h"
#include "formats/msgpack.h"

struct ending {
    const char *item_end;
    const char *next; /* NULL if it takes more bytes to tell */
};

/* What follows the scan of a line that stopped at a CR, a LF or the end of the bytes. */
static ALWAYS_INLINE struct ending end_line(struct cutter_progress *progress, const char *item,
                                            const char *stop, const char *end, bool last)
{
    if (LIKELY(stop < end && (*stop == '\n' || stop + 1 < end)))
        return (struct ending){stop, stop + 1 + (*stop == '\r' && stop[1] == '\n')};
    progress->scanned = (size_t)(stop - item);
    return (struct ending){stop, last ? end : NULL};
}

static struct ending find_delimiter(struct cutter_progress *progress, skink_str delimiter,
                                    const char *item, const char *end, bool last)
{
    const char *from = item + progress->scanned;
    const char *stop = memmem(from, (size_t)(end - from), delimiter.ptr, delimiter.len);

    if (stop != NULL)
        return (struct ending){stop - (stop > item && stop[-1] == '\r' && str_is(delimiter, "\n")),
                               stop + delimiter.len};
    if ((size_t)(end - from) >= delimiter.len)
        progress->scanned = (size_t)(end - item) - (delimiter.len - 1);
    return (struct ending){end, last ? end : NULL};
}

/* A quote opens only at the start of a cell, so that one in 5" disks swallows no rows. */
static ALWAYS_INLINE bool starts_cell(const char *row, const char *quote, char separator)
{
    while (quote > row && quote[-1] == ' ')
        quote--;
    return quote == row || quote[-1] == separator;
}

static ALWAYS_INLINE struct ending find_row_end(struct cutter_progress *progress, char separator,
                                                const char *row, const char *end, bool last)
{
    const char *at = row + progress->scanned;

    for (; (at = scan_line_for(at, end, '"')) < end; at++) {
        if (*at != '"' && !progress->quoted)
            break;
        if (*at != '"') {
            progress->breaks += *at == '\r' || at[-1] != '\r';
        } else if (progress->quoted) {
            progress->quoted = false;
            progress->closed = (size_t)(at + 1 - row);
        } else {
            progress->quoted = at == row + progress->closed || starts_cell(row, at, separator);
        }
    }
    return end_line(progress, row, at, end, last);
}

static bool is_empty_quotes(skink_str line, size_t at)
{
    return line.len - at >= 2 && memcmp(line.ptr + at, "\"\"", 2) == 0 &&
           (line.len - at == 2 || line.ptr[at + 2] != '"');
}

static bool is_blank(const struct cutter *cutter, skink_str line)
{
    size_t cells = 1;

    for (size_t i = 0; i < line.len; i++) {
        if (cutter->kind == FORMAT_CSV && line.ptr[i] == cutter->separator)
            cells++;
        else if (cutter->needs_value && is_empty_quotes(line, i))
            i++;
        else if (line.ptr[i] != ' ' && line.ptr[i] != '\t')
            return false;
    }
    return cells != cutter->bare_width;
}

static ALWAYS_INLINE struct ending find_end(struct cutter *cutter, enum format_kind kind,
                                            const char *item, const char *end, bool last)
{
    struct cutter_progress *progress = &cutter->progress;
    const char *stop;

    if (kind == FORMAT_CSV)
        return find_row_end(progress, cutter->separator, item, end, last);
    if (kind == FORMAT_MSGPACK) {
        stop = item + progress->scanned;
        progress->owed += progress->scanned == 0 && progress->owed == 0;
        if (msgpack_pass(&stop, end, &progress->owed))
            return (struct ending){stop, stop};
        progress->scanned = (size_t)(stop - item);
        return (struct ending){end, last ? end : NULL};
    }
    if (cutter->delimiter.len > 0)
        return find_delimiter(progress, cutter->delimiter, item, end, last);
    stop = scan_line_for(item + progress->scanned, end, '\n');
    return end_line(progress, item, stop, end, last);
}

static ALWAYS_INLINE size_t cut_as(struct cutter *original, enum format_kind kind, skink_str bytes,
                                   size_t reach, bool last, struct cut *cut)
{
    /* A copy can stay in registers while the items are stored. */
    struct cutter cutter = *original;
    const char *at = bytes.ptr, *end = at + bytes.len;
    const char *limit = reach < bytes.len ? at + reach : end;
    struct cut made = {cut->items, cut->positions, 0};

    for (size_t most = cut->count; made.count < most && at < limit;) {
        struct ending ending = find_end(&cutter, kind, at, end, last);

        if (ending.next == NULL)
            break;
        made.items[made.count] = str_between(at, ending.item_end);
        made.positions[made.count] = cutter.passed + 1;
        made.count += kind == FORMAT_TEXT || kind == FORMAT_MSGPACK ||
                      (*at > '"' && *at != cutter.separator) ||
                      !is_blank(original, made.items[made.count]);
        cutter_move(&cutter, cutter.passed + 1 + cutter.progress.breaks);
        at = ending.next;
    }
    *original = cutter;
    *cut = made;
    return (size_t)(at - bytes.ptr);
}

size_t cutter_cut(struct cutter *cutter, skink_str bytes, size_t reach, bool last, struct cut *cut)
{
    if (bytes.len == 0)
        return cut->count = 0;
    if (cutter->kind == FORMAT_TEXT)
        return cut_as(cutter, FORMAT_TEXT, bytes, reach, last, cut);
    return cut_as(cutter, cutter->kind, bytes, reach, last, cut);
}
