/*
 * What lies where below the cluster's znode. Each value is sealed in an envelope.
 *
 *     epoch                 the store's incarnation. The node's version is the epoch's number
 *     leader                ephemeral: the leader's epoch, candidate node and addresses
 *     candidates/NAME       ephemeral: a JobManager's addresses. The oldest is next in line
 *     jobs/ID               a job's record. Beside a result, it says that the result is dirty
 *     jobs/ID/attempts      \
 *     jobs/ID/counter        } the job's parts, each with the epoch that wrote it
 *     jobs/ID/checkpoints   /
 *     results/ID            how a job ended
 *     takeovers             the latest changes of leader, for operators; empty before the first
 *
 * These records are stored: they may grow at their ends, and must not change otherwise.
 */
#ifndef SKINK_HA_LAYOUT_H
#define SKINK_HA_LAYOUT_H

#include "ha/records.h"
#include "record/envelope.h"

#define LAYOUT_EPOCH      "epoch"
#define LAYOUT_LEADER     "leader"
#define LAYOUT_CANDIDATES "candidates"
#define LAYOUT_JOBS       "jobs"
#define LAYOUT_RESULTS    "results"
#define LAYOUT_TAKEOVERS  "takeovers"

/* Those that are made empty, before the epoch. */
#define LAYOUT_SCAFFOLD LAYOUT_CANDIDATES, LAYOUT_JOBS, LAYOUT_RESULTS, LAYOUT_TAKEOVERS

SKINK_RECORD(stored_epoch, (uint64_t, incarnation));
SKINK_RECORD(stored_leader, (ha_epoch, epoch), (skink_str, candidate), (ha_member, member));

/* One type for all parts; each fills its own field. */
SKINK_RECORD(stored_part, (uint64_t, epoch), (ha_attempts, attempts), (uint64_t, counter),
             (ha_checkpoints, checkpoints), (ha_parallelisms, parallelisms), /* with the attempts */
             (skink_bytes, history)                                          /* likewise */
);

enum job_part { PART_ATTEMPTS, PART_COUNTER, PART_CHECKPOINTS, PART_COUNT };

struct part_layout {
    const char *name;
    struct envelope_format format;
};

extern const struct envelope_format layout_epoch, layout_leader, layout_candidate, layout_job,
    layout_result, layout_takeovers;
extern const struct part_layout layout_parts[PART_COUNT];

#endif
