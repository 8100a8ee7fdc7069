/* The built-in sources and sinks, a file for each. task/operator.h gives their shape. */
#ifndef SKINK_CONNECTORS_CONNECTORS_H
#define SKINK_CONNECTORS_CONNECTORS_H

#include "task/task.h"

extern const struct op_kind elements_kind;
extern const struct op_kind file_source_kind;
extern const struct op_kind sequence_kind;
extern const struct op_kind socket_source_kind;
extern const struct op_kind socket_sink_kind;
extern const struct op_kind two_phase_sink_kind;
extern const struct op_kind file_sink_kind;
extern const struct op_kind print_kind;
extern const struct op_kind collect_kind;

/*
 * Fails the task for a path or an address that does not open. In a job that has never checkpointed,
 * that is the user's mistake and ends the job. Later it is trouble outside, which may pass.
 */
static inline void connector_fail_to_open(struct op *op, struct error *error)
{
    if (!op->restored && error->code != ERROR_IO)
        error->retry = RETRY_NEVER;
    operator_fail(op, error);
}

#endif
