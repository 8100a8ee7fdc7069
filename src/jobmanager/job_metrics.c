#include "jobmanager/job_metrics.h"

/* By subtask: the blocks, and the lists at their heads side by side, as a view wants them. */
struct vertex_metrics {
    metric_list **blocks;
    metric_list *lists;
};

static void take_subtask(struct job_metrics *self, const subtask_metrics *report)
{
    uint32_t parallelism = self->graph->vertices.items[report->vertex].parallelism;
    struct vertex_metrics *vertex = &self->vertices[report->vertex];

    if (report->subtask >= parallelism)
        return;
    if (vertex->blocks == NULL)
        *vertex = (struct vertex_metrics){NEW_ARRAY(metric_list *, parallelism),
                                          NEW_ARRAY(metric_list, parallelism)};
    free(vertex->blocks[report->subtask]);
    vertex->blocks[report->subtask] = RECORD_CLONE(metric_list, &report->metrics);
    vertex->lists[report->subtask] = *vertex->blocks[report->subtask];
}

void job_metrics_take(struct job_metrics *self, subtask_metrics_list report)
{
    if (self->vertices == NULL)
        self->vertices = NEW_ARRAY(struct vertex_metrics, self->graph->vertices.len);
    for (size_t i = 0; i < report.len; i++)
        if (report.items[i].vertex < self->graph->vertices.len)
            take_subtask(self, &report.items[i]);
}

metric_lists job_metrics_of(const struct job_metrics *self, size_t vertex)
{
    if (self->vertices == NULL || self->vertices[vertex].lists == NULL)
        return (metric_lists){0};
    return (metric_lists){self->vertices[vertex].lists,
                          self->graph->vertices.items[vertex].parallelism};
}

void job_metrics_release(struct job_metrics *self)
{
    for (size_t v = 0; self->vertices != NULL && v < self->graph->vertices.len; v++) {
        for (size_t i = 0; i < job_metrics_of(self, v).len; i++)
            free(self->vertices[v].blocks[i]);
        free(self->vertices[v].blocks);
        free(self->vertices[v].lists);
    }
    free(self->vertices);
}

metric_list job_metrics_total(vertex_views vertices, struct arena *arena)
{
    struct buffer totals = {0};
    metric_list kept;

    for (size_t v = 0; v < vertices.len; v++)
        for (size_t i = 0; i < vertices.items[v].subtasks.len; i++)
            metrics_total(&totals, vertices.items[v].subtasks.items[i]);
    kept =
        (metric_list){arena_copy(arena, totals.data, totals.size), BUFFER_COUNT(&totals, metric)};
    buffer_free(&totals);
    return kept;
}
