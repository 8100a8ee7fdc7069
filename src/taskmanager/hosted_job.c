#include "taskmanager/hosted_job.h"

#include <utlist.h>

#include "taskmanager/heartbeat.h"
#include "taskmanager/worker_failure.h"

static const char DID_NOT_STOP[] = "some of its tasks did not stop in time";

/* A deployment is kept, even when it has stopped, until a leader has told it to stop. */
struct hosted_deployment {
    struct hosted_job *job;
    deployment_id id;
    slot_list *slots;
    struct buffer plan; /* until the worker is given it */
    enum deployment_state state;
    task_failure *failure;
    bool in_worker; /* it was given to the present worker, and has not stopped */
    bool told_to_stop;
    struct timer *grace;
    struct hosted_deployment *prev, *next;
};

struct hosted_job {
    struct hosting *hosting;
    char *id;
    rpc_job *description;
    struct hosted_deployment *deployments; /* oldest first */
    struct buffer reports;                 /* of the present event; they borrow their texts */

    struct worker_handle *worker;
    uint64_t worker_number;
    bool started;
    bool fetching;
    struct buffer program;
    struct heartbeat heartbeat;
    const char *killed_for;
};

static void send_to_worker(struct hosted_job *job, enum worker_message kind, const skink_type *type,
                           const void *value)
{
    struct buffer body = {0};

    if (type != NULL)
        record_encode(type, value, &body);
    job->worker->host->ops->send(job->worker, kind, buffer_bytes(&body));
    buffer_free(&body);
}

static void report(struct hosted_job *job, deployment_report report)
{
    buffer_append(&job->reports, &report, sizeof report);
}

/* One message, so that the leader takes the death of a worker for one failure. */
static void send_reports(struct hosted_job *job, bool worker_died)
{
    deployment_reports reports = {BUFFER_ITEMS(&job->reports, deployment_report),
                                  BUFFER_COUNT(&job->reports, deployment_report)};

    if (reports.len > 0)
        leader_link_send(job->hosting->leader,
                         RPC(RPC_REPORTS, .job = job->id, .reports = {reports, worker_died}));
    job->reports.size = 0;
}

/* ---- Deployments ---- */

static struct hosted_deployment *find(const struct hosted_job *job, deployment_id id)
{
    struct hosted_deployment *deployment;

    DL_FOREACH (job->deployments, deployment)
        if (deployment->id.region == id.region && deployment->id.attempt == id.attempt)
            break;
    return deployment;
}

static bool is_in_worker(const struct hosted_job *job, deployment_id id)
{
    const struct hosted_deployment *deployment = find(job, id);

    return deployment != NULL && deployment->in_worker;
}

static void forget(struct hosted_job *job, struct hosted_deployment *deployment)
{
    DL_DELETE(job->deployments, deployment);
    timer_free(deployment->grace);
    buffer_free(&deployment->plan);
    free(deployment->slots);
    free(deployment->failure);
    free(deployment);
}

static void kill_worker(struct hosted_job *job, const char *reason)
{
    if (job->killed_for != NULL)
        return;
    log_warn("job %s: killing the worker because %s", job->id, reason);
    job->killed_for = reason;
    job->worker->host->ops->kill(job->worker);
}

static void on_grace_over(void *arg)
{
    struct hosted_deployment *deployment = arg;

    kill_worker(deployment->job, DID_NOT_STOP);
}

static void expect_stop(struct hosted_deployment *deployment)
{
    if (deployment->grace != NULL)
        return;
    deployment->grace = timer_new(deployment->job->hosting->seams.loop, on_grace_over, deployment);
    timer_start(deployment->grace, DEPLOYMENT_STOP_GRACE_MS);
}

/* May free it. */
static void has_stopped(struct hosted_job *job, struct hosted_deployment *deployment)
{
    deployment->in_worker = false;
    deployment->state = DEPLOYMENT_STOPPED;
    timer_free(deployment->grace);
    deployment->grace = NULL;
    if (deployment->told_to_stop) {
        report(job, (deployment_report){.id = deployment->id, .state = DEPLOYMENT_STOPPED});
        forget(job, deployment);
    }
}

static void has_failed(struct hosted_deployment *deployment, const task_failure *failure)
{
    if (deployment->failure == NULL || failure->retry > deployment->failure->retry) {
        free(deployment->failure);
        deployment->failure = RECORD_CLONE(task_failure, failure);
    }
    deployment->state = DEPLOYMENT_FAILED;
    report(deployment->job, (deployment_report){deployment->id, DEPLOYMENT_FAILED, *failure});
}

/* May free it. */
static void stop(struct hosted_job *job, struct hosted_deployment *deployment)
{
    bool told_before = deployment->told_to_stop;

    deployment->told_to_stop = true;
    if (!deployment->in_worker) {
        has_stopped(job, deployment);
    } else if (!told_before) {
        send_to_worker(job, WORKER_STOP, skink_type_of(deployment_id), &deployment->id);
        expect_stop(deployment);
    }
}

