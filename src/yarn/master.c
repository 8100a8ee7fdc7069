/*
 * The driver on YARN, which makes its JobManager the ApplicationMaster. One call to YARN is under
 * way at a time, and its answer decides on the next.
 */
#include <sys/param.h>

#include "admin/certificate.h"
#include "net/address.h"
#include "yarn/channel.h"
#include "yarn/containers.h"
#include "yarn/plan.h"
#include "yarn/staging.h"
#include "yarn/tokens.h"
#include "yarn/yarn.h"

enum {
    TASKMANAGERS_MAX = 4096,
    FILE_BYTES_MAX = 1 << 20,
    BEAT_QUICKEST_MS = 20,
    BEAT_SLOWEST_MS = 1000,
    USUAL_PATIENCE_MS = 900000, /* Hadoop's, after which its NodeManagers give up too */
    FINISH_PATIENCE_MS = 15000,
    LEAVE_PATIENCE_MS = 2000,
};

enum purpose { TO_SERVE, TO_LEAVE, TO_FINISH };

struct master {
    struct resource_driver base;
    struct loop *loop;
    struct arena arena;
    struct yarn_access access;
    struct staging staging;
    struct staged_bundle bundle;
    AttemptId *attempt;
    RegisterRequest *identity;
    struct channel *scheduler, *reports;
    int64_t patience_ms;

    struct containers containers;
    uint32_t initial; /* TaskManagers that are wanted at least, for a while */
    int64_t changed_ms;

    struct timer *beat;
    bool is_calling, is_registered;
    bool is_in_doubt; /* YARN has disowned this attempt, as it also may while it shuts down */
    bool is_over;     /* there is nothing more to say to YARN */
    bool has_ended;   /* the application, so that its files go */
    int32_t sequence;

    enum purpose purpose;
    char *failure;
    struct timer *farewell;
    loop_fn *done;
    void *done_arg;
};

static struct master *master_of(struct resource_driver *base)
{
    return CONTAINER_OF(base, struct master, base);
}

/* ---- Answers ---- */

/* Quick while things happen, and slower the longer they have not. */
static void pause_calls(struct master *master)
{
    int64_t quiet_ms = loop_now_ms(master->loop) - master->changed_ms;

    master->is_calling = false;
    master->base.trouble = master->containers.trouble;
    timer_start(master->beat, MIN(BEAT_QUICKEST_MS + quiet_ms / 10, BEAT_SLOWEST_MS));
}

static void on_changed(void *arg)
{
    struct master *master = arg;

    master->changed_ms = loop_now_ms(master->loop);
    if (!master->is_calling && !master->is_over)
        timer_start(master->beat, 0);
}

/* `why` is for a JobManager that has not asked for the end. */
static void fall_silent(struct master *master, const struct error *why)
{
    master->is_over = true;
    if (master->purpose == TO_SERVE)
        master->base.failed(master->base.arg, why);
    else
        timer_start(master->farewell, 0);
}

static void on_failure(struct master *master, const struct error *error)
{
    struct error why = *error;

    error_prefix(&why, "YARN's ResourceManager");
    if (error->code == ERROR_UNAVAILABLE) {
        fall_silent(master, &why);
        return;
    }
    if (error->code == ERROR_NOT_FOUND) {
        log_info("YARN's ResourceManager has been replaced");
        master->is_registered = false;
    } else {
        log_warn("%s", why.message);
        master->is_in_doubt = true;
    }
    pause_calls(master);
}

static void on_registered(void *arg, void *answer, const struct error *error)
{
    struct master *master = arg;

    /* If it was registered already, the first answer was lost. The survivors will register. */
    if (answer == NULL && error->code != ERROR_EXISTS) {
        on_failure(master, error);
        return;
    }
    log_info("attempt %d has registered with YARN", master->attempt->number);
    master->is_registered = true;
    master->sequence = 0;
    containers_take_over(&master->containers,
                         answer != NULL ? answer : &(RegisterAnswer)REGISTER_ANSWER__INIT);
    message_free(answer);
    on_changed(master);
    pause_calls(master);
}

