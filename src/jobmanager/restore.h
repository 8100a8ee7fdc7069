/*
 * Whether a new job can start from the savepoint that its graph names, and under which uids. It
 * blocks: for errands.
 */
#ifndef SKINK_JOBMANAGER_RESTORE_H
#define SKINK_JOBMANAGER_RESTORE_H

#include "fs/fs.h"
#include "graph/job_graph.h"
#include "ha/records.h"

/*
 * Reads every file that the job will, and seals the graph anew with the savepoint's uids and key
 * groups. The origin's texts go into the arena; with no savepoint it is zeroes.
 */
int restore_check(struct fs *fs, struct buffer *sealed_graph, struct arena *arena,
                  ha_origin *origin, struct error *error);

#endif
