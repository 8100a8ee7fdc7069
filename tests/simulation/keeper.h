/*
 * ZooKeeper, as ha/znodes.h sees it: the tree of ha/memory_tree.h behind connections that are slow,
 * break and lose replies, with sessions that expire. It runs on machine 0.
 */
#ifndef SKINK_TESTS_SIMULATION_KEEPER_H
#define SKINK_TESTS_SIMULATION_KEEPER_H

#include "ha/memory_tree.h"
#include "tests/simulation/world.h"

enum { SIM_KEEPER_MACHINE = 0, SIM_SESSION_TIMEOUT_MS = 4000 };

/* Faults in the product, made at this seam to show that the simulation finds them. */
enum sim_sabotage {
    SIM_SOUND,
    SIM_NO_EPOCH_CHECK,        /* writes lose their fence */
    SIM_COMMIT_BEFORE_POINTER, /* a pointer counts as stored as soon as it is sent */
};

typedef void sim_applied_fn(void *arg, struct sim_process *writer, znode_ops ops);

struct sim_keeper {
    struct sim_world *world;
    struct memory_tree *tree;
    struct memory_session *inspector; /* for tests to read and to meddle */
    struct sim_session *sessions;
    struct sim_event tick;
    enum sim_sabotage sabotage;
    int64_t down_until_ms;
    int64_t
        writes_until_lost_reply; /* counts down; the write that reaches 0 is applied unanswered */

    sim_applied_fn *applied; /* hears of each successful multi */
    void *arg;
    uint64_t requests;
    uint64_t writes;
};

void sim_keeper_init(struct sim_keeper *keeper, struct sim_world *world, sim_applied_fn *applied,
                     void *arg);
void sim_keeper_release(struct sim_keeper *keeper);

/* If the process is dead when it closes this, the session stays until it expires. */
struct znodes *sim_keeper_connect(struct sim_keeper *keeper, struct sim_process *process);

/* All servers stop, and come back with their data and sessions. */
void sim_keeper_restart(struct sim_keeper *keeper, int64_t down_ms);

void sim_keeper_expire(struct sim_keeper *keeper, const struct sim_process *process);

/* The nodes at and below `path`. */
size_t sim_keeper_count(struct sim_keeper *keeper, const char *path);

#endif
