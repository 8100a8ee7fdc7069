#include "taskmanager/process_host.h"

#include <signal.h>
#include <unistd.h>
#include <utlist.h>

#include "base/transcript.h"
#include "config/places.h"
#include "config/scratch.h"
#include "net/address.h"
#include "taskmanager/data_port.h"
#include "taskmanager/program_cache.h"
#include "taskmanager/worker_process.h"

struct process_host {
    struct worker_host host;
    struct loop *loop;
    struct internal_key key;
    char *executable;
    char *data_address;
    struct data_port *data_port;
    struct program_cache *cache;
    struct handle *handles;
    struct relay *relays[TRANSCRIPT_COUNT]; /* NULL if the workers write to its own streams */
};

struct handle {
    struct worker_handle handle;
    const struct worker_handlers *handlers;
    void *arg;
    char *job_id, *sha256;
    struct buffer graph; /* until the worker has it */
    worker_setup *setup;
    struct loop *loop; /* it may outlast the host */
    struct cached_program *program;
    struct worker_process *process;
    bool busy;   /* the loop or the cache will call back */
    bool closed; /* so that that call has to free it */
    struct handle *prev, *next;
};

struct printing {
    skink_bytes text;
    loop_fn *done;
    void *arg;
};

static struct process_host *self_of(struct worker_host *host)
{
    return CONTAINER_OF(host, struct process_host, host);
}

static struct handle *handle_of(struct worker_handle *handle)
{
    return CONTAINER_OF(handle, struct handle, handle);
}

/* A worker that was killed leaves its state on the disk. */
static void sweep_state(void *arg)
{
    const worker_setup *setup = arg;

    scratch_sweep(setup->rocksdb_folder.ptr);
}

static void destroy(struct handle *handle)
{
    worker_process_close(handle->process);
    loop_offload(handle->loop, sweep_state, free, handle->setup);
    cached_program_release(handle->program);
    buffer_free(&handle->graph);
    free(handle->job_id);
    free(handle->sha256);
    free(handle);
}

/* Ends the wait for a callback. False if the handle was closed meanwhile, and is gone now. */
static bool resume(struct handle *handle)
{
    handle->busy = false;
    if (!handle->closed)
        return true;
    destroy(handle);
    return false;
}

static void give_up(struct handle *handle, const struct error *why)
{
    handle->handlers->exited(
        handle->arg, &(struct worker_exit){.not_started = why, .place = "", .backtrace = ""});
}

static void start(struct handle *handle)
{
    const struct process_host *host = self_of(handle->handle.host);
    const worker_init init = {
        .job_id = str_of(handle->job_id),
        .graph = buffer_bytes(&handle->graph),
        .program = str_of(cached_program_path(handle->program)),
        .key = bytes_of(&host->key, sizeof host->key),
        .log_level = log_get_level(),
        .setup = *handle->setup,
        .log_format = log_get_format(),
    };
    struct error why;

    handle->process = worker_process_start(host->loop, host->executable, host->relays,
                                           handle->handlers, handle->arg, &why);
    if (handle->process == NULL) {
        give_up(handle, &why);
        return;
    }
    CONNECTION_SEND(worker_process_control(handle->process), WORKER_INIT, worker_init, &init);
    buffer_free(&handle->graph);
    handle->handlers->started(handle->arg);
}

static void on_opened(void *arg)
{
    struct handle *handle = arg;

    if (!resume(handle))
        return;
    handle->program = program_cache_find(self_of(handle->handle.host)->cache, handle->sha256);
    if (handle->program != NULL)
        start(handle);
    else
        handle->handlers->needs_program(handle->arg);
}

static struct worker_handle *open_worker(struct worker_host *host, const struct worker_spec *spec,
                                         const struct worker_handlers *handlers, void *arg)
{
    struct handle *handle = NEW(struct handle);

    *handle = (struct handle){.handle.host = host,
                              .handlers = handlers,
                              .arg = arg,
                              .job_id = xstrdup(spec->job_id),
                              .sha256 = xstrdup(spec->program_sha256),
                              .loop = self_of(host)->loop,
                              .setup = RECORD_CLONE(worker_setup, &spec->setup),
                              .busy = true};
    buffer_append(&handle->graph, spec->graph.ptr, spec->graph.len);
    DL_APPEND(self_of(host)->handles, handle);
    loop_post(self_of(host)->loop, on_opened, handle);
    return &handle->handle;
}

static void on_cached(void *arg, struct cached_program *program, const struct error *why)
{
    struct handle *handle = arg;

    handle->program = program;
    if (!resume(handle))
        return;
    if (program != NULL)
        start(handle);
    else
        give_up(handle, why);
}

