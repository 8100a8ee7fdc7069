#include "taskmanager/hosted_job.h"

#include <utlist.h>

/* A deployment is kept, even when it has stopped, until a leader has told it to stop. */
struct hosted_deployment {
    struct hosted_job *job;
    deployment_id id;
    slot_list *slots;
    device_grants *grants;
    struct buffer plan; /* until the worker is given it */
    enum deployment_state state;
    task_failure *failure;
    bool in_worker; /* it was given to the present worker, and has not stopped */
    bool told_to_stop;
    bool drained; /* its end is false to any leader but the one that ordered it */
    struct timer *grace;
    struct hosted_deployment *prev, *next;
};

struct hosted_job {
    struct hosting *hosting;
    char *id;
    rpc_job *description;
    struct hosted_deployment *deployments; /* oldest first */
    struct buffer reports;                 /* of the present event; they borrow their texts */
    struct hosted_worker *worker;
    bool retiring; /* the leader waits to hear that the worker is gone */
};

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
    free(deployment->grants);
    free(deployment->failure);
    free(deployment);
}

static void on_grace_over(void *arg)
{
    struct hosted_deployment *deployment = arg;

    hosted_worker_kill(deployment->job->worker);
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
        hosted_worker_send(job->worker, WORKER_STOP, skink_type_of(deployment_id), &deployment->id);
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
        if (!hosted_worker_is_ready(job->worker) || follows_live_attempt(job, deployment))
            continue;
        hosted_worker_deploy(job->worker, buffer_bytes(&deployment->plan));
        buffer_free(&deployment->plan);
        deployment->in_worker = true;
    }
}

/* ---- The worker ---- */

static void on_worker_ready(void *arg)
{
    start_waiting_deployments(arg);
}

static void on_worker_report(void *arg, const deployment_report *news)
{
    struct hosted_job *job = arg;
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

static void close_worker(struct hosted_job *job)
{
    hosted_worker_close(job->worker);
    job->worker = NULL;
    if (job->retiring)
        leader_link_send(job->hosting->leader, RPC(RPC_RETIRED, .job = job->id));
    job->retiring = false;
}

static void on_worker_exited(void *arg, enum worker_end end, const task_failure *failure)
{
    struct hosted_job *job = arg;
    struct hosted_deployment *deployment, *next;

    DL_FOREACH_SAFE (job->deployments, deployment, next) {
        if (!deployment->in_worker && (end != WORKER_NEVER_STARTED || !is_waiting(deployment)))
            continue;
        if (end != WORKER_ENDED_BY_US || deployment->grace == NULL)
            has_failed(deployment, failure);
        has_stopped(job, deployment);
    }
    send_reports(job, true);
    close_worker(job);
    start_waiting_deployments(job);
}

static void open_worker(struct hosted_job *job)
{
    static const struct hosted_worker_handlers handlers = {on_worker_ready, on_worker_report,
                                                           on_worker_exited};

    job->worker = hosted_worker_open(job->hosting, job->id, job->description, &handlers, job);
}

/* ---- The leader ---- */

static void on_deploy(struct hosted_job *job, const rpc_deploy *order)
{
    struct hosted_deployment *deployment, *next;

    DL_FOREACH_SAFE (job->deployments, deployment, next)
        if (deployment->id.region == order->id.region)
            stop(job, deployment);
    deployment = NEW(struct hosted_deployment);
    *deployment = (struct hosted_deployment){.job = job,
                                             .id = order->id,
                                             .slots = RECORD_CLONE(slot_list, &order->slots),
                                             .grants = RECORD_CLONE(device_grants, &order->grants)};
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

static void on_steer(struct hosted_job *job, const deployment_steering *order)
{
    struct hosted_deployment *deployment = find(job, order->deployment);

    if (deployment == NULL || !deployment->in_worker)
        return;
    deployment->drained |= order->kind == STEER_DRAIN;
    hosted_worker_send(job->worker, WORKER_STEER, skink_type_of(deployment_steering), order);
}

static void on_retire(struct hosted_job *job)
{
    job->retiring = true;
    if (job->worker == NULL || !hosted_worker_dismiss(job->worker))
        close_worker(job);
}

void hosted_job_receive(struct hosted_job *job, const struct rpc_message *message)
{
    if (message->kind == RPC_DEPLOY)
        on_deploy(job, &message->deploy);
    else if (message->kind == RPC_STOP)
        on_stop(job, message->deployment);
    else if (message->kind == RPC_STEER)
        on_steer(job, &message->steering);
    else if (message->kind == RPC_RETIRE)
        on_retire(job);
    else if (message->kind == RPC_PROGRAM && job->worker != NULL)
        hosted_worker_take_program(job->worker, &message->program);
    else if (message->kind == RPC_TRIGGER && is_in_worker(job, message->trigger.deployment))
        hosted_worker_send(job->worker, WORKER_TRIGGER, skink_type_of(checkpoint_trigger),
                           &message->trigger);
    else if (message->kind == RPC_COMMIT && is_in_worker(job, message->notice.deployment))
        hosted_worker_send(job->worker, WORKER_COMMIT, skink_type_of(checkpoint_notice),
                           &message->notice);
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
        bool sound = !deployment->told_to_stop && !deployment->drained &&
                     deployment->state < DEPLOYMENT_FAILED;

        held[count++] = (rpc_held_deployment){
            {deployment->id, sound ? deployment->state : DEPLOYMENT_FAILED,
             deployment->failure != NULL ? *deployment->failure : (task_failure){0}},
            *deployment->slots,
            *deployment->grants};
    }
    return (rpc_held_job){str_of(job->id), {held, count}};
}

void hosted_job_resume(struct hosted_job *job)
{
    if (job->worker != NULL)
        hosted_worker_resume(job->worker);
}

void hosted_job_output_delivered(struct hosted_job *job, uint64_t worker, size_t size)
{
    if (job->worker != NULL)
        hosted_worker_output_delivered(job->worker, worker, size);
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
    hosted_worker_close(job->worker);
    buffer_free(&job->reports);
    free(job->description);
    free(job->id);
    free(job);
}

uint64_t hosted_job_managed_bytes(const struct hosted_job *job)
{
    return hosted_worker_managed_bytes(job->worker);
}
