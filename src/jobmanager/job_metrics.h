/* The latest metrics of each subtask of a job. They are in memory only, until the job ends. */
#ifndef SKINK_JOBMANAGER_JOB_METRICS_H
#define SKINK_JOBMANAGER_JOB_METRICS_H

#include "graph/job_graph.h"
#include "jobmanager/views.h"
#include "task/deployment.h"

/* It starts as zeroes but for the graph. */
struct job_metrics {
    const job_graph *graph;
    struct vertex_metrics *vertices; /* NULL before the first report */
};

void job_metrics_take(struct job_metrics *self, subtask_metrics_list report);
void job_metrics_release(struct job_metrics *self);
/* Borrowed until the next report. */
metric_lists job_metrics_of(const struct job_metrics *self, size_t vertex);

/* Accumulators and late records, merged over the subtasks of some vertices. The list goes into the
 * arena. */
metric_list job_metrics_total(vertex_views vertices, struct arena *arena);

#endif
