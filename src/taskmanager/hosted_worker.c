#include "taskmanager/hosted_worker.h"

#include "config/file_systems.h"
#include "taskmanager/heartbeat.h"
#include "taskmanager/worker_failure.h"

enum phase { OPENING, FETCHING, READY, ENDING };

struct hosted_worker {
    struct hosting *hosting;
    uint64_t managed_bytes;
    const char *job_id;
    bool attached;
    const struct hosted_worker_handlers *handlers;
    void *arg;

    struct worker_handle *handle;
    uint64_t number;
    enum phase phase;
    struct buffer program;
    struct heartbeat heartbeat;
    const char *killed_for;
    bool end_is_wanted;
};

static const struct worker_host_ops *host_of(const struct hosted_worker *worker)
{
    return worker->handle->host->ops;
}

bool hosted_worker_is_ready(const struct hosted_worker *worker)
{
    return worker != NULL && worker->phase == READY;
}

static void send_bytes(struct hosted_worker *worker, enum worker_message kind, skink_bytes body)
{
    if (worker->phase == READY)
        host_of(worker)->send(worker->handle, kind, body);
}

void hosted_worker_send(struct hosted_worker *worker, enum worker_message kind,
                        const skink_type *type, const void *value)
{
    struct buffer body = {0};

    record_encode(type, value, &body);
    send_bytes(worker, kind, buffer_bytes(&body));
    buffer_free(&body);
}

void hosted_worker_deploy(struct hosted_worker *worker, skink_bytes encoded_plan)
{
    send_bytes(worker, WORKER_DEPLOY, encoded_plan);
}

void hosted_worker_output_delivered(struct hosted_worker *worker, uint64_t number, size_t size)
{
    if (number == worker->number)
        hosted_worker_send(worker, WORKER_OUTPUT_TAKEN, skink_type_of(uint64_t), &(uint64_t){size});
}

/* ---- Ending it ---- */

static void kill_for(struct hosted_worker *worker, const char *reason)
{
    if (worker->phase != READY)
        return;
    log_warn("job %s: killing the worker because %s", worker->job_id, reason);
    worker->killed_for = reason;
    worker->phase = ENDING;
    host_of(worker)->kill(worker->handle);
}

void hosted_worker_kill(struct hosted_worker *worker)
{
    worker->end_is_wanted |= worker->phase == READY;
    kill_for(worker, "some of its tasks did not stop in time");
}

bool hosted_worker_dismiss(struct hosted_worker *worker)
{
    if (worker->phase == READY) {
        worker->end_is_wanted = true;
        worker->phase = ENDING;
        host_of(worker)->dismiss(worker->handle);
    }
    return worker->phase == ENDING;
}

static void on_beat(void *arg)
{
    struct hosted_worker *worker = arg;

    if (heartbeat_timed_out(&worker->heartbeat))
        kill_for(worker, "it stopped answering heartbeats");
    else
        send_bytes(worker, WORKER_PING, (skink_bytes){0});
}

static void on_exited(void *arg, const struct worker_exit *exit)
{
    struct hosted_worker *worker = arg;
    struct arena arena = {0};
    task_failure failure = worker_failure(exit, worker->killed_for, &arena);
    enum worker_end end = worker->phase < READY ? WORKER_NEVER_STARTED : WORKER_DIED;

    /* A crash that came just before the kill is still the job's own. */
    if (worker->end_is_wanted && (worker->killed_for == NULL || failure.retry == RETRY_ALWAYS))
        end = WORKER_ENDED_BY_US;
    if (worker->phase != ENDING)
        log_warn("job %s: " STR_FORMAT, worker->job_id, STR_ARG(failure.message));
    worker->phase = ENDING;
    worker->handlers->exited(worker->arg, end, &failure);
    arena_free(&arena);
}

/* ---- What it says ---- */

static int take_message(struct hosted_worker *worker, uint32_t kind, skink_bytes body,
                        struct arena *arena, struct error *error)
{
    struct rpc_message message = {.job = worker->job_id};
    deployment_report report;
    skink_bytes text;

