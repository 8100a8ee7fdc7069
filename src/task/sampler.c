#include "task/sampler.h"

#include "base/clock.h"

enum { SAMPLE_INTERVAL_MS = 1000, RATE_SPAN_LEAST_MS = 100, MS_PER_SECOND = 1000 };

struct sampled {
    subtask_metrics *latest; /* NULL before the first */
    bool is_awaited;
    uint64_t presumed_idle_ms; /* that has been added to it */
    int64_t start_delay_ns, alignment_ns;
};

struct sampler {
    struct task *tasks;
    size_t count;
    struct sampled *sampled;
    size_t awaited;
    struct timer *timer;

    int64_t trigger_ns;
    snapshot_figures *snapshots;
};

/* ---- Rates ---- */

/* What was presumed of a sleeping task may be a little more than it then reports. */
static uint64_t rise(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

/* Over too short a span, the rate stays. With no sample before, it is 0. */
static void set_rate(flow *now, const flow *before, uint64_t span_ms)
{
    now->per_second =
        span_ms < RATE_SPAN_LEAST_MS
            ? before->per_second
            : (rise(now->total, before->total) * MS_PER_SECOND + span_ms / 2) / span_ms;
}

static uint64_t age_ms(const task_figures *figures)
{
    return figures->busy_ms.total + figures->idle_ms.total + figures->back_pressured_ms.total;
}

static void set_rates(subtask_metrics *now, const subtask_metrics *before, uint64_t span_ms)
{
    static const size_t flows[] = {
        offsetof(task_figures, records_in),       offsetof(task_figures, records_out),
        offsetof(task_figures, bytes_in),         offsetof(task_figures, remote_bytes_in),
        offsetof(task_figures, bytes_out),        offsetof(task_figures, parcels_out),
        offsetof(task_figures, busy_ms),          offsetof(task_figures, idle_ms),
        offsetof(task_figures, back_pressured_ms)};
    operator_figures *operators = (operator_figures *)now->operators.items;

    for (size_t i = 0; i < COUNT_OF(flows); i++)
        set_rate((flow *)(void *)((char *)&now->figures + flows[i]),
                 (const flow *)(const void *)((const char *)&before->figures + flows[i]), span_ms);
    for (size_t i = 0; i < now->operators.len; i++) {
        set_rate(&operators[i].records_in, &before->operators.items[i].records_in, span_ms);
        set_rate(&operators[i].records_out, &before->operators.items[i].records_out, span_ms);
    }
}

/* A task answers whenever it waits for input or credit. One that has not is at work in one step. */
static void presume_busy(subtask_metrics *latest)
{
    set_rates(latest, latest, SAMPLE_INTERVAL_MS);
    latest->figures.busy_ms.per_second = MS_PER_SECOND;
}

static void presume_idle(struct sampled *one, int64_t asleep_since_ns)
{
    task_figures *figures = &one->latest->figures;
    uint64_t idle_ms = (uint64_t)(clock_monotonic_ns() - asleep_since_ns) / NS_PER_MS;

    set_rates(one->latest, one->latest, SAMPLE_INTERVAL_MS);
    figures->time = clock_wall_ms();
    figures->idle_ms.total += rise(idle_ms, one->presumed_idle_ms);
    figures->idle_ms.per_second = MS_PER_SECOND;
    one->presumed_idle_ms = idle_ms;
}

/* ---- Samples ---- */

/* All is sent each time, so that a new leader needs nothing sent again. */
void sampler_report(struct sampler *sampler)
{
    struct task_host *host = sampler->tasks->host;
    subtask_metrics *all = NEW_ARRAY(subtask_metrics, sampler->count);
    deployment_metrics report = {
        sampler->tasks->plan->id, {all, 0}, host->budget != NULL ? host->budget->used : 0};

    for (const struct sampled *one = sampler->sampled; one < sampler->sampled + sampler->count;
         one++) {
        if (one->latest == NULL)
            continue;
        one->latest->figures.start_delay_ns = one->start_delay_ns;
        one->latest->figures.alignment_ns = one->alignment_ns;
        all[report.subtasks.len++] = *one->latest;
    }
    if (host->measured != NULL && report.subtasks.len > 0)
        host->measured(host, &report);
    free(all);
}

static void ask_tasks(struct sampler *sampler)
{
    sampler->awaited = 0;
    for (size_t i = 0; i < sampler->count; i++) {
        struct sampled *one = &sampler->sampled[i];
        int64_t asleep_since_ns = sampler->tasks[i].asleep_since_ns;

        one->is_awaited = asleep_since_ns == 0 || one->latest == NULL;
        sampler->awaited += one->is_awaited;
        if (one->is_awaited)
            mailbox_put(&sampler->tasks[i].mailbox, (struct mail){.sample = true});
        else
            presume_idle(one, asleep_since_ns);
    }
    if (sampler->awaited == 0)
        sampler_report(sampler);
    timer_start_in_step(sampler->timer, SAMPLE_INTERVAL_MS);
}

static void on_timer(void *arg)
{
    struct sampler *sampler = arg;

    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->sampled[i].is_awaited && sampler->sampled[i].latest != NULL)
            presume_busy(sampler->sampled[i].latest);
    if (sampler->awaited > 0)
        sampler_report(sampler);
    ask_tasks(sampler);
}

