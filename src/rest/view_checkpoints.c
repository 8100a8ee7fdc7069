/* The routes that describe a job's checkpoints. None is unaligned, so none persists records. */
#include "config/config.h"
#include "rest/plan.h"
#include "rest/routes.h"
#include "rest/statistics.h"

static const char *const status_names[] = {"IN_PROGRESS", "COMPLETED", "FAILED"};

/* The members that a checkpoint shares with its part for one vertex. */
static json_t *figures_of(const checkpoint_entry *entry)
{
    int64_t end = entry->status == SNAPSHOT_FAILED ? entry->end_time : entry->ack_time;

    return JSON_OBJECT_OF(
        {"id", json_count(entry->id)},
        {"status", json_string(status_names[entry->status % COUNT_OF(status_names)])},
        {"latest_ack_timestamp", json_time(entry->ack_time)},
        {"checkpointed_size", json_count(entry->written_bytes)},
        {"state_size", json_count(entry->state_bytes)},
        {"end_to_end_duration", json_integer(end != 0 ? end - entry->trigger_time : -1)},
        {"alignment_buffered", json_integer(0)},
        {"processed_data", json_count(entry->aligned_bytes)}, {"persisted_data", json_integer(0)},
        {"num_subtasks", json_count(entry->task_count)},
        {"num_acknowledged_subtasks", json_count(entry->acknowledged)});
}

/* Takes NULL. */
static json_t *describe_entry(const checkpoint_entry *entry)
{
    static const char *const types[] = {"CHECKPOINT", "SAVEPOINT", "SYNC_SAVEPOINT"};
    json_t *object;

    if (entry == NULL)
        return json_null();
    object = JSON_EXTEND(
        figures_of(entry), {"is_savepoint", json_boolean(entry->purpose != FOR_CHECKPOINT)},
        {"savepointFormat",
         entry->purpose != FOR_CHECKPOINT ? json_string("CANONICAL") : json_null()},
        {"trigger_timestamp", json_integer(entry->trigger_time)},
        {"checkpoint_type", json_string(types[entry->purpose % COUNT_OF(types)])},
        {"tasks", json_object()});
    if (entry->status == SNAPSHOT_COMPLETED)
        return JSON_EXTEND(object, {"className", json_string("completed")},
                           {"external_path", json_location(entry->outcome)},
                           {"discarded", json_boolean(entry->discarded)});
    if (entry->status == SNAPSHOT_FAILED)
        return JSON_EXTEND(object, {"className", json_string("failed")},
                           {"failure_timestamp", json_integer(entry->end_time)},
                           {"failure_message", json_text(entry->outcome)});
    return JSON_EXTEND(object, {"className", json_string("in_progress")});
}

static const checkpoint_entry *latest_of(checkpoint_entries entries, enum snapshot_status status,
                                         bool is_savepoint)
{
    for (const checkpoint_entry *at = entries.items; at < entries.items + entries.len; at++)
        if (at->status == status &&
            (status == SNAPSHOT_FAILED || (at->purpose != FOR_CHECKPOINT) == is_savepoint))
            return at;
    return NULL;
}

/* Of one that an earlier leader completed, only the pointer is known. */
static json_t *latest_completed(const job_details *job)
{
    const checkpoint_view *view = &job->summary.checkpoints;
    const checkpoint_entry *entry = latest_of(job->history.entries, SNAPSHOT_COMPLETED, false);

    if (entry != NULL || view->latest_id == 0)
        return describe_entry(entry);
    return describe_entry(&(checkpoint_entry){view->latest_id, FOR_CHECKPOINT, SNAPSHOT_COMPLETED,
                                              view->latest_time, view->latest_time,
                                              .outcome = view->latest_path});
}

static json_t *describe_restore(const restore_view *restored)
{
    if (restored->time == 0)
        return json_null();
    return JSON_OBJECT_OF({"id", json_count(restored->id)},
                          {"restore_timestamp", json_integer(restored->time)},
                          {"is_savepoint", json_boolean(restored->is_savepoint)},
                          {"external_path", json_location(restored->path)});
}

