/* What usually goes wrong: the ensemble, the shared folder, ports, and configs that disagree. */
#include <inttypes.h>
#include <unistd.h>

#include "admin/init.h"
#include "admin/probe.h"
#include "admin/store.h"
#include "drill/port.h"
#include "fs/fs.h"
#include "net/address.h"

static bool runs_daemons(const struct host *host)
{
    return (host->roles & (HOST_MASTER | HOST_WORKER)) != 0;
}

/* ---- ZooKeeper, from this machine ---- */

static bool is_listening(struct roster_entry server)
{
    int fd = port_connect(server.host, server.port);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool check_server(struct init *init, struct roster_entry server, const char *address)
{
    int64_t asked_ms = init->config->ha_session_timeout_ms, granted_ms;
    char *spelt = xprintf("%s:%u", server.host, server.port);
    struct error error;
    struct zookeeper_admin *admin = admin_open_server(init->config, spelt, &error);

    free(spelt);
    if (admin == NULL)
        return fleet_report_error(&init->fleet, &error);
    granted_ms = zookeeper_admin_session_timeout_ms(admin);
    zookeeper_admin_close(admin);
    if (granted_ms != asked_ms) {
        error_set(&error, ERROR_INVALID,
                  "ZooKeeper at %s clamps the session timeout of %" PRId64 " ms to %" PRId64 " ms",
                  address, asked_ms, granted_ms);
        error_hint(&error,
                   "Set %sSessionTimeout in its zoo.cfg, or change "
                   "high-availability.zookeeper.client.session-timeout.",
                   granted_ms > asked_ms ? "min" : "max");
        fleet_report_error(&init->fleet, &error);
    }
    return true;
}

static void make_znodes(struct init *init)
{
    struct error error;
    struct zookeeper_admin *admin = admin_open_store(init->config, &error);

    if (admin != NULL && zookeeper_admin_lay_out(admin, &error) == 0 &&
        zookeeper_admin_claim(admin, &error) == 0)
        fleet_report(&init->fleet, FINDING_OK, "znodes: %s is open only to the cluster's secret",
                     zookeeper_admin_root(admin));
    else
        fleet_report_error(&init->fleet, &error);
    zookeeper_admin_close(admin);
}

/* Appends the addresses of the servers that answer. Returns whether it is yet to be started. */
static bool check_zookeeper(struct init *init, json_t *answering)
{
    struct fleet *fleet = &init->fleet;
    struct roster servers = init->zookeepers;
    bool *listens = ARENA_NEW(&fleet->arena, bool, servers.count), any_listens = false;
    size_t failures = fleet->failures;

    for (size_t i = 0; i < servers.count; i++) {
        listens[i] = is_listening(servers.entries[i]);
        any_listens |= listens[i];
    }
    if (!any_listens && init->zoo_cfg_path != NULL) {
        fleet_report(fleet, FINDING_NOTE, "ZooKeeper has not been started, and was not checked");
        return true;
    }
    for (size_t i = 0; i < servers.count; i++) {
        char *address = address_join(servers.entries[i].host, servers.entries[i].port);

        if (!listens[i])
            fleet_report(fleet, FINDING_FAILURE, "cannot reach ZooKeeper at %s", address);
        else if (check_server(init, servers.entries[i], address))
            json_array_append_new(answering, json_string(address));
        free(address);
    }
    if (fleet->failures == failures)
        fleet_report(fleet, FINDING_OK,
                     "ZooKeeper: %zu of %zu servers grant sessions of %" PRId64 " ms",
                     servers.count, servers.count, init->config->ha_session_timeout_ms);
    if (json_array_size(answering) > 0)
        make_znodes(init);
    return false;
}

/* ---- From each host ---- */

static json_t *probe_request_taking(const struct init *init, json_t *probe)
{
    return JSON_OBJECT_OF({"user", json_text(str_of(init->user))}, {"probe", probe});
}

/* Returns how many there are. */
static size_t report_problems(struct fleet *fleet, const struct host *host, const char *check)
{
    const json_t *problem;
    size_t i, count = 0;

    json_array_foreach (json_object_get(host->reply, "problems"), i, problem)
        if (strcmp(json_text_at(problem, "check"), check) == 0) {
            fleet_report(fleet, FINDING_FAILURE, "%s: %s", host->name,
                         json_text_at(problem, "text"));
            count++;
        }
    return count;
}

/* `good` is what to say if no host has a problem; it may be NULL. */
static void report_check(struct fleet *fleet, const char *check, const char *good)
{
    size_t count = 0;

    FOR_EACH_HOST (fleet, host)
        count += host->reply != NULL ? report_problems(fleet, host, check) : 1;
    if (count == 0 && good != NULL)
        fleet_report(fleet, FINDING_OK, "%s", good);
}

/* One host makes the shared folders, and a mark in each. Returns the marks that others look for. */
static json_t *leave_marks(struct init *init, struct host *first)
{
    const char *shared[] = {init->config->ha_storage_dir, init->config->checkpoint_dir};
    json_t *folders = json_array(), *marks = json_array();
    size_t count = config_is_set(init->config, "execution.checkpointing.dir") ? 2 : 1;

    for (size_t i = 0; i < count; i++) {
        if (fs_module_of(shared[i]) == NULL)
            json_array_append_new(folders, json_text(str_of(shared[i])));
        json_array_append_new(
            marks, json_printf("%s/.skink-init-%08x%08x", shared[i], arc4random(), arc4random()));
    }
    first->request = probe_request_taking(init, json_pack("{sO}", "mark", marks));
    json_object_set_new(first->request, "folders", folders);
    if (fleet_ask(&init->fleet) && report_problems(&init->fleet, first, "find") == 0)
        return marks;
    json_decref(marks);
    return NULL;
}

static void check_hosts(struct init *init, json_t *zookeepers)
{
    struct fleet *fleet = &init->fleet;
    struct host *first = fleet_self(fleet);
    json_t *marks;

    while (!runs_daemons(first))
        first++;
    marks = leave_marks(init, first);
    FOR_EACH_HOST (fleet, host) {
        json_t *probe = json_pack("{sO}", "ports", host->ports);

        if (runs_daemons(host))
            json_object_update_new(probe,
                                   json_pack("{sosOsO*}", "settings", probe_settings(init->config),
                                             "connect", zookeepers, "find", marks));
        host->request = probe_request_taking(init, probe);
    }
    fleet_ask(fleet);
    report_check(fleet, "connect", NULL);
    report_check(fleet, "settings", "config: all hosts agree, and have the same secret and token");
    report_check(fleet, "ports", "ports: no other program has taken one");
    if (marks == NULL)
        return;
    report_check(fleet, "find",
                 arena_printf(&fleet->arena, "storage: %s is shared and writable",
                              init->config->ha_storage_dir)
                     .ptr);
    first->request = probe_request_taking(init, json_pack("{so}", "unmark", marks));
    fleet_ask(fleet);
}

bool init_check(struct init *init)
{
    json_t *zookeepers = json_array();
    bool is_to_be_started = check_zookeeper(init, zookeepers);

    check_hosts(init, zookeepers);
    json_decref(zookeepers);
    return is_to_be_started;
}
