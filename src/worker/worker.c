/* The worker's loop: it carries out the TaskManager's orders, and all network traffic. */
#include "worker/worker.h"

#include <event2/event.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/event_loop.h"
#include "base/log.h"
#include "config/config.h"
#include "net/tcp.h"
#include "task/budget.h"
#include "task/crash.h"
#include "task/greeting.h"
#include "worker/kinds.h"
#include "worker/slots.h"

struct deployed {
    struct execution *execution;
    struct buffer slots; /* slots.h */
    struct deployed *next;
};

struct worker {
    struct task_host host;
    struct connection *control;
    bool is_thread;    /* the process is not its own */
    bool is_dismissed; /* and it returns when its tasks have stopped */
    worker_init *init;
    struct config *config;
    struct budget budget;
    bool broken; /* the job cannot run here, for the reason in `trouble` */
    struct error trouble;
    struct deployed *deployed;
    atomic_size_t output_in_flight;
};

static struct worker *worker_of(struct task_host *host)
{
    return CONTAINER_OF(host, struct worker, host);
}

/* Tasks may be stuck in the job's code, so nothing is unwound. */
_Noreturn static void leave(int status)
{
    fflush(stdout);
    _exit(status);
}

static struct deployed *find(const struct worker *worker, deployment_id id)
{
    struct deployed *deployed;

    LL_FOREACH (worker->deployed, deployed) {
        deployment_id theirs = execution_id(deployed->execution);

        if (theirs.region == id.region && theirs.attempt == id.attempt)
            break;
    }
    return deployed;
}

/* ---- What tasks ask of their host ---- */

static void report(struct task_host *host, const deployment_report *news)
{
    struct worker *worker = worker_of(host);
    struct deployed *deployed = news->state == DEPLOYMENT_STOPPED ? find(worker, news->id) : NULL;

    /* What the job has written with printf comes out before the worker is killed. */
    if (deployed != NULL)
        fflush(stdout);
    CONNECTION_SEND(worker->control, WORKER_REPORT, deployment_report, news);
    if (deployed != NULL) {
        LL_DELETE(worker->deployed, deployed);
        execution_free(deployed->execution);
        buffer_free(&deployed->slots);
        free(deployed);
    }
    if (worker->is_dismissed && worker->deployed == NULL)
        event_loop_stop(host->loop);
}

static void acknowledge(struct task_host *host, const checkpoint_ack *ack)
{
    CONNECTION_SEND(worker_of(host)->control, WORKER_ACK, checkpoint_ack, ack);
}

static void committed(struct task_host *host, const checkpoint_notice *notice)
{
    CONNECTION_SEND(worker_of(host)->control, WORKER_COMMITTED, checkpoint_notice, notice);
}

static void wants_checkpoint(struct task_host *host, const checkpoint_notice *notice)
{
    CONNECTION_SEND(worker_of(host)->control, WORKER_WANTS_CHECKPOINT, checkpoint_notice, notice);
}

static void measured(struct task_host *host, const deployment_metrics *metrics)
{
    CONNECTION_SEND(worker_of(host)->control, WORKER_METRICS, deployment_metrics, metrics);
}

static bool may_print(struct task_host *host)
{
    return worker_of(host)->output_in_flight < WORKER_OUTPUT_WINDOW;
}

struct printout {
    struct worker *worker;
    enum worker_message kind;
    struct buffer lines;
};

static void send_printout(void *arg)
{
    struct printout *printout = arg;
    skink_bytes lines = buffer_bytes(&printout->lines);

    CONNECTION_SEND(printout->worker->control, printout->kind, skink_bytes, &lines);
    buffer_free(&printout->lines);
    free(printout);
}

static void post_output(struct task_host *host, enum worker_message kind, struct buffer *lines)
{
    struct printout printout = {worker_of(host), kind, *lines};

    *lines = (struct buffer){0};
    printout.worker->output_in_flight += printout.lines.size;
    loop_post(host->loop, send_printout, xmemdup(&printout, sizeof printout));
}

static void print(struct task_host *host, struct buffer *lines)
{
    post_output(host, WORKER_OUTPUT, lines);
}

static void collect(struct task_host *host, struct buffer *chunk)
{
    post_output(host, WORKER_COLLECTED, chunk);
}

/* ---- Connections from other workers ---- */

static struct execution *find_execution(struct task_host *host, deployment_id id)
{
    struct deployed *deployed = find(worker_of(host), id);

