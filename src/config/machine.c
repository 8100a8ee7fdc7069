#include "config/machine.h"

#include <limits.h>
#include <unistd.h>

#include "config/places.h"
#include "fs/fs.h"
#include "net/address.h"

/* NULL if there is no route to the peer. */
static char *own_host_seen_from(const char *peer)
{
    struct error ignored;
    char *own = address_towards(peer, &ignored);

    if (own == NULL || !address_is_loopback(own))
        return own;
    /* The peer is this machine, so that the name which others use for it serves here too. */
    free(own);
    return xstrdup(peer);
}

static char *own_host_seen_from_quorum(const char *quorum)
{
    skink_str rest = {quorum, strcspn(quorum, "/")}, server;
    char *own = NULL;

    while (own == NULL && str_cut(&rest, ',', &server)) {
        char *address = str_dup(str_trim(server));
        struct error no_port;
        char *host = address_split(address, &(uint16_t){0}, &no_port);

        own = own_host_seen_from(host != NULL ? host : address);
        free(host);
        free(address);
    }
    return own;
}

static bool is_every_interface(const char *host)
{
    return strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

/* Sets `key`, unless it is set. `bound` is the host to listen on, if one was chosen. */
static int choose_host(struct config *config, const char *key, const char *bound,
                       struct error *error)
{
    bool via_quorum =
        config->ha_type == CONFIG_HA_ZOOKEEPER && !config_is_set(config, "jobmanager.rpc.address");
    char name[HOST_NAME_MAX + 1] = "localhost";
    char *own;
    int status;

    if (config_is_set(config, key))
        return 0;
    if (bound != NULL && !is_every_interface(bound))
        return config_set(config, key, bound, error);
    own = via_quorum ? own_host_seen_from_quorum(config->ha_zookeeper_quorum)
                     : own_host_seen_from(config->jobmanager_rpc_address);
    if (own == NULL) {
        gethostname(name, sizeof name);
        log_warn("found no route to the cluster; taking this machine's name \"%s\" for %s", name,
                 key);
    }
    status = config_set(config, key, own != NULL ? own : name, error);
    free(own);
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
    if (fs_make_folders(fs_local(), config->ha_storage_dir, error) != 0)
        return error_prefix(error, "high-availability.storageDir");
    return choose_host(config, "jobmanager.rpc.address",
                       is_bound ? config->jobmanager_bind_host : NULL, error);
}

int machine_complete_jobmanager(struct config *config, struct error *error)
{
    char *folder;
    int status;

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

    return choose_host(config, "taskmanager.host", is_bound ? config->taskmanager_bind_host : NULL,
                       error);
}
