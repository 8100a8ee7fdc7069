/*
 * Takes a job's checkpoints, one at a time: it triggers all deployments and gathers their answers,
 * writes the metadata file, stores the pointer, and only then tells the sinks to commit. There is
 * no message to abort one: what a sink has prepared is committed with the next that completes.
 */
#ifndef SKINK_JOBMANAGER_CHECKPOINT_COORDINATOR_H
#define SKINK_JOBMANAGER_CHECKPOINT_COORDINATOR_H

#include "jobmanager/execution_graph.h"
#include "jobmanager/retention.h"

enum checkpoint_phase {
    CHECKPOINT_IDLE,
    CHECKPOINT_GATHERING,
    CHECKPOINT_WRITING,
    CHECKPOINT_POINTING, /* it can no longer be given up */
};

enum round_kind {
    ROUND_CHECKPOINT,
    ROUND_FINAL, /* after all tasks have ended */
    ROUND_FULL,  /* a checkpoint that shares no file */
    ROUND_HALT,  /* a checkpoint at which the tasks halt */
    ROUND_SAVEPOINT,
    ROUND_STOP, /* a savepoint at which they halt, and which becomes the job's stop point */
};

static inline bool round_halts(enum round_kind kind)
{
    return kind == ROUND_HALT || kind == ROUND_STOP;
}

struct checkpoint_round {
    uint64_t id;
    enum round_kind kind;
    uint64_t generation; /* of the execution graph when it was triggered */
    size_t unanswered;
};

struct checkpoint_coordinator {
    struct execution_graph *graph;
    struct errands errands;
    struct retention retention;
    checkpoint_view view;  /* its strings are owned */
    char *latest_metadata; /* before the first, that of the job's savepoint or NULL */
    uint64_t next_id;
    uint64_t reserved;  /* the highest id that the HA store has set aside */
    uint64_t reserving; /* the same, once the write under way is done */

    struct timer *interval;
    struct timer *pause;
    bool due;
    bool pausing;
    bool is_lent; /* to an operation, and so it begins no round of its own */
    bool final_must_wait;
    uint64_t hastened; /* the lowest id that satisfies checkpoints_hasten, or 0 */
    uint64_t wanted;   /* the lowest id that satisfies checkpoints_request, or 0 */
    uint64_t last_given_up;
    uint64_t failed_in_a_row;
    bool has_failed_too_often; /* for the JobMaster to act on, and clear */

    enum checkpoint_phase phase;
    struct checkpoint_round pending;
    const struct operation *operation; /* that the round is for, or NULL */
    ha_checkpoints *to_keep;           /* while that is being stored */
    struct timer *timeout;
    int64_t began_ms;
    char *folder;
    char *declined;
    struct buffer snapshots; /* encoded, one after another */
    size_t snapshot_count;
    uint64_t bytes;

    /* How the last round ended. With neither, the job restarted or ended meanwhile. */
    bool last_completed;
    char *last_failure;

    struct checkpoint_round committing; /* the latest that this leader has told the sinks of */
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

/* A sink is filling up. The next checkpoint is due, unless one that it has yet to see is on. */
void checkpoints_take_want(struct checkpoint_coordinator *self,
                           const struct registration *taskmanager, checkpoint_notice notice);

/* For an operation, which lasts until the phase is idle again. Returns the round's id. */
bool checkpoints_can_begin(const struct checkpoint_coordinator *self);
uint64_t checkpoints_begin(struct checkpoint_coordinator *self, enum round_kind kind,
                           const struct operation *operation);

static inline bool checkpoints_are_stopping(const struct checkpoint_coordinator *self)
{
    return checkpoints_stop_point(*self->retention.kept) != NULL;
}

/* The last leader may have died before it told this deployment to commit, or to go on. */
void checkpoints_repeat_notice(struct checkpoint_coordinator *self,
                               const struct deployment *deployment);

/* Asks for one now. It is served when one that began later has been committed or given up. */
void checkpoints_request(struct checkpoint_coordinator *self);
bool checkpoints_request_is_served(const struct checkpoint_coordinator *self);

/* Whether all tasks have committed the stop point, or a checkpoint taken after they had ended. */
bool checkpoints_are_final(const struct checkpoint_coordinator *self);

/* A client waits for what has been collected: checkpoints come often, until a new one completes. */
void checkpoints_hasten(struct checkpoint_coordinator *self);

/* For the views: some regions have been deployed from the latest, if there is one. */
void checkpoints_note_restore(struct checkpoint_coordinator *self);

#endif
