/* A job as clients see it, and as its result keeps it. */
#include "base/limits.h"
#include "jobmanager/job.h"
#include "jobmanager/job_metrics.h"

/* What does not fit in this is left out of a result: see encode_to_fit. */
#define STORED_DETAILS_MAX   (LIMIT_HA_RECORD_BYTES / 2)
#define STORED_DETAILS_USUAL (32 * KIB) /* since each takeover reads all results */

enum job_state job_state_of(const struct job *job)
{
    if (job->phase == PHASE_SET_ASIDE)
        return JOB_SUSPENDED;
    if (job->phase < PHASE_ACTIVE)
        return JOB_RECONCILING;
    if (job->phase == PHASE_ACTIVE)
        return job->context.doomed ? JOB_FAILING : jobmaster_state(job->master);
    if (job->phase == PHASE_ENDED)
        return job->end;
    if (job->end == JOB_FINISHED)
        return JOB_RUNNING;
    return job->end == JOB_FAILED ? JOB_FAILING : JOB_CANCELLING;
}

static void describe_unread(const struct job *job, job_summary *summary)
{
    ha_checkpoints stored =
        job->progress != NULL ? job->progress->checkpoints : (ha_checkpoints){0};

    summary->note = str_of(job->set_aside_for);
    if (stored.len == 0)
        return;
    summary->checkpoints.latest_id = stored.items[stored.len - 1].id;
    summary->checkpoints.latest_path = stored.items[stored.len - 1].path;
    summary->checkpoints.latest_time = stored.items[stored.len - 1].completed_ms;
}

static void list_setting(void *settings, const char *key, const char *value)
{
    BUFFER_PUSH(settings, graph_setting, str_of(key), str_of(value));
}

static graph_settings list_settings(const struct config *config, struct arena *arena)
{
    struct buffer all = {0};
    graph_settings settings;

    config_visit_job_options(config, list_setting, &all);
    settings =
        (graph_settings){arena_copy(arena, all.data, all.size), BUFFER_COUNT(&all, graph_setting)};
    buffer_free(&all);
    return settings;
}

/* These borrow from the job. This one has little but the summary, which is much cheaper. */
static job_details outline_of_living(const struct job *job, struct arena *arena)
{
    job_details details = {.summary = {.name = job->record->name,
                                       .start_time = job->record->submitted_ms,
                                       .modified_time = job->modified_time}};

    if (job->master != NULL)
        jobmaster_describe(job->master, arena, &details);
    else
        describe_unread(job, &details.summary);
    if (job->context.doomed)
        details.summary.note = job->context.failures[0]->message;
    return details;
}

static job_details details_of_living(const struct job *job, struct arena *arena)
{
    const struct job_context *context = &job->context;
    job_details details = outline_of_living(job, arena);

    details.failures = job_context_failures(context, arena);

    details.state_times = (time_list){job->state_times, JOB_STATE_COUNT};
    details.history = checkpoint_stats_view(&context->checkpoint_stats);
    if (job->master != NULL) {
        details.vertices = jobmaster_vertices(job->master, arena);
        details.batch_mode = context->spec->graph->batch_mode;
        details.settings = list_settings(context->spec->config, arena);
    }
    return details;
}

static bool is_archived(const struct job *job)
{
    return job->result != NULL && job->master == NULL;
}

/* Adds what changes after a result is stored, or is known even if its details cannot be read. */
static job_summary complete_summary(const struct job *job, job_summary summary, struct arena *arena)
{
    if (is_archived(job)) {
        summary.name = job->result->job.name;
        summary.note = job->result->failure;
        summary.start_time = job->result->job.submitted_ms;
        summary.modified_time = job->result->ended_ms;
    }
    summary.id = str_of(job->id);
    summary.state = job_state_of(job);
    summary.end_time = job->phase == PHASE_ENDED ? job->result->ended_ms : 0;
    record_keep(skink_type_of(job_summary), &summary, arena);
    return summary;
}

/* A result holds the summary and then all the details, so that a list of jobs reads little. */
static job_details read_result(const ha_job_result *result, bool whole, struct arena *arena)
{
    skink_bytes rest = result->details;
    job_details details = {0};
    struct error error;

    if (record_decode_many(skink_type_of(job_summary), &rest, arena, &details.summary, 1, &error) !=
            0 ||
        (whole && record_decode(skink_type_of(job_details), rest, arena, &details, &error) != 0))
        return (job_details){0};
    return details;
}

job_summary job_summarize(const struct job *job, struct arena *arena)
{
    job_details details =
        is_archived(job) ? read_result(job->result, false, arena) : outline_of_living(job, arena);

    return complete_summary(job, details.summary, arena);
}

job_details job_describe(const struct job *job, struct arena *arena)
{
    job_details details =
        is_archived(job) ? read_result(job->result, true, arena) : details_of_living(job, arena);

    details.dropped_state = (job->result != NULL ? &job->result->job : job->record)->origin.dropped;
    if (is_archived(job))
        record_keep(skink_type_of(job_details), &details, arena);
    else
        record_keep(skink_type_of(failure_views), &details.failures, arena);
    details.summary = complete_summary(job, details.summary, arena);
    return details;
}