static void provide_program(struct worker_handle *worker, struct buffer *program)
{
    struct handle *handle = handle_of(worker);

    CHECK(!handle->busy && handle->program == NULL);
    handle->busy = true;
    program_cache_add_taking(self_of(worker->host)->cache, handle->sha256, program, on_cached,
                             handle);
}

static void send_message(struct worker_handle *worker, uint32_t kind, skink_bytes body)
{
    if (handle_of(worker)->process != NULL)
        connection_send_parts(worker_process_control(handle_of(worker)->process), kind, &body, 1);
}

static void kill_worker(struct worker_handle *worker)
{
    if (handle_of(worker)->process != NULL)
        worker_process_kill(handle_of(worker)->process);
}

static void dismiss_worker(struct worker_handle *worker)
{
    worker_process_dismiss(handle_of(worker)->process);
}

static void close_worker(struct worker_handle *worker)
{
    struct handle *handle = handle_of(worker);

    DL_DELETE(self_of(worker->host)->handles, handle);
    handle->closed = true;
    if (!handle->busy)
        destroy(handle);
}

static void write_text(void *arg)
{
    transcript_write(TRANSCRIPT_STDOUT, ((struct printing *)arg)->text);
}

static void on_written(void *arg)
{
    struct printing *printing = arg;

    printing->done(printing->arg);
    free(printing);
}

void process_host_write_stdout(struct loop *loop, skink_bytes text, loop_fn *done, void *arg)
{
    struct printing *printing = NEW(struct printing);

    *printing = (struct printing){text, done, arg};
    loop_offload(loop, write_text, on_written, printing);
}

static void print(struct worker_host *host, skink_bytes text, loop_fn *done, void *arg)
{
    process_host_write_stdout(self_of(host)->loop, text, done, arg);
}

static machine_vitals measure(struct worker_host *host, struct arena *arena)
{
    machine_vitals vitals = vitals_of_machine();
    const struct handle *handle;
    process_vitals *workers;
    size_t count;

    DL_COUNT(self_of(host)->handles, handle, count);
    vitals.workers.items = workers = ARENA_NEW(arena, process_vitals, count);
    DL_FOREACH (self_of(host)->handles, handle) {
        pid_t pid = handle->process != NULL ? worker_process_id(handle->process) : 0;

        if (pid == 0)
            continue;
        workers[vitals.workers.len] = vitals_of_process(pid);
        workers[vitals.workers.len++].job_id = str_of(handle->job_id);
    }
    return vitals;
}

static void on_called(void *arg, skink_str job_id, int fd)
{
    struct handle *handle;

    DL_FOREACH (((struct process_host *)arg)->handles, handle)
        if (handle->process != NULL && str_is(job_id, handle->job_id))
            worker_process_hand_over(handle->process, fd);
}

static int set_up(struct process_host *self, const struct config *config, struct error *error)
{
    self->executable = places_executable(error);
    if (self->executable == NULL)
        return -1;
    self->data_port = data_port_new(self->loop, config->taskmanager_bind_host,
                                    config->taskmanager_data_port, on_called, self, error);
    if (self->data_port == NULL)
        return error_hint(error, "See taskmanager.bind-host and taskmanager.data.port.");
    self->data_address = address_join(config->taskmanager_host, data_port_number(self->data_port));
    self->host.data_address = self->data_address;
    self->cache = program_cache_new(self->loop, config->io_tmp_dir, error);
    return self->cache != NULL ? 0 : -1;
}

struct worker_host *process_host_new(struct loop *loop, const struct config *config,
                                     const struct internal_key *key, struct error *error)
{
    static const struct worker_host_ops ops = {.open = open_worker,
                                               .provide_program = provide_program,
                                               .send = send_message,
                                               .kill = kill_worker,
                                               .close = close_worker,
                                               .print = print,
                                               .dismiss = dismiss_worker,
                                               .measure = measure};
    struct process_host *self = NEW(struct process_host);

    /* If it were left ignored by whoever started this process, exit statuses would be lost. */
    signal(SIGCHLD, SIG_DFL);
    *self = (struct process_host){.host.ops = &ops, .loop = loop, .key = *key};
    if (set_up(self, config, error) == 0)
        return &self->host;
    process_host_free(&self->host);
    return NULL;
}

int process_host_relay_output(struct worker_host *host, struct error *error)
{
    for (enum transcript stream = 0; stream < TRANSCRIPT_COUNT; stream++)
        if ((self_of(host)->relays[stream] = relay_new(stream, error)) == NULL)
            return -1;
    return 0;
}

void process_host_free(struct worker_host *host)
{
    struct process_host *self;

    if (host == NULL)
        return;
    self = self_of(host);
    CHECK(self->handles == NULL);
    for (size_t i = 0; i < TRANSCRIPT_COUNT; i++)
        relay_free(self->relays[i]);
    data_port_free(self->data_port);
    program_cache_free(self->cache);
    free(self->data_address);
    free(self->executable);
    free(self);
}
