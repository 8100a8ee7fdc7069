/* From a deployment's plan to its tasks and their channels. */
#ifndef SKINK_TASK_WIRING_H
#define SKINK_TASK_WIRING_H

#include "task/peers.h"
#include "task/task.h"

struct wiring {
    struct task *tasks; /* those that run here, upstream first, not yet started */
    size_t task_count;
    struct arena arena;
};

/* Routes remote channels through `peers`. Refuses a plan that does not fit the graph. */
int wiring_init(struct wiring *wiring, struct task_host *host, const deployment_plan *plan,
                struct peers *peers, struct error *error);
void wiring_free(struct wiring *wiring);

#endif
