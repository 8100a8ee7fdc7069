/* The files of `cluster init`: made or kept on this machine, and then copied to the others. */
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/agent.h"
#include "admin/certificate.h"
#include "admin/init.h"
#include "base/redact.h"
#include "config/places.h"
#include "config/secret.h"
#include "fs/fs.h"
#include "net/address.h"

enum { FOR_DAEMONS = HOST_MASTER | HOST_WORKER };

struct parcel {
    json_t *file;
    unsigned roles; /* of the other hosts that get it */
};

struct bundle {
    struct init *init;
    struct buffer parcels;
    const char *zoo_data;
};

/* ---- Before anything is written ---- */

static const char *fingerprint_at(const struct host *host, const char *path)
{
    return json_text_at(json_object_get(host->reply, "fingerprints"), path);
}

static void compare_credential(struct fleet *fleet, const char *what, const char *path)
{
    const char *own = fingerprint_at(fleet_self(fleet), path);
    struct error error;

    FOR_EACH_HOST (fleet, host) {
        const char *theirs = fingerprint_at(host, path);

        if (theirs[0] == '\0' || strcmp(theirs, own) == 0)
            continue;
        error_set(&error, ERROR_EXISTS, "%s: it has %s %s in \"%s\"", host->name,
                  own[0] != '\0' ? "another" : "a", what, path);
        error_hint(&error, "If that one is the cluster's, run this on %s. If not, remove it there.",
                   host->name);
        fleet_report_error(fleet, &error);
    }
}

bool init_survey(struct init *init)
{
    struct fleet *fleet = &init->fleet;
    const struct config *config = init->config;

    FOR_EACH_HOST (fleet, host)
        host->request =
            JSON_OBJECT_OF({"user", json_text(str_of(init->user))},
                           {"survey", json_pack("[oo]", json_text(str_of(config->secret_file)),
                                                json_text(str_of(config->token_file)))});
    if (!fleet_ask(fleet))
        return false;
    fleet_report(fleet, FINDING_OK, "hosts: %zu with " PACKAGE_STRING, fleet_count(fleet));
    compare_credential(fleet, "secret", config->secret_file);
    compare_credential(fleet, "token", config->token_file);
    return fleet->failures == 0;
}

/* ---- Gathering ---- */

static int add_taking(struct bundle *bundle, json_t *file, unsigned roles)
{
    if (file != NULL)
        BUFFER_PUSH(&bundle->parcels, struct parcel, file, roles);
    return file != NULL ? 0 : -1;
}

static int read_if_there(const char *path, struct buffer *contents, struct error *error)
{
    return agent_read_if_there(path, contents, error) < 0 ? -1 : 0;
}

static int add_credentials(struct bundle *bundle, struct error *error)
{
    const struct config *config = bundle->init->config;
    const char *paths[] = {config->secret_file, config->token_file};
    struct cluster_keys keys;
    char *token;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        bool is_new = access(paths[i], F_OK) != 0;

        if (secret_make_file(paths[i], error) != 0 ||
            add_taking(bundle, agent_file_from(paths[i], paths[i], FILE_PRIVATE, error),
                       FOR_DAEMONS) != 0)
            return -1;
        if (is_new)
            fleet_report(&bundle->init->fleet, FINDING_OK, "made \"%s\"", paths[i]);
    }
    token = secret_load_token(config, error);
    if (token == NULL)
        return -1;
    free(token);
    return secret_load_keys(config, &keys, error);
}

static void note_password(void *has_one, const char *key, const char *value)
{
    (void)value;
    *(bool *)has_one |= redact_key_is_secret(str_of(key));
}

static void add_config(struct bundle *bundle)
{
    struct init *init = bundle->init;
    struct stat status;
    bool is_private = stat(init->config_path, &status) == 0 && (status.st_mode & S_IROTH) == 0;
    json_t *file;

    config_visit_options(init->config, note_password, &is_private);
    file = agent_file(init->config_path, buffer_bytes(&init->config_text),
                      FILE_IS_CONFIG | (is_private ? FILE_PRIVATE : 0) |
                          (init->options.replace_config ? FILE_REPLACE : 0));
    json_object_set_new(file, "replaces", json_string(init->old_fingerprint));
    add_taking(bundle, file, FOR_DAEMONS);
}

/* A file that lists these hosts already keeps its comments. */
static int add_roster(struct bundle *bundle, const char *name, struct roster roster,
                      struct error *error)
{
    struct arena *arena = &bundle->init->fleet.arena;
    const char *path = init_path(bundle->init, name);
    skink_str text = arena_printf(arena, "%s\n", roster_text(roster, '\n', arena));
    struct roster present;

