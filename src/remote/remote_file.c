#include "remote/remote_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FETCH_BYTES_LEAST = 256 << 10, /* which cost less than a second request would */
    AHEAD_BYTES_MOST = 8 << 20,
    FETCH_BYTES_MOST = 64 << 20,
};

struct remote_file {
    struct fs_file file;
    struct remote_fs *store;
    char *path;
    struct remote_original original;

    struct buffer fetched;
    uint64_t fetched_at;

    int spool; /* or -1 */
    size_t spooled;
};

static struct fs_file *file_new(struct fs *fs, const char *path, struct remote_original original,
                                int spool)
{
    struct remote_file *self = NEW(struct remote_file);

    *self =
        (struct remote_file){{fs}, (struct remote_fs *)fs, xstrdup(path), original, .spool = spool};
    return &self->file;
}

struct fs_file *remote_open(struct fs *fs, const char *path, struct error *error)
{
    struct remote_original original;

    if (((struct remote_fs *)fs)->look_up(fs, path, &original, error) != 0)
        return NULL;
    return file_new(fs, path, original, -1);
}

static int fetch(struct remote_file *self, uint64_t offset, size_t size, struct error *error)
{
    size_t ahead = offset == self->fetched_at + self->fetched.size ? 2 * self->fetched.size : 0;

    ahead = MIN(MAX(ahead, FETCH_BYTES_LEAST), AHEAD_BYTES_MOST);
    size = size < ahead ? ahead : size < FETCH_BYTES_MOST ? size : FETCH_BYTES_MOST;
    size = size < self->original.size - offset ? size : self->original.size - offset;
    self->fetched_at = offset;
    if (self->store->fetch(self->file.fs, self->path, &self->original, offset, size, &self->fetched,
                           error) == 0) {
        if (self->fetched.size == size)
            return 0;
        error_set(error, ERROR_IO, "cannot read \"%s\": %zu bytes came instead of %zu", self->path,
                  self->fetched.size, size);
    }
    self->fetched.size = 0;
    return -1;
}

int remote_read(struct fs_file *file, uint64_t offset, size_t size, struct buffer *out,
                struct error *error)
{
    struct remote_file *self = (struct remote_file *)file;

    while (size > 0 && offset < self->original.size) {
        size_t skipped, some;

        if ((offset < self->fetched_at || offset >= self->fetched_at + self->fetched.size) &&
            fetch(self, offset, size, error) != 0)
            return -1;
        skipped = offset - self->fetched_at;
        some = size < self->fetched.size - skipped ? size : self->fetched.size - skipped;
        buffer_append(out, self->fetched.data + skipped, some);
        offset += some;
        size -= some;
    }
    return 0;
}

static int fail_to_spool(const struct remote_fs *store, const char *path, struct error *error)
{
    return error_system(error, errno, "cannot keep \"%s\" in \"%s\" until its upload", path,
                        store->settings->spool_folder.ptr);
}

struct fs_file *remote_create(struct fs *fs, const char *path, struct error *error)
{
    struct remote_fs *store = (struct remote_fs *)fs;
    struct remote_original original = {0};
    char *name;
    int spool;

    if (store->look_up(fs, path, &original, error) == 0)
        error_set(error, ERROR_EXISTS, "cannot create \"%s\": it exists", path);
    if (error->code != ERROR_NOT_FOUND)
        return NULL;
    name = xprintf("%s/skink-upload-XXXXXX", store->settings->spool_folder.ptr);
    spool = mkostemp(name, O_CLOEXEC);
    if (spool >= 0)
        unlink(name);
    else
        fail_to_spool(store, path, error);
    free(name);
    return spool >= 0 ? file_new(fs, path, original, spool) : NULL;
}

int remote_write(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    struct remote_file *self = (struct remote_file *)file;

    for (size_t done = 0; done < bytes.len;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(self->spool, bytes.ptr + done, bytes.len - done));

        if (written < 0)
            return fail_to_spool(self->store, self->path, error);
        done += (size_t)written;
    }
    self->spooled += bytes.len;
    return 0;
}

int remote_sync(struct fs_file *file, struct error *error)
{
    struct remote_file *self = (struct remote_file *)file;
    int status = self->store->upload(file->fs, self->path,
                                     &(struct spool){self->spool, self->spooled}, error);

    close(self->spool);
    self->spool = -1;
    return status;
}

void remote_close(struct fs_file *file)
{
    struct remote_file *self = (struct remote_file *)file;

    if (self->spool >= 0)
        close(self->spool);
    buffer_free(&self->fetched);
    free(self->path);
    free(self);
}

int remote_sync_folder(struct fs *fs, const char *path, struct error *error)
{
    (void)fs, (void)path, (void)error;
    return 0;
}
