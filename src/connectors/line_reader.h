/* The lines of one share of a file. A line ends at LF, CRLF, a lone CR, or the end of the file. */
#ifndef SKINK_CONNECTORS_LINE_READER_H
#define SKINK_CONNECTORS_LINE_READER_H

#include "connectors/file_splits.h"

/* All zeroes is a closed reader. */
struct line_reader {
    file_share *share; /* its offset follows the lines that have been returned */
    struct fs_file *file;
    struct buffer bytes; /* of the file, from `start` */
    uint64_t start;
    bool at_line;     /* the share's offset is known to be the start of a line */
    bool has_cr;      /* somewhere in the bytes that have not been scanned */
    size_t mark_size; /* of a byte order mark that the next line begins with */
    size_t scanned;   /* of the current line, without finding its end */
};

int line_reader_open(struct line_reader *reader, struct fs *fs, file_share *share,
                     struct error *error);
void line_reader_close(struct line_reader *reader);

/* Gives up to *count lines, perhaps none. They point into reader->bytes until the next call. */
int line_reader_read(struct line_reader *reader, skink_str *lines, size_t *count,
                     struct error *error);

static inline bool line_reader_is_done(const struct line_reader *reader)
{
    return reader->share->offset >= reader->share->size;
}

#endif
