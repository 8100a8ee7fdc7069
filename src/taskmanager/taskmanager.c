#include "taskmanager/taskmanager.h"

#include <stdio.h>
#include <uthash.h>

#include "base/transcript.h"
#include "config/config.h"
#include "taskmanager/hosted_job.h"

enum { LEAVING_MAX_MS = 10000, VITALS_INTERVAL_MS = 2000 };

struct job_entry {
    char id[JOB_ID_LENGTH + 1];
    struct hosted_job *job;
    UT_hash_handle hh;
};

struct taskmanager {
    struct hosting hosting;
    uint64_t id;
    struct job_entry *jobs;
    struct timer *vitals;
    bool leaving;
    struct timer *departure; /* calls back whoever asked it to stop; NULL once that is settled */
    loop_fn *stopped;
    void *stopped_arg;
};

static struct job_entry *find_job(const struct taskmanager *self, const char *id)
{
    struct job_entry *entry;

    HASH_FIND_STR(self->jobs, id, entry);
    return entry;
}

static void drop_job(struct taskmanager *self, struct job_entry *entry)
{
    HASH_DEL(self->jobs, entry);
    CHECK(self->jobs != entry);
    hosted_job_free(entry->job);
    free(entry);
}

static void drop_jobs(struct taskmanager *self)
{
    while (self->jobs != NULL)
        drop_job(self, self->jobs);
}

static void leave_if_idle(struct taskmanager *self)
{
    if (self->departure != NULL && self->jobs == NULL &&
        printed_output_is_empty(self->hosting.output))
        timer_start(self->departure, 0);
}

/* No leader will ever ask for what runs here. */
static void abandon_jobs(struct taskmanager *self, const char *reason)
{
    if (self->jobs != NULL)
        log_warn("stopping all workers, since %s", reason);
    drop_jobs(self);
    printed_output_give_up(self->hosting.output);
    leave_if_idle(self);
}

static void on_cut_off(void *arg)
{
    abandon_jobs(arg, "no leader was heard for taskmanager.registration.timeout");
}

static void send_registration(struct taskmanager *self)
{
    const struct taskmanager_seams *seams = &self->hosting.seams;
    struct arena arena = {0};
    rpc_held_job *held = ARENA_NEW(&arena, rpc_held_job, HASH_COUNT(self->jobs));
    size_t count = 0;

    for (const struct job_entry *entry = self->jobs; entry != NULL; entry = entry->hh.next)
        held[count++] = hosted_job_describe(entry->job, &arena);
    leader_link_send(
        self->hosting.leader,
        RPC(RPC_REGISTER, .registration = {self->id,
                                           str_of(seams->host->data_address),
                                           (uint32_t)seams->config->taskmanager_slots,
                                           self->leaving,
                                           {held, count},
                                           str_of(seams->modules),
                                           str_of(seams->config->taskmanager_resource_id),
                                           seams->devices}));
    arena_free(&arena);
}

static void send_vitals(void *arg)
{
    struct taskmanager *self = arg;
    struct worker_host *host = self->hosting.seams.host;
    struct arena arena = {0};
    machine_vitals vitals;

    if (host->ops->measure == NULL)
        return;
    vitals = host->ops->measure(host, &arena);
    vitals.managed_bytes = (uint64_t)self->hosting.seams.config->managed_memory_size;
    for (const struct job_entry *entry = self->jobs; entry != NULL; entry = entry->hh.next)
        vitals.managed_used_bytes += hosted_job_managed_bytes(entry->job);
    leader_link_send(self->hosting.leader, RPC(RPC_VITALS, .vitals = vitals));
    arena_free(&arena);
    timer_start_in_step(self->vitals, VITALS_INTERVAL_MS);
}

static void send_transcript(struct taskmanager *self, rpc_transcript request)
{
    struct buffer text = {0};

    if (request.stream < TRANSCRIPT_COUNT)
        transcript_read(request.stream, request.limit, &text);
    request.text = buffer_bytes(&text);
    leader_link_send(self->hosting.leader, RPC(RPC_TRANSCRIPT, .transcript = request));
    buffer_free(&text);
}