void sampler_take(struct sampler *sampler, struct task_news *news)
{
    struct sampled *one = &sampler->sampled[news->task - sampler->tasks];
    bool was_awaited = one->is_awaited;

    if (one->latest != NULL)
        set_rates(news->metrics, one->latest,
                  rise(age_ms(&news->metrics->figures), age_ms(&one->latest->figures)));
    free(one->latest);
    one->latest = news->metrics;
    one->is_awaited = false;
    one->presumed_idle_ms = 0;
    news->metrics = NULL;
    if (was_awaited && --sampler->awaited == 0)
        sampler_report(sampler);
}

/* ---- Checkpoints ---- */

void sampler_note_trigger(struct sampler *sampler)
{
    sampler->trigger_ns = clock_monotonic_ns();
}

void sampler_note_snapshot(struct sampler *sampler, const struct task_news *news)
{
    const struct task *task = news->task;
    size_t index = (size_t)(task - sampler->tasks);
    struct sampled *one = &sampler->sampled[index];
    int64_t now_ns = clock_monotonic_ns(), aligned_ns = task->meter.aligned_ns;
    int64_t barrier_ns = task->input_count > 0 ? task->meter.barrier_ns : aligned_ns;
    int64_t resumed_ns = task->meter.resumed_ns;
    snapshot_figures *figures = &sampler->snapshots[index];

    /* Its background thread can be done before the task has looked at the clock. */
    if (resumed_ns < aligned_ns || resumed_ns > now_ns)
        resumed_ns = now_ns;
    one->start_delay_ns = barrier_ns - sampler->trigger_ns;
    one->alignment_ns = aligned_ns - barrier_ns;
    *figures =
        (snapshot_figures){.vertex = (uint32_t)(task->vertex - task->host->graph->vertices.items),
                           .subtask = task->subtask,
                           .aligned_bytes = task->meter.aligned_bytes,
                           .start_delay_ms = one->start_delay_ns / NS_PER_MS,
                           .alignment_ms = one->alignment_ns / NS_PER_MS,
                           .sync_ms = (resumed_ns - aligned_ns) / NS_PER_MS,
                           .async_ms = (now_ns - resumed_ns) / NS_PER_MS};
    for (size_t i = 0; i < news->snapshots->len; i++) {
        figures->state_bytes += news->snapshots->items[i].size;
        figures->written_bytes += news->snapshots->items[i].written;
    }
}

snapshot_figures_list sampler_snapshots(const struct sampler *sampler)
{
    return (snapshot_figures_list){sampler->snapshots, sampler->count};
}

struct sampler *sampler_new(struct task *tasks, size_t count)
{
    struct sampler *sampler = NEW(struct sampler);

    *sampler = (struct sampler){tasks, count, NEW_ARRAY(struct sampled, count),
                                .timer = timer_new(tasks->host->loop, on_timer, sampler),
                                .snapshots = NEW_ARRAY(snapshot_figures, count)};
    ask_tasks(sampler);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (sampler == NULL)
        return;
    for (size_t i = 0; i < sampler->count; i++)
        free(sampler->sampled[i].latest);
    timer_free(sampler->timer);
    free(sampler->sampled);
    free(sampler->snapshots);
    free(sampler);
}
