#include "tests/task/rig.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "config/config.h"
#include "jobmanager/restore.h"
#include "net/tcp.h"
#include "task/greeting.h"
#include "task/task.h"
#include "worker/declarations.h"
#include "worker/kinds.h"
#include "worker/worker.h"

#define FOR_EACH_WORKER(rig, worker)                 \
    for (struct rig_worker *worker = (rig)->workers; \
         worker < (rig)->workers + (rig)->worker_count; worker++)

static const char job_id[JOB_ID_LENGTH + 1] = "0123456789abcdef0123456789abcdef";

static struct rig_worker *worker_of(struct task_host *host)
{
    return CONTAINER_OF(host, struct rig_worker, host);
}

static const char *keep(struct rig *rig, skink_str text)
{
    return arena_str(&rig->scene->arena, text).ptr;
}

/* ---- Metered sources ---- */

static skink_status poll_if_allowed(struct op *op)
{
    struct rig *rig = worker_of(op->task->host)->rig;
    int64_t left = rig->polls;

    while (left > 0)
        if (atomic_compare_exchange_weak(&rig->polls, &left, left - 1))
            return find_operator_kind(op->spec->kind)->poll(op);
    op->task->resume_ns = op->task->now_ns + NS_PER_MS;
    return SKINK_MORE;
}

/* Each task's thread asks for the kinds of its own operators, and is the only one to use them. */
static const struct op_kind *find_metered_kind(skink_str name)
{
    static _Thread_local struct op_kind metered[8];
    const struct op_kind *kind = find_operator_kind(name);
    struct op_kind *copy = metered;

    if (kind == NULL || kind->poll == NULL)
        return kind;
    while (copy->name != NULL && copy->name != kind->name)
        CHECK(++copy < metered + COUNT_OF(metered));
    *copy = *kind;
    copy->poll = poll_if_allowed;
    return copy;
}

/* ---- The host ---- */

struct printout {
    struct rig *rig;
    struct buffer lines;
};

static void take_printout(void *arg)
{
    struct printout *printout = arg;

    buffer_append(&printout->rig->printed, printout->lines.data, printout->lines.size);
    buffer_free(&printout->lines);
    free(printout);
}

static void print(struct task_host *host, struct buffer *lines)
{
    struct printout printout = {worker_of(host)->rig, *lines};

    *lines = (struct buffer){0};
    loop_post(host->loop, take_printout, xmemdup(&printout, sizeof printout));
}

static bool may_print(struct task_host *host)
{
    (void)host;
    return true;
}

static void report(struct task_host *host, const deployment_report *news)
{
    struct rig_worker *worker = worker_of(host);
    struct rig *rig = worker->rig;

    CHECK(news->state >= worker->state);
    worker->state = news->state;

    /* The other workers fail too, of the lost connection. */
    if (news->state == DEPLOYMENT_FAILED && (rig->failure == NULL || rig->retry == RETRY_ALWAYS)) {
        rig->failure = keep(rig, news->failure.message);
        rig->retry = news->failure.retry;
    }
    if (news->state == DEPLOYMENT_STOPPED) {
        execution_free(worker->execution);
        worker->execution = NULL;
    }
}

static void acknowledge(struct task_host *host, const checkpoint_ack *theirs)
{
    struct rig *rig = worker_of(host)->rig;
    checkpoint_ack *ack;

    if (theirs->checkpoint != rig->triggered)
        return;
    ack = RECORD_CLONE(checkpoint_ack, theirs);
    BUFFER_PUSH(&rig->blocks, void *, ack);
    buffer_append(&rig->snapshots, ack->operators.items,
                  ack->operators.len * sizeof(operator_snapshot));
    if (ack->declined.len > 0)
        rig->declined = keep(rig, ack->declined);
    rig->acks++;
}

static void committed(struct task_host *host, const checkpoint_notice *notice)
{
    worker_of(host)->committed = notice->checkpoint;
}

/* ---- Data ports ---- */

static struct execution *find_execution(struct task_host *host, deployment_id id)
{
    struct execution *execution = CONTAINER_OF(host, struct rig_worker, host)->execution;

    return execution != NULL && execution_id(execution).attempt == id.attempt ? execution : NULL;
}

static void on_job_id(evutil_socket_t fd, short what, void *arg)
{
    struct rig_worker *worker = arg;
    char id[JOB_ID_LENGTH];

    (void)what;
    if (read(fd, id, sizeof id) == sizeof id)
        greet_worker(&worker->host, fd);
    else
        close(fd);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *from,
                      int size, void *worker)
{
    (void)from, (void)size;
    event_base_once(evconnlistener_get_base(listener), fd, EV_READ, on_job_id, worker, NULL);
}

