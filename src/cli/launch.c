#include "cli/launch.h"

#include <pthread.h>
#include <signal.h>

#include "cli/console.h"
#include "cli/debugger.h"
#include "cli/follow.h"
#include "cli/progress_line.h"
#include "jobmanager/topology.h"
#include "net/address.h"

struct launch {
    struct executor_job job;
    struct launcher *launcher;
    char job_id[REST_JOB_ID_LENGTH + 1];
    const job_graph *graph; /* until it is accepted */
    bool reports_end;
    pthread_t thread;
    bool is_joined;

    /* The follower's, until `is_over`. */
    struct interrupts interrupts;
    struct session session;
    struct follow follow;
    struct job_end end;
    bool is_submitted;

    pthread_mutex_t lock; /* guards the rest; a call that holds it keeps the cluster alive */
    pthread_cond_t changed;
    struct target_cluster *cluster;
    bool is_accepted, is_over;
};

static struct launch *launch_of(struct executor_job *job)
{
    return CONTAINER_OF(job, struct launch, job);
}

/* Whether the job's cluster ends with this command. */
static bool is_private(const struct launcher *launcher)
{
    return launcher->target != NULL && launcher->target->is_private &&
           !launcher->executor.is_detached;
}

/* A cluster on this machine is named as -m would, since a client then outwaits a stop at a
 * breakpoint. */
static int open_session(const struct launch *launch, struct session *session, struct error *error)
{
    const struct invocation *invocation = launch->launcher->invocation;
    const struct config *config;
    char *address;
    int status;

    if (launch->cluster == NULL)
        return session_open(session, invocation->config, invocation->flags[FLAG_JOBMANAGER], error);
    config = launch->cluster->config;
    address = address_join(config->rest_address, config->rest_port);
    status =
        session_open(session, config, launch->launcher->target->is_private ? address : NULL, error);
    free(address);
    return status;
}

/* ---- The follower ---- */

static int put_job(struct launch *launch, const struct buffer *body, size_t graph_size,
                   struct error *error)
{
    const struct launcher *launcher = launch->launcher;
    json_t *answer = session_call(
        &launch->session, EVHTTP_REQ_PUT, buffer_bytes(body), error,
        "/jobs/%s?program=%s&graph-size=%zu&attached=%s", launch->job_id, launcher->file.sha256,
        graph_size,
        launcher->executor.is_detached || launch->follow.leaves_output ? "false" : "true");
    int status = answer != NULL ? 0 : -1;

    json_decref(answer);
    return status;
}

/* The id is chosen here, so that the job runs once however often the request is repeated. */
static int submit(struct launch *launch, struct error *error)
{
    const struct buffer *program = &launch->launcher->file.bytes;
    struct buffer body = {0};
    size_t graph_size;
    int status;

    job_graph_seal(launch->graph, &body);
    graph_size = body.size;
    status = put_job(launch, &body, graph_size, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND) {
        buffer_append(&body, program->data, program->size);
        status = put_job(launch, &body, graph_size, error);
    }
    buffer_free(&body);
    if (status == 0)
        return 0;
    if (error->code == ERROR_UNAVAILABLE && launch->cluster == NULL)
        console_line(stderr, "Job %s may have been accepted; \"skink list\" will tell.",
                     launch->job_id);
    return error_prefix(error, "cannot submit the job");
}

/* For a job that this command stops following before its end. */
static void leave(struct launch *launch)
{
    const struct launcher *launcher = launch->launcher;
    bool is_released = launch->interrupts.number == INTERRUPT_RELEASE;
    bool needs_client = is_private(launcher) || !inbox_is_complete(launch->follow.inbox);
    struct error error;

    /* Unread output goes to the TaskManager's stdout, and a local one has this command's. */
    if (!is_private(launcher) && !launcher->executor.is_detached)
        session_unfollow(&launch->session, launch->job_id);
    if (is_released && !needs_client)
        return;
    if (!needs_client && launcher->invocation->flags[FLAG_CANCEL_ON_EXIT] == NULL) {
        console_line(stderr, "The job was not cancelled; \"skink cancel %s\" does that.",
                     launch->job_id);
    } else if (session_cancel(&launch->session, launch->job_id, is_private(launcher), &error) !=
               0) {
        error_prefix(&error, "cannot cancel job %s", launch->job_id);
        console_error(&error);
    } else if (launch->interrupts.number != SIGPIPE) {
        console_line(stderr, "Cancelled job %s.", launch->job_id);
    }
}

/* Asking first tells a cluster that is not there from one that is lost during the submission. */
static int greet_cluster(struct launch *launch, struct error *error)
{
    json_t *answer = session_get(&launch->session, "/overview", error);

    if (answer != NULL) {
        json_decref(answer);
        return 0;
    }
    if (launch->cluster == NULL && error->code == ERROR_REFUSED && error->hint[0] == '\0')
        error_hint(error, "%s, or add \"-t local\" to run the job on a private cluster.",
                   launch->launcher->invocation->config->ha_type == CONFIG_HA_NONE
                       ? "Start one with start-cluster.sh"
                       : "See that ZooKeeper and a JobManager are running");
    return -1;
}

