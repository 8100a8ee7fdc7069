#include "admin/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/probe.h"
#include "config/secret.h"
#include "config/syntax.h"
#include "fs/fs.h"

enum { FOLDER_MODE = 0750, PUBLIC_MODE = 0644, PRIVATE_MODE = 0600, GROUP_MODE = 0640 };

json_t *agent_file(const char *path, skink_bytes contents, unsigned flags)
{
    return JSON_OBJECT_OF({"path", json_text(str_of(path))}, {"contents", json_base64(contents)},
                          {"flags", json_integer(flags)});
}

json_t *agent_file_from(const char *path, const char *source, unsigned flags, struct error *error)
{
    struct buffer contents = {0};
    json_t *file = NULL;

    if (fs_read_file(fs_local(), source, AGENT_FILE_BYTES_MAX, &contents, error) == 0)
        file = agent_file(path, buffer_bytes(&contents), flags);
    buffer_free(&contents);
    return file;
}

static int count_setting(void *arg, const char *key, const char *value, struct error *error)
{
    (void)key, (void)value, (void)error;
    ++*(int *)arg;
    return 0;
}

int agent_count_settings(const char *path, skink_bytes contents)
{
    int count = 0;
    struct syntax_reader reader = {.entry = count_setting, .arg = &count};
    struct error error;
    int status = strstr(strrchr(path, '/'), "flink-conf.yaml") != NULL
                     ? syntax_read_legacy(&reader, contents, &error)
                     : syntax_read_yaml(&reader, contents, &error);

    return status == 0 ? count : -1;
}

int agent_read_if_there(const char *path, struct buffer *contents, struct error *error)
{
    if (fs_read_file(fs_local(), path, AGENT_FILE_BYTES_MAX, contents, error) == 0)
        return 1;
    return error->code == ERROR_NOT_FOUND ? 0 : -1;
}

static int survey(const char *path, json_t *fingerprints, struct error *error)
{
    char fingerprint[SECRET_FINGERPRINT_BYTES];
    struct buffer contents = {0};
    int found = agent_read_if_there(path, &contents, error);

    secret_fingerprint(&contents, fingerprint);
    if (found > 0)
        json_object_set_new(fingerprints, path, json_string(fingerprint));
    buffer_free(&contents);
    return found < 0 ? -1 : 0;
}

static int give_to(const struct passwd *user, const char *path, struct error *error)
{
    if (user == NULL || lchown(path, user->pw_uid, user->pw_gid) == 0)
        return 0;
    return error_system(error, errno, "cannot give \"%s\" to user \"%s\"", path, user->pw_name);
}

/* One that is there already keeps its owner and its mode. */
static int make_folder(const char *path, const struct passwd *user, struct error *error)
{
    if (access(path, F_OK) == 0 || errno == EACCES)
        return 0;
    if (fs_make_folders(fs_local(), path, error) != 0)
        return -1;
    if (chmod(path, FOLDER_MODE) != 0)
        return error_system(error, errno, "cannot make folder \"%s\" private", path);
    return give_to(user, path, error);
}

/* Root acts on what the config says, so the daemons' user, who runs jobs, must not own it. */
static bool protect(int fd, int64_t flags, const struct passwd *user)
{
    if ((flags & FILE_PRIVATE) == 0)
        return fchmod(fd, PUBLIC_MODE) == 0;
    if (user != NULL && (flags & FILE_IS_CONFIG) != 0)
        return fchown(fd, (uid_t)-1, user->pw_gid) == 0 && fchmod(fd, GROUP_MODE) == 0;
    return (user == NULL || fchown(fd, user->pw_uid, user->pw_gid) == 0) &&
           fchmod(fd, PRIVATE_MODE) == 0;
}

/* After a crash the file is the old one or the new one, and never open to others meanwhile. */
static int write_file(const char *path, skink_bytes contents, int64_t flags,
                      const struct passwd *user, struct error *error)
{
    char *draft = xprintf("%s.XXXXXX", path), *copy = xstrdup(path);
    const char *folder = dirname(copy);
    int status = fs_make_folders(fs_local(), folder, error);
    int fd = status == 0 ? mkostemp(draft, O_CLOEXEC) : -1;

    if (status == 0 && (fd < 0 || write(fd, contents.ptr, contents.len) != (ssize_t)contents.len ||
                        !protect(fd, flags, user) || fsync(fd) != 0 || rename(draft, path) != 0))
        status = error_system(error, errno, "cannot write \"%s\"", path);
    if (fd >= 0 && status != 0)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    if (status == 0)
        status = fs_local()->ops->sync_folder(fs_local(), folder, error);
    free(draft);
    free(copy);
    return status;
}

