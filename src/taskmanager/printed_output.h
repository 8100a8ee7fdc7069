/*
 * What the workers of one TaskManager have printed, until it is delivered. An attached job's text
 * goes to the leader, and stays here until its client has it, so that any later leader can be given
 * it again. All else goes to stdout. WORKER_OUTPUT_WINDOW bounds what each worker leaves here.
 */
#ifndef SKINK_TASKMANAGER_PRINTED_OUTPUT_H
#define SKINK_TASKMANAGER_PRINTED_OUTPUT_H

#include "taskmanager/leader_link.h"
#include "taskmanager/worker_host.h"

struct printed_output;

/* `worker` is the number that came with the text. */
typedef void output_delivered_fn(void *arg, const char *job_id, uint64_t worker, size_t size);

struct printed_output *printed_output_new(struct worker_host *host, struct leader_link *leader,
                                          output_delivered_fn *delivered, void *arg);
void printed_output_free(struct printed_output *self);

void printed_output_add(struct printed_output *self, const char *job_id, uint64_t worker,
                        bool attached, bool collected, skink_bytes text);

/* The leader's answer. */
void printed_output_taken(struct printed_output *self, const char *job_id, rpc_output_taken taken);

/* Sends a new leader all that no client has confirmed. */
void printed_output_resend(struct printed_output *self);

/* Writes that to stdout instead. */
void printed_output_give_up(struct printed_output *self);

bool printed_output_is_empty(const struct printed_output *self);

#endif
