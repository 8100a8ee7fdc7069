#include "rest/routes.h"
#include "rest/jars.h"

#define JOB_ID      ":jobid"
#define VERTEX_ID   ":vertexid"
#define NUMBER      ":number"
#define JOB         "/jobs/" JOB_ID
#define VERTEX      JOB "/vertices/" VERTEX_ID
#define SUBTASK     VERTEX "/subtasks/" NUMBER
#define CHECKPOINT  JOB "/checkpoints/details/" NUMBER
#define TASKMANAGER "/taskmanagers/:id"

/* It has one of the five functions. */
struct route {
    enum evhttp_cmd_type method;
    const char *pattern;
    route_cluster_fn *show_cluster;
    route_job_fn *show_job;
    route_query_fn *show;
    route_vertex_fn *show_vertex;
    route_action_fn *act;
    const char *if_unknown; /* the JSON that Flink gives in place of 404, if any */
    bool may_end_job;
};

/* The first that matches is taken. */
static const struct route routes[] = {
    /* Flink's. */
    {EVHTTP_REQ_GET, "/config", .show = view_config},
    {EVHTTP_REQ_GET, "/overview", .show_cluster = view_overview},
    {EVHTTP_REQ_GET, "/datasets", .show_cluster = view_datasets},
    {EVHTTP_REQ_GET, "/jobmanager/config", .show = view_jobmanager_config},
    {EVHTTP_REQ_GET, "/jobmanager/metrics", .show = view_jobmanager_metrics},
    {EVHTTP_REQ_GET, "/jobmanager/log", .act = action_show_log},
    {EVHTTP_REQ_GET, "/jobmanager/stdout", .act = action_show_stdout},
    {EVHTTP_REQ_GET, "/jobmanager/logs", .show = view_logs},
    {EVHTTP_REQ_GET, "/jobmanager/logs/:name", .act = action_show_named_log},
    {EVHTTP_REQ_GET, "/taskmanagers", .show_cluster = view_taskmanagers},
    {EVHTTP_REQ_GET, "/taskmanagers/metrics", .show = view_all_taskmanager_metrics},
    {EVHTTP_REQ_GET, TASKMANAGER, .show = view_taskmanager},
    {EVHTTP_REQ_GET, TASKMANAGER "/metrics", .show = view_taskmanager_metrics, .if_unknown = "[]"},
    {EVHTTP_REQ_GET, TASKMANAGER "/log", .act = action_show_log},
    {EVHTTP_REQ_GET, TASKMANAGER "/stdout", .act = action_show_stdout},
    {EVHTTP_REQ_GET, TASKMANAGER "/logs", .show = view_logs},
    {EVHTTP_REQ_GET, TASKMANAGER "/logs/:name", .act = action_show_named_log},
    {EVHTTP_REQ_GET, "/jobs", .show_cluster = view_job_ids},
    {EVHTTP_REQ_GET, "/jobs/overview", .show_cluster = view_jobs},
    {EVHTTP_REQ_GET, "/jobs/metrics", .show = view_all_job_metrics},
    {EVHTTP_REQ_GET, JOB, .show_job = view_job},
    {EVHTTP_REQ_GET, JOB "/status", .show_job = view_job_status},
    {EVHTTP_REQ_GET, JOB "/plan", .show_job = view_plan},
    {EVHTTP_REQ_GET, JOB "/config", .show_job = view_job_config},
    {EVHTTP_REQ_GET, JOB "/jobmanager/config", .show = view_jobmanager_config},
    {EVHTTP_REQ_GET, JOB "/jobmanager/log-url", .show = view_log_url},
    {EVHTTP_REQ_GET, JOB TASKMANAGER "/log-url", .show = view_log_url},
    {EVHTTP_REQ_GET, JOB "/exceptions", .show = view_exceptions},
    {EVHTTP_REQ_GET, JOB "/execution-result", .show_job = view_execution_result},
    {EVHTTP_REQ_GET, JOB "/accumulators", .show_job = view_accumulators},
    {EVHTTP_REQ_GET, JOB "/metrics", .show = view_job_metrics, .if_unknown = "[]"},
    {EVHTTP_REQ_GET, JOB "/checkpoints", .show_job = view_checkpoints},
    {EVHTTP_REQ_GET, JOB "/checkpoints/config", .show_job = view_checkpoint_config},
    {EVHTTP_REQ_GET, CHECKPOINT, .show = view_checkpoint},
    {EVHTTP_REQ_GET, CHECKPOINT "/subtasks/" VERTEX_ID, .show_vertex = view_checkpoint_subtasks},
    {EVHTTP_REQ_GET, VERTEX, .show_vertex = view_vertex},
    {EVHTTP_REQ_GET, VERTEX "/subtasktimes", .show_vertex = view_subtask_times},
    {EVHTTP_REQ_GET, VERTEX "/taskmanagers", .show_vertex = view_vertex_taskmanagers},
    {EVHTTP_REQ_GET, VERTEX "/watermarks", .show_vertex = view_watermarks},
    {EVHTTP_REQ_GET, VERTEX "/backpressure", .show_vertex = view_back_pressure,
     .if_unknown = REST_NO_BACK_PRESSURE},
    {EVHTTP_REQ_GET, VERTEX "/flamegraph", .show_vertex = view_flame_graph},
    {EVHTTP_REQ_GET, VERTEX "/jm-operator-metrics", .show_vertex = view_coordinator_metrics},
    {EVHTTP_REQ_GET, VERTEX "/accumulators", .show_vertex = view_vertex_accumulators},
    {EVHTTP_REQ_GET, VERTEX "/metrics", .show_vertex = view_vertex_metrics, .if_unknown = "[]"},
    {EVHTTP_REQ_GET, VERTEX "/subtasks/metrics", .show_vertex = view_aggregated_metrics,
     .if_unknown = "[]"},
    {EVHTTP_REQ_GET, VERTEX "/subtasks/accumulators", .show_vertex = view_subtask_accumulators},
    {EVHTTP_REQ_GET, SUBTASK, .show_vertex = view_attempt},
    {EVHTTP_REQ_GET, SUBTASK "/metrics", .show_vertex = view_subtask_metrics, .if_unknown = "[]"},
    {EVHTTP_REQ_GET, SUBTASK "/attempts/" NUMBER, .show_vertex = view_attempt},
    {EVHTTP_REQ_GET, SUBTASK "/attempts/" NUMBER "/accumulators",
     .show_vertex = view_attempt_accumulators},
    {EVHTTP_REQ_POST, "/jobs/:jobid/savepoints", .act = action_trigger_savepoint,
     .may_end_job = true},
    {EVHTTP_REQ_GET, "/jobs/:jobid/savepoints/:triggerid", .act = action_show_savepoint},
    {EVHTTP_REQ_POST, "/jobs/:jobid/stop", .act = action_stop, .may_end_job = true},
    {EVHTTP_REQ_POST, "/savepoint-disposal", .act = action_dispose},
    {EVHTTP_REQ_GET, "/savepoint-disposal/:triggerid", .act = action_show_disposal},
    {EVHTTP_REQ_POST, "/jobs/:jobid/checkpoints", .act = action_trigger_checkpoint},
    {EVHTTP_REQ_GET, "/jobs/:jobid/checkpoints/:triggerid", .act = action_show_checkpoint},
    {EVHTTP_REQ_PATCH, "/jobs/:jobid/rescaling", .act = action_rescale},
    {EVHTTP_REQ_GET, "/jobs/:jobid/rescaling/:triggerid", .act = action_show_rescaling},
    {EVHTTP_REQ_GET, "/jobs/:jobid/resource-requirements", .show_job = view_requirements},
    {EVHTTP_REQ_PUT, "/jobs/:jobid/resource-requirements", .act = action_set_requirements},
    {EVHTTP_REQ_PATCH, "/jobs/:jobid", .act = action_cancel, .may_end_job = true},
    {EVHTTP_REQ_GET, "/jars", .act = action_list_jars},
    {EVHTTP_REQ_POST, "/jars/upload", .act = action_upload_jar},
    {EVHTTP_REQ_DELETE, "/jars/:jarid", .act = action_delete_jar},
    {EVHTTP_REQ_GET, "/jars/:jarid/plan", .act = action_plan_jar},
    {EVHTTP_REQ_POST, "/jars/:jarid/plan", .act = action_plan_jar},
    {EVHTTP_REQ_POST, "/jars/:jarid/run", .act = action_run_jar},

    /* Skink's own. */
    {EVHTTP_REQ_PUT, "/jobs/:jobid", .act = action_submit},
    {EVHTTP_REQ_POST, "/jobs/:jobid/follow", .act = action_follow},
    {EVHTTP_REQ_DELETE, "/jobs/:jobid/follow", .act = action_unfollow},
    {EVHTTP_REQ_GET, JOB "/graph", .show_job = view_graph},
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
static bool matches(const char *pattern, const char *path)
{
    for (;;) {
        skink_str wanted = next_segment(&pattern), found = next_segment(&path);

        if (wanted.len == 0 || found.len == 0)
            return wanted.len == found.len;
        if (wanted.ptr[0] != ':' && !str_equal(wanted, found))
            return false;
    }
}

static int take_variables(struct request *request, const char *pattern, const char *path,
                          struct error *error)
{
    size_t count = 0;

    for (skink_str name; (name = next_segment(&pattern)).len > 0;) {
        skink_str found = next_segment(&path);
        bool is_job = str_is(name, JOB_ID);

        if ((is_job || str_is(name, VERTEX_ID)) &&
            !rest_parse_hex(found, REST_JOB_ID_LENGTH,
                            is_job ? request->job_id : request->vertex_id))
            return error_set(error, ERROR_INVALID,
                             "\"" STR_FORMAT "\" is not a %s id, which has %d hex digits",
                             STR_ARG(found), is_job ? "job" : "vertex", REST_JOB_ID_LENGTH);
        if (str_is(name, NUMBER) && !rest_parse_number(found, &request->numbers[count]))
            return error_set(error, ERROR_INVALID,
                             "the path has \"" STR_FORMAT "\" where a number belongs",
                             STR_ARG(found));
        if (name.ptr[0] == ':' && !is_job)
            request->parts[count++] = found;
    }
    return 0;
}

const struct route *route_find(struct request *request)
{
    struct exchange *exchange = request->exchange;
    const char *path = exchange->path;
    struct error error;

    if (!str_is(next_segment(&path), "v1"))
        path = exchange->path;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (route->method != exchange->method || !matches(route->pattern, path))
            continue;
        if (take_variables(request, route->pattern, path, &error) == 0)
            return route;
        exchange_fail(exchange, &error);
        return NULL;
    }
    exchange_refuse(exchange, HTTP_NOTFOUND, "Not found: %s", exchange->path);
    return NULL;
}

