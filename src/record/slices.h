/* The memory that a value points to: its strings, bytes and lists, at any depth. */
#ifndef SKINK_RECORD_SLICES_H
#define SKINK_RECORD_SLICES_H

#include "record/record.h"
#include "record/scalar.h"

/* Enough for slices_move. */
size_t slices_size(const skink_type *type, const void *value);

/*
 * Copies the slices to `space`, points the value at the copies, and returns the end of what it
 * used. Each string gets a NUL after it.
 */
char *slices_move(const skink_type *type, void *value, char *space);

/*
 * The shortcut for most types: where their strings and bytes lie. It is empty for a flat type, and
 * for one that has a list or an optional slice and so needs the calls above.
 */
struct slice_offsets {
    const uint32_t *items;
    size_t count;
};

struct slice_offsets slices_locate(const skink_type *type, struct arena *arena);

#endif
