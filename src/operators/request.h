/*
 * The requests of an async operator, and how their answers reach its task. A request that is lent
 * belongs to whoever holds its promise, on any thread, until they settle it. The desk that it is
 * returned to outlives the task for as long as any is out.
 */
#ifndef SKINK_OPERATORS_REQUEST_H
#define SKINK_OPERATORS_REQUEST_H

#include "task/task.h"

enum answer { ANSWER_RESULTS, ANSWER_REJECTED, ANSWER_REJECTED_FOR_GOOD };

struct skink_request {
    struct desk *desk;
    struct buffer input; /* the record, and then its slices */
    atomic_bool lent;

    /* Written by whoever settles it. */
    enum answer answer;
    size_t count;
    struct buffer output; /* that many results and their slices, or a message */

    skink_request *next_at_desk; /* among those that are returned, or spare */
    skink_request *older;        /* of all that the desk has made */
    size_t weight;               /* its part of the operator's `buffered` */

    /* The rest is the operator's. */
    enum {
        REQUEST_WATERMARK, /* no request, but the place of a watermark among them */
        REQUEST_WAITING,
        REQUEST_CALLED,
        REQUEST_TO_RETRY,
        REQUEST_DONE,
        REQUEST_ABANDONED, /* it has timed out, and its promise is still out */
    } stage;
    int64_t time_ms; /* the timestamp, or the watermark */
    bool idle;
    uint64_t epoch; /* the number of watermarks before it */
    int64_t deadline_ns;
    int64_t retried;
    int64_t retry_ns;
    skink_request *prev, *next;
    skink_request *prev_retry, *next_retry;
};

/* All of these are for the task's thread. NULL if the types do not import, with the task failed. */
struct desk *desk_new(struct op *op);

/* From now on answers are dropped. `forsake` says that none of those outstanding can still come. */
void desk_close(struct desk *desk, bool forsake);

/* With a deep copy of the record, which may be NULL. It allocates only until the desk is warm. */
skink_request *desk_take(struct desk *desk, const void *record);
void desk_recycle(struct desk *desk, skink_request *request);

void desk_lend(struct desk *desk, skink_request *request);

bool desk_has_answers(struct desk *desk);

/* Those settled since the last call, in that order. Fails the task if a promise was misused. */
skink_request *desk_collect(struct desk *desk);

#endif
