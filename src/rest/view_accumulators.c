/* The routes of accumulators. */
#include "jobmanager/job_metrics.h"
#include "rest/routes.h"
#include "rest/task_groups.h"

static const char *type_of(const metric *value)
{
    static const char *const names[][2] = {[SKINK_SUM] = {"LongCounter", "DoubleCounter"},
                                           [SKINK_MINIMUM] = {"LongMinimum", "DoubleMinimum"},
                                           [SKINK_MAXIMUM] = {"LongMaximum", "DoubleMaximum"}};

    return value->kind >= SKINK_SUM && value->kind < COUNT_OF(names)
               ? names[value->kind][value->is_real]
               : "AverageAccumulator";
}

static json_t *accumulators_of(metric_list totals, struct arena *arena)
{
    json_t *list = json_array();

    for (size_t i = 0; i < totals.len; i++) {
        const metric *value = &totals.items[i];

        if (metric_is_accumulator(value))
            json_array_append_new(list,
                                  JSON_OBJECT_OF({"name", json_text(value->name)},
                                                 {"type", json_string(type_of(value))},
                                                 {"value", json_text(metric_text(value, arena))}));
    }
    return list;
}

json_t *view_accumulators(const job_details *job, int64_t now)
{
    struct arena arena = {0};
    json_t *list = accumulators_of(
        job->totals.len > 0 ? job->totals : job_metrics_total(job->vertices, &arena), &arena);

    (void)now;
    arena_free(&arena);
    return JSON_OBJECT_OF({"job-accumulators", json_array()}, {"user-task-accumulators", list},
                          {"serialized-user-task-accumulators", json_object()});
}

json_t *view_vertex_accumulators(struct request *request, const vertex_view *vertex,
                                 struct error *error)
{
    metric_list totals = job_metrics_total((vertex_views){vertex, 1}, &request->arena);

    (void)error;
    return JSON_OBJECT_OF({"id", json_text(request->parts[0])},
                          {"user-accumulators", accumulators_of(totals, &request->arena)});
}

static json_t *accumulators_of_subtask(struct request *request, const subtask_view *subtask,
                                       size_t index)
{
    metric_list totals = job_metrics_total(
        (vertex_views){&(vertex_view){.subtasks = {subtask, 1}}, 1}, &request->arena);

    return JSON_OBJECT_OF({"subtask", json_count(index)},
                          {"attempt", json_count(subtask->attempt.number)},
                          {"user-accumulators", accumulators_of(totals, &request->arena)});
}

json_t *view_subtask_accumulators(struct request *request, const vertex_view *vertex,
                                  struct error *error)
{
    json_t *subtasks = json_array();

    (void)error;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const subtask_view *one = &vertex->subtasks.items[i];

        json_array_append_new(subtasks, JSON_EXTEND(accumulators_of_subtask(request, one, i),
                                                    {"endpoint", attempt_endpoint(&one->attempt)}));
    }
    return JSON_OBJECT_OF({"id", json_text(request->parts[0])},
                          {"parallelism", json_count(vertex->parallelism)}, {"subtasks", subtasks});
}

/* An attempt carries on the values of the one before, so only the present one has any. */
json_t *view_attempt_accumulators(struct request *request, const vertex_view *vertex,
                                  struct error *error)
{
    const attempt_view *attempt = request_attempt(request, vertex, error);
    size_t index = request->numbers[1];
    const subtask_view *subtask;

    if (attempt == NULL)
        return NULL;
    subtask = &vertex->subtasks.items[index];
    return JSON_EXTEND(
        accumulators_of_subtask(
            request, attempt == &subtask->attempt ? subtask : &(subtask_view){.attempt = *attempt},
            index),
        {"id", json_printf("%s_" STR_FORMAT "_%zu_%u", request->job_id, STR_ARG(request->parts[0]),
                           index, attempt->number)});
}
