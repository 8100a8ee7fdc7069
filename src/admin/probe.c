#include "admin/probe.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <netinet/in.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config/file_systems.h"
#include "config/places.h"
#include "config/secret.h"
#include "drill/port.h"
#include "drill/process.h"
#include "drill/site.h"
#include "fs/fs.h"
#include "net/address.h"

enum { CONNECT_TRIES = 3, FIND_TIMEOUT_MS = 60000 };

static void complain(json_t *problems, const char *check, json_t *text)
{
    json_array_append_new(problems, JSON_OBJECT_OF({"check", json_string(check)}, {"text", text}));
}

json_t *probe_settings(const struct config *config)
{
    static const char *const keys[] = {"high-availability.zookeeper.quorum",
                                       "high-availability.zookeeper.path.root",
                                       "high-availability.cluster-id",
                                       "high-availability.storageDir",
                                       "security.secret-file",
                                       "rest.token-file"};
    json_t *settings = json_object();

    json_object_set_new(settings, "high-availability.type",
                        json_string(config->ha_type == CONFIG_HA_NONE ? "none" : "zookeeper"));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set_new(settings, keys[i], json_text(str_of(config_text(config, keys[i]))));
    return settings;
}

static void check_settings(const struct config *config, json_t *wanted, json_t *problems)
{
    json_t *own = probe_settings(config), *value;
    struct cluster_keys keys;
    struct error error;
    const char *key;

    if (json_equal(own, wanted) && secret_load_keys(config, &keys, &error) != 0)
        complain(problems, "settings", json_text(str_of(error.message)));
    json_object_foreach (own, key, value)
        if (!json_equal(value, json_object_get(wanted, key)))
            complain(problems, "settings",
                     json_printf("its config has \"%s\" for %s, and not \"%s\"",
                                 json_string_value(value), key, json_text_at(wanted, key)));
    json_decref(own);
}

static int try_to_bind(uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), number = 0;

    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        number = errno;
    close(fd);
    return number;
}

/* The drill's script knows whose a port is. */
static bool is_held_by(const char *role, uint16_t port)
{
    char *script = places_installed(SITE_SCRIPT_PATH, &(struct error){0});
    char *number = xprintf("%u", port);
    struct process process = {0};
    bool is_held =
        script != NULL &&
        process_start(&process,
                      &(struct process_spec){.words = WORDS("sh", script, "find", role, number)},
                      &(struct error){0}) == 0 &&
        process_wait(&process, FIND_TIMEOUT_MS) && process.status == 0;

    process_kill(&process);
    free(number);
    free(script);
    return is_held;
}

static void check_port(const json_t *item, json_t *problems)
{
    const char *role = json_text_at(item, "role");
    uint16_t port = (uint16_t)json_integer_at(item, "port");
    int number = try_to_bind(port);

    if (number == EADDRINUSE && !is_held_by(role, port))
        complain(problems, "ports",
                 json_printf("port %u is taken, and not by a %s; \"ss -ltnp\" there shows by whom",
                             port, role));
    else if (number != 0 && number != EADDRINUSE)
        complain(problems, "ports",
                 json_printf("cannot listen on port %u: %s", port, strerror(number)));
}

static void check_connection(const char *address, json_t *problems)
{
    uint16_t port = 0;
    char *host = address_split(address, &port, &(struct error){0});
    int fd = -1;

    for (int i = 0; host != NULL && fd < 0 && i < CONNECT_TRIES; i++)
        fd = port_connect(host, port);
    if (fd >= 0)
        close(fd);
    else
        complain(problems, "connect", json_printf("cannot reach ZooKeeper at %s", address));
    free(host);
}

/* Unlike fs_write_file it makes no folder: one that is missing is a finding. */
static int make_mark(struct fs *fs, const char *path, struct error *error)
{
    struct fs_file *file = fs->ops->create(fs, path, error);
    int status = file != NULL ? fs->ops->write(file, bytes_of("\n", 1), error) : -1;

    if (status == 0)
        status = fs->ops->sync(file, error);
    if (file != NULL)
        fs->ops->close(file);
    return status;
}

/* Writing comes first: that also makes an NFS client look at the folder afresh. */
static int find_mark(struct fs *fs, const char *path, struct error *error)
{
    char *draft = xprintf("%s-%08x", path, arc4random()), *renamed = xprintf("%s.done", draft);
    char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    int status = make_mark(fs, draft, error);

    if (status == 0)
        status = fs->ops->rename(fs, draft, renamed, error);
    if (status != 0 && error->code != ERROR_NOT_FOUND)
        error_prefix(error, "folder \"%s\" is not writable", folder);
    else if (status != 0 || fs->ops->stat(fs, path, &(struct fs_entry){0}, error) != 0)
        status = error_set(error, ERROR_NOT_FOUND,
                           "folder \"%s\" is not shared: it lacks a file that another host wrote",
                           folder);
    fs->ops->remove(fs, draft, &(struct error){0});
    fs->ops->remove(fs, renamed, &(struct error){0});
    free(copy);
    free(renamed);
    free(draft);
    return status;
}

/* It loads what a daemon would, so a file that the daemons' user cannot read shows too. */
static int check_files(const json_t *probe, json_t *problems, struct error *failure)
{
    struct config *config = config_load(NULL, 0, failure);
    struct fs *fs = config != NULL ? config_open_fs(config) : NULL;
    struct error error;
    const json_t *item;
    size_t i;

    if (config == NULL)
        return -1;
    if (json_object_get(probe, "settings") != NULL)
        check_settings(config, json_object_get(probe, "settings"), problems);
    json_array_foreach (json_object_get(probe, "mark"), i, item)
        if (make_mark(fs, json_string_value(item), &error) != 0)
            complain(problems, "find",
                     json_printf("the shared folder is not writable: %s", error.message));
    json_array_foreach (json_object_get(probe, "find"), i, item)
        if (find_mark(fs, json_string_value(item), &error) != 0)
            complain(problems, "find", json_text(str_of(error.message)));
    json_array_foreach (json_object_get(probe, "unmark"), i, item)
        fs->ops->remove(fs, json_string_value(item), &error);
    fs_router_free(fs);
    config_free(config);
    return 0;
}

int probe_run(const json_t *probe, const struct passwd *user, json_t *problems, struct error *error)
{
    bool plays_user = user != NULL && geteuid() == 0;
    const json_t *item;
    size_t i;
    int status;

    json_array_foreach (json_object_get(probe, "ports"), i, item)
        check_port(item, problems);
    json_array_foreach (json_object_get(probe, "connect"), i, item)
        check_connection(json_string_value(item), problems);
    if (plays_user) {
        if (initgroups(user->pw_name, user->pw_gid) != 0)
            return error_system(error, errno, "cannot act as user \"%s\"", user->pw_name);
        setfsgid(user->pw_gid);
        setfsuid(user->pw_uid);
    }
    status = check_files(probe, problems, error);
    if (plays_user) {
        setfsuid(0);
        setfsgid(getegid());
    }
    return status;
}