static bool is_waiting(const struct hosted_deployment *deployment)
{
    return deployment->state == DEPLOYMENT_STARTING && !deployment->in_worker;
}

static bool follows_live_attempt(const struct hosted_job *job,
                                 const struct hosted_deployment *deployment)
{
    for (const struct hosted_deployment *at = job->deployments; at != deployment; at = at->next)
        if (at->id.region == deployment->id.region && at->in_worker)
            return true;
    return false;
}

static void open_worker(struct hosted_job *job);

static void start_waiting_deployments(struct hosted_job *job)
{
    struct hosted_deployment *deployment;

    DL_FOREACH (job->deployments, deployment) {
        if (!is_waiting(deployment))
            continue;
        if (job->worker == NULL)
            open_worker(job);
        if (!job->started || job->killed_for != NULL || follows_live_attempt(job, deployment))
            continue;
        job->worker->host->ops->send(job->worker, WORKER_DEPLOY, buffer_bytes(&deployment->plan));
        buffer_free(&deployment->plan);
        deployment->in_worker = true;
    }
}

/* ---- The worker ---- */

static void fetch_next_piece(struct hosted_job *job)
{
    leader_link_send(job->hosting->leader,
                     RPC(RPC_FETCH, .job = job->id, .number = job->program.size));
}

static void on_needs_program(void *arg)
{
    struct hosted_job *job = arg;

    job->fetching = true;
    fetch_next_piece(job);
}

static void on_beat(void *arg)
{
    struct hosted_job *job = arg;

    if (heartbeat_timed_out(&job->heartbeat))
        kill_worker(job, "it stopped answering heartbeats");
    else
        send_to_worker(job, WORKER_PING, NULL, NULL);
}

static void on_started(void *arg)
{
    struct hosted_job *job = arg;
    const struct taskmanager_seams *seams = &job->hosting->seams;

    job->started = true;
    heartbeat_start(&job->heartbeat, seams->loop, seams->config, on_beat, job);
    start_waiting_deployments(job);
}

static void on_worker_report(struct hosted_job *job, const deployment_report *news)
{
    struct hosted_deployment *deployment = find(job, news->id);

    if (deployment == NULL || !deployment->in_worker)
        return;
    if (news->state == DEPLOYMENT_STOPPED) {
        has_stopped(job, deployment);
        start_waiting_deployments(job);
    } else if (news->state == DEPLOYMENT_FAILED) {
        has_failed(deployment, &news->failure);
        expect_stop(deployment);
    } else if (news->state > deployment->state && news->state < DEPLOYMENT_FAILED) {
        deployment->state = news->state;
        report(job, *news);
    }
    send_reports(job, false);
}

static int take_from_worker(struct hosted_job *job, uint32_t kind, skink_bytes body,
                            struct arena *arena, struct error *error)
{
    struct rpc_message message = {.job = job->id};
    deployment_report news;
    skink_bytes text;

    switch (kind) {
    case WORKER_REPORT:
        if (record_decode(skink_type_of(deployment_report), body, arena, &news, error) != 0)
            return -1;
        on_worker_report(job, &news);
        return 0;
    case WORKER_OUTPUT:
        if (record_decode(skink_type_of(skink_bytes), body, arena, &text, error) != 0)
            return -1;
        printed_output_add(job->hosting->output, job->id, job->worker_number,
                           job->description->attached, text);
        return 0;
    case WORKER_ACK:
        message.kind = RPC_ACK;
        if (record_decode(skink_type_of(checkpoint_ack), body, arena, &message.ack, error) != 0)
            return -1;
        break;
    case WORKER_COMMITTED:
        message.kind = RPC_COMMITTED;
        if (record_decode(skink_type_of(checkpoint_notice), body, arena, &message.notice, error))
            return -1;
        break;
    default:
        return 0;
    }
    leader_link_send(job->hosting->leader, &message);
    return 0;
}

static void on_worker_message(void *arg, uint32_t kind, skink_bytes body)
{
    struct hosted_job *job = arg;
    struct arena arena = {0};
    struct error error;

    job->heartbeat.silent_ms = 0;
    if (take_from_worker(job, kind, body, &arena, &error) != 0)
        kill_worker(job, "it sent a faulty message");
    arena_free(&arena);
}

static void close_worker(struct hosted_job *job)
{
    if (job->worker != NULL)
        job->worker->host->ops->close(job->worker);
    heartbeat_stop(&job->heartbeat);
    buffer_free(&job->program);
    job->worker = NULL;
    job->killed_for = NULL;
    job->started = job->fetching = false;
}

