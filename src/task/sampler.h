/* Gathers the metrics of a deployment's tasks, and reports them every second. For the loop. */
#ifndef SKINK_TASK_SAMPLER_H
#define SKINK_TASK_SAMPLER_H

#include "task/task.h"

struct sampler;

/* The tasks must outlast it, and must not have started. */
struct sampler *sampler_new(struct task *tasks, size_t count);
/* Takes NULL. */
void sampler_free(struct sampler *sampler);

/* Takes the metrics of a TASK_METRICS. */
void sampler_take(struct sampler *sampler, struct task_news *news);
/* Reports the latest of each task now. */
void sampler_report(struct sampler *sampler);

/* The tasks are triggered; one has a durable snapshot; all have. The list is borrowed. */
void sampler_note_trigger(struct sampler *sampler);
void sampler_note_snapshot(struct sampler *sampler, const struct task_news *news);
snapshot_figures_list sampler_snapshots(const struct sampler *sampler);

#endif
