/* The latest metrics of each subtask of a job. They are in memory only, until the job ends. */
#ifndef SKINK_JOBMANAGER_JOB_METRICS_H
#define SKINK_JOBMANAGER_JOB_METRICS_H

#include "jobmanager/views.h"
#include "task/deployment.h"

struct execution_graph;
struct registration;

/* It starts as zeroes but for the graph. */
struct job_metrics {
    const job_graph *graph;
    struct measured **vertices; /* NULL before the first report; then by vertex and subtask */
};

void job_metrics_take(struct job_metrics *self, const struct execution_graph *graph,
                      const struct registration *taskmanager, const deployment_metrics *report);
void job_metrics_release(struct job_metrics *self);

/* The vertices with their subtasks. They borrow until the next event. */
vertex_views job_metrics_describe(const struct job_metrics *self,
                                  const struct execution_graph *graph, struct arena *arena);

/* Accumulators and late records, merged over the subtasks of some vertices, in the arena. */
metric_list job_metrics_total(vertex_views vertices, struct arena *arena);

task_counts job_metrics_count(const struct execution_graph *graph);

/* Adds a task in that state. */
void task_counts_add(task_counts *counts, enum task_state state);

#endif
