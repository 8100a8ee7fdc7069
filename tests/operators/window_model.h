/*
 * Windows done naively: a list of windows, each with its records and its timers, searched from end
 * to end at each step. It is a plain struct, so a copy of it is a checkpoint.
 */
#ifndef SKINK_TESTS_OPERATORS_WINDOW_MODEL_H
#define SKINK_TESTS_OPERATORS_WINDOW_MODEL_H

#include <skink.h>

enum { MODEL_RECORDS_MAX = 96, MODEL_WINDOWS_MAX = 256 };

struct window_rules {
    int kind;
    skink_clock clock;
    int64_t size, step, offset, lateness;
    bool dynamic_gap;
    skink_policy trigger, evictor;
    bool purge, evict_after;
};

struct model_record {
    int16_t key, at, value, input;
};

struct model_window {
    int64_t key, start, end;
    struct model_record records[MODEL_RECORDS_MAX];
    size_t count;
    skink_timer timers[2 * MODEL_RECORDS_MAX];
    size_t timer_count;
    int64_t state; /* of the trigger */
    bool has_state;
};

struct window_model {
    const struct window_rules *rules;
    void (*fire)(void *arg, const struct model_window *window);
    void *arg;
    int64_t watermark;
    size_t count;
    struct model_window windows[MODEL_WINDOWS_MAX];
};

/* What the job's own gap, delta and trigger do, in the model and in the operator. */

static inline int64_t gap_for(int64_t value)
{
    return 1 + value % 9;
}

static inline double delta_for(int64_t earlier, int64_t later)
{
    return (double)(later > earlier ? later - earlier : earlier - later);
}

struct trigger_move {
    skink_firing firing;
    bool await_end, await_soon, cancel_soon;
};

enum { SOON_MS = 4 };

static inline struct trigger_move move_for(int64_t seen_before, int64_t value)
{
    return (struct trigger_move){(seen_before + value) % 3 == 0 ? value % 4 : SKINK_CONTINUE,
                                 seen_before == 0, value % 3 == 0, value % 3 == 1};
}

/* Returns whether the record is late. */
bool model_add(struct window_model *model, int64_t key, struct model_record record, int64_t now_ms);

/* Fires what is due on that clock, up to and including the time. */
void model_advance(struct window_model *model, skink_clock clock, int64_t ms);

#endif
