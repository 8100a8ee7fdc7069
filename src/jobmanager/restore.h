/* Whether a new job can start from the savepoint that its graph names. It blocks: for errands. */
#ifndef SKINK_JOBMANAGER_RESTORE_H
#define SKINK_JOBMANAGER_RESTORE_H

#include "fs/fs.h"
#include "graph/job_graph.h"
#include "ha/records.h"

/* Reads every file of it. The origin's texts go into the arena; with no savepoint it is zeroes. */
int restore_check(struct fs *fs, const job_graph *graph, struct arena *arena, ha_origin *origin,
                  struct error *error);

#endif
