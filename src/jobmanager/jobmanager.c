#include "jobmanager/jobmanager.h"

#include <inttypes.h>
#include <utlist.h>

#include "jobmanager/job.h"
#include "jobmanager/provisioner.h"
#include "jobmanager/reception.h"
#include "jobmanager/standby.h"
#include "jobmanager/takeovers.h"
#include "net/address.h"

struct jobmanager_watch {
    struct jobmanager *jobmanager;
    char *job_id;
    struct wakeup wakeup;
    struct jobmanager_watch *prev, *next;
};

struct jobmanager {
    struct jobmanager_seams seams;
    char *address;
    struct reception *reception; /* NULL once it is stopping */
    struct standby standby;
    struct takeovers takeovers;
    struct dispatcher *dispatcher; /* during a term */
    bool leads;                    /* the term is ready, and not being given up */
    struct jobmanager_watch *watches;
};

/* ---- Watches ---- */

struct jobmanager_watch *jobmanager_watch(struct jobmanager *jobmanager, const char *job_id,
                                          loop_fn *changed, void *arg)
{
    struct jobmanager_watch *watch = NEW(struct jobmanager_watch);

    watch->jobmanager = jobmanager;
    watch->job_id = job_id != NULL ? xstrdup(job_id) : NULL;
    wakeup_init(&watch->wakeup, jobmanager->seams.loop, changed, arg);
    DL_APPEND(jobmanager->watches, watch);
    return watch;
}

void jobmanager_unwatch(struct jobmanager_watch *watch)
{
    if (watch == NULL)
        return;
    DL_DELETE(watch->jobmanager->watches, watch);
    wakeup_release(&watch->wakeup);
    free(watch->job_id);
    free(watch);
}

/* All of them, if `job_id` is NULL. */
static void ring_watches(void *arg, const char *job_id)
{
    struct jobmanager *jobmanager = arg;
    struct jobmanager_watch *watch;

    DL_FOREACH (jobmanager->watches, watch)
        if (job_id == NULL || str_is(str_of(job_id), watch->job_id))
            wakeup_ring(&watch->wakeup);
}

/* ---- Terms ---- */

static void set_leading(struct jobmanager *jobmanager, bool leads)
{
    jobmanager->leads = leads;
    if (jobmanager->reception != NULL)
        reception_set_term(jobmanager->reception, leads ? jobmanager->dispatcher : NULL);
    ring_watches(jobmanager, NULL);
}

static void on_ready(void *arg)
{
    struct jobmanager *jobmanager = arg;

    set_leading(jobmanager, jobmanager->reception != NULL);
    takeovers_advance(&jobmanager->takeovers, jobmanager->dispatcher);
}

static void on_job_changed(void *arg, const char *job_id)
{
    struct jobmanager *jobmanager = arg;

    ring_watches(jobmanager, job_id);
    takeovers_advance(&jobmanager->takeovers, jobmanager->dispatcher);
}

static void on_taskmanagers_changed(void *arg)
{
    struct jobmanager *jobmanager = arg;

    if (jobmanager->reception != NULL)
        reception_update_census(jobmanager->reception);
}

static void resign(void *arg)
{
    struct jobmanager *jobmanager = arg;

    set_leading(jobmanager, false);
    ha_step_down(jobmanager->seams.ha);
}

static void on_granted(void *arg, ha_epoch epoch, const struct ha_contents *contents)
{
    static const struct dispatcher_handlers handlers = {on_ready, on_job_changed,
                                                        on_taskmanagers_changed, resign};
    struct jobmanager *jobmanager = arg;

    if (jobmanager->reception == NULL)
        return;
    log_info("leading in epoch %" PRIu64 "; jobs to recover: %zu", epoch.number,
             contents->job_count);
    takeovers_begin_term(&jobmanager->takeovers, epoch, contents);
    standby_stop(&jobmanager->standby);
    jobmanager->dispatcher =
        dispatcher_new(&jobmanager->seams, epoch, contents, &handlers, jobmanager);
    ring_watches(jobmanager, NULL);
}

static void end_term(struct jobmanager *jobmanager)
{
    struct dispatcher *dispatcher = jobmanager->dispatcher;

    jobmanager->dispatcher = NULL;
    set_leading(jobmanager, false);
    takeovers_end_term(&jobmanager->takeovers);
    dispatcher_free(dispatcher);
}

static void on_revoked(void *arg)
{
    log_info("no longer the leader");
    end_term(arg);
}

static void on_complaints_changed(void *arg)
{
    struct jobmanager *jobmanager = arg;

    standby_set_complaints(
        &jobmanager->standby,
        reception_count_complaints(jobmanager->reception, jobmanager->standby.epoch));
}

