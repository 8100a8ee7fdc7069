/*
 * Takes a job's checkpoints, one at a time: it triggers all deployments and gathers their answers,
 * writes the metadata file, stores the pointer, and only then tells the sinks to commit. There is
 * no message to abort one: what a sink has prepared is committed with the next that completes.
 */
#ifndef SKINK_JOBMANAGER_CHECKPOINT_COORDINATOR_H
#define SKINK_JOBMANAGER_CHECKPOINT_COORDINATOR_H

#include "jobmanager/errand.h"
#include "jobmanager/execution_graph.h"

enum checkpoint_phase {
    CHECKPOINT_IDLE,
    CHECKPOINT_GATHERING,
    CHECKPOINT_WRITING,
    CHECKPOINT_POINTING, /* it can no longer be given up */
};

struct checkpoint_round {
    uint64_t id;
    bool final;
    uint64_t generation; /* of the execution graph when it was triggered */
    size_t unanswered;
};

struct checkpoint_coordinator {
    struct execution_graph *graph;
    struct errands errands;
    checkpoint_view view;  /* its strings are owned */
    char *latest_metadata; /* before the first, that of the job's savepoint or NULL */
    uint64_t next_id;
    uint64_t reserved;  /* the highest id that the HA store has set aside */
    uint64_t reserving; /* the same, once the write under way is done */

    struct timer *interval;
    bool due;
    bool final_must_wait;
    uint64_t hastened; /* the lowest id that satisfies checkpoints_hasten, or 0 */
    uint64_t wanted;   /* the lowest id that satisfies checkpoints_request, or 0 */
    uint64_t last_given_up;
    uint64_t failed_in_a_row;

    enum checkpoint_phase phase;
    struct checkpoint_round pending;
    struct savepoint *savepoint; /* what that round is for, if not for a checkpoint */
    struct timer *timeout;
    int64_t began_ms;
    char *folder;
    char *declined;
    struct buffer snapshots; /* encoded, one after another */
    size_t snapshot_count;
    uint64_t bytes;

    struct checkpoint_round committing; /* the latest that this leader completed */
    bool sweeping;
    bool wants_sweep;
};

void checkpoints_init(struct checkpoint_coordinator *self, struct execution_graph *graph,
                      uint64_t counter, ha_checkpoints stored);
void checkpoints_release(struct checkpoint_coordinator *self);
void checkpoints_start(struct checkpoint_coordinator *self);
void checkpoints_advance(struct checkpoint_coordinator *self);

void checkpoints_take_ack(struct checkpoint_coordinator *self,
                          const struct registration *taskmanager, const checkpoint_ack *ack);
void checkpoints_take_committed(struct checkpoint_coordinator *self,
                                const struct registration *taskmanager, checkpoint_notice notice);

/* The last leader may have died between storing the pointer and telling this deployment. */
void checkpoints_repeat_notice(struct checkpoint_coordinator *self,
                               const struct deployment *deployment);

/* Asks for one now. It is served when one that began later has been committed or given up. */
void checkpoints_request(struct checkpoint_coordinator *self);
bool checkpoints_request_is_served(const struct checkpoint_coordinator *self);

/* Whether all tasks have ended, and have committed a checkpoint taken after that. */
bool checkpoints_are_final(const struct checkpoint_coordinator *self);

/* A client waits for what has been collected: checkpoints come often, until a new one completes. */
void checkpoints_hasten(struct checkpoint_coordinator *self);

#endif
