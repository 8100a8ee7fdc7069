#include "yarn/deployment.h"

#include <poll.h>
#include <sys/param.h>

#include "admin/store.h"
#include "cli/console.h"
#include "net/address.h"
#include "yarn/plan.h"

#define APPLICATION_TYPE "Skink"

enum {
    POLL_FIRST_MS = 20,
    POLL_LONGEST_MS = 1000,
    REMINDER_MS = 10000,
    SWEPT_MOST = 64, /* folders that one deployment asks YARN about */
};

static struct deployment *deployment_new(const struct config *config, struct error *error)
{
    struct deployment *deployment = NEW(struct deployment);

    deployment->base.config = deployment->config = config_clone(config);
    if (yarn_client_open(&deployment->client, config, error) == 0)
        return deployment;
    deployment_free(deployment);
    return NULL;
}

void deployment_free(struct deployment *deployment)
{
    if (deployment == NULL)
        return;
    message_free(deployment->report);
    staging_release(&deployment->staging);
    yarn_client_close(&deployment->client);
    config_free(deployment->config);
    free(deployment);
}

static void take_id(struct deployment *deployment, const ApplicationId *id)
{
    deployment->id = *MESSAGE(ApplicationId, application_id, id->number, id->cluster);
    application_id_format(id, deployment->name);
    staging_init(&deployment->staging, &deployment->client.access, deployment->name);
}

static int join(struct deployment *deployment, struct error *error)
{
    deployment->has_joined = staging_join(&deployment->staging, deployment->config, error) == 0;
    return deployment->has_joined ? 0 : -1;
}

static int refresh(struct deployment *deployment, struct error *error)
{
    Report *report = yarn_report(&deployment->client, &deployment->id, error);

    if (report == NULL)
        return -1;
    message_free(deployment->report);
    deployment->report = report;
    return 0;
}

/* ---- The end ---- */

static void clear(struct deployment *deployment)
{
    staging_clear(&deployment->staging, deployment->has_joined ? deployment->config : NULL);
}

/* For one that no JobManager or client has cleared. Its folder says where its HA data is. */
static void clear_orphan(struct yarn_access *access, const char *name)
{
    struct config *config = config_clone(access->config);
    struct staging staging;
    struct error error;

    staging_init(&staging, access, name);
    staging_clear(&staging, staging_download(&staging, &error) == 0 &&
                                    staging_join(&staging, config, &error) == 0
                                ? config
                                : NULL);
    staging_release(&staging);
    config_free(config);
}

static void note_folder(void *ids, const struct fs_entry *entry)
{
    ApplicationId id;

    if (application_id_parse(entry->name, &id))
        buffer_append(ids, &id, sizeof id);
}

/* One that YARN does not know may be about to start, or on another cluster with the same HDFS. */
static void sweep(struct yarn_client *client)
{
    struct fs *fs = &client->access.hdfs->remote.fs;
    struct buffer ids = {0};
    struct error error;
    size_t count;

    fs->ops->list(fs, client->access.staging_root, note_folder, &ids, &error);
    count = BUFFER_COUNT(&ids, ApplicationId);
    for (size_t i = 0; i < MIN(count, SWEPT_MOST); i++) {
        ApplicationId *id = &BUFFER_ITEMS(&ids, ApplicationId)[count - 1 - i];
        Report *report = yarn_report(client, id, &error);
        char name[YARN_ID_BYTES];

        if (report == NULL && error.code == ERROR_UNAVAILABLE)
            break;
        application_id_format(id, name);
        if (report != NULL && report_has_ended(report) &&
            strcmp(report->type, APPLICATION_TYPE) == 0)
            clear_orphan(&client->access, name);
        message_free(report);
    }
    buffer_free(&ids);
}

bool deployment_has_ended(struct deployment *deployment)
{
    struct error error;

    if (refresh(deployment, &error) != 0) {
        if (error.code != ERROR_NOT_FOUND)
            return false;
        message_free(deployment->report);
        deployment->report = NULL;
    } else if (!report_has_ended(deployment->report)) {
        return false;
    }
    clear(deployment);
    return true;
}

static const char *fate_of(const Report *report)
{
    if (report->final_status == YARN_FINAL_SUCCEEDED)
        return "has finished";
    return report->state == YARN_KILLED ? "was killed" : "has failed";
}

