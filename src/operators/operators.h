/* The operators between sources and sinks, a file for each. task/operator.h gives their shape. */
#ifndef SKINK_OPERATORS_OPERATORS_H
#define SKINK_OPERATORS_OPERATORS_H

#include "task/task.h"

extern const struct op_kind function_kind; /* whatever a job's function is bound as */
extern const struct op_kind sum_kind;

#endif
