#include "taskmanager/thread_host.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "net/tcp.h"
#include "taskmanager/process_host.h"

enum { EXIT_GRACE_S = 5 };

struct thread_host {
    struct worker_host host;
    struct loop *loop;
    const char *program;
};

struct handle {
    struct worker_handle handle;
    const struct worker_handlers *handlers;
    void *arg;
    struct timer *news; /* tells the owner of the start, or of the end */
    struct error trouble;
    struct connection *control;
    pthread_t thread;
    bool has_thread, has_ended, was_dismissed;
};

static struct thread_host *self_of(struct worker_host *host)
{
    return CONTAINER_OF(host, struct thread_host, host);
}

static struct handle *handle_of(struct worker_handle *handle)
{
    return CONTAINER_OF(handle, struct handle, handle);
}

static void tell_owner(void *arg)
{
    struct handle *handle = arg;
    struct worker_exit exit = {.place = "", .backtrace = ""};

    if (handle->has_thread && !handle->has_ended) {
        handle->handlers->started(handle->arg);
        return;
    }
    if (handle->has_thread)
        exit.signal = handle->was_dismissed ? 0 : SIGKILL;
    else
        exit.not_started = &handle->trouble;
    handle->handlers->exited(handle->arg, &exit);
}

/* The worker stops its tasks when the connection closes. */
static void hang_up(struct handle *handle)
{
    if (handle->control != NULL)
        connection_close(handle->control);
    handle->control = NULL;
}

static void kill_worker(struct worker_handle *worker)
{
    hang_up(handle_of(worker));
    handle_of(worker)->has_ended = true;
    timer_start(handle_of(worker)->news, 0);
}

static void dismiss(struct worker_handle *worker)
{
    handle_of(worker)->was_dismissed = true;
    kill_worker(worker);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct handle *handle = arg;

    handle->handlers->received(handle->arg, kind, body);
}

static void on_lost(void *handle, const struct error *why)
{
    (void)why;
    kill_worker(handle);
}

static void *run_worker(void *fd)
{
    worker_serve_in_process((int)(intptr_t)fd);
    return NULL;
}

static void start(struct handle *handle, const struct worker_spec *spec)
{
    static const struct connection_handlers handlers = {.received = on_received, .lost = on_lost};
    const struct thread_host *host = self_of(handle->handle.host);
    const struct internal_key unused = {0}; /* it has no peers */
    const worker_init init = {str_of(spec->job_id), spec->graph, str_of(host->program),
                              .key = bytes_of(&unused, sizeof unused), .setup = spec->setup};
    int ends[2], number;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_system(&handle->trouble, errno, "cannot make its connection");
        return;
    }
    handle->control = tcp_take_plain(host->loop, ends[0], &handlers, handle);
    CONNECTION_SEND(handle->control, WORKER_INIT, worker_init, &init);
    number = pthread_create(&handle->thread, NULL, run_worker, (void *)(intptr_t)ends[1]);
    handle->has_thread = number == 0;
    if (number != 0) {
        error_system(&handle->trouble, number, "cannot start a thread");
        hang_up(handle);
        close(ends[1]);
    }
}

static struct worker_handle *open_worker(struct worker_host *host, const struct worker_spec *spec,
                                         const struct worker_handlers *handlers, void *arg)
{
    struct handle *handle = NEW(struct handle);

    *handle = (struct handle){
        {host}, handlers, arg, .news = timer_new(self_of(host)->loop, tell_owner, handle)};
    start(handle, spec);
    timer_start(handle->news, 0);
    return &handle->handle;
}

static void send_message(struct worker_handle *worker, uint32_t kind, skink_bytes body)
{
    if (handle_of(worker)->control != NULL)
        connection_send_parts(handle_of(worker)->control, kind, &body, 1);
}

static void see_out(void *arg)
{
    struct handle *handle = arg;
    struct timespec until = {.tv_sec = time(NULL) + EXIT_GRACE_S};

    if (handle->has_thread && pthread_timedjoin_np(handle->thread, NULL, &until) != 0)
        pthread_detach(handle->thread);
}

static void close_worker(struct worker_handle *worker)
{
    struct handle *handle = handle_of(worker);

    hang_up(handle);
    timer_free(handle->news);
    loop_offload(self_of(worker->host)->loop, see_out, free, handle);
}

static void print(struct worker_host *host, skink_bytes text, loop_fn *done, void *arg)
{
    process_host_write_stdout(self_of(host)->loop, text, done, arg);
}

static machine_vitals measure(struct worker_host *host, struct arena *arena)
{
    (void)host, (void)arena;
    return vitals_of_machine();
}

struct worker_host *thread_host_new(struct loop *loop, const char *program)
{
    static const struct worker_host_ops ops = {.open = open_worker,
                                               .send = send_message,
                                               .kill = kill_worker,
                                               .close = close_worker,
                                               .print = print,
                                               .dismiss = dismiss,
                                               .measure = measure};
    struct thread_host *self = NEW(struct thread_host);

    *self = (struct thread_host){{&ops, "127.0.0.1:0"}, loop, program};
    return &self->host;
}

void thread_host_free(struct worker_host *host)
{
    free(self_of(host));
}
