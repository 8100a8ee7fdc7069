/* When a window fires: Flink's built-in triggers, and a job's own. */
#include "operators/window.h"

static bool is_at_end(const struct window_op *self, const struct pane *pane, skink_timer timer)
{
    return self->assigner.spec.kind != SKINK_WINDOW_GLOBAL &&
           timer.clock == self->assigner.spec.clock && timer.at_ms == pane_last_ms(pane);
}

struct search {
    int64_t clock;
    pane_timer *found, *last; /* of the one or two of a time */
};

static void look_at(void *arg, struct slice run)
{
    struct search *search = arg;

    for (size_t i = 0; i < run.count; i++) {
        search->last = list_item(&run, sizeof(pane_timer), i);
        if (search->last->clock == search->clock)
            search->found = search->last;
    }
}

static struct search find_timer(const struct window_op *self, const struct pane *pane,
                                skink_timer timer)
{
    struct search search = {.clock = timer.clock};

    if (self->timers_at != 0)
        sorted_visit(pane_part(pane, self->timers_at), sizeof(pane_timer), timer.at_ms, timer.at_ms,
                     look_at, &search);
    return search;
}

bool trigger_take_timer(struct window_op *self, struct pane *pane, skink_timer timer)
{
    bool awaited = is_at_end(self, pane, timer) && (pane->marks & PANE_AWAITS_END);
    const struct search search = find_timer(self, pane, timer);

    /* It may be in the list as well, if a session's end has come to lie on it. */
    if (awaited)
        pane->marks &= ~(uint64_t)PANE_AWAITS_END;
    if (search.found == NULL)
        return awaited;
    *search.found = *search.last;
    return sorted_remove(&self->op.backend.pool, pane_part(pane, self->timers_at),
                         skink_type_of(pane_timer), timer.at_ms);
}

static void queue_timer(struct window_op *self, struct key_entry *entry, const struct pane *pane,
                        const pane_timer *timer)
{
    operator_add_timer(&self->op, timer->clock, timer->at_ms,
                       (struct timer_item){entry, pane->window.start_ms});
}

static void set_timer(struct window_op *self, struct key_entry *entry, struct pane *pane,
                      skink_timer timer)
{
    pane_timer *added;

    if (operator_ignores_new_timers(&self->op))
        return;
    if (is_at_end(self, pane, timer)) {
        pane->marks |= PANE_AWAITS_END;
    } else if (find_timer(self, pane, timer).found == NULL) {
        added = sorted_insert(&self->op.backend.pool, pane_part(pane, self->timers_at),
                              sizeof *added, timer.at_ms);
        added->clock = timer.clock;
        queue_timer(self, entry, pane, added);
    }
}

struct slice trigger_gather_timers(struct window_op *self, const struct pane *pane)
{
    if (self->timers_at == 0)
        return (struct slice){0};
    sorted_gather(&self->op.backend.pool, pane_part(pane, self->timers_at), sizeof(pane_timer));
    return slice_at(pane_part(pane, self->timers_at));
}

static int compare_timers(const void *a, const void *b)
{
    const pane_timer *x = a, *y = b;

    return (x->at_ms > y->at_ms) - (x->at_ms < y->at_ms);
}

void trigger_requeue(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    const struct slice list = trigger_gather_timers(self, pane);
    pane_timer *timers = (pane_timer *)list.items;
    bool is_sorted = true;

    for (size_t i = 0; i < list.count; i++) {
        is_sorted &= i == 0 || timers[i - 1].at_ms <= timers[i].at_ms;
        queue_timer(self, entry, pane, &timers[i]);
    }
    if (!is_sorted) {
        qsort(timers, list.count, sizeof *timers, compare_timers);
        entry_change(entry);
    }
}

static void set_timer_for_job(struct udf *udf, skink_timer timer, bool wanted)
{
    struct window_op *self = CONTAINER_OF(udf, struct window_op, trigger);

    if (wanted)
        set_timer(self, udf->entry, self->called, timer);
    else
        trigger_take_timer(self, self->called, timer);
}

bool trigger_prepare(struct window_op *self)
{
    const policy_spec *spec = &self->assigner.spec.trigger;
    struct task *task = self->op.task;
    struct error error;

    if (spec->kind == SKINK_BY_COUNT || spec->kind == SKINK_BY_INTERVAL) {
        self->trigger_type = skink_type_of(int64_t);
    } else if (spec->kind == SKINK_BY_DELTA) {
        self->trigger_type = self->op.inputs[0].type;
        if (program_import_fn(task->host->program, spec->function.name, &self->trigger_delta,
                              &task->arena, &error) != 0)
            operator_fail(&self->op, &error);
    } else if (spec->kind == SKINK_BY_FUNCTION &&
               udf_prepare(&self->trigger, &self->op, &spec->function)) {
        self->trigger_type = self->trigger.function.fn.acc;
        self->trigger.set_timer = set_timer_for_job;
    }
    return !task->failed;
}

