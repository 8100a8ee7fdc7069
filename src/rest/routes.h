/*
 * What the leader answers. routes.c has the table; to add a route, write one function of one of
 * the five kinds below and give it a line there. view_*.c have those that only read, and
 * actions.c the others.
 *
 * A standby repeats a request when the leader changes under it, and so does a client. Every route
 * must therefore be safe to repeat.
 */
#ifndef SKINK_REST_ROUTES_H
#define SKINK_REST_ROUTES_H

#include "jobmanager/jobmanager.h"
#include "rest/http_server.h"
#include "rest/office.h"
#include "rest/protocol.h"

struct request {
    struct exchange *exchange;
    struct jobmanager *jobmanager;
    struct loop *loop;
    char job_id[REST_JOB_ID_LENGTH + 1]; /* from the path; empty if that has none */
    skink_str parts[3];                  /* the path's other variable segments, as they were sent */
    int64_t now;                         /* in ms since 1970 */
    bool is_overdue;                     /* it has waited long enough, and must be answered */
    bool is_dismissed;                   /* its caller has left */
    struct arena arena;                  /* lasts until the route's function returns */
    char vertex_id[REST_JOB_ID_LENGTH + 1];
    uint64_t numbers[3];    /* those of the parts that are numbers */
    const job_details *job; /* for a view whose path has a job id */
    cluster_view *cluster;  /* see request_cluster */
    struct rest_office *office;
    char id[REST_JOB_ID_LENGTH + 1]; /* random, but the same when a standby repeats it */
    bool is_repeated;
    int64_t patience_ms; /* until it is overdue; a route that waits may shorten it */
};

typedef json_t *route_cluster_fn(const cluster_view *cluster, int64_t now);
typedef json_t *route_job_fn(const job_details *job, int64_t now);
/* These two return NULL if they fail. The second is for a path that names a vertex. */
typedef json_t *route_query_fn(struct request *request, struct error *error);
typedef json_t *route_vertex_fn(struct request *request, const vertex_view *vertex,
                                struct error *error);

enum route_outcome {
    ROUTE_TAKEN,      /* it has answered, or will */
    ROUTE_WAITING,    /* it is to be called again when the job has changed */
    ROUTE_DISMISSING, /* it has answered, and dismisses the requests that wait for its job */
};

typedef enum route_outcome route_action_fn(struct request *request);

struct route;

/* Finds the exchange's route and fills in the job id. With none, it refuses and returns NULL. */
const struct route *route_find(struct request *request);

enum route_outcome route_run(const struct route *route, struct request *request);

const cluster_view *request_cluster(struct request *request);

/* The first part names it. */
const taskmanager_view *request_taskmanager(struct request *request, struct error *error);

/* The second part names the subtask, and the third, if any, another attempt than the present. */
const attempt_view *request_attempt(const struct request *request, const vertex_view *vertex,
                                    struct error *error);

/* Leaves the number as it is if the query has no such parameter. */
int request_number(const struct request *request, const char *name, uint64_t *number,
                   struct error *error);

/* What Flink says of a vertex that it has no figures of. */
#define REST_NO_BACK_PRESSURE "{\"status\":\"deprecated\"}"

route_cluster_fn view_overview, view_job_ids, view_jobs, view_taskmanagers, view_datasets,
    view_cluster_status;
route_job_fn view_job, view_job_status, view_plan, view_job_config, view_checkpoints,
    view_checkpoint_config, view_execution_result, view_progress, view_headway, view_accumulators,
    view_graph;
route_query_fn view_config, view_jobmanager_config, view_taskmanager, view_logs, view_log_url,
    view_exceptions, view_checkpoint, view_jobmanager_metrics, view_taskmanager_metrics,
    view_all_taskmanager_metrics, view_job_metrics, view_all_job_metrics;
route_vertex_fn view_vertex, view_attempt, view_subtask_times, view_vertex_taskmanagers,
    view_watermarks, view_back_pressure, view_flame_graph, view_coordinator_metrics,
    view_checkpoint_subtasks, view_vertex_accumulators, view_subtask_accumulators,
    view_attempt_accumulators, view_vertex_metrics, view_aggregated_metrics, view_subtask_metrics;
route_action_fn action_show_log, action_show_stdout, action_show_named_log;
route_action_fn action_submit, action_follow, action_unfollow, action_cancel, action_step_down,
    action_trigger_savepoint, action_show_savepoint;

/* operations.c */
route_action_fn action_stop, action_dispose, action_show_disposal, action_trigger_checkpoint,
    action_show_checkpoint, action_rescale, action_show_rescaling, action_set_requirements;
route_job_fn view_requirements;

#endif
