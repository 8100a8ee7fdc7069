/* The calls of skink/client.h that an entry function makes, on top of an executor. */
#include <skink.h>
#include <utlist.h>

#include "graph/draft.h"
#include "graph/executor.h"

struct skink_job {
    skink_env *env;
    struct inbox *inbox;
    struct executor_job *running; /* NULL if it was refused, or the env only takes graphs */
    const struct job_end *end;    /* once a call has seen it */
    struct job_end own_end;
    bool was_cancelled;
    const char *error;
    struct skink_job *next; /* the one before */
};

static const struct executor_ops *ops_of(const skink_job *job)
{
    return job->env->call->executor->ops;
}

static int fail(skink_job *job, const struct error *error)
{
    if (!str_is(str_of(job->error), error->message))
        job->error = arena_str(&job->env->arena, str_of(error->message)).ptr;
    return 1;
}

/* ---- Listeners ---- */

void skink_raw_listen(skink_env *env, const skink_listener *theirs)
{
    skink_listener listener;
    struct draft draft;

    if (draft_begin_with(&draft, env, NULL, theirs, &listener, sizeof listener))
        buffer_append(&env->listeners, &listener, sizeof listener);
}

static void notify(skink_job *job, bool has_ended)
{
    const struct buffer *listeners = &job->env->listeners;

    for (size_t i = 0, count = BUFFER_COUNT(listeners, skink_listener); i < count; i++) {
        skink_listener listener = BUFFER_ITEMS(listeners, skink_listener)[i];
        void (*call)(skink_job *, void *) = has_ended ? listener.executed : listener.submitted;

        if (call != NULL)
            call(job, listener.arg);
    }
}

/* ---- Executing ---- */

static struct inbox *next_inbox(skink_env *env)
{
    if (env->inbox == NULL)
        env->inbox = inbox_new();
    return env->inbox;
}

skink_collector *skink_raw_collect(skink_node *input, const skink_opts *opts)
{
    skink_collector *collector;
    struct draft draft;
    uint64_t number;

    if (!draft_begin(&draft, input->env, input, opts))
        return NULL;
    if (opts->parallelism > 1)
        draft_refuse(&draft, "skink_collect cannot be parallel");
    if (input->env->call->executor != NULL && input->env->call->executor->is_detached)
        draft_refuse(&draft, "skink_collect needs a client that stays, and \"-d\" detaches it");
    draft.op.opts.parallelism = 1;
    collector = inbox_add(next_inbox(input->env), input->env, input->type, &number);
    DRAFT_SETTINGS(&draft, uint64_t, &number);
    draft_add(&draft, "collect", "collect");
    return collector;
}

static int hand_over(skink_job *job, const char *name, bool reports_end, struct error *error)
{
    const struct program_call *call = job->env->call;
    job_graph graph = {0};

    if (env_make_graph(job->env, name, &graph, error) != 0)
        return -1;
    if (call->executor == NULL)
        return call->execute(call->execute_arg, &graph, error);
    job->running = ops_of(job)->submit(call->executor, &graph, job->inbox, reports_end, error);
    return job->running != NULL ? 0 : -1;
}

static skink_job *submit(skink_env *env, const char *name, bool reports_end)
{
    skink_job *job = ARENA_NEW(&env->arena, skink_job, 1);
    struct error error;

    *job = (skink_job){env, next_inbox(env), .own_end.state = SKINK_JOB_FINISHED};
    env->inbox = NULL;
    LL_PREPEND(env->jobs, job);
    if (!env->failed && hand_over(job, name, reports_end, &error) != 0)
        env_refuse(env, NULL, &error);
    if (env->failed) {
        job->own_end = (struct job_end){SKINK_JOB_FAILED, .error = env->error};
        fail(job, &env->error);
    } else {
        env->executed++;
        env->operators.size = 0;
    }
    inbox_open(job->inbox);
    if (job->running == NULL) {
        inbox_close(job->inbox);
        job->end = &job->own_end;
    }
    notify(job, false);
    return job;
}

skink_job *skink_execute_async(skink_env *env, const char *job_name)
{
    return submit(env, job_name, false);
}

int skink_execute(skink_env *env, const char *job_name)
{
    skink_job *job = submit(env, job_name, true);

    if (job->running != NULL && !env->call->executor->is_detached && skink_job_wait(job) != 0)
        env_refuse(env, NULL, &job->end->error);
    return env->failed;
}

