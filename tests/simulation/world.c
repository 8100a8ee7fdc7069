#include "tests/simulation/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <utlist.h>

#define START_OF_TIME_MS INT64_C(1800000000000)

struct cut {
    int from, to;
    int64_t until_ms;
};

struct sim_timer {
    struct timer timer;
    struct sim_event event;
};

struct sim_errand {
    struct sim_event event;
    loop_fn *work; /* NULL once it has run */
    loop_fn *done;
    void *arg;
    struct sim_errand *prev, *next;
};

void sim_world_free(struct sim_world *world)
{
    buffer_free(&world->queue);
    buffer_free(&world->cuts);
    arena_free(&world->arena);
}

int64_t sim_between(struct sim_world *world, int64_t least, int64_t most)
{
    return least + (int64_t)dice_below(&world->dice, (uint64_t)(most - least + 1));
}

bool sim_one_in(struct sim_world *world, int64_t odds)
{
    return sim_between(world, 1, odds) == 1;
}

bool sim_require(struct sim_world *world, bool holds, const char *format, ...)
{
    va_list arguments;

    if (!holds && world->violation[0] == '\0') {
        va_start(arguments, format);
        vsnprintf(world->violation, sizeof world->violation, format, arguments);
        va_end(arguments);
    }
    return holds;
}

/* ---- The queue ---- */

static struct sim_event **slot_at(const struct sim_world *world, size_t place)
{
    return &BUFFER_ITEMS(&world->queue, struct sim_event *)[place - 1];
}

static bool comes_before(const struct sim_event *a, const struct sim_event *b)
{
    if (a->due_ms != b->due_ms)
        return a->due_ms < b->due_ms;
    return a->planned_ms != b->planned_ms ? a->planned_ms < b->planned_ms : a->order < b->order;
}

static void put(struct sim_world *world, struct sim_event *event, size_t place)
{
    *slot_at(world, place) = event;
    event->place = place;
}

static void sift(struct sim_world *world, struct sim_event *event, size_t place)
{
    size_t count = BUFFER_COUNT(&world->queue, struct sim_event *);

    for (; place > 1 && comes_before(event, *slot_at(world, place / 2)); place /= 2)
        put(world, *slot_at(world, place / 2), place);
    for (size_t child = 2 * place; child <= count; place = child, child *= 2) {
        child += child < count && comes_before(*slot_at(world, child + 1), *slot_at(world, child));
        if (!comes_before(*slot_at(world, child), event))
            break;
        put(world, *slot_at(world, child), place);
    }
    put(world, event, place);
}

static void unschedule(struct sim_world *world, struct sim_event *event)
{
    struct sim_event *last;

    if (event->place == 0)
        return;
    last = *slot_at(world, BUFFER_COUNT(&world->queue, struct sim_event *));
    world->queue.size -= sizeof last;
    if (last != event)
        sift(world, last, event->place);
    event->place = 0;
}

void sim_schedule(struct sim_world *world, struct sim_event *event, int64_t delay_ms)
{
    event->due_ms = event->planned_ms = world->now_ms + (delay_ms > 0 ? delay_ms : 0);
    event->order = world->scheduled++;
    if (event->place == 0) {
        BUFFER_PUSH(&world->queue, struct sim_event *, event);
        event->place = BUFFER_COUNT(&world->queue, struct sim_event *);
    }
    sift(world, event, event->place);
}

void sim_after(struct sim_world *world, struct sim_process *owner, int64_t delay_ms, loop_fn *fire,
               void *arg)
{
    struct sim_event *event = SIM_NEW(world, struct sim_event);

    *event = (struct sim_event){.owner = owner, .fire = fire, .arg = arg};
    sim_schedule(world, event, delay_ms);
}

bool sim_step(struct sim_world *world, int64_t limit_ms)
{
    while (world->violation[0] == '\0') {
        struct sim_event *event = world->queue.size > 0 ? *slot_at(world, 1) : NULL;
        struct sim_process *owner = event != NULL ? event->owner : NULL;

        if (event == NULL || event->due_ms > limit_ms) {
            world->now_ms = limit_ms;
            break;
        }
        if (owner != NULL && !owner->dead && owner->paused_until_ms > event->due_ms) {
            event->due_ms = owner->paused_until_ms;
            sift(world, event, 1);
            continue;
        }
        unschedule(world, event);
        if (owner != NULL && owner->dead)
            continue;
        world->now_ms = event->due_ms;
        world->fired++;
        world->fingerprint = world->fingerprint * 31 + (uint64_t)world->now_ms +
                             (uint64_t)(owner != NULL ? owner->machine : 0);
        world->running = owner;
        event->fire(event->arg);
        world->running = NULL;
        return true;
    }
    return false;
}

