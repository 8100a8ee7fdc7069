#include "jobmanager/job_metrics.h"

#include "jobmanager/execution_graph.h"
#include "jobmanager/resource_manager.h"

enum { EARLIER_ATTEMPTS_KEPT = 4 };

struct measured {
    subtask_view *view; /* one block, as of the latest report; NULL before the first */
};

static attempt_view describe_attempt(const struct execution_graph *graph,
                                     const struct region *region,
                                     const struct deployment *deployment)
{
    uint32_t stored = graph->attempts[region->index];
    attempt_view attempt = {.number = stored - (region->state != REGION_WAITING),
                            .endpoint = str_of(""),
                            .times = {.scheduled = region->entered[REGION_WAITING]}};

    if (region->state == REGION_WAITING || region->state == REGION_STORING)
        return attempt;
    if (deployment != NULL) {
        attempt.taskmanager = deployment->lease->taskmanager->id;
        attempt.endpoint = str_of(deployment->lease->taskmanager->address);
    }
    if (region->state == REGION_RECONCILING) {
        attempt.state = TASK_STATE_RECONCILING;
        return attempt;
    }
    attempt.times.deploying = attempt.times.scheduled != 0 ? region->entered[REGION_DEPLOYED] : 0;
    if (deployment == NULL || region->state == REGION_STOPPING) {
        attempt.state = deployment == NULL ? TASK_STATE_CANCELED : TASK_STATE_CANCELING;
        attempt.times.canceling = region->entered[REGION_STOPPING];
        if (region->state == REGION_STOPPED)
            attempt.times.ended = region->entered[REGION_STOPPED];
    } else if (deployment->state == DEPLOYMENT_ENDED) {
        attempt.state = TASK_STATE_FINISHED;
        attempt.times.ended = deployment->progressed;
    } else {
        attempt.state =
            deployment->state == DEPLOYMENT_RUNNING ? TASK_STATE_RUNNING : TASK_STATE_DEPLOYING;
    }
    return attempt;
}

/* The attempt has ended: at the first failure since that names its subtask, or at its last report.
 */
static attempt_view conclude(const struct job_context *context, attempt_view attempt,
                             uint32_t vertex, uint32_t subtask)
{
    /* When an earlier leader deployed it is not known. */
    int64_t began = attempt.times.deploying != 0 ? attempt.times.deploying : attempt.times.running;

    attempt.state = TASK_STATE_CANCELED;
    attempt.times.ended = attempt.figures.time;
    for (size_t i = 0; i < JOB_FAILURES_KEPT && context->failures[i] != NULL; i++) {
        const failure_view *failure = context->failures[i];

        if (failure->task.len > 0 && failure->vertex == vertex && failure->subtask == subtask &&
            failure->time > began) {
            attempt.state = TASK_STATE_FAILED;
            attempt.times.ended = failure->time;
        }
    }
    return attempt;
}

static attempt_views prepend(attempt_view newest, attempt_views others, struct arena *arena)
{
    size_t count = others.len < EARLIER_ATTEMPTS_KEPT ? others.len + 1 : EARLIER_ATTEMPTS_KEPT;
    attempt_view *all = ARENA_NEW(arena, attempt_view, count);

    for (size_t i = 0; i < count; i++)
        all[i] = i == 0 ? newest : others.items[i - 1];
    return (attempt_views){all, count};
}

/* Until a new attempt reports, the job's own metrics are those of the last: it restores them. */
static subtask_view describe_subtask(const struct job_metrics *self,
                                     const struct job_context *context, attempt_view attempt,
                                     uint32_t vertex, uint32_t subtask, struct arena *arena)
{
    const subtask_view *last = self->vertices != NULL ? self->vertices[vertex][subtask].view : NULL;
    subtask_view view;

    if (last == NULL)
        return (subtask_view){.attempt = attempt};
    if (last->attempt.number != attempt.number)
        return (subtask_view){attempt, last->metrics,
                              .earlier = prepend(conclude(context, last->attempt, vertex, subtask),
                                                 last->earlier, arena)};
    view = *last;
    view.attempt.state = attempt.state;
    view.attempt.times.canceling = attempt.times.canceling;
    view.attempt.times.ended = attempt.times.ended;
    return view;
}