/* ---- The job client ---- */

skink_job *skink_last_job(const skink_env *env)
{
    return env->jobs;
}

const char *skink_job_id(const skink_job *job)
{
    return job->running != NULL ? job->running->id : "";
}

const char *skink_job_error(const skink_job *job)
{
    return job->error;
}

static const struct job_end *await_end(skink_job *job)
{
    if (job->end != NULL)
        return job->end;
    inbox_set_awaited(job->inbox, true);
    job->end = ops_of(job)->wait(job->running);
    if (job->end->state != SKINK_JOB_FINISHED)
        fail(job, &job->end->error);
    notify(job, true);
    return job->end;
}

int skink_job_wait(skink_job *job)
{
    return await_end(job)->state == SKINK_JOB_FINISHED ? 0 : fail(job, &job->end->error);
}

skink_job_state skink_job_status(skink_job *job)
{
    skink_job_state state;
    struct error error;

    if (job->running == NULL)
        return job->end->state;
    state = ops_of(job)->status(job->running, &error);
    if (state == SKINK_JOB_UNKNOWN)
        fail(job, &error);
    return state;
}

int skink_job_cancel(skink_job *job)
{
    struct error error;

    if (job->running == NULL)
        return 1;
    inbox_set_awaited(job->inbox, true);
    if (ops_of(job)->cancel(job->running, &error) != 0) {
        inbox_set_awaited(job->inbox, false);
        return fail(job, &error);
    }
    job->was_cancelled = true;
    await_end(job);
    return 0;
}

const char *skink_job_savepoint(skink_job *job, const char *folder)
{
    const char *kept = NULL;
    struct error error;
    char *location;

    if (job->running == NULL)
        return NULL;
    inbox_set_awaited(job->inbox, true);
    location = ops_of(job)->savepoint(job->running, folder, &error);
    inbox_set_awaited(job->inbox, false);
    if (location != NULL)
        kept = arena_str(&job->env->arena, str_of(location)).ptr;
    else
        fail(job, &error);
    free(location);
    return kept;
}

int64_t skink_job_runtime_ms(skink_job *job)
{
    return await_end(job)->runtime_ms;
}

const void *skink_raw_result(skink_job *job, const skink_metric_def *def)
{
    const metric_list *totals = await_end(job)->totals;
    metric *found = ARENA_NEW(&job->env->arena, metric, 1);

    *found = metric_of(def);
    for (size_t i = 0; totals != NULL && i < totals->len; i++)
        if (metric_is_same(&totals->items[i], found))
            *found = totals->items[i];
    found->real = metric_real(found);
    return found->is_real ? (const void *)&found->real : &found->integer;
}

/* ---- When the entry function has returned ---- */

/* A job whose records nobody reads any more is cancelled, as in Flink. */
static int settle(skink_job *job, bool has_failed, struct error *error)
{
    bool is_read_no_more = !inbox_is_complete(job->inbox);

    if (job->end != NULL)
        return 0;
    if (!is_read_no_more && ops_of(job)->can_be_left(job->running))
        return 0;
    if ((is_read_no_more || has_failed) && skink_job_cancel(job) == 0)
        return 0;
    if (skink_job_wait(job) == 0)
        return 0;
    *error = job->end->error;
    return -1;
}

int env_settle_jobs(skink_env *env, bool has_failed, struct error *error)
{
    int status = 0;

    /* What a listener points to may have been on the entry function's stack. */
    env->listeners.size = 0;
    for (skink_job *job = env->jobs; job != NULL; job = job->next)
        if (settle(job, has_failed, error) != 0)
            status = -1;
    return status;
}

const struct error *env_job_failure(const skink_env *env)
{
    for (const skink_job *job = env->jobs; job != NULL; job = job->next)
        if (job->end != NULL && job->end->state != SKINK_JOB_FINISHED && !job->was_cancelled)
            return &job->end->error;
    return NULL;
}

void env_release_jobs(skink_env *env)
{
    for (skink_job *job = env->jobs; job != NULL; job = job->next) {
        if (job->running != NULL)
            ops_of(job)->release(job->running);
        inbox_free(job->inbox);
    }
    inbox_free(env->inbox);
    buffer_free(&env->listeners);
}
