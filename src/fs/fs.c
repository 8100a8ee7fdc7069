/* What is the same on every file system. */
#include "fs/fs.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

/* Drops repeated and trailing slashes and "." steps, in place. ".." may cross a link, and stays. */
static char *tidied(char *path)
{
    char *to = path;

    for (const char *from = path; *from != '\0'; from++) {
        bool after_slash = to > path && to[-1] == '/';

        if (!after_slash || (*from != '/' && (*from != '.' || (from[1] != '/' && from[1] != '\0'))))
            *to++ = *from;
    }
    if (to > path + 1 && to[-1] == '/')
        to--;
    *to = '\0';
    return path;
}

char *fs_path_of(const char *location, struct error *error)
{
    size_t scheme = strcspn(location, ":/");
    char *folder, *path;

    if (location[0] == '\0') {
        error_set(error, ERROR_INVALID, "the path is empty");
        return NULL;
    }
    if (strncasecmp(location, "file:/", strlen("file:/")) == 0) {
        const char *rest = location + strlen("file:");

        if (rest[1] != '/' || rest[2] == '/')
            return tidied(xstrdup(rest));
        error_set(error, ERROR_INVALID, "\"%s\" names a host, which a file: URI cannot", location);
        error_hint(error, "An absolute path takes three slashes, as in file:///data.");
        return NULL;
    }
    if (strncmp(location + scheme, "://", strlen("://")) == 0) {
        error_set(error, ERROR_INVALID, "no file system for the scheme of \"%s\"", location);
        error_hint(error, "Use a path or a file:// URI.");
        return NULL;
    }
    if (location[0] == '/')
        return tidied(xstrdup(location));
    folder = get_current_dir_name();
    if (folder == NULL) {
        error_system(error, errno, "cannot resolve \"%s\" in the current folder", location);
        return NULL;
    }
    path = xprintf("%s/%s", folder, location);
    free(folder);
    return tidied(path);
}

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
int fs_make_folders(struct fs *fs, const char *path, struct error *error)
{
    char *parent = parent_of(path);
    struct fs_entry entry;
    struct error ignored;
    bool found = fs->ops->stat(fs, path, &entry, &ignored) == 0;
    int status = -1;

    if (!found && (strcmp(parent, path) == 0 || fs_make_folders(fs, parent, error) == 0)) {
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
