/*
 * Which of a savepoint's operators each of a job's is. One with a .uid is that of the same uid. One
 * without is that of its stem, if each side has just one. Among namesakes, two are paired if they
 * alone share some mark (graph/identity.h) and no such mark points elsewhere; or if they are the
 * last two, and one has all the traits of the other. Any others stay apart, so that their state is
 * reported as unclaimed and never misassigned.
 */
#ifndef SKINK_JOBMANAGER_UID_MATCHING_H
#define SKINK_JOBMANAGER_UID_MATCHING_H

#include "graph/job_graph.h"
#include "state/checkpoint.h"

struct stored_operator {
    const operator_snapshot *snapshot; /* of its first subtask, and the others follow */
    const graph_operator *heir;        /* NULL if the job has none */
    bool is_in_doubt;                  /* it has none, and a namesake in the job is left over */
};

/*
 * Finds the heirs. Each default uid in the graph becomes that of the operator's match, or else one
 * that the savepoint lacks; those texts are the savepoint's, or in the arena.
 */
void match_uids(job_graph *graph, struct stored_operator *stored, size_t count,
                struct arena *arena);

#endif
