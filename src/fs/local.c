/* The local file system, and whatever is mounted in it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/fs.h"

enum { REMOVE_DESCRIPTORS = 16 };

struct local_file {
    struct fs_file file;
    int fd;
    char *path;
};

static struct local_file *self_of(struct fs_file *file)
{
    return CONTAINER_OF(file, struct local_file, file);
}

static struct fs_file *open_as(struct fs *fs, const char *path, int flags, const char *verb,
                               struct error *error)
{
    int fd = open(path, flags | O_CLOEXEC, 0666);
    struct local_file *self;

    if (fd < 0) {
        error_system(error, errno, "cannot %s \"%s\"", verb, path);
        return NULL;
    }
    self = NEW(struct local_file);
    *self = (struct local_file){{fs}, fd, xstrdup(path)};
    return &self->file;
}

static struct fs_file *open_file(struct fs *fs, const char *path, struct error *error)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    return open_as(fs, path, O_RDONLY | O_NONBLOCK, "read", error);
}

static struct fs_file *create_file(struct fs *fs, const char *path, struct error *error)
{
    return open_as(fs, path, O_WRONLY | O_CREAT | O_EXCL, "create", error);
}

static int read_file(struct fs_file *file, uint64_t offset, size_t size, struct buffer *out,
                     struct error *error)
{
    while (size > 0) {
        ssize_t got = pread(self_of(file)->fd, buffer_reserve(out, size), size, (off_t)offset);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_system(error, errno, "cannot read \"%s\"", self_of(file)->path);
        if (got > 0) {
            out->size += (size_t)got;
            offset += (uint64_t)got;
            size -= (size_t)got;
        }
    }
    return 0;
}

static int write_file(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    while (bytes.len > 0) {
        ssize_t put = write(self_of(file)->fd, bytes.ptr, bytes.len);

        if (put < 0 && errno != EINTR)
            return error_system(error, errno, "cannot write \"%s\"", self_of(file)->path);
        if (put > 0)
            bytes = (skink_bytes){bytes.ptr + put, bytes.len - (size_t)put};
    }
    return 0;
}

static int sync_file(struct fs_file *file, struct error *error)
{
    if (fsync(self_of(file)->fd) != 0)
        return error_system(error, errno, "cannot sync \"%s\"", self_of(file)->path);
    return 0;
}

static void close_file(struct fs_file *file)
{
    close(self_of(file)->fd);
    free(self_of(file)->path);
    free(self_of(file));
}

static struct fs_entry entry_of(const char *name, const struct stat *status)
{
    return (struct fs_entry){.name = name,
                             .is_folder = S_ISDIR(status->st_mode),
                             .size = (uint64_t)status->st_size,
                             .is_special = !S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode)};
}

static int stat_path(struct fs *fs, const char *path, struct fs_entry *entry, struct error *error)
{
    struct stat status;

    (void)fs;
    if (stat(path, &status) != 0)
        return error_system(error, errno, "cannot read \"%s\"", path);
    *entry = entry_of(NULL, &status);
    return 0;
}

static int list_folder(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                       struct error *error)
{
    DIR *folder = opendir(path);
    struct dirent *item;
    int result = 0;

    (void)fs;
    if (folder == NULL)
        return error_system(error, errno, "cannot list \"%s\"", path);
    while (errno = 0, (item = readdir(folder)) != NULL) {
        struct stat status;
        struct fs_entry entry;

        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0)
            continue;
        /* A link to nothing is listed as itself. What has just been removed is left out. */
        if (fstatat(dirfd(folder), item->d_name, &status, 0) != 0 &&
            fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            if (errno == ENOENT)
                continue;
            break;
        }
        entry = entry_of(item->d_name, &status);
        visit(arg, &entry);
    }
    if (errno != 0)
        result = error_system(error, errno, "cannot list \"%s\"", path);
    closedir(folder);
    return result;
}

static int make_folder(struct fs *fs, const char *path, struct error *error)
{
    (void)fs;
    if (mkdir(path, 0777) != 0)
        return error_system(error, errno, "cannot create the folder \"%s\"", path);
    return 0;
}

static int sync_folder(struct fs *fs, const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), status = 0;

    (void)fs;
    /* EINVAL is the answer of a file system whose folders have nothing to sync. */
    if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL))
        status = error_system(error, errno, "cannot sync the folder \"%s\"", path);
    if (fd >= 0)
        close(fd);
    return status;
}

static int rename_file(struct fs *fs, const char *from, const char *to, struct error *error)
{
    (void)fs;
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    /* NFS lacks that flag. A link does not replace either. */
    if (errno == EINVAL && link(from, to) == 0 && (unlink(from) == 0 || errno == ENOENT))
        return 0;
    return error_system(error, errno, "cannot rename \"%s\" to \"%s\"", from, to);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

static int remove_tree(struct fs *fs, const char *path, struct error *error)
{
    (void)fs;
    if (nftw(path, remove_one, REMOVE_DESCRIPTORS, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return error_system(error, errno, "cannot remove \"%s\"", path);
    return 0;
}

struct fs *fs_local(void)
{
    static const struct fs_ops ops = {
        .open = open_file,
        .create = create_file,
        .read = read_file,
        .write = write_file,
        .sync = sync_file,
        .close = close_file,
        .stat = stat_path,
        .list = list_folder,
        .make_folder = make_folder,
        .sync_folder = sync_folder,
        .rename = rename_file,
        .remove = remove_tree,
    };
    static const struct fs local = {&ops};

    return (struct fs *)&local;
}