static void announce(struct launch *launch, bool *what)
{
    pthread_mutex_lock(&launch->lock);
    *what = true;
    pthread_cond_signal(&launch->changed);
    pthread_mutex_unlock(&launch->lock);
}

static void submit_and_follow(struct launch *launch)
{
    const struct launcher *launcher = launch->launcher;
    struct error *error = &launch->end.error;
    int status = 0;

    if (greet_cluster(launch, error) != 0 || submit(launch, error) != 0)
        return;
    printf("Job has been submitted with JobID %s\n", launch->job_id);
    fflush(stdout);
    launch->is_submitted = true;
    if (launcher->on_accepted != NULL)
        launcher->on_accepted(launcher->on_accepted_arg);
    else if (launcher->executor.is_detached)
        status = follow_to_start(&launch->follow, launcher->invocation->config->client_timeout_ms,
                                 error);
    if (status == 0) {
        announce(launch, &launch->is_accepted);
        status = follow_to_end(&launch->follow, &launch->end);
    }
    if (status == 0 && launch->reports_end && !launcher->executor.is_detached)
        follow_report(&launch->follow, &launch->end);
    if (status != 0 && !launch->follow.has_ended && error->code != ERROR_NOT_FOUND)
        leave(launch);
}

/* Whether the job's own cluster has to be ended from here. */
static bool is_abandoned(const struct launch *launch)
{
    return !launch->is_submitted || (is_private(launch->launcher) && !launch->follow.has_ended);
}

static void close_cluster(struct launch *launch)
{
    if (launch->cluster != NULL)
        launch->launcher->target->close(launch->cluster, is_abandoned(launch));
}

static void *run_follower(void *arg)
{
    struct launch *launch = arg;

    if (open_session(launch, &launch->session, &launch->end.error) == 0) {
        interrupts_watch(&launch->interrupts, launch->session.loop);
        submit_and_follow(launch);
        interrupts_watch(&launch->interrupts, NULL);
        /* A job's own cluster waits for this word. */
        if (launch->cluster != NULL && !is_abandoned(launch) &&
            !launch->launcher->target->is_embedded)
            session_unfollow(&launch->session, launch->job_id);
    }
    session_close(&launch->session);
    json_decref(launch->follow.news);

    /* No call uses the cluster once the job is over. */
    announce(launch, &launch->is_over);
    inbox_close(launch->follow.inbox);
    close_cluster(launch);
    interrupts_retire(&launch->interrupts);
    if (launch->interrupts.number == SIGPIPE)
        signals_send(launch->launcher->signals, SIGPIPE);
    return NULL;
}

/* ---- The entry function's thread ---- */

static const struct job_end *await_end(struct executor_job *job)
{
    struct launch *launch = launch_of(job);

    if (!launch->is_joined)
        pthread_join(launch->thread, NULL);
    launch->is_joined = true;
    if (launch->end.state == SKINK_JOB_CANCELED)
        launch->launcher->cancellation = launch->end.error;
    return &launch->end;
}

static void release(struct executor_job *job)
{
    struct launch *launch = launch_of(job);

    interrupts_send(&launch->interrupts, INTERRUPT_RELEASE);
    await_end(job);
    interrupts_close(&launch->interrupts);
    pthread_mutex_destroy(&launch->lock);
    pthread_cond_destroy(&launch->changed);
    free(launch->end.totals);
    free(launch);
}

static int start_cluster(struct launch *launch, struct error *error)
{
    const struct launcher *launcher = launch->launcher;
    process_order order = {ORDER_PER_JOB, .job_id = str_of(launch->job_id),
                           .program = str_of(launcher->file.path)};
    struct arena arena = {0};
    struct topology topology;

    if (topology_build(launch->graph, &arena, &topology, error) == 0)
        launch->cluster = launcher->target->start(
            &(struct cluster_request){launcher->invocation->config, &order, topology.slot_count,
                                      launcher->executor.is_detached, &topology,
                                      &launch->interrupts},
            error);
    arena_free(&arena);
    if (launch->cluster != NULL && !launcher->target->is_embedded)
        target_announce(launch->cluster);
    return launch->cluster != NULL ? 0 : -1;
}

static int choose_job_id(struct launcher *launcher, char *id, struct error *error)
{
    if (launcher->jobs_max != 0 && launcher->job_count == launcher->jobs_max)
        return error_set(error, ERROR_LIMIT,
                         "an application with high availability runs at most %u jobs",
                         launcher->jobs_max);
    if (launcher->first_job_id != NULL)
        order_job_id(launcher->first_job_id, launcher->job_count++, id);
    else
        session_choose_id(id);
    return 0;
}