/* Of one member in an array of structs. */
static json_t *statistics_at(const void *items, size_t count, size_t stride, size_t offset)
{
    int64_t *values = NEW_ARRAY(int64_t, count + 1);
    json_t *statistics;

    for (size_t i = 0; i < count; i++)
        memcpy(&values[i], (const char *)items + i * stride + offset, sizeof *values);
    statistics = statistics_with_tail(values, count);
    free(values);
    return statistics;
}

#define STATISTICS_OF(type, items, count, member) \
    statistics_at(items, count, sizeof(type), offsetof(type, member))

static json_t *zero_statistics(void)
{
    return statistics_with_tail(&(int64_t){0}, 1);
}

static json_t *summary_of(checkpoint_samples all)
{
#define OF(member) STATISTICS_OF(checkpoint_sample, all.items, all.len, member)
    return JSON_OBJECT_OF(
        {"checkpointed_size", OF(written_bytes)}, {"state_size", OF(state_bytes)},
        {"end_to_end_duration", OF(duration_ms)}, {"alignment_buffered", zero_statistics()},
        {"processed_data", OF(aligned_bytes)}, {"persisted_data", zero_statistics()});
#undef OF
}

json_t *view_checkpoints(const job_details *job, int64_t now)
{
    const checkpoint_view *view = &job->summary.checkpoints;
    const checkpoint_entries entries = job->history.entries;
    json_t *history = json_array();
    json_t *counts = JSON_OBJECT_OF(
        {"restored", json_count(view->restored)},
        {"total", json_count(view->in_progress + view->completed + view->failed)},
        {"in_progress", json_count(view->in_progress)}, {"completed", json_count(view->completed)},
        {"failed", json_count(view->failed)});
    json_t *latest =
        JSON_OBJECT_OF({"completed", latest_completed(job)},
                       {"savepoint", describe_entry(latest_of(entries, SNAPSHOT_COMPLETED, true))},
                       {"failed", describe_entry(latest_of(entries, SNAPSHOT_FAILED, false))},
                       {"restored", describe_restore(&job->history.restored)});

    (void)now;
    for (size_t i = 0; i < entries.len && i < CHECKPOINT_HISTORY_SHOWN; i++)
        json_array_append_new(history, describe_entry(&entries.items[i]));
    return JSON_OBJECT_OF({"counts", counts}, {"summary", summary_of(job->history.samples)},
                          {"latest", latest}, {"history", history});
}

/* ---- Details ---- */

static const checkpoint_entry *find_entry(const struct request *request, struct error *error)
{
    const checkpoint_entries entries = request->job->history.entries;

    for (size_t i = 0; i < entries.len; i++)
        if (entries.items[i].id == request->numbers[0])
            return &entries.items[i];
    error_set(error, ERROR_NOT_FOUND,
              "checkpoint %" PRIu64 " is not among the latest %d that this leader took of job %s",
              request->numbers[0], CHECKPOINT_HISTORY_SHOWN, request->job_id);
    return NULL;
}

static int64_t duration_of(const snapshot_figures *subtask)
{
    return subtask->start_delay_ms + subtask->alignment_ms + subtask->sync_ms + subtask->async_ms;
}

/* The checkpoint as if each vertex were the whole job, with no subtasks. */
static checkpoint_entry *split_by_vertex(struct request *request, const checkpoint_entry *entry)
{
    const vertex_views vertices = request->job->vertices;
    checkpoint_entry *parts = ARENA_NEW(&request->arena, checkpoint_entry, vertices.len);

    for (size_t v = 0; v < vertices.len; v++)
        parts[v] = (checkpoint_entry){
            entry->id, .status = entry->status, .trigger_time = entry->trigger_time,
            .end_time = entry->end_time, .task_count = vertices.items[v].parallelism};
    for (size_t i = 0; i < entry->subtasks.len; i++) {
        const snapshot_figures *subtask = &entry->subtasks.items[i];
        checkpoint_entry *part;

        if (subtask->vertex >= vertices.len)
            continue;
        part = &parts[subtask->vertex];
        if (entry->trigger_time + duration_of(subtask) > part->ack_time)
            part->ack_time = entry->trigger_time + duration_of(subtask);
        part->state_bytes += subtask->state_bytes;
        part->written_bytes += subtask->written_bytes;
        part->aligned_bytes += subtask->aligned_bytes;
        part->acknowledged++;
        if (entry->status == SNAPSHOT_COMPLETED) /* perhaps before a rescaling */
            part->task_count = part->acknowledged;
    }
    return parts;
}

