#include "config/places.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "fs/fs.h"

char *places_executable(struct error *error)
{
    char *path = realpath("/proc/self/exe", NULL);

    if (path == NULL)
        error_system(error, errno, "cannot find this program through \"/proc/self/exe\"");
    return path;
}

char *places_installed(const char *relative, struct error *error)
{
    char *program = places_executable(error);
    char *path;

    if (program == NULL)
        return NULL;
    path = xprintf("%s/%s", dirname(dirname(program)), relative);
    free(program);
    return path;
}

char *places_conf_folder(struct error *error)
{
    char *bin = places_installed("bin", error);
    bool as_configured;

    if (bin == NULL)
        return NULL;
    /* A package's /usr goes with /etc; a tree that was moved takes its etc along. */
    as_configured = strcmp(bin, SKINK_BINDIR) == 0;
    free(bin);
    return as_configured ? xstrdup(SKINK_CONFDIR) : places_installed("etc/skink", error);
}

char *places_conf_folder_in_use(struct error *error)
{
    const char *named = getenv("SKINK_CONF_DIR");

    return str_of(named).len > 0 ? fs_path_of(named, error) : places_conf_folder(error);
}

/* flink-conf.yaml comes first, so that it can be dropped beside the installed sample. */
char *places_config_file(const char *folder, bool *is_legacy)
{
    char *path = xprintf("%s/flink-conf.yaml", folder);
    struct stat status;

    *is_legacy = lstat(path, &status) == 0 || errno != ENOENT;
    if (*is_legacy)
        return path;
    free(path);
    return xprintf("%s/config.yaml", folder);
}

static bool is_own_folder(const char *path)
{
    struct stat status;

    return path != NULL && path[0] == '/' && stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid();
}

static char *choose_state_folder(void)
{
    const char *state_home = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    if (state_home != NULL && state_home[0] == '/')
        return xprintf("%s/skink", state_home);
    if (is_own_folder(home))
        return xprintf("%s/.local/state/skink", home);
    return xprintf("/tmp/skink-%u", geteuid());
}

static int make_private(const char *folder, struct error *error)
{
    char *parent = xstrdup(folder);
    int made = fs_make_folders(fs_local(), dirname(parent), error);
    struct stat status;

    free(parent);
    if (made != 0)
        return -1;
    if ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) || lstat(folder, &status) != 0)
        return error_system(error, errno, "cannot make state folder \"%s\"", folder);
    /* Somebody else may have taken the name, and filled it with a secret that they know. */
    if (status.st_uid != geteuid())
        return error_set(error, ERROR_DENIED, "state folder \"%s\" belongs to another user",
                         folder);
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && chmod(folder, S_IRWXU) != 0)
        return error_system(error, errno, "cannot make state folder \"%s\" private", folder);
    return 0;
}

char *places_state(const char *name, struct error *error)
{
    char *folder = choose_state_folder();
    char *path = NULL;

    if (make_private(folder, error) == 0)
        path = xprintf("%s/%s", folder, name);
    else
        error_hint(error, "Set XDG_STATE_HOME to a folder of your own.");
    free(folder);
    return path;
}
