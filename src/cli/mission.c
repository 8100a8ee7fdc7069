#include "cli/mission.h"

#include <signal.h>
#include <stdio.h>

#include "deploy/child.h"
#include "deploy/ending.h"
#include "jobmanager/errand.h"
#include "jobmanager/jobmanager.h"
#include "rest/protocol.h"
#include "rest/server.h"

enum {
    TICK_MS = 20,
    SLOW_TICK_MS = 1000,
    KILLS_MAX = 3,    /* of the entry function from outside, in one term */
    LINGER_MS = 5000, /* Flink's client asks for the outcome of an operation every 2 s */
    CLEARING_MAX_MS = 10000,
};

enum step {
    STEP_STANDBY,
    STEP_READING, /* whether an earlier leader has stored the ending */
    STEP_WORKING,
    STEP_SETTLING, /* until all jobs have ended */
    STEP_STORING,
    STEP_LINGERING, /* for clients, and for the removal of the jobs' files */
    STEP_DISMISSING,
    STEP_OVER,
};

struct mission {
    struct node *node;
    const process_order *order;
    mission_done_fn *done;
    void *arg;
    struct arena arena;
    char job_id[REST_JOB_ID_LENGTH + 1];
    skink_bytes fingerprint;
    struct jobmanager_watch *watch;
    struct timer *timer;
    struct errands errands;

    enum step step;
    int64_t step_began_ms;
    uint64_t epoch;
    struct child *child;
    int kills;
    bool has_outcome;
    enum order_outcome outcome;
    struct error reason;
};

static void enter(struct mission *mission, enum step step)
{
    mission->step = step;
    mission->step_began_ms = loop_now_ms(mission->node->loop);
    timer_start(mission->timer, 0);
}

static int64_t time_in_step(const struct mission *mission)
{
    return loop_now_ms(mission->node->loop) - mission->step_began_ms;
}

/* Nothing is cancelled or stored, so another JobManager can go on. */
static void give_up(struct mission *mission, const struct error *why)
{
    enter(mission, STEP_OVER);
    mission->done(mission->arg, why, false);
}

static void conclude(struct mission *mission, enum order_outcome outcome, const char *message)
{
    mission->has_outcome = true;
    mission->outcome = outcome;
    error_set(&mission->reason, ERROR_JOB, "%s", message);
}

/* ---- The stored ending ---- */

struct ending_errand {
    struct errand errand;
    const char *storage, *job_id, *writer;
    application_ending *ending;
};

static int exchange_ending(struct errand *errand)
{
    struct ending_errand *self = CONTAINER_OF(errand, struct ending_errand, errand);

    if (self->ending == NULL)
        return ending_read(errand->fs, self->storage, self->job_id, &self->ending, &errand->error);
    return ending_write(errand->fs, self->storage, self->job_id, self->writer, self->ending,
                        &errand->error);
}

static void release_ending(struct errand *errand)
{
    free(CONTAINER_OF(errand, struct ending_errand, errand)->ending);
}

static void adopt_ending(struct mission *mission, const application_ending *ending)
{
    struct error error;

    if (!ending_is_of(ending, mission->fingerprint)) {
        error_set(&error, ERROR_EXISTS,
                  "the job id %s is that of another application, which has ended", mission->job_id);
        give_up(mission, &error);
        return;
    }
    log_warn("this application has ended before, and is not run again; for that, give it another "
             "high-availability.cluster-id or --job-id");
    conclude(mission, ending->outcome, ending->message.ptr);
    enter(mission, STEP_LINGERING);
}

static void on_ending(void *owner, struct errand *errand, const struct error *error)
{
    const application_ending *ending = CONTAINER_OF(errand, struct ending_errand, errand)->ending;
    struct mission *mission = owner;

    if (error != NULL) {
        log_warn("cannot use high-availability.storageDir, and will try again: %s", error->message);
        timer_start(mission->timer, SLOW_TICK_MS);
    } else if (mission->step == STEP_STORING) {
        enter(mission, STEP_LINGERING);
    } else if (ending != NULL) {
        adopt_ending(mission, ending);
    } else {
        enter(mission, STEP_WORKING);
    }
}

static void consult_storage(struct mission *mission)
{
    static const struct errand_kind kind = {exchange_ending, on_ending, release_ending};
    char writer[REST_JOB_ID_LENGTH + 1];
    struct ending_errand *self;
    struct arena *arena;

    if (mission->errands.under_way != NULL)
        return;
    self = NEW(struct ending_errand);
    arena = &self->errand.arena;
    rest_choose_id(mission->node->loop, writer);
    self->storage = arena_str(arena, str_of(mission->node->config->ha_storage_dir)).ptr;
    self->job_id = arena_str(arena, str_of(mission->job_id)).ptr;
    self->writer = arena_str(arena, str_of(writer)).ptr;
    if (mission->step == STEP_STORING)
        self->ending =
            RECORD_CLONE(application_ending,
                         (&(application_ending){mission->outcome, str_of(mission->reason.message),
                                                mission->fingerprint}));
    errands_start(&mission->errands, &kind, &self->errand);
}

