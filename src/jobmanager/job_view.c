/* A job as clients see it, and as its result keeps it. */
#include "jobmanager/job.h"
#include "jobmanager/job_metrics.h"

/* What does not fit in this is left out of a result: see encode_to_fit. */
#define STORED_DETAILS_MAX (HA_RECORD_BYTES_MAX / 2)

const char *job_state_name(enum job_state state)
{
    static const char *const names[] = {"CREATED",   "RUNNING", "RESTARTING", "RECONCILING",
                                        "SUSPENDED", "FAILING", "CANCELLING", "FAILED",
                                        "CANCELED",  "FINISHED"};

    CHECK(state < COUNT_OF(names));
    return names[state];
}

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

static task_counts sum_tasks(vertex_views vertices)
{
    task_counts sum = {0};

    for (size_t v = 0; v < vertices.len; v++) {
        const task_counts *tasks = &vertices.items[v].tasks;

        sum.total += tasks->total;
        sum.scheduled += tasks->scheduled;
        sum.deploying += tasks->deploying;
        sum.running += tasks->running;
        sum.finished += tasks->finished;
        sum.canceling += tasks->canceling;
        sum.canceled += tasks->canceled;
        sum.failed += tasks->failed;
        sum.reconciling += tasks->reconciling;
    }
    return sum;
}

static failure_views list_failures(const struct job_context *context, struct arena *arena)
{
    failure_view *failures = ARENA_NEW(arena, failure_view, JOB_FAILURES_KEPT);
    size_t count = 0;

    for (; count < JOB_FAILURES_KEPT && context->failures[count] != NULL; count++)
        failures[count] = *context->failures[count];
    return (failure_views){failures, count};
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

/* Both borrow from the job. */
static job_details details_of_living(const struct job *job, struct arena *arena)
{
    job_details details = {.summary = {.name = job->record->name,
                                       .start_time = job->record->submitted_ms,
                                       .modified_time = job->modified_time},
                           .failures = list_failures(&job->context, arena)};

    if (job->master != NULL)
        jobmaster_describe(job->master, arena, &details);
    else
        describe_unread(job, &details.summary);
    if (job->context.doomed)
        details.summary.note = job->context.failures[0]->message;
    details.summary.tasks = sum_tasks(details.vertices);
    return details;
}

static job_details details_of_ended(const ha_job_result *result, struct arena *arena)
{
    job_details details;
    struct error error;

    if (record_decode(skink_type_of(job_details), result->details, arena, &details, &error) != 0)
        details = (job_details){0};
    details.summary.name = result->job.name;
    details.summary.note = result->failure;
    details.summary.start_time = result->job.submitted_ms;
    details.summary.end_time = details.summary.modified_time = result->ended_ms;
    return details;
}

static job_details borrow_details(const struct job *job, struct arena *arena)
{
    job_details details = job->result != NULL && job->master == NULL
                              ? details_of_ended(job->result, arena)
                              : details_of_living(job, arena);

    details.summary.id = str_of(job->id);
    details.summary.state = job_state_of(job);
    details.dropped_state = (job->result != NULL ? &job->result->job : job->record)->origin.dropped;
    if (job->phase != PHASE_ENDED)
        details.summary.end_time = 0;
    return details;
}

static void keep_text(struct arena *arena, skink_str *text)
{
    *text = arena_str(arena, *text);
}

static void keep_summary(struct arena *arena, job_summary *summary)
{
    keep_text(arena, &summary->id);
    keep_text(arena, &summary->name);
    keep_text(arena, &summary->note);
    keep_text(arena, &summary->checkpoints.latest_path);
    keep_text(arena, &summary->checkpoints.failure);
}

job_summary job_summarize(const struct job *job, struct arena *arena)
{
    job_summary summary = borrow_details(job, arena).summary;

    keep_summary(arena, &summary);
    return summary;
}

job_details job_describe(const struct job *job, struct arena *arena)
{
    job_details details = borrow_details(job, arena);

    /* The lists are in the arena already, and so ours to change. */
    keep_summary(arena, &details.summary);
    keep_text(arena, &details.dropped_state);
    for (size_t i = 0; i < details.vertices.len; i++)
        keep_text(arena, (skink_str *)&details.vertices.items[i].name);
    for (size_t i = 0; i < details.failures.len; i++) {
        failure_view *failure = (failure_view *)&details.failures.items[i];

        keep_text(arena, &failure->message);
        keep_text(arena, &failure->detail);
        keep_text(arena, &failure->taskmanager);
    }
    return details;
}

static void end_tasks(job_details *details, enum job_state end)
{
    for (size_t v = 0; v < details->vertices.len; v++) {
        task_counts *tasks = (task_counts *)&details->vertices.items[v].tasks;
        uint32_t total = tasks->total;

        *tasks = (task_counts){.total = total,
                               .finished = end == JOB_FINISHED ? total : 0,
                               .canceled = end == JOB_CANCELED ? total : 0,
                               .failed = end == JOB_FAILED ? total : 0};
    }
    details->summary.tasks = sum_tasks(details->vertices);
    details->summary.checkpoints.in_progress = 0;
}

static bool encode_fits(const job_details *details, struct buffer *encoded)
{
    encoded->size = 0;
    record_encode(skink_type_of(job_details), details, encoded);
    return encoded->size <= STORED_DETAILS_MAX;
}

/* The subtasks' metrics go first, then the vertices, and last the totals. */
static void encode_to_fit(job_details *details, struct buffer *encoded)
{
    if (encode_fits(details, encoded))
        return;
    for (size_t v = 0; v < details->vertices.len; v++)
        ((vertex_view *)&details->vertices.items[v])->subtasks.len = 0;
    if (encode_fits(details, encoded))
        return;
    details->vertices.len = 0;
    if (encode_fits(details, encoded))
        return;
    log_warn("job \"" STR_FORMAT "\" has too many accumulators to keep",
             STR_ARG(details->summary.name));
    details->totals.len = 0;
    encode_fits(details, encoded);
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

    end_tasks(&details, job->end);
    details.totals = job_metrics_total(details.vertices, &arena);
    encode_to_fit(&details, &encoded);
    result.details = buffer_bytes(&encoded);
    kept = RECORD_CLONE(ha_job_result, &result);
    buffer_free(&encoded);
    arena_free(&arena);
    return kept;
}