    return deployed != NULL ? deployed->execution : NULL;
}

static void on_handoff(evutil_socket_t handoff, short what, void *arg)
{
    struct worker *worker = arg;
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof space};
    ssize_t got = recvmsg(handoff, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    int fd;

    (void)what;
    if (got == 0)
        leave(0);
    if (got < 0 || CMSG_FIRSTHDR(&message) == NULL)
        return;
    memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    if (worker->host.net != NULL)
        greet_worker(&worker->host, fd);
    else
        close(fd);
}

/* ---- Orders ---- */

static int configure(struct worker *worker, struct error *error)
{
    const worker_setup *setup = &worker->init->setup;

    worker->host.config = worker->config = config_new();
    budget_init(&worker->budget, setup->slot_memory);
    worker->host.budget = &worker->budget;
    worker->host.fs = fs_router_new(&setup->fs);
    if (config_set(worker->config, "state.backend.rocksdb.localdir", setup->rocksdb_folder.ptr,
                   error) != 0)
        return -1;
    return graph_settings_apply(setup->settings, worker->config, error);
}

static int load_job(struct worker *worker, struct error *error)
{
    const worker_init *init = worker->init;
    struct task_host *host = &worker->host;
    struct internal_key key;

    CHECK(init->key.len == sizeof key);
    memcpy(&key, init->key.ptr, sizeof key);
    host->job_id = init->job_id.ptr;
    host->graph = job_graph_open(init->graph, error);
    if (host->graph == NULL)
        return -1;
    host->program = program_load(init->program.ptr, error);
    if (host->program == NULL)
        return -1;

    /* Relative paths in the job's own code then mean what they did where it was submitted. */
    if (!worker->is_thread && chdir(host->graph->working_directory.ptr) != 0)
        log_debug("job %s: the folder \"%s\" is not on this machine", host->job_id,
                  host->graph->working_directory.ptr);
    if (host->graph->edges.len > 0)
        host->net = tcp_net_new(host->loop, &key, error);
    return host->graph->edges.len == 0 || host->net != NULL ? 0 : -1;
}

static void on_init(struct worker *worker, const void *message)
{
    CHECK(worker->init == NULL);
    worker->init = RECORD_CLONE(worker_init, message);
    if (!worker->is_thread) {
        log_set_level(worker->init->log_level);
        log_set_format(worker->init->log_format);
    }
    worker->broken =
        configure(worker, &worker->trouble) != 0 || load_job(worker, &worker->trouble) != 0;
}

static void hold_slots(struct worker *worker, const struct deployed *added)
{
    const struct deployed *deployed;
    struct buffer all = {0};

    buffer_append(&all, added->slots.data, added->slots.size);
    LL_FOREACH (worker->deployed, deployed)
        buffer_append(&all, deployed->slots.data, deployed->slots.size);
    budget_hold_slots(&worker->budget, slots_count(&all));
    buffer_free(&all);
}

static void on_deploy(struct worker *worker, const void *message)
{
    const deployment_plan *plan = message;
    struct deployed *deployed;

    if (worker->broken) {
        report(&worker->host, &(deployment_report){plan->id, DEPLOYMENT_FAILED,
                                                   task_failure_of(&worker->trouble)});
        report(&worker->host, &(deployment_report){.id = plan->id, .state = DEPLOYMENT_STOPPED});
        return;
    }
    deployed = NEW(struct deployed);
    slots_add(&deployed->slots, worker->host.graph, plan);
    hold_slots(worker, deployed);
    deployed->execution = execution_start(&worker->host, plan);
    LL_PREPEND(worker->deployed, deployed);
}

/* An order may cross the news that its deployment has stopped, and is then ignored. */
static void on_stop(struct worker *worker, const void *message)
{
    struct deployed *deployed = find(worker, *(const deployment_id *)message);

    if (deployed != NULL)
        execution_stop(deployed->execution);
}

static void on_trigger(struct worker *worker, const void *message)
{
    const checkpoint_trigger *trigger = message;
    struct deployed *deployed = find(worker, trigger->deployment);

    if (deployed != NULL)
        execution_trigger(deployed->execution, trigger);
}

static void on_commit(struct worker *worker, const void *message)
{
    const checkpoint_notice *notice = message;
    struct deployed *deployed = find(worker, notice->deployment);

    if (deployed != NULL)
        execution_commit(deployed->execution, notice->checkpoint);
}