    switch (kind) {
    case WORKER_REPORT:
        if (record_decode(skink_type_of(deployment_report), body, arena, &report, error) != 0)
            return -1;
        worker->handlers->reported(worker->arg, &report);
        return 0;
    case WORKER_OUTPUT:
    case WORKER_COLLECTED:
        if (record_decode(skink_type_of(skink_bytes), body, arena, &text, error) != 0)
            return -1;
        printed_output_add(worker->hosting->output, worker->job_id, worker->number,
                           worker->attached, kind == WORKER_COLLECTED, text);
        return 0;
    case WORKER_ACK:
        message.kind = RPC_ACK;
        if (record_decode(skink_type_of(checkpoint_ack), body, arena, &message.ack, error) != 0)
            return -1;
        break;
    case WORKER_METRICS:
        message.kind = RPC_METRICS;
        if (record_decode(skink_type_of(deployment_metrics), body, arena, &message.metrics,
                          error) != 0)
            return -1;
        worker->managed_bytes = message.metrics.managed_bytes;
        break;
    case WORKER_COMMITTED:
    case WORKER_WANTS_CHECKPOINT:
        message.kind = kind == WORKER_COMMITTED ? RPC_COMMITTED : RPC_WANTS_CHECKPOINT;
        if (record_decode(skink_type_of(checkpoint_notice), body, arena, &message.notice, error) !=
            0)
            return -1;
        break;
    default:
        return 0;
    }
    leader_link_send(worker->hosting->leader, &message);
    return 0;
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct hosted_worker *worker = arg;
    struct arena arena = {0};
    struct error error;

    worker->heartbeat.silent_ms = 0;
    if (take_message(worker, kind, body, &arena, &error) != 0)
        kill_for(worker, "it sent a faulty message");
    arena_free(&arena);
}

/* ---- Starting it ---- */

void hosted_worker_resume(struct hosted_worker *worker)
{
    if (worker->phase == FETCHING)
        leader_link_send(worker->hosting->leader,
                         RPC(RPC_FETCH, .job = worker->job_id, .number = worker->program.size));
}

static void on_needs_program(void *arg)
{
    struct hosted_worker *worker = arg;

    worker->phase = FETCHING;
    hosted_worker_resume(worker);
}

void hosted_worker_take_program(struct hosted_worker *worker, const rpc_program *program)
{
    if (worker->phase != FETCHING || program->offset != worker->program.size)
        return;
    buffer_append(&worker->program, program->piece.ptr, program->piece.len);
    if (worker->program.size < program->total) {
        hosted_worker_resume(worker);
        return;
    }
    worker->phase = OPENING;
    host_of(worker)->provide_program(worker->handle, &worker->program);
    worker->program = (struct buffer){0};
}

static void on_started(void *arg)
{
    struct hosted_worker *worker = arg;
    const struct taskmanager_seams *seams = &worker->hosting->seams;

    worker->phase = READY;
    heartbeat_start(&worker->heartbeat, seams->loop, seams->config, on_beat, worker);
    worker->heartbeat.is_lasting = true;
    worker->handlers->ready(worker->arg);
}

struct hosted_worker *hosted_worker_open(struct hosting *hosting, const char *job_id,
                                         const rpc_job *description,
                                         const struct hosted_worker_handlers *handlers, void *arg)
{
    static const struct worker_handlers own = {on_needs_program, on_started, on_received,
                                               on_exited};
    const struct config *config = hosting->seams.config;
    struct worker_spec spec = {job_id,
                               description->program_sha256.ptr,
                               description->graph,
                               {description->settings,
                                (uint64_t)(config->managed_memory_size / config->taskmanager_slots),
                                str_of(config->rocksdb_dir), config_fs_settings(config)}};
    struct worker_host *host = hosting->seams.host;
    struct hosted_worker *worker = NEW(struct hosted_worker);

    *worker = (struct hosted_worker){.hosting = hosting,
                                     .job_id = job_id,
                                     .attached = description->attached,
                                     .handlers = handlers,
                                     .arg = arg,
                                     .number = ++hosting->workers_opened};
    worker->handle = host->ops->open(host, &spec, &own, worker);
    return worker;
}

void hosted_worker_close(struct hosted_worker *worker)
{
    if (worker == NULL)
        return;
    host_of(worker)->close(worker->handle);
    heartbeat_stop(&worker->heartbeat);
    buffer_free(&worker->program);
    free(worker);
}

uint64_t hosted_worker_managed_bytes(const struct hosted_worker *worker)
{
    return worker != NULL ? worker->managed_bytes : 0;
}
