#include "tests/operators/window_model.h"

#include "base/check.h"

static int64_t last_of(const struct model_window *window)
{
    return window->end == INT64_MAX ? INT64_MAX : window->end - 1;
}

static int64_t cleanup_of(const struct window_rules *rules, int64_t end)
{
    return end - 1 + (rules->clock == SKINK_EVENT_TIME ? rules->lateness : 0);
}

static bool is_late(const struct window_model *model, int64_t end)
{
    return model->rules->kind != SKINK_WINDOW_GLOBAL && model->rules->clock == SKINK_EVENT_TIME &&
           cleanup_of(model->rules, end) <= model->watermark;
}

static bool cancel_timer(struct model_window *window, skink_clock clock, int64_t at)
{
    for (size_t i = 0; i < window->timer_count; i++) {
        if (window->timers[i].at_ms == at && window->timers[i].clock == clock) {
            window->timers[i] = window->timers[--window->timer_count];
            return true;
        }
    }
    return false;
}

static void set_timer(struct model_window *window, skink_clock clock, int64_t at)
{
    cancel_timer(window, clock, at);
    window->timers[window->timer_count++] = (skink_timer){at, clock};
}

/* ---- Evicting and firing ---- */

static void evict(const skink_policy *evictor, struct model_window *window)
{
    struct model_record last;
    int64_t latest = INT64_MIN;
    size_t kept = 0;

    if (evictor->kind == 0 || window->count == 0)
        return;
    last = window->records[window->count - 1];
    for (size_t i = 0; i < window->count; i++)
        latest = window->records[i].at > latest ? window->records[i].at : latest;
    for (size_t i = 0; i < window->count; i++) {
        struct model_record record = window->records[i];

        if (evictor->kind == SKINK_BY_COUNT ? (int64_t)(window->count - i) <= evictor->number
            : evictor->kind == SKINK_BY_TIME
                ? record.at > latest - evictor->number
                : delta_for(record.value, last.value) < evictor->threshold)
            window->records[kept++] = record;
    }
    window->count = kept;
}

static void obey(struct window_model *model, struct model_window *window, skink_firing firing)
{
    const struct window_rules *rules = model->rules;

    if ((firing & SKINK_FIRE) && window->count > 0) {
        if (!rules->evict_after)
            evict(&rules->evictor, window);
        model->fire(model->arg, window);
        if (rules->evict_after)
            evict(&rules->evictor, window);
    }
    if ((firing & SKINK_PURGE) || ((firing & SKINK_FIRE) && rules->purge))
        window->count = 0;
}

/* ---- Triggers ---- */

static void await_interval(const struct window_model *model, struct model_window *window,
                           int64_t after)
{
    const skink_policy *trigger = &model->rules->trigger;
    bool endless = window->end == INT64_MAX && model->watermark == INT64_MAX;

    window->state = after + trigger->number;
    if (endless || window->state > last_of(window))
        window->state = last_of(window);
    window->has_state = true;
    set_timer(window, trigger->clock, window->state);
}

static skink_firing by_function(const struct window_model *model, struct model_window *window,
                                struct model_record record)
{
    struct trigger_move move = move_for(window->state++, record.value);

    window->has_state = true;
    if (move.await_end)
        set_timer(window, model->rules->clock, last_of(window));
    if (move.await_soon)
        set_timer(window, SKINK_EVENT_TIME, record.at + SOON_MS);
    if (move.cancel_soon)
        cancel_timer(window, SKINK_EVENT_TIME, record.at + SOON_MS);
    return move.firing;
}

static skink_firing on_record(const struct window_model *model, struct model_window *window,
                              struct model_record record, int64_t now)
{
    const skink_policy *trigger = &model->rules->trigger;
    bool event_time = trigger->clock == SKINK_EVENT_TIME, fires;
    int64_t time = event_time ? record.at : now;

    switch (trigger->kind) {
    case SKINK_BY_COUNT:
        window->has_state = true;
        fires = ++window->state >= trigger->number;
        window->state = fires ? 0 : window->state;
        return fires ? SKINK_FIRE : SKINK_CONTINUE;
    case SKINK_BY_DELTA:
        fires = window->has_state && delta_for(window->state, record.value) > trigger->threshold;
        window->state = fires || !window->has_state ? record.value : window->state;
        window->has_state = true;
        return fires ? SKINK_FIRE : SKINK_CONTINUE;
    case SKINK_BY_FUNCTION:
        return by_function(model, window, record);
    case SKINK_BY_TIME:
    case SKINK_BY_INTERVAL:
        if (event_time && last_of(window) <= model->watermark)
            return SKINK_FIRE;
        if (event_time || trigger->kind == SKINK_BY_TIME)
            set_timer(window, trigger->clock, last_of(window));
        if (trigger->kind == SKINK_BY_INTERVAL && !window->has_state)
            await_interval(model, window, time - time % trigger->number);
        return SKINK_CONTINUE;
    default:
        return SKINK_CONTINUE;
    }
}

static skink_firing on_timer(const struct window_model *model, struct model_window *window,
                             skink_timer timer)
{
    const skink_policy *trigger = &model->rules->trigger;

    if (trigger->kind == SKINK_BY_FUNCTION)
        return SKINK_FIRE;
    if ((trigger->kind != SKINK_BY_TIME && trigger->kind != SKINK_BY_INTERVAL) ||
        timer.clock != trigger->clock)
        return SKINK_CONTINUE;
    if (timer.at_ms == last_of(window))
        return SKINK_FIRE;
    if (trigger->kind == SKINK_BY_TIME || timer.at_ms != window->state)
        return SKINK_CONTINUE;
    await_interval(model, window, timer.at_ms);
    return SKINK_FIRE;
}