static void open_data_port(struct rig_worker *worker)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct rig *rig = worker->rig;
    socklen_t size = sizeof address;
    struct error error;

    worker->host.net = tcp_net_new(rig->loop, &(struct internal_key){{1}, {2}}, &error);
    REQUIRE(worker->host.net != NULL, &error);
    worker->listener = evconnlistener_new_bind(event_loop_base(rig->loop), on_accept, worker,
                                               LEV_OPT_CLOSE_ON_FREE, -1, (void *)&address, size);
    assert_non_null(worker->listener);
    getsockname(evconnlistener_get_fd(worker->listener), (struct sockaddr *)&address, &size);
    worker->address = arena_printf(&rig->scene->arena, "127.0.0.1:%u", ntohs(address.sin_port));
}

/* ---- Making a rig ---- */

static int take_graph(void *sealed, const job_graph *graph, struct error *error)
{
    (void)error;
    job_graph_seal(graph, sealed);
    return 0;
}

static void seal_graph(struct rig *rig, const struct rig_plan *plan, const char *savepoint,
                       struct buffer *sealed)
{
    struct config *config = config_new();
    struct program_call call = {.entry = plan->entry,
                                .config = config,
                                .arguments = plan->arguments,
                                .execute = take_graph,
                                .execute_arg = sealed,
                                .declare_states = declare_states};
    struct error error;
    int status = 0;

    while (plan->arguments != NULL && plan->arguments[call.argument_count] != NULL)
        call.argument_count++;
    config->parallelism_default = plan->parallelism > 0 ? plan->parallelism : 1;
    config->pipeline_chaining = !plan->unchained;
    config->runtime_mode = plan->batch_mode ? CONFIG_MODE_BATCH : CONFIG_MODE_STREAMING;
    config->recovery_may_drop_state = plan->may_drop_state;
    if (savepoint != NULL)
        status = config_set(config, "execution.state-recovery.path", savepoint, &error);
    for (const char *const *at = plan->settings; status == 0 && at != NULL && *at != NULL; at += 2)
        status = config_set(config, at[0], at[1], &error);
    if (status == 0)
        status = program_run(rig->program, &call, &error);
    config_free(rig->config);
    rig->config = config;
    FOR_EACH_WORKER(rig, worker)
    worker->host.config = config;
    REQUIRE(status == 0, &error);
}

/* Returns the refusal, or NULL. */
static const char *build_graph(struct rig *rig, const struct rig_plan *plan, const char *savepoint)
{
    struct buffer sealed = {0};
    job_graph *graph = NULL;
    struct error error;
    ha_origin origin;

    seal_graph(rig, plan, savepoint, &sealed);
    if (restore_check(fs_local(), &sealed, &rig->scene->arena, &origin, &error) == 0)
        graph = job_graph_open(buffer_bytes(&sealed), &error);
    buffer_free(&sealed);
    if (graph == NULL)
        return scene_printf(rig->scene, "%s\n%s", error.message, error.hint);
    free(rig->graph);
    rig->graph = graph;
    rig->dropped = origin.dropped.ptr;
    FOR_EACH_WORKER(rig, worker)
    worker->host.graph = graph;
    return NULL;
}

static void forget_acks(struct rig *rig)
{
    for (size_t i = 0; i < BUFFER_COUNT(&rig->blocks, void *); i++)
        free(BUFFER_ITEMS(&rig->blocks, void *)[i]);
    buffer_free(&rig->blocks);
    buffer_free(&rig->snapshots);
    rig->acks = 0;
    rig->declined = NULL;
}

static void rig_free(void *arg)
{
    struct rig *rig = arg;

    rig_stop(rig);
    FOR_EACH_WORKER(rig, worker)
    {
        if (worker->listener != NULL)
            evconnlistener_free(worker->listener);
        tcp_net_free(worker->host.net);
    }
    timer_free(rig->tick);
    event_loop_free(rig->loop);
    forget_acks(rig);
    buffer_free(&rig->printed);
    program_free(rig->program);
    free(rig->graph);
    config_free(rig->config);
    free(rig);
}

static void end_turn(void *loop)
{
    event_loop_stop(loop);
}

struct rig *rig_new(struct scene *scene, const struct rig_plan *plan)
{
    struct rig *rig = NEW(struct rig);

