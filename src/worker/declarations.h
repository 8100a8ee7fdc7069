/*
 * Which states a job's operators declare. A JobManager holds them against a savepoint, and loads no
 * job code, so the client finds out: it prepares each operator as a worker would, and opens none.
 */
#ifndef SKINK_WORKER_DECLARATIONS_H
#define SKINK_WORKER_DECLARATIONS_H

#include "graph/program.h"

/* Fills in the operators' `states`, which live in the arena. */
int declare_states(const struct program *program, job_graph *graph, struct arena *arena,
                   struct error *error);

#endif