static void on_steer(struct worker *worker, const void *message)
{
    const deployment_steering *order = message;
    struct deployed *deployed = find(worker, order->deployment);

    if (deployed != NULL)
        execution_steer(deployed->execution, order);
}

static void on_output_taken(struct worker *worker, const void *message)
{
    struct deployed *deployed;

    if (atomic_fetch_sub(&worker->output_in_flight, *(const uint64_t *)message) <
        WORKER_OUTPUT_WINDOW)
        return;
    LL_FOREACH (worker->deployed, deployed)
        execution_wake(deployed->execution);
}

static void on_order(void *worker, uint32_t kind, skink_bytes body)
{
    static const struct {
        const skink_type *type;
        void (*carry_out)(struct worker *worker, const void *message);
    } orders[] = {
        [WORKER_INIT] = {skink_type_of(worker_init), on_init},
        [WORKER_DEPLOY] = {skink_type_of(deployment_plan), on_deploy},
        [WORKER_STOP] = {skink_type_of(deployment_id), on_stop},
        [WORKER_TRIGGER] = {skink_type_of(checkpoint_trigger), on_trigger},
        [WORKER_COMMIT] = {skink_type_of(checkpoint_notice), on_commit},
        [WORKER_STEER] = {skink_type_of(deployment_steering), on_steer},
        [WORKER_OUTPUT_TAKEN] = {skink_type_of(uint64_t), on_output_taken},
    };
    struct arena arena = {0};
    struct error error;
    void *message;

    if (kind == WORKER_PING) {
        connection_send_parts(((struct worker *)worker)->control, WORKER_PING, NULL, 0);
        return;
    }
    /* The TaskManager is this same program, so a bad order is a fault of ours. */
    CHECK(kind < COUNT_OF(orders) && orders[kind].type != NULL);
    message = arena_zeroed(&arena, orders[kind].type->value_size);
    CHECK(record_decode(orders[kind].type, body, &arena, message, &error) == 0);
    orders[kind].carry_out(worker, message);
    arena_free(&arena);
}

static void on_control_lost(void *arg, const struct error *why)
{
    struct worker *worker = arg;
    struct deployed *deployed;

    (void)why;
    if (!worker->is_thread)
        leave(0);
    worker->is_dismissed = true;
    LL_FOREACH (worker->deployed, deployed)
        execution_stop(deployed->execution);
    if (worker->deployed == NULL)
        event_loop_stop(worker->host.loop);
}

static void open_worker(struct worker *worker, int control_fd)
{
    static const struct connection_handlers handlers = {.received = on_order,
                                                        .lost = on_control_lost};

    worker->host = (struct task_host){.loop = event_loop_new(),

                                      .find_kind = find_operator_kind,
                                      .may_print = may_print,
                                      .print = print,
                                      .collect = collect,
                                      .find_execution = find_execution,
                                      .report = report,
                                      .acknowledge = acknowledge,
                                      .committed = committed,
                                      .measured = measured,
                                      .wants_checkpoint = wants_checkpoint};
    worker->control = tcp_take_plain(worker->host.loop, control_fd, &handlers, worker);
}

void worker_serve_in_process(int control_fd)
{
    struct worker worker = {.is_thread = true};

    open_worker(&worker, control_fd);
    event_loop_run(worker.host.loop);
    connection_close(worker.control);
    tcp_net_free(worker.host.net);
    event_loop_free(worker.host.loop);
    fs_router_free(worker.host.fs);
    program_free((struct program *)worker.host.program);
    free((job_graph *)worker.host.graph);
    free(worker.init);
    if (worker.config != NULL)
        budget_free(&worker.budget);
    config_free(worker.config);
}

int worker_main(void)
{
    struct worker worker = {0};

    for (int fd = WORKER_FD_CONTROL; fd <= WORKER_FD_CRASH; fd++) {
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
            fputs("skink: a worker is started by its TaskManager, not by hand\n", stderr);
            return 2;
        }
    }
    /* Parcels come and go by the thousand a second, and should not each be mapped and faulted in.
     */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    /* Lines that the job prints with printf show at once, and do not mix with other workers'. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    crash_report_to(WORKER_FD_CRASH);
    open_worker(&worker, WORKER_FD_CONTROL);
    event_add(event_new(event_loop_base(worker.host.loop), WORKER_FD_HANDOFF, EV_READ | EV_PERSIST,
                        on_handoff, &worker),
              NULL);
    event_loop_run(worker.host.loop);
    leave(0);
}
