/*
 * The workers of a recovered job whose files cannot be read yet. Without its graph there is no
 * JobMaster to adopt them, but storage that is slow or away is no reason to stop them. So they run
 * on in their slots, and what their TaskManagers say is kept for the JobMaster.
 */
#ifndef SKINK_JOBMANAGER_PARKING_H
#define SKINK_JOBMANAGER_PARKING_H

#include "jobmanager/jobmaster.h"

struct parking {
    const char *job_id;
    struct parked_worker *workers;
    struct timer *limit; /* NULL unless it is open */
};

/* It closes by itself after as long as a TaskManager would wait for a leader. */
void parking_open(struct parking *parking, const struct jobmanager_seams *seams,
                  const char *job_id);

/* Returns false if it is not open. */
bool parking_add(struct parking *parking, struct registration *taskmanager,
                 const rpc_held_job *held);

void parking_receive(struct parking *parking, const struct registration *taskmanager,
                     const struct rpc_message *message);

/* For a TaskManager that is lost or leaving. */
void parking_dismiss(struct parking *parking, const struct registration *taskmanager);

/* The JobMaster adopts the workers; if it is NULL, they are stopped. May be repeated. */
void parking_close(struct parking *parking, struct jobmaster *master);

/* Leaves the workers running, for the next leader. */
void parking_release(struct parking *parking);

#endif
