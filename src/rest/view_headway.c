/* How far a job has come, for the line that an attached client shows. */
#include "rest/routes.h"

/* A bounded source's share of its input that it has read; negative if it does not tell. */
static double progress_of(const subtask_view *subtask)
{
    for (size_t i = 0; i < subtask->metrics.len; i++)
        if (str_is(subtask->metrics.items[i].name, METRIC_INPUT_PROGRESS))
            return subtask->metrics.items[i].real;
    return -1;
}

json_t *view_headway(const job_details *job, int64_t now)
{
    const checkpoint_view *checkpoints = &job->summary.checkpoints;
    uint64_t records = 0, rate = 0, sources = 0;
    bool is_bounded = true;
    double progress = 0;

    for (size_t v = 0; v < job->vertices.len; v++) {
        const vertex_view *vertex = &job->vertices.items[v];

        for (size_t i = 0; vertex->inputs.len == 0 && i < vertex->subtasks.len; i++) {
            const subtask_view *subtask = &vertex->subtasks.items[i];

            sources++;
            is_bounded &= progress_of(subtask) >= 0;
            progress += progress_of(subtask);
            if (subtask->operators.len > 0) {
                records += subtask->operators.items[0].records_out.total;
                rate += subtask->operators.items[0].records_out.per_second;
            }
        }
    }
    return JSON_OBJECT_OF(
        {"records", json_count(records)}, {"records-per-second", json_count(rate)},
        {"last-checkpoint", json_count(checkpoints->latest_id)},
        {"last-checkpoint-age",
         checkpoints->latest_id != 0 ? json_integer(now - checkpoints->latest_time) : json_null()},
        {"percent", is_bounded && sources > 0
                        ? json_count((uint64_t)(100 * progress / (double)sources))
                        : json_null()});
}