static bool stores_ending(const struct mission *mission)
{
    return mission->order->kind == ORDER_APPLICATION &&
           mission->node->config->ha_type != CONFIG_HA_NONE;
}

/* ---- The work ---- */

static void on_reported(void *arg, const order_report *report)
{
    struct mission *mission = arg;

    conclude(mission, report->outcome, report->message.ptr);
    error_hint(&mission->reason, "%s", report->hint.ptr);
}

/* A supervisor that stops this JobManager may signal its child first. That is no failure. */
static void on_exited(void *arg, int status)
{
    struct mission *mission = arg;
    int signal = status - CHILD_BY_SIGNAL;
    bool was_stopped = !mission->has_outcome && (signal == SIGKILL || signal == SIGTERM ||
                                                 signal == SIGINT || signal == SIGHUP);
    struct error why;

    child_free(mission->child);
    mission->child = NULL;
    child_explain_exit("the entry function", status, &why);
    if (!mission->has_outcome && !was_stopped)
        conclude(mission, status == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED, why.message);
    if (was_stopped && ++mission->kills <= KILLS_MAX) {
        log_warn("%s, and will be called again", why.message);
        timer_start(mission->timer, SLOW_TICK_MS);
    } else if (was_stopped || mission->outcome == OUTCOME_UNABLE) {
        give_up(mission, was_stopped ? &why : &mission->reason);
    } else {
        enter(mission, STEP_SETTLING);
    }
}

static void call_entry_function(struct mission *mission)
{
    static const struct child_handlers handlers = {on_reported, on_exited};
    process_order order = *mission->order;
    struct arena arena = {0};
    struct error error;

    order.kind = ORDER_ENTRY_RUN;
    order.settings = order_settings_of(mission->node->config, &arena);
    order.job_id = str_of(mission->job_id);
    order.rest_address = str_of(rest_server_address(mission->node->rest));
    log_info("calling the entry function of %s", order.program.ptr);
    mission->child = child_start(mission->node->loop, &order, &mission->node->entry_files,
                                 &handlers, mission, &error);
    arena_free(&arena);
    if (mission->child == NULL)
        give_up(mission, &error);
}

static void await_job(struct mission *mission, job_summaries jobs)
{
    const struct config *config = mission->node->config;
    const job_summary *job = NULL;

    for (size_t i = 0; i < jobs.len; i++)
        if (str_is(jobs.items[i].id, mission->job_id))
            job = &jobs.items[i];
    timer_start(mission->timer, SLOW_TICK_MS);
    if (job == NULL &&
        time_in_step(mission) > config->slot_request_timeout_ms + config->client_timeout_ms)
        conclude(mission, OUTCOME_FAILED, "its client has not submitted it");
    else if (job != NULL && job_state_has_ended(job->state))
        conclude(mission,
                 job->state == JOB_FINISHED   ? OUTCOME_SUCCEEDED
                 : job->state == JOB_CANCELED ? OUTCOME_CANCELED
                                              : OUTCOME_FAILED,
                 job->note.ptr);
    if (mission->has_outcome)
        enter(mission, STEP_LINGERING);
}

/* ---- The end ---- */

static void ignore_answer(void *arg, const struct error *error)
{
    (void)arg, (void)error;
}

/* An application that ran no job leaves nothing that could be repeated, and may be tried again. */
static void settle(struct mission *mission, job_summaries jobs)
{
    bool has_jobs = false, is_settled = true;

    for (size_t i = 0; i < jobs.len; i++) {
        const job_summary *job = &jobs.items[i];

        if (!order_covers_job(mission->job_id, job->id.ptr))
            continue;
        has_jobs = true;
        is_settled &= job_state_has_ended(job->state);
        if (mission->outcome != OUTCOME_SUCCEEDED && job->state < JOB_FAILING)
            jobmanager_cancel(mission->node->jobmanager, job->id.ptr, ignore_answer, NULL);
    }
    if (is_settled)
        enter(mission, has_jobs && stores_ending(mission) ? STEP_STORING : STEP_LINGERING);
    else
        timer_start(mission->timer, SLOW_TICK_MS / 4);
}

static bool must_linger(const struct mission *mission)
{
    const struct rest_office *office = &mission->node->office;
    int64_t waited_ms = time_in_step(mission);

    return (office->was_steered && waited_ms < LINGER_MS) ||
           (mission->order->kind == ORDER_PER_JOB && !office->client_has_left &&
            waited_ms < OUTPUT_READER_PATIENCE_MS) ||
           (!jobmanager_is_idle(mission->node->jobmanager) && waited_ms < CLEARING_MAX_MS);
}

