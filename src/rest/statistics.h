/* Summaries of some numbers, in the two shapes that Flink has. Both sort them. */
#ifndef SKINK_REST_STATISTICS_H
#define SKINK_REST_STATISTICS_H

#include "rest/json.h"

/* Of checkpoints: min, max, avg and p50 to p999. */
json_t *statistics_with_tail(int64_t *values, size_t count);

/* Of subtasks: min, max, avg, sum, median, p25, p75 and p95. */
json_t *statistics_with_quartiles(int64_t *values, size_t count);

#endif
