/*
 * A new secret or token. It is first stored beside the old one as FILE.next, and this machine's old
 * one goes last. So a rotation that is cut short anywhere is finished by running it again.
 */
#include <errno.h>
#include <unistd.h>

#include "admin/admin.h"
#include "admin/agent.h"
#include "admin/fleet.h"
#include "admin/store.h"
#include "cli/console.h"
#include "config/secret.h"

struct rotation {
    const char *what, *key;
    char *(*path_of)(const struct config *config, struct error *error);

    /* Checks the new one, and does what has to be done before any host has it. */
    int (*prepare)(const struct config *old, const struct config *next, struct error *error);
    const char *advice;
};

/* ZooKeeper derives an ACL from a session's credentials: so first open to both, and then to one. */
static int hand_over_znodes(const struct config *old, const struct config *next,
                            struct error *error)
{
    struct zookeeper_admin *admin;
    struct cluster_keys keys;
    int status = secret_load_keys(next, &keys, error);

    if (status != 0 || old->ha_type == CONFIG_HA_NONE)
        return status;
    admin = admin_open_store(old, error);
    if (admin == NULL)
        return -1;
    zookeeper_admin_add_credential(admin, keys.zookeeper);
    if (zookeeper_admin_require_no_jobmanager(admin, error) != 0 ||
        zookeeper_admin_claim(admin, error) != 0)
        status = -1;
    zookeeper_admin_close(admin);
    if (status != 0)
        return -1;
    admin = admin_open_store(next, error);
    status = admin != NULL ? zookeeper_admin_claim(admin, error) : -1;
    zookeeper_admin_close(admin);
    return status;
}

static int check_token(const struct config *old, const struct config *next, struct error *error)
{
    char *token = secret_load_token(next, error);
    int status = token != NULL ? 0 : -1;

    (void)old;
    free(token);
    return status;
}

static bool reach_hosts(struct fleet *fleet, const char *user)
{
    static const char *const names[] = {ROSTER_MASTERS, ROSTER_WORKERS};
    struct roster roster;
    struct error error;

    fleet_self(fleet);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (roster_read(names[i], &fleet->arena, &roster, &error) != 0)
            return fleet_report_error(fleet, &error);
        for (size_t j = 0; j < roster.count; j++)
            fleet_add(fleet, roster.entries[j].host, i == 0 ? HOST_MASTER : HOST_WORKER);
    }
    FOR_EACH_HOST (fleet, host)
        host->request = json_pack("{ss}", "user", user);
    return fleet_ask(fleet);
}

static bool spread(struct fleet *fleet, json_t *file, const char *user, const char *next_path)
{
    FOR_EACH_HOST (fleet, host)
        if (host != fleet_self(fleet))
            host->request = json_pack("{sss[O]}", "user", user, "files", file);
    if (!fleet_ask(fleet))
        return false;
    fleet_self(fleet)->request = json_pack("{sss[O]s[o]}", "user", user, "files", file, "remove",
                                           json_text(str_of(next_path)));
    return fleet_ask(fleet);
}

static bool replace(const struct rotation *rotation, struct fleet *fleet, const char *path)
{
    const char *next_path = arena_printf(&fleet->arena, "%s.next", path).ptr;
    const char *user = fleet_owner_of(fleet, path);
    struct config *next;
    struct error error;
    json_t *file = NULL;
    bool done;

    if (access(path, R_OK) != 0) {
        error_system(&error, errno, "cannot read the present %s in \"%s\"", rotation->what, path);
        return fleet_report_error(fleet, &error);
    }
    if (!reach_hosts(fleet, user))
        return false;
    next = config_clone(fleet->config);
    if (secret_make_file(next_path, &error) == 0 &&
        config_set(next, rotation->key, next_path, &error) == 0 &&
        rotation->prepare(fleet->config, next, &error) == 0)
        file = agent_file_from(path, next_path, FILE_PRIVATE | FILE_REPLACE, &error);
    done = file != NULL ? spread(fleet, file, user, next_path) : fleet_report_error(fleet, &error);
    json_decref(file);
    config_free(next);
    return done;
}

static int rotate(const struct rotation *rotation, const struct config *config)
{
    struct fleet fleet = {.config = config};
    struct error error;
    char *path = rotation->path_of(config, &error);
    bool done = path != NULL ? replace(rotation, &fleet, path) : fleet_report_error(&fleet, &error);

    if (done) {
        FOR_EACH_HOST (&fleet, host)
            fleet_report(&fleet, FINDING_OK, "%s: wrote the new %s", host->name, rotation->what);
        puts(rotation->advice);
    } else {
        puts("Put that right, and run this again on this machine.");
    }
    fleet_free(&fleet);
    free(path);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int verb_cluster_rotate_secret(const struct invocation *invocation)
{
    return rotate(
        &(struct rotation){"secret", "security.secret-file", secret_path, hand_over_znodes,
                           "Start the cluster. A daemon that still runs needs a restart."},
        invocation->config);
}

int verb_cluster_rotate_token(const struct invocation *invocation)
{
    return rotate(&(struct rotation){"token", "rest.token-file", secret_token_path, check_token,
                                     "Restart the JobManagers, one at a time. Until then each "
                                     "takes only the old token."},
                  invocation->config);
}
