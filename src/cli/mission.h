/*
 * The life of a cluster that exists for one job or one application.
 *
 * Whichever JobManager leads has a child process call the entry function, from its start. The ids
 * of its jobs are the same each time, so a job that is known is followed and not run again. When
 * the function has ended, its jobs have too, and that is stored, the TaskManagers are dismissed.
 */
#ifndef SKINK_CLI_MISSION_H
#define SKINK_CLI_MISSION_H

#include "cli/daemon_node.h"
#include "deploy/order.h"

struct mission;

/* `failure` is NULL if the cluster has done its work. Unless `is_final`, a successor may go on.
 * It may free the mission. */
typedef void mission_done_fn(void *arg, const struct error *failure, bool is_final);

/* The node has its JobManager, and must outlast the mission, as must the order. */
struct mission *mission_new(struct node *node, const process_order *order, mission_done_fn *done,
                            void *arg);

/* Kills the entry function, and leaves the jobs as they are. Takes NULL. */
void mission_free(struct mission *mission);

#endif
