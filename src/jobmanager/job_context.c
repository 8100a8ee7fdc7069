#include "jobmanager/job_context.h"

/* The failures that are kept have to fit in the job's stored result. */
enum { FAILURE_TEXT_MAX = 8192 };

static skink_str shortened(skink_str text)
{
    return (skink_str){text.ptr, text.len < FAILURE_TEXT_MAX ? text.len : FAILURE_TEXT_MAX};
}

void job_context_add_failure(struct job_context *context, const task_failure *failure,
                             const char *taskmanager)
{
    failure_view view = {loop_wall_ms(context->seams->loop), shortened(failure->message),
                         shortened(failure->detail), str_of(taskmanager)};

    log_warn("job %s: " STR_FORMAT, context->id, STR_ARG(view.message));
    free(context->failures[JOB_FAILURES_KEPT - 1]);
    for (size_t i = JOB_FAILURES_KEPT - 1; i > 0; i--)
        context->failures[i] = context->failures[i - 1];
    context->failures[0] = RECORD_CLONE(failure_view, &view);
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
        context, &(task_failure){RETRY_NEVER, str_of(error->message), str_of(error->hint)}, NULL);
    job_context_doom(context, "trying again cannot help");
}

void job_context_release(struct job_context *context)
{
    operations_release(&context->operations);
    job_spec_release(context->rescaled);
    for (size_t i = 0; i < JOB_FAILURES_KEPT; i++)
        free(context->failures[i]);
}