int deployment_judge(const struct deployment *deployment, struct error *error)
{
    const Report *report = deployment->report;

    if (report == NULL)
        return error_set(error, ERROR_NOT_FOUND, "YARN has lost %s", deployment->name);
    if (report->final_status == YARN_FINAL_SUCCEEDED)
        return 0;
    console_line(stderr, "YARN's diagnostics:");
    console_detail(report->diagnostics);
    error_set(error, ERROR_JOB, "%s %s", deployment->name, fate_of(report));
    return error_hint(error, "Its logs, if it has run: yarn logs -applicationId %s",
                      deployment->name);
}

int deployment_kill(struct deployment *deployment, const char *why, struct error *error)
{
    deployment->client.interrupts = NULL;
    if (yarn_kill(&deployment->client, &deployment->id, why, error) != 0) {
        error_prefix(error, "cannot kill %s", deployment->name);
        return error_hint(error, "Run: yarn application -kill %s", deployment->name);
    }
    clear(deployment);
    return 0;
}

/* ---- Waiting for its JobManager ---- */

/*
 * YARN keeps the URL after the end, and not the host and port. While it stores the end of an
 * attempt, the URL is that of a page of its own, and this fails.
 */
static int learn_address(struct deployment *deployment, struct error *error)
{
    const char *address = strstr(deployment->report->url, "://");
    uint16_t port;
    char *host = address_split(address != NULL ? address + strlen("://") : "", &port, error);
    int status = host != NULL ? config_set(deployment->config, "rest.address", host, error) : -1;

    if (status == 0)
        config_set_valid(deployment->config, "rest.port", "%u", port);
    free(host);
    return status != 0 ? error_prefix(error, "the URL of %s", deployment->name) : 0;
}

static void remind(const struct deployment *deployment, int64_t waited_ms)
{
    console_line(stderr,
                 "%s has waited %d s for its JobManager to start. YARN says:", deployment->name,
                 (int)(waited_ms / 1000));
    console_detail(deployment->report->diagnostics);
}

/* A queue may be full for long, so only an interrupt ends the wait. */
static int await_jobmanager(struct deployment *deployment, struct error *error)
{
    struct loop *loop = deployment->client.loop;
    int64_t began_ms = loop_now_ms(loop), reminder_ms = REMINDER_MS;

    while (refresh(deployment, error) == 0) {
        int64_t waited_ms = loop_now_ms(loop) - began_ms;

        if (report_has_ended(deployment->report) && deployment_judge(deployment, error) != 0)
            return -1;
        if (deployment->report->state >= YARN_RUNNING && learn_address(deployment, error) == 0)
            return 0;
        if (report_has_ended(deployment->report))
            return -1;
        if (waited_ms >= reminder_ms) {
            remind(deployment, waited_ms);
            reminder_ms *= 2;
        }
        poll(NULL, 0, (int)MIN(POLL_FIRST_MS + waited_ms / 50, POLL_LONGEST_MS));
    }
    return -1;
}

/* ---- Starting ---- */

static int reserve(struct deployment *deployment, struct config *cluster, uint32_t slots,
                   struct error *error)
{
    struct yarn_client *client = &deployment->client;
    NewApplication *fresh = yarn_call(client, "getNewApplication", &(Nothing)NOTHING__INIT,
                                      &new_application__descriptor, error);
    NodesAnswer *nodes = fresh != NULL ? yarn_nodes(client, error) : NULL;
    int status = -1;

    if (nodes != NULL) {
        take_id(deployment, fresh->id);
        if (plan_complete(cluster, &client->access, deployment->name, error) == 0)
            status = plan_check_fit(cluster, slots, fresh->largest, nodes, error);
    }
    message_free(nodes);
    message_free(fresh);
    return status;
}

/* A JobManager would wait for it for ever. */
static int check_zookeeper(const struct config *config, struct error *error)
{
    struct zookeeper_admin *admin;

    if (config->ha_type == CONFIG_HA_NONE)
        return 0;
    admin = admin_open_store(config, error);
    if (admin == NULL)
        return -1;
    zookeeper_admin_close(admin);
    return 0;
}