/* ---- The result ---- */

/* It is stored before the tasks stop, and so tells what is about to be. */
static void end_tasks(job_details *details, enum job_state end, int64_t now)
{
    const failure_view *cause =
        end == JOB_FAILED && details->failures.len > 0 ? details->failures.items : NULL;

    details->summary.tasks = (task_counts){0};
    for (size_t v = 0; v < details->vertices.len; v++) {
        vertex_view *vertex = (vertex_view *)&details->vertices.items[v];

        vertex->tasks = (task_counts){0};
        for (size_t i = 0; i < vertex->subtasks.len; i++) {
            attempt_view *attempt = (attempt_view *)&vertex->subtasks.items[i].attempt;

            if (cause != NULL &&
                (cause->task.len == 0 || (cause->vertex == v && cause->subtask == i)))
                attempt->state = TASK_STATE_FAILED;
            else if (attempt->state != TASK_STATE_FINISHED)
                attempt->state = end == JOB_FINISHED ? TASK_STATE_FINISHED : TASK_STATE_CANCELED;
            if (attempt->times.ended == 0)
                attempt->times.ended = now;
            task_counts_add(&vertex->tasks, attempt->state);
            task_counts_add(&details->summary.tasks, attempt->state);
        }
    }
    details->summary.checkpoints.in_progress = 0;
}

/* A copy, without one that is under way. Those that the result does not keep are about to go. */
static checkpoint_entries end_history(checkpoint_entries entries, ha_checkpoints kept,
                                      struct arena *arena)
{
    checkpoint_entry *ended = ARENA_NEW(arena, checkpoint_entry, entries.len);
    size_t count = 0;

    for (size_t i = 0; i < entries.len; i++) {
        checkpoint_entry entry = entries.items[i];

        entry.discarded = entry.purpose == FOR_CHECKPOINT;
        for (size_t k = 0; k < kept.len; k++)
            entry.discarded &= kept.items[k].id != entry.id;
        if (entry.status != SNAPSHOT_IN_PROGRESS)
            ended[count++] = entry;
    }
    return (checkpoint_entries){ended, count};
}

static bool encode_fits(const job_details *details, size_t limit, struct buffer *encoded)
{
    encoded->size = 0;
    record_encode(skink_type_of(job_summary), &details->summary, encoded);
    record_encode(skink_type_of(job_details), details, encoded);
    return encoded->size <= limit;
}

/* The subtasks' parts in checkpoints go first, then the subtasks, the vertices and the totals. */
static void encode_to_fit(job_details *details, struct buffer *encoded)
{
    checkpoint_entries *entries = &details->history.entries;

    if (encode_fits(details, STORED_DETAILS_USUAL, encoded))
        return;
    for (size_t i = 0; i < entries->len; i++)
        ((checkpoint_entry *)&entries->items[i])->subtasks.len = 0;
    if (encode_fits(details, STORED_DETAILS_MAX, encoded))
        return;
    for (size_t v = 0; v < details->vertices.len; v++)
        ((vertex_view *)&details->vertices.items[v])->subtasks.len = 0;
    if (encode_fits(details, STORED_DETAILS_MAX, encoded))
        return;
    details->vertices.len = 0;
    if (encode_fits(details, STORED_DETAILS_MAX, encoded))
        return;
    log_warn("job \"" STR_FORMAT "\" has too many accumulators to keep",
             STR_ARG(details->summary.name));
    details->totals.len = 0;
    encode_fits(details, STORED_DETAILS_MAX, encoded);
}

static void encode_details(job_details *details, const ha_job_result *result, struct arena *arena,
                           struct buffer *encoded)
{
    int64_t *state_times =
        arena_copy(arena, details->state_times.items, JOB_STATE_COUNT * sizeof(int64_t));

    state_times[result->state] = result->ended_ms;
    details->state_times.items = state_times;
    details->history.entries = end_history(details->history.entries, result->checkpoints, arena);
    end_tasks(details, result->state, result->ended_ms);
    details->totals = job_metrics_total(details->vertices, arena);
    encode_to_fit(details, encoded);
}

ha_job_result *job_make_result(const struct job *job)
{
    struct arena arena = {0};
    struct buffer encoded = {0};
    job_details details = details_of_living(job, &arena);
    ha_job_result *kept, result = {.job = *job->record,
                                   .state = job->end,
                                   .ended_ms = loop_wall_ms(job->errands.loop)};

    if (job->end == JOB_FAILED)
        result.failure = details.summary.note;
    /* Nothing is deleted of a job that could not be read. */
    if (job->master == NULL)
        result.job.checkpoint_folder = (skink_str){0};
    else
        jobmaster_settle(job->master, &result);

    encode_details(&details, &result, &arena, &encoded);
    result.details = buffer_bytes(&encoded);
    kept = RECORD_CLONE(ha_job_result, &result);
    buffer_free(&encoded);
    arena_free(&arena);
    return kept;
}
