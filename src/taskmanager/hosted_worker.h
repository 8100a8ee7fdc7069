/*
 * One worker, from the TaskManager's side. This fetches its program from the leader, watches its
 * heartbeat, and passes its answers to checkpoints and its printed output on.
 */
#ifndef SKINK_TASKMANAGER_HOSTED_WORKER_H
#define SKINK_TASKMANAGER_HOSTED_WORKER_H

#include "taskmanager/printed_output.h"

/* What the jobs of a TaskManager share. */
struct hosting {
    struct taskmanager_seams seams;
    struct leader_link *leader;
    struct printed_output *output;
    uint64_t workers_opened;
};

struct hosted_worker;

enum worker_end {
    WORKER_NEVER_STARTED,
    WORKER_DIED,
    WORKER_ENDED_BY_US, /* through hosted_worker_kill or hosted_worker_dismiss */
};

struct hosted_worker_handlers {
    void (*ready)(void *arg);
    void (*reported)(void *arg, const deployment_report *report);

    /* The last call. The owner closes the worker. */
    void (*exited)(void *arg, enum worker_end end, const task_failure *failure);
};

/* The id and the description are borrowed until it is closed. */
struct hosted_worker *hosted_worker_open(struct hosting *hosting, const char *job_id,
                                         const rpc_job *description,
                                         const struct hosted_worker_handlers *handlers, void *arg);

/* Takes NULL. */
void hosted_worker_close(struct hosted_worker *worker);

/* Whether it has started, and is not being ended. Takes NULL. */
bool hosted_worker_is_ready(const struct hosted_worker *worker);

/* The managed memory that it last said it uses. Takes NULL. */
uint64_t hosted_worker_managed_bytes(const struct hosted_worker *worker);

/* These three do nothing unless it is ready. */
void hosted_worker_send(struct hosted_worker *worker, enum worker_message kind,
                        const skink_type *type, const void *value);
void hosted_worker_deploy(struct hosted_worker *worker, skink_bytes encoded_plan);
void hosted_worker_kill(struct hosted_worker *worker); /* since some tasks will not stop */

/* Asks it to exit. False if there is no process, and so no exit to wait for. */
bool hosted_worker_dismiss(struct hosted_worker *worker);

void hosted_worker_take_program(struct hosted_worker *worker, const rpc_program *program);

/* Asks a new leader for what the last one left unanswered. */
void hosted_worker_resume(struct hosted_worker *worker);

/* See output_delivered_fn. */
void hosted_worker_output_delivered(struct hosted_worker *worker, uint64_t number, size_t size);

#endif
