/* A moving stretch of a file's bytes, unpacked if its name says so. */
#ifndef SKINK_CONNECTORS_FILE_WINDOW_H
#define SKINK_CONNECTORS_FILE_WINDOW_H

#include "formats/compression.h"
#include "fs/fs.h"

/* All zeroes is closed. */
struct file_window {
    const char *path;
    uint64_t size; /* of the file; it is read no further */
    struct fs_file *file;

    struct buffer bytes;
    uint64_t start;
    bool last; /* nothing follows the bytes */

    struct unpacker *unpacker; /* or NULL */
    struct buffer packed;
    skink_bytes unused; /* of that */
    uint64_t packed_end;
};

int file_window_open(struct file_window *window, struct fs *fs, const char *path, uint64_t size,
                     struct error *error);
void file_window_close(struct file_window *window);

/*
 * Drops what is before `from`, and reads about `wanted` more bytes. A compressed file only moves
 * forward, and takes as many calls as it needs to get there.
 */
int file_window_fill(struct file_window *window, uint64_t from, size_t wanted, struct error *error);

static inline uint64_t file_window_end(const struct file_window *window)
{
    return window->start + window->bytes.size;
}

/* Empty unless the window holds that position. */
static inline skink_str file_window_from(const struct file_window *window, uint64_t position)
{
    if (position < window->start || position >= file_window_end(window))
        return (skink_str){0};
    return (skink_str){(const char *)window->bytes.data + (position - window->start),
                       file_window_end(window) - position};
}

#endif