static void on_allocated(void *arg, void *reply, const struct error *error)
{
    struct master *master = arg;
    AllocateAnswer *answer = reply;

    if (answer == NULL) {
        if (error->code == ERROR_INVALID)
            containers_note_refusal(&master->containers, error);
        on_failure(master, error);
        return;
    }
    master->sequence = answer->sequence;
    if (answer->token != NULL) {
        log_info("YARN has renewed the JobManager's token");
        channel_set_token(master->scheduler, answer->token);
    }
    containers_note_answer(&master->containers, answer);
    message_free(answer);
    pause_calls(master);
}

static void on_finished(void *arg, void *reply, const struct error *error)
{
    struct master *master = arg;
    Completion *answer = reply;

    if (answer == NULL) {
        on_failure(master, error);
    } else if (answer->is_complete) {
        master->has_ended = true;
        fall_silent(master, NULL);
    } else {
        pause_calls(master);
    }
    message_free(answer);
}

static void on_reported(void *arg, void *reply, const struct error *error)
{
    struct master *master = arg;
    ReportAnswer *answer = reply;
    const Report *report = answer != NULL ? answer->report : NULL;
    struct error why;

    master->is_in_doubt = false;
    if (report != NULL ? report_has_ended(report) : error->code == ERROR_NOT_FOUND) {
        master->has_ended = true;
        error_set(&why, ERROR_FENCED, "YARN has ended the application");
        fall_silent(master, &why);
    } else if (report == NULL) {
        on_failure(master, error);
    } else if (report->attempt != NULL && report->attempt->number > master->attempt->number) {
        error_set(&why, ERROR_FENCED, "YARN has replaced this attempt");
        fall_silent(master, &why);
    } else {
        pause_calls(master);
    }
    message_free(answer);
}

/* A signal does not say whether the application is being killed, or only this attempt. */
static void on_probed(void *arg, void *answer, const struct error *error)
{
    if (answer == NULL)
        on_failure(arg, error);
    else
        fall_silent(arg, NULL);
    message_free(answer);
}

/* ---- Calls ---- */

static void call(struct master *master, struct channel *channel, const char *method,
                 const void *request, const ProtobufCMessageDescriptor *answer,
                 channel_done_fn *done)
{
    channel_call(channel, &(struct channel_call){method, request, answer, master->patience_ms},
                 done, master);
}

static void allocate(struct master *master)
{
    AllocateRequest *request =
        MESSAGE(AllocateRequest, allocate_request, .sequence = master->sequence);
    struct arena arena = {0};

    if (master->purpose == TO_SERVE)
        containers_describe(&master->containers, request, &arena);
    call(master, master->scheduler, "allocate", request, &allocate_answer__descriptor,
         master->purpose == TO_SERVE ? on_allocated : on_probed);
    arena_free(&arena);
}

static void on_beat(void *arg)
{
    struct master *master = arg;
    char *failure = master->failure;

    master->is_calling = true;
    if (master->is_in_doubt)
        call(master, master->reports, "getApplicationReport",
             MESSAGE(ReportRequest, report_request, master->attempt->application),
             &report_answer__descriptor, on_reported);
    else if (!master->is_registered)
        call(master, master->scheduler, "registerApplicationMaster", master->identity,
             &register_answer__descriptor, on_registered);
    else if (master->purpose == TO_FINISH)
        call(master, master->scheduler, "finishApplicationMaster",
             MESSAGE(FinishRequest, finish_request, failure != NULL ? failure : "",
                     master->identity->url,
                     failure != NULL ? YARN_FINAL_FAILED : YARN_FINAL_SUCCEEDED),
             &completion__descriptor, on_finished);
    else
        allocate(master);
}

/* ---- The driver ---- */

