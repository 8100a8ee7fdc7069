#include "cli/launch.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "cli/console.h"
#include "cli/debugger.h"
#include "cli/embedded.h"
#include "cli/follow.h"
#include "jobmanager/topology.h"
#include "net/address.h"

struct launch {
    struct executor_job job;
    const struct launcher *launcher;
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

    pthread_mutex_t lock; /* guards the rest; a call that holds it keeps the cluster alive */
    pthread_cond_t changed;
    struct embedded *cluster;
    bool is_accepted, is_over;
};

static struct launch *launch_of(struct executor_job *job)
{
    return CONTAINER_OF(job, struct launch, job);
}

/* A local cluster is named as -m would, since a client then outwaits any stop at a breakpoint. */
static int open_session(const struct launch *launch, struct session *session, struct error *error)
{
    const struct invocation *invocation = launch->launcher->invocation;
    const struct config *config;
    char *address;
    int status;

    if (launch->cluster == NULL)
        return session_open(session, invocation->config, invocation->flags[FLAG_JOBMANAGER], error);
    config = embedded_client_config(launch->cluster);
    address = address_join(config->rest_address, config->rest_port);
    status = session_open(session, config, address, error);
    free(address);
    return status;
}

/* ---- The follower ---- */

static int put_job(struct launch *launch, const struct buffer *body, size_t graph_size,
                   struct error *error)
{
    const struct launcher *launcher = launch->launcher;
    json_t *answer = session_call(&launch->session, EVHTTP_REQ_PUT, buffer_bytes(body), error,
                                  "/jobs/%s?program=%s&graph-size=%zu&attached=%s", launch->job_id,
                                  launcher->file.sha256, graph_size,
                                  launcher->executor.is_detached ? "false" : "true");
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

    rest_choose_id(launch->session.loop, launch->job_id);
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
    if (error->code == ERROR_UNAVAILABLE && !launch->launcher->is_local)
        console_line(stderr, "Job %s may have been accepted; \"skink list\" will tell.",
                     launch->job_id);
    return error_prefix(error, "cannot submit the job");
}

/* For a job that this command stops following before its end. */
static void leave(struct launch *launch)
{
    const struct launcher *launcher = launch->launcher;
    bool is_released = launch->interrupts.number == INTERRUPT_RELEASE;
    bool needs_client = launcher->is_local || !inbox_is_complete(launch->follow.inbox);
    struct error error;

    /* Unread output goes to the TaskManager's stdout, and a local one has this command's. */
    if (!launcher->is_local && !launcher->executor.is_detached)
        session_unfollow(&launch->session, launch->job_id);
    if (is_released && !needs_client)
        return;
    if (!needs_client && launcher->invocation->flags[FLAG_CANCEL_ON_EXIT] == NULL) {
        console_line(stderr, "The job was not cancelled; \"skink cancel %s\" does that.",
                     launch->job_id);
    } else if (session_cancel(&launch->session, launch->job_id, launcher->is_local, &error) != 0) {
        error_prefix(&error, "cannot cancel job %s", launch->job_id);
        console_error(&error);
    } else if (launch->interrupts.number != SIGPIPE) {
        console_line(stderr, "Cancelled job %s.", launch->job_id);
    }
}

/*
 * Asking first tells a cluster that is not there from one that is lost during the submission. A
 * local one is given whatever time its TaskManager needs, which under valgrind is long.
 */
static int greet_cluster(struct launch *launch, struct error *error)
{
    json_t *answer;

    while ((answer = session_get(&launch->session, "/overview", error)) != NULL) {
        bool is_ready = !launch->launcher->is_local || json_integer_at(answer, "taskmanagers") > 0;

        json_decref(answer);
        if (is_ready)
            return 0;
        poll(NULL, 0, 1);
    }
    if (error->code == ERROR_REFUSED && error->hint[0] == '\0')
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
    if (launcher->executor.is_detached)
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

static void *run_follower(void *arg)
{
    struct launch *launch = arg;

    if (open_session(launch, &launch->session, &launch->end.error) == 0) {
        interrupts_watch(&launch->interrupts, launch->session.loop);
        submit_and_follow(launch);
        interrupts_watch(&launch->interrupts, NULL);
    }
    session_close(&launch->session);
    json_decref(launch->follow.news);

    /* No call uses the cluster once the job is over. */
    announce(launch, &launch->is_over);
    inbox_close(launch->follow.inbox);
    embedded_stop(launch->cluster);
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

static int start_local_cluster(struct launch *launch, struct error *error)
{
    const struct config *config = launch->launcher->invocation->config;
    bool uses_thread = config->local_worker == CONFIG_WORKER_THREAD ||
                       (config->local_worker == CONFIG_WORKER_AUTO &&
                        (debugger_is_attached() || debugger_is_valgrind()));
    struct arena arena = {0};
    struct topology topology;

    if (topology_build(launch->graph, &arena, &topology, error) == 0)
        launch->cluster = embedded_start(config, topology.slot_count,
                                         uses_thread ? launch->launcher->file.path : NULL, error);
    arena_free(&arena);
    return launch->cluster != NULL ? 0 : error_prefix(error, "cannot start the local cluster");
}

static int start_follower(struct launch *launch, struct error *error)
{
    int number;

    if (launch->interrupts.number != 0)
        return error_set(error, ERROR_UNAVAILABLE, "interrupted");
    if (launch->launcher->is_local && start_local_cluster(launch, error) != 0)
        return -1;
    number = pthread_create(&launch->thread, NULL, run_follower, launch);
    if (number == 0)
        return 0;
    embedded_stop(launch->cluster);
    return error_system(error, number, "cannot start a thread");
}

static struct executor_job *launch_job(struct executor *executor, const job_graph *graph,
                                       struct inbox *inbox, bool reports_end, struct error *error)
{
    struct launcher *launcher = CONTAINER_OF(executor, struct launcher, executor);
    struct launch *launch = NEW(struct launch);

    if (launcher->signals == NULL)
        launcher->signals = signals_hold(debugger_is_attached());
    *launch = (struct launch){
        .job.id = launch->job_id,
        .launcher = launcher,
        .graph = graph,
        .reports_end = reports_end,
        .follow = {&launch->session, &launch->interrupts, launch->job_id, .inbox = inbox},
        .end.state = SKINK_JOB_UNKNOWN};
    pthread_mutex_init(&launch->lock, NULL);
    pthread_cond_init(&launch->changed, NULL);
    interrupts_open(&launch->interrupts, launcher->signals);
    if (start_follower(launch, &launch->end.error) != 0) {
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
    return !launch_of(job)->launcher->is_local;
}

const struct executor_ops launcher_ops = {.submit = launch_job,
                                          .status = ask_status,
                                          .cancel = cancel,
                                          .savepoint = take_savepoint,
                                          .wait = await_end,
                                          .can_be_left = can_be_left,
                                          .release = release};