bool trigger_needs_timers(const struct window_op *self)
{
    const policy_spec *spec = &self->assigner.spec.trigger;

    if (spec->kind == SKINK_BY_TIME)
        return self->assigner.spec.kind == SKINK_WINDOW_GLOBAL ||
               spec->clock != self->assigner.spec.clock;
    return spec->kind == SKINK_BY_INTERVAL || spec->kind == SKINK_BY_FUNCTION;
}

bool trigger_is_blank(const struct window_op *self, const struct pane *pane)
{
    if (self->timers_at != 0 && slice_at(pane_part(pane, self->timers_at)).count > 0)
        return false;
    return !(pane->marks & PANE_TRIGGER_SET);
}

static skink_firing call_job(struct window_op *self, struct key_entry *entry, struct pane *pane,
                             const void *record, const skink_timer *timer, int64_t timestamp)
{
    static const char zeroes[64];
    struct udf *udf = &self->trigger;
    void *state = pane_part(pane, self->trigger_at);
    size_t size = self->trigger_type->value_size;
    skink_firing firing;

    udf_focus(udf, entry, timestamp);
    udf->window = &pane->window;
    self->called = pane;
    memcpy(self->spare, state, size);
    firing = udf->function.fn.trigger(&udf->ctx, self->spare, record, timer);
    owned_assign(&self->op.backend.pool, self->trigger_type, state, self->spare);
    pane->marks |= PANE_TRIGGER_SET;
    if (size <= sizeof zeroes && memcmp(state, zeroes, size) == 0)
        pane->marks &= ~(uint64_t)PANE_TRIGGER_SET;
    return firing;
}

/* A continuous trigger fires at each multiple of its interval, and at the window's end. */
static void await_next_interval(struct window_op *self, struct key_entry *entry, struct pane *pane,
                                int64_t after_ms)
{
    const policy_spec *spec = &self->assigner.spec.trigger;
    int64_t *next_ms = pane_part(pane, self->trigger_at), last_ms = pane_last_ms(pane);

    /* At the end of time, a global window would go through every interval that there is. */
    bool time_is_over =
        spec->clock == SKINK_EVENT_TIME && last_ms == INT64_MAX && self->op.watermark == INT64_MAX;

    *next_ms =
        !time_is_over && after_ms < last_ms - spec->number ? after_ms + spec->number : last_ms;
    pane->marks |= PANE_TRIGGER_SET;
    set_timer(self, entry, pane, (skink_timer){*next_ms, spec->clock});
}

static skink_firing time_on_record(struct window_op *self, struct key_entry *entry,
                                   struct pane *pane, int64_t timestamp)
{
    const policy_spec *spec = &self->assigner.spec.trigger;
    bool event_time = spec->clock == SKINK_EVENT_TIME;
    int64_t now_ms = event_time ? timestamp : self->assigner.now_ms;

    if (event_time && spec->kind == SKINK_BY_INTERVAL &&
        !operator_accepts_timestamp(&self->op, timestamp))
        return SKINK_CONTINUE;
    if (event_time && pane_last_ms(pane) <= self->op.watermark)
        return SKINK_FIRE;
    if (event_time || spec->kind == SKINK_BY_TIME)
        set_timer(self, entry, pane, (skink_timer){pane_last_ms(pane), spec->clock});
    if (spec->kind == SKINK_BY_INTERVAL && !(pane->marks & PANE_TRIGGER_SET))
        await_next_interval(self, entry, pane, now_ms - now_ms % spec->number);
    return SKINK_CONTINUE;
}

static skink_firing count_on_record(const struct window_op *self, struct pane *pane)
{
    int64_t *count = pane_part(pane, self->trigger_at);

    pane->marks |= PANE_TRIGGER_SET;
    if (++*count < self->assigner.spec.trigger.number)
        return SKINK_CONTINUE;
    *count = 0;
    pane->marks &= ~(uint64_t)PANE_TRIGGER_SET;
    return SKINK_FIRE;
}

