#include "rest/routes.h"

#define JOB_ID ":jobid"
#define VERTEX "/jobs/:jobid/vertices/:vertexid"

/* It has one of the four functions. */
struct route {
    enum evhttp_cmd_type method;
    const char *pattern;
    route_cluster_fn *show_cluster;
    route_job_fn *show_job;
    route_vertex_fn *show_vertex;
    route_action_fn *act;
};

/* The first that matches is taken. */
static const struct route routes[] = {
    /* Flink's. */
    {EVHTTP_REQ_GET, "/config", .show_cluster = view_config},
    {EVHTTP_REQ_GET, "/overview", .show_cluster = view_overview},
    {EVHTTP_REQ_GET, "/taskmanagers", .show_cluster = view_taskmanagers},
    {EVHTTP_REQ_GET, "/jobs", .show_cluster = view_job_ids},
    {EVHTTP_REQ_GET, "/jobs/overview", .show_cluster = view_jobs},
    {EVHTTP_REQ_GET, "/jobs/:jobid", .show_job = view_job},
    {EVHTTP_REQ_GET, "/jobs/:jobid/status", .show_job = view_job_status},
    {EVHTTP_REQ_GET, "/jobs/:jobid/exceptions", .show_job = view_exceptions},
    {EVHTTP_REQ_GET, "/jobs/:jobid/checkpoints", .show_job = view_checkpoints},
    {EVHTTP_REQ_GET, "/jobs/:jobid/execution-result", .show_job = view_execution_result},
    {EVHTTP_REQ_GET, "/jobs/:jobid/accumulators", .show_job = view_accumulators},
    {EVHTTP_REQ_GET, VERTEX "/accumulators", .show_vertex = view_vertex_accumulators},
    {EVHTTP_REQ_GET, VERTEX "/metrics", .show_vertex = view_vertex_metrics},
    {EVHTTP_REQ_GET, VERTEX "/subtasks/metrics", .show_vertex = view_aggregated_metrics},
    {EVHTTP_REQ_GET, VERTEX "/subtasks/:index/metrics", .show_vertex = view_subtask_metrics},
    {EVHTTP_REQ_POST, "/jobs/:jobid/savepoints", .act = action_trigger_savepoint},
    {EVHTTP_REQ_GET, "/jobs/:jobid/savepoints/:triggerid", .act = action_show_savepoint},
    {EVHTTP_REQ_POST, "/jobs/:jobid/stop", .act = action_stop},
    {EVHTTP_REQ_POST, "/savepoint-disposal", .act = action_dispose},
    {EVHTTP_REQ_GET, "/savepoint-disposal/:triggerid", .act = action_show_disposal},
    {EVHTTP_REQ_POST, "/jobs/:jobid/checkpoints", .act = action_trigger_checkpoint},
    {EVHTTP_REQ_GET, "/jobs/:jobid/checkpoints/:triggerid", .act = action_show_checkpoint},
    {EVHTTP_REQ_PATCH, "/jobs/:jobid/rescaling", .act = action_rescale},
    {EVHTTP_REQ_GET, "/jobs/:jobid/rescaling/:triggerid", .act = action_show_rescaling},
    {EVHTTP_REQ_GET, "/jobs/:jobid/resource-requirements", .show_job = view_requirements},
    {EVHTTP_REQ_PUT, "/jobs/:jobid/resource-requirements", .act = action_set_requirements},
    {EVHTTP_REQ_PATCH, "/jobs/:jobid", .act = action_cancel},

    /* Skink's own. */
    {EVHTTP_REQ_PUT, "/jobs/:jobid", .act = action_submit},
    {EVHTTP_REQ_POST, "/jobs/:jobid/follow", .act = action_follow},
    {EVHTTP_REQ_DELETE, "/jobs/:jobid/follow", .act = action_unfollow},
    {EVHTTP_REQ_GET, "/cluster/status", .show_cluster = view_cluster_status},
    {EVHTTP_REQ_POST, "/cluster/step-down", .act = action_step_down},
};

/* Takes the next segment off a path. It is empty at the end. */
static skink_str next_segment(const char **path)
{
    const char *start = *path + strspn(*path, "/");

    *path = start + strcspn(start, "/");
    return (skink_str){start, (size_t)(*path - start)};
}

/* Segments are compared as they were sent, so no escape can stand for a dot or a slash. */
static bool matches(const char *pattern, const char *path, skink_str *job_id, skink_str *parts)
{
    for (*job_id = (skink_str){0};;) {
        skink_str wanted = next_segment(&pattern), found = next_segment(&path);

        if (wanted.len == 0 || found.len == 0)
            return wanted.len == found.len;
        if (str_is(wanted, JOB_ID))
            *job_id = found;
        else if (wanted.ptr[0] == ':')
            *parts++ = found;
        else if (!str_equal(wanted, found))
            return false;
    }
}

const struct route *route_find(struct request *request)
{
    struct exchange *exchange = request->exchange;
    const char *path = exchange->path;
    skink_str job_id;

    if (!str_is(next_segment(&path), "v1"))
        path = exchange->path;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (route->method != exchange->method ||
            !matches(route->pattern, path, &job_id, request->parts))
            continue;
        if (job_id.len == 0 || rest_parse_hex(job_id, REST_JOB_ID_LENGTH, request->job_id))
            return route;
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "\"" STR_FORMAT "\" is not a job id, which has %d hex digits",
                        STR_ARG(job_id), REST_JOB_ID_LENGTH);
        return NULL;
    }
    exchange_refuse(exchange, HTTP_NOTFOUND, "Not found: %s", exchange->path);
    return NULL;
}

static json_t *show_job(const struct route *route, struct request *request, struct error *error)
{
    job_details job;

    if (jobmanager_job(request->jobmanager, request->job_id, &request->arena, &job, error) != 0)
        return NULL;
    if (route->show_job != NULL)
        return route->show_job(&job, request->now);
    for (size_t i = 0; i < job.vertices.len; i++) {
        char id[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(i, id);
        if (str_is(request->parts[0], id))
            return route->show_vertex(request, &job.vertices.items[i], error);
    }
    error_set(error, ERROR_NOT_FOUND, "job %s has no vertex \"" STR_FORMAT "\"", request->job_id,
              STR_ARG(request->parts[0]));
    return NULL;
}

enum route_outcome route_run(const struct route *route, struct request *request)
{
    enum route_outcome outcome = ROUTE_TAKEN;
    cluster_view cluster;
    json_t *answer;
    struct error error;

    if (route->act != NULL) {
        outcome = route->act(request);
    } else if (route->show_cluster != NULL) {
        jobmanager_cluster(request->jobmanager, &request->arena, &cluster);
        exchange_answer_take(request->exchange, HTTP_OK,
                             route->show_cluster(&cluster, request->now));
    } else if ((answer = show_job(route, request, &error)) != NULL) {
        exchange_answer_take(request->exchange, HTTP_OK, answer);
    } else {
        exchange_fail(request->exchange, &error);
    }
    arena_free(&request->arena);
    return outcome;
}