static void on_welcomed(void *arg, bool new_store)
{
    struct taskmanager *self = arg;

    if (new_store)
        abandon_jobs(self, "the leader has started afresh");
    send_registration(self);
    send_vitals(self);
    printed_output_resend(self->hosting.output);
    for (const struct job_entry *entry = self->jobs; entry != NULL; entry = entry->hh.next)
        hosted_job_resume(entry->job);
}

static void add_job(struct taskmanager *self, const char *id, const rpc_job *description)
{
    struct job_entry *entry = NEW(struct job_entry);

    log_info("job %s: deployed here", id);
    snprintf(entry->id, sizeof entry->id, "%s", id);
    entry->job = hosted_job_new(&self->hosting, entry->id, description);
    HASH_ADD_STR(self->jobs, id, entry);
}

static void answer_for_absent_job(struct taskmanager *self, const struct rpc_message *order)
{
    struct leader_link *leader = self->hosting.leader;
    deployment_report stopped = {.id = order->deployment, .state = DEPLOYMENT_STOPPED};

    if (order->kind == RPC_STOP)
        leader_link_send(leader,
                         RPC(RPC_REPORTS, .job = order->job, .reports.reports = {&stopped, 1}));
    else if (order->kind == RPC_RETIRE)
        leader_link_send(leader, RPC(RPC_RETIRED, .job = order->job));
}

static void on_received(void *arg, const struct rpc_message *message)
{
    struct taskmanager *self = arg;
    struct job_entry *entry = find_job(self, message->job);

    if (message->kind == RPC_OUTPUT_TAKEN) {
        printed_output_taken(self->hosting.output, message->job, message->taken);
    } else if (message->kind == RPC_TRANSCRIPT) {
        send_transcript(self, message->transcript);
    } else if (message->kind == RPC_DISMISS) {
        if (self->hosting.seams.dismissed != NULL)
            self->hosting.seams.dismissed(self->hosting.seams.dismissed_arg);
    } else if (entry == NULL) {
        if (message->kind == RPC_JOB)
            add_job(self, message->job, &message->description);
        else
            answer_for_absent_job(self, message);
    } else if (message->kind == RPC_RELEASE) {
        log_info("job %s: released", entry->id);
        drop_job(self, entry);
        leave_if_idle(self);
    } else {
        hosted_job_receive(entry->job, message);
    }
}

static void on_output_delivered(void *arg, const char *job_id, uint64_t worker, size_t size)
{
    struct taskmanager *self = arg;
    struct job_entry *entry = find_job(self, job_id);

    if (entry != NULL)
        hosted_job_output_delivered(entry->job, worker, size);
    leave_if_idle(self);
}

struct taskmanager *taskmanager_new(const struct taskmanager_seams *seams)
{
    static const struct leader_link_handlers handlers = {on_welcomed, on_received, on_cut_off};
    struct taskmanager *self = NEW(struct taskmanager);

    loop_random(seams->loop, &self->id, sizeof self->id);
    self->hosting.seams = *seams;
    self->vitals = timer_new(seams->loop, send_vitals, self);
    self->hosting.leader = leader_link_new(seams, &handlers, self);
    self->hosting.output =
        printed_output_new(seams->host, self->hosting.leader, on_output_delivered, self);
    return self;
}

bool taskmanager_is_registered(const struct taskmanager *self)
{
    return leader_link_is_in_touch(self->hosting.leader);
}

static void on_departure(void *arg)
{
    struct taskmanager *self = arg;

    timer_free(self->departure);
    self->departure = NULL;
    self->stopped(self->stopped_arg);
}

void taskmanager_stop(struct taskmanager *self, loop_fn *done, void *arg)
{
    CHECK(!self->leaving);
    self->leaving = true;
    self->stopped = done;
    self->stopped_arg = arg;
    self->departure = timer_new(self->hosting.seams.loop, on_departure, self);
    timer_start(self->departure, LEAVING_MAX_MS);
    leader_link_send(self->hosting.leader, RPC(RPC_LEAVING));
    if (leader_link_is_in_touch(self->hosting.leader))
        leave_if_idle(self);
    else
        abandon_jobs(self, "there is no leader to take a checkpoint");
}

void taskmanager_free(struct taskmanager *self)
{
    if (self == NULL)
        return;
    drop_jobs(self);
    printed_output_free(self->hosting.output);
    leader_link_free(self->hosting.leader);
    timer_free(self->departure);
    timer_free(self->vitals);
    free(self);
}
