/*
 * The drill's own look into ZooKeeper. Each stored part of a job names the epoch that wrote it, and
 * ZooKeeper numbers all writes in one order. So a write that comes after a later epoch has begun
 * shows that two leaders had writes accepted, whatever the JobManagers themselves say.
 */
#ifndef SKINK_DRILL_AUDIT_H
#define SKINK_DRILL_AUDIT_H

#include "ha/round.h"

struct audit {
    uint64_t checkpoint; /* the job's latest */
    uint64_t writes;     /* that were seen; one that is overwritten at once may be missed */
    uint64_t stale_writes;
    size_t znodes; /* of the job, and any beside those of the layout */

    struct inspection *inspection;
};

/* Takes the znodes, and from now on follows the job. */
struct audit *audit_new_taking(struct znodes *znodes, const char *root, const char *job_id);

/* Takes NULL. */
void audit_free(struct audit *audit);

#endif
