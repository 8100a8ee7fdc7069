#include "config/machine.h"

#include <netdb.h>

#include "config/places.h"
#include "config/roster.h"
#include "fs/fs.h"
#include "net/address.h"

static char *own_host_seen_from(const char *peer, struct error *error)
{
    char *own = address_towards(peer, error);

    if (own == NULL || !address_is_loopback(own))
        return own;
    /* The peer is this machine, so that the name which others use for it serves here too. */
    free(own);
    return xstrdup(peer);
}

static char *own_host_seen_from_quorum(const char *quorum, struct error *error)
{
    skink_str rest = {quorum, strcspn(quorum, "/")}, server;
    char *own = NULL;

    error_set(error, ERROR_INVALID, "the ZooKeeper quorum \"%s\" has no server", quorum);
    while (own == NULL && str_cut(&rest, ',', &server)) {
        char *address = str_dup(str_trim(server));
        struct error no_port;
        char *host = address_split(address, &(uint16_t){0}, &no_port);

        own = own_host_seen_from(host != NULL ? host : address, error);
        free(host);
        free(address);
    }
    return own;
}

static bool is_every_interface(const char *host)
{
    return strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

static int require_resolved(const char *host, struct error *error)
{
    struct addrinfo *found = address_resolve(host, 1, error);

    if (found == NULL)
        return -1;
    freeaddrinfo(found);
    return 0;
}

/*
 * The first entry that means this machine, since certificates and known_hosts know it by that
 * name. Without DNS that cannot be told, so it fails if no entry resolves.
 */
static int find_self(const char *roster_name, struct arena *arena, struct roster_entry *self,
                     struct error *error)
{
    struct roster roster;
    bool any_resolves = false, any_fails = false;

    if (roster_read(roster_name, arena, &roster, error) != 0)
        return -1;
    for (size_t i = 0; i < roster.count && self->host == NULL; i++) {
        const char *host = roster.entries[i].host;
        bool resolves;

        if (address_is_loopback(host))
            continue;
        resolves = require_resolved(host, error) == 0;
        any_resolves |= resolves;
        any_fails |= !resolves;
        if (resolves && address_is_own(host))
            *self = roster.entries[i];
    }
    return any_fails && !any_resolves ? -1 : 0;
}

static int take_host_on_route(struct config *config, const char *key, struct error *error)
{
    bool via_quorum =
        config->ha_type == CONFIG_HA_ZOOKEEPER && !config_is_set(config, "jobmanager.rpc.address");
    char *own = via_quorum ? own_host_seen_from_quorum(config->ha_zookeeper_quorum, error)
                           : own_host_seen_from(config->jobmanager_rpc_address, error);
    int status = own != NULL ? config_set(config, key, own, error) : -1;

    if (own == NULL && error->code != ERROR_INVALID)
        error->code = ERROR_UNAVAILABLE; /* the network may be yet to come up */
    free(own);
    return status;
}

/* Sets `key`, unless it is set. `bound` is the host to listen on, if one was chosen. */
static int choose_host(struct config *config, const char *key, const char *bound,
                       const char *roster_name, struct error *error)
{
    struct roster_entry self = {0};
    struct arena arena = {0};
    int status;

    if (config_is_set(config, key))
        return 0;
    if (bound != NULL && !is_every_interface(bound))
        return config_set(config, key, bound, error);
    status = find_self(roster_name, &arena, &self, error);
    if (status == 0)
        status = self.host != NULL ? config_set(config, key, self.host, error)
                                   : take_host_on_route(config, key, error);
    if (status == 0 && self.port != 0 && !config_is_set(config, "rest.port"))
        status = config_set(config, "rest.port", arena_printf(&arena, "%u", self.port).ptr, error);
    arena_free(&arena);
    return status;
}

static int complete_for_zookeeper(struct config *config, struct error *error)
{
    bool is_bound = config_is_set(config, "jobmanager.bind-host");

    if (config->ha_storage_dir[0] == '\0') {
        error_set(
            error, ERROR_INVALID,
            "high-availability.type is zookeeper, but high-availability.storageDir is not set");
        return error_hint(error, "Name a folder that all JobManagers share.");
    }
    /* A remote store may come up later than this process. */
    if (fs_module_of(config->ha_storage_dir) == NULL &&
        fs_make_folders(fs_local(), config->ha_storage_dir, error) != 0)
        return error_prefix(error, "high-availability.storageDir");
    return choose_host(config, "jobmanager.rpc.address",
                       is_bound ? config->jobmanager_bind_host : NULL, ROSTER_MASTERS, error);
}

int machine_complete_jobmanager(struct config *config, struct error *error)
{
    char *folder;
    int status;

    if (require_resolved(config->jobmanager_bind_host, error) != 0 ||
        require_resolved(config->rest_bind_address, error) != 0)
        return -1;
    if (config->ha_type == CONFIG_HA_ZOOKEEPER)
        return complete_for_zookeeper(config, error);
    if (config->checkpoint_dir[0] != '\0')
        return 0;
    folder = places_state("checkpoints", error);
    if (folder == NULL)
        return -1;
    if (!address_is_loopback(config->jobmanager_bind_host))
        log_warn("checkpoints go to \"%s\", which TaskManagers on other machines may not see; set "
                 "execution.checkpointing.dir to a shared folder",
                 folder);
    status = config_set(config, "execution.checkpointing.dir", folder, error);
    free(folder);
    return status;
}

int machine_complete_taskmanager(struct config *config, struct error *error)
{
    bool is_bound = config_is_set(config, "taskmanager.bind-host");

    if (require_resolved(config->taskmanager_bind_host, error) != 0)
        return -1;
    return choose_host(config, "taskmanager.host", is_bound ? config->taskmanager_bind_host : NULL,
                       ROSTER_WORKERS, error);
}