    if (roster_read(name, arena, &present, error) == 0 &&
        strcmp(roster_text(present, ',', arena), roster_text(roster, ',', arena)) == 0)
        return add_taking(bundle, agent_file_from(path, path, FILE_REPLACE, error), FOR_DAEMONS);
    return add_taking(bundle, agent_file(path, bytes_of(text.ptr, text.len), FILE_REPLACE),
                      FOR_DAEMONS);
}

/*
 * The key never changes, and clients go on trusting the earlier certificates. So JobManagers that
 * run with one of those need no restart when a master is added.
 */
static int add_own_certificate(struct bundle *bundle, struct buffer *certificate,
                               struct error *error)
{
    const struct config *config = bundle->init->config;
    struct buffer key = {0}, trusted = {0};
    int status = read_if_there(config->rest_tls_key_file, &key, error) |
                 read_if_there(config->rest_tls_ca_file, &trusted, error);

    if (status == 0 && key.size == 0 && certificate->size > 0) {
        status = error_set(error, ERROR_NOT_FOUND, "this machine has no \"%s\"",
                           config->rest_tls_key_file);
        error_hint(error, "Run this on a master.");
    } else if (status == 0 && key.size == 0) {
        certificate_make_key(&key);
    }
    if (status == 0 &&
        certificate_check(buffer_bytes(certificate), bundle->init->masters, error) != 0) {
        certificate->size = 0;
        status = certificate_make(buffer_bytes(&key), bundle->init->masters, certificate, error);
    }
    if (strstr(buffer_text(&trusted), buffer_text(certificate)) == NULL)
        buffer_append(&trusted, certificate->data, certificate->size);
    add_taking(bundle, agent_file(config->rest_tls_key_file, buffer_bytes(&key), FILE_PRIVATE),
               HOST_MASTER);
    add_taking(bundle, agent_file(config->rest_tls_ca_file, buffer_bytes(&trusted), FILE_REPLACE),
               FOR_DAEMONS);
    add_taking(bundle,
               agent_file(config->rest_tls_cert_file, buffer_bytes(certificate), FILE_REPLACE),
               FOR_DAEMONS);
    buffer_free(&key);
    buffer_free(&trusted);
    return status;
}

/* The operator's own may differ from master to master, so it is left alone. */
static int add_certificate(struct bundle *bundle, struct error *error)
{
    struct init *init = bundle->init;
    const struct config *config = init->config;
    const char *path = config->rest_tls_cert_file;
    struct buffer certificate = {0};
    int status = 0;

    if (!config->rest_tls)
        return 0;
    if (strcmp(path, init_path(init, "rest.pem")) == 0 &&
        strcmp(config->rest_tls_ca_file, init_path(init, "rest-trust.pem")) == 0 &&
        (status = read_if_there(path, &certificate, error)) == 0 &&
        (certificate.size == 0 || certificate_is_own(buffer_bytes(&certificate))))
        status = add_own_certificate(bundle, &certificate, error);
    else if (status == 0)
        fleet_report(&init->fleet, FINDING_NOTE,
                     "\"%s\" is your own certificate: put it and its key on each master", path);
    buffer_free(&certificate);
    return status;
}

static const char *choose_zoo_data(struct init *init, struct error *error)
{
    const struct passwd *user = init->user[0] != '\0' ? getpwnam(init->user) : NULL;
    char *folder = init->options.zoo_data != NULL ? fs_path_of(init->options.zoo_data, error)
                   : user != NULL                 ? xprintf("%s/zookeeper", user->pw_dir)
                                                  : places_state("zookeeper", error);
    const char *kept = folder != NULL ? arena_str(&init->fleet.arena, str_of(folder)).ptr : NULL;

    if (folder != NULL && strpbrk(folder, "\\\r\n") != NULL) {
        error_set(error, ERROR_INVALID, "zoo.cfg cannot name the folder \"%s\"", folder);
        kept = NULL;
    }
    free(folder);
    return kept;
}

static void write_zoo_cfg(struct roster servers, const char *data, struct buffer *text)
{
    bool is_loopback = true;

    buffer_printf(text,
                  "# A short tick lets sessions be as short as a second.\n"
                  "tickTime=500\ninitLimit=40\nsyncLimit=10\nmaxSessionTimeout=60000\n"
                  "dataDir=%s\nautopurge.purgeInterval=1\nautopurge.snapRetainCount=3\n"
                  "standaloneEnabled=false\nadmin.enableServer=false\n",
                  data);
    for (size_t i = 0; i < servers.count; i++) {
        struct roster_entry server = servers.entries[i];
        char *peer = address_join(server.host, server.port + ZOO_PEER_PORT_OFFSET);
        char *client = address_is_loopback(server.host) ? address_join(server.host, server.port)
                                                        : xprintf("%u", server.port);

        buffer_printf(text, "server.%zu=%s:%d;%s\n", i + 1, peer,
                      server.port + ZOO_ELECTION_PORT_OFFSET, client);
        is_loopback &= address_is_loopback(server.host);
        free(client);
        free(peer);
    }
    if (!is_loopback)
        buffer_printf(text, "quorumListenOnAllIPs=true\n");
}

