/*
 * The window operator, which also joins. It follows Flink's step by step: assign, merge, add, ask
 * the trigger, evict, emit, and clean up once the allowed lateness is over.
 *
 * A key's state is a list of panes, sorted (sorted.h) by their start. A pane is one of its windows:
 *
 *     (start, end, marks, [trigger state], [timers], accumulator or records [, records])
 *
 * window.c decides which panes a record goes to, pane.c what they hold, and trigger.c when they
 * fire.
 */
#ifndef SKINK_OPERATORS_WINDOW_H
#define SKINK_OPERATORS_WINDOW_H

#include "operators/aggregator.h"
#include "operators/assigner.h"
#include "operators/udf.h"
#include "state/sorted.h"

enum {
    PANE_FILLED = 1, /* it has had a record since it was last purged */
    PANE_AWAITS_END =
        2, /* its trigger has a timer at its last millisecond, on the window's clock */
    PANE_TRIGGER_SET = 4, /* its trigger's state means something */
    PANE_QUEUED = 8,      /* `queued` holds; a restore clears it */
};

/* How each pane begins. */
struct pane {
    skink_window window;
    uint64_t marks;
    int64_t queued_ms; /* the time for which the timer queue has it */
};

/* The timers that a trigger sets, other than at the end. They are a sorted list too. */
SKINK_RECORD(pane_timer, (int64_t, at_ms), (int64_t, clock));

struct window_op {
    struct op op;
    struct assigner assigner;
    struct udf function, trigger;
    skink_fn gap, trigger_delta, evictor_delta;
    struct aggregator aggregator; /* has no type if the function takes whole windows */
    bool keeps_records;

    const struct state *panes;
    const skink_type *pane_type, *trigger_type;
    size_t pane_size;

    /* Where a pane has these; 0 if it does not. */
    size_t trigger_at, timers_at, accumulator_at, records_at[OPERATOR_INPUTS_MAX], timestamps_at;

    void *spare;         /* room for an accumulator, a record or a trigger's state */
    struct pane *called; /* that the job's trigger is called for */
};

static inline void *pane_part(const struct pane *pane, size_t offset)
{
    return (char *)pane + offset;
}

static inline int64_t pane_last_ms(const struct pane *pane)
{
    return pane->window.end_ms == INT64_MAX ? INT64_MAX : pane->window.end_ms - 1;
}

/* ---- pane.c ---- */

/* Lays the panes out and declares them. */
void panes_declare(struct window_op *self);

void pane_keep_record(struct window_op *self, struct pane *pane, size_t input, const void *record,
                      int64_t timestamp);

static inline void pane_add(struct window_op *self, struct pane *pane, size_t input,
                            const void *record, int64_t timestamp)
{
    if (self->keeps_records)
        pane_keep_record(self, pane, input, record, timestamp);
    else
        aggregator_add(&self->aggregator, pane_part(pane, self->accumulator_at),
                       !(pane->marks & PANE_FILLED), record);
    pane->marks |= PANE_FILLED;
}

static inline void pane_merge(struct window_op *self, struct pane *pane, const void *accumulator)
{
    aggregator_merge(&self->aggregator, pane_part(pane, self->accumulator_at),
                     !(pane->marks & PANE_FILLED), accumulator);
    pane->marks |= PANE_FILLED;
}

/* Takes over the contents of a later pane, which is about to be removed. */
void pane_absorb(struct window_op *self, struct pane *pane, struct pane *other);

/* Does what the trigger asks for. */
void pane_fire(struct window_op *self, struct key_entry *entry, struct pane *pane,
               skink_firing firing);

/* ---- trigger.c ---- */

/* Sets trigger_type. False if it has failed the task. */
bool trigger_prepare(struct window_op *self);
bool trigger_needs_timers(const struct window_op *self);

skink_firing trigger_on_record(struct window_op *self, struct key_entry *entry, struct pane *pane,
                               const void *record, int64_t timestamp);
skink_firing trigger_on_timer(struct window_op *self, struct key_entry *entry, struct pane *pane,
                              skink_timer timer);
void trigger_absorb(struct window_op *self, struct key_entry *entry, struct pane *pane,
                    const struct pane *other);

/* A session has a new end. A job's timer at the old one moves with it. */
void trigger_follow_growth(struct window_op *self, struct key_entry *entry, struct pane *pane);

/* Removes a timer from the pane, and returns whether it was there. */
bool trigger_take_timer(struct window_op *self, struct pane *pane, skink_timer timer);

/* The pane's timers, as a plain list. */
struct slice trigger_gather_timers(struct window_op *self, const struct pane *pane);

/* After a restore: queues the pane's timers, and sorts them. A snapshot may have any order. */
void trigger_requeue(struct window_op *self, struct key_entry *entry, struct pane *pane);

/* Whether it would do the same for a pane made anew. */
bool trigger_is_blank(const struct window_op *self, const struct pane *pane);

#endif