static void start(struct resource_driver *base, const char *rpc_address, const char *rest_address)
{
    struct master *master = master_of(base);
    struct arena *arena = &master->arena;
    uint16_t port = 0;

    free(address_split(rest_address, &port, &(struct error){0}));
    master->identity = NEW_MESSAGE(arena, RegisterRequest, register_request,
                                   (char *)master->access.config->jobmanager_rpc_address, port,
                                   (char *)arena_printf(arena, "https://%s", rest_address).ptr);
    master->containers.resource = plan_taskmanager(master->access.config, arena);
    master->containers.launch = launch_taskmanager(master->access.config, master->access.user,
                                                   &master->bundle, rpc_address, arena);
    on_changed(master);
}

static void want(struct resource_driver *base, uint32_t count)
{
    struct master *master = master_of(base);
    struct containers *containers = &master->containers;
    int64_t now_ms = loop_now_ms(master->loop);

    if (containers->leads_since_ms == 0)
        containers->leads_since_ms = now_ms;
    else if (now_ms - containers->leads_since_ms >
             master->access.config->taskmanager_idle_timeout_ms)
        master->initial = 0;
    containers_want(containers, MAX(count, master->initial));
}

static void registered(struct resource_driver *base, const char *id)
{
    containers_note_registered(&master_of(base)->containers, id);
}

static void release(struct resource_driver *base, const char *id)
{
    master_of(base)->initial = 0;
    containers_release(&master_of(base)->containers, id);
}

static void lost(struct resource_driver *base, const char *id)
{
    containers_note_lost(&master_of(base)->containers, id);
}

static void on_farewell(void *arg)
{
    struct master *master = arg;

    master->is_over = true;
    timer_stop(master->beat);
    channel_abandon(master->scheduler);
    channel_abandon(master->reports);
    master->done(master->done_arg);
}

static void begin_farewell(struct master *master, enum purpose purpose, loop_fn *done, void *arg)
{
    int64_t patience_ms = purpose == TO_FINISH ? FINISH_PATIENCE_MS : LEAVE_PATIENCE_MS;

    master->purpose = purpose;
    master->done = done;
    master->done_arg = arg;
    timer_start(master->farewell, master->is_over ? 0 : patience_ms);
    on_changed(master);
}

/* YARN stops the containers that are left. */
static void finish(struct resource_driver *base, const char *failure, loop_fn *done, void *arg)
{
    struct master *master = master_of(base);

    master->failure = failure != NULL ? xstrdup(failure) : NULL;
    begin_farewell(master, TO_FINISH, done, arg);
}

static void leave(struct resource_driver *base, loop_fn *done, void *arg)
{
    begin_farewell(master_of(base), TO_LEAVE, done, arg);
}

static void free_master(struct resource_driver *base)
{
    struct master *master = master_of(base);

    if (master->has_ended)
        staging_clear(&master->staging, master->access.config);
    containers_free(&master->containers);
    channel_free(master->scheduler);
    channel_free(master->reports);
    timer_free(master->beat);
    timer_free(master->farewell);
    staging_release(&master->staging);
    yarn_access_close(&master->access);
    arena_free(&master->arena);
    free(master->failure);
    free(master);
}

/* ---- Making it ---- */

/* The client could not know on which node this would be, so it has sent an authority along. */
static int issue_certificate(struct config *config, struct error *error)
{
    static const char *const file = "rest.pem";
    const struct roster_entry host = {.host = config->jobmanager_rpc_address};
    struct buffer authority = {0}, key = {0}, issued = {0};
    struct fs *fs = fs_local();
    int status = -1;

    if (fs_read_file(fs, config->rest_tls_ca_file, FILE_BYTES_MAX, &authority, error) == 0 &&
        fs_read_file(fs, LAUNCH_PREFIX "/" LAUNCH_SIGNING_KEY, FILE_BYTES_MAX, &key, error) == 0 &&
        certificate_issue(buffer_bytes(&key), buffer_bytes(&authority), (struct roster){&host, 1},
                          &issued, error) == 0 &&
        config_set(config, "security.ssl.rest.key-file", LAUNCH_PREFIX "/" LAUNCH_SIGNING_KEY,
                   error) == 0 &&
        config_set(config, "security.ssl.rest.cert-file", file, error) == 0)
        status = fs_write_file(fs, config->rest_tls_cert_file, buffer_bytes(&issued), error);
    buffer_free(&authority);
    buffer_free(&key);
    buffer_free(&issued);
    return status;
}

