/* A job at other parallelisms. Its chains stay as they were submitted, and so do its key groups. */
#ifndef SKINK_JOBMANAGER_RESCALING_H
#define SKINK_JOBMANAGER_RESCALING_H

#include "ha/records.h"
#include "jobmanager/job_spec.h"
#include "jobmanager/slot_pool.h"

/* The widest that the request allows within the pool's reach, as one block. ERROR_LIMIT if none. */
ha_parallelisms *rescaling_choose(const job_graph *graph, const struct operation_request *request,
                                  const struct jobmanager_seams *seams,
                                  const struct slot_pool *pool, struct error *error);

bool rescaling_changes(const job_graph *graph, ha_parallelisms parallelisms);

/* `spec` is configured, and may be a rescaled one itself. */
struct job_spec *rescaling_apply(const struct job_spec *spec, ha_parallelisms parallelisms,
                                 struct error *error);

#endif
