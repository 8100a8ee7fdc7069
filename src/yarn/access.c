#include "yarn/access.h"

#include <strings.h>

#include "config/file_systems.h"

#define MANAGER "yarn.resourcemanager."

enum { CLIENT_PORT = 8032, SCHEDULER_PORT = 8030 };

/* `suffix` is empty, or a dot and the id of one of several ResourceManagers. */
static void append_address(struct buffer *out, const struct site *site, const char *key,
                           const char *suffix, int usual_port)
{
    const char *address = site_get(site, MANAGER "%s%s", key, suffix), *colon;

    if (address == NULL)
        address = site_get(site, MANAGER "hostname%s", suffix);
    if (address == NULL)
        address = "0.0.0.0";
    colon = strrchr(address, ':');
    if (colon == NULL || strchr(colon, ']') != NULL)
        colon = address + strlen(address);
    buffer_printf(out, "%s", out->size > 0 ? "," : "");
    /* To Hadoop's own clients, every interface means this machine. */
    if (str_is((skink_str){address, (size_t)(colon - address)}, "0.0.0.0"))
        buffer_printf(out, "localhost");
    else
        buffer_append(out, address, (size_t)(colon - address));
    if (*colon == ':')
        buffer_printf(out, "%s", colon);
    else
        buffer_printf(out, ":%d", usual_port);
}

static const char *addresses_of(struct yarn_access *access, const char *key, int usual_port)
{
    const struct site *site = &access->hdfs->site;
    const char *has_several = site_get(site, MANAGER "ha.enabled"), *kept;
    const char *ids = site_get(site, MANAGER "ha.rm-ids");
    struct buffer list = {0};

    if (has_several == NULL || strcasecmp(has_several, "true") != 0 || ids == NULL)
        ids = "";
    while (*(ids += strspn(ids, ", \t\r\n")) != '\0') {
        int length = (int)strcspn(ids, ", \t\r\n");

        append_address(&list, site, key, arena_printf(&access->texts, ".%.*s", length, ids).ptr,
                       usual_port);
        ids += length;
    }
    if (list.size == 0)
        append_address(&list, site, key, "", usual_port);
    kept = arena_str(&access->texts, str_of(buffer_text(&list))).ptr;
    buffer_free(&list);
    return kept;
}

static bool is_in_hdfs(const char *path)
{
    return path != NULL && strncmp(path, "hdfs://", strlen("hdfs://")) == 0;
}

static int find_staging_root(struct yarn_access *access, struct error *error)
{
    const char *path = access->config->yarn_staging_dir, *root = path;

    if (path[0] == '\0')
        path = root = arena_printf(&access->texts, "hdfs:///user/%s/.skink", access->user).ptr;
    if (!is_in_hdfs(path))
        return error_set(error, ERROR_INVALID,
                         "yarn.staging-directory is \"%s\", and has to begin with hdfs://", path);
    if (fs_root_length(path) == strlen("hdfs://"))
        root = site_get(&access->hdfs->site, "fs.defaultFS");
    if (!is_in_hdfs(root)) {
        error_set(error, ERROR_INVALID, "fs.defaultFS in \"%s\" is not HDFS",
                  access->hdfs->site.folder);
        return error_hint(error, "Set yarn.staging-directory to hdfs://HOST:PORT/PATH.");
    }
    access->staging_root = arena_printf(&access->texts, "%.*s%s", (int)fs_root_length(root), root,
                                        path + fs_root_length(path))
                               .ptr;
    return 0;
}

int yarn_access_open(struct yarn_access *access, const struct config *config, struct error *error)
{
    const struct site *site;
    const char *protection;

    *access = (struct yarn_access){.config = config_clone(config)};
    access->settings = config_fs_settings(access->config);
    access->hdfs = (struct hdfs *)hdfs_provider.make(&access->settings, error);
    if (access->hdfs == NULL)
        return -1;
    site = &access->hdfs->site;
    if (site->folder == NULL) {
        error_set(error, ERROR_INVALID, "Hadoop's configuration is not found");
        return error_hint(error, "Set YARN_CONF_DIR, HADOOP_CONF_DIR or HADOOP_CONF_PATH to the "
                                 "folder of yarn-site.xml, or set HADOOP_HOME.");
    }
    protection = site_get(site, "hadoop.rpc.protection");
    if (protection != NULL && strcasestr(protection, "authentication") == NULL)
        return error_set(error, ERROR_INVALID,
                         "hadoop.rpc.protection in \"%s\" is %s, which Skink does not speak",
                         site->folder, protection);
    access->user = site_user(site);
    access->client_addresses = addresses_of(access, "address", CLIENT_PORT);
    access->scheduler_addresses = addresses_of(access, "scheduler.address", SCHEDULER_PORT);
    return find_staging_root(access, error);
}

void yarn_access_close(struct yarn_access *access)
{
    if (access->hdfs != NULL)
        hdfs_provider.free(&access->hdfs->remote.fs);
    config_free(access->config);
    arena_free(&access->texts);
}
