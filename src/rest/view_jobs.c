/* The routes that describe jobs. */
#include <ctype.h>

#include "rest/routes.h"

static json_t *state_of(const job_summary *job)
{
    return json_string(job_state_name(job->state));
}

static json_t *duration_of(const job_summary *job, int64_t now)
{
    return json_integer((job->end_time != 0 ? job->end_time : now) - job->start_time);
}

/* Flink spells the states in lower case for a job, and in upper case for a vertex. */
static json_t *tasks_of(const task_counts *tasks, int (*spell)(int))
{
    struct {
        char state[16];
        uint32_t count;
    } counts[] = {
        {"created", 0},
        {"scheduled", tasks->scheduled},
        {"deploying", tasks->deploying},
        {"initializing", 0},
        {"running", tasks->running},
        {"finished", tasks->finished},
        {"canceling", tasks->canceling},
        {"canceled", tasks->canceled},
        {"failed", tasks->failed},
        {"reconciling", tasks->reconciling},
    };
    json_t *object = json_object();

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (char *at = counts[i].state; *at != '\0'; at++)
            *at = (char)spell(*at);
        json_object_set_new(object, counts[i].state, json_count(counts[i].count));
    }
    return object;
}

static json_t *summary_of(const job_summary *job, int64_t now)
{
    return JSON_OBJECT_OF({"jid", json_text(job->id)}, {"name", json_text(job->name)},
                          {"state", state_of(job)}, {"start-time", json_integer(job->start_time)},
                          {"end-time", json_integer(job->end_time != 0 ? job->end_time : -1)},
                          {"duration", duration_of(job, now)});
}

json_t *view_job_ids(const cluster_view *cluster, int64_t now)
{
    json_t *list = json_array();

    (void)now;
    for (size_t i = 0; i < cluster->jobs.len; i++)
        json_array_append_new(list, JSON_OBJECT_OF({"id", json_text(cluster->jobs.items[i].id)},
                                                   {"status", state_of(&cluster->jobs.items[i])}));
    return JSON_OBJECT_OF({"jobs", list});
}

json_t *view_jobs(const cluster_view *cluster, int64_t now)
{
    json_t *list = json_array();

    for (size_t i = 0; i < cluster->jobs.len; i++) {
        const job_summary *job = &cluster->jobs.items[i];
        json_t *one = summary_of(job, now), *tasks = tasks_of(&job->tasks, tolower);

        json_object_set_new(tasks, "total", json_count(job->tasks.total));
        json_object_set_new(one, "last-modification", json_integer(job->modified_time));
        json_object_set_new(one, "tasks", tasks);
        json_array_append_new(list, one);
    }
    return JSON_OBJECT_OF({"jobs", list});
}

