/* From what a user wrote to a path. */
#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "fs/fs.h"

/* Hadoop's and Presto's names for S3 are found in Flink's configurations. */
static const struct scheme {
    const char *prefix, *module;
} schemes[] = {{"s3://", "s3"},
               {"s3a://", "s3"},
               {"s3p://", "s3"},
               {"hdfs://", "hadoop"},
               {"webhdfs://", "hadoop"}};

const char *fs_module_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(path, schemes[i].prefix, strlen(schemes[i].prefix)) == 0)
            return schemes[i].module;
    return NULL;
}

size_t fs_root_length(const char *path)
{
    size_t authority = fs_module_of(path) != NULL ? strcspn(path, ":") + strlen("://") : 0;

    return authority > 0 ? authority + strcspn(path + authority, "/") : 0;
}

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
        error_set(error, ERROR_INVALID,
                  fs_module_of(location) != NULL ? "\"%s\" is not on this machine"
                                                 : "no file system for the scheme of \"%s\"",
                  location);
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

char *fs_location_of(const char *location, struct error *error)
{
    size_t root = fs_root_length(location);
    char *path;

    if (root == 0) {
        path = fs_path_of(location, error);
        if (path == NULL && strstr(location, "://") != NULL &&
            strncasecmp(location, "file:", strlen("file:")) != 0)
            error_hint(error, "Use a path, or a URI of file, s3 or hdfs.");
        return path;
    }
    if (memchr(location, '@', root) != NULL) {
        error_set(error, ERROR_INVALID,
                  "a URI that holds credentials would show them in every log");
        error_hint(error, "Give them in the configuration or the environment.");
        return NULL;
    }
    path = xstrdup(location);
    for (char *at = path; *at != ':'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (strcmp(tidied(path + root), "/") == 0)
        path[root] = '\0';
    if (strstr(path + root, "/../") == NULL &&
        (strlen(path) < 3 || strcmp(path + strlen(path) - 3, "/..") != 0))
        return path;
    error_set(error, ERROR_INVALID, "\"%s\" has a step \"..\", which only a local path may",
              location);
    free(path);
    return NULL;
}