static void take_subtask(struct job_metrics *self, const struct job_context *context,
                         attempt_view attempt, const subtask_metrics *report)
{
    struct measured *measured = &self->vertices[report->vertex][report->subtask];
    subtask_view *last = measured->view;
    struct arena arena = {0};
    subtask_view view =
        describe_subtask(self, context, attempt, report->vertex, report->subtask, &arena);

    view.attempt.figures = report->figures;
    view.attempt.times.running = report->figures.start_time;
    view.metrics = report->metrics;
    view.operators = report->operators;
    view.inputs = report->inputs;
    measured->view = RECORD_CLONE(subtask_view, &view);
    free(last);
    arena_free(&arena);
}

void job_metrics_take(struct job_metrics *self, const struct execution_graph *graph,
                      const struct registration *taskmanager, const deployment_metrics *report)
{
    const graph_vertices vertices = self->graph->vertices;
    const struct deployment *deployment = deployment_find(graph, taskmanager, report->deployment);
    attempt_view attempt;

    if (deployment == NULL)
        return;
    attempt = describe_attempt(graph, deployment->region, deployment);
    if (self->vertices == NULL) {
        self->vertices = NEW_ARRAY(struct measured *, vertices.len);
        for (size_t v = 0; v < vertices.len; v++)
            self->vertices[v] = NEW_ARRAY(struct measured, vertices.items[v].parallelism);
    }
    for (size_t i = 0; i < report->subtasks.len; i++) {
        const subtask_metrics *one = &report->subtasks.items[i];

        if (one->vertex < vertices.len && one->subtask < vertices.items[one->vertex].parallelism &&
            one->operators.len == vertices.items[one->vertex].operators.len)
            take_subtask(self, graph->context, attempt, one);
    }
}

void job_metrics_release(struct job_metrics *self)
{
    for (size_t v = 0; self->vertices != NULL && v < self->graph->vertices.len; v++) {
        for (size_t i = 0; i < self->graph->vertices.items[v].parallelism; i++)
            free(self->vertices[v][i].view);
        free(self->vertices[v]);
    }
    free(self->vertices);
}

void task_counts_add(task_counts *counts, enum task_state state)
{
    uint32_t *const by_state[TASK_STATE_COUNT] = {
        &counts->scheduled, &counts->deploying, &counts->running, &counts->finished,
        &counts->canceling, &counts->canceled,  &counts->failed,  &counts->reconciling};

    counts->total++;
    if (state < TASK_STATE_COUNT)
        ++*by_state[state];
}

task_counts job_metrics_count(const struct execution_graph *graph)
{
    task_counts counts = {0};

    for (const struct region *region = graph->regions;
         region < graph->regions + graph->region_count; region++)
        for (uint32_t t = 0; t < region->shape->task_count; t++)
            task_counts_add(
                &counts,
                describe_attempt(graph, region,
                                 deployment_in_slot(graph, region, region->shape->tasks[t].slot))
                    .state);
    return counts;
}

vertex_views job_metrics_describe(const struct job_metrics *self,
                                  const struct execution_graph *graph, struct arena *arena)
{
    vertex_view *vertices = vertices_outline(self->graph, arena);

    for (size_t v = 0; v < self->graph->vertices.len; v++)
        vertices[v].subtasks = (subtask_views){
            ARENA_NEW(arena, subtask_view, vertices[v].parallelism), vertices[v].parallelism};
    for (const struct region *region = graph->regions;
         region < graph->regions + graph->region_count; region++) {
        for (uint32_t t = 0; t < region->shape->task_count; t++) {
            const struct topology_task *task = &region->shape->tasks[t];
            vertex_view *vertex = &vertices[task->vertex];
            subtask_view *subtask = (subtask_view *)&vertex->subtasks.items[task->subtask];
            const struct device *device = graph->pool.slots[task->slot].device;
            attempt_view attempt =
                describe_attempt(graph, region, deployment_in_slot(graph, region, task->slot));

            *subtask =
                describe_subtask(self, graph->context, attempt, task->vertex, task->subtask, arena);
            if (device != NULL)
                subtask->device = arena_str(arena, device->offered->index);
            task_counts_add(&vertex->tasks, attempt.state);
        }
    }
    return (vertex_views){vertices, self->graph->vertices.len};
}

metric_list job_metrics_total(vertex_views vertices, struct arena *arena)
{
    struct buffer totals = {0};
    metric_list kept;

    for (size_t v = 0; v < vertices.len; v++)
        for (size_t i = 0; i < vertices.items[v].subtasks.len; i++)
            metrics_total(&totals, vertices.items[v].subtasks.items[i].metrics);
    kept =
        (metric_list){arena_copy(arena, totals.data, totals.size), BUFFER_COUNT(&totals, metric)};
    buffer_free(&totals);
    return kept;
}
