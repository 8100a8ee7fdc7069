/*
 * A job's requests for savepoints. The checkpoint coordinator takes each as it takes a checkpoint,
 * but into a folder of its own, and with no pointer and no commit: the job never recovers from a
 * savepoint, so its owner may move or delete it at once. Nothing here is stored, and so a client
 * asks again after a takeover.
 */
#ifndef SKINK_JOBMANAGER_SAVEPOINTS_H
#define SKINK_JOBMANAGER_SAVEPOINTS_H

#include "jobmanager/jobmanager.h"

struct job_context;

struct savepoint {
    char *trigger_id;
    char *folder;
    int64_t deadline_ms; /* for beginning */
    enum { SAVEPOINT_WAITING, SAVEPOINT_BEGUN, SAVEPOINT_OVER } phase;
    char *failure;
    struct savepoint *prev, *next;
};

/* See jobmanager_trigger_savepoint and jobmanager_savepoint. */
int savepoints_request(struct job_context *context, const char *trigger_id, const char *target,
                       struct error *error);
int savepoints_describe(struct job_context *context, const char *trigger_id,
                        struct savepoint_view *view, struct error *error);
void savepoints_release(struct job_context *context);

/* For the coordinator: the oldest that waits, which has then begun; or NULL. */
struct savepoint *savepoints_begin_next(struct job_context *context);
/* `failure` is NULL if it is complete. */
void savepoint_end(struct job_context *context, struct savepoint *savepoint, const char *failure);

#endif