static bool may_replace(const json_t *file, const struct buffer *present)
{
    int64_t flags = json_integer_at(file, "flags");
    char fingerprint[SECRET_FINGERPRINT_BYTES];

    secret_fingerprint(present, fingerprint);
    return (flags & FILE_REPLACE) != 0 ||
           strcmp(fingerprint, json_text_at(file, "replaces")) == 0 ||
           ((flags & FILE_IS_CONFIG) != 0 &&
            agent_count_settings(json_text_at(file, "path"), buffer_bytes(present)) == 0);
}

static bool is_same_text(const struct buffer *one, const struct buffer *other)
{
    char fingerprints[2][SECRET_FINGERPRINT_BYTES];

    secret_fingerprint(one, fingerprints[0]);
    secret_fingerprint(other, fingerprints[1]);
    return strcmp(fingerprints[0], fingerprints[1]) == 0;
}

static int install(const json_t *file, const struct passwd *user, json_t *reply,
                   struct error *error)
{
    const char *path = json_text_at(file, "path");
    int64_t flags = json_integer_at(file, "flags");
    struct buffer wanted = {0}, present = {0};
    int found = agent_read_if_there(path, &present, error), status = 0;

    if (found < 0) {
        status = -1;
    } else if (!json_base64_decode(json_object_get(file, "contents"), &wanted)) {
        status = error_set(error, ERROR_INVALID, "the request has no contents for \"%s\"", path);
    } else if (found && is_same_text(&wanted, &present)) {
        status = (flags & (FILE_PRIVATE | FILE_IS_CONFIG)) == FILE_PRIVATE
                     ? give_to(user, path, error)
                     : 0;
    } else if (found && !may_replace(file, &present)) {
        json_array_append(json_object_get(reply, "kept"), json_object_get(file, "path"));
    } else {
        status = write_file(path, buffer_bytes(&wanted), flags, user, error);
        json_array_append(json_object_get(reply, "written"), json_object_get(file, "path"));
    }
    buffer_free(&wanted);
    buffer_free(&present);
    return status;
}

static const char *path_in(const json_t *item)
{
    return json_is_string(item) ? json_string_value(item) : "";
}

static int act(const json_t *request, const struct passwd *user, json_t *reply, struct error *error)
{
    const json_t *item;
    size_t i;

    json_array_foreach (json_object_get(request, "survey"), i, item)
        if (survey(path_in(item), json_object_get(reply, "fingerprints"), error) != 0)
            return -1;
    json_array_foreach (json_object_get(request, "folders"), i, item)
        if (make_folder(path_in(item), user, error) != 0)
            return -1;
    json_array_foreach (json_object_get(request, "files"), i, item)
        if (install(item, user, reply, error) != 0)
            return -1;
    json_array_foreach (json_object_get(request, "remove"), i, item)
        if (unlink(path_in(item)) != 0 && errno != ENOENT)
            return error_system(error, errno, "cannot remove \"%s\"", path_in(item));
    item = json_object_get(request, "probe");
    return item != NULL ? probe_run(item, user, json_object_get(reply, "problems"), error) : 0;
}

static int serve(const json_t *request, json_t *reply, struct error *error)
{
    const char *name = json_text_at(request, "user");
    const struct passwd *user;

    if (strcmp(json_text_at(request, "version"), PACKAGE_STRING) != 0) {
        error_set(error, ERROR_INVALID, "it has " PACKAGE_STRING ", and not %s",
                  json_text_at(request, "version"));
        return error_hint(error, "Install the same version on every host.");
    }
    user = name[0] != '\0' ? getpwnam(name) : NULL;
    if (name[0] != '\0' && user == NULL)
        return error_set(error, ERROR_NOT_FOUND, "there is no user \"%s\"", name);
    return act(request, user, reply, error);
}

int agent_main(void)
{
    json_t *request = json_loadf(stdin, 0, NULL);
    json_t *reply = JSON_OBJECT_OF({"fingerprints", json_object()}, {"written", json_array()},
                                   {"kept", json_array()}, {"problems", json_array()});
    struct error error;
    int status;

    umask(S_IWGRP | S_IWOTH); /* the daemons' user must get through the folders that root makes */
    status = serve(request, reply, &error);
    if (status != 0) {
        json_object_set_new(reply, "error", json_text(str_of(error.message)));
        json_object_set_new(reply, "hint", json_text(str_of(error.hint)));
    }
    putchar('\n');
    json_dumpf(reply, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(reply);
    json_decref(request);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