json_t *view_job(const job_details *job, int64_t now)
{
    json_t *object = summary_of(&job->summary, now), *vertices = json_array();

    for (size_t i = 0; i < job->vertices.len; i++) {
        const vertex_view *vertex = &job->vertices.items[i];
        char id[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(i, id);

        json_array_append_new(
            vertices, JSON_OBJECT_OF({"id", json_string(id)}, {"name", json_text(vertex->name)},
                                     {"parallelism", json_count(vertex->parallelism)},
                                     {"maxParallelism", json_count(job->key_groups)},
                                     {"tasks", tasks_of(&vertex->tasks, toupper)}));
    }
    json_object_set_new(object, "maxParallelism", json_count(job->key_groups));
    json_object_set_new(object, "now", json_integer(now));
    json_object_set_new(object, "vertices", vertices);
    return object;
}

json_t *view_job_status(const job_details *job, int64_t now)
{
    (void)now;
    return JSON_OBJECT_OF({"status", state_of(&job->summary)});
}

/* Like a Java stack trace, it starts with the message. */
static json_t *trace_of(const failure_view *failure)
{
    return json_printf("%s%s%s", failure->message.ptr, failure->detail.len > 0 ? "\n" : "",
                       failure->detail.ptr);
}

json_t *view_exceptions(const job_details *job, int64_t now)
{
    json_t *entries = json_array();

    (void)now;
    for (size_t i = 0; i < job->failures.len; i++) {
        const failure_view *failure = &job->failures.items[i];

        json_array_append_new(entries,
                              JSON_OBJECT_OF({"exceptionName", json_text(failure->message)},
                                             {"stacktrace", trace_of(failure)},
                                             {"timestamp", json_integer(failure->time)},
                                             {"endpoint", failure->taskmanager.len > 0
                                                              ? json_text(failure->taskmanager)
                                                              : json_null()}));
    }
    return JSON_OBJECT_OF({"exceptionHistory", JSON_OBJECT_OF({"entries", entries})});
}

static json_t *latest_of(const checkpoint_view *view)
{
    if (view->latest_id == 0)
        return json_null();
    return JSON_OBJECT_OF(
        {"className", json_string("completed")}, {"id", json_count(view->latest_id)},
        {"status", json_string("COMPLETED")}, {"is_savepoint", json_false()},
        {"trigger_timestamp", json_integer(view->latest_time - view->latest_duration_ms)},
        {"latest_ack_timestamp", json_integer(view->latest_time)},
        {"end_to_end_duration", json_integer(view->latest_duration_ms)},
        {"state_size", json_count(view->latest_bytes)},
        {"external_path", json_text(view->latest_path)});
}

json_t *view_checkpoints(const job_details *job, int64_t now)
{
    const checkpoint_view *view = &job->summary.checkpoints;
    json_t *counts = JSON_OBJECT_OF(
        {"restored", json_count(view->restored)},
        {"total", json_count(view->in_progress + view->completed + view->failed)},
        {"in_progress", json_count(view->in_progress)}, {"completed", json_count(view->completed)},
        {"failed", json_count(view->failed)});

    (void)now;
    return JSON_OBJECT_OF({"counts", counts},
                          {"latest", JSON_OBJECT_OF({"completed", latest_of(view)})});
}

json_t *view_execution_result(const job_details *job, int64_t now)
{
    const job_summary *summary = &job->summary;
    json_t *result;

    if (!job_state_has_ended(summary->state))
        return json_pack("{s{ss}}", "status", "id", "IN_PROGRESS");
    result = JSON_OBJECT_OF({"id", json_text(summary->id)},
                            {"application-status", summary->state == JOB_FINISHED
                                                       ? json_string("SUCCEEDED")
                                                       : state_of(summary)},
                            {"net-runtime", duration_of(summary, now)});
    if (summary->state == JOB_FAILED)
        json_object_set_new(
            result, "failure-cause",
            JSON_OBJECT_OF({"stack-trace", job->failures.len > 0 ? trace_of(&job->failures.items[0])
                                                                 : json_text(summary->note)}));
    return json_pack("{s{ss}so}", "status", "id", "COMPLETED", "job-execution-result", result);
}

static json_t *totals_of(const job_details *job)
{
    struct buffer encoded = {0};
    json_t *text;

    record_encode(skink_type_of(metric_list), &job->totals, &encoded);
    text = json_base64(buffer_bytes(&encoded));
    buffer_free(&encoded);
    return text;
}

/* Nothing in this changes with time alone, since a change wakes those who follow the job. */
json_t *view_progress(const job_details *job, int64_t now)
{
    const job_summary *summary = &job->summary;
    bool has_ended = job_state_has_ended(summary->state);
    json_t *failures = json_array();

    for (size_t i = job->failures.len; i-- > 0;) {
        const failure_view *failure = &job->failures.items[i];

        json_array_append_new(failures, JSON_OBJECT_OF({"time", json_integer(failure->time)},
                                                       {"message", json_text(failure->message)},
                                                       {"detail", json_text(failure->detail)}));
    }
    return JSON_OBJECT_OF({"state", state_of(summary)}, {"ended", json_boolean(has_ended)},
                          {"note", json_text(summary->note)},
                          {"restarts", json_count(summary->restarts)},
                          {"duration", has_ended ? duration_of(summary, now) : json_null()},
                          {"failures", failures}, {"dropped-state", json_text(job->dropped_state)},
                          {"totals", has_ended ? totals_of(job) : json_null()});
}
