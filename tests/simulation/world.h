/*
 * Simulated time: one queue of events for all processes, in one thread, with all chance drawn from
 * one seed. A process is a struct loop that can be paused and killed. Machines are numbers, and
 * the way from one to another can be cut for a while.
 *
 * The simulation's own objects live in the world's arena. What the code under test must free is
 * allocated as usual, so that a leak check sees it.
 */
#ifndef SKINK_TESTS_SIMULATION_WORLD_H
#define SKINK_TESTS_SIMULATION_WORLD_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/loop.h"
#include "tests/base/dice.h"

enum { SIM_ANY_MACHINE = -1 };

#define SIM_NEW(world, type) ARENA_NEW(&(world)->arena, type, 1)

struct sim_event {
    struct sim_process *owner; /* it waits while that is paused, and dies with it; may be NULL */
    loop_fn *fire;
    void *arg;

    int64_t due_ms;
    int64_t planned_ms; /* differs if a pause has put it off */
    uint64_t order;
    size_t place; /* in the queue, from 1; 0 if it is not scheduled */
};

struct sim_process {
    struct loop loop;
    struct sim_world *world;
    int machine;
    bool dead;
    int64_t paused_until_ms;
    struct sim_errand *errands; /* its posts and offloads */
};

struct sim_world {
    struct dice dice;
    struct arena arena;
    int64_t now_ms;
    struct buffer queue; /* a binary heap of struct sim_event * */
    struct buffer cuts;
    int64_t helper_delay_ms; /* the most that offloaded work waits, before and after */
    struct sim_process *running;

    uint64_t scheduled;
    uint64_t fired;
    uint64_t fingerprint; /* of when and where each event fired */
    char violation[512];  /* the first rule that was broken; time stops there */
};

void sim_world_free(struct sim_world *world);

/* From `least` to `most`, both included. */
int64_t sim_between(struct sim_world *world, int64_t least, int64_t most);
bool sim_one_in(struct sim_world *world, int64_t odds);

/* Records a violation unless `holds`, and returns `holds`. */
bool sim_require(struct sim_world *world, bool holds, const char *format, ...) PRINTF_LIKE(3, 4);

/* Replaces an earlier deadline. Events that are due together fire in the order of scheduling. */
void sim_schedule(struct sim_world *world, struct sim_event *event, int64_t delay_ms);
void sim_after(struct sim_world *world, struct sim_process *owner, int64_t delay_ms, loop_fn *fire,
               void *arg);

/* Fires the next event. If none is due by `limit_ms`, it moves time there and returns false. */
bool sim_step(struct sim_world *world, int64_t limit_ms);

struct sim_process *sim_process_new(struct sim_world *world, int machine);
bool sim_process_is_awake(const struct sim_process *process);

/* For a dead process: sees its posts and offloads through, as event_loop_free does. */
void sim_process_drain(struct sim_process *process);

/* In that direction only. */
void sim_cut(struct sim_world *world, int from, int to, int64_t duration_ms);

/* 0 if the way is open. */
int64_t sim_cut_remaining_ms(const struct sim_world *world, int from, int to);

#endif
