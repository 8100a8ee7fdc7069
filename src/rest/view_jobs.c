/* The routes that describe jobs. */
#include <ctype.h>
#include <xxhash.h>

#include "jobmanager/job_metrics.h"
#include "rest/plan.h"
#include "rest/routes.h"
#include "rest/task_groups.h"
#include "rest/throwable.h"

static json_t *state_of(const job_summary *job)
{
    return json_string(job_state_name(job->state));
}

static json_t *duration_of(const job_summary *job, int64_t now)
{
    return json_integer((job->end_time != 0 ? job->end_time : now) - job->start_time);
}

static json_t *summary_of(const job_summary *job, int64_t now)
{
    return JSON_OBJECT_OF(
        {"jid", json_text(job->id)}, {"name", json_text(job->name)}, {"state", state_of(job)},
        {"start-time", json_integer(job->start_time)}, {"end-time", json_time(job->end_time)},
        {"duration", duration_of(job, now)}, {"pending-operators", json_integer(0)});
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
        json_t *one = summary_of(job, now), *tasks = task_counts_describe(&job->tasks, tolower);

        json_object_set_new(tasks, "total", json_count(job->tasks.total));
        json_object_set_new(one, "last-modification", json_integer(job->modified_time));
        json_object_set_new(one, "tasks", tasks);
        json_array_append_new(list, one);
    }
    return JSON_OBJECT_OF({"jobs", list});
}

static json_t *timestamps_of(const job_details *job)
{
    json_t *object = JSON_OBJECT_OF({"INITIALIZING", json_integer(job->summary.start_time)});

    for (enum job_state state = 0; state < (enum job_state)JOB_STATE_COUNT; state++)
        json_object_set_new(
            object, job_state_name(state),
            json_integer(state < job->state_times.len ? job->state_times.items[state] : 0));
    return JSON_EXTEND(object, {"CREATED", json_integer(job->summary.start_time)});
}

static json_t *describe_vertex(const vertex_view *vertex, size_t index, int64_t now)
{
    struct task_group group = task_group_of_vertex(vertex);
    XXH128_hash_t hash = XXH3_128bits(vertex->slot_group.ptr, vertex->slot_group.len);

    return JSON_EXTEND(
        task_group_describe(&group, now), {"id", plan_vertex_id(index)},
        {"slotSharingGroupId", json_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64)},
        {"name", json_text(vertex->name)}, {"parallelism", json_count(vertex->parallelism)},
        {"maxParallelism", json_count(vertex->max_parallelism)},
        {"tasks", task_counts_describe(&vertex->tasks, toupper)});
}

json_t *view_job(const job_details *job, int64_t now)
{
    json_t *vertices = json_array();
    task_counts states = {0};

    for (size_t v = 0; v < job->vertices.len; v++) {
        json_array_append_new(vertices, describe_vertex(&job->vertices.items[v], v, now));
        task_counts_add(&states, task_counts_state(&job->vertices.items[v].tasks));
    }
    return JSON_EXTEND(
        summary_of(&job->summary, now), {"isStoppable", json_false()},
        {"job-type", plan_job_type(job)}, {"maxParallelism", json_count(job->key_groups)},
        {"now", json_integer(now)}, {"timestamps", timestamps_of(job)}, {"vertices", vertices},
        {"status-counts", task_counts_describe(&states, toupper)}, {"plan", plan_of_job(job)});
}

json_t *view_plan(const job_details *job, int64_t now)
{
    (void)now;
    return JSON_OBJECT_OF({"plan", plan_of_job(job)});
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

static json_t *text_if_any(skink_str text)
{
    return text.len > 0 ? json_text(text) : NULL;
}

static json_t *describe_failure(const failure_view *failure)
{
    uint64_t taskmanager = failure->taskmanager_id;

    return JSON_OBJECT_OF(
        {"exceptionName", json_text(failure->message)}, {"stacktrace", trace_of(failure)},
        {"timestamp", json_integer(failure->time)}, {"failureLabels", json_object()},
        {"taskName", text_if_any(failure->task)}, {"endpoint", text_if_any(failure->taskmanager)},
        {"taskManagerId",
         taskmanager != 0 ? json_printf(TASKMANAGER_ID_FORMAT, taskmanager) : NULL},
        {"concurrentExceptions", json_array()}, {"operator", text_if_any(failure->operator_name)},
        {"backtrace", text_if_any(failure->detail)});
}

/* No failure has a label, so a filter on labels leaves none. */
json_t *view_exceptions(struct request *request, struct error *error)
{
    bool is_filtered = exchange_query(request->exchange, "failureLabelFilter") != NULL;
    const job_details *job = request->job;
    uint64_t limit = UINT64_MAX;
    json_t *entries;

    if (request_number(request, "maxExceptions", &limit, error) != 0)
        return NULL;
    entries = json_array();
    for (size_t i = 0; i < job->failures.len && i < limit && !is_filtered; i++)
        json_array_append_new(entries, describe_failure(&job->failures.items[i]));
    return JSON_OBJECT_OF(
        {"exceptionHistory",
         JSON_OBJECT_OF({"entries", entries},
                        {"truncated", json_boolean(!is_filtered && limit < job->failures.len)})});
}

static json_t *cause_of(const job_details *job)
{
    json_t *trace =
        job->failures.len > 0 ? trace_of(job->failures.items) : json_text(job->summary.note);
    json_t *cause = failure_cause_of(json_string_value(trace));

    json_decref(trace);
    return cause;
}

json_t *view_execution_result(const job_details *job, int64_t now)
{
    const job_summary *summary = &job->summary;
    json_t *result;

    if (!job_state_has_ended(summary->state))
        return json_pack("{s{ss}}", "status", "id", "IN_PROGRESS");
    result = JSON_OBJECT_OF(
        {"id", json_text(summary->id)},
        {"application-status",
         summary->state == JOB_FINISHED ? json_string("SUCCEEDED") : state_of(summary)},
        {"accumulator-results", json_object()}, {"net-runtime", duration_of(summary, now)},
        {"failure-cause", summary->state == JOB_FAILED ? cause_of(job) : NULL});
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