/* ---- A process as a loop ---- */

static struct sim_process *process_of(struct loop *loop)
{
    return CONTAINER_OF(loop, struct sim_process, loop);
}

static int64_t now_ms(struct loop *loop)
{
    return process_of(loop)->world->now_ms;
}

static int64_t wall_ms(struct loop *loop)
{
    return START_OF_TIME_MS + now_ms(loop);
}

static void random_bytes(struct loop *loop, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)dice_bits(&process_of(loop)->world->dice);
}

static struct timer *new_timer(struct loop *loop, loop_fn *fire, void *arg)
{
    struct sim_timer *timer = NEW(struct sim_timer);

    *timer = (struct sim_timer){{loop}, {.owner = process_of(loop), .fire = fire, .arg = arg}};
    return &timer->timer;
}

static void start_timer(struct timer *timer, int64_t delay_ms)
{
    sim_schedule(process_of(timer->loop)->world,
                 &CONTAINER_OF(timer, struct sim_timer, timer)->event, delay_ms);
}

static void stop_timer(struct timer *timer)
{
    unschedule(process_of(timer->loop)->world,
               &CONTAINER_OF(timer, struct sim_timer, timer)->event);
}

static void free_timer(struct timer *timer)
{
    stop_timer(timer);
    free(CONTAINER_OF(timer, struct sim_timer, timer));
}

static void advance_errand(void *arg)
{
    struct sim_errand *errand = arg;
    struct sim_process *process = errand->event.owner;
    struct sim_world *world = process->world;

    if (errand->work != NULL) {
        errand->work(errand->arg);
        errand->work = NULL;
        sim_schedule(world, &errand->event, sim_between(world, 0, world->helper_delay_ms));
    } else {
        DL_DELETE(process->errands, errand);
        errand->done(errand->arg);
    }
}

static void offload(struct loop *loop, loop_fn *work, loop_fn *done, void *arg)
{
    struct sim_process *process = process_of(loop);
    struct sim_world *world = process->world;
    struct sim_errand *errand = SIM_NEW(world, struct sim_errand);

    *errand =
        (struct sim_errand){.event = {.owner = process, .fire = advance_errand, .arg = errand},
                            .work = work,
                            .done = done,
                            .arg = arg};
    DL_APPEND(process->errands, errand);
    sim_schedule(world, &errand->event,
                 work != NULL ? sim_between(world, 0, world->helper_delay_ms) : 0);
}

static void post(struct loop *loop, loop_fn *call, void *arg)
{
    offload(loop, NULL, call, arg);
}

struct sim_process *sim_process_new(struct sim_world *world, int machine)
{
    static const struct loop_ops ops = {now_ms,     wall_ms,     random_bytes,
                                        new_timer,  start_timer, stop_timer,
                                        free_timer, post,        offload};
    struct sim_process *process = SIM_NEW(world, struct sim_process);

    *process = (struct sim_process){.loop.ops = &ops, .world = world, .machine = machine};
    return process;
}

bool sim_process_is_awake(const struct sim_process *process)
{
    return !process->dead && process->paused_until_ms <= process->world->now_ms;
}

void sim_process_drain(struct sim_process *process)
{
    CHECK(process->dead);
    while (process->errands != NULL)
        advance_errand(process->errands);
}

/* ---- Partitions ---- */

void sim_cut(struct sim_world *world, int from, int to, int64_t duration_ms)
{
    BUFFER_PUSH(&world->cuts, struct cut, from, to, world->now_ms + duration_ms);
}

int64_t sim_cut_remaining_ms(const struct sim_world *world, int from, int to)
{
    int64_t until_ms = world->now_ms;

    for (size_t i = 0; i < BUFFER_COUNT(&world->cuts, struct cut); i++) {
        const struct cut *cut = &BUFFER_ITEMS(&world->cuts, struct cut)[i];

        if ((cut->from == from || cut->from == SIM_ANY_MACHINE) &&
            (cut->to == to || cut->to == SIM_ANY_MACHINE) && cut->until_ms > until_ms)
            until_ms = cut->until_ms;
    }
    return until_ms - world->now_ms;
}
