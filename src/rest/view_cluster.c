/* The routes that describe the cluster. */
#include "rest/routes.h"

/* A running job's checkpoints are late after this many intervals, and some grace. */
enum { LATE_INTERVALS = 3, LATE_GRACE_MS = 10000 };

json_t *view_overview(const cluster_view *cluster, int64_t now)
{
    json_int_t running = 0, finished = 0, canceled = 0, failed = 0;

    (void)now;
    for (size_t i = 0; i < cluster->jobs.len; i++) {
        enum job_state state = cluster->jobs.items[i].state;

        running += !job_state_has_ended(state);
        finished += state == JOB_FINISHED;
        canceled += state == JOB_CANCELED;
        failed += state == JOB_FAILED;
    }
    return JSON_OBJECT_OF(
        {"taskmanagers", json_count(cluster->taskmanagers.len)},
        {"slots-total", json_count(cluster->slots)},
        {"slots-available", json_count(cluster->free_slots)},
        {"jobs-running", json_integer(running)}, {"jobs-finished", json_integer(finished)},
        {"jobs-cancelled", json_integer(canceled)}, {"jobs-failed", json_integer(failed)},
        {"flink-version", json_string(PACKAGE_STRING)});
}

/* Skink keeps no results of one job for another. */
json_t *view_datasets(const cluster_view *cluster, int64_t now)
{
    (void)cluster, (void)now;
    return JSON_OBJECT_OF({"dataSets", json_array()});
}

/* ---- The status, for operators and monitors ---- */

static json_t *job_problem(const job_summary *job, int64_t now)
{
    const checkpoint_view *checkpoints = &job->checkpoints;
    int64_t since = checkpoints->latest_id != 0 ? checkpoints->latest_time : job->start_time;

    if (job->state == JOB_RESTARTING || job->state == JOB_SUSPENDED || job->state == JOB_FAILING)
        return json_printf("job %s is %s%s%s", job->id.ptr, job_state_name(job->state),
                           job->note.len > 0 ? ": " : "", job->note.ptr);
    if (job->state != JOB_RUNNING)
        return NULL;
    if (checkpoints->failure.len > 0)
        return json_printf("the last checkpoint of job %s failed: %s", job->id.ptr,
                           checkpoints->failure.ptr);
    if (checkpoints->interval_ms > 0 &&
        (now - since - LATE_GRACE_MS) / LATE_INTERVALS > checkpoints->interval_ms)
        return json_printf("job %s has completed no checkpoint for %jd s", job->id.ptr,
                           (intmax_t)(now - since) / 1000);
    return NULL;
}

static json_t *problems_of(const cluster_view *cluster, int64_t now)
{
    json_t *problems = json_array();

    if (cluster->highly_available && !cluster->zookeeper_connected)
        json_array_append_new(problems, json_string("the leader is not connected to ZooKeeper"));
    if (cluster->highly_available && cluster->standbys.len == 0)
        json_array_append_new(problems, json_string("there is no standby JobManager"));
    if (cluster->taskmanagers.len == 0)
        json_array_append_new(problems, json_string("there is no TaskManager"));
    for (size_t i = 0; i < cluster->jobs.len; i++) {
        json_t *problem = job_problem(&cluster->jobs.items[i], now);

        if (problem != NULL)
            json_array_append_new(problems, problem);
    }
    return problems;
}

static json_t *status_of_jobmanager(const jobmanager_view *one)
{
    return JSON_OBJECT_OF({"address", json_text(one->address)},
                          {"rest-address", json_text(one->rest_address)});
}

static json_t *status_of_taskmanager(const taskmanager_view *one)
{
    return JSON_OBJECT_OF({"id", json_text(one->id)}, {"address", json_text(one->address)},
                          {"slots", json_count(one->slots)},
                          {"free-slots", json_count(one->free_slots)},
                          {"leaving", json_boolean(one->leaving)});
}

static json_t *status_of_job(const job_summary *job, int64_t now)
{
    const checkpoint_view *checkpoints = &job->checkpoints;
    bool has_one = checkpoints->latest_id != 0;

    return JSON_OBJECT_OF(
        {"id", json_text(job->id)}, {"name", json_text(job->name)},
        {"state", json_string(job_state_name(job->state))}, {"restarts", json_count(job->restarts)},
        {"last-checkpoint", has_one ? json_count(checkpoints->latest_id) : json_null()},
        {"last-checkpoint-age",
         has_one ? json_integer(now - checkpoints->latest_time) : json_null()});
}

static json_t *list_takeovers(ha_takeovers takeovers)
{
    json_t *list = json_array();

    for (const ha_takeover *one = takeovers.items; one < takeovers.items + takeovers.len; one++)
        json_array_append_new(
            list,
            JSON_OBJECT_OF(
                {"epoch", json_count(one->epoch)}, {"leader", json_text(one->leader)},
                {"previous", one->previous.len > 0 ? json_text(one->previous) : json_null()},
                {"reason", json_text(one->reason)}, {"time", json_integer(one->time)},
                {"election-duration", json_integer(one->election_ms)},
                {"duration", json_integer(one->duration_ms)}, {"jobs", json_count(one->jobs)}));
    return list;
}

json_t *view_cluster_status(const cluster_view *cluster, int64_t now)
{
    json_t *standbys = json_array(), *taskmanagers = json_array(), *jobs = json_array();
    json_t *problems = problems_of(cluster, now);
    const char *zookeeper = cluster->zookeeper_connected ? "connected" : "disconnected";

    for (size_t i = 0; i < cluster->standbys.len; i++)
        json_array_append_new(standbys, status_of_jobmanager(&cluster->standbys.items[i]));
    for (size_t i = 0; i < cluster->taskmanagers.len; i++)
        json_array_append_new(taskmanagers, status_of_taskmanager(&cluster->taskmanagers.items[i]));
    for (size_t i = 0; i < cluster->jobs.len; i++)
        if (!job_state_has_ended(cluster->jobs.items[i].state))
            json_array_append_new(jobs, status_of_job(&cluster->jobs.items[i], now));
    return JSON_OBJECT_OF(
        {"health", json_string(json_array_size(problems) == 0 ? "healthy" : "degraded")},
        {"problems", problems}, {"leader", status_of_jobmanager(&cluster->leader)},
        {"epoch", json_count(cluster->epoch)}, {"standbys", standbys},
        {"zookeeper", json_string(cluster->highly_available ? zookeeper : "unused")},
        {"taskmanagers", taskmanagers}, {"jobs", jobs},
        {"takeovers", list_takeovers(cluster->takeovers)});
}
