/* Which windows a record falls into by its time, and what becomes of it if it is too late. */
#ifndef SKINK_OPERATORS_ASSIGNER_H
#define SKINK_OPERATORS_ASSIGNER_H

#include "graph/specs.h"
#include "operators/operators.h"

struct assigner {
    struct op *op;
    window_spec spec;
    struct link *late;  /* or NULL */
    int64_t now_ms;     /* processing time, which its operator sets for each batch */
    int64_t last_start; /* the last result of assigner_latest_start */
};

/* Reads the operator's settings. False if it has failed the task. */
static inline bool assigner_prepare(struct assigner *self, struct op *op)
{
    *self = (struct assigner){.op = op, .late = operator_side(op, LATE_OUTPUT_NAME)};
    if (!OPERATOR_SETTINGS(op, window_spec, &self->spec))
        return false;
    self->last_start = self->spec.offset_ms;
    return true;
}

/* A record's time on the window's clock. False, with the task failed, if it has none. */
static inline bool assigner_time(const struct assigner *self, int64_t timestamp, int64_t *time)
{
    *time = self->spec.clock == SKINK_EVENT_TIME ? timestamp : self->now_ms;
    return LIKELY(*time >= -TIME_MOST && *time <= TIME_MOST) ||
           operator_accepts_timestamp(self->op, *time);
}

static inline int64_t assigner_floor(const struct assigner *self, int64_t time)
{
    int64_t into = (time - self->spec.offset_ms) % self->spec.step_ms;

    return time - (into < 0 ? into + self->spec.step_ms : into);
}

/* The last start of a tumbling or sliding window at or before that time. */
static inline int64_t assigner_latest_start(struct assigner *self, int64_t time)
{
    if (UNLIKELY((uint64_t)(time - self->last_start) >= (uint64_t)self->spec.step_ms))
        self->last_start = assigner_floor(self, time);
    return self->last_start;
}

/* When a window's state goes, on its own clock. */
static inline int64_t assigner_cleanup_ms(const struct assigner *self, int64_t end_ms)
{
    return end_ms - 1 + (self->spec.clock == SKINK_EVENT_TIME ? self->spec.lateness_ms : 0);
}

static inline bool assigner_is_late(const struct assigner *self, int64_t end_ms)
{
    return self->spec.clock == SKINK_EVENT_TIME &&
           assigner_cleanup_ms(self, end_ms) <= self->op->watermark;
}

/* For a record that went into no window. It may just lie between two, and is not late for that. */
static inline void assigner_skip(const struct assigner *self, size_t input, const void *record,
                                 int64_t time)
{
    if (!assigner_is_late(self, time + 1))
        return;
    if (self->late != NULL && input == 0)
        link_emit(self->late, record, time);
    else
        self->op->late_records++;
}

#endif
