/* A failure as Flink's clients expect it. */
#ifndef SKINK_REST_THROWABLE_H
#define SKINK_REST_THROWABLE_H

#include "rest/json.h"

/*
 * The value of a "failure-cause". Scripts read its "stack-trace", which is the text. Flink's own
 * client reads only "serialized-throwable", which holds the same as a Java object.
 */
json_t *failure_cause_of(const char *text);

#endif
