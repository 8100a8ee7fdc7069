#include "admin/store.h"

#include "cli/daemon.h"

enum { WORKING_SESSION_MS = 15000 };

static struct zookeeper_admin *open_session(const struct config *config, const char *server,
                                            int64_t timeout_ms, struct error *error)
{
    struct ha_zookeeper_settings settings;
    struct cluster_keys keys;

    if (secret_load_keys(config, &keys, error) != 0)
        return NULL;
    settings = daemon_zookeeper_settings(config, &keys);
    settings.session_timeout_ms = timeout_ms;
    return zookeeper_admin_open(&settings, server, config->rest_connection_timeout_ms, error);
}

struct zookeeper_admin *admin_open_store(const struct config *config, struct error *error)
{
    return open_session(config, NULL, WORKING_SESSION_MS, error);
}

struct zookeeper_admin *admin_open_server(const struct config *config, const char *server,
                                          struct error *error)
{
    return open_session(config, server, config->ha_session_timeout_ms, error);
}
