/* Gathers the metrics of a deployment's tasks, and reports them every second. For the loop. */
#ifndef SKINK_TASK_SAMPLER_H
#define SKINK_TASK_SAMPLER_H

#include "task/task.h"

struct sampler;

/* The tasks must outlast it. */
struct sampler *sampler_new(struct task *tasks, size_t count);
/* Takes NULL. */
void sampler_free(struct sampler *sampler);

/* Takes the metrics of a TASK_METRICS. */
void sampler_take(struct sampler *sampler, struct task_news *news);
/* Reports the latest of each task now. */
void sampler_report(struct sampler *sampler);

#endif