static int add_zoo_cfg(struct bundle *bundle, struct error *error)
{
    struct init *init = bundle->init;
    struct buffer text = {0};
    const char *line;
    int status;

    if (init->zoo_cfg_path == NULL)
        return 0;
    status = read_if_there(init->zoo_cfg_path, &text, error);
    if (status == 0 && text.size == 0) {
        const char *data = choose_zoo_data(init, error);

        if (data != NULL)
            write_zoo_cfg(init->zookeepers, data, &text);
        status = data != NULL ? 0 : -1;
    }
    line = strstr(buffer_text(&text), "\ndataDir=/");
    if (line != NULL) {
        line += strlen("\ndataDir=");
        bundle->zoo_data =
            arena_str(&init->fleet.arena, (skink_str){line, strcspn(line, "\r\n")}).ptr;
    }
    add_taking(bundle, agent_file(init->zoo_cfg_path, buffer_bytes(&text), 0), HOST_ZOOKEEPER);
    buffer_free(&text);
    return status;
}

/* ---- Sending ---- */

static json_t *request_for(struct bundle *bundle, const struct host *host)
{
    struct init *init = bundle->init;
    const struct parcel *parcels = BUFFER_ITEMS(&bundle->parcels, struct parcel);
    json_t *files = json_array(), *folders = json_array();

    for (size_t i = 0; i < BUFFER_COUNT(&bundle->parcels, struct parcel); i++)
        if (host == fleet_self(&init->fleet) || (host->roles & parcels[i].roles) != 0)
            json_array_append(files, parcels[i].file);
    if ((host->roles & HOST_ZOOKEEPER) != 0 && bundle->zoo_data != NULL)
        json_array_append_new(folders, json_text(str_of(bundle->zoo_data)));
    return JSON_OBJECT_OF({"user", json_text(str_of(init->user))}, {"folders", folders},
                          {"files", files});
}

static void report_files(struct init *init, const struct host *host)
{
    struct buffer names = {0};
    const json_t *path;
    size_t i;

    json_array_foreach (json_object_get(host->reply, "written"), i, path)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "wrote ",
                      strrchr(json_string_value(path), '/') + 1);
    fleet_report(&init->fleet, FINDING_OK, "%s: %s", host->name,
                 names.size > 0 ? buffer_text(&names) : "no file needed a change");
    json_array_foreach (json_object_get(host->reply, "kept"), i, path) {
        bool is_config = strcmp(json_string_value(path), init->config_path) == 0;

        fleet_report(&init->fleet, is_config ? FINDING_NOTE : FINDING_FAILURE,
                     "%s: \"%s\" differs from the one here, and was kept%s", host->name,
                     json_string_value(path), is_config ? "; --replace-config replaces it" : "");
    }
    buffer_free(&names);
}

/* This machine is first, so that no other ever has a key which it lacks. */
static bool send_bundle(struct bundle *bundle)
{
    struct fleet *fleet = &bundle->init->fleet;

    fleet_self(fleet)->request = request_for(bundle, fleet_self(fleet));
    if (!fleet_ask(fleet))
        return false;
    FOR_EACH_HOST (fleet, host)
        if (host != fleet_self(fleet))
            host->request = request_for(bundle, host);
    if (!fleet_ask(fleet))
        return false;
    FOR_EACH_HOST (fleet, host)
        report_files(bundle->init, host);
    return true;
}

bool init_install(struct init *init)
{
    struct bundle bundle = {.init = init};
    struct error error;
    bool done;

    umask(S_IWGRP | S_IWOTH);
    add_config(&bundle);
    if (fs_make_folders(fs_local(), init->folder, &error) != 0 ||
        add_credentials(&bundle, &error) != 0 ||
        add_roster(&bundle, ROSTER_MASTERS, init->masters, &error) != 0 ||
        add_roster(&bundle, ROSTER_WORKERS, init->workers, &error) != 0 ||
        add_certificate(&bundle, &error) != 0 || add_zoo_cfg(&bundle, &error) != 0)
        done = fleet_report_error(&init->fleet, &error);
    else
        done = send_bundle(&bundle);
    for (size_t i = 0; i < BUFFER_COUNT(&bundle.parcels, struct parcel); i++)
        json_decref(BUFFER_ITEMS(&bundle.parcels, struct parcel)[i].file);
    buffer_free(&bundle.parcels);
    return done;
}