static void on_view_changed(void *arg)
{
    struct jobmanager *jobmanager = arg;

    if (jobmanager->reception != NULL) {
        takeovers_follow_view(&jobmanager->takeovers, &jobmanager->standby);
        standby_follow_view(&jobmanager->standby);
        on_complaints_changed(jobmanager);
    }
    ring_watches(jobmanager, NULL);
}

struct jobmanager *jobmanager_new(const struct jobmanager_seams *seams, const char *rest_address,
                                  struct error *error)
{
    static const struct ha_handlers handlers = {on_view_changed, on_granted, on_revoked};
    struct jobmanager *jobmanager = NEW(struct jobmanager);

    jobmanager->seams = *seams;
    jobmanager->standby.seams = &jobmanager->seams;
    takeovers_init(&jobmanager->takeovers, &jobmanager->seams);
    jobmanager->reception =
        reception_new(&jobmanager->seams, on_complaints_changed, jobmanager, error);
    if (jobmanager->reception == NULL) {
        jobmanager_free(jobmanager);
        return NULL;
    }
    jobmanager->address =
        address_join(seams->config->jobmanager_rpc_address, reception_port(jobmanager->reception));
    ha_contend(seams->ha, &(ha_member){str_of(jobmanager->address), str_of(rest_address)},
               &handlers, jobmanager);
    return jobmanager;
}

static void close_port(struct jobmanager *jobmanager)
{
    reception_free(jobmanager->reception);
    jobmanager->reception = NULL;
    standby_stop(&jobmanager->standby);
}

/* The standby finds the port closed and takes over; failing that, ha_free ends the session. */
void jobmanager_stop(struct jobmanager *jobmanager, loop_fn *done, void *arg)
{
    close_port(jobmanager);
    set_leading(jobmanager, false);
    loop_post(jobmanager->seams.loop, done, arg);
}

void jobmanager_free(struct jobmanager *jobmanager)
{
    if (jobmanager == NULL)
        return;
    close_port(jobmanager);
    end_term(jobmanager);
    CHECK(jobmanager->watches == NULL);
    takeovers_release(&jobmanager->takeovers);
    free(jobmanager->address);
    free(jobmanager);
}

/* ---- What any JobManager answers ---- */

const char *jobmanager_address(const struct jobmanager *jobmanager)
{
    return jobmanager->address;
}

const struct config *jobmanager_config(const struct jobmanager *jobmanager)
{
    return jobmanager->seams.config;
}

enum jobmanager_role jobmanager_role(const struct jobmanager *jobmanager)
{
    if (jobmanager->leads)
        return JOBMANAGER_LEADER;
    if (jobmanager->dispatcher != NULL && !jobmanager->dispatcher->ready)
        return JOBMANAGER_RECOVERING;
    return JOBMANAGER_STANDBY;
}

const char *jobmanager_leader_rest_address(const struct jobmanager *jobmanager)
{
    const struct ha_view *view = ha_view(jobmanager->seams.ha);

    if (!view->has_leader || str_is(view->leader.rpc_address, jobmanager->address))
        return NULL;
    return view->leader.rest_address.ptr;
}

static jobmanager_view describe_member(ha_member member, struct arena *arena)
{
    return (jobmanager_view){arena_str(arena, member.rpc_address),
                             arena_str(arena, member.rest_address)};
}

void jobmanager_cluster(struct jobmanager *jobmanager, struct arena *arena, cluster_view *view)
{
    const struct ha_view *ha = ha_view(jobmanager->seams.ha);
    const ha_member nobody = {0};
    jobmanager_view *standbys = ARENA_NEW(arena, jobmanager_view, ha->standbys.len);

    for (size_t i = 0; i < ha->standbys.len; i++)
        standbys[i] = describe_member(ha->standbys.items[i], arena);
    *view = (cluster_view){
        .highly_available = ha->backend == HA_BACKEND_ZOOKEEPER,
        .zookeeper_connected = ha->backend == HA_BACKEND_ZOOKEEPER && ha->connected,
        .leader = describe_member(ha->has_leader ? ha->leader : nobody, arena),
        .epoch = ha->epoch.number,
        .standbys = {standbys, ha->standbys.len},
        .is_leader = jobmanager->leads,
    };
    if (!jobmanager->leads)
        return;
    view->takeovers = *jobmanager->takeovers.past;
    dispatcher_describe(jobmanager->dispatcher, arena, view);
}

/* ---- What the leader answers ---- */

static int check_leading(const struct jobmanager *jobmanager, struct error *error)
{
    if (!jobmanager->leads)
        return error_set(error, ERROR_UNAVAILABLE, "this JobManager is not the leader");
    return 0;
}

static struct job *find_job(const struct jobmanager *jobmanager, const char *id,
                            struct error *error)
{
    struct job *job;

