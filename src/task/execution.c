#include "task/execution.h"

#include "task/sampler.h"
#include "task/wiring.h"

struct execution {
    struct task_host *host;
    deployment_plan *plan;
    struct peers *peers;
    struct wiring wiring;
    struct sampler *sampler; /* while it runs */

    size_t alive, opened, ended; /* of the tasks */
    bool running;
    bool stopping;
    int failure_rank; /* 0 while none has been reported */

    /* Only the latest checkpoint is gathered: a later trigger means that the earlier is given up.
     */
    checkpoint_trigger *trigger;
    struct buffer gathered; /* of operator_snapshots *, one for each task that has answered */
    bool declined;

    uint64_t commit;     /* the latest asked for */
    size_t commit_count; /* of the tasks that have carried it out */
};

task_failure task_failure_of(const struct error *error)
{
    return (task_failure){error->retry, str_of(error->message), str_of(error->hint)};
}

static void report(struct execution *execution, enum deployment_state state, task_failure failure)
{
    execution->host->report(execution->host,
                            &(deployment_report){execution->plan->id, state, failure});
}

static void tell_all(struct execution *execution, struct mail mail)
{
    for (size_t i = 0; i < execution->wiring.task_count; i++)
        mailbox_put(&execution->wiring.tasks[i].mailbox, mail);
}

static void count_exit(void *arg)
{
    struct execution *execution = arg;

    if (--execution->alive == 0)
        report(execution, DEPLOYMENT_STOPPED, (task_failure){0});
}

void execution_stop(struct execution *execution)
{
    if (execution->stopping)
        return;
    execution->stopping = true;
    sampler_free(execution->sampler);
    execution->sampler = NULL;
    peers_close(execution->peers);
    for (size_t i = 0; i < execution->wiring.task_count; i++)
        mailbox_stop(&execution->wiring.tasks[i].mailbox);
    loop_post(execution->host->loop, count_exit, execution);
}

/* A lost connection is often the echo of a task's own failure, which is then reported as well. */
static void fail(void *arg, const struct error *error)
{
    struct execution *execution = arg;
    int rank = error->code == ERROR_UNAVAILABLE ? 1 : 2;

    if (rank > execution->failure_rank) {
        execution->failure_rank = rank;
        report(execution, DEPLOYMENT_FAILED, task_failure_of(error));
    }
    execution_stop(execution);
}

/* ---- Checkpoints ---- */

static void drop_gathered(struct execution *execution)
{
    for (size_t i = 0; i < BUFFER_COUNT(&execution->gathered, void *); i++)
        free(BUFFER_ITEMS(&execution->gathered, void *)[i]);
    buffer_free(&execution->gathered);
}

/* Peers hear of it first, and consumers before producers, so that no barrier outruns its trigger.
 */
static void spread_trigger(struct execution *execution)
{
    sampler_note_trigger(execution->sampler);
    peers_send_trigger(execution->peers, execution->trigger);
    for (size_t i = execution->wiring.task_count; i-- > 0;)
        mailbox_put(&execution->wiring.tasks[i].mailbox,
                    (struct mail){.trigger = RECORD_CLONE(checkpoint_trigger, execution->trigger)});
}

void execution_trigger(struct execution *execution, const checkpoint_trigger *trigger)
{
    if (execution->stopping ||
        (execution->trigger != NULL && trigger->checkpoint <= execution->trigger->checkpoint))
        return;
    free(execution->trigger);
    execution->trigger = RECORD_CLONE(checkpoint_trigger, trigger);
    execution->declined = false;
    drop_gathered(execution);
    if (execution->running)
        spread_trigger(execution);
}

static void acknowledge(struct execution *execution, skink_str declined)
{
    operator_snapshots **gathered = BUFFER_ITEMS(&execution->gathered, operator_snapshots *);
    checkpoint_ack ack = {execution->plan->id, execution->trigger->checkpoint,
                          .declined = declined};
    struct buffer all = {0};

    for (size_t i = 0; declined.len == 0 && i < execution->wiring.task_count; i++)
        buffer_append(&all, gathered[i]->items, gathered[i]->len * sizeof(operator_snapshot));
    ack.operators = (operator_snapshots){BUFFER_ITEMS(&all, operator_snapshot),
                                         BUFFER_COUNT(&all, operator_snapshot)};
    if (declined.len == 0)
        ack.subtasks = sampler_snapshots(execution->sampler);
    execution->host->acknowledge(execution->host, &ack);
    buffer_free(&all);
    drop_gathered(execution);
}

static void gather(struct execution *execution, struct task_news *news)
{
    if (execution->declined || news->checkpoint != execution->trigger->checkpoint)
        return;
    if (news->snapshots == NULL) {
        execution->declined = true;
        acknowledge(execution, str_of(news->error.message));
        return;
    }
    sampler_note_snapshot(execution->sampler, news);
    BUFFER_PUSH(&execution->gathered, operator_snapshots *, news->snapshots);
    news->snapshots = NULL;
    if (BUFFER_COUNT(&execution->gathered, void *) == execution->wiring.task_count)
        acknowledge(execution, (skink_str){0});
}

