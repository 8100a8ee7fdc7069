/* The story of a job's checkpoints under this leader, for the views. It decides nothing. */
#ifndef SKINK_JOBMANAGER_CHECKPOINT_STATS_H
#define SKINK_JOBMANAGER_CHECKPOINT_STATS_H

#include "jobmanager/views.h"
#include "task/deployment.h"

/* It starts as zeroes. Times are those of the wall clock. */
struct checkpoint_stats {
    struct buffer entries;  /* of checkpoint_entry, newest first; they own what they point to */
    struct buffer answered; /* the subtasks of the newest, while it is in progress */
    struct buffer samples;
    restore_view *restored;
};

/* One checkpoint or savepoint at a time. An ack or an end with none in progress is ignored. */
void checkpoint_stats_begin(struct checkpoint_stats *stats, uint64_t id,
                            enum snapshot_purpose purpose, const job_graph *graph, int64_t now);
void checkpoint_stats_take_ack(struct checkpoint_stats *stats, const checkpoint_ack *ack,
                               int64_t now);
void checkpoint_stats_complete(struct checkpoint_stats *stats, const char *folder, int64_t now);
void checkpoint_stats_fail(struct checkpoint_stats *stats, const char *reason, int64_t now);

/* The checkpoints below that id are not retained any more. Savepoints always are. */
void checkpoint_stats_discard_below(struct checkpoint_stats *stats, uint64_t id);

void checkpoint_stats_restore(struct checkpoint_stats *stats, const restore_view *restored);

/* Borrowed until the next change. */
checkpoint_history checkpoint_stats_view(const struct checkpoint_stats *stats);

void checkpoint_stats_release(struct checkpoint_stats *stats);

#endif
