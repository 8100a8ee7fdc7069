/* A deployment (deployment.h) as it runs in a worker. For the loop's thread only. */
#ifndef SKINK_TASK_EXECUTION_H
#define SKINK_TASK_EXECUTION_H

#include "task/host.h"
#include "task/peers.h"

/* Copies the plan. All outcomes, failure to start included, come later through the host. */
struct execution *execution_start(struct task_host *host, const deployment_plan *plan);

/* Only after it has reported DEPLOYMENT_STOPPED. */
void execution_free(struct execution *execution);

deployment_id execution_id(const struct execution *execution);

void execution_stop(struct execution *execution);
void execution_trigger(struct execution *execution, const checkpoint_trigger *trigger);
void execution_commit(struct execution *execution, uint64_t checkpoint);
void execution_steer(struct execution *execution, const deployment_steering *order);

/* Takes a connection from another worker. */
void execution_accept(struct execution *execution, const peer_hello *hello,
                      struct connection *connection);

/* Lets tasks that wait to print look again. */
void execution_wake(struct execution *execution);

/* How a failure is reported. It borrows from the error. */
task_failure task_failure_of(const struct error *error);

#endif