json_t *view_checkpoint(struct request *request, struct error *error)
{
    const checkpoint_entry *entry = find_entry(request, error), *parts;
    json_t *tasks;

    if (entry == NULL)
        return NULL;
    parts = split_by_vertex(request, entry);
    tasks = json_object();
    for (size_t v = 0; v < request->job->vertices.len; v++) {
        char id[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(v, id);
        json_object_set_new(tasks, id, figures_of(&parts[v]));
    }
    return JSON_EXTEND(describe_entry(entry), {"tasks", tasks});
}

struct answer {
    snapshot_figures figures;
    int64_t duration_ms;
};

static json_t *describe_answer(const struct answer *answer, int64_t trigger_time)
{
    const snapshot_figures *of = &answer->figures;

    return JSON_OBJECT_OF(
        {"className", json_string("completed")}, {"status", json_string("completed")},
        {"index", json_count(of->subtask)},
        {"ack_timestamp", json_integer(trigger_time + answer->duration_ms)},
        {"end_to_end_duration", json_integer(answer->duration_ms)},
        {"checkpointed_size", json_count(of->written_bytes)},
        {"state_size", json_count(of->state_bytes)},
        {"checkpoint", JSON_OBJECT_OF({"sync", json_integer(of->sync_ms)},
                                      {"async", json_integer(of->async_ms)})},
        {"alignment",
         JSON_OBJECT_OF({"buffered", json_integer(0)}, {"processed", json_count(of->aligned_bytes)},
                        {"persisted", json_integer(0)},
                        {"duration", json_integer(of->alignment_ms)})},
        {"start_delay", json_integer(of->start_delay_ms)}, {"unaligned_checkpoint", json_false()},
        {"aborted", json_false()});
}

static json_t *summarize_answers(const struct answer *answers, size_t count)
{
#define OF(member) STATISTICS_OF(struct answer, answers, count, member)
    return JSON_OBJECT_OF(
        {"checkpointed_size", OF(figures.written_bytes)}, {"state_size", OF(figures.state_bytes)},
        {"end_to_end_duration", OF(duration_ms)},
        {"checkpoint_duration",
         JSON_OBJECT_OF({"sync", OF(figures.sync_ms)}, {"async", OF(figures.async_ms)})},
        {"alignment",
         JSON_OBJECT_OF({"buffered", zero_statistics()}, {"processed", OF(figures.aligned_bytes)},
                        {"persisted", zero_statistics()}, {"duration", OF(figures.alignment_ms)})},
        {"start_delay", OF(figures.start_delay_ms)});
#undef OF
}

json_t *view_checkpoint_subtasks(struct request *request, const vertex_view *vertex,
                                 struct error *error)
{
    size_t index = (size_t)(vertex - request->job->vertices.items), count = 0;
    const checkpoint_entry *entry = find_entry(request, error), *part;
    struct answer *answers;
    json_t *subtasks;

    if (entry == NULL)
        return NULL;
    part = &split_by_vertex(request, entry)[index];
    answers = ARENA_NEW(&request->arena, struct answer, part->acknowledged);
    subtasks = json_array();
    for (size_t i = 0; i < part->task_count; i++)
        json_array_append_new(subtasks, JSON_OBJECT_OF({"className", json_string("pending")},
                                                       {"status", json_string("pending_or_failed")},
                                                       {"index", json_count(i)}));
    for (size_t i = 0; i < entry->subtasks.len; i++) {
        const snapshot_figures *figures = &entry->subtasks.items[i];

        if (figures->vertex != index)
            continue;
        answers[count] = (struct answer){*figures, duration_of(figures)};
        json_array_set_new(subtasks, figures->subtask,
                           describe_answer(&answers[count++], entry->trigger_time));
    }
    return JSON_EXTEND(figures_of(part), {"summary", summarize_answers(answers, count)},
                       {"subtasks", subtasks});
}