    *rig = (struct rig){.scene = scene, .loop = event_loop_new(), .program = program_of_process()};
    rig->tick = timer_new(rig->loop, end_turn, rig->loop);
    scene_defer(scene, rig_free, rig);
    assert_int_equal(chdir(scene->folder), 0);
    folder_remove(scene, "checkpoints");
    assert_in_range(plan->workers, 0, RIG_WORKERS_MAX);
    assert_null(build_graph(rig, plan, NULL));
    rig->worker_count = plan->workers > 0 ? plan->workers : 1;
    FOR_EACH_WORKER(rig, worker)
    {
        worker->rig = rig;
        worker->host = (struct task_host){.loop = rig->loop,
                                          .fs = fs_local(),
                                          .job_id = job_id,
                                          .graph = rig->graph,
                                          .program = rig->program,
                                          .config = rig->config,
                                          .find_kind = find_metered_kind,
                                          .may_print = may_print,
                                          .print = print,
                                          .find_execution = find_execution,
                                          .report = report,
                                          .acknowledge = acknowledge,
                                          .committed = committed};
        if (rig->worker_count > 1)
            open_data_port(worker);
    }
    return rig;
}

/* ---- Single steps ---- */

void rig_turn(struct rig *rig)
{
    timer_start(rig->tick, 1);
    event_loop_run(rig->loop);
}

static bool all_reached(struct rig *rig, enum deployment_state state)
{
    FOR_EACH_WORKER(rig, worker)
    if (worker->execution != NULL && worker->state < state)
        return false;
    return true;
}

static bool all_committed(struct rig *rig)
{
    FOR_EACH_WORKER(rig, worker)
    if (worker->committed < rig->completed)
        return false;
    return true;
}

static bool is_sound(const struct rig *rig)
{
    if (rig->failure != NULL)
        scene_fail(rig->failure, __FILE__, __LINE__);
    return true;
}

static const char *checkpoint_path(struct rig *rig, uint64_t checkpoint, const char *name)
{
    return scene_printf(rig->scene, "%s/checkpoints/chk-%llu%s", rig->scene->folder,
                        (unsigned long long)checkpoint, name);
}

const char *rig_upgrade(struct rig *rig, const struct rig_plan *plan)
{
    rig->savepoint = rig->completed;
    return build_graph(rig, plan, checkpoint_path(rig, rig->completed, ""));
}

bool rig_deploy(struct rig *rig)
{
    skink_str peers[RIG_WORKERS_MAX];
    deployment_plan plan = {.id.attempt = ++rig->attempt, .peers = {peers, rig->worker_count}};
    struct buffer tasks = {0};

    /* Tasks go to the workers in turn, but an iteration's tail has to be where its head is. */
    for (uint32_t vertex = 0; vertex < rig->graph->vertices.len; vertex++) {
        const graph_vertex *chain = &rig->graph->vertices.items[vertex];

        for (uint32_t i = 0; i < chain->parallelism; i++, plan.tasks.len++)
            BUFFER_PUSH(&tasks, task_placement, vertex, i,
                        .peer = (chain->loop != 0 ? i : plan.tasks.len) % rig->worker_count);
    }
    plan.tasks.items = BUFFER_ITEMS(&tasks, task_placement);
    if (rig->completed > 0)
        plan.restore_from =
            str_of(checkpoint_path(rig, rig->completed, "/" CHECKPOINT_METADATA_NAME));
    plan.from_savepoint = rig->completed > 0 && rig->completed == rig->savepoint;
    rig->polls = 0;
    rig->failure = NULL;
    FOR_EACH_WORKER(rig, worker)
    peers[worker - rig->workers] = worker->address;
    FOR_EACH_WORKER(rig, worker)
    {
        assert_null(worker->execution);
        plan.self = (uint32_t)(worker - rig->workers);
        worker->state = DEPLOYMENT_STARTING;
        worker->execution = execution_start(&worker->host, &plan);
    }
    buffer_free(&tasks);
    RIG_WAIT(rig, rig->failure != NULL || all_reached(rig, DEPLOYMENT_RUNNING));
    return rig->failure == NULL;
}

void rig_poll(struct rig *rig, int64_t polls)
{
    rig->polls += polls;
    RIG_WAIT(rig, is_sound(rig) && (rig->polls == 0 || all_reached(rig, DEPLOYMENT_ENDED)));
}

/* Only one worker is told, as if the leader had died there: the others must hear it from that. */
void rig_trigger_like(struct rig *rig, checkpoint_trigger trigger)
{
    uint64_t id = trigger.checkpoint = ++rig->triggered;

    trigger.deployment.attempt = rig->attempt;
    trigger.folder = str_of(checkpoint_path(rig, id, ""));
    assert_true(is_sound(rig));
    forget_acks(rig);
    execution_trigger(rig->workers[id % rig->worker_count].execution, &trigger);
}

