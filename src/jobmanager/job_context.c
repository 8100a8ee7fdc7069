#include "jobmanager/job_context.h"

#include "record/envelope.h"

/* The failures that are kept have to fit in the job's stored result. */
enum { FAILURE_TEXT_MAX = 8192 };

/* It is stored: it may grow at its end, and must not change otherwise. */
SKINK_RECORD(job_history, (uint64_t, restarts), (failure_views, failures));

static const struct envelope_format history_format = {"SKJH", 1, "job's history",
                                                      skink_type_of(job_history)};

static skink_str shortened(skink_str text)
{
    return (skink_str){text.ptr, text.len < FAILURE_TEXT_MAX ? text.len : FAILURE_TEXT_MAX};
}

/* A failure in an operator begins with its label, which is all that a crash can tell. */
static void name_culprit(const job_graph *graph, failure_view *view, struct arena *arena)
{
    const char *message = arena_str(arena, view->message).ptr;

    for (uint32_t v = 0; v < graph->vertices.len; v++) {
        const graph_vertex *vertex = &graph->vertices.items[v];

        for (size_t i = 0; i < vertex->operators.len; i++) {
            skink_str name = vertex->operators.items[i].name;
            skink_str start = arena_printf(arena, OPERATOR_LABEL_START, name.ptr);
            unsigned long number = strncmp(message, start.ptr, start.len) == 0
                                       ? strtoul(message + start.len, NULL, 10)
                                       : 0;

            if (number == 0 || number > vertex->parallelism)
                continue;
            view->operator_name = name;
            view->task =
                arena_printf(arena, "%s (%lu/%u)", vertex->name.ptr, number, vertex->parallelism);
            view->vertex = v;
            view->subtask = (uint32_t)number - 1;
            return;
        }
    }
}

void job_context_add_failure(struct job_context *context, const task_failure *failure,
                             const char *taskmanager, uint64_t taskmanager_id)
{
    struct arena arena = {0};
    failure_view view = {loop_wall_ms(context->seams->loop), shortened(failure->message),
                         shortened(failure->detail), str_of(taskmanager),
                         .taskmanager_id = taskmanager_id};

    name_culprit(context->spec->graph, &view, &arena);
    log_warn("job %s: " STR_FORMAT, context->id, STR_ARG(view.message));
    free(context->failures[JOB_FAILURES_KEPT - 1]);
    for (size_t i = JOB_FAILURES_KEPT - 1; i > 0; i--)
        context->failures[i] = context->failures[i - 1];
    context->failures[0] = RECORD_CLONE(failure_view, &view);
    arena_free(&arena);
    context->failure_count++;
    wakeup_ring(context->wakeup);
}

void job_context_doom(struct job_context *context, const char *reason)
{
    log_warn("job %s: giving up, since %s", context->id, reason);
    context->closed = context->doomed = true;
    wakeup_ring(context->wakeup);
}

void job_context_fail(struct job_context *context, const struct error *error)
{
    if (context->closed)
        return;
    job_context_add_failure(
        context, &(task_failure){RETRY_NEVER, str_of(error->message), str_of(error->hint)}, NULL,
        0);
    job_context_doom(context, "trying again cannot help");
}

failure_views job_context_failures(const struct job_context *context, struct arena *arena)
{
    failure_view *failures = ARENA_NEW(arena, failure_view, JOB_FAILURES_KEPT);
    size_t count = 0;

    for (; count < JOB_FAILURES_KEPT && context->failures[count] != NULL; count++)
        failures[count] = *context->failures[count];
    return (failure_views){failures, count};
}

void job_context_seal_history(const struct job_context *context, struct buffer *out)
{
    struct arena arena = {0};

    envelope_seal(&history_format,
                  &(job_history){context->restarts, job_context_failures(context, &arena)}, out);
    arena_free(&arena);
}

void job_context_take_history(struct job_context *context, skink_bytes sealed)
{
    job_history *history = envelope_open(&history_format, sealed, &(struct error){0});

    if (history == NULL)
        return;
    context->restarts = history->restarts;
    for (size_t i = 0; i < history->failures.len && i < JOB_FAILURES_KEPT; i++)
        context->failures[i] = RECORD_CLONE(failure_view, &history->failures.items[i]);
    free(history);
}

void job_context_release(struct job_context *context)
{
    operations_release(&context->operations);
    job_spec_release(context->rescaled);
    checkpoint_stats_release(&context->checkpoint_stats);
    for (size_t i = 0; i < JOB_FAILURES_KEPT; i++)
        free(context->failures[i]);
}
