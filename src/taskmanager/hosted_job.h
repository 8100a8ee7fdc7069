/*
 * One job on one TaskManager: its worker and its deployments. It passes messages between the
 * worker and the leader, remembers enough to tell the next leader what runs, starts a worker when
 * a deployment needs one, and kills a worker that does not stop or answer.
 */
#ifndef SKINK_TASKMANAGER_HOSTED_JOB_H
#define SKINK_TASKMANAGER_HOSTED_JOB_H

#include "taskmanager/printed_output.h"

/* How long a deployment may take to stop before its worker is killed. */
enum { DEPLOYMENT_STOP_GRACE_MS = 1000 };

/* What the jobs of a TaskManager share. */
struct hosting {
    struct taskmanager_seams seams;
    struct leader_link *leader;
    struct printed_output *output;
    uint64_t workers_opened;
};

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

#endif