static int start_follower(struct launch *launch, struct error *error)
{
    int number;

    if (launch->interrupts.number != 0)
        return error_set(error, ERROR_UNAVAILABLE, "interrupted");
    if (launch->launcher->target != NULL && start_cluster(launch, error) != 0)
        return -1;
    number = pthread_create(&launch->thread, NULL, run_follower, launch);
    if (number == 0)
        return 0;
    close_cluster(launch);
    return error_system(error, number, "cannot start a thread");
}

static struct executor_job *launch_job(struct executor *executor, const job_graph *graph,
                                       struct inbox *inbox, bool reports_end, struct error *error)
{
    struct launcher *launcher = CONTAINER_OF(executor, struct launcher, executor);
    struct launch *launch = NEW(struct launch);

    if (launcher->signals == NULL)
        launcher->signals = signals_hold(launcher->first_job_id != NULL ? SPARE_ALL
                                         : debugger_is_attached()       ? SPARE_SIGINT
                                                                        : SPARE_NONE);
    *launch = (struct launch){
        .job.id = launch->job_id,
        .launcher = launcher,
        .graph = graph,
        .reports_end = reports_end,
        .follow = {&launch->session, &launch->interrupts, launch->job_id, inbox,
                   .leaves_output = launcher->first_job_id != NULL && inbox_is_complete(inbox),
                   .shows_progress = reports_end && !executor->is_detached &&
                                     launcher->first_job_id == NULL && progress_line_is_wanted()},
        .end.state = SKINK_JOB_UNKNOWN};
    pthread_mutex_init(&launch->lock, NULL);
    pthread_cond_init(&launch->changed, NULL);
    interrupts_open(&launch->interrupts, launcher->signals);
    if (choose_job_id(launcher, launch->job_id, &launch->end.error) != 0 ||
        start_follower(launch, &launch->end.error) != 0) {
        interrupts_retire(&launch->interrupts);
        launch->is_over = launch->is_joined = true;
    }
    pthread_mutex_lock(&launch->lock);
    while (!launch->is_accepted && !launch->is_over)
        pthread_cond_wait(&launch->changed, &launch->lock);
    pthread_mutex_unlock(&launch->lock);
    if (launch->is_accepted)
        return &launch->job;
    *error = await_end(&launch->job)->error;
    release(&launch->job);
    return NULL;
}

/* A call has a session of its own, since the follower's is waiting for news. Ends with end_call. */
static int begin_call(struct launch *launch, struct session *session, struct error *error)
{
    *session = (struct session){0};
    pthread_mutex_lock(&launch->lock);
    if (!launch->is_over)
        return open_session(launch, session, error);
    if (launch->end.state == SKINK_JOB_FINISHED)
        return error_set(error, ERROR_EXISTS, "job %s has finished already", launch->job_id);
    *error = launch->end.error;
    return -1;
}

static void end_call(struct launch *launch, struct session *session)
{
    session_close(session);
    pthread_mutex_unlock(&launch->lock);
}

static skink_job_state ask_status(struct executor_job *job, struct error *error)
{
    struct launch *launch = launch_of(job);
    skink_job_state state = SKINK_JOB_UNKNOWN;
    struct session session;
    json_t *answer = NULL;

    if (begin_call(launch, &session, error) == 0)
        answer = session_call(&session, EVHTTP_REQ_GET, (skink_bytes){0}, error, "/jobs/%s/status",
                              job->id);
    if (answer != NULL)
        state = follow_state_of(json_text_at(answer, "status"), error);
    else if (launch->is_over)
        state = launch->end.state;
    end_call(launch, &session);
    json_decref(answer);
    return state;
}

static int cancel(struct executor_job *job, struct error *error)
{
    struct launch *launch = launch_of(job);
    struct session session;
    int status = begin_call(launch, &session, error);

    if (status == 0)
        status = session_cancel(&session, job->id, false, error);
    else if (launch->is_over && launch->end.state == SKINK_JOB_CANCELED)
        status = 0;
    end_call(launch, &session);
    return status;
}

static char *take_savepoint(struct executor_job *job, const char *folder, struct error *error)
{
    struct session session;
    char *location = begin_call(launch_of(job), &session, error) == 0
                         ? session_savepoint(&session, job->id, folder, error)
                         : NULL;

    end_call(launch_of(job), &session);
    return location;
}

static bool can_be_left(struct executor_job *job)
{
    const struct launcher *launcher = launch_of(job)->launcher;

    return launcher->executor.is_detached ||
           (!is_private(launcher) && launcher->first_job_id == NULL);
}

const struct executor_ops launcher_ops = {.submit = launch_job,
                                          .status = ask_status,
                                          .cancel = cancel,
                                          .savepoint = take_savepoint,
                                          .wait = await_end,
                                          .can_be_left = can_be_left,
                                          .release = release};
