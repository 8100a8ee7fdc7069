/*
 * The files of a store that takes a file whole, and gives out ranges. Reading in order fetches ever
 * larger ranges ahead. Writing goes to a local file without a name, which the sync uploads, so that
 * no task waits for the network and any upload can be repeated.
 */
#ifndef SKINK_REMOTE_REMOTE_FILE_H
#define SKINK_REMOTE_REMOTE_FILE_H

#include "fs/router.h"
#include "remote/http.h"

enum { REMOTE_VERSION_BYTES = 128 };

/* What a file was when it was opened. */
struct remote_original {
    uint64_t size;
    char version[REMOTE_VERSION_BYTES]; /* for the store */
};

/* A store's own struct begins with this one. */
struct remote_fs {
    struct fs fs;
    const fs_settings *settings;

    /* Of a file. Anything else is ERROR_NOT_FOUND. */
    int (*look_up)(struct fs *fs, const char *path, struct remote_original *original,
                   struct error *error);

    /* Replaces what `out` holds. The range lies within the original. */
    int (*fetch)(struct fs *fs, const char *path, const struct remote_original *original,
                 uint64_t offset, size_t size, struct buffer *out, struct error *error);

    int (*upload)(struct fs *fs, const char *path, const struct spool *spool, struct error *error);
};

struct fs_file *remote_open(struct fs *fs, const char *path, struct error *error);
struct fs_file *remote_create(struct fs *fs, const char *path, struct error *error);
int remote_read(struct fs_file *file, uint64_t offset, size_t size, struct buffer *out,
                struct error *error);
int remote_write(struct fs_file *file, skink_bytes bytes, struct error *error);
int remote_sync(struct fs_file *file, struct error *error);
void remote_close(struct fs_file *file);
int remote_sync_folder(struct fs *fs, const char *path, struct error *error);

/* For a store's struct fs_ops. */
#define REMOTE_FILE_OPS                                                                       \
    .open = remote_open, .create = remote_create, .read = remote_read, .write = remote_write, \
    .sync = remote_sync, .close = remote_close, .sync_folder = remote_sync_folder

#endif
