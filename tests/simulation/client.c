/*
 * A client as `skink run` is one. It talks to any JobManager that believes it leads, and learns of
 * changes from a watch alone: its timer serves only to find another JobManager, and to poll an
 * operation.
 */
#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "jobmanager/job_spec.h"
#include "tests/simulation/sim.h"

enum { RETRY_MS = 250, READ_LIMIT = 16 };

/* An answer to a client that has moved on meanwhile is dropped. */
struct call {
    struct sim_job *job;
    uint64_t number;
};

static void act(void *arg);

static void hang_up(struct sim_job *job)
{
    struct sim_client *client = &job->client;

    jobmanager_unwatch(client->watch);
    client->watch = NULL;
    client->node = NULL;
    client->waiting = false;
    client->calls++;
}

void sim_drop_clients(struct sim_node *node)
{
    struct sim_job *job;

    DL_FOREACH (node->sim->jobs, job)
        if (job->client.node == node)
            hang_up(job);
}

static bool is_usable(const struct sim_node *node)
{
    return node != NULL && node->jobmanager != NULL && sim_process_is_awake(node->process) &&
           jobmanager_role(node->jobmanager) == JOBMANAGER_LEADER;
}

static bool is_done(const struct sim_client *client)
{
    return client->gone || client->saw_end ||
           (client->refusal.code != ERROR_NONE && !client->accepted && !client->persistent);
}

static void on_retry(void *arg)
{
    struct sim_job *job = arg;
    struct sim *sim = job->sim;
    struct sim_client *client = &job->client;
    int64_t first;

    if (is_done(client)) {
        hang_up(job);
        return;
    }
    sim_schedule(&sim->world, &client->retry, RETRY_MS);
    if (is_usable(client->node)) {
        if (client->operation.is_pending)
            act(job);
        return;
    }
    hang_up(job);
    first = sim_between(&sim->world, 0, sim->shape.jobmanagers - 1);
    for (int i = 0; i < sim->shape.jobmanagers && client->node == NULL; i++)
        if (is_usable(&sim->jobmanagers[(first + i) % sim->shape.jobmanagers]))
            client->node = &sim->jobmanagers[(first + i) % sim->shape.jobmanagers];
    if (client->node == NULL)
        return;
    client->watch = jobmanager_watch(client->node->jobmanager, job->id, act, job);
    act(job);
}

static struct call *begin_call(struct sim_job *job)
{
    struct call *call = SIM_NEW(&job->sim->world, struct call);

    job->client.waiting = true;
    *call = (struct call){job, ++job->client.calls};
    return call;
}

static struct sim_job *end_call(struct call *call)
{
    if (call->number != call->job->client.calls)
        return NULL;
    call->job->client.waiting = false;
    return call->job;
}

static void on_submitted(void *arg, const struct error *error)
{
    struct sim_job *job = end_call(arg);

    if (job == NULL)
        return;
    if (error == NULL) {
        sim_require(&job->sim->world, job->stored.added, "job %s was accepted before it was stored",
                    job->id);
        job->client.accepted = true;
        act(job);
    } else if (error->code == ERROR_NOT_FOUND) {
        job->client.must_upload = true;
        act(job);
    } else {
        if (error->code != ERROR_UNAVAILABLE)
            job->client.refusal = *error;
        hang_up(job);
    }
}

static void on_cancelled(void *arg, const struct error *error)
{
    struct sim_job *job = end_call(arg);

    if (job == NULL)
        return;
    if (error != NULL && error->code != ERROR_EXISTS) {
        hang_up(job);
        return;
    }
    sim_require(&job->sim->world, error != NULL || job->stored.end == JOB_CANCELED,
                "job %s: its cancellation was confirmed before it was stored", job->id);
    job->client.wants_cancel = false;
    act(job);
}

static int read_output(struct sim_job *job, struct arena *arena)
{
    struct sim *sim = job->sim;
    struct sim_client *client = &job->client;
    struct job_output output;
    struct error error;

    do {
        if (jobmanager_read_output(client->node->jobmanager, job->id, client->cursor, READ_LIMIT,
                                   arena, &output, &error) != 0)
            return -1;
        if (output.text.len == 0 || sim_one_in(&sim->world, 10))
            continue; /* that answer is lost */
        sim_check_lines(sim, output.text, SIM_LINE_READ);
        client->cursor = arena_str(&sim->world.arena, str_of(output.cursor)).ptr;
    } while (output.text.len > 0);
    return 0;
}

static void poll_operation(struct sim_job *job, struct arena *arena)
{
    struct sim_operation *operation = &job->client.operation;
    struct jobmanager *leader = job->client.node->jobmanager;
    struct arena *lasting = &job->sim->world.arena;
    struct operation_view view = {0};
    struct error error;

    if (jobmanager_begin_operation(leader, job->id, &operation->request, &error) != 0 ||
        jobmanager_operation(leader, job->id, operation->request.id, arena, &view, &error) != 0)
        view = (struct operation_view){error.code != ERROR_UNAVAILABLE, .failure = error.message};
    if (!view.is_over)
        return;
    operation->is_pending = false;
    operation->folder = arena_str(lasting, str_of(view.folder)).ptr;
    operation->failure = view.failure != NULL ? arena_str(lasting, str_of(view.failure)).ptr : NULL;
    if (view.failure == NULL)
        sim_check_operation(job);
}

