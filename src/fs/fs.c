/* What is the same on every file system. */
#include "fs/fs.h"

static char *parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    CHECK(slash != NULL);
    return xmemdup(path, slash == path ? 1 : (size_t)(slash - path));
}

/*
 * A folder is made only in one that is durable. So of a path that exists, only the last step can
 * have been left unsynced, by a call that failed or is still under way.
 */
static int make_local_folders(struct fs *fs, const char *path, struct error *error)
{
    char *parent = parent_of(path);
    struct fs_entry entry;
    struct error ignored;
    bool found = fs->ops->stat(fs, path, &entry, &ignored) == 0;
    int status = -1;

    if (!found && (strcmp(parent, path) == 0 || make_local_folders(fs, parent, error) == 0)) {
        if (fs->ops->make_folder(fs, path, error) == 0)
            status = fs->ops->sync_folder(fs, parent, error);
        else
            found = fs->ops->stat(fs, path, &entry, &ignored) == 0;
    }
    /* One that we may not read is not ours to sync. */
    if (found && !entry.is_folder)
        error_set(error, ERROR_EXISTS, "\"%s\" is a file, not a folder", path);
    else if (found && (fs->ops->sync_folder(fs, parent, error) == 0 || error->code == ERROR_DENIED))
        status = 0;
    free(parent);
    return status;
}

int fs_make_folders(struct fs *fs, const char *path, struct error *error)
{
    return fs_module_of(path) != NULL ? fs->ops->make_folder(fs, path, error)
                                      : make_local_folders(fs, path, error);
}

int fs_read_file(struct fs *fs, const char *path, size_t limit, struct buffer *out,
                 struct error *error)
{
    struct fs_entry entry;
    struct fs_file *file;
    int status;

    if (fs->ops->stat(fs, path, &entry, error) != 0)
        return -1;
    if (entry.size > limit)
        return error_set(error, ERROR_LIMIT, "\"%s\" has %llu bytes, and the limit is %zu", path,
                         (unsigned long long)entry.size, limit);
    file = fs->ops->open(fs, path, error);
    if (file == NULL)
        return -1;
    status = fs->ops->read(file, 0, entry.size, out, error);
    fs->ops->close(file);
    return status;
}

int fs_write_file(struct fs *fs, const char *path, skink_bytes bytes, struct error *error)
{
    char *parent = parent_of(path);
    struct fs_file *file = NULL;
    struct error ignored;
    int status = -1;

    if (fs_make_folders(fs, parent, error) == 0)
        file = fs->ops->create(fs, path, error);
    if (file != NULL) {
        if (fs->ops->write(file, bytes, error) == 0 && fs->ops->sync(file, error) == 0)
            status = fs->ops->sync_folder(fs, parent, error);
        fs->ops->close(file);
        if (status != 0)
            fs->ops->remove(fs, path, &ignored);
    }
    free(parent);
    return status;
}