static int open_channels(struct master *master, const char *token_file, struct error *error)
{
    const struct yarn_access *access = &master->access;
    const char *patience =
        site_get(&access->hdfs->site, "yarn.resourcemanager.connect.max-wait.ms");
    struct buffer file = {0};
    Token *token = fs_read_file(fs_local(), token_file, FILE_BYTES_MAX, &file, error) == 0
                       ? token_find(buffer_bytes(&file), "YARN_AM_RM_TOKEN", error)
                       : NULL;

    buffer_free(&file);
    if (token == NULL)
        return error_prefix(error, "cannot use the container's tokens");
    master->patience_ms = patience != NULL ? strtoll(patience, NULL, 10) : USUAL_PATIENCE_MS;
    if (master->patience_ms < 0 || master->patience_ms > INT64_MAX / 2)
        master->patience_ms = INT64_MAX / 2;
    master->reports =
        channel_new(master->loop, YARN_CLIENT_PROTOCOL, access->client_addresses, access->user);
    master->scheduler =
        channel_new(master->loop, "ApplicationMasterProtocolPB", access->scheduler_addresses, NULL);
    channel_set_token(master->scheduler, token);
    message_free(token);
    return 0;
}

static int settle(struct master *master, struct config *config, struct error *error)
{
    const char *own_id = getenv("CONTAINER_ID"), *tokens = getenv("HADOOP_TOKEN_FILE_LOCATION");
    const ContainerId *own = container_id_parse(own_id != NULL ? own_id : "", &master->arena);
    char name[YARN_ID_BYTES];

    if (own == NULL || tokens == NULL || !launch_recall_bundle(&master->bundle))
        return error_set(error, ERROR_INVALID,
                         "the driver yarn is for a JobManager that Skink has started on YARN");
    if (yarn_access_open(&master->access, config, error) != 0)
        return -1;
    master->attempt = own->attempt;
    application_id_format(own->attempt->application, name);
    staging_init(&master->staging, &master->access, name);
    master->bundle.uri = master->staging.bundle_uri;
    /* YARN does not count an attempt that it has preempted, or lost with its node. */
    if (own->attempt->number > 1 && config->ha_type == CONFIG_HA_NONE) {
        master->has_ended = true;
        return error_set(error, ERROR_INVALID,
                         "the first was lost, and without high availability its jobs are too");
    }
    master->initial = own->attempt->number == 1 ? (uint32_t)config->yarn_initial_taskmanagers : 0;
    config_set_valid(config, "rest.bind-address", "%s", config->jobmanager_bind_host);
    return issue_certificate(config, error) == 0 ? open_channels(master, tokens, error) : -1;
}

static struct resource_driver *make(struct loop *loop, struct config *config, struct error *error)
{
    static const struct resource_driver_ops ops = {start, want,   registered,  release,
                                                   lost,  finish, free_master, leave};
    struct master *master = NEW(struct master);

    master->base = (struct resource_driver){&ops, .most = TASKMANAGERS_MAX};
    master->loop = loop;
    master->beat = timer_new(loop, on_beat, master);
    master->farewell = timer_new(loop, on_farewell, master);
    master->containers =
        (struct containers){loop, .start_timeout_ms = config->taskmanager_registration_timeout_ms,
                            .changed = on_changed, .arg = master};
    if (settle(master, config, error) == 0)
        return &master->base;
    free_master(&master->base);
    return NULL;
}

const struct resource_driver_maker yarn_driver_maker = {make};
