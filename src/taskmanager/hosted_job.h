/*
 * One job on one TaskManager: its deployments, and a worker for them. It carries out the leader's
 * orders, and remembers enough to tell the next leader what runs.
 */
#ifndef SKINK_TASKMANAGER_HOSTED_JOB_H
#define SKINK_TASKMANAGER_HOSTED_JOB_H

#include "taskmanager/hosted_worker.h"

/* How long a deployment may take to stop before its worker is killed. */
enum { DEPLOYMENT_STOP_GRACE_MS = 1000 };

struct hosted_job;

struct hosted_job *hosted_job_new(struct hosting *hosting, const char *id,
                                  const rpc_job *description);

/* Ends its worker without a word to the leader. */
void hosted_job_free(struct hosted_job *job);

void hosted_job_receive(struct hosted_job *job, const struct rpc_message *message);

/* For a registration. Call hosted_job_resume once that is sent. */
rpc_held_job hosted_job_describe(const struct hosted_job *job, struct arena *arena);
void hosted_job_resume(struct hosted_job *job);

/* See output_delivered_fn. */
void hosted_job_output_delivered(struct hosted_job *job, uint64_t worker, size_t size);

uint64_t hosted_job_managed_bytes(const struct hosted_job *job);

#endif