    if (check_leading(jobmanager, error) != 0)
        return NULL;
    job = dispatcher_find(jobmanager->dispatcher, id);
    if (job != NULL && job_is_stored(job))
        return job;
    error_set(error, ERROR_NOT_FOUND, "there is no job %s", id);
    return NULL;
}

int jobmanager_step_down(struct jobmanager *jobmanager, struct error *error)
{
    const struct ha_view *view = ha_view(jobmanager->seams.ha);

    if (check_leading(jobmanager, error) != 0)
        return -1;
    if (view->standbys.len == 0) {
        error_set(error, ERROR_INVALID, "there is no standby to take over");
        return error_hint(error, "Start another JobManager, with ZooKeeper.");
    }
    if (!view->connected)
        return error_set(error, ERROR_INVALID, "no standby can take over while ZooKeeper is away");
    log_info("stepping down");
    resign(jobmanager);
    return 0;
}

int jobmanager_read_transcript(struct jobmanager *jobmanager, uint64_t taskmanager_id,
                               enum transcript stream, size_t limit, jobmanager_text_fn *done,
                               void *arg, struct error *error)
{
    struct registration *taskmanager;

    if (check_leading(jobmanager, error) != 0)
        return -1;
    taskmanager = resource_manager_find(&jobmanager->dispatcher->resources, taskmanager_id);
    if (taskmanager == NULL)
        return error_set(error, ERROR_NOT_FOUND, "there is no TaskManager " TASKMANAGER_ID_FORMAT,
                         taskmanager_id);
    registration_read_transcript(taskmanager, stream, limit, done, arg);
    return 0;
}

bool jobmanager_is_idle(const struct jobmanager *jobmanager)
{
    if (!jobmanager->leads)
        return false;
    for (const struct job *job = jobmanager->dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->phase != PHASE_ENDED || job->dirty)
            return false;
    return true;
}

void jobmanager_dismiss_taskmanagers(struct jobmanager *jobmanager)
{
    if (jobmanager->leads)
        provisioner_dismiss_all(jobmanager->dispatcher);
}

void jobmanager_submit(struct jobmanager *jobmanager, const struct job_submission *submission,
                       jobmanager_done_fn *done, void *arg)
{
    struct error error;

    if (check_leading(jobmanager, &error) != 0)
        answer_later(jobmanager->seams.loop, done, arg, &error);
    else
        submission_begin(jobmanager->dispatcher, submission, done, arg);
}

void jobmanager_cancel(struct jobmanager *jobmanager, const char *job_id, jobmanager_done_fn *done,
                       void *arg)
{
    struct error error;
    struct job *job = find_job(jobmanager, job_id, &error);

    if (job == NULL)
        answer_later(jobmanager->seams.loop, done, arg, &error);
    else
        job_cancel(job, done, arg);
}

int jobmanager_job(struct jobmanager *jobmanager, const char *job_id, struct arena *arena,
                   job_details *details, struct error *error)
{
    const struct job *job = find_job(jobmanager, job_id, error);

    if (job == NULL)
        return -1;
    *details = job_describe(job, arena);
    return 0;
}

int jobmanager_begin_operation(struct jobmanager *jobmanager, const char *job_id,
                               const struct operation_request *request, struct error *error)
{
    struct job *job;

    if (check_leading(jobmanager, error) != 0)
        return -1;
    if (request->kind == OPERATION_DISPOSAL)
        return dispatcher_dispose(jobmanager->dispatcher, request, error);
    job = find_job(jobmanager, job_id, error);
    return job != NULL ? job_begin_operation(job, request, error) : -1;
}

int jobmanager_operation(struct jobmanager *jobmanager, const char *job_id, const char *id,
                         struct arena *arena, struct operation_view *view, struct error *error)
{
    const struct job *job;

    if (check_leading(jobmanager, error) != 0)
        return -1;
    if (job_id == NULL)
        return operations_describe(&jobmanager->dispatcher->disposals, id, view, error);
    job = find_job(jobmanager, job_id, error);
    return job != NULL ? job_describe_operation(job, id, arena, view, error) : -1;
}

int jobmanager_read_output(struct jobmanager *jobmanager, const char *job_id, const char *cursor,
                           size_t limit, struct arena *arena, struct job_output *output,
                           struct error *error)
{
    struct job *job = find_job(jobmanager, job_id, error);

    if (job == NULL)
        return -1;
    return output_relay_read(&job->output, cursor, limit, arena, output, error);
}

void jobmanager_detach(struct jobmanager *jobmanager, const char *job_id)
{
    struct error error;
    struct job *job = find_job(jobmanager, job_id, &error);

    if (job != NULL)
        output_relay_detach(&job->output);
}
