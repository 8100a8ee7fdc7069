#include "task/sampler.h"

enum { SAMPLE_INTERVAL_MS = 1000 };

struct sampler {
    struct task *tasks;
    size_t count;
    metric_list **latest; /* of each task; NULL before its first */
    struct timer *timer;
    bool is_quiet; /* it has reported that there are none, and none has come since */
};

/* All is sent each time, so that a new leader needs nothing sent again. */
void sampler_report(struct sampler *sampler)
{
    struct task_host *host = sampler->tasks->host;
    subtask_metrics *all = NEW_ARRAY(subtask_metrics, sampler->count);
    deployment_metrics report = {sampler->tasks->plan->id, {all, 0}};

    sampler->is_quiet = true;
    for (size_t i = 0; i < sampler->count; i++) {
        const struct task *task = &sampler->tasks[i];

        sampler->is_quiet &= sampler->latest[i] != NULL && sampler->latest[i]->len == 0;
        if (sampler->latest[i] != NULL)
            all[report.subtasks.len++] =
                (subtask_metrics){(uint32_t)(task->vertex - host->graph->vertices.items),
                                  task->subtask, *sampler->latest[i]};
    }
    if (host->measured != NULL && report.subtasks.len > 0)
        host->measured(host, &report);
    free(all);
}

static void ask_tasks(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->count; i++)
        mailbox_put(&sampler->tasks[i].mailbox, (struct mail){.sample = true});
    timer_start(sampler->timer, SAMPLE_INTERVAL_MS);
}

/* It does not wait for answers, since a task may be stuck in the job's code. */
static void on_timer(void *arg)
{
    struct sampler *sampler = arg;

    if (!sampler->is_quiet)
        sampler_report(sampler);
    ask_tasks(sampler);
}

void sampler_take(struct sampler *sampler, struct task_news *news)
{
    metric_list **latest = &sampler->latest[news->task - sampler->tasks];

    free(*latest);
    *latest = news->metrics;
    news->metrics = NULL;
    sampler->is_quiet &= (*latest)->len == 0;
}

struct sampler *sampler_new(struct task *tasks, size_t count)
{
    struct sampler *sampler = NEW(struct sampler);

    *sampler = (struct sampler){tasks, count, NEW_ARRAY(metric_list *, count),
                                .timer = timer_new(tasks->host->loop, on_timer, sampler)};
    ask_tasks(sampler);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (sampler == NULL)
        return;
    for (size_t i = 0; i < sampler->count; i++)
        free(sampler->latest[i]);
    timer_free(sampler->timer);
    free(sampler->latest);
    free(sampler);
}
