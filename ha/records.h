/*
 * What the HA store holds for its users. These records are stored: they may grow at their ends,
 * and must not change otherwise. Bulk does not belong here but in files, which they name.
 */
#ifndef SKINK_HA_RECORDS_H
#define SKINK_HA_RECORDS_H

#include "record/record.h"

/* One term of one leader. Numbers start at 1, and compare only within one incarnation. */
SKINK_RECORD(ha_epoch, (uint64_t, incarnation), /* of the store; wiping it makes a new one */
             (uint64_t, number));

/* A JobManager. Both addresses are HOST:PORT. */
SKINK_RECORD(ha_member, (skink_str, rpc_address), (skink_str, rest_address));
SKINK_LIST(ha_members, ha_member);

/* A file in the storage folder. */
SKINK_RECORD(ha_blob, (skink_str, path), (skink_bytes, sha256));

/* The savepoint that a job was started from. It has no folder if there is none. */
SKINK_RECORD(ha_origin, (skink_str, folder), (uint64_t, checkpoint),
             (skink_str, dropped), /* a line for each state or field that was left out */
             (bool, claimed)       /* the job deletes it, once it has checkpoints of its own */
);

SKINK_RECORD(ha_job_record, (skink_str, name), (int64_t, submitted_ms), (ha_blob, graph),
             (ha_blob, program), (skink_str, checkpoint_folder), (bool, attached),
             (ha_origin, origin));

/* The attempt id of each failover region. */
SKINK_LIST(ha_attempts, uint32_t);

/* That of each vertex of a job that was rescaled; empty while it is as it was submitted. */
SKINK_LIST(ha_parallelisms, uint32_t);

SKINK_RECORD(ha_checkpoint, (uint64_t, id), (skink_str, path), (int64_t, completed_ms),
             (bool, standalone),    /* it says nothing of which shared files are still in use */
             (skink_str, stop_id),  /* if set, it is the savepoint of that request, and the end */
             (bool, ends_cancelled) /* rather than finished */
);
SKINK_LIST(ha_checkpoints, ha_checkpoint); /* oldest first */

SKINK_RECORD(ha_job_result, (ha_job_record, job), (uint32_t, state), (int64_t, ended_ms),
             (skink_str, failure), (ha_checkpoints, checkpoints),
             (skink_bytes, details) /* the JobManager's own encoded account of the job */
);

/* A change of leader. The addresses are those of the REST endpoints. */
SKINK_RECORD(ha_takeover, (uint64_t, epoch), (skink_str, leader),
             (skink_str, previous),                /* empty if the leader never saw it */
             (skink_str, reason), (int64_t, time), /* of the previous one's last sign of life */
             (int64_t, election_ms),               /* from then until the leader was elected */
             (int64_t, duration_ms), /* or until each job was adopted, or found not to run */
             (uint32_t, jobs));
SKINK_LIST(ha_takeovers, ha_takeover); /* newest first */

#endif
