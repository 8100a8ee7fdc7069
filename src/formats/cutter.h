/* Cuts a stream into items. It looks at each byte once, however the bytes arrive. */
#ifndef SKINK_FORMATS_CUTTER_H
#define SKINK_FORMATS_CUTTER_H

#include "base/str.h"

/* These values are stored. */
enum format_kind { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_MSGPACK };

/*
 * A line ends at LF, CRLF, a lone CR, or the end of the stream; a row of CSV only outside quotes.
 * Blank lines and rows are no items, except in text.
 */
struct cutter {
    enum format_kind kind;
    skink_str delimiter; /* if set, lines end there instead; a LF takes a CR before it along */
    char separator;      /* of CSV */
    bool needs_value;    /* a row of nothing but "" cannot be a record, and is blank too */
    size_t bare_width;   /* a row of this many empty cells is an item, though it is blank */

    uint64_t passed; /* lines or msgpack values before the next item */

    /* How far it has got with an item whose end has yet to arrive. */
    struct cutter_progress {
        size_t scanned;
        size_t closed; /* just after the latest closing quote */
        bool quoted;
        uint64_t breaks; /* of lines, inside quotes */
        uint64_t owed;   /* values that open msgpack arrays and maps still lack */
    } progress;
};

struct cut {
    skink_str *items;    /* without their line ends */
    uint64_t *positions; /* the line on which each starts, or its number, from 1 */
    size_t count;        /* on the way in, the most */
};

/*
 * Cuts the whole items that start among the first `reach` bytes, and returns where the next starts.
 * The next call's bytes begin there. `last` says that the stream ends with these.
 */
size_t cutter_cut(struct cutter *cutter, skink_str bytes, size_t reach, bool last, struct cut *cut);

/* For bytes from another place, which has that many lines or values before it. */
static inline void cutter_move(struct cutter *cutter, uint64_t passed)
{
    cutter->passed = passed;
    cutter->progress = (struct cutter_progress){0};
}

#endif
