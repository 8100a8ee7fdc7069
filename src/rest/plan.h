/* A job's graph, as the value of Flink's "plan". */
#ifndef SKINK_REST_PLAN_H
#define SKINK_REST_PLAN_H

#include "jobmanager/views.h"
#include "rest/json.h"

json_t *plan_of_job(const job_details *job);
json_t *plan_of_graph(const char *job_id, const job_graph *graph);

/* "STREAMING" or "BATCH"; and such as "HASH". */
json_t *plan_job_type(const job_details *job);
json_t *plan_ship_strategy(const edge_view *edge);

json_t *plan_vertex_id(size_t index);

#endif