static void finish(struct mission *mission)
{
    const char *what = mission->order->kind == ORDER_PER_JOB ? "job" : "application";
    bool has_failed = mission->outcome == OUTCOME_FAILED;

    if (has_failed)
        error_prefix(&mission->reason, "the %s has failed", what);
    else
        log_info("the %s %s", what,
                 mission->outcome == OUTCOME_CANCELED ? "was cancelled" : "has finished");
    enter(mission, STEP_OVER);
    mission->done(mission->arg, has_failed ? &mission->reason : NULL, true);
}

/* To go on would end that job's cluster under it, or run a changed command beside the old one. */
static int check_for_strangers(const struct mission *mission, job_summaries jobs,
                               struct error *error)
{
    for (size_t i = 0; i < jobs.len; i++) {
        const job_summary *job = &jobs.items[i];

        if (job_state_has_ended(job->state) || order_covers_job(mission->job_id, job->id.ptr))
            continue;
        error_set(error, ERROR_EXISTS,
                  "the cluster \"%s\" has the unfinished job %s (%s), which is not this command's",
                  mission->node->config->ha_cluster_id, job->id.ptr, job->name.ptr);
        return error_hint(error,
                          "Use another high-availability.cluster-id. To go on with that job, "
                          "start its own command, or give its application's first id as --job-id.");
    }
    return 0;
}

static void take_step(struct mission *mission, const cluster_view *cluster)
{
    struct error error;

    if (mission->step == STEP_READING && check_for_strangers(mission, cluster->jobs, &error) != 0) {
        give_up(mission, &error);
    } else if (mission->step == STEP_READING || mission->step == STEP_STORING) {
        consult_storage(mission);
    } else if (mission->step == STEP_WORKING && mission->order->kind == ORDER_PER_JOB) {
        await_job(mission, cluster->jobs);
    } else if (mission->step == STEP_WORKING) {
        if (mission->child == NULL)
            call_entry_function(mission);
    } else if (mission->step == STEP_SETTLING) {
        settle(mission, cluster->jobs);
    } else if (mission->step == STEP_LINGERING && !must_linger(mission)) {
        jobmanager_dismiss_taskmanagers(mission->node->jobmanager);
        enter(mission, STEP_DISMISSING);
    } else if (mission->step == STEP_DISMISSING &&
               (cluster->taskmanagers.len == 0 || time_in_step(mission) > CLEARING_MAX_MS)) {
        finish(mission);
    } else {
        timer_start(mission->timer, TICK_MS);
    }
}

static void leave_term(struct mission *mission)
{
    errands_abandon(&mission->errands);
    child_free(mission->child);
    mission->child = NULL;
    mission->kills = 0;
    mission->has_outcome = false;
    mission->step = STEP_STANDBY;
}

static void advance(void *arg)
{
    struct mission *mission = arg;
    bool leads = jobmanager_role(mission->node->jobmanager) == JOBMANAGER_LEADER;
    struct arena arena = {0};
    cluster_view cluster;

    if (mission->step == STEP_OVER)
        return;
    jobmanager_cluster(mission->node->jobmanager, &arena, &cluster);
    if (!leads || cluster.epoch != mission->epoch)
        leave_term(mission);
    mission->epoch = cluster.epoch;
    if (leads && mission->step == STEP_STANDBY)
        enter(mission, stores_ending(mission) ? STEP_READING : STEP_WORKING);
    else if (leads)
        take_step(mission, &cluster);
    arena_free(&arena);
}

static void choose_job_id(struct mission *mission)
{
    if (mission->order->job_id.len > 0)
        snprintf(mission->job_id, sizeof mission->job_id, "%s", mission->order->job_id.ptr);
    else if (stores_ending(mission))
        ending_choose_job_id(mission->node->config->ha_cluster_id, mission->fingerprint,
                             mission->job_id);
    else
        rest_choose_id(mission->node->loop, mission->job_id);
}

struct mission *mission_new(struct node *node, const process_order *order, mission_done_fn *done,
                            void *arg)
{
    struct mission *mission = NEW(struct mission);

    *mission = (struct mission){node, order, done, arg,
                                .errands = {node->loop, node->fs, .owner = mission}};
    mission->fingerprint = ending_fingerprint(order, &mission->arena);
    choose_job_id(mission);
    node->office.first_job_id = mission->job_id;
    mission->timer = timer_new(node->loop, advance, mission);
    mission->watch = jobmanager_watch(
        node->jobmanager, order->kind == ORDER_PER_JOB ? mission->job_id : NULL, advance, mission);
    timer_start(mission->timer, 0);
    return mission;
}

void mission_free(struct mission *mission)
{
    if (mission == NULL)
        return;
    leave_term(mission);
    mission->node->office.first_job_id = NULL;
    jobmanager_unwatch(mission->watch);
    timer_free(mission->timer);
    arena_free(&mission->arena);
    free(mission);
}