static int submit(struct deployment *deployment, const struct config *cluster, enum order_kind kind,
                  const struct staged_bundle *bundle, struct error *error)
{
    static const char *const names[] = {[ORDER_SESSION] = "Skink session cluster",
                                        [ORDER_PER_JOB] = "Skink per-job cluster",
                                        [ORDER_APPLICATION] = "Skink application cluster"};
    bool is_ha = cluster->ha_type != CONFIG_HA_NONE;
    struct arena arena = {0};
    Submission *submission = MESSAGE(
        Submission, submission, .id = &deployment->id,
        .name = (char *)(cluster->yarn_name[0] != '\0' ? cluster->yarn_name : names[kind]),
        .queue = cluster->yarn_queue[0] != '\0' ? (char *)cluster->yarn_queue : NULL,
        .launch = launch_jobmanager(cluster, deployment->client.access.user, bundle, &arena),
        .attempts = is_ha ? cluster->yarn_attempts : 1,
        .resource = plan_jobmanager(cluster, &arena), .type = APPLICATION_TYPE,
        .keeps_containers = is_ha,
        .failure_validity_ms = is_ha ? cluster->yarn_failure_validity_ms : -1);
    Nothing *answer =
        yarn_call(&deployment->client, "submitApplication",
                  MESSAGE(SubmitRequest, submit_request, submission), &nothing__descriptor, error);

    arena_free(&arena);
    if (answer == NULL)
        return -1;
    message_free(answer);
    console_line(stdout, "Submitted application %s", deployment->name);
    fflush(stdout);
    return 0;
}

static int deploy(struct deployment *deployment, const struct config *cluster,
                  const process_order *order, struct error *error)
{
    struct staged_bundle bundle;
    struct error second;

    console_line(stderr, "Uploading to %s", deployment->staging.folder);
    if (staging_upload(&deployment->staging, cluster, order, &bundle, error) != 0 ||
        join(deployment, error) != 0 || check_zookeeper(deployment->config, error) != 0) {
        staging_clear(&deployment->staging, NULL);
        return -1;
    }
    if (submit(deployment, cluster, order->kind, &bundle, error) == 0) {
        console_line(stderr, "Waiting for YARN to start the JobManager");
        sweep(&deployment->client);
        if (await_jobmanager(deployment, error) == 0)
            return 0;
    }
    if (deployment_kill(deployment, "Its client has given up the deployment.", &second) != 0)
        console_error(&second);
    return -1;
}

struct deployment *deployment_start(const struct cluster_request *request, struct error *error)
{
    struct deployment *deployment = deployment_new(request->config, error);
    struct config *cluster = config_clone(request->config);
    int status = -1;

    if (deployment != NULL) {
        deployment->client.interrupts = request->interrupts;
        if (reserve(deployment, cluster, request->slots, error) == 0)
            status = deploy(deployment, cluster, request->order, error);
        deployment->client.interrupts = NULL;
    }
    config_free(cluster);
    if (status == 0)
        return deployment;
    error_prefix(error, "cannot start a cluster on YARN");
    deployment_free(deployment);
    return NULL;
}

/* ---- Finding ---- */

static int check_report(struct deployment *deployment, struct error *error)
{
    const char *name = deployment->name;
    const Report *report = deployment->report;

    if (strcmp(report->type, APPLICATION_TYPE) != 0)
        return error_set(error, ERROR_INVALID, "%s is of the type \"%s\", and not Skink's", name,
                         report->type);
    if (strcmp(report->user, deployment->client.access.user) != 0)
        return error_set(error, ERROR_DENIED, "%s belongs to the user \"%s\"", name, report->user);
    if (!report_has_ended(report))
        return 0;
    clear_orphan(&deployment->client.access, name);
    return error_set(error, ERROR_NOT_FOUND, "%s %s", name, fate_of(report));
}

static int find(struct deployment *deployment, struct error *error)
{
    const char *name = deployment->config->yarn_application_id;
    ApplicationId id;

    if (!application_id_parse(name, &id))
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is no application id, such as application_1700000000000_0001",
                         name);
    take_id(deployment, &id);
    if (refresh(deployment, error) != 0)
        return error->code == ERROR_NOT_FOUND
                   ? error_set(error, ERROR_NOT_FOUND, "YARN does not know %s", name)
                   : -1;
    if (check_report(deployment, error) != 0)
        return -1;
    if (staging_download(&deployment->staging, error) != 0)
        return error_hint(error, "Set yarn.staging-directory as it was for the cluster.");
    return join(deployment, error) == 0 ? await_jobmanager(deployment, error) : -1;
}

struct deployment *deployment_find(const struct config *config, struct error *error)
{
    struct deployment *deployment = deployment_new(config, error);

    if (deployment == NULL || find(deployment, error) == 0)
        return deployment;
    deployment_free(deployment);
    return NULL;
}
