/* What the cluster is to be: the command line, put together with the files that are there. */
#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#include "admin/agent.h"
#include "admin/init.h"
#include "config/option.h"
#include "config/places.h"
#include "config/secret.h"
#include "fs/fs.h"
#include "ha/zookeeper.h"
#include "net/address.h"

#define PACKAGE_USER "skink"

struct additions {
    struct init *init;
    struct buffer lines;
    int count;
};

const char *init_path(struct init *init, const char *name)
{
    return arena_printf(&init->fleet.arena, "%s/%s", init->folder, name).ptr;
}

static const char *keep_taking(struct init *init, char *text)
{
    const char *kept = text != NULL ? arena_str(&init->fleet.arena, str_of(text)).ptr : NULL;

    free(text);
    return kept;
}

/* Both formats of the config read single quotes alike, as long as there are none inside. */
static int add_line(struct additions *additions, const char *key, const char *value,
                    struct error *error)
{
    bool is_plain = value[0] != '\0' && strcmp(value, "null") != 0;

    for (const char *at = value; *at != '\0'; at++) {
        if (*at == '\'' || iscntrl((unsigned char)*at))
            return error_set(error, ERROR_INVALID,
                             "the value of %s has a quote or a control character; put it in \"%s\" "
                             "yourself",
                             key, additions->init->config_path);
        is_plain &= isalnum((unsigned char)*at) || strchr("/._", *at) != NULL;
    }
    buffer_printf(&additions->lines, is_plain ? "%s: %s\n" : "%s: '%s'\n", key, value);
    additions->count++;
    return 0;
}

/* A setting that is made unless the config has one. A path is relative to the conf folder. */
static int suggest(struct additions *additions, const char *key, const char *value,
                   struct error *error)
{
    struct init *init = additions->init;

    if (config_is_set(init->config, key))
        return 0;
    if (config_assign(init->config, option_find(key), value, init->folder, error) != 0)
        return -1;
    return add_line(additions, key, value, error);
}

/* A setting that was asked for. Another quorum or folder could cut a cluster off from its jobs. */
static int require(struct additions *additions, const char *key, const char *value,
                   struct error *error)
{
    struct init *init = additions->init;
    struct config *asked = config_clone(init->config);
    int status = config_set(asked, key, value, error);

    if (status == 0 && config_is_set(init->config, key)) {
        const char *present = config_text(init->config, key), *wanted = config_text(asked, key);
        bool is_word = option_find(key)->kind == OPTION_CHOICE;

        if (is_word ? strcasecmp(present, wanted) != 0 : strcmp(present, wanted) != 0) {
            status = error_set(error, ERROR_EXISTS, "\"%s\" has another value for %s",
                               init->config_path, key);
            error_hint(error, "To change it, edit that file, and run this with --replace-config.");
        }
    } else if (status == 0) {
        status = suggest(additions, option_find(key)->key, config_text(asked, key), error);
    }
    config_free(asked);
    return status;
}

static int add_asked(struct additions *additions, struct error *error)
{
    const struct init_options *options = &additions->init->options;

    if (options->zookeeper != NULL &&
        (require(additions, "high-availability.type", "zookeeper", error) != 0 ||
         require(additions, "high-availability.zookeeper.quorum", options->zookeeper, error) != 0))
        return -1;
    if (options->storage != NULL &&
        require(additions, "high-availability.storageDir", options->storage, error) != 0)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(options->definitions, const char *); i++) {
        const char *definition = BUFFER_ITEMS(options->definitions, const char *)[i];
        skink_str key = {definition, strcspn(definition, "=")};

        if (definition[key.len] == '\0')
            return error_set(error, ERROR_INVALID, "-D%s is not of the form -Dkey=value",
                             definition);
        if (require(additions, arena_str(&additions->init->fleet.arena, key).ptr,
                    definition + key.len + 1, error) != 0)
            return -1;
    }
    return 0;
}

static const char *rest_bind_address(struct roster masters)
{
    const char *address = "127.0.0.1";

    for (size_t i = 0; i < masters.count; i++)
        if (address_is_ipv6(masters.entries[i].host))
            return "::";
        else if (strcasecmp(masters.entries[i].host, "localhost") != 0 &&
                 strcmp(masters.entries[i].host, "127.0.0.1") != 0)
            address = "0.0.0.0";
    return address;
}