static json_t *show_vertex(const struct route *route, struct request *request, struct error *error)
{
    for (size_t i = 0; i < request->job->vertices.len; i++) {
        char id[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(i, id);
        if (strcmp(request->vertex_id, id) == 0)
            return route->show_vertex(request, &request->job->vertices.items[i], error);
    }
    error_set(error, ERROR_NOT_FOUND, "job %s has no vertex %s", request->job_id,
              request->vertex_id);
    return NULL;
}

static json_t *show(const struct route *route, struct request *request, struct error *error)
{
    if (request->job_id[0] != '\0') {
        job_details *job = ARENA_NEW(&request->arena, job_details, 1);

        if (jobmanager_job(request->jobmanager, request->job_id, &request->arena, job, error) != 0)
            return NULL;
        request->job = job;
    }
    if (route->show_cluster != NULL)
        return route->show_cluster(request_cluster(request), request->now);
    if (route->show_job != NULL)
        return route->show_job(request->job, request->now);
    return route->show != NULL ? route->show(request, error) : show_vertex(route, request, error);
}

enum route_outcome route_run(const struct route *route, struct request *request)
{
    enum route_outcome outcome = ROUTE_TAKEN;
    struct error error = {0};
    json_t *answer;

    request->office->was_steered |= route->may_end_job;
    if (route->act != NULL)
        outcome = route->act(request);
    else if ((answer = show(route, request, &error)) != NULL)
        exchange_answer_take(request->exchange, HTTP_OK, answer);
    else if (error.code == ERROR_NOT_FOUND && route->if_unknown != NULL)
        exchange_answer_bytes(request->exchange, HTTP_OK,
                              bytes_of(route->if_unknown, strlen(route->if_unknown)));
    else
        exchange_fail(request->exchange, &error);
    arena_free(&request->arena);
    request->cluster = NULL;
    return outcome;
}