static void follow(struct sim_job *job)
{
    struct sim_client *client = &job->client;
    struct arena arena = {0};
    job_details details;
    struct error error;

    if (client->operation.is_pending)
        poll_operation(job, &arena);
    if (read_output(job, &arena) != 0 ||
        jobmanager_job(client->node->jobmanager, job->id, &arena, &details, &error) != 0) {
        hang_up(job);
    } else if (job_state_has_ended(details.summary.state)) {
        client->saw_end = true;
        client->end = details.summary.state;
        client->saw_end_ms = job->sim->world.now_ms;
        sim_require(&job->sim->world, job->stored.ended && job->stored.end == client->end,
                    "job %s was shown as %s before that was stored", job->id,
                    job_state_name(client->end));
    }
    arena_free(&arena);
}

static void act(void *arg)
{
    struct sim_job *job = arg;
    struct sim_client *client = &job->client;
    struct job_submission submission = {job->id, job->graph, job->program_sha256,
                                        client->must_upload ? job->program : (skink_bytes){0},
                                        job->plan.attached};

    if (client->waiting || is_done(client) || !is_usable(client->node))
        return;
    if (!client->accepted)
        jobmanager_submit(client->node->jobmanager, &submission, on_submitted, begin_call(job));
    else if (client->wants_cancel)
        jobmanager_cancel(client->node->jobmanager, job->id, on_cancelled, begin_call(job));
    else
        follow(job);
}

/* ---- Making a job ---- */

static skink_bytes keep(struct sim *sim, struct buffer *buffer)
{
    skink_str kept =
        arena_str(&sim->world.arena, (skink_str){(const char *)buffer->data, buffer->size});

    return bytes_of(kept.ptr, kept.len);
}

static uint32_t key_groups_for(const struct sim_plan *plan)
{
    return plan->parallelism > SIM_KEY_GROUPS_LEAST ? plan->parallelism : SIM_KEY_GROUPS_LEAST;
}

static void make_graph(struct sim_job *job)
{
    const struct sim_plan *plan = &job->plan;
    graph_operator head = {.parent = GRAPH_NONE};
    graph_vertex vertices[] = {
        {.name = str_of("Source"), .parallelism = plan->parallelism, .operators = {&head, 1}},
        {.name = str_of("Sink"), .parallelism = plan->parallelism, .operators = {&head, 1}}};
    graph_edge edge = {.to_vertex = 1, .partitioner = plan->shuffles ? SKINK_HASH : SKINK_FORWARD};
    graph_setting settings[COUNT_OF(plan->settings)];
    char *name = memset(xmalloc(plan->name_bytes + 1), 'n', plan->name_bytes + 1);
    job_graph graph = {.name = {name, plan->name_bytes + 1},
                       .vertices = {vertices, COUNT_OF(vertices)},
                       .edges = {&edge, 1},
                       .key_groups = key_groups_for(plan),
                       .settings.items = settings};
    struct buffer sealed = {0};

    for (size_t i = 0; i < COUNT_OF(settings) && plan->settings[i][0] != NULL; i++)
        settings[graph.settings.len++] =
            (graph_setting){str_of(plan->settings[i][0]), str_of(plan->settings[i][1])};
    job_graph_seal(&graph, &sealed);
    job->graph = keep(job->sim, &sealed);
    buffer_free(&sealed);
    free(name);
}

static void make_program(struct sim_job *job)
{
    struct hashed_bytes *program = hashed_bytes_new(bytes_of("program", strlen("program")));

    for (size_t i = 0; i < job->plan.program_bytes; i++)
        BUFFER_PUSH(&program->bytes, uint8_t, (uint8_t)(i % 251));
    hashed_bytes_digest(program);
    job->program = keep(job->sim, &program->bytes);
    job->program_sha256 = arena_str(&job->sim->world.arena, str_of(program->hex)).ptr;
    hashed_bytes_release(program);
}

struct sim_job *sim_submit(struct sim *sim, const struct sim_plan *plan)
{
    struct sim_world *world = &sim->world;
    struct sim_job *job = SIM_NEW(world, struct sim_job);

    *job = (struct sim_job){
        .sim = sim,
        .plan = *plan,
        .client = {.retry = {.fire = on_retry, .arg = job}, .cursor = ""},
        .attempts = ARENA_NEW(&world->arena, struct sim_attempt *, key_groups_for(plan)),
        .ledgers = ARENA_NEW(&world->arena, struct sim_ledger, plan->parallelism),
    };
    snprintf(job->id, sizeof job->id, "%016" PRIx64 "%016d", dice_bits(&world->dice), 0);
    make_graph(job);
    make_program(job);
    DL_PREPEND(sim->jobs, job);
    sim_schedule(world, &job->client.retry, 0);
    return job;
}

void sim_resubmit(struct sim_job *job)
{
    hang_up(job);
    job->client.accepted = job->client.saw_end = false;
    sim_schedule(&job->sim->world, &job->client.retry, 0);
}

void sim_cancel(struct sim_job *job)
{
    log_info("job %s is cancelled", job->id);
    job->client.wants_cancel = true;
    act(job);
}

void sim_operate(struct sim_job *job, enum operation_kind kind, uint32_t parallelism)
{
    struct sim_world *world = &job->sim->world;
    struct sim_operation *operation = &job->client.operation;

    if (operation->is_pending || job->stored.stop_point != NULL)
        return;
    log_info("job %s is asked for an operation of kind %d", job->id, kind);
    *operation = (struct sim_operation){
        {kind, arena_printf(&world->arena, "%" PRIx64, dice_bits(&world->dice)).ptr, SIM_SAVEPOINTS,
         .parallelism = parallelism},
        .is_pending = true,
        .restarts_tasks =
            operation->restarts_tasks || kind == OPERATION_RESCALE || kind == OPERATION_DRAIN};
    act(job);
}