void rig_trigger(struct rig *rig, bool final)
{
    const char *shared = scene_path(rig->scene, "checkpoints/" CHECKPOINT_SHARED_NAME);

    rig_trigger_like(rig, (checkpoint_trigger){.final = final, .shared = str_of(shared)});
}

static void write_metadata(struct rig *rig, skink_bytes sealed)
{
    const char *path = checkpoint_path(rig, rig->triggered, "/" CHECKPOINT_METADATA_NAME);
    struct error error;

    REQUIRE(fs_write_file(fs_local(), path, sealed, &error) == 0, &error);
    rig->completed = rig->triggered;
}

void rig_adopt(struct rig *rig, skink_bytes metadata)
{
    folder_remove(rig->scene, "checkpoints");
    rig->triggered++;
    write_metadata(rig, metadata);
}

bool rig_complete(struct rig *rig)
{
    checkpoint_metadata metadata = {rig->triggered, str_of(job_id), rig->graph->key_groups, {0}};
    struct buffer sealed = {0};

    RIG_WAIT(rig, is_sound(rig) && rig->acks == rig->worker_count);
    if (rig->declined != NULL)
        return false;
    metadata.operators = (operator_snapshots){BUFFER_ITEMS(&rig->snapshots, operator_snapshot),
                                              BUFFER_COUNT(&rig->snapshots, operator_snapshot)};
    envelope_seal(&checkpoint_metadata_format, &metadata, &sealed);
    write_metadata(rig, buffer_bytes(&sealed));
    buffer_free(&sealed);
    return true;
}

static void ask_to_commit(struct rig *rig)
{
    FOR_EACH_WORKER(rig, worker)
    execution_commit(worker->execution, rig->completed);
}

void rig_commit(struct rig *rig)
{
    ask_to_commit(rig);
    RIG_WAIT(rig, is_sound(rig) && all_committed(rig));
}

void rig_stop(struct rig *rig)
{
    FOR_EACH_WORKER(rig, worker)
    if (worker->execution != NULL)
        execution_stop(worker->execution);
    RIG_WAIT(rig, all_reached(rig, DEPLOYMENT_STOPPED));
}

static void checkpoint(struct rig *rig, bool final)
{
    rig_trigger(rig, final);
    if (!rig_complete(rig))
        scene_fail(rig->declined, __FILE__, __LINE__);
}

void rig_finish(struct rig *rig)
{
    rig_poll(rig, RIG_UNLIMITED);
    checkpoint(rig, true);
    rig_commit(rig);
    rig_stop(rig);
}

/* ---- Whole runs ---- */

static void restart(struct rig *rig)
{
    rig_stop(rig);
    rig_deploy(rig);
    assert_true(is_sound(rig));
}

void rig_run(struct rig *rig)
{
    restart(rig);
    rig_finish(rig);
}

const char *rig_run_to_failure(struct rig *rig)
{
    rig_deploy(rig);
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, rig->failure != NULL || all_reached(rig, DEPLOYMENT_ENDED));
    rig_stop(rig);
    assert_non_null(rig->failure);
    return rig->failure;
}

enum fault { COMMIT, SKIP_COMMIT, GIVE_UP, RESTART, RESTART_IN_COMMIT, FAULT_COUNT };

static void inject(struct rig *rig, enum fault fault)
{
    if (fault == GIVE_UP)
        rig_trigger(rig, false);
    else if (fault != RESTART)
        checkpoint(rig, false);
    if (fault == COMMIT || fault == RESTART_IN_COMMIT)
        ask_to_commit(rig);
    if (fault == RESTART || fault == RESTART_IN_COMMIT)
        restart(rig);
}

void rig_run_with_faults(struct rig *rig, uint64_t seed, uint32_t pace)
{
    struct dice dice = {seed};
    size_t restores = 0;

    restart(rig);
    for (rig_poll(rig, 1); !all_reached(rig, DEPLOYMENT_ENDED);) {
        uint64_t attempt = rig->attempt;

        /* The sources are still at work when the fault comes. */
        rig->polls += (int64_t)dice_below(&dice, pace / 2 + 1);
        inject(rig, (enum fault)dice_below(&dice, FAULT_COUNT));
        restores += rig->attempt > attempt && rig->completed > 0;
        rig_poll(rig, 1 + (int64_t)dice_below(&dice, (pace + 1) / 2));
    }
    assert_true(restores > 0);
    if (dice_below(&dice, 2) == 0) {
        checkpoint(rig, true);
        restart(rig);
    }
    rig_finish(rig);
}
