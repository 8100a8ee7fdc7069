#include "config/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "fs/fs.h"

#define RANDOM_PART "XXXXXX"

enum { TRIES_MAX = 8 };

static void remove_tree(const char *path)
{
    struct error error;

    if (fs_local()->ops->remove(fs_local(), path, &error) != 0)
        log_warn("%s", error.message);
}

/* Returns the lock, or -1 if the folder is gone, in use or another user's. */
static int claim(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return -1;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
        status.st_uid == geteuid() && status.st_nlink > 0)
        return fd;
    close(fd);
    return -1;
}

static void sweep(const char *parent, const char *prefix)
{
    DIR *listing = opendir(parent);
    const struct dirent *entry;

    if (listing == NULL)
        return;
    while ((entry = readdir(listing)) != NULL) {
        struct scratch stale;

        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            strlen(entry->d_name) != strlen(prefix) + strlen(RANDOM_PART))
            continue;
        stale.path = xprintf("%s/%s", parent, entry->d_name);
        stale.lock = claim(stale.path);
        if (stale.lock >= 0)
            scratch_remove(&stale);
        free(stale.path);
    }
    closedir(listing);
}

/* Another process's sweep may take the folder before it is locked. */
static int make_locked(struct scratch *scratch, const char *parent, const char *prefix)
{
    for (int tries = 0; tries < TRIES_MAX; tries++) {
        char *path = xprintf("%s/%s" RANDOM_PART, parent, prefix);
        int number = mkdtemp(path) != NULL ? 0 : errno;
        int lock = number == 0 ? claim(path) : -1;

        if (lock >= 0) {
            *scratch = (struct scratch){path, lock};
            return 0;
        }
        if (number == 0)
            rmdir(path);
        free(path);
        if (number != 0)
            return number;
    }
    return ENOLCK;
}

/* On a network file system, the lock on a folder holds for one machine only. */
static char *name_prefix(void)
{
    struct utsname machine;

    uname(&machine);
    return xprintf("skink-scratch-%s-", machine.nodename);
}

void scratch_sweep(const char *parent)
{
    char *prefix = name_prefix();

    sweep(parent, prefix);
    free(prefix);
}

int scratch_make(struct scratch *scratch, const char *parent, struct error *error)
{
    char *prefix;
    int number;

    if (fs_make_folders(fs_local(), parent, error) != 0)
        return -1;
    prefix = name_prefix();
    sweep(parent, prefix);
    number = make_locked(scratch, parent, prefix);
    free(prefix);
    return number == 0 ? 0 : error_system(error, number, "cannot make a folder in \"%s\"", parent);
}

void scratch_remove(struct scratch *scratch)
{
    if (scratch->path == NULL)
        return;
    remove_tree(scratch->path);
    close(scratch->lock);
    free(scratch->path);
    *scratch = (struct scratch){0};
}
