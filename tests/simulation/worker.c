/* A simulated worker process: its control connection and its death. */
#include "tests/simulation/worker.h"

#include <signal.h>

enum { STEP_MAX_MS = 10 };

struct letter {
    struct sim_worker *worker;
    uint32_t kind;
    skink_bytes body;
};

void sim_worker_soon(struct sim_worker *worker, loop_fn *fire, void *arg)
{
    struct sim_world *world = world_of(worker);

    sim_after(world, worker->process, sim_between(world, 0, STEP_MAX_MS), fire, arg);
}

static void on_reaped(void *arg)
{
    struct sim_worker *worker = arg;
    bool crashed = worker->signal == SIGSEGV;

    if (!worker->closed)
        worker->handlers->exited(worker->arg,
                                 &(struct worker_exit){.signal = worker->signal,
                                                       .place = crashed ? "operator \"Count\"" : "",
                                                       .backtrace = crashed ? "#0 count" : ""});
}

/* Its peers mostly notice before its TaskManager does. */
void sim_worker_die(struct sim_worker *worker, int signal)
{
    struct sim_world *world = world_of(worker);

    if (worker->signal != 0)
        return;
    worker->signal = signal;
    models_break(worker);
    sim_after(world, worker->process, sim_between(world, 1, 4 * STEP_MAX_MS), on_reaped, worker);
}

/* ---- The control connection, on which a fixed delay keeps the order ---- */

static void mail(struct sim_worker *worker, loop_fn *deliver, uint32_t kind, skink_bytes body)
{
    struct sim_world *world = world_of(worker);
    struct letter *letter = SIM_NEW(world, struct letter);
    skink_str copy = arena_str(&world->arena, (skink_str){(const char *)body.ptr, body.len});

    *letter = (struct letter){worker, kind, bytes_of(copy.ptr, copy.len)};
    sim_after(world, worker->process, 1, deliver, letter);
}

static void deliver_to_taskmanager(void *arg)
{
    const struct letter *letter = arg;

    if (!letter->worker->closed)
        letter->worker->handlers->received(letter->worker->arg, letter->kind, letter->body);
}

void sim_worker_say(struct sim_worker *worker, uint32_t kind, const skink_type *type,
                    const void *value)
{
    struct buffer body = {0};

    record_encode(type, value, &body);
    mail(worker, deliver_to_taskmanager, kind, buffer_bytes(&body));
    buffer_free(&body);
}

static void deliver_to_worker(void *arg)
{
    static const skink_type *const types[] = {[WORKER_DEPLOY] = skink_type_of(deployment_plan),
                                              [WORKER_STOP] = skink_type_of(deployment_id),
                                              [WORKER_TRIGGER] = skink_type_of(checkpoint_trigger),
                                              [WORKER_COMMIT] = skink_type_of(checkpoint_notice),
                                              [WORKER_STEER] = skink_type_of(deployment_steering),
                                              [WORKER_OUTPUT_TAKEN] = skink_type_of(uint64_t)};
    const struct letter *letter = arg;
    struct sim_worker *worker = letter->worker;
    struct arena arena = {0};
    struct error error;
    union worker_order order;

    if (!sim_worker_is_working(worker))
        return;
    if (letter->kind == WORKER_PING) {
        mail(worker, deliver_to_taskmanager, WORKER_PING, letter->body);
        return;
    }
    CHECK(record_decode(types[letter->kind], letter->body, &arena, &order, &error) == 0);
    if (letter->kind == WORKER_OUTPUT_TAKEN)
        worker->unacknowledged -= (int64_t)order.taken;
    else
        models_obey(worker, letter->kind, &order);
    sim_require(world_of(worker), worker->unacknowledged >= 0,
                "a worker was credited with output that it never printed");
    arena_free(&arena);
}

void sim_worker_send(struct sim_worker *worker, uint32_t kind, skink_bytes body)
{
    mail(worker, deliver_to_worker, kind, body);
}