static int add_security(struct additions *additions, struct error *error)
{
    const struct config *config = additions->init->config;

    if (suggest(additions, "security.secret-file", "secret", error) != 0 ||
        suggest(additions, "rest.token-file", "token", error) != 0 ||
        suggest(additions, "rest.bind-address", rest_bind_address(additions->init->masters),
                error) != 0 ||
        (!config->rest_behind_tls_proxy &&
         suggest(additions, "security.ssl.rest.enabled", "true", error) != 0))
        return -1;
    if (!config->rest_tls && !config->rest_behind_tls_proxy &&
        !address_is_loopback(config->rest_bind_address)) {
        error_set(error, ERROR_INVALID, "the config turns TLS off for the REST API");
        return error_hint(error, "Set security.ssl.rest.enabled, or rest.behind-tls-proxy.");
    }
    if (!config->rest_tls || config_is_set(config, "security.ssl.rest.cert-file"))
        return 0;
    if (suggest(additions, "security.ssl.rest.cert-file", "rest.pem", error) != 0 ||
        suggest(additions, "security.ssl.rest.key-file", "rest.key", error) != 0)
        return -1;
    return suggest(additions, "security.ssl.rest.ca-file", "rest-trust.pem", error);
}

/* A cluster that has run on the secret in the state folder has locked its znodes with it. */
static int keep_secret_in_use(struct additions *additions, struct error *error)
{
    struct init *init = additions->init;
    const char *path;

    if (init->config->ha_type == CONFIG_HA_NONE || init->config->secret_file[0] != '\0')
        return 0;
    path = keep_taking(init, secret_path(init->config, error));
    if (path == NULL)
        return -1;
    return access(path, F_OK) == 0 ? suggest(additions, "security.secret-file", path, error) : 0;
}

/* The new lines go above a sample's comments, and below anybody's settings. */
static int write_config_text(struct init *init, struct additions *additions, struct error *error)
{
    struct buffer *text = &init->config_text, old = {0};
    char fingerprint[SECRET_FINGERPRINT_BYTES];
    int status = fs_read_file(fs_local(), init->config_path, AGENT_FILE_BYTES_MAX, &old, error);
    int count = agent_count_settings(init->config_path, bytes_of(buffer_text(&old), old.size));

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = 0;
    secret_fingerprint(&old, fingerprint);
    init->old_fingerprint = keep_taking(init, xstrdup(fingerprint));
    if (additions->count == 0)
        buffer_printf(text, "%s", buffer_text(&old));
    else if (count == 0)
        buffer_printf(text, "%s\n%s", buffer_text(&additions->lines), buffer_text(&old));
    else
        buffer_printf(text, "%s\n%s", buffer_text(&old), buffer_text(&additions->lines));
    if (status == 0 &&
        agent_count_settings(init->config_path, buffer_bytes(text)) != count + additions->count)
        status = error_set(error, ERROR_INVALID, "cannot add lines to \"%s\"; add these: %s",
                           init->config_path, buffer_text(&additions->lines));
    buffer_free(&old);
    return status;
}

static int plan_config(struct init *init, struct error *error)
{
    struct additions additions = {.init = init};
    int status = 0;

    if (keep_secret_in_use(&additions, error) != 0 || add_asked(&additions, error) != 0)
        status = -1;
    else if (init->config->ha_type != CONFIG_HA_ZOOKEEPER)
        status = error_set(error, ERROR_INVALID, "--zookeeper is needed");
    else if (init->config->ha_storage_dir[0] == '\0')
        status = error_set(error, ERROR_INVALID, "--storage is needed");
    if (status == 0 &&
        (add_security(&additions, error) != 0 || config_check(init->config, error) != 0 ||
         write_config_text(init, &additions, error) != 0))
        status = -1;
    buffer_free(&additions.lines);
    return status;
}

static int plan_roster(struct init *init, const char *name, const char *given,
                       struct roster *roster, struct error *error)
{
    struct arena *arena = &init->fleet.arena;

    if (given == NULL && roster_read(name, arena, roster, error) != 0)
        return -1;
    if (given != NULL && roster_parse(str_of(given), arena, roster, error) != 0)
        return error_prefix(error, "--%s", name);
    return roster->count > 0 ? 0 : error_set(error, ERROR_INVALID, "--%s is needed", name);
}

