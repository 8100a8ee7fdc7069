/* taskmanager/worker_host.h in memory. */
#include <signal.h>
#include <utlist.h>

#include "graph/job_graph.h"
#include "tests/simulation/worker.h"

static struct sim_worker *worker_of(struct worker_handle *handle)
{
    struct sim_worker *worker = CONTAINER_OF(handle, struct sim_worker, handle);

    CHECK(!worker->closed);
    return worker;
}

static void on_opening(void *arg)
{
    struct sim_worker *worker = arg;

    if (worker->closed)
        return;
    worker->started = str_is(str_of(worker->job->program_sha256), worker->node->cached_program);
    if (worker->started)
        worker->handlers->started(worker->arg);
    else
        worker->handlers->needs_program(worker->arg);
}

static uint32_t parallelism_of(skink_bytes sealed)
{
    job_graph *graph = job_graph_open(sealed, &(struct error){0});
    uint32_t parallelism = graph->vertices.items[0].parallelism;

    free(graph);
    return parallelism;
}

static struct worker_handle *host_open(struct worker_host *host, const struct worker_spec *spec,
                                       const struct worker_handlers *handlers, void *arg)
{
    struct sim_node *node = CONTAINER_OF(host, struct sim_node, host);
    struct sim_worker *worker = SIM_NEW(&node->sim->world, struct sim_worker);

    *worker = (struct sim_worker){.handle.host = host,
                                  .handlers = handlers,
                                  .arg = arg,
                                  .node = node,
                                  .process = node->process,
                                  .job = sim_find_job(node->sim, spec->job_id)};
    CHECK(strcmp(spec->program_sha256, worker->job->program_sha256) == 0);
    worker->parallelism = parallelism_of(spec->graph);
    DL_APPEND(node->workers, worker);
    sim_worker_soon(worker, on_opening, worker);
    return &worker->handle;
}

static void host_provide_program(struct worker_handle *handle, struct buffer *program)
{
    struct sim_worker *worker = worker_of(handle);
    skink_bytes expected = worker->job->program;

    CHECK(program->size == expected.len && memcmp(program->data, expected.ptr, expected.len) == 0);
    buffer_free(program);
    worker->node->cached_program = worker->job->program_sha256;
    worker->node->downloads++;
    sim_worker_soon(worker, on_opening, worker);
}

static void host_send(struct worker_handle *handle, uint32_t kind, skink_bytes body)
{
    CHECK(worker_of(handle)->started);
    sim_worker_send(worker_of(handle), kind, body);
}

static void host_kill(struct worker_handle *handle)
{
    CHECK(worker_of(handle)->started);
    sim_worker_die(worker_of(handle), SIGKILL);
}

static void host_close(struct worker_handle *handle)
{
    struct sim_worker *worker = worker_of(handle);

    worker->closed = true;
    sim_worker_die(worker, SIGKILL);
    DL_DELETE(worker->node->workers, worker);
}

static void host_print(struct worker_host *host, skink_bytes text, loop_fn *done, void *arg)
{
    struct sim_node *node = CONTAINER_OF(host, struct sim_node, host);

    sim_check_lines(node->sim, text, SIM_LINE_ON_STDOUT);
    loop_post(&node->process->loop, done, arg);
}

void sim_host_init(struct sim_node *node)
{
    static const struct worker_host_ops ops = {host_open, host_provide_program, host_send,
                                               host_kill, host_close,           host_print,
                                               host_kill, .measure = NULL};

    node->host = (struct worker_host){
        &ops, arena_printf(&node->sim->world.arena, "m%d:6121", node->machine).ptr};
}

void sim_kill_worker(struct sim_node *node)
{
    if (node->workers == NULL || !node->workers->started)
        return;
    log_info("a worker on m%d is killed", node->machine);
    sim_worker_die(node->workers, SIGKILL);
}

void sim_freeze_worker(struct sim_node *node)
{
    if (node->workers == NULL || !node->workers->started)
        return;
    log_info("a worker on m%d is frozen", node->machine);
    node->workers->frozen = true;
}

struct sim_node *sim_host_of(const struct sim_job *job)
{
    const struct sim_worker *worker;

    for (int i = 0; i < job->sim->shape.taskmanagers; i++)
        DL_FOREACH (job->sim->taskmanagers[i].workers, worker)
            if (worker->job == job)
                return worker->node;
    return NULL;
}