static void on_exited(void *arg, const struct worker_exit *exit)
{
    struct hosted_job *job = arg;
    struct hosted_deployment *deployment, *next;
    struct arena arena = {0};
    task_failure failure = worker_failure(exit, job->killed_for, &arena);
    bool to_stop = job->killed_for == DID_NOT_STOP && failure.retry == RETRY_ALWAYS;

    if (job->killed_for == NULL)
        log_warn("job %s: " STR_FORMAT, job->id, STR_ARG(failure.message));
    DL_FOREACH_SAFE (job->deployments, deployment, next) {
        if (!deployment->in_worker && (job->started || !is_waiting(deployment)))
            continue;
        if (!to_stop || deployment->grace == NULL)
            has_failed(deployment, &failure);
        has_stopped(job, deployment);
    }
    send_reports(job, true);
    arena_free(&arena);
    close_worker(job);
    start_waiting_deployments(job);
}

static void open_worker(struct hosted_job *job)
{
    static const struct worker_handlers handlers = {on_needs_program, on_started, on_worker_message,
                                                    on_exited};
    struct worker_host *host = job->hosting->seams.host;
    struct worker_spec spec = {job->id, job->description->program_sha256.ptr,
                               job->description->graph};

    job->worker = host->ops->open(host, &spec, &handlers, job);
    job->worker_number = ++job->hosting->workers_opened;
}

/* ---- The leader ---- */

static void on_deploy(struct hosted_job *job, const rpc_deploy *order)
{
    struct hosted_deployment *deployment, *next;

    DL_FOREACH_SAFE (job->deployments, deployment, next)
        if (deployment->id.region == order->id.region)
            stop(job, deployment);
    deployment = NEW(struct hosted_deployment);
    *deployment = (struct hosted_deployment){
        .job = job, .id = order->id, .slots = RECORD_CLONE(slot_list, &order->slots)};
    buffer_append(&deployment->plan, order->plan.ptr, order->plan.len);
    DL_APPEND(job->deployments, deployment);
    start_waiting_deployments(job);
}

static void on_stop(struct hosted_job *job, deployment_id id)
{
    struct hosted_deployment *deployment = find(job, id);

    if (deployment != NULL)
        stop(job, deployment);
    else
        report(job, (deployment_report){.id = id, .state = DEPLOYMENT_STOPPED});
}

static void on_program(struct hosted_job *job, const rpc_program *program)
{
    if (!job->fetching || program->offset != job->program.size)
        return;
    buffer_append(&job->program, program->piece.ptr, program->piece.len);
    if (job->program.size < program->total) {
        fetch_next_piece(job);
        return;
    }
    job->fetching = false;
    job->worker->host->ops->provide_program(job->worker, &job->program);
    job->program = (struct buffer){0};
}

void hosted_job_receive(struct hosted_job *job, const struct rpc_message *message)
{
    if (message->kind == RPC_DEPLOY)
        on_deploy(job, &message->deploy);
    else if (message->kind == RPC_STOP)
        on_stop(job, message->deployment);
    else if (message->kind == RPC_PROGRAM)
        on_program(job, &message->program);
    else if (message->kind == RPC_TRIGGER && is_in_worker(job, message->trigger.deployment))
        send_to_worker(job, WORKER_TRIGGER, skink_type_of(checkpoint_trigger), &message->trigger);
    else if (message->kind == RPC_COMMIT && is_in_worker(job, message->notice.deployment))
        send_to_worker(job, WORKER_COMMIT, skink_type_of(checkpoint_notice), &message->notice);
    send_reports(job, false);
}

rpc_held_job hosted_job_describe(const struct hosted_job *job, struct arena *arena)
{
    const struct hosted_deployment *deployment;
    rpc_held_deployment *held;
    size_t count = 0;

    DL_COUNT(job->deployments, deployment, count);
    held = ARENA_NEW(arena, rpc_held_deployment, count);
    count = 0;
    DL_FOREACH (job->deployments, deployment) {
        bool sound = !deployment->told_to_stop && deployment->state < DEPLOYMENT_FAILED;

        held[count++] = (rpc_held_deployment){
            {deployment->id, sound ? deployment->state : DEPLOYMENT_FAILED,
             deployment->failure != NULL ? *deployment->failure : (task_failure){0}},
            *deployment->slots};
    }
    return (rpc_held_job){str_of(job->id), {held, count}};
}

void hosted_job_resume(struct hosted_job *job)
{
    if (job->fetching)
        fetch_next_piece(job);
}

void hosted_job_output_delivered(struct hosted_job *job, uint64_t worker, size_t size)
{
    if (job->started && worker == job->worker_number)
        send_to_worker(job, WORKER_OUTPUT_TAKEN, skink_type_of(uint64_t), &(uint64_t){size});
}

struct hosted_job *hosted_job_new(struct hosting *hosting, const char *id,
                                  const rpc_job *description)
{
    struct hosted_job *job = NEW(struct hosted_job);

    *job = (struct hosted_job){
        .hosting = hosting, .id = xstrdup(id), .description = RECORD_CLONE(rpc_job, description)};
    return job;
}

void hosted_job_free(struct hosted_job *job)
{
    while (job->deployments != NULL)
        forget(job, job->deployments);
    close_worker(job);
    buffer_free(&job->reports);
    free(job->description);
    free(job->id);
    free(job);
}