/* The library takes what follows the last colon as the port, also after an IPv6 address. */
static int plan_zookeepers(struct init *init, struct error *error)
{
    char *servers = zookeeper_servers(init->config->ha_zookeeper_quorum, error);
    struct buffer text = {0};
    int status = -1;

    for (skink_str rest = str_of(servers), server; str_cut(&rest, ',', &server);) {
        const char *colon = memrchr(server.ptr, ':', server.len);

        buffer_printf(&text, "[%.*s]%.*s,", (int)(colon - server.ptr), server.ptr,
                      (int)(server.ptr + server.len - colon), colon);
    }
    if (servers != NULL)
        status =
            roster_parse(str_of(buffer_text(&text)), &init->fleet.arena, &init->zookeepers, error);
    buffer_free(&text);
    free(servers);
    return status;
}

/* A list of ports, or 0, leaves the choice to the daemon. */
static uint16_t fixed_port(const struct config *config, const char *key)
{
    const char *ports = config_text(config, key);
    int32_t first = option_port_after(ports, -1);

    return first > 0 && option_port_after(ports, first) < 0 ? (uint16_t)first : 0;
}

static int add_port(struct host *host, const char *role, int port, struct error *error)
{
    const json_t *item;
    size_t i;

    if (port > UINT16_MAX)
        return error_set(error, ERROR_INVALID, "ZooKeeper on %s would need port %d", host->name,
                         port);
    json_array_foreach (host->ports, i, item)
        if (json_integer_at(item, "port") == port)
            return error_set(error, ERROR_INVALID, "two daemons on %s would take port %d",
                             host->name, port);
    if (port != 0)
        json_array_append_new(host->ports, json_pack("{sssi}", "role", role, "port", port));
    return 0;
}

static int plan_hosts(struct init *init, struct error *error)
{
    const struct config *config = init->config;
    int status = 0;

    for (size_t i = 0; status == 0 && i < init->masters.count; i++) {
        struct roster_entry entry = init->masters.entries[i];
        struct host *host = fleet_add(&init->fleet, entry.host, HOST_MASTER);
        uint16_t rest = config_is_set(config, "rest.bind-port")
                            ? fixed_port(config, "rest.bind-port")
                        : entry.port != 0 ? entry.port
                                          : config->rest_port;

        status = add_port(host, "jobmanager", rest, error) |
                 add_port(host, "jobmanager",
                          fixed_port(config, "high-availability.jobmanager.port"), error);
    }
    for (size_t i = 0; status == 0 && i < init->workers.count; i++)
        status = add_port(fleet_add(&init->fleet, init->workers.entries[i].host, HOST_WORKER),
                          "taskmanager", fixed_port(config, "taskmanager.data.port"), error);
    for (size_t i = 0; status == 0 && init->zoo_cfg_path != NULL && i < init->zookeepers.count;
         i++) {
        struct roster_entry entry = init->zookeepers.entries[i];
        struct host *host = fleet_add(&init->fleet, entry.host, HOST_ZOOKEEPER);

        status = add_port(host, "zookeeper", entry.port, error) |
                 add_port(host, "zookeeper", entry.port + ZOO_PEER_PORT_OFFSET, error) |
                 add_port(host, "zookeeper", entry.port + ZOO_ELECTION_PORT_OFFSET, error);
    }
    return status;
}

static int plan_user(struct init *init, struct error *error)
{
    const char *secret = init->config->secret_file;

    if (init->options.user != NULL)
        init->user = init->options.user;
    else if (access(secret, F_OK) == 0)
        init->user = fleet_owner_of(&init->fleet, secret);
    else
        init->user = geteuid() == 0 && getpwnam(PACKAGE_USER) != NULL ? PACKAGE_USER : "";
    if (init->options.user != NULL && getpwnam(init->user) == NULL)
        return error_set(error, ERROR_INVALID, "there is no user \"%s\"", init->user);
    return 0;
}

int init_plan(struct init *init, struct error *error)
{
    const struct init_options *options = &init->options;

    init->folder = keep_taking(init, places_conf_folder_in_use(error));
    if (init->folder == NULL)
        return -1;
    init->config_path = keep_taking(init, places_config_file(init->folder, &(bool){false}));
    init->config =
        access(init->config_path, F_OK) == 0 ? config_load(NULL, 0, error) : config_new();
    init->fleet.config = init->config;
    if (options->zoo_cfg)
        init->zoo_cfg_path = init_path(init, "zoo.cfg");
    if (init->config == NULL ||
        plan_roster(init, ROSTER_MASTERS, options->masters, &init->masters, error) != 0 ||
        plan_roster(init, ROSTER_WORKERS, options->workers, &init->workers, error) != 0 ||
        plan_config(init, error) != 0 || plan_zookeepers(init, error) != 0 ||
        plan_user(init, error) != 0)
        return -1;
    return plan_hosts(init, error);
}