/* The first record is only the reference. One that is far enough from it fires, and replaces it. */
static skink_firing delta_on_record(struct window_op *self, struct pane *pane, const void *record)
{
    void *reference = pane_part(pane, self->trigger_at);
    bool first = !(pane->marks & PANE_TRIGGER_SET);
    bool fires = !first && self->trigger_delta.delta(reference, record) >
                               self->assigner.spec.trigger.threshold;

    if (first || fires)
        owned_assign(&self->op.backend.pool, self->trigger_type, reference, record);
    pane->marks |= PANE_TRIGGER_SET;
    return fires ? SKINK_FIRE : SKINK_CONTINUE;
}

skink_firing trigger_on_record(struct window_op *self, struct key_entry *entry, struct pane *pane,
                               const void *record, int64_t timestamp)
{
    switch (self->assigner.spec.trigger.kind) {
    case SKINK_BY_TIME:
    case SKINK_BY_INTERVAL:
        return time_on_record(self, entry, pane, timestamp);
    case SKINK_BY_COUNT:
        return count_on_record(self, pane);
    case SKINK_BY_DELTA:
        return delta_on_record(self, pane, record);
    case SKINK_BY_FUNCTION:
        return call_job(self, entry, pane, record, NULL, timestamp);
    default:
        return SKINK_CONTINUE;
    }
}

skink_firing trigger_on_timer(struct window_op *self, struct key_entry *entry, struct pane *pane,
                              skink_timer timer)
{
    const policy_spec *spec = &self->assigner.spec.trigger;

    if (spec->kind == SKINK_BY_FUNCTION)
        return call_job(self, entry, pane, NULL, &timer,
                        timer.clock == SKINK_EVENT_TIME ? timer.at_ms : SKINK_NO_TIMESTAMP);
    if ((spec->kind != SKINK_BY_TIME && spec->kind != SKINK_BY_INTERVAL) ||
        timer.clock != spec->clock)
        return SKINK_CONTINUE;
    if (timer.at_ms == pane_last_ms(pane))
        return SKINK_FIRE;
    if (spec->kind == SKINK_BY_TIME ||
        timer.at_ms != *(const int64_t *)pane_part(pane, self->trigger_at))
        return SKINK_CONTINUE;
    await_next_interval(self, entry, pane, timer.at_ms);
    return SKINK_FIRE;
}

void trigger_absorb(struct window_op *self, struct key_entry *entry, struct pane *pane,
                    const struct pane *other)
{
    const struct slice timers = trigger_gather_timers(self, other);
    int64_t *ours = pane_part(pane, self->trigger_at), *theirs = pane_part(other, self->trigger_at);
    int64_t kind = self->assigner.spec.trigger.kind;

    for (size_t i = 0; i < timers.count; i++) {
        const pane_timer *set = list_item(&timers, sizeof *set, i);

        set_timer(self, entry, pane, (skink_timer){set->at_ms, set->clock});
    }
    pane->marks |= other->marks & PANE_AWAITS_END;
    if (!(other->marks & PANE_TRIGGER_SET))
        return;
    if (kind == SKINK_BY_COUNT)
        *ours += *theirs;
    else if (kind == SKINK_BY_INTERVAL && (!(pane->marks & PANE_TRIGGER_SET) || *theirs < *ours))
        *ours = *theirs;
    else if (kind == SKINK_BY_FUNCTION)
        owned_change(&self->op.backend.pool, self->trigger_type, ours, self->spare,
                     self->trigger.function.fn.merge, &self->trigger.ctx, theirs);
    pane->marks |= PANE_TRIGGER_SET;
}

/* A job's trigger keeps its timers. A built-in one sets its own anew, with the next record. */
void trigger_follow_growth(struct window_op *self, struct key_entry *entry, struct pane *pane)
{
    const policy_spec *spec = &self->assigner.spec.trigger;
    const int64_t *next_ms = pane_part(pane, self->trigger_at);
    struct slice *timers = pane_part(pane, self->timers_at);
    bool continues = spec->kind == SKINK_BY_INTERVAL && (pane->marks & PANE_TRIGGER_SET);

    if (spec->kind == SKINK_BY_FUNCTION) {
        if (trigger_take_timer(self, pane,
                               (skink_timer){pane_last_ms(pane), self->assigner.spec.clock}))
            pane->marks |= PANE_AWAITS_END;
        return;
    }
    pane->marks &= ~(uint64_t)PANE_AWAITS_END;
    for (size_t i = self->timers_at != 0 ? trigger_gather_timers(self, pane).count : 0; i-- > 0;)
        if (!continues || ((const pane_timer *)timers->items)[i].at_ms != *next_ms)
            owned_remove(&self->op.backend.pool, timers, skink_type_of(pane_timer), i, 1);
    if (continues)
        set_timer(self, entry, pane, (skink_timer){*next_ms, spec->clock});
}
