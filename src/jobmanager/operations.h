/*
 * What clients ask for and then poll: savepoints, stops, rescalings and the like. This is the list
 * of them; operation_runner.h carries out a job's. It is not stored, so a client asks the next
 * leader again.
 */
#ifndef SKINK_JOBMANAGER_OPERATIONS_H
#define SKINK_JOBMANAGER_OPERATIONS_H

#include "ha/records.h"
#include "jobmanager/jobmanager.h"

struct operation {
    char *id;
    enum operation_kind kind;
    enum { OPERATION_WAITING, OPERATION_BEGUN, OPERATION_OVER } phase;
    int64_t deadline_ms; /* for beginning */
    uint32_t tries;
    char *target;                  /* the folder that a savepoint's own is made in */
    ha_parallelisms *parallelisms; /* of a rescaling */
    jobmanager_done_fn *done;
    void *arg;

    char *folder;
    uint64_t checkpoint;
    char *failure;
    struct operation *prev, *next;
};

/* It starts as zeroes. */
struct operations {
    struct operation *all; /* oldest first */
};

struct operation *operations_find(const struct operations *operations, const char *id);

/* It waits. The oldest is forgotten to make room, or else this is ERROR_LIMIT. */
struct operation *operations_add(struct operations *operations,
                                 const struct operation_request *request, struct error *error);

/* `failure` is NULL if it has succeeded. Not within the call that added it. */
void operation_end(struct operation *operation, const char *failure);

int operations_describe(const struct operations *operations, const char *id,
                        struct operation_view *view, struct error *error);

/* Those that somebody waits for are answered as unavailable. */
void operations_release(struct operations *operations);

#endif
