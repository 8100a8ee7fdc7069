/*
 * Runs one job for one term: an execution graph on a slot pool, a scheduler and a checkpoint
 * coordinator. Its owner (job.h) stores the job before it starts, and stores its end.
 */
#ifndef SKINK_JOBMANAGER_JOBMASTER_H
#define SKINK_JOBMANAGER_JOBMASTER_H

#include "jobmanager/job_context.h"
#include "jobmanager/resource_manager.h"

struct jobmaster;

/* `stored` is all zeroes for a new job. The context is borrowed. */
struct jobmaster *jobmaster_new(struct job_context *context, struct slot_manager *slots,
                                const struct ha_job *stored);

/* Leaves the job running. Takes NULL. No write of its may still call back. */
void jobmaster_free(struct jobmaster *master);

/* For a new job: takes all the slots that it needs, or none. */
bool jobmaster_reserve_slots(struct jobmaster *master);

void jobmaster_start(struct jobmaster *master);

/* Once started, whenever the context's wakeup rings. */
void jobmaster_advance(struct jobmaster *master);

/* ---- Events ---- */

/* False if the job has no use for that TaskManager's worker. */
bool jobmaster_adopt(struct jobmaster *master, struct registration *taskmanager,
                     rpc_held_deployments deployments);
void jobmaster_receive(struct jobmaster *master, struct registration *taskmanager,
                       const struct rpc_message *message);
void jobmaster_taskmanager_leaving(struct jobmaster *master,
                                   const struct registration *taskmanager);
void jobmaster_taskmanager_lost(struct jobmaster *master, const struct registration *taskmanager,
                                const struct error *why);

/* Takes free slots now, if it is waiting for them. */
void jobmaster_offer_slots(struct jobmaster *master);

/* ---- Ending, in this order. The owner closes the context after the first. ---- */

/* Whether all tasks have ended or were stopped, and all output is committed; and what it is then.
 */
bool jobmaster_is_finished(const struct jobmaster *master);
enum job_state jobmaster_end_state(const struct jobmaster *master);

/* Whether it is known which checkpoint is the latest. */
bool jobmaster_is_settled(const struct jobmaster *master);

/* See retention_settle. */
void jobmaster_settle(const struct jobmaster *master, ha_job_result *result);

void jobmaster_stop_tasks(struct jobmaster *master);

/* Whether no worker and no errand of it is left. */
bool jobmaster_is_quiet(const struct jobmaster *master);

void jobmaster_give_back_slots(struct jobmaster *master);

/* ---- Views ---- */

/* As they are stored, and borrowed until the next event. */
ha_checkpoints jobmaster_checkpoints(const struct jobmaster *master);

struct slot_pool *jobmaster_pool(struct jobmaster *master);

/* CREATED, RUNNING, RESTARTING or RECONCILING. */
enum job_state jobmaster_state(const struct jobmaster *master);

/* Fills in what the JobMaster knows. The strings are borrowed until the next event. */
void jobmaster_describe(const struct jobmaster *master, struct arena *arena, job_details *details);

/* The same, for what that leaves out. */
vertex_views jobmaster_vertices(const struct jobmaster *master, struct arena *arena);

#endif
