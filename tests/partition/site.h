/*
 * A highly available cluster with each process on a machine of its own, running the ledger job
 * without end. Timeouts are the defaults, and no daemon is told its own address. The test looks on
 * from the router, which is never cut off.
 */
#ifndef SKINK_TESTS_PARTITION_SITE_H
#define SKINK_TESTS_PARTITION_SITE_H

#include <jansson.h>

#include "tests/partition/network.h"

enum { SITE_TASKMANAGERS = 3 };

struct member {
    const struct machine *machine;
    const char *log;
};

struct site {
    struct scene *scene;
    struct network *network;
    const struct machine *zookeeper;
    struct member leader, standby;                 /* as they start out */
    struct member taskmanagers[SITE_TASKMANAGERS]; /* the job starts on all but the last */
    const char *variables[2];
    const char *job_id;
};

/* What a leader reports. All is zero or empty if none answers. */
struct report {
    const char *leader_host;
    json_int_t epoch, checkpoint, restarts;
    size_t standbys, taskmanagers;
    bool healthy;
    const char *problems;
};

/* Checkpoints go to the scene's folder "checkpoints", and the ledger to "output". */
struct site *site_start(struct scene *scene);

/* Of the leader that ZooKeeper names, or of the one that this JobManager believes in. */
struct report site_report(struct site *site);
struct report site_ask(struct site *site, const struct member *jobmanager);

/* Waits until at least that many more have been completed. */
void site_await_checkpoints(struct site *site, json_int_t count);

/* Waits for enough checkpoints to outlast each timeout; the epoch must stay as it is. */
void site_expect_calm(struct site *site, json_int_t epoch);

/* How often a subtask has been opened again, by the job's own count. */
size_t site_restarted_subtasks(struct site *site);

/*
 * Heals the network, waits until all members are back and agree on the leader, ends the job, and
 * checks that each record was committed exactly once. Returns the last report.
 */
struct report site_heal_and_check(struct site *site);

#endif