static void report_commit_if_done(struct execution *execution)
{
    bool is_last = execution->ended == execution->wiring.task_count || execution->plan->halted ||
                   (execution->trigger != NULL && execution->trigger->halts);

    if (execution->commit_count < execution->wiring.task_count)
        return;
    if (execution->sampler != NULL && is_last)
        sampler_report(execution->sampler);
    execution->host->committed(execution->host,
                               &(checkpoint_notice){execution->plan->id, execution->commit});
}

void execution_commit(struct execution *execution, uint64_t checkpoint)
{
    if (checkpoint > execution->commit) {
        execution->commit = checkpoint;
        execution->commit_count = 0;
        tell_all(execution, (struct mail){.commit = checkpoint});
    } else {
        report_commit_if_done(execution);
    }
}

void execution_steer(struct execution *execution, const deployment_steering *order)
{
    if (order->kind == STEER_RESUME)
        tell_all(execution, (struct mail){.unhalt = order->checkpoint});
    else if (order->kind == STEER_DRAIN)
        tell_all(execution, (struct mail){.drain = true, .resume = true});
    else if (order->kind == STEER_ABANDON)
        tell_all(execution, (struct mail){.abandon_from = order->checkpoint + 1});
}

/* ---- Starting and ending ---- */

static void run_if_ready(void *arg)
{
    struct execution *execution = arg;

    if (execution->opened < execution->wiring.task_count || !peers_are_connected(execution->peers))
        return;
    execution->running = true;
    execution->sampler = sampler_new(execution->wiring.tasks, execution->wiring.task_count);
    report(execution, DEPLOYMENT_RUNNING, (task_failure){0});
    if (execution->trigger != NULL)
        spread_trigger(execution);
    tell_all(execution, (struct mail){.start = !execution->plan->halted});
}

static void hear_progress(struct execution *execution, struct task_news *news)
{
    if (news->kind == TASK_OPENED) {
        execution->opened++;
        run_if_ready(execution);
    } else if (news->kind == TASK_ENDED && ++execution->ended == execution->wiring.task_count) {
        report(execution, DEPLOYMENT_ENDED, (task_failure){0});
    } else if (news->kind == TASK_METRICS && execution->sampler != NULL) {
        sampler_take(execution->sampler, news);
    } else if (news->kind == TASK_WANTS_CHECKPOINT && execution->host->wants_checkpoint != NULL) {
        execution->host->wants_checkpoint(
            execution->host, &(checkpoint_notice){execution->plan->id, news->checkpoint});
    } else if (news->kind == TASK_SNAPSHOT) {
        gather(execution, news);
    } else if (news->kind == TASK_COMMITTED && news->checkpoint == execution->commit) {
        execution->commit_count++;
        report_commit_if_done(execution);
    }
}

static void hear(void *arg)
{
    struct task_news *news = arg;
    struct execution *execution = news->task->owner;

    if (news->kind == TASK_FAILED) {
        fail(execution, &news->error);
    } else if (news->kind == TASK_EXITED) {
        pthread_join(news->task->thread, NULL);
        count_exit(execution);
    } else if (!execution->stopping) {
        hear_progress(execution, news);
    }
    free(news->snapshots);
    free(news->metrics);
    free(news);
}

static void on_peer_trigger(void *execution, const checkpoint_trigger *trigger)
{
    execution_trigger(execution, trigger);
}

static int start_tasks(struct execution *execution, struct error *error)
{
    if (wiring_init(&execution->wiring, execution->host, execution->plan, execution->peers,
                    error) != 0)
        return -1;
    for (size_t i = 0; i < execution->wiring.task_count; i++) {
        struct task *task = &execution->wiring.tasks[i];

        task->hear = hear;
        task->owner = execution;
        if (task_start(task, error) != 0)
            return -1;
        execution->alive++;
    }
    peers_connect(execution->peers);
    return 0;
}

struct execution *execution_start(struct task_host *host, const deployment_plan *plan)
{
    static const struct peers_handlers handlers = {run_if_ready, on_peer_trigger, fail};
    struct execution *execution = NEW(struct execution);
    struct error error;

    /* It counts itself as alive until it is stopped. */
    *execution =
        (struct execution){.host = host, .plan = RECORD_CLONE(deployment_plan, plan), .alive = 1};
    execution->peers = peers_new(host, execution->plan, &handlers, execution);
    if (start_tasks(execution, &error) != 0)
        fail(execution, &error);
    return execution;
}

void execution_free(struct execution *execution)
{
    CHECK(execution->alive == 0);
    drop_gathered(execution);
    peers_free(execution->peers);
    wiring_free(&execution->wiring);
    free(execution->trigger);
    free(execution->plan);
    free(execution);
}

deployment_id execution_id(const struct execution *execution)
{
    return execution->plan->id;
}

void execution_accept(struct execution *execution, const peer_hello *hello,
                      struct connection *connection)
{
    if (execution->stopping)
        connection_close(connection);
    else
        peers_accept(execution->peers, hello->from, connection);
}

void execution_wake(struct execution *execution)
{
    for (size_t i = 0; i < execution->wiring.task_count; i++)
        mailbox_wake(&execution->wiring.tasks[i].mailbox);
}
