/* Every kind of operator that a JobGraph can name. */
#ifndef SKINK_WORKER_KINDS_H
#define SKINK_WORKER_KINDS_H

#include "task/operator.h"

/* NULL if there is none. */
const struct op_kind *find_operator_kind(skink_str name);

#endif