/* ---- Assigning ---- */

static void remove_window(struct window_model *model, struct model_window *window)
{
    *window = model->windows[--model->count];
}

static struct model_window *window_for(struct window_model *model, int64_t key, int64_t start,
                                       int64_t end)
{
    struct model_window *window = model->windows;

    while (window < model->windows + model->count && (window->key != key || window->start != start))
        window++;
    if (window == model->windows + model->count) {
        CHECK(++model->count < MODEL_WINDOWS_MAX);
        *window = (struct model_window){.key = key, .start = start, .end = end};
    }
    return window;
}

static void put(struct window_model *model, struct model_window *window, struct model_record record,
                int64_t now)
{
    window->records[window->count++] = record;
    obey(model, window, on_record(model, window, record, now));
}

/* Built-in triggers set their timers anew. A job's keeps them, and one at the end moves along. */
static void absorb(const struct window_rules *rules, struct model_window *merged,
                   struct model_window *part)
{
    for (size_t i = 0; i < part->count; i++)
        merged->records[merged->count++] = part->records[i];
    if (rules->trigger.kind == SKINK_BY_FUNCTION && cancel_timer(part, rules->clock, last_of(part)))
        set_timer(merged, rules->clock, last_of(merged));
    for (size_t i = 0; rules->trigger.kind == SKINK_BY_FUNCTION && i < part->timer_count; i++)
        set_timer(merged, part->timers[i].clock, part->timers[i].at_ms);
    if (rules->trigger.kind != SKINK_BY_INTERVAL)
        merged->state += part->state;
    else if (part->has_state && (!merged->has_state || part->state < merged->state))
        merged->state = part->state;
    merged->has_state |= part->has_state;
}

/* The earliest session of the key that touches the span, or NULL. */
static struct model_window *first_touching(struct window_model *model, int64_t key, int64_t start,
                                           int64_t end)
{
    struct model_window *first = NULL;

    for (struct model_window *window = model->windows; window < model->windows + model->count;
         window++)
        if (window->key == key && window->start <= end && window->end >= start &&
            (first == NULL || window->start < first->start))
            first = window;
    return first;
}

static struct model_window *session_for(struct window_model *model, int64_t key, int64_t start,
                                        int64_t end)
{
    struct model_window merged = {.key = key, .start = start, .end = end}, *part;

    for (part = model->windows; part < model->windows + model->count; part++) {
        if (part->key != key || part->start > end || part->end < start)
            continue;
        if (part->start <= start && part->end >= end)
            return part;
        merged.start = part->start < merged.start ? part->start : merged.start;
        merged.end = part->end > merged.end ? part->end : merged.end;
    }
    if (is_late(model, merged.end))
        return NULL;
    while ((part = first_touching(model, key, start, end)) != NULL) {
        absorb(model->rules, &merged, part);
        remove_window(model, part);
    }
    if (model->rules->trigger.kind == SKINK_BY_INTERVAL && merged.has_state)
        set_timer(&merged, model->rules->trigger.clock, merged.state);
    part = window_for(model, key, merged.start, merged.end);
    *part = merged;
    return part;
}

bool model_add(struct window_model *model, int64_t key, struct model_record record, int64_t now_ms)
{
    const struct window_rules *rules = model->rules;
    int64_t time = rules->clock == SKINK_EVENT_TIME ? record.at : now_ms;
    struct model_window *window = NULL;

    if (rules->kind == SKINK_WINDOW_GLOBAL)
        window = window_for(model, key, INT64_MIN, INT64_MAX);
    if (rules->kind == SKINK_WINDOW_SESSION)
        window = session_for(model, key, time,
                             time + (rules->dynamic_gap ? gap_for(record.value) : rules->size));
    if (window != NULL)
        put(model, window, record, now_ms);
    for (int64_t start = time; rules->kind == SKINK_WINDOW_ALIGNED && start + rules->size > time;
         start--) {
        if ((start - rules->offset) % rules->step == 0 && !is_late(model, start + rules->size)) {
            window = window_for(model, key, start, start + rules->size);
            put(model, window, record, now_ms);
        }
    }
    return window == NULL && is_late(model, time + 1);
}

/* Returns whether the window is over. */
static bool run_timers(struct window_model *model, struct model_window *window, skink_clock clock,
                       int64_t until)
{
    const struct window_rules *rules = model->rules;
    bool ends = rules->kind != SKINK_WINDOW_GLOBAL && clock == rules->clock;

    for (;;) {
        skink_timer next = {ends ? cleanup_of(rules, window->end) : INT64_MAX, clock};
        bool any = ends;

        for (size_t i = 0; i < window->timer_count; i++) {
            if (window->timers[i].clock == clock && window->timers[i].at_ms <= next.at_ms) {
                next = window->timers[i];
                any = true;
            }
        }
        if (!any || next.at_ms > until)
            return false;
        cancel_timer(window, clock, next.at_ms);
        obey(model, window, on_timer(model, window, next));
        if (ends && next.at_ms == cleanup_of(rules, window->end))
            return true;
    }
}

void model_advance(struct window_model *model, skink_clock clock, int64_t ms)
{
    if (clock == SKINK_EVENT_TIME && ms <= model->watermark)
        return;
    if (clock == SKINK_EVENT_TIME)
        model->watermark = ms;
    for (size_t i = model->count; i-- > 0;)
        if (run_timers(model, &model->windows[i], clock, ms))
            remove_window(model, &model->windows[i]);
}
