/*
 * The items of one share of a file. Between its splits lie those of other subtasks. Where a line
 * end always ends an item, the reader jumps over them. In CSV one may stand inside quotes, which
 * only the bytes before it can tell, so the reader cuts those splits too and throws the items away.
 *
 * After a jump the lines are no longer counted. If one's number is needed, the reader goes back to
 * where they last were, and comes forward in the same way as for CSV.
 */
#ifndef SKINK_CONNECTORS_FILE_READER_H
#define SKINK_CONNECTORS_FILE_READER_H

#include "connectors/file_splits.h"
#include "connectors/file_window.h"
#include "formats/format.h"

/* All zeroes is a closed reader. */
struct file_reader {
    file_share *share; /* follows the items that have been returned */
    struct format_reader *format;
    struct file_window window;
    uint64_t at;    /* where the cutter is; before the share's offset between two splits */
    bool has_begun; /* the file's head has been read */
    bool counts;    /* the positions of its items are right */
    bool retraces;
};

/* How many subtasks may share one file of that format. */
uint32_t file_readers_most(const format_spec *format);

int file_reader_open(struct file_reader *reader, struct fs *fs, file_share *share,
                     struct format_reader *format, struct error *error);
void file_reader_close(struct file_reader *reader);

/* Does a little work, and may give no item. They lie in the window until the next call. */
int file_reader_read(struct file_reader *reader, struct cut *cut, struct error *error);

/* Takes back an item of the last read and those after it, to give them again with positions. */
void file_reader_retrace(struct file_reader *reader, skink_str item);

bool file_reader_is_done(const struct file_reader *reader);

#endif
